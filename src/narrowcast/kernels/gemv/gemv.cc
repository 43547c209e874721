// Shares the product among threads, and computes it for any type from tiles that the codecs unpack.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/gemv/gemv.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "narrowcast/kernels/gemv/shares.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::kernels::detail::HWY_NAMESPACE {

// Unsigned, so that it may wrap.
template <class Sum>
using Term = std::conditional_t<std::is_integral_v<Sum>, uint32_t, Sum>;

template <class Sum>
HWY_INLINE Term<Sum> times(const std::byte* values, size_t index, Sum factor) {
  Term<Sum> value;
  std::memcpy(&value, values + index * sizeof(Sum), sizeof(Sum));
  return value * static_cast<Term<Sum>>(factor);
}

// The compiler vectorises these loops.
template <class Sum>
void multiply_tiles(const Gemv<Sum>& product, uint64_t first, uint64_t end) {
  constexpr size_t kSums = 128 / sizeof(Sum);
  const uint64_t columns = product.columns();
  const bool is_plain = product.matrix.format() == format_of(dtype_of<Sum>());
  cpu::ReadAhead codec(product.matrix, dtype_of<Sum>());
  const auto tile_at = [&](uint64_t index, size_t count, uint64_t last) {
    return is_plain ? product.matrix.payload().data() + index * sizeof(Sum)
                    : codec.values(index, count, last);
  };
  if (product.is_transposed) {
    std::fill(product.y.data() + first, product.y.data() + end, 0);
    for (uint64_t row = 0; row < product.rows(); ++row) {
      const Sum factor = product.x[row];
      const uint64_t last = end - first == columns ? product.matrix.count() : row * columns + end;
      for (uint64_t at = first; at < end; at += cpu::kMostTileValues) {
        const size_t count = std::min<uint64_t>(cpu::kMostTileValues, end - at);
        const std::byte* const tile = tile_at(row * columns + at, count, last);
        Sum* const y = product.y.data() + at;
        for (size_t i = 0; i < count; ++i) y[i] = static_cast<Sum>(y[i] + times(tile, i, factor));
      }
    }
    return;
  }
  for (uint64_t row = first; row < end; ++row) {
    Term<Sum> sums[kSums] = {};
    Term<Sum> rest = 0;
    for (uint64_t at = 0; at < columns; at += cpu::kMostTileValues) {
      const size_t count = std::min<uint64_t>(cpu::kMostTileValues, columns - at);
      const std::byte* const tile = tile_at(row * columns + at, count, end * columns);
      const Sum* const x = product.x.data() + at;
      size_t i = 0;
      for (; i + kSums <= count; i += kSums) {
        for (size_t k = 0; k < kSums; ++k) sums[k] += times(tile, i + k, x[i + k]);
      }
      for (; i < count; ++i) rest += times(tile, i, x[i]);
    }
    product.y[row] = static_cast<Sum>(std::reduce(sums, sums + kSums, rest));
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
