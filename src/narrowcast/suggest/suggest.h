// Finds the narrowest type for an array.
//
//   const Suggestion best = suggest(weights, {.min_snr_db = 40});
//   const PackedArray packed = pack(weights, best.format, {.encoding = best.encoding});
#pragma once

#include <vector>

#include "narrowcast/pack/pack.h"
#include "narrowcast/suggest/bound.h"

namespace narrowcast {

struct SuggestOptions {
  bool with_trade_offs = false;
  int threads = 0;  // 0: as many as the array is worth
  // Floats will be packed from the decimal text that they were read from.
  bool is_from_text = false;
};

enum class TypeGroup : uint8_t { kLinear, kFloat, kPosit, kMx, kScaled };
inline constexpr int kTypeGroupCount = 5;

TypeGroup group_of(const Format& format);

// A dense type that no narrower one of its group beats. Its errors are estimated from a sample.
struct TradeOff {
  Format format;
  double bits_per_value = 0;  // scales included
  Errors errors;
};

struct Suggestion {
  Format format;
  Encoding encoding = Encoding::kDense;
  PackedSizes sizes;
  Errors errors;                     // measured on all values
  std::vector<TradeOff> trade_offs;  // by group, then by rising bits
};

// The type and encoding that store `values` in the fewest bytes within `bound`. An empty array
// keeps its own type. The result does not depend on the number of threads.
Suggestion suggest(const ArrayRef& values, const Bound& bound = {},
                   const SuggestOptions& options = {});

// The error that trade-offs are ranked by, on a logarithmic scale, where exact is -infinity: the
// largest error if `bound` limits that, else the relative one if it limits that, else the noise.
enum class Measure : uint8_t { kAbsolute, kRelative, kNoise };
Measure measure_of(const Bound& bound);
double level_db(const Errors& errors, Measure measure);

}  // namespace narrowcast
