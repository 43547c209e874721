// Large copies, which one core cannot do at the speed of memory.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::python {

// Puts `parts` side by side at `out`. It needs no GIL.
inline void copy_in_turn(std::span<const Bytes> parts, std::byte* out, int threads = 0) {
  constexpr size_t kShare = 1 << 19;
  std::vector<size_t> starts = {0};
  for (const Bytes part : parts) starts.push_back(starts.back() + part.size());
  parallel_for(divide_up(starts.back(), kShare), threads, [&](size_t share) {
    size_t at = share * kShare;
    const size_t end = std::min(at + kShare, starts.back());
    for (size_t i = std::ranges::upper_bound(starts, at) - starts.begin() - 1; at < end; ++i) {
      const size_t size = std::min(end, starts[i + 1]) - at;
      std::ranges::copy(parts[i].subspan(at - starts[i], size), out + at);
      at += size;
    }
  });
}

}  // namespace narrowcast::python
