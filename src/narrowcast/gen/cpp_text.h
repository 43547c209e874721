// A schema's text as C++ text. Whatever a name, comment or default says, it never becomes code.
#pragma once

#include <string>
#include <string_view>

#include "narrowcast/number/convert.h"

namespace narrowcast::gen {

// A keyword, a common macro, or a name that the implementation may have taken.
bool is_reserved(std::string_view name);
// A function, type or variable that the C library puts in the global namespace.
bool is_global_name(std::string_view name);

// An expression that converts to std::string_view.
std::string string_literal(std::string_view text);

// Whole lines of "//" comments.
std::string comment_lines(std::string_view text, std::string_view indent);

// The type as a schema spells it, with it and its modes in a namespace; HLS has them in "".
std::string scoped_type(const Format& element, std::string_view scope);

// Such as "narrowcast::ap_int<5>", for a Format's element.
std::string value_type(const Format& format);
// A constant expression for the Format.
std::string format_expression(const Format& format);

// "tile.nc.h" for "tile.proto" and ".nc.h".
std::string generated_name(std::string_view schema_name, std::string_view extension);

// Adds the heading and an include guard, which unlike #pragma once holds across copies of a file.
std::string whole_header(std::string_view name, std::string_view schema_name,
                         std::string_view body);

// "narrowcast::Overflow::kSaturate"
std::string overflow_expression(Overflow overflow);

}  // namespace narrowcast::gen
