// Takes values along a Route on one thread: by the kernels, and by the reference where they fail.
#pragma once

#include <cstdint>

#include "narrowcast/pack/cpu/dense.h"
#include "narrowcast/pack/cpu/scale_feed.h"

namespace narrowcast::cpu {

// Outputs from this size on would not stay in the cache, and are written past it.
inline constexpr uint64_t kStreamingBytes = 12 << 20;

// Converts `count` values, the first of which has `index` in its array. `scales` is null unless the
// route is scaled. Throws the Error of the first value that has no code.
void transcode(const Route& route, ScaleFeed* scales, uint64_t index, uint64_t count,
               const CodeSource& in, const CodeSink& out, bool stream);

// The same for a route without scales, by its quickest kernels alone. Returns false if they fail.
bool try_transcode(const Route& route, size_t count, const CodeSource& in, const CodeSink& out,
                   simd::Traffic traffic);

}  // namespace narrowcast::cpu
