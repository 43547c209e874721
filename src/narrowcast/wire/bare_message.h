// Reads and writes small messages field by field, where a Layout would be more than they need.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::detail {

template <class Visit>
void for_each_field(Bytes message, const Visit& visit) {
  for (Bytes rest = message; !rest.empty();) visit(take_record(rest, message.data()));
}

constexpr uint32_t number_tag(uint32_t number) { return make_tag(number, WireType::kVarint); }
constexpr uint32_t bytes_tag(uint32_t number) { return make_tag(number, WireType::kLength); }
constexpr uint32_t tag_of(const Record& field) { return make_tag(field.number, field.type); }

inline void append_field(std::string& message, uint32_t tag, uint64_t value) {
  std::array<std::byte, 2 * kMaxVarintBytes> bytes{};
  message += text_of({bytes.data(), write_varint(value, write_varint(tag, bytes.data()))});
}

inline void append_field(std::string& message, uint32_t tag, std::string_view bytes) {
  append_field(message, tag, bytes.size());
  message += bytes;
}

}  // namespace narrowcast::detail
