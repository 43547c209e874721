// A field's name in users' files, where names are any text: "encoder.0.weight", "Price (EUR)".
#pragma once

#include <string_view>

#include "narrowcast/wire/layout.h"

namespace narrowcast {

// The field's json_name if the schema gives it one of its own, else its name.
std::string_view array_name(const Field& field);

// The field that has `name` for its array name, or else for its name. Null if there is none.
const Field* field_for_array(const Layout& layout, std::string_view name);

}  // namespace narrowcast
