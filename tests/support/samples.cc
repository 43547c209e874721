#include "support/samples.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <span>

#include "narrowcast/number/named_formats.h"

namespace narrowcast::test {
namespace {

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

int random_width(Random& random, int least, int most) {
  return static_cast<int>(pick(random, least, random() % 2 == 0 ? std::min(most, 12) : most));
}

uint64_t telling_code(Random& random, const Format& source, const Format& target) {
  const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 5e-324, -5e-324, 0.5, -0.5};
  const uint64_t edges[] = {0, 1, target.max_code(), target.lowest_code(), target.code_mask()};
  const uint64_t code = random() % 4 == 0 ? edges[random() % 5] : random() >> random() % 64;
  Exact value = decode(target, random() % 2 == 0 ? code : ~code);
  switch (random() % 8) {
    case 0: return random() & source.code_mask();
    case 1: value = exact(specials[random() % std::size(specials)]); break;
    case 2: break;
    case 3: value = exact(to_double(value) * std::ldexp(static_cast<double>(random()), -63)); break;
    default:
      // Half a step further out is a tie in most places, the end of the range included.
      if (target.family == Family::kPosit && value.kind == Exact::Kind::kFinite) {
        Format finer = target;
        ++finer.width;
        value = decode(finer, 2 * code + 1);
      } else if (value.magnitude >> 63 == 0 && value.kind == Exact::Kind::kFinite) {
        value = {2 * value.magnitude + 1, value.exponent - 1, value.negative};
      }
  }
  return (encode(source, value, Overflow::kSaturate).code + pick(random, -1, 1) * (random() % 2)) &
         source.code_mask();
}

}  // namespace

int64_t pick(Random& random, int64_t least, int64_t most) {
  return least + static_cast<int64_t>(random() % static_cast<uint64_t>(most - least + 1));
}

Format random_format(Random& random) {
  const bool is_signed = random() % 2 == 0;
  switch (random() % 8) {
    case 0: return Format::integer(random_width(random, 1, 64), is_signed);
    case 1:
    case 2:
    case 3: {
      const int width = random_width(random, 1, 64);
      const int64_t reach = random() % 8 != 0   ? 4
                            : random() % 2 == 0 ? 140
                                                : kMaxIntegerBits - width;
      return Format::fixed(width, static_cast<int>(pick(random, -reach, width + reach)), is_signed,
                           static_cast<Rounding>(random() % 7),
                           static_cast<OverflowMode>(is_signed && random() % 2 ? 0 : random() % 5));
    }
    case 4:
    case 5:
      return Format::floating(static_cast<int>(pick(random, 2, 11)), random_width(random, 1, 52));
    case 6: return Format::posit(random_width(random, 2, 32), static_cast<int>(pick(random, 0, 5)));
    default: return kNamedFormats[random() % std::size(kNamedFormats)].format.element();
  }
}

std::vector<Format> all_formats_up_to(int width) {
  std::vector<Format> formats;
  for (int bits = 1; bits <= width; ++bits) {
    for (const bool is_signed : {false, true}) {
      formats.push_back(Format::integer(bits, is_signed));
      for (const int point : {-3, bits / 2, bits + 3}) {
        formats.push_back(Format::fixed(bits, point, is_signed));
      }
    }
    for (int e = 2; e <= 11 && e <= bits - 2; ++e)
      formats.push_back(Format::floating(e, bits - 1 - e));
    for (int es = 0; bits >= 2 && es <= kMaxPositExponentBits; ++es) {
      formats.push_back(Format::posit(bits, es));
    }
  }
  for (const auto& [name, format] : kNamedFormats) {
    if (format.width <= width && !format.is_mx()) formats.push_back(format);
  }
  return formats;
}

std::vector<uint64_t> telling_codes(Random& random, const Format& source, const Format& target,
                                    size_t count) {
  std::vector<uint64_t> codes(count);
  for (uint64_t& code : codes) code = telling_code(random, source, target);
  return codes;
}

std::vector<std::byte> dense_payload(const std::vector<uint64_t>& codes, int width) {
  std::vector<std::byte> bytes((codes.size() * width + 7) / 8);
  size_t position = 0;
  for (const uint64_t code : codes) {
    for (int bit = 0; bit < width; ++bit, ++position) {
      bytes[position / 8] |= static_cast<std::byte>((code >> bit & 1) << position % 8);
    }
  }
  return bytes;
}

std::vector<std::byte> varint_payload(const std::vector<uint64_t>& codes, const Format& format) {
  std::vector<std::byte> bytes;
  for (const uint64_t code : codes) {
    uint64_t number = code;
    if (format.is_signed_linear()) {
      number = (code & format.sign_bit()) != 0 ? 2 * (format.code_mask() - code) + 1 : 2 * code;
    }
    for (; number >= 128; number /= 128)
      bytes.push_back(static_cast<std::byte>(128 + number % 128));
    bytes.push_back(static_cast<std::byte>(number));
  }
  return bytes;
}

std::string hex(const void* bytes, size_t size) {
  std::string text;
  for (const uint8_t byte : std::span(static_cast<const uint8_t*>(bytes), size)) {
    text += fmt::format("{}{:02x}", text.empty() ? "" : " ", byte);
  }
  return text;
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

FencedBuffer::FencedBuffer(size_t most) : size_(divide_up(most, page_size()) * page_size()) {
  void* pages =
      mmap(nullptr, size_ + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  first_ = static_cast<std::byte*>(pages) + page_size();
  if (pages == MAP_FAILED || mprotect(first_, size_, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
}

FencedBuffer::~FencedBuffer() { munmap(first_ - page_size(), size_ + 2 * page_size()); }

}  // namespace narrowcast::test
