#include "rtl/varint/bench.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <optional>

#include "varint_model.h"

namespace narrowcast::rtl_test {
namespace {

constexpr size_t kBusWords = 8192 / 32;
constexpr size_t kQuietCycles = 16;  // more than any unit's latency
using Bus = VlWide<kBusWords>;

// Calls visit(item, bit of the item, bit of the bus) for each bit of `lanes` lanes.
template <class Visit>
void for_each_bit(size_t lanes, size_t width, Visit visit) {
  const size_t items = (width + 63) / 64;
  for (size_t lane = 0; lane < lanes; ++lane) {
    for (size_t bit = 0; bit < width; ++bit) {
      visit(lane * items + bit / 64, bit % 64, lane * width + bit);
    }
  }
}

void put_lanes(const Beat& beat, size_t width, Bus& bus) {
  const uint64_t* items = beat.items.data();
  uint32_t* words = bus.data();
  for_each_bit(beat.count, width, [&](size_t item, size_t from, size_t to) {
    words[to / 32] &= ~(1U << to % 32);
    words[to / 32] |= static_cast<uint32_t>(items[item] >> from & 1) << to % 32;
  });
}

std::vector<uint64_t> get_lanes(const Bus& bus, size_t lanes, size_t width) {
  std::vector<uint64_t> result(lanes * ((width + 63) / 64));
  uint64_t* items = result.data();
  const uint32_t* words = bus.data();
  for_each_bit(lanes, width, [&](size_t item, size_t to, size_t from) {
    items[item] |= uint64_t{words[from / 32] >> from % 32 & 1} << to;
  });
  return result;
}

// Registers start with random bits.
varint_model& model() {
  static VerilatedContext context;
  static varint_model instance = [] {
    context.randReset(2);
    context.randSeed(1);
    return varint_model(&context);
  }();
  return instance;
}

// Afterwards the outputs show what the rising edge saw.
void tick() {
  for (const uint8_t level : {0, 1}) {
    model().clk_i = level;
    model().eval();
  }
}

void reset(int unit) {
  model().unit_i = static_cast<uint8_t>(unit);
  model().rst_ni = 0;
  model().clk_i = 1;
  model().eval();
  tick();
  model().rst_ni = 1;
}

// One pass of an input through a unit, from a reset.
class Run {
 public:
  Run(const Unit& unit, const Beats& input, Random& random)
      : unit_(unit), input_(input), random_(random) {
    reset(unit.index);
  }

  void step(bool may_send, bool may_take) {
    if (!is_offering_) offer(may_send && sent_ < input_.size());
    top_.out_ready_i = may_take ? 1 : 0;
    tick();
    const bool was_taken = is_offering_ && top_.in_ready_o != 0;
    if (was_taken) ++sent_;
    is_offering_ = is_offering_ && !was_taken;
    watch_output(may_take);
    const bool is_quiet = sent_ == input_.size() && top_.out_valid_o == 0;
    quiet_cycles_ = is_quiet ? quiet_cycles_ + 1 : 0;
    if (++cycle_ == 1000 * (input_.size() + 1)) throw std::runtime_error("the unit hangs");
  }

  bool is_done() const { return quiet_cycles_ == kQuietCycles; }
  size_t sent() const { return sent_; }
  const Beats& output() const { return output_; }
  Timing timing() const { return {first_cycle_, last_cycle_ - first_cycle_ + 1}; }

 private:
  void offer(bool is_valid) {
    const size_t width = unit_.kind == Kind::kDecoder ? 8 : static_cast<size_t>(unit_.width);
    for (size_t word = 0; 32 * word < unit_.lanes * width; ++word) {
      top_.in_data_i[word] = static_cast<uint32_t>(random_());
    }
    const Beat noise{.items = {},
                     .count = random_() % (unit_.lanes + 1),
                     .is_last = random_() % 2 == 0,
                     .side = static_cast<uint8_t>(random_())};
    const Beat& beat = is_valid ? input_[sent_] : noise;
    if (is_valid) put_lanes(beat, width, top_.in_data_i);
    top_.in_valid_i = is_valid ? 1 : 0;
    top_.in_count_i = static_cast<uint16_t>(beat.count);
    top_.in_last_i = beat.is_last ? 1 : 0;
    top_.in_offset_i = beat.offset;
    top_.in_side_i = beat.side;
    is_offering_ = is_valid;
  }

  void watch_output(bool is_taken) {
    if (top_.out_valid_o == 0) {
      EXPECT_FALSE(stalled_) << "a stalled beat vanished in cycle " << cycle_;
      return;
    }
    const Beat beat{.items = unit_.kind == Kind::kEncoder
                                 ? get_lanes(top_.out_data_o, top_.out_bytes_o, 8)
                                 : get_lanes(top_.out_data_o, top_.out_count_o,
                                             static_cast<size_t>(unit_.width)),
                    .count = top_.out_count_o,
                    .is_last = top_.out_last_o != 0,
                    .side = top_.out_side_o,
                    .status = static_cast<Status>(top_.out_error_o),
                    .offset = top_.out_offset_o};
    if (stalled_) {
      EXPECT_EQ(beat, *stalled_) << "a stalled beat changed in cycle " << cycle_;
      EXPECT_FALSE(stalled_bus_ != top_.out_data_o) << "stalled lanes changed in cycle " << cycle_;
    }
    stalled_ = is_taken ? std::nullopt : std::optional(beat);
    stalled_bus_ = top_.out_data_o;
    if (!is_taken) return;
    if (output_.empty()) first_cycle_ = cycle_;
    last_cycle_ = cycle_;
    output_.push_back(beat);
  }

  varint_model& top_ = model();
  const Unit& unit_;
  const Beats& input_;
  Random& random_;
  Beats output_;
  std::optional<Beat> stalled_;
  Bus stalled_bus_{};
  bool is_offering_ = false;
  size_t sent_ = 0;
  size_t cycle_ = 0;
  size_t quiet_cycles_ = 0;
  size_t first_cycle_ = 0;
  size_t last_cycle_ = 0;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Beat& beat) {
  return out << fmt::format("count {} last {} side {} status {} offset {} items {:x}", beat.count,
                            beat.is_last, beat.side, static_cast<int>(beat.status), beat.offset,
                            fmt::join(beat.items, " "));
}

void for_each_unit(Kind kind, const std::function<void(const Unit&, Random&)>& test) {
  reset(0);
  int tested = 0;
  for (int index = 0; index < model().units_o; ++index) {
    reset(index);
    const uint64_t bits = model().parameters_o;
    const Unit unit{.index = index,
                    .lanes = static_cast<uint16_t>(bits),
                    .width = static_cast<uint16_t>(bits >> 16),
                    .kind = static_cast<Kind>(bits >> 32),
                    .sign = static_cast<Sign>(bits >> 40),
                    .rule = static_cast<Rule>(bits >> 48)};
    if (unit.kind != kind) continue;
    SCOPED_TRACE(
        fmt::format("unit and seed {}: {} lanes of {} bits", index, unit.lanes, unit.width));
    Random random(static_cast<uint64_t>(index));
    test(unit, random);
    ++tested;
  }
  EXPECT_GT(tested, 0);
}

Beats run_roughly(const Unit& unit, const Beats& input, Random& random) {
  // Each side's eagerness, in eighths, changes every few cycles.
  uint64_t sending = 4;
  uint64_t taking = 4;
  const auto step = [&](Run& run) {
    if (random() % 16 == 0) sending = 1 + random() % 8;
    if (random() % 16 == 0) taking = 1 + random() % 8;
    run.step(random() % 8 < sending, random() % 8 < taking);
  };
  for (int attempt = 0; attempt < 3; ++attempt) {
    const size_t beats = random() % std::min<size_t>(input.size(), 20);
    for (Run cut_short(unit, input, random); cut_short.sent() <= beats;) step(cut_short);
  }
  Run run(unit, input, random);
  while (!run.is_done()) step(run);
  return run.output();
}

Timing time_run(const Unit& unit, const Beats& input, Random& random) {
  Run run(unit, input, random);
  while (!run.is_done()) run.step(true, true);
  return run.timing();
}

void expect_beats(const Beats& actual, const Beats& expected) {
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    ASSERT_EQ(actual[i], expected[i]) << "beat " << i;
  }
  EXPECT_EQ(actual.size(), expected.size());
}

uint64_t number_of_length(int bits, Random& random) {
  if (bits == 0) return 0;
  const uint64_t top = uint64_t{1} << (bits - 1);
  const uint64_t choice = random() % 4;
  return top | ((choice == 0 ? 0 : choice == 1 ? ~uint64_t{0} : random()) & (top - 1));
}

}  // namespace narrowcast::rtl_test
