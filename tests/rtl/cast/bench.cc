#include "rtl/cast/bench.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <span>
#include <stdexcept>
#include <utility>

#include "cast_model.h"
#include "cast_top.h"
#include "narrowcast/pack/bits.h"

namespace narrowcast::test {
namespace {

using Random = std::mt19937_64;
using Port = std::span<std::byte>;

constexpr int kPatience = 2000;  // cycles without a transfer

// The values of a beat, or the scales of a transfer.
struct Range {
  size_t first = 0;
  size_t count = 0;
  bool ends_row = false;
};

// Drives and checks one unit. Throws at the first thing that is wrong.
class Driver {
 public:
  Driver(cast_model& model, size_t index, Port in, Port out, CastWork work, Pace pace)
      : model_(model),
        index_(index),
        unit_(cast_units()[index]),
        in_(in),
        out_(out),
        work_(std::move(work)),
        pace_(pace),
        random_(index) {
    if (work_.row_ends.empty()) work_.row_ends = {work_.values.size()};
    size_t first = 0;
    for (const size_t end : work_.row_ends) add_row(std::exchange(first, end), end);
  }

  const CastUnit& unit() const { return unit_; }
  bool is_done() const { return received_ == beats_.size() && scales_moved_ == transfers_.size(); }

  void restart() {
    sent_ = received_ = scales_moved_ = 0;
    cycle_ = last_move_ = 0;
    offers_beat_ = offers_scales_ = beat_waits_ = scales_wait_ = false;
  }

  void drive() {
    // Phases in which one stream is far slower than the others fill every queue.
    if (cycle_ % 256 == 0) slow_stream_ = random_() % 5;
    if (!offers_beat_) {
      offers_beat_ = sent_ < beats_.size() && goes(0);
      put_beat();
    }
    if (unit_.from.is_mx() && !offers_scales_) {
      offers_scales_ = scales_moved_ < transfers_.size() && goes(1);
      put_scales();
    }
    model_.out_ready[index_] = goes(2);
    model_.out_scale_ready[index_] = goes(1);
  }

  void observe() {
    if (offers_beat_ && model_.in_ready[index_]) move(sent_, offers_beat_);
    if (offers_scales_ && model_.in_scale_ready[index_]) move(scales_moved_, offers_scales_);
    // Stalled outputs are checked in every cycle, so they must hold still.
    expect(model_.out_valid[index_] || !beat_waits_, "a beat was withdrawn");
    if (model_.out_valid[index_]) {
      check_beat();
      beat_waits_ = true;
      if (model_.out_ready[index_]) move(received_, beat_waits_);
    }
    expect(model_.out_scale_valid[index_] || !scales_wait_, "scales were withdrawn");
    if (unit_.to.is_mx() && model_.out_scale_valid[index_]) {
      check_scales();
      scales_wait_ = true;
      if (model_.out_scale_ready[index_]) move(scales_moved_, scales_wait_);
    }
    expect(is_done() || cycle_ < last_move_ + kPatience, "it hangs");
    ++cycle_;
  }

 private:
  void add_row(size_t first, size_t end) {
    const size_t step = std::max(unit_.lanes, kMxBlock);
    for (size_t at = first; unit_.is_mx() && at < end; at += step) {
      const size_t done =
          transfers_.empty() ? 0 : transfers_.back().first + transfers_.back().count;
      transfers_.push_back({done, (std::min(step, end - at) + kMxBlock - 1) / kMxBlock});
    }
    const bool ends_empty =
        (end - first) % unit_.lanes == 0 && (first == end || random_() % 4 == 0);
    for (size_t at = first; at < end; at += unit_.lanes) {
      beats_.push_back(
          {at, std::min(unit_.lanes, end - at), at + unit_.lanes >= end && !ends_empty});
    }
    if (ends_empty) beats_.push_back({end, 0, true});
  }

  bool goes(uint64_t stream) {
    return pace_ == Pace::kFull || random_() % 8 < (stream == slow_stream_ ? 1 : 7);
  }

  void move(size_t& count, bool& waits) {
    ++count;
    waits = false;
    last_move_ = cycle_;
  }

  // Whatever carries no meaning is random.
  void put_beat() {
    const Range beat =
        offers_beat_ ? beats_[sent_] : Range{0, random_() % (unit_.lanes + 1), random_() % 2 == 0};
    BitWriter writer(in_.data());
    for (size_t i = 0; i < unit_.lanes; ++i) {
      const bool is_used = offers_beat_ && i < beat.count;
      writer.put(is_used ? work_.values[beat.first + i].in : random_(), unit_.from.width);
    }
    writer.finish();
    model_.in_valid[index_] = offers_beat_;
    model_.in_count[index_] = static_cast<uint8_t>(beat.count);
    model_.in_row_end[index_] = beat.ends_row;
    model_.in_side[index_] = static_cast<uint8_t>(sent_);
  }

  void put_scales() {
    model_.in_scale_valid[index_] = offers_scales_;
    model_.in_scales[index_] = static_cast<uint32_t>(random_());
    if (!offers_scales_) return;
    const Range& scales = transfers_[scales_moved_];
    std::memcpy(&model_.in_scales[index_], &work_.scales[scales.first], scales.count);
  }

  void check_beat() const {
    expect(received_ < sent_, "a beat came from nowhere");
    const Range& beat = beats_[received_];
    bool is_fault = false;
    for (size_t i = 0; i < beat.count; ++i) {
      const CastValue& value = work_.values[beat.first + i];
      const uint64_t code = read_bits(out_.data(), i * unit_.to.width, unit_.to.width);
      if (code != value.out && !value.has_any_code) {
        throw std::runtime_error(fmt::format("value {}: {:#x} became {:#x}, not {:#x}",
                                             beat.first + i, value.in, code, value.out));
      }
      is_fault = is_fault || value.is_fault;
    }
    expect(model_.out_fault[index_] == is_fault, "wrong fault");
    expect(model_.out_count[index_] == beat.count, "wrong count");
    expect(model_.out_side[index_] == static_cast<uint8_t>(received_), "wrong side bits");
    expect(!unit_.to.is_mx() || model_.out_row_end[index_] == beat.ends_row, "wrong row end");
    if (pace_ == Pace::kFull) check_time();
  }

  // The decoder waits a cycle for its first scale, and the encoder for a block and its scale.
  void check_time() const {
    const size_t due = received_ + model_.latency[index_];
    const size_t group = std::min(unit_.lanes, kMxBlock);
    const size_t wait = unit_.to.is_mx() ? kMxBlock / group + std::countr_zero(group) + 5
                        : unit_.is_mx()  ? 1
                                         : 0;
    expect(cycle_ >= due && cycle_ <= due + wait, "wrong latency or rate");
  }

  void check_scales() const {
    expect(scales_moved_ < transfers_.size(), "scales came from nowhere");
    const Range& scales = transfers_[scales_moved_];
    expect(model_.out_scale_count[index_] == scales.count, "wrong count of scales");
    expect(std::memcmp(&model_.out_scales[index_], &work_.scales[scales.first], scales.count) == 0,
           "wrong scale");
  }

  void expect(bool holds, const char* problem) const {
    if (!holds) throw std::runtime_error(fmt::format("beat {}: {}", received_, problem));
  }

  cast_model& model_;
  size_t index_;
  const CastUnit& unit_;
  Port in_;
  Port out_;
  CastWork work_;
  Pace pace_;
  Random random_;
  std::vector<Range> beats_;
  std::vector<Range> transfers_;

  size_t sent_ = 0;
  size_t received_ = 0;
  size_t scales_moved_ = 0;
  size_t cycle_ = 0;
  size_t last_move_ = 0;
  uint64_t slow_stream_ = 0;
  bool offers_beat_ = false;
  bool offers_scales_ = false;
  bool beat_waits_ = false;
  bool scales_wait_ = false;
};

template <class Signal>
Port port(Signal& signal) {
  return std::as_writable_bytes(std::span(&signal, 1));
}

void set_clock(cast_model& model, bool level) {
  model.clk_i = level;
  model.eval();
}

void reset(cast_model& model, std::vector<Driver>& drivers) {
  model.rst_ni = 0;
  set_clock(model, false);
  set_clock(model, true);
  model.rst_ni = 1;
  for (Driver& driver : drivers) driver.restart();
}

// Whether all went well.
bool run_cycle(cast_model& model, std::vector<Driver>& drivers) {
  for (Driver& driver : drivers) driver.drive();
  set_clock(model, false);
  bool is_right = true;
  for (Driver& driver : drivers) {
    try {
      driver.observe();
    } catch (const std::runtime_error& error) {
      ADD_FAILURE() << driver.unit().name() << ": " << error.what();
      is_right = false;
    }
  }
  set_clock(model, true);
  return is_right;
}

}  // namespace

void check_units(Pace pace, const std::function<CastWork(const CastUnit&)>& work_for) {
  VerilatedContext context;
  context.randReset(2);
  context.randSeed(1);
  cast_model model(&context);
#define NARROWCAST_PORTS(index) {port(model.in_##index), port(model.out_##index)},
  const std::pair<Port, Port> ports[] = {NARROWCAST_EACH_UNIT(NARROWCAST_PORTS)};

  std::vector<Driver> drivers;
  for (size_t i = 0; i < cast_units().size(); ++i) {
    // The module drives only the bits of these that the unit has.
    model.out_count[i] = model.out_scale_count[i] = 0;
    drivers.emplace_back(model, i, ports[i].first, ports[i].second, work_for(cast_units()[i]),
                         pace);
  }
  reset(model, drivers);
  for (size_t cycle = 0, quiet = 0; quiet < 64; ++cycle) {
    if (pace == Pace::kStalls && (cycle == 45 || cycle == 1001)) reset(model, drivers);
    if (!run_cycle(model, drivers)) return;
    quiet = std::ranges::all_of(drivers, &Driver::is_done) ? quiet + 1 : 0;
  }
}

}  // namespace narrowcast::test
