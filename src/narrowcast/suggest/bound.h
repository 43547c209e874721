// How much a conversion may lose, and how much it did.
#pragma once

#include <cmath>
#include <optional>
#include <string>

namespace narrowcast {

// A NaN or an infinity that stays what it was has no error, and is no part of the signal.
struct Errors {
  double max_error = 0;
  double max_relative_error = 0;  // of each value to itself; infinite if a zero moved
  double snr_db = INFINITY;
  bool is_exact = true;  // every value is kept, and so is the sign of each zero
};

// All that is given must hold. With nothing given, the conversion must be exact.
struct Bound {
  std::optional<double> max_error;
  std::optional<double> max_relative_error;
  std::optional<double> min_snr_db;

  bool is_lossless() const { return !max_error && !max_relative_error && !min_snr_db; }
  bool admits(const Errors& errors) const;
};

// Throws Error for a limit that is not finite, or an error below 0.
void validate(const Bound& bound);

// "lossless", "error at most 0.01, signal to noise at least 40 dB"
std::string describe(const Bound& bound);

}  // namespace narrowcast
