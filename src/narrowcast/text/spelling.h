// Words without their case, and a hint for a misspelt one.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace narrowcast::detail {

std::string lower_case(std::string_view text);

// "did you mean ap_int?", or nothing if no candidate is close to `word`.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace narrowcast::detail
