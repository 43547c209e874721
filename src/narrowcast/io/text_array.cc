#include "narrowcast/io/text_array.h"

#include <fmt/format.h>

#include <algorithm>

namespace narrowcast::io {
namespace {

void append_utf8(uint64_t point, std::string& text) {
  if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) {
    throw Error(fmt::format("U+{:X} is not a character", point));
  }
  constexpr uint8_t kLeadMarks[] = {0, 0xc0, 0xe0, 0xf0};
  int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  text += static_cast<char>(kLeadMarks[following] | point >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (point >> 6 * following & 0x3f));
}

std::u32string code_points(std::string_view utf8) {
  std::u32string points;
  for (const unsigned char byte : utf8) {
    if ((byte & 0xc0) == 0x80) {
      points.back() = points.back() << 6 | (byte & 0x3f);
    } else {
      points += static_cast<char32_t>(byte & 0x7f >> std::countl_one(byte));
    }
  }
  return points;
}

}  // namespace

std::string utf8_of_latin1(std::string_view latin1) {
  std::string text;
  for (const unsigned char point : latin1) append_utf8(point, text);
  return text;
}

std::vector<std::string> strings_of(const Array& array) {
  const ArrayRef& values = array.values;
  const uint64_t length = values.shape.row_length();
  std::vector<std::string> strings;
  for (uint64_t first = 0; first < values.count(); first += length) {
    std::string& text = strings.emplace_back();
    for (uint64_t i = first; i < first + length; ++i) {
      const uint64_t point = values.exact_at(i).magnitude;
      values.dtype == DType::kUint8 ? text.push_back(static_cast<char>(point))
                                    : append_utf8(point, text);
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

Array text_array(const std::function<void(const VisitText&)>& for_each) {
  // Each string takes the room of the longest, which one long string must not make ruinous.
  constexpr uint64_t kFreePadding = uint64_t{1} << 28;
  constexpr uint64_t kMostGrowth = 32;
  uint64_t count = 0;
  uint64_t total = 0;
  size_t length = 1;
  for_each([&](std::string_view text) {
    ++count;
    total += text.size() + 1;
    if (text.size() > length) length = std::max(length, code_points(text).size());
  });
  const Shape shape{count, length};
  if (shape.count() > kFreePadding + kMostGrowth * total) {
    throw Error(
        fmt::format("{} strings do not make an array, as one has {} characters", count, length));
  }
  Spool spool;
  for_each([&](std::string_view text) {
    std::u32string padded = code_points(text);
    padded.resize(length);
    spool.append(std::as_bytes(std::span(padded)));
  });
  const Mapping storage = std::move(spool).finish();
  return {{storage.bytes().data(), DType::kUint32, shape}, ItemType::Kind::kText, storage};
}

ArrayStream text_stream(std::string name, std::vector<std::string> strings, bool is_scalar) {
  constexpr size_t kChunkPoints = size_t{1} << 14;
  size_t length = 1;
  for (const std::string& text : strings) {
    if (text.size() > length) length = std::max(length, code_points(text).size());
  }
  const auto items = std::make_shared<const std::vector<std::string>>(std::move(strings));
  return {std::move(name),
          {DType::kUint32, ItemType::Kind::kText},
          is_scalar ? Shape(length) : Shape{items->size(), length},
          [items, length, taken = size_t{0}, chunk = std::u32string()]() mutable {
            chunk.clear();
            while (taken < items->size() && chunk.size() < kChunkPoints) {
              const size_t end = chunk.size() + length;
              chunk.append(code_points((*items)[taken++])).resize(end);
            }
            return std::as_bytes(std::span(chunk));
          }};
}

}  // namespace narrowcast::io
