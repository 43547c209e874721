// The varint kernels with exact bounds: any count, and nothing touched outside the caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/simd/kernels.h"

namespace narrowcast::cpu {

// Bytes that `count` integers take as varints.
size_t measure_varints(const std::byte* in, size_t count, const simd::VarintRule& rule);

class VarintWriter {
 public:
  // Exactly `count` values must follow.
  VarintWriter(uint64_t count, MutableBytes out) : unwritten_(count), out_(out) {}

  // Returns the OR of the numbers. Once `out` is full, their bytes are only counted.
  uint64_t write(const std::byte* in, size_t count, const simd::VarintRule& rule);
  // Returns the size. Throws Error if `out` was too short.
  size_t finish() const;

 private:
  uint64_t unwritten_;
  MutableBytes out_;
  size_t size_ = 0;
};

// Says only whether the bytes are sound; throw_varint_fault says what is wrong with them.
class VarintReader {
 public:
  // No number may exceed `limit`, which is all ones up to some bit.
  VarintReader(const simd::VarintRule& rule, uint64_t limit, Bytes in)
      : rule_(rule), limit_(limit), in_(in) {}

  bool read(size_t count, std::byte* out) { return read(count, out, rule_, limit_); }
  // Reads them as 32-bit integers if they all are; else returns false, and reads none.
  bool read_short(size_t count, std::byte* out);
  bool at_end() const { return in_.empty(); }

 private:
  static constexpr size_t kLastBytes = 2 * simd::kSlack;

  bool read(size_t count, std::byte* out, const simd::VarintRule& rule, uint64_t limit);

  simd::VarintRule rule_;
  uint64_t limit_;
  Bytes in_;
  bool is_in_last_ = false;
  std::byte last_[kLastBytes + simd::kSlack];  // the end of the input, padded
};

// Throws the Error for the first reason why `payload` is not `count` varints of `format`.
[[noreturn]] void throw_varint_fault(Bytes payload, uint64_t count, const Format& format);

// The size of the first `count` varints; more than that of `bytes` if there are fewer.
size_t skip_varints(Bytes bytes, uint64_t count);

inline simd::VarintRule varint_rule(const Format& format) {
  return {format.width > 32, format.is_signed_linear(), false, format.width};
}

}  // namespace narrowcast::cpu
