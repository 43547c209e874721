// Survey: what one pass over an array tells the search.
#pragma once

#include <cstdint>
#include <vector>

#include "narrowcast/pack/array_ref.h"
#include "narrowcast/suggest/bound.h"
#include "narrowcast/suggest/kernels.h"

namespace narrowcast::search {

// Values that are converted at a time.
inline constexpr uint64_t kPiece = 4096;
// The unit of sampling: run i is the values from i * kRun on.
inline constexpr uint64_t kRun = 128;
// The scale of a longer row comes from the survey, so that trying a run does not read all of it.
inline constexpr uint64_t kLongRow = 1024;

// `values` as doubles, which round only 64-bit integers.
void widen(const ArrayRef& values, double* out);

struct Survey {
  // `values` are not empty, and outlive the survey.
  Survey(const ArrayRef& values, int threads);

  // Of all values, if those that `tally` leaves out lost nothing.
  Errors errors_of(const Tally& tally) const;

  ArrayRef values;
  double unit = 1;  // see Summary
  Summary all;
  Exact low;  // all.low and all.high, unrounded; 0 if no value is finite
  Exact high;
  bool has_long_integers = false;  // that doubles cannot tell apart
  std::vector<Summary> long_rows;
  // Those with the extreme values, where a type is the most likely to fail.
  std::vector<uint64_t> hard_runs;
};

}  // namespace narrowcast::search
