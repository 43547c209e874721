// What JSON's reader and writer agree on: keys, base64, and protobuf's well-known types.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/message.h"

namespace narrowcast::detail {

std::string to_base64(std::string_view bytes);
// Either alphabet, with or without padding.
std::optional<std::string> from_base64(std::string_view text);

inline constexpr std::string_view kAnyType = "google.protobuf.Any";
inline constexpr std::string_view kValueType = "google.protobuf.Value";
inline constexpr std::string_view kNullValueType = "google.protobuf.NullValue";

// The field that a key of an object stands for: by its JSON name, else by its own. Throws an Error
// that lists the fields.
const Field& field_of_key(const Layout& layout, std::string_view key);
// A key that stands for `field`. Throws Error if other fields have both its names for JSON names.
std::string_view key_of_field(const Layout& layout, const Field& field);

// Within an Any, such a type's JSON is the member "value".
bool has_special_form(const Layout& layout);

// The type that an Any names. Throws Error if the schema lacks it.
const Layout& layout_of_url(const Schema& schema, std::string_view type_url);

// Timestamp, Struct and the like. They can hold no narrow type, so libprotobuf converts them.
bool is_well_known(const Layout& layout);
Message well_known_from_json(const Schema& schema, const Layout& layout, std::string_view text);
std::string well_known_to_json(const Schema& schema, const Message& message);

}  // namespace narrowcast::detail
