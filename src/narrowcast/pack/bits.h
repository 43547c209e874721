// Dense payloads, a code at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "narrowcast/number/portable.h"

namespace narrowcast {

// The `width` bits from bit `position` on. Reads only the bytes that hold them.
NARROWCAST_HD inline uint64_t read_bits(const std::byte* in, uint64_t position, int width) {
  in += position / 8;
  int have = 8 - static_cast<int>(position % 8);
  uint64_t bits = static_cast<uint64_t>(*in) >> (8 - have);
  for (; have < width; have += 8) bits |= static_cast<uint64_t>(*++in) << have;
  return bits & low_mask(width);
}

// Writes whole words as they fill, and never past the last bit's byte.
class BitWriter {
 public:
  explicit BitWriter(std::byte* out) : out_(out) {}

  void put(uint64_t code, int width) {
    code &= low_mask(width);
    pending_ |= code << filled_;
    filled_ += width;
    if (filled_ < 64) return;
    std::memcpy(out_, &pending_, sizeof pending_);
    out_ += sizeof pending_;
    filled_ -= 64;
    pending_ = filled_ == 0 ? 0 : code >> (width - filled_);
  }

  // Appends `count` bits of `in`, from bit `position` on.
  void copy(const std::byte* in, uint64_t position, uint64_t count);

  // Writes what is left, padded with zeros to a byte.
  void finish() {
    for (int bit = 0; bit < filled_; bit += 8)
      out_[bit / 8] = static_cast<std::byte>(pending_ >> bit);
  }

 private:
  std::byte* out_;
  uint64_t pending_ = 0;
  int filled_ = 0;
};

}  // namespace narrowcast
