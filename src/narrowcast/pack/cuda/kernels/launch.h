// The launchers behind Codec. Arguments have been checked.
#pragma once

#include <cstdint>

#include "narrowcast/pack/cuda/failure.h"
#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/runtime.h"
#include "narrowcast/pack/lanes/route.h"

namespace narrowcast::cuda::detail {

inline constexpr int kThreads = 256;  // in each thread block
inline constexpr int kWarps = kThreads / 32;

inline constexpr int kLongestFusedBlock = kThreads * 32;  // values: a strip for each thread

// Work that needs a total first is cut into at most this many segments, whatever its size, which
// is why a workspace of fixed size is enough.
inline constexpr int kMaxSegments = 16384;

// What the host reads back.
struct Outcome {
  Failure failure;
  uint64_t varint_bytes = 0;
};

// In device memory.
struct Workspace {
  Outcome outcome;
  unsigned long long worst_error;  // the bits of a double
  alignas(16) uint64_t segments[kMaxSegments + 1];
};

struct Call {
  Stream stream;
  Status status;
  Workspace* workspace;
};

struct PackJob {
  const void* values;
  DType dtype;
  Overflow overflow;
  PackedView packed;  // to be written

  Route route() const { return pack_route(dtype, packed.format(), overflow); }
};

struct UnpackJob {
  PackedView packed;
  void* values;
  DType dtype;
  Overflow overflow;

  Route route() const { return unpack_route(packed.format(), dtype, overflow); }
};

struct Interval {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// A part of the values begins at a multiple of 8. Scales are chosen before.
void pack_dense(const PackJob& job, const Interval& part, const Call& call);
void unpack_dense(const UnpackJob& job, const Interval& part, const Call& call);

// The two above try these first. Each returns false, having done nothing, if the array does not
// suit strips.
bool try_pack_strips(const PackJob& job, const Interval& part, const Call& call);
bool try_unpack_strips(const UnpackJob& job, const Interval& part, const Call& call);
// The same, but it chooses the part's scales too, which spares reading the values twice. The part
// begins at a multiple of kLongestFusedBlock.
bool try_scale_and_pack_strips(const PackJob& job, const Interval& part, const Call& call);

void choose_scales(const PackJob& job, const Call& call);

// The first chooses any scales, and leaves the size in the workspace with what the second needs.
void measure_varints(const PackJob& job, const Call& call);
void write_varints(const PackJob& job, const Call& call);
void unpack_varints(const UnpackJob& job, const Call& call);

// Scales are chosen before.
void check_max_error(const PackJob& job, double max_error, const Call& call);

}  // namespace narrowcast::cuda::detail
