// Drives the units of varint_bench.sv.
#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <random>
#include <vector>

namespace narrowcast::rtl_test {

// As in varint_bench.sv and nc_pkg.sv.
enum class Kind : uint8_t { kDecoder, kEncoder, kCompactor };
enum class Sign : uint8_t { kPlain, kZigzag, kSignExtend };
enum class Rule : uint8_t { kChecked, kTruncated, kNonZero };
enum class Status : uint8_t { kOk = 0, kCutOff = 1, kVarintTooLong = 2, kOutsideType = 4 };

struct Unit {
  int index;
  size_t lanes;
  int width;
  Kind kind;
  Sign sign;
  Rule rule;

  size_t chunk_bytes() const { return std::max<size_t>(2 * lanes, 10); }
  // A lane is split into items of up to 64 bits.
  size_t items_per_lane() const { return static_cast<size_t>(width + 63) / 64; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - std::min(width, 64)); }
};

struct Beat {
  std::vector<uint64_t> items;  // the bytes or lanes that are in use
  size_t count = 0;
  bool is_last = false;  // end, final or flush
  uint8_t side = 0;
  Status status = Status::kOk;
  uint32_t offset = 0;

  bool operator==(const Beat&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Beat& beat);

using Beats = std::vector<Beat>;
using Random = std::mt19937_64;

// Calls `test` for each unit of the kind, with a seed of its own.
void for_each_unit(Kind kind, const std::function<void(const Unit&, Random&)>& test);

// The unit's output under random stalls, after a reset that cut the same input short. Unused lanes
// and idle ports hold noise. The test fails if a stalled output changes.
Beats run_roughly(const Unit& unit, const Beats& input, Random& random);

struct Timing {
  size_t latency;  // from the first beat in to the first beat out
  size_t cycles;   // from the first beat out to the last, both counted
};

// With no stalls.
Timing time_run(const Unit& unit, const Beats& input, Random& random);

// Reports the first difference alone.
void expect_beats(const Beats& actual, const Beats& expected);

// A number of exactly `bits` bits, often one at an end of that range.
uint64_t number_of_length(int bits, Random& random);

}  // namespace narrowcast::rtl_test
