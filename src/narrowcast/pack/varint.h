// Protobuf's varints: one at a time, and whole packed fields with SIMD.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "narrowcast/number/portable.h"

namespace narrowcast {

inline constexpr size_t kMaxVarintBytes = 10;

NARROWCAST_HD constexpr size_t varint_size(uint64_t value) {
  return static_cast<size_t>(bit_length(value | 1) * 9 + 64) / 64;
}

// Returns the end of what it wrote.
NARROWCAST_HD inline std::byte* write_varint(uint64_t value, std::byte* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

// Returns the end of what it read, or null if the varint is cut off or has over 10 bytes. As in
// protobuf, bits past the 64th are dropped.
NARROWCAST_HD inline const std::byte* read_varint(const std::byte* in, const std::byte* end,
                                                  uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 70 && in < end; shift += 7) {
    const auto byte = static_cast<uint64_t>(*in++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return in;
  }
  return nullptr;
}

// Says why read_varint refused the varint at `offset` of `bytes`.
[[noreturn]] void throw_bad_varint(std::span<const std::byte> bytes, size_t offset);

// How many varints end within `bytes`.
size_t count_varints(std::span<const std::byte> bytes);

// Ordinary packed fields, exactly as protobuf has them. T is int32_t, uint32_t, int64_t or
// uint64_t; `zigzag` makes the signed ones sint32 and sint64.
template <class T>
size_t varints_size(std::span<const T> values, bool zigzag);

// Returns the bytes written, and touches no others. Throws Error if `out` is too short.
template <class T>
size_t write_varints(std::span<const T> values, bool zigzag, std::span<std::byte> out);

// `bytes` must be exactly out.size() varints, else an Error gives the index and the byte offset.
// Values too wide for T are truncated.
template <class T>
void read_varints(std::span<const std::byte> bytes, bool zigzag, std::span<T> out);

}  // namespace narrowcast
