#include "narrowcast/pack/loss.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "narrowcast/pack/cpu/share_reader.h"
#include "narrowcast/pack/parts.h"

namespace narrowcast {
namespace {

using cpu::kTile;

// One value at a time, for tiles that hold NaNs or infinities.
Loss compare_carefully(const double* before, const double* after, size_t count) {
  Loss loss;
  for (size_t i = 0; i < count; ++i) {
    const bool is_kept = before[i] == after[i] || (std::isnan(before[i]) && std::isnan(after[i]));
    const double difference = is_kept ? 0 : std::abs(before[i] - after[i]);
    const double error = std::isnan(difference) ? INFINITY : difference;
    const bool is_nonzero = before[i] != 0;
    loss.append({1, error, 0, std::isfinite(before[i]) ? before[i] * before[i] : 0, error * error,
                 is_nonzero ? 1U : 0U, is_nonzero && after[i] == 0 ? 1U : 0U});
  }
  return loss;
}

// For 64-bit integers that doubles cannot tell apart. `codes` is null if `after` is exact.
void subtract_exactly(const ArrayRef& values, const PackedView& packed, uint64_t first,
                      size_t count, const double* after, const uint64_t* codes, double* errors) {
  const auto wide = [](const Exact& value) {
    const long double size = std::ldexp(static_cast<long double>(value.magnitude), value.exponent);
    return value.negative ? -size : size;
  };
  for (size_t i = 0; i < count; ++i) {
    const long double result = codes ? wide(decode(packed.format(), codes[i])) : after[i];
    errors[i] = static_cast<double>(wide(values.exact_at(first + i)) - result);
  }
}

Loss measure_share(const ArrayRef& values, const PackedView& packed, const cpu::ViewShare& share) {
  const Format source = format_of(values.dtype);
  const PackedView originals = as_packed(values);
  cpu::ShareReader read_before(originals, share, DType::kFloat64, Overflow::kNative);
  cpu::ShareReader read_after(packed, share, DType::kFloat64, Overflow::kNative);

  const bool has_long_integers = source.is_linear() && source.width == 64;
  const bool needs_codes = has_long_integers && !packed.format().is_scaled() &&
                           !holds_exactly(DType::kFloat64, packed.format());
  const PackedView integers = packed.as_integers();
  cpu::ShareReader read_codes(integers, share, DType::kUint64, Overflow::kNative);

  Loss loss;
  for (uint64_t done = 0; done < share.count; done += kTile) {
    const size_t count = std::min<uint64_t>(kTile, share.count - done);
    alignas(simd::kLine) double before[kTile];
    alignas(simd::kLine) double after[kTile];
    uint64_t codes[kTile];
    read_before.read(count, reinterpret_cast<std::byte*>(before));
    read_after.read(count, reinterpret_cast<std::byte*>(after));
    if (needs_codes) read_codes.read(count, reinterpret_cast<std::byte*>(codes));
    const size_t padded = divide_up(count, simd::kStep) * simd::kStep;
    std::fill(before + count, before + padded, 0);
    std::fill(after + count, after + padded, 0);

    const simd::LossSums sums = simd::compare(before, after, padded);
    Loss tile = {count, sums.max_error, 0, sums.signal, sums.noise, sums.nonzero, sums.flushed};
    // The careful way also finds where the worst error is, which matters only for a new record.
    if (!std::isfinite(sums.noise) || sums.max_error > loss.max_error) {
      tile = compare_carefully(before, after, count);
    }
    if (has_long_integers && tile.signal >= 0x1p106 && std::isfinite(tile.noise)) {
      subtract_exactly(values, packed, share.first + done, count, after,
                       needs_codes ? codes : nullptr, before);
      std::fill_n(after, count, 0);
      const Loss exact = compare_carefully(before, after, count);
      tile.max_error = exact.max_error;
      tile.worst_index = exact.worst_index;
      tile.noise = exact.noise;
    }
    loss.append(tile);
  }
  return loss;
}

}  // namespace

double Loss::signal_to_noise_db() const {
  if (noise == 0) return INFINITY;
  return std::isinf(noise) ? -INFINITY : 10 * std::log10(signal / noise);
}

void Loss::append(const Loss& next) {
  if (next.max_error > max_error) {
    max_error = next.max_error;
    worst_index = count + next.worst_index;
  }
  count += next.count;
  signal += next.signal;
  noise += next.noise;
  nonzero += next.nonzero;
  flushed += next.flushed;
}

Loss measure_loss(const ArrayRef& values, const PackedView& packed, int threads) {
  if (values.count() != packed.count()) {
    throw Error(
        fmt::format("{} values cannot be compared with {}", values.count(), packed.count()));
  }
  const cpu::Shares shares = cpu::shares_of(packed, threads);
  std::vector<Loss> losses(shares.size());
  cpu::for_each_share(packed, shares, [&](const cpu::ViewShare& share) {
    losses[share.number] = measure_share(values, packed, share);
  });
  Loss total;
  for (const Loss& loss : losses) total.append(loss);
  return total;
}

}  // namespace narrowcast
