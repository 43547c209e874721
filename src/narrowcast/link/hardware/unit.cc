#include "narrowcast/link/hardware/unit.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace narrowcast::hardware {
namespace {

// A tenth of a second on a card, and some seconds of a large model.
constexpr uint32_t kCardStallCycles = 1 << 24;
constexpr uint32_t kSimulatedStallCycles = 1 << 18;

constexpr Seconds kLongestDrain(10);

}  // namespace

// A short job ends within the first polls, and a long one should not keep a core busy.
void Card::pause(uint64_t polls) {
  if (polls > 1000) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

Unit::Unit(Card& card) : card_(card) {
  if (const uint32_t type = card.read(Register::kType); type != kUnitType) {
    throw Error(fmt::format("{} holds no Narrowcast unit: its type register reads {:#x}, not {:#x}",
                            card.description(), type, kUnitType));
  }
  if (const uint32_t version = card.read(Register::kVersion); version != kUnitVersion) {
    throw Error(fmt::format("the unit in {} has version {}, not {}; generate and build it again",
                            card.description(), version, kUnitVersion));
  }
  core_id_ = card.read(Register::kCoreId);
  shape_ = card.read(Register::kShape);
}

RawResult Unit::run(Bytes input, const RawOptions& options) {
  if (std::max(input.size(), options.capacity.value_or(0)) > kMaxMessageBytes) {
    throw Error("a job's input and output must each be under 2 GiB");
  }
  // A process that died, or a job that failed on the host, may have left the unit at work.
  if ((card_.read(Register::kControl) & kIdle) == 0) abort();

  write_pair(Register::kInputAddress, card_.send_input(input));
  card_.write(Register::kInputBytes, input.size());
  card_.write(Register::kStallLimit,
              options.stall_cycles.value_or(card_.is_simulated() ? kSimulatedStallCycles
                                                                 : kCardStallCycles));
  if (options.capacity) return run_once(*options.capacity, options);
  for (uint64_t capacity = 2 * input.size() + 65536;; capacity *= 4) {
    RawResult result = run_once(std::min(capacity, kMaxMessageBytes), options);
    if (result.status != Status::kOutputFull || capacity >= kMaxMessageBytes) return result;
  }
}

RawResult Unit::run_once(size_t capacity, const RawOptions& options) {
  write_pair(Register::kOutputAddress, card_.reserve_output(capacity));
  card_.write(Register::kOutputCapacity, capacity);
  card_.start();
  if ((wait(options) & kDone) == 0) return {.status = Status::kReset};

  RawResult result = {.status = static_cast<Status>(card_.read(Register::kStatus)),
                      .error_offset = card_.read(Register::kErrorOffset),
                      .cycles = {.total = read_pair(Register::kCycles),
                                 .input_end = read_pair(Register::kInputEnd),
                                 .output_start = read_pair(Register::kOutputStart),
                                 .input_starved = read_pair(Register::kInputStarved),
                                 .input_blocked = read_pair(Register::kInputBlocked),
                                 .output_starved = read_pair(Register::kOutputStarved),
                                 .output_blocked = read_pair(Register::kOutputBlocked)}};
  const uint32_t size = card_.read(Register::kOutputBytes);
  // A reset clears the status to "no fault" and the size to 0, which must not pass for an output.
  if (card_.read(Register::kCycles) == 0 && card_.read(high_half(Register::kCycles)) == 0) {
    return {.status = Status::kReset};
  }
  if (result.status != Status::kOk) return result;
  if (size > capacity && !card_.is_simulated()) {
    throw Error(fmt::format("{} reports more output than its buffer holds", card_.description()));
  }
  const Bytes output = card_.receive_output(size);
  result.output.assign(output.begin(), output.end());
  return result;
}

uint32_t Unit::wait(const RawOptions& options) {
  for (uint64_t polls = 0;; ++polls) {
    const uint32_t control = card_.read(Register::kControl);
    if ((control & kIdle) != 0) return control;
    if (options.should_abort && options.should_abort()) return abort();
    card_.pause(polls);
  }
}

uint32_t Unit::abort() {
  card_.write(Register::kAbort, 1);
  const auto deadline = std::chrono::steady_clock::now() + kLongestDrain;
  return wait({.should_abort = [&] {
    if (std::chrono::steady_clock::now() < deadline) return false;
    throw Error(
        fmt::format("the bus of {} has stopped answering; reset the card", card_.description()));
  }});
}

uint64_t Unit::read_pair(Register low) {
  return uint64_t{card_.read(high_half(low))} << 32 | card_.read(low);
}

void Unit::write_pair(Register low, uint64_t value) {
  card_.write(low, static_cast<uint32_t>(value));
  card_.write(high_half(low), value >> 32);
}

}  // namespace narrowcast::hardware
