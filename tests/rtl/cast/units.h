// The casting units that stand side by side in the test's one model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "narrowcast/number/format.h"

namespace narrowcast::test {

// An MX type at one end makes it an nc_mx_decoder or an nc_mx_encoder; else it is an nc_cast.
struct CastUnit {
  Format from;
  Format to;
  Overflow overflow = Overflow::kError;
  size_t lanes = 1;

  bool is_mx() const { return from.is_mx() || to.is_mx(); }
  std::string name() const;
};

const std::vector<CastUnit>& cast_units();

}  // namespace narrowcast::test
