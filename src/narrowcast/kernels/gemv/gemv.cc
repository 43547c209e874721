// Shares the product among threads, and computes it for any type from tiles that the codecs unpack.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/gemv/gemv.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>

#include "narrowcast/kernels/gemv/shares.h"
#include "narrowcast/kernels/plain_values.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::kernels::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Unsigned, so that it may wrap.
template <class Sum>
using Term = std::conditional_t<std::is_integral_v<Sum>, uint32_t, Sum>;

constexpr size_t kFewLanes = 4;

// Rows of `length` values, `stride` apart.
template <class T>
struct Block {
  const T* values;
  size_t rows;
  size_t length;
  size_t stride;
};

// Adds to y the products with x of kRows rows at a time, from `row` on, and returns the first
// that is left. A row must fill a vector.
template <size_t kRows, class Tag, class T>
HWY_INLINE size_t add_dots(Tag tag, const Block<T> block, size_t row, const T* x, T* y) {
  const size_t lanes = hn::Lanes(tag);
  for (; row + kRows <= block.rows; row += kRows) {
    hn::Vec<Tag> even[kRows];
    hn::Vec<Tag> odd[kRows];
    const auto product = [&](size_t r, size_t at) HWY_ATTR {
      return LoadU(tag, block.values + (row + r) * block.stride + at) * LoadU(tag, x + at);
    };
    // The last vector may overlap the one before it.
    const size_t last = block.length - lanes;
    const auto repeated = FirstN(tag, (0 - block.length) % lanes);
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      even[r] = lanes == 1 ? product(r, last) : IfThenZeroElse(repeated, product(r, last));
      odd[r] = Zero(tag);
    }
    size_t at = 0;
    for (; at + lanes < last; at += 2 * lanes) {
      // One row makes too few streams for the processor to fetch enough by itself.
      constexpr size_t kAhead = 1024 / sizeof(T);
      if (kRows == 1 && at + lanes + kAhead < last) {
        NARROWCAST_UNROLL
        for (const T* const run : {block.values + row * block.stride, x}) {
          __builtin_prefetch(run + at + kAhead);
          __builtin_prefetch(run + at + kAhead + lanes);
        }
      }
      NARROWCAST_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        even[r] += product(r, at);
        odd[r] += product(r, at + lanes);
      }
    }
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      if (at < last) odd[r] += product(r, at);
      y[row + r] += GetLane(SumOfLanes(tag, even[r] + odd[r]));
    }
  }
  return row;
}

// Rows that are shorter than any vector. The compiler vectorises this across them.
template <size_t kLength, class T>
void add_short_dots(const Block<T> block, const T* x, T* HWY_RESTRICT y) {
  if constexpr (kLength > 1) {
    if (block.length < kLength) return add_short_dots<kLength - 1>(block, x, y);
  }
  for (size_t row = 0; row < block.rows; ++row) {
    for (size_t i = 0; i < kLength; ++i) y[row] += block.values[row * kLength + i] * x[i];
  }
}

// Takes the widest vectors that a row fills.
template <class T>
void add_dots(const Block<T>& block, const T* x, T* y) {
  const auto with = [&](auto tag) HWY_ATTR {
    add_dots<1>(tag, block, add_dots<4>(tag, block, 0, x, y), x, y);
  };
  if (block.length < kFewLanes) return add_short_dots<kFewLanes - 1>(block, x, y);
  if (block.length < hn::Lanes(hn::ScalableTag<T>())) return with(hn::CappedTag<T, kFewLanes>());
  with(hn::ScalableTag<T>());
}

// In pairs, so that few additions wait for each other.
template <size_t kRows, class Tag, class T>
HWY_INLINE hn::Vec<Tag> weighted_sum(Tag tag, const T* column, size_t stride, const T* x) {
  if constexpr (kRows == 1) {
    return LoadU(tag, column) * Set(tag, *x);
  } else {
    constexpr size_t kHalf = kRows / 2;
    return weighted_sum<kHalf>(tag, column, stride, x) +
           weighted_sum<kHalf>(tag, column + kHalf * stride, stride, x + kHalf);
  }
}

// Adds to y each row times its value of x.
template <size_t kRows, class T>
HWY_NOINLINE void add_rows(Block<T> block, const T* x, T* HWY_RESTRICT y) {
  for (; block.rows >= kRows;
       block.rows -= kRows, block.values += kRows * block.stride, x += kRows) {
    size_t i = 0;
    const auto with = [&](auto tag) HWY_ATTR {
      for (; i + hn::Lanes(tag) <= block.length; i += hn::Lanes(tag))
        StoreU(LoadU(tag, y + i) + weighted_sum<kRows>(tag, block.values + i, block.stride, x), tag,
               y + i);
    };
    with(hn::ScalableTag<T>());
    with(hn::CappedTag<T, kFewLanes>());
    with(hn::CappedTag<T, 1>());
  }
  if constexpr (kRows > 1) add_rows<1>(block, x, y);
}

// For rows that are shorter than a vector, and have no gaps. All but the last few are read as whole
// vectors, whose other lanes are dropped.
template <class T>
void add_short_rows(const Block<T>& block, const T* x, T* y) {
  constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  T sums[kLanes] = {};
  const size_t whole = block.rows - std::min(block.rows, kLanes);
  add_rows<8, T>({block.values, whole,
                  block.length <= kFewLanes ? std::min(kFewLanes, kLanes) : kLanes, block.stride},
                 x, sums);
  add_rows<1, T>(
      {block.values + whole * block.stride, block.rows - whole, block.length, block.stride},
      x + whole, sums);
  for (size_t i = 0; i < block.length; ++i) y[i] += sums[i];
}

template <class Sum>
void multiply_tiles(const Gemv<Sum>& product, uint64_t first, uint64_t end) {
  using T = Term<Sum>;
  const uint64_t columns = product.columns();
  const auto* const x = reinterpret_cast<const T*>(product.x.data());
  auto* const y = reinterpret_cast<T*>(product.y.data());
  std::fill(y + first, y + end, 0);
  if (const auto* const plain = reinterpret_cast<const T*>(plain_values<Sum>(product.matrix))) {
    if (!product.is_transposed)
      return add_dots<T>({plain + first * columns, end - first, columns, columns}, x, y + first);
    const Block<T> block = {plain + first, product.rows(), end - first, columns};
    if (columns < hn::Lanes(hn::ScalableTag<T>())) return add_short_rows(block, x, y);
    return add_rows<8>(block, x, y + first);
  }

  cpu::ReadAhead codec(product.matrix, dtype_of<Sum>());
  const auto tile_at = [&](uint64_t index, size_t rows, uint64_t most, uint64_t last) {
    const size_t length = std::min<uint64_t>(cpu::kMostTileValues, most);
    return Block<T>{reinterpret_cast<const T*>(codec.values(index, rows * length, last)), rows,
                    length, length};
  };
  if (product.is_transposed) {
    for (uint64_t row = 0; row < product.rows(); ++row) {
      const uint64_t last = end - first == columns ? product.matrix.count() : row * columns + end;
      for (uint64_t at = first; at < end; at += cpu::kMostTileValues)
        add_rows<1>(tile_at(row * columns + at, 1, end - at, last), x + row, y + at);
    }
    return;
  }
  const uint64_t together = std::max<uint64_t>(cpu::kMostTileValues / columns, 1);
  for (uint64_t row = first; row < end; row += together) {
    const size_t rows = std::min(together, end - row);
    for (uint64_t at = 0; at < columns; at += cpu::kMostTileValues)
      add_dots(tile_at(row * columns + at, rows, columns - at, end * columns), x + at, y + row);
  }
}

using TileCode = std::tuple<decltype(&multiply_tiles<float>), decltype(&multiply_tiles<double>),
                            decltype(&multiply_tiles<int32_t>)>;

static void code_for_gemv(TileCode& code) {
  code = {multiply_tiles<float>, multiply_tiles<double>, multiply_tiles<int32_t>};
}

}  // namespace narrowcast::kernels::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::kernels::detail {

HWY_EXPORT(code_for_gemv);

template <class Sum>
static GemvShare fastest_way(const Gemv<Sum>& product) {
  if constexpr (sizeof(Sum) == 4) {
    if (GemvShare share = gemv_in_registers(product)) return share;
  }
  HWY_NAMESPACE::TileCode code;
  HWY_DYNAMIC_DISPATCH(code_for_gemv)(code);
  const auto multiply = std::get<void (*)(const Gemv<Sum>&, uint64_t, uint64_t)>(code);
  return [&product, multiply](uint64_t first, uint64_t end) { multiply(product, first, end); };
}

template <class Sum>
void gemv(const Gemv<Sum>& product, int threads) {
  constexpr double kLeastValuesOfThread = 1 << 19;
  const uint64_t count = product.y.size();
  if (product.matrix.count() == 0) return std::fill(product.y.begin(), product.y.end(), 0);
  if (threads <= 0)
    threads = threads_worth(static_cast<double>(product.matrix.count()), kLeastValuesOfThread);
  const uint64_t length = std::min(divide_up(count, kGemvStep * threads) * kGemvStep, kMostOfShare);
  const cpu::FloatMode callers_mode;
  const GemvShare share = fastest_way(product);
  parallel_for(divide_up(count, length), threads, [&](size_t index) {
    const cpu::FloatMode mode;
    share(index * length, std::min(count, (index + 1) * length));
  });
}

template void gemv(const Gemv<float>&, int);
template void gemv(const Gemv<double>&, int);
template void gemv(const Gemv<int32_t>&, int);

}  // namespace narrowcast::kernels::detail
#endif
