// The types that are searched.
#pragma once

#include <vector>

#include "narrowcast/suggest/survey.h"

namespace narrowcast::search {

// Types of one kind and scaling, from the narrowest up. Their varints grow in that order too.
using Ladder = std::vector<Format>;

// Without the types that plainly cannot take the values, and with the simpler ladders first. The
// values' own type, or one that is exact and narrower, is always among them.
std::vector<Ladder> make_ladders(const Survey& survey, bool is_from_text);

}  // namespace narrowcast::search
