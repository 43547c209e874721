#include "narrowcast/gen/cpp_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "narrowcast/number/printable.h"
#include "narrowcast/number/text.h"

namespace narrowcast::gen {
namespace {

constexpr std::string_view kKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue contract_assert decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct "
    "switch template this thread_local throw true try typedef typeid typename typeof union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq";

// Renaming breaks users' programs, so no word may ever leave these lists or join them.
constexpr std::string_view kMacros =
    "errno h_errno linux unix i386 stdin stdout stderr math_errhandling st_atime st_ctime st_mtime "
    "sa_handler sa_sigaction si_addr si_int si_pid si_ptr si_status si_uid si_value sched_priority "
    "h_addr s6_addr d_fileno L_tmpnam L_ctermid L_cuserid P_tmpdir "
    "NULL EOF WEOF BUFSIZ NDEBUG TRUE FALSE NAN SNAN INFINITY HUGE_VAL DOMAIN BIG_ENDIAN "
    "LITTLE_ENDIAN BYTE_ORDER CHAR_BIT INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN SIZE_MAX "
    "RAND_MAX PATH_MAX NAME_MAX EXIT_SUCCESS EXIT_FAILURE SEEK_SET SEEK_CUR SEEK_END TIME_UTC "
    "CLOCK_REALTIME CLOCK_MONOTONIC EACCES EAGAIN EBADF EBUSY EDOM EEXIST EFAULT EINTR EINVAL EIO "
    "ENODEV ENOENT ENOMEM ENOSPC ENOSYS EOVERFLOW EPERM EPIPE ERANGE ETIMEDOUT SIGABRT SIGHUP "
    "SIGINT SIGKILL SIGSEGV SIGTERM";

constexpr std::string_view kGlobalNames =
    "abort abs accept access alarm bind clock clone close connect cos daemon div drem erf exit exp "
    "floor fma fork free gamma getline index kill link listen log main nan nice open pause pipe "
    "poll pow raise rand random read recv remove rename rewind round select send signal sin sleep "
    "socket sqrt stat sync syscall system tan tee time times timespec timeval timex timezone tm "
    "uint ulong wait write y0 y1 j0 j1 FILE std";

std::set<std::string_view> words_of(std::initializer_list<std::string_view> lists) {
  std::set<std::string_view> words;
  for (std::string_view list : lists) {
    for (size_t end = 0; !list.empty(); list.remove_prefix(std::min(list.size(), end + 1))) {
      end = std::min(list.size(), list.find(' '));
      words.insert(list.substr(0, end));
    }
  }
  return words;
}

// FNV-1a
uint32_t hash_of(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const uint8_t byte : text) hash = (hash ^ byte) * 16777619U;
  return hash;
}

}  // namespace

bool is_reserved(std::string_view name) {
  static const std::set<std::string_view> kWords = words_of({kKeywords, kMacros});
  const bool is_implementations =
      name.size() > 1 && name[0] == '_' && (name[1] == '_' || std::isupper(name[1]) != 0);
  return is_implementations || kWords.contains(name);
}

bool is_global_name(std::string_view name) {
  static const std::set<std::string_view> kWords = words_of({kGlobalNames});
  return kWords.contains(name);
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const uint8_t byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    literal += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  literal += '"';
  const bool has_zero = text.find('\0') != std::string_view::npos;
  return has_zero ? fmt::format("std::string_view({}, {})", literal, text.size()) : literal;
}

std::string comment_lines(std::string_view text, std::string_view indent) {
  std::string lines;
  while (!text.empty()) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    // A carriage return would end the comment, and a last backslash carry it into the next line.
    line = printable_line(line, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += " .";
    lines += fmt::format("{}//{}{}\n", indent, line.empty() || line[0] == ' ' ? "" : " ", line);
  }
  return lines;
}

std::string scoped_type(const Format& element, std::string_view scope) {
  if (element.family == Family::kInteger) {
    return fmt::format("{}::ap_{}int<{}>", scope, element.is_signed ? "" : "u", element.width);
  }
  std::string type = fmt::format("{}::", scope);
  const std::string spelling = to_string(element);
  for (size_t i = 0; i < spelling.size(); ++i) {
    type += spelling[i];
    if (spelling[i] == ',') type += spelling[i + 1] == 'A' ? fmt::format(" {}::", scope) : " ";
  }
  return type;
}

std::string value_type(const Format& format) { return scoped_type(format.element(), "narrowcast"); }

std::string format_expression(const Format& format) {
  std::string element = value_type(format) + "::format()";
  if (!format.is_scaled()) return element;
  if (format.is_mx()) return element + ".mx()";
  constexpr std::string_view kScales[] = {"kNone", "kArray", "kRow", "kBlock"};
  return fmt::format("{}.scaled(narrowcast::Scale::{}, {}U, {})", element,
                     kScales[static_cast<int>(format.scale)], format.block, format.has_offset);
}

std::string overflow_expression(Overflow overflow) {
  constexpr std::string_view kNames[] = {"kError", "kSaturate", "kNative"};
  return fmt::format("narrowcast::Overflow::{}", kNames[static_cast<int>(overflow)]);
}

std::string generated_name(std::string_view schema_name, std::string_view extension) {
  constexpr std::string_view kProto = ".proto";
  if (schema_name.ends_with(kProto)) schema_name.remove_suffix(kProto.size());
  return fmt::format("{}{}", schema_name, extension);
}

std::string whole_header(std::string_view name, std::string_view schema_name,
                         std::string_view body) {
  std::string guard;
  for (const uint8_t letter : name) {
    guard += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  // The name alone is shared by the "types.proto" of unrelated packages.
  guard = fmt::format("NARROWCAST_{}_{:08X}", guard, hash_of(body));
  return fmt::format(
      "{}#ifndef {}\n#define {}\n\n{}\n#endif\n",
      comment_lines(fmt::format("Generated by Narrowcast from {}. Do not edit.", schema_name), ""),
      guard, guard, body);
}

}  // namespace narrowcast::gen
