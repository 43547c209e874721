// Between ordinary arrays in a single pass. The compiler vectorises these loops.
#include "narrowcast/pack/simd/ordinary.h"
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/recast.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

// Stores what convert() makes of each value's bits.
template <class Word, class To, class Convert>
HWY_INLINE void cast_each(const std::byte* HWY_RESTRICT in, size_t count,
                          std::byte* HWY_RESTRICT out, const Convert& convert) {
  for (size_t i = 0; i < count; ++i) {
    Word bits;
    std::memcpy(&bits, in + i * sizeof bits, sizeof bits);
    const auto code = static_cast<To>(convert(bits));  // NOLINT(bugprone-signed-char-misuse)
    std::memcpy(out + i * sizeof code, &code, sizeof code);
  }
}

// For what integer_in() makes of each value's bits, if that has at most `most_digits`.
template <class From, class IntegerIn>
HWY_INLINE bool cast_integers(const Format& to, int most_digits, const std::byte* in, size_t count,
                              std::byte* out, const IntegerIn& integer_in) {
  using Word = std::make_unsigned_t<From>;
  // With the bias added, a value fits if it has no bit above these.
  const bool has_negatives = std::is_signed_v<From> && to.is_signed;
  const int digits = std::min(to.width - to.is_signed, most_digits);
  const auto bias = static_cast<Word>(has_negatives ? uint64_t{1} << digits : 0);
  Word seen = 0;
  const auto convert = [&](Word bits) HWY_ATTR {
    const Word integer = integer_in(bits);
    seen |= static_cast<Word>(integer + bias);
    return static_cast<From>(integer);
  };
  switch (to.width) {
    case 8: cast_each<Word, uint8_t>(in, count, out, convert); break;
    case 16: cast_each<Word, uint16_t>(in, count, out, convert); break;
    case 32: cast_each<Word, uint32_t>(in, count, out, convert); break;
    default: cast_each<Word, uint64_t>(in, count, out, convert);
  }
  return seen <= low_mask(digits + has_negatives);
}

template <class From>
bool from_integers(const Format& to, const std::byte* in, size_t count, std::byte* out) {
  return cast_integers<From>(to, std::numeric_limits<From>::digits, in, count, out,
                             [](auto bits) HWY_ATTR { return bits; });
}

// Added to a number whose last place is 1, a small value is rounded, and shows in the low bits.
template <class Real>
bool from_floats(const Format& to, bool rounds, const std::byte* in, size_t count, std::byte* out) {
  using Word = hwy::MakeUnsigned<Real>;
  constexpr int kDigits = std::numeric_limits<Real>::digits - 2;
  constexpr auto kAligner = static_cast<Real>(Word{3} << kDigits);
  Word changed = 0;
  const auto integer_in = [&](Word bits) HWY_ATTR {
    const Real sum = std::bit_cast<Real>(bits) + kAligner;
    changed |= std::bit_cast<Word>(sum - kAligner) ^ bits;
    return std::bit_cast<Word>(sum) - std::bit_cast<Word>(kAligner);
  };
  return cast_integers<hwy::MakeSigned<Real>>(to, kDigits, in, count, out, integer_in) &&
         (rounds || static_cast<Word>(changed << 1) == 0);  // -0 loses its sign
}

// The processor rounds once, to even.
template <class From>
bool to_floats(DType to, const std::byte* in, size_t count, std::byte* out) {
  const auto same = [](From value) HWY_ATTR { return value; };
  if (to == DType::kFloat32) cast_each<From, float>(in, count, out, same);
  if (to == DType::kFloat64) cast_each<From, double>(in, count, out, same);
  return to == DType::kFloat32 || to == DType::kFloat64;
}

template <class From>
bool to_singles(const std::byte* in, size_t count, std::byte* out) {
  using Word = std::make_unsigned_t<From>;
  constexpr Word kBias = std::is_signed_v<From> ? 1 << 23 : 0;
  Word seen = 0;
  cast_each<Word, float>(in, count, out, [&](Word bits) HWY_ATTR {
    seen |= bits + kBias;
    return static_cast<int32_t>(bits);
  });
  return seen <= low_mask(24);
}

// Fails at a NaN, which is to get the format's own code.
template <class Word>
bool copy_floats(const Format& format, const std::byte* in, size_t count, std::byte* out) {
  constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  const auto room = static_cast<Word>(kSign - 1 - format.infinity_code());
  Word seen = 0;
  cast_each<Word, Word>(in, count, out, [&](Word code) HWY_ATTR {
    seen |= static_cast<Word>((code & (kSign - 1)) + room);
    return code;
  });
  return seen < kSign;
}

}  // namespace

bool recast(DType from, DType to, bool rounds, const std::byte* in, size_t count, std::byte* out) {
  const Format target = format_of(to);
  if (!target.is_linear()) {
    // Narrower integers have widen().
    if (from == DType::kUint32) return to_floats<uint32_t>(to, in, count, out);
    if (from == DType::kInt64) return to_floats<int64_t>(to, in, count, out);
    if (from == DType::kUint64) return to_floats<uint64_t>(to, in, count, out);
    if (from != to) return false;
    if (from == DType::kFloat32) return copy_floats<uint32_t>(target, in, count, out);
    if (from == DType::kFloat64) return copy_floats<uint64_t>(target, in, count, out);
    return copy_floats<uint16_t>(target, in, count, out);
  }
  if (from == to) {
    std::memcpy(out, in, count * size_of(to));
    return true;
  }
  switch (from) {
    case DType::kInt8: return from_integers<int8_t>(target, in, count, out);
    case DType::kUint8: return from_integers<uint8_t>(target, in, count, out);
    case DType::kInt16: return from_integers<int16_t>(target, in, count, out);
    case DType::kUint16: return from_integers<uint16_t>(target, in, count, out);
    case DType::kInt32: return from_integers<int32_t>(target, in, count, out);
    case DType::kUint32: return from_integers<uint32_t>(target, in, count, out);
    case DType::kInt64: return from_integers<int64_t>(target, in, count, out);
    case DType::kUint64: return from_integers<uint64_t>(target, in, count, out);
    case DType::kFloat32: return from_floats<float>(target, rounds, in, count, out);
    case DType::kFloat64: return from_floats<double>(target, rounds, in, count, out);
    default: return false;
  }
}

bool recast_to_singles(DType from, const std::byte* in, size_t count, std::byte* out) {
  return (from == DType::kUint32  ? to_singles<uint32_t>
          : from == DType::kInt64 ? to_singles<int64_t>
                                  : to_singles<uint64_t>)(in, count, out);
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(recast);
HWY_EXPORT(recast_to_singles);

bool recast_to_singles(DType from, const std::byte* in, size_t count, std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(recast_to_singles)(from, in, count, out);
}

bool recast(DType from, DType to, bool rounds, const std::byte* in, size_t count, std::byte* out) {
  return HWY_DYNAMIC_DISPATCH(recast)(from, to, rounds, in, count, out);
}

}  // namespace narrowcast::simd
#endif
