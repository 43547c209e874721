#include "narrowcast/suggest/bound.h"

#include <fmt/format.h>

#include "narrowcast/number/error.h"

namespace narrowcast {

bool Bound::admits(const Errors& errors) const {
  if (is_lossless()) return errors.is_exact;
  return errors.max_error <= max_error.value_or(INFINITY) &&
         errors.max_relative_error <= max_relative_error.value_or(INFINITY) &&
         errors.snr_db >= min_snr_db.value_or(-INFINITY);
}

void validate(const Bound& bound) {
  for (const std::optional<double>& limit : {bound.max_error, bound.max_relative_error}) {
    if (!limit || (*limit >= 0 && std::isfinite(*limit))) continue;
    throw Error(fmt::format("a largest error must be finite, and 0 or more, not {}", *limit));
  }
  if (bound.min_snr_db && !std::isfinite(*bound.min_snr_db)) {
    throw Error(fmt::format("a least signal to noise must be finite, not {}", *bound.min_snr_db));
  }
}

std::string describe(const Bound& bound) {
  if (bound.is_lossless()) return "lossless";
  std::string text;
  if (bound.max_error) text += fmt::format(", error at most {}", *bound.max_error);
  if (bound.max_relative_error)
    text += fmt::format(", relative error at most {}", *bound.max_relative_error);
  if (bound.min_snr_db) text += fmt::format(", signal to noise at least {} dB", *bound.min_snr_db);
  return text.substr(2);
}

}  // namespace narrowcast
