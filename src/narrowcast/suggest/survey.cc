#include "narrowcast/suggest/survey.h"

#include <cstring>
#include <numeric>
#include <span>

#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/parts.h"

namespace narrowcast::search {
namespace {

constexpr uint64_t kMostStretches = 1 << 15;
constexpr size_t kRunsPerExtreme = 4;

Summary summary_of(const ArrayRef& values, double unit) {
  Summary summary;
  for (uint64_t first = 0; first < values.count(); first += kPiece) {
    const uint64_t count = std::min(kPiece, values.count() - first);
    alignas(64) double wide[kPiece];
    widen(values.slice(first, count), wide);
    summary.add(summarise(wide, count, unit));
  }
  return summary;
}

ArrayRef stretch_of(const ArrayRef& values, uint64_t length, uint64_t index) {
  return values.slice(index * length, std::min(length, values.count() - index * length));
}

// One for each `length` values.
std::vector<Summary> summaries_of(const ArrayRef& values, uint64_t length, double unit,
                                  int threads) {
  std::vector<Summary> summaries(divide_up(values.count(), length));
  const cpu::Shares shares(values.count(), threads);
  shares.run([&](size_t share) {
    const uint64_t end = divide_up(shares.first(share + 1), length);
    for (uint64_t i = divide_up(shares.first(share), length); i < end; ++i) {
      check_interrupt_within(i * length, length);
      summaries[i] = summary_of(stretch_of(values, length, i), unit);
    }
  });
  return summaries;
}

Summary total(std::span<const Summary> summaries) {
  Summary all;
  for (const Summary& summary : summaries) all.add(summary);
  return all;
}

// The lower its key, the more extreme a summary is.
using Key = double (*)(const Summary&);
constexpr Key kExtremes[] = {[](const Summary& summary) { return summary.least; },
                             [](const Summary& summary) { return summary.low; },
                             [](const Summary& summary) { return -summary.high; }};

std::vector<uint64_t> most_extreme(std::span<const Summary> summaries, Key key, size_t count) {
  std::vector<uint64_t> order(summaries.size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, order.size());
  std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](uint64_t a, uint64_t b) {
    return std::pair(key(summaries[a]), a) < std::pair(key(summaries[b]), b);
  });
  order.resize(count);
  return order;
}

std::vector<uint64_t> find_hard_runs(const ArrayRef& values, std::span<const Summary> stretches,
                                     uint64_t length) {
  std::vector<uint64_t> runs;
  for (const Key key : kExtremes) {
    for (const uint64_t index : most_extreme(stretches, key, kRunsPerExtreme)) {
      const std::vector<Summary> parts =
          summaries_of(stretch_of(values, length, index), kRun, 1, 1);
      const uint64_t run = index * length / kRun + most_extreme(parts, key, 1)[0];
      if (std::ranges::count(runs, run) == 0) runs.push_back(run);
    }
  }
  return runs;
}

template <class Integer>
std::pair<Exact, Exact> exact_extremes(const ArrayRef& values) {
  Integer low = std::numeric_limits<Integer>::max();
  Integer high = std::numeric_limits<Integer>::min();
  const std::byte* end = values.bytes_at(values.count());
  for (const std::byte* at = values.bytes_at(0); at != end; at += sizeof(Integer)) {
    Integer value;
    std::memcpy(&value, at, sizeof value);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {exact(low), exact(high)};
}

}  // namespace

void widen(const ArrayRef& values, double* out) {
  as_packed(values).unpack({out, DType::kFloat64, values.count()}, {Overflow::kNative, 1});
}

Survey::Survey(const ArrayRef& values, int threads) : values(values) {
  const uint64_t length = divide_up(values.count(), kMostStretches * kPiece) * kPiece;
  const std::vector<Summary> stretches = summaries_of(values, length, unit, threads);
  all = total(stretches);
  hard_runs = find_hard_runs(values, stretches, length);

  // No float32 is so far from 1 that squares could leave a double's range.
  const int log2 = all.peak() == 0 ? 0 : std::ilogb(all.peak());
  if (std::abs(log2) > 150) {
    unit = power_of_two(-std::clamp(log2, -1000, 1000));
    all = total(summaries_of(values, length, unit, threads));
  }

  has_long_integers = format_of(values.dtype).is_linear() && log2 >= 53;
  if (has_long_integers) {
    std::tie(low, high) = values.dtype == DType::kInt64 ? exact_extremes<int64_t>(values)
                                                        : exact_extremes<uint64_t>(values);
  } else if (all.low <= all.high) {
    low = exact(all.low);
    high = exact(all.high);
  }

  const uint64_t row = values.shape.row_length();
  if (row > kLongRow && row != values.count()) long_rows = summaries_of(values, row, unit, threads);
}

Errors Survey::errors_of(const Tally& tally) const {
  const double snr_db = tally.noise == 0 ? INFINITY : 10 * std::log10(all.signal / tally.noise);
  return {tally.max_error, tally.max_relative_error, snr_db, !tally.has_changes};
}

}  // namespace narrowcast::search
