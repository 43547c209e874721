// NumPy's structured arrays, to and from one array for each field.
#pragma once

#include <string>
#include <vector>

#include "narrowcast/io/array.h"

namespace narrowcast::io {

// A copy of one of `array.fields`.
Array field_of(const Array& array, const ItemField& field);

// The streams are of numbers or bools, and have one shape. Their names become the fields'.
ArrayStream interleave(std::string name, std::vector<ArrayStream> streams);

}  // namespace narrowcast::io
