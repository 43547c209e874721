#include <gtest/gtest.h>

#include "rtl/varint/bench.h"

namespace narrowcast::rtl_test {
namespace {

Beat random_beat(const Unit& unit, size_t count, bool is_flush, Random& random) {
  Beat beat{
      .items = {}, .count = count, .is_last = is_flush, .side = static_cast<uint8_t>(random())};
  for (size_t lane = 0; lane < count; ++lane) {
    for (int left = unit.width; left > 0; left -= 64) {
      beat.items.push_back(random() >> (64 - std::min(left, 64)));
    }
  }
  return beat;
}

// Often empty, full, or just enough to fill a beat.
Beats ragged_beats(const Unit& unit, Random& random) {
  Beats beats;
  size_t held = 0;
  for (int left = 300; left > 0; --left) {
    const size_t counts[] = {0, unit.lanes, unit.lanes - held};
    const size_t count = random() % 2 == 0 ? counts[random() % 3] : random() % (unit.lanes + 1);
    const bool is_flush = left == 1 || random() % 4 == 0;
    beats.push_back(random_beat(unit, count, is_flush, random));
    held = is_flush ? 0 : (held + count) % unit.lanes;
  }
  return beats;
}

Beats compacted(const Unit& unit, const Beats& input) {
  Beats output;
  Beat open;
  for (const Beat& beat : input) {
    for (size_t i = 0; i < beat.items.size(); ++i) {
      if (open.count == unit.lanes) output.push_back(std::exchange(open, {}));
      open.items.push_back(beat.items[i]);
      open.count = open.items.size() / unit.items_per_lane();
    }
    open.is_last = beat.is_last;
    open.side = beat.is_last ? beat.side : 0;
    if (beat.is_last || open.count == unit.lanes) output.push_back(std::exchange(open, {}));
  }
  return output;
}

TEST(Compactor, JoinsRaggedBeats) {
  for_each_unit(Kind::kCompactor, [](const Unit& unit, Random& random) {
    const Beats input = ragged_beats(unit, random);
    expect_beats(run_roughly(unit, input, random), compacted(unit, input));
  });
}

TEST(Compactor, TakesABeatEveryCycle) {
  for_each_unit(Kind::kCompactor, [](const Unit& unit, Random& random) {
    Beats input = {random_beat(unit, unit.lanes, false, random)};
    for (int i = 0; i < 50; ++i) {
      input.push_back(random_beat(unit, random() % (unit.lanes + 1), false, random));
    }
    input.push_back(random_beat(unit, 0, true, random));
    const Timing timing = time_run(unit, input, random);
    EXPECT_EQ(timing.cycles, input.size());
    EXPECT_EQ(timing.latency, 2U);
  });
}

}  // namespace
}  // namespace narrowcast::rtl_test
