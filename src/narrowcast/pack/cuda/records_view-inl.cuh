// What kernels call of records_view.h, which includes this.
#pragma once

namespace narrowcast::cuda {
namespace detail {

// A bit of memory, as an aligned word and the bits of it that come before.
struct BitPlace {
  uint32_t* word;
  int skip;

  NARROWCAST_DEVICE BitPlace(const std::byte* payload, uint64_t bit) {
    const uint32_t before = misalignment(payload, 4);
    bit += 8 * before;
    word = reinterpret_cast<uint32_t*>(const_cast<std::byte*>(payload) - before) + bit / 32;
    skip = static_cast<int>(bit % 32);
  }

  NARROWCAST_DEVICE BitPlace after(uint32_t bits) const {
    BitPlace later = *this;
    later.word += (skip + bits) / 32;
    later.skip = static_cast<int>((skip + bits) % 32);
    return later;
  }
};

// Reads only the words that hold the `width` bits, and clears those above them.
template <int kWords>
NARROWCAST_DEVICE void load_words(BitPlace from, int width, uint32_t (&words)[kWords]) {
  uint32_t low = from.word[0];
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    const uint32_t high = 32 * (i + 1) < from.skip + width ? from.word[i + 1] : 0;
    words[i] =
        __funnelshift_r(low, high, from.skip) & __funnelshift_lc(~0U, 0, max(width - 32 * i, 0));
    low = high;
  }
}

NARROWCAST_DEVICE uint64_t load_code(BitPlace from, int width) {
  uint32_t words[2];
  load_words(from, width, words);
  return words[0] | uint64_t{words[1]} << 32;
}

// Words that others share get only their own bits. `words` has none above `width`.
template <int kWords>
NARROWCAST_DEVICE void store_words(BitPlace to, int width, bool pads,
                                   const uint32_t (&words)[kWords]) {
  const int end = pads ? (to.skip + width + 7) & ~7 : to.skip + width;
#pragma unroll
  for (int i = 0; i <= kWords; ++i) {
    if (32 * i >= end) break;
    const uint32_t bits =
        __funnelshift_l(i > 0 ? words[i - 1] : 0, i < kWords ? words[i] : 0, to.skip);
    const uint32_t mask = __funnelshift_lc(~0U, 0, end - 32 * i) & ~0U << (i == 0 ? to.skip : 0);
    if (mask == ~0U) {
      to.word[i] = bits;
    } else {
      atomicAnd(to.word + i, ~mask | bits);
      atomicOr(to.word + i, bits);
    }
  }
}

template <class M, class T>
NARROWCAST_DEVICE uint64_t encode_member(const Status& status, uint64_t index, T value) {
  uint64_t code = 0;
  if (__builtin_expect(try_encode<M::kFormat>(value, code), 1)) return code;
  constexpr Format kType = M::kFormat;
  const Encoded encoded = encode(kType, exact(value), M::kOverflow);
  if (encoded.fault != Fault::kNone)
    report_value(status, index, encoded.fault, kType, exact(value));
  return encoded.code;
}

template <class M, uint32_t kId>
NARROWCAST_DEVICE constexpr int offset_in() {
  static_assert(M::kId == kId, "this is a member of other records");
  return M::kOffset;
}

}  // namespace detail

template <uint32_t kId, int kWidth>
template <class M>
NARROWCAST_DEVICE uint64_t Record<kId, kWidth>::code() const {
  constexpr int kOffset = detail::offset_in<M, kId>();
  uint64_t code = words[kOffset / 32] >> kOffset % 32;
#pragma unroll
  for (int bit = 32 - kOffset % 32; bit < M::kWidth; bit += 32) {
    code |= uint64_t{words[(kOffset + bit) / 32]} << bit;
  }
  return code & low_mask(M::kWidth);
}

template <uint32_t kId, int kWidth>
template <class M>
NARROWCAST_DEVICE auto Record<kId, kWidth>::get() const {
  return detail::decode_element<M::kFormat>(code<M>());
}

template <uint32_t kId, int kWidth>
template <class M>
NARROWCAST_DEVICE void Record<kId, kWidth>::set_code(uint64_t code) {
  constexpr int kOffset = detail::offset_in<M, kId>();
  const uint64_t change = (this->code<M>() ^ code) & low_mask(M::kWidth);
  words[kOffset / 32] ^= static_cast<uint32_t>(change << kOffset % 32);
#pragma unroll
  for (int bit = 32 - kOffset % 32; bit < M::kWidth; bit += 32) {
    words[(kOffset + bit) / 32] ^= static_cast<uint32_t>(change >> bit);
  }
}

template <uint32_t kId, int kWidth>
template <class M, Arithmetic T>
NARROWCAST_DEVICE void Draft<kId, kWidth>::set(T value) {
  this->template set_code<M>(detail::encode_member<M>(view.status(), index, value));
}

template <uint32_t kId, int kWidth>
NARROWCAST_DEVICE void Draft<kId, kWidth>::store() const {
  detail::store_words({view.payload(), index * kWidth}, kWidth, index + 1 == view.count(),
                      this->words);
}

template <uint32_t kId, int kWidth, class View>
NARROWCAST_DEVICE Record<kId, kWidth> TypedRecords<kId, kWidth, View>::operator[](
    uint64_t index) const {
  Record<kId, kWidth> record;
  detail::load_words({this->payload(), index * kWidth}, kWidth, record.words);
  return record;
}

template <uint32_t kId, int kWidth, class View>
template <class M>
NARROWCAST_DEVICE uint64_t TypedRecords<kId, kWidth, View>::code(uint64_t index) const {
  return detail::load_code({this->payload(), index * kWidth + detail::offset_in<M, kId>()},
                           M::kWidth);
}

template <uint32_t kId, int kWidth, class View>
template <class M>
NARROWCAST_DEVICE auto TypedRecords<kId, kWidth, View>::get(uint64_t index) const {
  return detail::decode_element<M::kFormat>(code<M>(index));
}

template <uint32_t kId, int kWidth>
template <class M>
NARROWCAST_DEVICE void MutableTypedRecords<kId, kWidth>::set_code(uint64_t index,
                                                                  uint64_t code) const {
  constexpr int kOffset = detail::offset_in<M, kId>();
  code &= low_mask(M::kWidth);
  const uint32_t words[] = {static_cast<uint32_t>(code), static_cast<uint32_t>(code >> 32)};
  detail::store_words({this->payload(), index * kWidth + kOffset}, M::kWidth,
                      kOffset + M::kWidth == kWidth && index + 1 == this->count(), words);
}

template <uint32_t kId, int kWidth>
template <class M, Arithmetic T>
NARROWCAST_DEVICE void MutableTypedRecords<kId, kWidth>::set(uint64_t index, T value) const {
  set_code<M>(index, detail::encode_member<M>(this->status(), index, value));
}

template <uint32_t kId, int kWidth>
NARROWCAST_DEVICE Draft<kId, kWidth> MutableTypedRecords<kId, kWidth>::draft(
    uint64_t index, const Record<kId, kWidth>& from) const {
  return {from, *this, index};
}

}  // namespace narrowcast::cuda
