// Shares a packed array among threads, in either encoding.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/cpu/varint_stream.h"
#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast::cpu {

// Values [first, first + count) of a view. If they are varints, `varints` are their bytes.
struct ViewShare {
  size_t number;
  uint64_t first;
  uint64_t count;
  Bytes varints;
};

inline Shares shares_of(const PackedView& view, int threads) {
  return {view.encoding() == Encoding::kDense ? view.count() : view.payload().size(), threads};
}

// Calls work(ViewShare) for each of shares_of(view), as parallel_for does.
template <class Work>
void for_each_share(const PackedView& view, const Shares& shares, const Work& work) {
  const Bytes payload = view.payload();
  if (view.encoding() == Encoding::kDense || shares.size() == 1) {
    const bool is_all = shares.size() == 1;
    return shares.run([&](size_t share) {
      work(ViewShare{share, shares.first(share), is_all ? view.count() : shares.count(share),
                     payload});
    });
  }
  // Varints are shared by their bytes, cut where one ends, and then counted.
  const auto cut = [&](size_t share) {
    const size_t near = shares.first(share);
    if (near == 0 || near == payload.size()) return near;
    const Bytes ahead =
        payload.subspan(near - 1, std::min(kMaxVarintBytes, payload.size() - near + 1));
    const size_t rest = skip_varints(ahead, 1);
    if (rest > ahead.size()) throw_varint_fault(payload, view.count(), view.format());
    return near - 1 + rest;
  };
  const auto bytes_of = [&](size_t share) {
    return payload.first(cut(share + 1)).subspan(cut(share));
  };
  std::vector<uint64_t> firsts(shares.size() + 1);
  shares.run([&](size_t share) { firsts[share + 1] = count_varints(bytes_of(share)); });
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  if (firsts.back() != view.count()) throw_varint_fault(payload, view.count(), view.format());
  shares.run([&](size_t share) {
    work(ViewShare{share, firsts[share], firsts[share + 1] - firsts[share], bytes_of(share)});
  });
}

}  // namespace narrowcast::cpu
