// Protobuf's framing, with no schema: a message is a run of records, each a tag and a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "narrowcast/wire/layout.h"

namespace narrowcast {

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

constexpr uint32_t make_tag(uint32_t number, WireType type) {
  return number << 3 | static_cast<uint32_t>(type);
}

struct Record {
  uint32_t number = 0;
  WireType type = WireType::kVarint;
  uint64_t value = 0;  // of a varint or a fixed-width number
  Bytes payload;       // the value's bytes, without tag and length
  Bytes whole;
};

// Takes the first record off `rest`, which is not empty. An Error's offset counts from `origin`,
// and `depth` is how deep `rest` is nested.
//
//   for (Bytes rest = bytes; !rest.empty();) use(take_record(rest, bytes.data()));
Record take_record(Bytes& rest, const std::byte* origin, int depth = 0);

}  // namespace narrowcast
