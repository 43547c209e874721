// Times suggest against packing the same values once, in the type that it finds, on one thread.
//
//   suggest_bench [VALUES]
#include <cmath>
#include <cstdlib>
#include <random>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/suggest/suggest.h"
#include "race.h"

namespace narrowcast::bench {
namespace {

constexpr double kMostPacks = 20;
constexpr uint64_t kRow = 1000;

void time_case(const char* data, const ArrayRef& values, const Bound& bound) {
  const Suggestion found = suggest(values, bound, {.threads = 1});
  const PackOptions options = {.encoding = found.encoding, .threads = 1};
  std::vector<std::byte> room(found.sizes.total());
  const auto pack_once = [&] {
    return pack_into(values, found.format, found.sizes.within(room), options);
  };
  const Loss loss = measure_loss(values, pack_once());
  require(loss.max_error <= found.errors.max_error && bound.admits(found.errors), data);

  const std::vector<double> seconds =
      race({pack_once, [&] { suggest(values, bound, {.threads = 1}); }}, 3, 0);
  const double packs = seconds[1] / seconds[0];
  fmt::print("| {} | {} | {}{} | {:.0f} | {:.0f} | {:.1f}x (under {}){} |\n", data, describe(bound),
             describe(found.format), found.encoding == Encoding::kVarint ? " as varints" : "",
             1e3 * seconds[0], 1e3 * seconds[1], packs, kMostPacks,
             packs < kMostPacks ? "" : " MISS");
}

void run(uint64_t rows) {
  const Shape shape = {rows, kRow};
  std::minstd_rand random(1);
  std::normal_distribution<float> normal;
  std::vector<float> values(shape.count());
  for (float& value : values) value = 0.05F * normal(random);

  fmt::print(
      "| Data | Bound | Type | Pack, ms | Suggest, ms | Ratio |\n|---|---|---|---|---|---|\n");
  for (const Bound& bound :
       {Bound{}, {.max_error = 1e-3}, {.max_relative_error = 0.01}, {.min_snr_db = 30}}) {
    time_case("normal float32", {values, shape}, bound);
  }

  std::vector<int16_t> samples(values.size());
  std::ranges::transform(values, samples.begin(),
                         [](float value) { return static_cast<int16_t>(1024 + 2000 * value); });
  time_case("int16 samples", samples, {});

  std::vector<uint8_t> pixels(values.size());
  std::ranges::transform(samples, pixels.begin(), [](int16_t sample) { return sample % 17; });
  time_case("uint8 pixels", pixels, {});

  std::vector<int64_t> times(values.size());
  int64_t time = int64_t{1} << 60;
  std::ranges::transform(samples, times.begin(), [&](int16_t step) { return time += step; });
  time_case("int64 times", times, {});
  times = {};

  for (float& value : values) value = std::copysign(std::expm1(40 * std::abs(value)), value);
  time_case("heavy-tailed float32", {values, shape}, {.max_error = 0.01});
  time_case("heavy-tailed float32", {values, shape}, {.min_snr_db = 30});
}

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) {
  const uint64_t count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 100'000'000;
  narrowcast::bench::run(narrowcast::divide_up(count, narrowcast::bench::kRow));
}
