// Bit operations that work in constant expressions, on the host and in CUDA kernels.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define NARROWCAST_HD __host__ __device__
#else
#define NARROWCAST_HD
#endif

namespace narrowcast {

// The lowest `bits` bits set, for 0 to 64.
NARROWCAST_HD constexpr uint64_t low_mask(int bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

NARROWCAST_HD constexpr int bit_length(uint64_t value) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) return 64 - __clzll(static_cast<long long>(value));
  int length = 0;
  for (; value != 0; value >>= 1) ++length;
  return length;
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

NARROWCAST_HD constexpr int64_t sign_extend(uint64_t code, int bits) {
  return static_cast<int64_t>(code << (64 - bits)) >> (64 - bits);
}

NARROWCAST_HD constexpr uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

NARROWCAST_HD constexpr int64_t unzigzag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

NARROWCAST_HD constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <class To, class From>
NARROWCAST_HD constexpr To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

// 2^exponent, for the exponents of normal doubles.
NARROWCAST_HD constexpr double power_of_two(int exponent) {
  return bits_as<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

}  // namespace narrowcast
