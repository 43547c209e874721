#include "narrowcast/pack/simd/ordinary.h"

#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/ordinary.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

#if NARROWCAST_VECTORS
namespace {

// A vector of Carrier. Highway widens through 32 bits, and then to 64.
template <class Source, class Carrier>
HWY_INLINE auto load_widened(const std::byte* in) {
  constexpr bool kIsInteger = std::is_integral_v<Source>;
  using Middle =
      std::conditional_t<!kIsInteger, float,
                         std::conditional_t<std::is_same_v<Source, uint32_t>, uint32_t, int32_t>>;
  using Middles = hn::Rebind<Middle, Tag<Carrier>>;
  const auto source =
      hn::LoadU(hn::Rebind<Source, Tag<Carrier>>(), reinterpret_cast<const Source*>(in));
  hn::Vec<Middles> middle;
  if constexpr (sizeof(Source) == 4) {
    middle = source;
  } else {
    middle = hn::PromoteTo(Middles(), source);
  }
  if constexpr (!kIsInteger) {
    // Each format has one NaN.
    middle = hn::IfThenElse(hn::Eq(middle, middle), middle, hn::Set(Middles(), NAN));
  }
  if constexpr (sizeof(Carrier) == 4) {
    if constexpr (kIsInteger && std::is_same_v<Carrier, float>) {
      return to_reals(middle);
    } else {
      return middle;
    }
  } else if constexpr (std::is_same_v<Middle, uint32_t> && std::is_same_v<Carrier, double>) {
    return to_reals(hn::PromoteTo(Tag<uint64_t>(), middle));
  } else {
    using Wide = std::conditional_t<std::is_same_v<Carrier, double>, double, hwy::MakeWide<Middle>>;
    return hn::PromoteTo(Tag<Wide>(), middle);
  }
}

template <class Source, class Carrier>
HWY_NOINLINE bool widen_loop(const std::byte* in, size_t count, std::byte* out, Traffic traffic) {
  constexpr size_t kCount = kLanes<hwy::MakeUnsigned<Carrier>>;
  for (size_t i = 0; i < count; i += 4 * kCount) {
    prefetch_input<4 * kCount * sizeof(Source)>(in + i * sizeof(Source), traffic.far_input);
#pragma GCC unroll 4
    for (size_t at = i; at < i + 4 * kCount; at += kCount) {
      const auto values = load_widened<Source, Carrier>(in + at * sizeof(Source));
      if (traffic.streamed_output) {
        stream(values, out + at * sizeof(Carrier));
      } else {
        store(values, out + at * sizeof(Carrier));
      }
    }
  }
  return true;
}

template <class Source>
bool widen_from(DType carrier, const std::byte* in, size_t count, std::byte* out, Traffic traffic) {
  if (carrier == DType::kFloat32) return widen_loop<Source, float>(in, count, out, traffic);
  if (carrier == DType::kFloat64) return widen_loop<Source, double>(in, count, out, traffic);
  if constexpr (std::is_integral_v<Source>) {
    return (size_of(carrier) == 4 ? widen_loop<Source, int32_t>
                                  : widen_loop<Source, int64_t>)(in, count, out, traffic);
  }
  return false;
}

// Doubles as floats that round to the same 16-bit floats: 16 digits, the last of which is set if
// any after it was. Such a float is exact down to where bfloat16 has only zero.
HWY_INLINE Vector<float> load_as_floats(const std::byte* in) {
  const hn::Rebind<float, Tag<double>> half;
  const auto shorten = [&](Bits<uint64_t> bits) NARROWCAST_INLINE_LAMBDA {
    const Bits<uint64_t> later = splat<uint64_t>(low_mask(53 - 16));
    const Bits<uint64_t> kept = hn::AndNot(later, bits | ((bits & later) + later));
    return hn::DemoteTo(half, as_reals(kept));
  };
  return hn::Combine(Tag<float>(), shorten(load<uint64_t>(in + sizeof(Vector<double>))),
                     shorten(load<uint64_t>(in)));
}

// Carriers to half the width of Real.
template <class Carrier, class Real>
bool narrow_from(DType to, const std::byte* in, size_t count, std::byte* out, bool far) {
  const TilePath path = tile_path<Real>(format_of(to));
  if (path == TilePath::kCodec || path == TilePath::kSame) return false;
  return with_tile_codes<Real>(path, [&](auto codes) NARROWCAST_INLINE_LAMBDA {
    constexpr size_t kBytes = kRealLanes<Real> * sizeof(Carrier);
    for (size_t at = 0; at < count * sizeof(Carrier); at += 4 * kBytes) {
      prefetch_input<4 * kBytes>(in + at, far);
      prefetch_output<4 * codes.kBytes>(out);
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i, out += codes.kBytes) {
        if constexpr (std::is_same_v<Carrier, Real>) {
          codes.store(as_reals(load<WordFor<Real>>(in + at + i * kBytes)), out);
        } else {
          codes.store(load_as_floats(in + at + i * kBytes), out);
        }
      }
    }
    return codes.all_fit();
  });
}

}  // namespace

bool widen(DType from, DType carrier, const std::byte* in, size_t count, std::byte* out,
           Traffic traffic) {
  switch (from) {
    case DType::kInt8: return widen_from<int8_t>(carrier, in, count, out, traffic);
    case DType::kUint8: return widen_from<uint8_t>(carrier, in, count, out, traffic);
    case DType::kInt16: return widen_from<int16_t>(carrier, in, count, out, traffic);
    case DType::kUint16: return widen_from<uint16_t>(carrier, in, count, out, traffic);
    case DType::kInt32: return widen_from<int32_t>(carrier, in, count, out, traffic);
    case DType::kUint32: return widen_from<uint32_t>(carrier, in, count, out, traffic);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // elsewhere Highway's may lack infinities
    case DType::kFloat16: return widen_from<hwy::float16_t>(carrier, in, count, out, traffic);
#endif
    case DType::kBfloat16: return widen_from<hwy::bfloat16_t>(carrier, in, count, out, traffic);
    case DType::kFloat32: return widen_from<float>(carrier, in, count, out, traffic);
    default: return false;
  }
}

bool narrow(DType carrier, DType to, const std::byte* in, size_t count, std::byte* out,
            Traffic traffic) {
  const bool far = traffic.far_input;
  if (to == DType::kFloat64) return false;
  if (carrier == DType::kFloat64) {
    return to == DType::kFloat32 ? narrow_from<double, double>(to, in, count, out, far)
                                 : narrow_from<double, float>(to, in, count, out, far);
  }
  return to == DType::kFloat32 ? widen_loop<float, float>(in, count, out, {far})
                               : narrow_from<float, float>(to, in, count, out, far);
}

#else

bool widen(DType, DType, const std::byte*, size_t, std::byte*, Traffic) { return false; }
bool narrow(DType, DType, const std::byte*, size_t, std::byte*, Traffic) { return false; }

#endif

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(widen);
HWY_EXPORT(narrow);

bool widen(DType from, DType carrier, const std::byte* in, size_t count, std::byte* out,
           Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(widen)(from, carrier, in, count, out, traffic);
}

bool narrow(DType carrier, DType to, const std::byte* in, size_t count, std::byte* out,
            Traffic traffic) {
  return HWY_DYNAMIC_DISPATCH(narrow)(carrier, to, in, count, out, traffic);
}

}  // namespace narrowcast::simd
#endif
