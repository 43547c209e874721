// Likely fixes for the faults in a schema.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/text/spelling.h"

namespace narrowcast::detail {

inline constexpr std::string_view kScalarWords[] = {
    "double",  "float",   "int32",    "int64",    "uint32", "uint64", "sint32", "sint64",
    "fixed32", "fixed64", "sfixed32", "sfixed64", "bool",   "string", "bytes"};

inline constexpr std::string_view kTemplateWords[] = {"ap_int", "ap_uint", "ap_fixed", "ap_ufixed",
                                                      "floatx", "posit",   "map"};

// For a type that is not known; `declared` are the messages and enums at hand.
std::string hint_for_type(std::string_view name, std::vector<std::string_view> declared);

// One of libprotobuf's messages in the style of ours, with a fix if one is known.
std::string explain(std::string_view message, const std::vector<std::string_view>& declared);

}  // namespace narrowcast::detail
