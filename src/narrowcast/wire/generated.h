// Encodes, decodes and compares the messages of a generated header, which includes this one.
//
// For a message M, M itself owns its data, View<M> reads it where it lies in encoded bytes, and
// Writer<M> refers to it in the caller's memory. All three are aggregates with the same members.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/wire/codec/compare.h"
#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/write.h"
#include "narrowcast/wire/records.h"
#include "narrowcast/wire/repeated.h"
#include "narrowcast/wire/version.h"

namespace narrowcast {

// The number of any type, bools and enums too, that has these bits.
using detail::from_code;

template <class M>
concept Encodable = Generated<M> && !detail::kIsInstance<M, View>;
template <class M>
concept Decodable = Generated<M> && !detail::kIsInstance<M, Writer>;

namespace detail {

inline constexpr EncodeOptions kDefaultEncodeOptions;
inline const DecodeOptions kDefaultDecodeOptions;

}  // namespace detail

template <Generated M>
constexpr const Layout& layout_of() {
  return Traits<M>::layout;
}

// Encoding throws Error for a missing required field, two members of one oneof, a bad string, a
// value that an array's type cannot hold, or a message past the limits.
template <Encodable M>
size_t encoded_size(const M& message,
                    const EncodeOptions& options = detail::kDefaultEncodeOptions) {
  detail::Plan plan(options);
  return detail::measure(layout_of<M>(), message, plan);
}

// Returns the bytes written, and touches no others. If `out` is too short it throws Error, having
// written nothing.
template <Encodable M>
size_t encode_into(const M& message, MutableBytes out,
                   const EncodeOptions& options = detail::kDefaultEncodeOptions) {
  return detail::encode_into(layout_of<M>(), message, out, options);
}

template <Encodable M>
std::vector<std::byte> encode(const M& message,
                              const EncodeOptions& options = detail::kDefaultEncodeOptions) {
  return detail::encode(layout_of<M>(), message, options);
}

// Replaces `message` and reuses its memory. An Error names the field's path and the offset in
// `bytes`, and leaves `message` partly read. A View needs `bytes` for as long as it is used.
template <Decodable M>
void decode_into(Bytes bytes, M& message,
                 const DecodeOptions& options = detail::kDefaultDecodeOptions) {
  detail::decode(layout_of<M>(), message, bytes, options);
}

template <Decodable M>
M decode(Bytes bytes, const DecodeOptions& options = detail::kDefaultDecodeOptions) {
  M message{};
  decode_into(bytes, message, options);
  return message;
}

template <Generated M>
View<M> view(Bytes bytes) {
  return decode<View<M>>(bytes);
}
template <Generated M>
void view(std::vector<std::byte>&& bytes_that_would_be_gone) = delete;

// Numbers compare by their bits, and unknown fields as bytes.
template <Generated M>
  requires detail::KeepsUnknown<M>
bool operator==(const M& a, const M& b) {
  bool equal = a.unknown_fields == b.unknown_fields;
  const auto compare = [&equal](const Field&, const auto& x, const auto& y) {
    equal = equal && detail::same(x, y);
  };
  Traits<M>::for_each(layout_of<M>(), compare, a, b);
  return equal;
}

}  // namespace narrowcast
