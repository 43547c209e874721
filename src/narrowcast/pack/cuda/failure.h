// Failure: the first bad datum that kernels met, with all that the host needs to word its Error.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/cuda/status.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast::cuda {

enum class Problem : uint8_t {
  kValue,           // `value` met `fault` on its way into `format`
  kInexact,         // `value` became `result`, off by `error`, which is more than `max_error`
  kShortBuffer,     // varints need `expected` bytes, and have `found`
  kBadVarint,       // of `format`; its `found` first bytes are in `bytes`
  kTooFewVarints,   // only `index` of the `expected`
  kTooManyVarints,  // than `expected`
};

struct Finding {
  Problem problem = Problem::kValue;
  uint64_t index = 0;
  Format format;
  Fault fault = Fault::kNone;
  Exact value;
  double result = 0;
  double error = 0;
  double max_error = 0;
  uint64_t byte_offset = 0;
  uint64_t expected = 0;
  uint64_t found = 0;
  std::byte bytes[kMaxVarintBytes] = {};
};

// All zeros until something fails.
struct Failure {
  uint64_t call = 0;
  Finding finding;
  int lock = 0;
};

[[noreturn]] void throw_error(const Finding& finding);

#ifdef __CUDACC__
// Keeps the finding of the earliest call, and of that call the lowest index. Threads that cannot
// win leave without the lock, so an array that is bad throughout takes it only a few times.
__device__ inline void report(const Status& status, const Finding& finding) {
  if (status.failure == nullptr) __trap();
  volatile Failure& kept = *status.failure;
  const auto wins = [&] {
    const uint64_t call = kept.call;
    __threadfence();
    return call == 0 || status.call < call ||
           (status.call == call && finding.index < kept.finding.index);
  };
  while (wins()) {
    if (atomicExch(&status.failure->lock, 1) != 0) continue;
    if (wins()) {
      status.failure->finding = finding;
      __threadfence();
      kept.call = status.call;
    }
    __threadfence();
    atomicExch(&status.failure->lock, 0);
    return;
  }
}

__device__ inline void report_value(const Status& status, uint64_t index, Fault fault,
                                    const Format& format, const Exact& value) {
  report(status, {.index = index, .format = format, .fault = fault, .value = value});
}
#endif

}  // namespace narrowcast::cuda
