// The search's reductions, dispatched at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace narrowcast::search {

// The kernels fill their input up to a multiple of this many values.
inline constexpr size_t kPadding = 16;

// Of the finite values. Squares are taken of values times a `unit`, which keeps them in range.
struct Summary {
  double low = INFINITY;
  double high = -INFINITY;
  double least = INFINITY;  // of the magnitudes but 0
  double signal = 0;
  bool has_nan = false;
  bool has_infinity = false;

  double peak() const { return std::max({-low, high, 0.0}); }

  void add(const Summary& more) {
    *this = {std::min(low, more.low), std::max(high, more.high), std::min(least, more.least),
             signal + more.signal,    has_nan || more.has_nan,   has_infinity || more.has_infinity};
  }
};

// What some values lost.
struct Tally {
  double max_error = 0;
  double max_relative_error = 0;
  double noise = 0;
  bool has_changes = false;

  void add(const Tally& more) {
    *this = {std::max(max_error, more.max_error),
             std::max(max_relative_error, more.max_relative_error), noise + more.noise,
             has_changes || more.has_changes};
  }
};

Summary summarise(double* values, size_t count, double unit);
Tally compare(double* before, double* after, size_t count, double unit);

}  // namespace narrowcast::search
