#include "narrowcast/pack/simd/planes.h"

#include "narrowcast/number/portable.h"
#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/planes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<uint64_t>;
using Halves = hn::Rebind<uint32_t, Words>;

void deposit(const std::byte* codes, int stride, int width, size_t count, int shift, uint64_t* low,
             uint64_t* high) {
  const Words words;
  const auto mask = hn::Set(words, low_mask(width));
  for (size_t i = 0; i < count; i += hn::Lanes(words)) {
    const auto code = hn::And(
        mask, stride == 64
                  ? hn::LoadU(words, reinterpret_cast<const uint64_t*>(codes) + i)
                  : hn::PromoteTo(
                        words, hn::LoadU(Halves(), reinterpret_cast<const uint32_t*>(codes) + i)));
    hn::StoreU(
        shift == 0 ? code : hn::Or(hn::LoadU(words, low + i), hn::ShiftLeftSame(code, shift)),
        words, low + i);
    if (high != nullptr) hn::StoreU(hn::ShiftRightSame(code, 64 - shift), words, high + i);
  }
}

void extract(const uint64_t* low, const uint64_t* high, int shift, size_t count, int stride,
             std::byte* codes) {
  const Words words;
  for (size_t i = 0; i < count; i += hn::Lanes(words)) {
    auto code = hn::ShiftRightSame(hn::LoadU(words, low + i), shift);
    if (high != nullptr) {
      code = hn::Or(code, hn::ShiftLeftSame(hn::LoadU(words, high + i), 64 - shift));
    }
    if (stride == 64) {
      hn::StoreU(code, words, reinterpret_cast<uint64_t*>(codes) + i);
    } else {
      hn::StoreU(hn::TruncateTo(Halves(), code), Halves(), reinterpret_cast<uint32_t*>(codes) + i);
    }
  }
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(deposit);
HWY_EXPORT(extract);

void deposit(const std::byte* codes, int stride, int width, size_t count, int shift, uint64_t* low,
             uint64_t* high) {
  HWY_DYNAMIC_DISPATCH(deposit)(codes, stride, width, count, shift, low, high);
}

void extract(const uint64_t* low, const uint64_t* high, int shift, size_t count, int stride,
             std::byte* codes) {
  HWY_DYNAMIC_DISPATCH(extract)(low, high, shift, count, stride, codes);
}

}  // namespace narrowcast::simd
#endif
