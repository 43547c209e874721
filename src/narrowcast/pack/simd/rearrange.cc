#include "narrowcast/pack/simd/rearrange.h"

#include "narrowcast/pack/simd/targets.h"
// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/pack/simd/rearrange.cc"
#include <hwy/foreach_target.h>

#include "narrowcast/pack/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE std::byte* place(const Plane& plane, size_t row, size_t byte) {
  return plane.first + static_cast<ptrdiff_t>(row) * plane.pitch + byte;
}

#if NARROWCAST_VECTORS

// Calls move(offset in the array, offset in the tile) for each vector that ends within both.
template <class Move>
HWY_INLINE size_t for_each_near(const NearValues& near, const std::byte* array, size_t count,
                                const Move& move) {
  const size_t each = near.count, size = near.size, reach = kVectorBytes / size;
  const ptrdiff_t step = static_cast<ptrdiff_t>(each) * near.stride;
  size_t done = 0;
  for (auto at = -static_cast<ptrdiff_t>(near.lead); done + reach <= count;
       done += each, at += step) {
    __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<intptr_t>(array) + at + 32 * step));
    move(at, done * size);
  }
  return done;
}

// Vector i of the result has lane i of each of kCount vectors, for as many vectors as lanes.
template <size_t kCount, class D, class Store>
HWY_INLINE void unzip(D d, const hn::Vec<D>* vectors, size_t lane, const Store& put) {
  if constexpr (kCount == 1) {
    put(lane, *vectors);
  } else {
    hn::Vec<D> evens[kCount / 2], odds[kCount / 2];
#pragma GCC unroll 32
    for (size_t i = 0; i < kCount / 2; ++i) {
      evens[i] = hn::ConcatEven(d, vectors[2 * i + 1], vectors[2 * i]);
      odds[i] = hn::ConcatOdd(d, vectors[2 * i + 1], vectors[2 * i]);
    }
    unzip<kCount / 2>(d, evens, lane, put);
    unzip<kCount / 2>(d, odds, lane + hn::MaxLanes(d) / kCount, put);
  }
}

// In squares of a vector's side, if the plane holds one. The last of each line overlaps the others.
template <class D>
HWY_NOINLINE bool transpose_squares(D d, Plane from, size_t rows, size_t columns, Plane to) {
  using T = hn::TFromD<D>;
  constexpr size_t kSide = hn::MaxLanes(D());
  if (rows < kSide || columns < kSide) return false;
  // The plane that is cut into short rows is the array, which is far. Each of them is done whole,
  // while the next ones are fetched.
  const bool by_rows = columns <= rows;
  const size_t outer = by_rows ? rows : columns, inner = by_rows ? columns : rows;
  for (size_t i = 0; i < outer; i += kSide) {
    for (size_t j = 0; j < inner; j += kSide) {
      const size_t row = std::min(by_rows ? i : j, rows - kSide);
      const size_t column = std::min(by_rows ? j : i, columns - kSide);
      hn::Vec<D> square[kSide];
      for (size_t k = 0; k < kSide; ++k) {
        square[k] =
            hn::LoadU(d, reinterpret_cast<const T*>(place(from, row + k, column * sizeof(T))));
        prefetch<1, sizeof(hn::Vec<D>) - 1, 3>(
            place(by_rows ? from : to, i + kSide + k, j * sizeof(T)));
      }
      unzip<kSide>(d, square, 0, [&](size_t k, hn::Vec<D> values) NARROWCAST_INLINE_LAMBDA {
        hn::StoreU(values, d, reinterpret_cast<T*>(place(to, column + k, row * sizeof(T))));
      });
    }
  }
  return true;
}

#endif

template <class T>
void transpose_values(Plane from, size_t rows, size_t columns, Plane to) {
#if NARROWCAST_VECTORS
  if (transpose_squares(Tag<T>(), from, rows, columns, to) ||
      transpose_squares(hn::Full128<T>(), from, rows, columns, to)) {
    return;
  }
#endif
  // The longer side is the inner loop, in stretches that stay in the cache.
  constexpr size_t kStretch = 256;
  const size_t longer = std::max(rows, columns);
  const ptrdiff_t size = sizeof(T);
  const auto [from_along, from_across] =
      rows >= columns ? std::pair(from.pitch, size) : std::pair(size, from.pitch);
  const auto [to_along, to_across] =
      rows >= columns ? std::pair(size, to.pitch) : std::pair(to.pitch, size);
  for (size_t first = 0; first < longer; first += kStretch) {
    const auto end = static_cast<ptrdiff_t>(std::min(first + kStretch, longer));
    for (ptrdiff_t line = 0; line < static_cast<ptrdiff_t>(std::min(rows, columns)); ++line) {
#pragma GCC unroll 4
      for (auto i = static_cast<ptrdiff_t>(first); i < end; ++i) {
        std::memcpy(to.first + line * to_across + i * to_along,
                    from.first + line * from_across + i * from_along, sizeof(T));
      }
    }
  }
}

}  // namespace

#if NARROWCAST_VECTORS
NearValues plan_near(size_t size, ptrdiff_t stride) {
  const auto distance = static_cast<size_t>(std::abs(stride));
  if (distance < size || 2 * distance > kVectorBytes) return {};
  NearValues near = {size, stride, kVectorBytes / distance, stride < 0 ? kVectorBytes - size : 0};
  for (size_t value = 0; value < near.count; ++value) {
    for (size_t byte = 0; byte < size; ++byte) {
      const size_t in_array = near.lead + value * stride + byte, in_tile = value * size + byte;
      near.together[in_tile] = static_cast<uint8_t>(in_array);
      near.apart[in_array] = static_cast<uint8_t>(in_tile);
      near.used |= uint64_t{1} << in_array;
    }
  }
  return near;
}

size_t gather_near(const NearValues& near, const std::byte* array, size_t count, std::byte* tile) {
  const BytePermute together(load<uint8_t>(near.together.data()));
  return for_each_near(near, array, count, [&](ptrdiff_t from, size_t to) NARROWCAST_INLINE_LAMBDA {
    store(together(load<uint8_t>(array + from)), tile + to);
  });
}

size_t scatter_near(const NearValues& near, const std::byte* tile, size_t count, std::byte* array) {
  // Only AVX-512 can store some bytes of a vector and leave the rest alone.
  if (!kHasAvx512 && near.count * near.size != kVectorBytes) return 0;
  const BytePermute apart(load<uint8_t>(near.apart.data()));
  [[maybe_unused]] const uint64_t used = near.used;
  return for_each_near(near, array, count, [&](ptrdiff_t to, size_t from) NARROWCAST_INLINE_LAMBDA {
#if NARROWCAST_AVX512
    _mm512_mask_storeu_epi8(array + to, used, apart(load<uint8_t>(tile + from)).raw);
#else
    store(apart(load<uint8_t>(tile + from)), array + to);
#endif
  });
}
#else
NearValues plan_near(size_t, ptrdiff_t) { return {}; }
size_t gather_near(const NearValues&, const std::byte*, size_t, std::byte*) { return 0; }
size_t scatter_near(const NearValues&, const std::byte*, size_t, std::byte*) { return 0; }
#endif

void transpose(const Plane& from, size_t rows, size_t columns, size_t size, const Plane& to) {
  switch (size) {
    case 1: return transpose_values<uint8_t>(from, rows, columns, to);
    case 2: return transpose_values<uint16_t>(from, rows, columns, to);
    case 4: return transpose_values<uint32_t>(from, rows, columns, to);
    default: return transpose_values<uint64_t>(from, rows, columns, to);
  }
}

}  // namespace narrowcast::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {

HWY_EXPORT(plan_near);
HWY_EXPORT(gather_near);
HWY_EXPORT(scatter_near);
HWY_EXPORT(transpose);

NearValues plan_near(size_t size, ptrdiff_t stride) {
  return HWY_DYNAMIC_DISPATCH(plan_near)(size, stride);
}

size_t gather_near(const NearValues& near, const std::byte* array, size_t count, std::byte* tile) {
  return HWY_DYNAMIC_DISPATCH(gather_near)(near, array, count, tile);
}

size_t scatter_near(const NearValues& near, const std::byte* tile, size_t count, std::byte* array) {
  return HWY_DYNAMIC_DISPATCH(scatter_near)(near, tile, count, array);
}

void transpose(const Plane& from, size_t rows, size_t columns, size_t size, const Plane& to) {
  HWY_DYNAMIC_DISPATCH(transpose)(from, rows, columns, size, to);
}

}  // namespace narrowcast::simd
#endif
