#include "narrowcast/io/csv_number.h"

#include <algorithm>
#include <charconv>

namespace narrowcast::io {
namespace {

constexpr std::string_view kDigits = "0123456789";

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_word(std::string_view cell, std::string_view word) {
  return std::ranges::equal(cell, word, {}, lower);
}

}  // namespace

std::string_view plain_number(std::string_view cell, char decimal_mark, std::string& room) {
  constexpr std::string_view kMinus = "−";
  while (cell.starts_with(' ')) cell.remove_prefix(1);
  while (cell.ends_with(' ')) cell.remove_suffix(1);
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  if (decimal_mark == '.' && !cell.starts_with(kMinus)) return cell;
  room = cell;
  if (cell.starts_with(kMinus)) room.replace(0, kMinus.size(), "-");
  // The two swap, so that a point is then no part of a number.
  if (decimal_mark == ',') {
    for (char& c : room) c = c == ',' ? '.' : c == '.' ? ',' : c;
  }
  return room;
}

std::optional<bool> parse_bool(std::string_view cell) {
  if (is_word(cell, "true")) return true;
  if (is_word(cell, "false")) return false;
  return std::nullopt;
}

bool looks_like_number(std::string_view cell) {
  std::string room;
  std::string text(plain_number(cell, '.', room));
  if (text.find(',') != std::string::npos) std::erase(text, '.');
  std::erase(text, ',');
  double value = 0;
  const char* end = text.data() + text.size();
  return !text.empty() && std::from_chars(text.data(), end, value).ptr == end;
}

bool looks_missing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"", "-", "?", "na", "n/a", "#n/a", "null", "none"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return is_word(cell, word); });
}

bool has_decimal_mark(std::string_view cell, char mark) {
  const size_t at = cell.find(mark);
  const size_t first = cell.find_first_of(kDigits);
  if (at == std::string_view::npos || cell.find_last_of(",.") != at) return false;
  const std::string_view after = cell.substr(at + 1);
  return first > at || cell[first] == '0' || at - first > 3 || after.size() != 3 ||
         after.find_first_not_of(kDigits) != std::string_view::npos;
}

std::string folded(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c != ' ' && c != '-' && c != '_') text += lower(c);
  }
  return text;
}

}  // namespace narrowcast::io
