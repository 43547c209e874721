// Python's own numbers, lists and mappings as the values of fields.
#pragma once

#include <memory>
#include <vector>

#include "narrowcast/wire/options.h"
#include "schema.h"

namespace narrowcast::python {

// Takes any real number, and for an enum a value's name too. An Error names no field.
uint64_t code_from(const Field& field, nb::handle value, const EncodeOptions& options);

// A bool, an int, a float, or the name of an enum's value if it has one.
nb::object number_of(LoadedSchema& schema, const Field& field, uint64_t code);

// The values of a flat list or tuple of only floats or only ints of 64 bits, without NumPy's help.
// They lie in `words`. Nothing for any other.
std::optional<ArrayRef> flat_values(nb::handle items, std::vector<uint64_t>& words);

// Any mapping as a dict, which is the same object if that is one.
nb::dict dict_from(nb::handle mapping);

[[noreturn]] void refuse_value(nb::handle value, std::string_view wanted);

}  // namespace narrowcast::python
