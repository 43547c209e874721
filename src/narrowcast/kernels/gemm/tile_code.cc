// Compiled once for each SIMD target.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/gemm/tile_code.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cstring>
#include <utility>

#include "narrowcast/kernels/gemm/tile_code.h"

HWY_BEFORE_NAMESPACE();
#include "narrowcast/kernels/gemm/tile-inl.h"

namespace narrowcast::kernels::HWY_NAMESPACE {
namespace {

// Calls visit(sum, row, byte within the row).
template <class Vector, int kRows, int kAcross, class Visit>
HWY_INLINE void for_each_vector(Vector (&sums)[kRows][kAcross], const Visit& visit) {
  NARROWCAST_UNROLL
  for (int n = 0; n < kRows * kAcross; ++n)
    visit(sums[n / kAcross][n % kAcross], n / kAcross, n % kAcross * sizeof(Vector));
}

template <Operand kOperand, bool kVnni, int kDown, int kAcross>
HWY_FLATTEN void run_tile(const detail::TileRun& run) {
  using Sums = Tile<Accumulator<kOperand, kVnni>, kDown, kAcross>;
  using Vector = typename Sums::Vector;
  static_assert(Sums::kRows <= detail::kMostTileRows &&
                kAcross * sizeof(Vector) <= detail::kMostTileRowBytes);
  const auto load = [](const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  };
  std::byte* const c = run.c;
  const ptrdiff_t c_row_bytes = run.c_row_bytes;

  typename Sums::Sums sums;
  for_each_vector(sums, [&](Vector& sum, int row, size_t byte) {
    sum = Vector{};
    // After only a few steps it would come no sooner.
    if (run.steps >= 8) __builtin_prefetch(c + row * c_row_bytes + byte, 1, 2);
  });
  if constexpr (kOperand == Operand::kInt8) {
    if (const uint32_t* const terms = run.row_terms)
      for_each_vector(sums, [&](Vector& sum, int row, size_t /*byte*/) { sum += terms[row]; });
    if (const uint32_t* const terms = run.column_terms) {
      for_each_vector(sums, [&](Vector& sum, int /*row*/, size_t byte) {
        sum += load(reinterpret_cast<const std::byte*>(terms) + byte);
      });
    }
  }
  Sums tile;
  tile.set(sums);
  const std::byte* x = run.x.first;
  const std::byte* y = run.y.first;
  for (size_t step = run.steps; step > 0; --step, x += run.x.step_bytes, y += run.y.step_bytes)
    tile.template update<Update::kAdd>(x, run.x.line_bytes, y);
  tile.get(sums);

  const int of_product = product_sign(run.update);
  const int of_old = old_sign(run.update);
  for_each_vector(sums, [&](Vector& sum, int row, size_t byte) {
    std::byte* const place = c + row * c_row_bytes + byte;
    Vector result = of_product > 0 ? sum : Vector{} - sum;
    if (of_old != 0) result = of_old > 0 ? result + load(place) : result - load(place);
    std::memcpy(place, &result, sizeof result);
  });
}

int32_t sum_of_int8(const std::byte* values, size_t count) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<uint8_t> bytes;
  const hn::ScalableTag<uint64_t> sums;
  const auto* const codes = reinterpret_cast<const uint8_t*>(values);
  auto shifted = Zero(sums);
  size_t i = 0;
  for (; i + hn::Lanes(bytes) <= count; i += hn::Lanes(bytes))
    shifted += SumsOf8(LoadU(bytes, codes + i) ^ Set(bytes, 0x80));
  auto sum = static_cast<int32_t>(GetLane(SumOfLanes(sums, shifted)) - 128 * i);
  for (; i < count; ++i) sum += static_cast<int8_t>(codes[i]);
  return sum;
}

void copy_rows(const std::byte* from, ptrdiff_t from_row_bytes, std::byte* to,
               ptrdiff_t to_row_bytes, size_t rows, size_t bytes) {
#if HWY_ARCH_X86 && HWY_MAX_BYTES == 64
  for (size_t at = 0; at < bytes; at += 64) {
    const __mmask64 mask = _bzhi_u64(~0ULL, bytes - at);
    for (size_t row = 0; row < rows; ++row) {
      _mm512_mask_storeu_epi8(to + row * to_row_bytes + at, mask,
                              _mm512_maskz_loadu_epi8(mask, from + row * from_row_bytes + at));
    }
  }
#else
  for (size_t row = 0; row < rows; ++row)
    std::memcpy(to + row * to_row_bytes, from + row * from_row_bytes, bytes);
#endif
}

template <Operand kOperand, bool kVnni = false, int kDown = kBestDown>
detail::TileCode code_of() {
  using One = Tile<Accumulator<kOperand>, kDown, 1>;
  return []<int... kLess>(std::integer_sequence<int, kLess...>) {
    return detail::TileCode{kOperand,       One::kRows,
                            One::kColumns,  kBestAcross,
                            kTakesStridedX, {run_tile<kOperand, kVnni, kDown, kLess + 1>...},
                            sum_of_int8,    copy_rows};
  }(std::make_integer_sequence<int, kBestAcross>());
}

// Widening a panel once is cheaper than widening its words at every update.
detail::TileCode code_for_tile(Operand operand, uint64_t rows) {
  using enum Operand;
#ifdef __MMA__
  if (operand == kFloat16) return code_of<kFloat16>();
  if (operand == kBfloat16) return code_of<kBfloat16>();
  if (operand == kInt8) return code_of<kInt8>();
  if (operand == kInt4) return code_of<kInt4>();
#elif HWY_ARCH_X86 && HWY_MAX_BYTES > 16
  if (is_integer(operand) && is_native(kInt8))
    return operand == kInt16 ? code_of<kInt16, true>() : code_of<kInt8, true>();
#endif
  if (is_integer(operand)) return code_of<kInt16>();
  if (rows <= 4)
    return operand == kFloat64 ? code_of<kFloat64, false, 1>() : code_of<kFloat32, false, 1>();
  return operand == kFloat64 ? code_of<kFloat64>() : code_of<kFloat32>();
}

}  // namespace
}  // namespace narrowcast::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::kernels {

HWY_EXPORT(code_for_tile);

detail::TileCode detail::tile_code(Operand operand, uint64_t rows) {
  return HWY_DYNAMIC_DISPATCH(code_for_tile)(operand, rows);
}

}  // namespace narrowcast::kernels
#endif
