// What a conversion cost.
#pragma once

#include <cstdint>

#include "narrowcast/pack/array_ref.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// A NaN or an infinity that stays what it was has no error, and is no part of the signal. A value
// that becomes one, or stops being one, has an infinite error.
struct Loss {
  uint64_t count = 0;
  double max_error = 0;
  uint64_t worst_index = 0;  // the first that has max_error
  double signal = 0;         // the sum of the squared values
  double noise = 0;          // the sum of the squared errors
  uint64_t nonzero = 0;      // values that were not zero
  uint64_t flushed = 0;      // of those, the ones that became zero

  // Infinite if nothing was lost.
  double signal_to_noise_db() const;

  // Adds the loss of the values that follow these.
  void append(const Loss& next);
};

// Compares `packed` with the `values` that it was made from.
Loss measure_loss(const ArrayRef& values, const PackedView& packed, int threads = 0);

}  // namespace narrowcast
