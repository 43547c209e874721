// Between ordinary arrays of integers, or of one float type, in a single pass. The compiler
// vectorises these loops.
#include "narrowcast/pack/simd/ordinary.h"
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/recast.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

// Returns the OR of what see() makes of each value.
template <class From, class To, class See>
HWY_INLINE auto cast_each(const std::byte* HWY_RESTRICT in, size_t count,
                          std::byte* HWY_RESTRICT out, const See& see) {
  std::make_unsigned_t<From> seen = 0;
  for (size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, in + i * sizeof value, sizeof value);
    seen |= see(static_cast<decltype(seen)>(value));
    const auto code = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
    std::memcpy(out + i * sizeof code, &code, sizeof code);
  }
  return seen;
}

template <class From>
bool cast_integers(const Format& to, const std::byte* in, size_t count, std::byte* out) {
  using Word = std::make_unsigned_t<From>;
  constexpr bool kIsSigned = std::is_signed_v<From>;
  // With the bias added, a value fits if it has no bit above these.
  const bool has_negatives = kIsSigned && to.is_signed;
  const int digits = std::min<int>(to.width - to.is_signed, 8 * sizeof(From) - kIsSigned);
  const auto bias = static_cast<Word>(has_negatives ? uint64_t{1} << digits : 0);
  const auto see = [bias](Word value) { return static_cast<Word>(value + bias); };
  const Word seen = to.width == 8    ? cast_each<From, uint8_t>(in, count, out, see)
                    : to.width == 16 ? cast_each<From, uint16_t>(in, count, out, see)
                    : to.width == 32 ? cast_each<From, uint32_t>(in, count, out, see)
                                     : cast_each<From, uint64_t>(in, count, out, see);
  return seen <= low_mask(digits + has_negatives);
}

// Fails at a NaN, which is to get the format's own code.
template <class Word>
bool copy_floats(const Format& format, const std::byte* in, size_t count, std::byte* out) {
  constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  const auto room = static_cast<Word>(kSign - 1 - format.infinity_code());
  const auto see = [room](Word code) { return static_cast<Word>((code & (kSign - 1)) + room); };
  return cast_each<Word, Word>(in, count, out, see) < kSign;
}

}  // namespace

bool recast(DType from, DType to, const std::byte* in, size_t count, std::byte* out) {
  const Format target = format_of(to);
  if (target.is_linear() ? !format_of(from).is_linear() : from != to) return false;
  switch (from) {
    case DType::kInt8: return cast_integers<int8_t>(target, in, count, out);
    case DType::kUint8: return cast_integers<uint8_t>(target, in, count, out);
    case DType::kInt16: return cast_integers<int16_t>(target, in, count, out);
    case DType::kUint16: return cast_integers<uint16_t>(target, in, count, out);
    case DType::kInt32: return cast_integers<int32_t>(target, in, count, out);
    case DType::kUint32: return cast_integers<uint32_t>(target, in, count, out);
    case DType::kInt64: return cast_integers<int64_t>(target, in, count, out);
    case DType::kUint64: return cast_integers<uint64_t>(target, in, count, out);
    case DType::kFloat32: return copy_floats<uint32_t>(target, in, count, out);
    case DType::kFloat64: return copy_floats<uint64_t>(target, in, count, out);
    default: return copy_floats<uint16_t>(target, in, count, out);
  }
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(recast);

bool recast(DType from, DType to, const std::byte* in, size_t count, std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(recast)(from, to, in, count, out);
}

}  // namespace narrowcast::simd
#endif
