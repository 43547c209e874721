#include "narrowcast/pack/simd/byte_integers.h"

#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/byte_integers.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "narrowcast/pack/simd/bit_packers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {

#if NARROWCAST_VECTORS

bool narrow_bytes(const std::byte* in, size_t count, bool is_signed, const Format& to, int shift,
                  std::byte* out, bool far_input) {
  // With the bias added, a value fits if it has no bit outside `allowed`.
  const bool both_signed = is_signed && to.is_signed;
  const ByteVector bias = splat<uint8_t>(both_signed ? to.sign_bit() >> shift : 0);
  const uint64_t allowed =
      both_signed ? to.code_mask() >> shift : to.max_code() >> shift & (is_signed ? 0x7f : 0xff);
  const ByteVector keep = splat<uint8_t>(0xff >> shift);
  BytePacker packer(to.width, out);
  ByteVector seen = splat<uint8_t>(0);
  for (size_t i = 0; i < count; i += kVectorBytes) {
    prefetch_input<kVectorBytes>(in + i, far_input);
    const ByteVector values = load<uint8_t>(in + i);
    seen = seen | (values + bias);
    packer.put_bytes(shift == 0 ? as<uint64_t>(values)
                                : hn::ShiftLeftSame(as<uint64_t>(values & keep), shift));
  }
  return (or_of_lanes<uint64_t>(as<uint64_t>(seen)) & ~repeated<uint8_t>(allowed)) == 0;
}

bool widen_to_bytes(const std::byte* in, size_t count, const Format& from, int shift,
                    bool is_signed, std::byte* out, bool far_input) {
  const ByteSpreader spread(from.width);
  const ByteVector sign = splat<uint8_t>(from.is_signed ? from.sign_bit() >> shift : 0);
  // A byte of the other signedness has no room for the top bit of a signed code, or of a full one.
  const bool loses_top = from.is_signed ? !is_signed : is_signed && from.width - shift == 8;
  const uint64_t forbidden = low_mask(shift) | (loses_top ? from.sign_bit() : 0);
  const size_t stride = kVectorBytes / 8 * from.width;
  ByteVector seen = splat<uint8_t>(0);
  for (size_t i = 0; i < count; i += kVectorBytes, in += stride) {
    prefetch_input<kVectorBytes>(in, far_input);
    prefetch_output<kVectorBytes>(out + i);
    ByteVector codes = spread(load<uint8_t>(in));
    seen = seen | codes;
    // The bits that cross into the next byte are zeros, or the result is not used.
    if (shift != 0) codes = as<uint8_t>(hn::ShiftRightSame(as<uint64_t>(codes), shift));
    store((codes ^ sign) - sign, out + i);
  }
  return (or_of_lanes<uint64_t>(as<uint64_t>(seen)) & repeated<uint8_t>(forbidden)) == 0;
}

#else

bool narrow_bytes(const std::byte*, size_t, bool, const Format&, int, std::byte*, bool) {
  return false;
}
bool widen_to_bytes(const std::byte*, size_t, const Format&, int, bool, std::byte*, bool) {
  return false;
}

#endif

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(narrow_bytes);
HWY_EXPORT(widen_to_bytes);

bool narrow_bytes(const std::byte* in, size_t count, bool is_signed, const Format& to, int shift,
                  std::byte* out, bool far_input) {
  return HWY_DYNAMIC_DISPATCH(narrow_bytes)(in, count, is_signed, to, shift, out, far_input);
}

bool widen_to_bytes(const std::byte* in, size_t count, const Format& from, int shift,
                    bool is_signed, std::byte* out, bool far_input) {
  return HWY_DYNAMIC_DISPATCH(widen_to_bytes)(in, count, from, shift, is_signed, out, far_input);
}

}  // namespace narrowcast::simd
#endif
