// Between NumPy's arrays of fixed-length strings and UTF-8.
#pragma once

#include <string>
#include <vector>

#include "narrowcast/io/array.h"

namespace narrowcast::io {

std::string utf8_of_latin1(std::string_view latin1);

// `array` is of ItemType::Kind::kText. Strings of bytes come as they are.
std::vector<std::string> strings_of(const Array& array);

// Of the valid UTF-8 strings that `for_each` gives. It is called twice.
using VisitText = std::function<void(std::string_view)>;
Array text_array(const std::function<void(const VisitText&)>& for_each);

// `strings` are valid UTF-8. With `is_scalar`, there is just one.
ArrayStream text_stream(std::string name, std::vector<std::string> strings, bool is_scalar);

}  // namespace narrowcast::io
