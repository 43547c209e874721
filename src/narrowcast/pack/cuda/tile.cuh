// The tile load and store: how a kernel streams through packed arrays whose formats it learns only
// at run time, as fast as Codec does.
//
// A warp takes kTileValues<T> consecutive values, and each thread holds kThreadValues<T> of them:
// its value k is number tile_position(k) of the tile. All 32 threads call together, with the same
// arguments and a TileScratch in shared memory that no other warp uses. blockDim.x is a multiple
// of 32.
#pragma once

#include <cstdint>
#include <type_traits>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/tile/conversion.cuh"

namespace narrowcast::cuda {

template <class T>
concept TileElement = Arithmetic<T> && sizeof(T) >= 4;

namespace detail {

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

}  // namespace detail

// Build it on the host. A 32-bit T must hold the format's elements, and any scales, exactly; a
// 64-bit one takes every format.
template <TileElement T>
class TileReader {
 public:
  // A value that T cannot hold goes by `overflow`, and errors go to `status`.
  explicit TileReader(const PackedView& view, Status status = {},
                      Overflow overflow = Overflow::kError)
      : bits_(view.payload(), view.count(), view.format().width, view.first_bit()),
        conversion_(detail::require_tiles(unpack_route(view.format(), dtype_of<T>(), overflow),
                                          view, dtype_of<T>()),
                    view, status),
        count_(view.count()) {}

  NARROWCAST_HD uint64_t count() const { return count_; }

  // The tile from any index `first` below count(). Values past the array's end are arbitrary.
  NARROWCAST_DEVICE void load(uint64_t first, T (&values)[kThreadValues<T>],
                              TileScratch& scratch) const {
    const int length = detail::tile_count<Word>(first, count_);
    detail::Lanes<Word> lanes;
    conversion_.run(first, length, lanes, scratch,
                    [&](detail::Lanes<Word>& tops) { bits_.load(first, length, tops, scratch); });
#pragma unroll
    for (int k = 0; k < kThreadValues<T>; ++k) values[k] = bits_as<T>(lanes[k]);
  }

 private:
  using Word = detail::WordOf<T>;

  detail::DenseBits<Word> bits_;
  detail::Conversion<Word> conversion_;
  uint64_t count_;
};

template <TileElement T>
class TileWriter {
 public:
  explicit TileWriter(const MutablePackedView& view)
      : bits_(view.payload(), view.count(), view.format().width),
        conversion_(detail::require_tiles(pack_route(dtype_of<T>(), view.format(), view.overflow()),
                                          view, dtype_of<T>()),
                    view, view.status()),
        count_(view.count()) {}

  NARROWCAST_HD uint64_t count() const { return count_; }

  // Writes the tile from `first`, but no value from `end` or count() on. Both are multiples of 8,
  // so that the warp owns whole bytes, and `first` is below the other two.
  NARROWCAST_DEVICE void store(uint64_t first, const T (&values)[kThreadValues<T>],
                               TileScratch& scratch, uint64_t end = kMaxCount) const {
    const int length = detail::tile_count<Word>(first, min(end, count_));
    detail::Lanes<Word> lanes;
    conversion_.run(first, length, lanes, scratch, [&](detail::Lanes<Word>& tops) {
#pragma unroll
      for (int k = 0; k < kThreadValues<T>; ++k) tops[k] = bits_as<Word>(values[k]);
    });
    bits_.store(first, length, lanes, scratch);
  }

 private:
  using Word = detail::WordOf<T>;

  detail::DenseBits<Word> bits_;
  detail::Conversion<Word> conversion_;
  uint64_t count_;
};

}  // namespace narrowcast::cuda
