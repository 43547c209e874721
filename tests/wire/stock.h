// The oracle: libprotobuf, with descriptors that stock protoc made of the schemas' plain form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "narrowcast/wire/message.h"

namespace narrowcast::stock {

using Buffer = std::vector<std::byte>;

// From protobuf's text format, and to it on one line, leaving unknown fields out.
Buffer encode(std::string_view type, const std::string& text);
std::string to_text(std::string_view type, Bytes bytes);

bool accepts(std::string_view type, Bytes bytes);
Buffer rewrite(std::string_view type, Bytes bytes);
// How the two differ once libprotobuf has read them; empty if they do not.
std::string difference(std::string_view type, Bytes a, Bytes b);
// The path of the first field that `ours` reads otherwise than libprotobuf reads it in `bytes`.
std::string first_misread(const Message& ours, Bytes bytes);

// With maps in order of their keys.
Buffer random_message(std::string_view type, uint64_t seed);

}  // namespace narrowcast::stock
