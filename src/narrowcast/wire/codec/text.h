// Checks and copies strings. Most are short, and those need neither a call nor a loop.
#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include "narrowcast/wire/codec/numbers.h"

namespace narrowcast::detail {

// How many bytes at the start of `text` are whole, valid UTF-8 characters.
size_t utf8_prefix(std::string_view text);

// `origin` is the first byte of the message that `text` lies in, if it lies in one.
[[noreturn]] void throw_bad_utf8(const Field& field, std::string_view text,
                                 const std::byte* origin);

NARROWCAST_INLINE bool is_short_ascii(std::string_view text) {
  const char* data = text.data();
  const size_t size = text.size();
  if (size > 16) return false;
  if (size >= 8) {
    return ((load<uint64_t>(data) | load<uint64_t>(data + size - 8)) & 0x8080808080808080) == 0;
  }
  if (size >= 4)
    return ((load<uint32_t>(data) | load<uint32_t>(data + size - 4)) & 0x80808080) == 0;
  return size == 0 || ((data[0] | data[size / 2] | data[size - 1]) & 0x80) == 0;
}

NARROWCAST_INLINE void check_text(const Field& field, std::string_view text,
                                  const std::byte* origin = nullptr) {
  if (field.checks_utf8 && !is_short_ascii(text) && utf8_prefix(text) != text.size()) {
    throw_bad_utf8(field, text, origin);
  }
}

NARROWCAST_INLINE void copy_text(std::string_view text, void* to) {
  char* out = static_cast<char*>(to);
  const char* data = text.data();
  const size_t size = text.size();
  if (size > 16) {
    std::memcpy(out, data, size);
  } else if (size >= 8) {
    store(load<uint64_t>(data), out);
    store(load<uint64_t>(data + size - 8), out + size - 8);
  } else if (size >= 4) {
    store(load<uint32_t>(data), out);
    store(load<uint32_t>(data + size - 4), out + size - 4);
  } else if (size != 0) {
    out[0] = data[0];
    out[size / 2] = data[size / 2];
    out[size - 1] = data[size - 1];
  }
}

NARROWCAST_INLINE void assign_text(std::string_view text, std::string_view& slot) { slot = text; }

NARROWCAST_INLINE void assign_text(std::string_view text, std::string& slot) {
  slot.clear();
  slot.append(text);
}

}  // namespace narrowcast::detail
