#include "flushing.h"

#include "narrowcast/pack/flushed.h"
#include "packed_array.h"

namespace narrowcast::python {
namespace {

// For nearly all arrays the first of these settles it.
bool a_sample_survives(const ArrayRef& values, const Format& format, Overflow overflow) {
  constexpr uint64_t kSamples = 1024;
  const uint64_t step = (values.count() / kSamples) | 1;
  for (uint64_t index = 0; index < values.count(); index += step) {
    const Encoded encoded = encode(format, values.exact_at(index), overflow);
    if (encoded.fault != Fault::kNone || decode(format, encoded.code).magnitude != 0) return true;
  }
  return false;
}

}  // namespace

void warn_if_flushed(const ArrayRef& values, const Format& format, const PackOptions& options,
                     std::string_view name) {
  // Scales follow the values, and an integer type refuses a fraction.
  if (format.is_scaled() ||
      (format.family == Family::kInteger && options.overflow == Overflow::kError) ||
      a_sample_survives(values, format, options.overflow)) {
    return;
  }
  std::optional<std::string> warning;
  try {
    const ReleaseGil release(values.count());
    warning = flushed_warning(values, pack(values, format, options), options.threads);
  } catch (const Error&) {
    return;
  }
  if (warning) warn_of_flush(std::string(name) + ": " + *warning);
}

}  // namespace narrowcast::python
