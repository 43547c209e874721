// Streams values through all the casting units at once, and checks what comes out.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "rtl/cast/units.h"

namespace narrowcast::test {

struct CastValue {
  uint64_t in = 0;
  uint64_t out = 0;
  bool is_fault = false;
  bool has_any_code = false;  // `out` is not checked
};

// What one unit is given, and what it must make of it. Each row starts a new beat.
struct CastWork {
  std::vector<CastValue> values;
  std::vector<size_t> row_ends;  // may be left empty, for one row
  std::vector<uint8_t> scales;
};

// With stalls come two resets in mid-stream. Without, the units must keep their rate and latency.
enum class Pace : uint8_t { kFull, kStalls };

void check_units(Pace pace, const std::function<CastWork(const CastUnit&)>& work_for);

}  // namespace narrowcast::test
