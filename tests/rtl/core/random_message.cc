#include "rtl/core/random_message.h"

#include <cstring>

namespace narrowcast::test {
namespace {

// Of every length in bits.
uint64_t random_code(const Field& field, Random& random) {
  const uint64_t bits = random() >> random() % 64;
  return (random() % 4 == 0 ? ~bits : bits) & field.format.code_mask();
}

int64_t random_length(Random& random, int64_t longest) {
  return pick(random, 0, longest >> random() % 6);
}

std::string random_text(Random& random, int64_t longest) {
  std::string text(random_length(random, longest), ' ');
  for (char& letter : text) letter = static_cast<char>(random() % 128);
  return text;
}

Shape random_shape(Random& random, int64_t longest) {
  const auto length = static_cast<uint64_t>(random_length(random, longest));
  switch (random() % 6) {
    case 0: return Shape(std::span<const uint64_t>());
    case 1: return {length / 3, 3};
    case 2: return {2, 1, length / 2};
    default: return length;
  }
}

PackedArray random_array(const Field& field, Random& random, int64_t longest) {
  const Shape shape = random_shape(random, longest);
  if (field.format.is_scaled()) {
    std::vector<float> values(shape.count());
    for (float& value : values) value = static_cast<float>(pick(random, -1000, 1000)) / 8;
    return pack({values, shape}, field);
  }
  std::vector<uint64_t> codes(shape.count());
  for (uint64_t& code : codes) code = random_code(field, random);
  return PackedArray::from_codes({codes, shape}, field.format, field.encoding);
}

}  // namespace

Message random_message(const Layout& layout, Random& random, int64_t longest) {
  Message message(layout);
  for (const Field& field : layout.fields) {
    if (random() % 4 == 0 && !layout.is_map_entry) continue;
    if (field.is_array()) {
      message.set_array(field, random_array(field, random, longest));
    } else if (field.is_number() && field.is_repeated()) {
      const MutableArrayRef numbers = message.resize_numbers(field, random_length(random, longest));
      for (uint64_t i = 0; i < numbers.count; ++i) {
        const uint64_t code = random_code(field, random);
        std::memcpy(numbers.bytes_at(i), &code, size_of(numbers.dtype));
      }
    } else if (field.is_number()) {
      message.set_code(field, random_code(field, random));
    } else if (!field.is_repeated()) {
      if (field.is_text()) message.set_text(field, random_text(random, longest));
      if (!field.is_text())
        message.mutable_message(field) = random_message(*field.message, random, longest);
    } else {
      for (int64_t left = pick(random, 1, 3); left > 0; --left) {
        if (field.is_text()) message.add_text(field, random_text(random, longest));
        if (!field.is_text())
          message.add_message(field) = random_message(*field.message, random, longest);
      }
    }
  }
  return message;
}

}  // namespace narrowcast::test
