// What kernels call of packed_view.h, which includes this.
#pragma once

#include <type_traits>

#include "narrowcast/number/dtype.h"
#include "narrowcast/pack/cuda/failure.h"
#include "narrowcast/pack/lanes/one_lane.h"
#include "narrowcast/pack/lanes/reference.h"

#define NARROWCAST_DEVICE __device__ __forceinline__

namespace narrowcast::cuda {
namespace detail {

// In all that follows, a width or format that is a constant folds the branches away.

NARROWCAST_DEVICE uint32_t misalignment(const void* address, uint32_t alignment) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address)) & (alignment - 1);
}

// Calls use(T()) with the unsigned type of `width` bits, which is no wider than Word.
template <class Word, class Use>
NARROWCAST_DEVICE void with_unsigned(int width, const Use& use) {
  if (width == 8) return use(uint8_t());
  if (width == 16) return use(uint16_t());
  if (sizeof(Word) == 4 || width == 32) return use(uint32_t());
  use(Word());
}

NARROWCAST_HD constexpr bool is_built_in(int width) {
  return width >= 8 && (width & (width - 1)) == 0;
}

// Reads only the bytes that hold the code, all at once. Its bits above `width` are arbitrary.
NARROWCAST_DEVICE uint64_t read_code(const std::byte* payload, int first_bit, uint64_t index,
                                     int width) {
  const uint64_t bit = index * width + (width % 8 == 0 ? 0 : first_bit);
  const std::byte* in = payload + bit / 8;
  uint64_t code = 0;
  if (is_built_in(width) && misalignment(payload, width / 8) == 0) {
    with_unsigned<uint64_t>(width, [&]<class T>(T) { code = *reinterpret_cast<const T*>(in); });
    return code;
  }
  const int skip = bit % 8;
  const auto gather = [&]<class Word>(Word word) {
#pragma unroll
    for (int i = 0; i < sizeof(Word); ++i) {
      if (8 * i < width + 7 && (8 * i < width || 8 * i < skip + width))
        word |= Word(in[i]) << 8 * i;
    }
    return word >> skip;
  };
  code = width <= 25 ? gather(uint32_t()) : gather(uint64_t());
  return width > 57 && skip + width > 64 ? code | uint64_t(in[8]) << (64 - skip) : code;
}

// Codes that share a byte share a word, and change only their own bits of it.
NARROWCAST_DEVICE void write_code(const MutablePackedView& view, uint64_t index, uint64_t code,
                                  int width) {
  std::byte* out = view.payload() + index * width / 8;
  if (is_built_in(width) && misalignment(view.payload(), width / 8) == 0) {
    return with_unsigned<uint64_t>(width,
                                   [&]<class T>(T) { *reinterpret_cast<T*>(out) = T(code); });
  }
  if (width % 8 == 0) {
    for (int i = 0; i < width / 8; ++i) out[i] = static_cast<std::byte>(code >> 8 * i);
    return;
  }
  code &= low_mask(width);
  auto* word = reinterpret_cast<uint32_t*>(out - misalignment(out, 4));
  int skip = 8 * misalignment(out, 4) + index * width % 8;
  int left = width + (index + 1 == view.count() ? -(skip + width) & 7 : 0);
#pragma unroll 1
  for (; left > 0; ++word) {
    const int taken = min(left, 32 - skip);
    const uint32_t mask = ~0U >> (32 - taken) << skip;
    const uint32_t bits = static_cast<uint32_t>(code) << skip;
    atomicAnd(word, ~mask | bits);
    atomicOr(word, bits);
    code >>= taken;
    left -= taken;
    skip = 0;
  }
}

NARROWCAST_DEVICE BlockScale scale_at(const PackedView& view, const Format& format,
                                      uint64_t index) {
  if (!format.is_scaled()) return {};
  const BlockGrid& grid = view.grid();
  uint64_t block = 0;
  if (format.block != 0 && grid.block == format.block && grid.row % format.block == 0) {
    block = (view.origin() % format.block + index) / format.block;
  } else if (view.origin() + index >= grid.block) {
    block = grid.block_of(view.origin() + index) - grid.block_of(view.origin());
  }
  const ScaleType type = format.is_mx() ? ScaleType::kE8m0 : view.format().scale_type;
  return {load_scale(view.scales(), type, block),
          format.has_offset ? load_scale(view.offsets(), type, block) : 0};
}

// A rule of thumb that, unlike a Route, is a constant expression: a subset of the formats that
// convert to and from float32 in 32-bit lanes.
NARROWCAST_HD constexpr bool is_surely_single(const Format& format) {
  switch (format.family) {
    case Family::kFloat: return format.exponent_bits <= 8 && format.fraction_bits <= 23;
    case Family::kExponent: return true;
    case Family::kPosit: return format.width <= 24 && format.posit_range() <= 126;
    default:
      return format.width <= 24 && format.fraction_bits >= -100 && format.fraction_bits <= 100;
  }
}

template <Family kFamily, class Linear, class Float, class Exponent, class Posit>
using OfFamily = std::conditional_t<
    kFamily == Family::kFloat, Float,
    std::conditional_t<kFamily == Family::kExponent, Exponent,
                       std::conditional_t<kFamily == Family::kPosit, Posit, Linear>>>;

template <Format kFormat>
NARROWCAST_DEVICE auto decode_element(uint64_t code) {
  using namespace one_lane;
  constexpr Format kElement = kFormat.element();
  constexpr bool kIsInteger = kElement.family == Family::kInteger;
  using Word = std::conditional_t<kIsInteger ? kElement.width <= 32 : is_surely_single(kElement),
                                  uint32_t, uint64_t>;
  const Word top = static_cast<Word>(code) << (8 * sizeof(Word) - kElement.width);
  const Route route{kElement};
  if constexpr (kIsInteger) {
    using Integer = std::conditional_t<kElement.is_signed, std::make_signed_t<Word>, Word>;
    return static_cast<Integer>(IntegerDecoder<Word>(route)(top));
  } else {
    OfFamily<kElement.family, FixedDecoder<Word>, FloatDecoder<Word>, ExponentDecoder<Word>,
             PositDecoder<Word>>
        decoder(route);
    const auto value = as_reals(decoder(top));
    if constexpr (kElement.width == 64) {
      if (decoder.failed()) return to_double(decode(kElement, code));
    }
    return value;
  }
}

template <Format kFormat>
NARROWCAST_DEVICE auto read_value(const PackedView& view, uint64_t index) {
  constexpr Format kType = kFormat;
  const auto element =
      decode_element<kFormat>(read_code(view.payload(), view.first_bit(), index, kType.width));
  if constexpr (kType.is_scaled()) {
    const BlockScale block = scale_at(view, kType, index);
    return one_lane::apply_scale<double>(element, block.scale,
                                         kType.has_offset ? block.offset : -0.0);
  } else {
    return element;
  }
}

NARROWCAST_DEVICE uint64_t encode_or_report(const MutablePackedView& view, const Format& format,
                                            uint64_t index, const Exact& value) {
  const Encoded encoded = encode(format, value, view.overflow());
  if (encoded.fault != Fault::kNone)
    report_value(view.status(), index, encoded.fault, format, value);
  return encoded.code;
}

// A value in range has the same code under every Overflow, so the lanes need only know the default,
// and what they refuse is left to the reference.
template <Format kFormat, class T>
NARROWCAST_DEVICE bool try_encode(T value, uint64_t& code) {
  using namespace one_lane;
  constexpr Format kType = kFormat;
  if constexpr (std::is_integral_v<T> && kType.family == Family::kInteger) {
    using Word = std::conditional_t<sizeof(T) <= 4 && kType.width <= 32, uint32_t, uint64_t>;
    IntegerEncoder<Word> encoder(
        {.to = kType, .carrier = integer_dtype(8 * sizeof(Word), std::is_signed_v<T>)});
    code = encoder(static_cast<Word>(value));
    return !encoder.failed();
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    return false;
  } else {
    using Word =
        std::conditional_t<std::is_same_v<T, float> && is_surely_single(kType), uint32_t, uint64_t>;
    OfFamily<kType.family, FixedEncoder<Word>, FloatEncoder<Word>, ExponentEncoder<Word>,
             PositEncoder<Word>>
        encoder({.to = kType});
    code = encoder(as_bits(static_cast<Reals<Word>>(value)));
    return !encoder.failed() && isfinite(static_cast<Reals<Word>>(value));
  }
}

}  // namespace detail

NARROWCAST_DEVICE uint64_t PackedView::code(uint64_t index) const {
  if (encoding_ != Encoding::kDense) __trap();
  return detail::read_code(payload_, first_bit_, index, format_.width) & format_.code_mask();
}

NARROWCAST_DEVICE double PackedView::operator[](uint64_t index) const {
  return to_double(source_value({.from = format_, .carrier = DType::kFloat64}, code(index),
                                detail::scale_at(*this, format_, index)));
}

NARROWCAST_DEVICE void MutablePackedView::set_code(uint64_t index, uint64_t code) const {
  detail::write_code(*this, index, code, format().width);
}

template <Arithmetic T>
NARROWCAST_DEVICE void MutablePackedView::set(uint64_t index, T value) const {
  set_code(index, detail::encode_or_report(*this, format(), index, exact(value)));
}

template <Format kFormat>
NARROWCAST_DEVICE uint64_t TypedView<kFormat>::code(uint64_t index) const {
  constexpr int kWidth = kFormat.width;
  return detail::read_code(payload(), first_bit(), index, kWidth) & low_mask(kWidth);
}

template <Format kFormat>
NARROWCAST_DEVICE auto TypedView<kFormat>::operator[](uint64_t index) const {
  return detail::read_value<kFormat>(*this, index);
}

template <Format kFormat>
NARROWCAST_DEVICE auto MutableTypedView<kFormat>::operator[](uint64_t index) const {
  return detail::read_value<kFormat>(*this, index);
}

template <Format kFormat>
template <Arithmetic T>
NARROWCAST_DEVICE void MutableTypedView<kFormat>::set(uint64_t index, T value) const {
  constexpr Format kType = kFormat;
  uint64_t code = 0;
  if (__builtin_expect(!detail::try_encode<kFormat>(value, code), 0)) {
    code = detail::encode_or_report(*this, kType, index, exact(value));
  }
  detail::write_code(*this, index, code, kType.width);
}

}  // namespace narrowcast::cuda
