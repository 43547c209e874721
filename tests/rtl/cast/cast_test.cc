// The casting units against the C++ library, and against each format's own reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/lanes/reference.h"
#include "narrowcast/pack/pack.h"
#include "rtl/cast/bench.h"
#include "support/golden.h"

namespace narrowcast::test {
namespace {

using Random = std::mt19937_64;
using Codes = std::vector<uint64_t>;

#ifdef NARROWCAST_SWEEPS
constexpr int kProbedBits = 14;
#else
constexpr int kProbedBits = 11;
#endif

// Every code of up to `most_bits`. Of a wider type: the edges of its fields, and random codes.
Codes codes_of(const Format& format, int most_bits, Random& random) {
  Codes codes;
  const int low_bits = std::max(format.width - most_bits, 0);
  for (uint64_t high = 0; high <= format.code_mask() >> low_bits; ++high) {
    const uint64_t lows[] = {0, low_mask(low_bits), random() & low_mask(low_bits)};
    codes.push_back(high << low_bits | lows[random() % 3]);
  }
  if (low_bits == 0) return codes;
  for (int bit = 0; bit < format.width; ++bit) {
    for (const uint64_t centre : {uint64_t{0}, format.sign_bit(), format.max_code()}) {
      const uint64_t step = uint64_t{1} << bit;
      for (const uint64_t code : {centre + step - 1, centre + step, centre - step}) {
        codes.push_back(code & format.code_mask());
        codes.push_back((code ^ format.sign_bit()) & format.code_mask());
      }
    }
  }
  return codes;
}

// Source codes on and beside the target's values, and the ties on either side of those.
Codes probes(const CastUnit& unit, Random& random) {
  if (unit.from.width <= 16) return codes_of(unit.from, 16, random);
  Codes codes = codes_of(unit.from, 12, random);
  for (const uint64_t target : codes_of(unit.to, kProbedBits, random)) {
    const double value = to_double(decode(unit.to, target));
    const double before = to_double(decode(unit.to, target - 1));
    const double half_step = (value - before) / 2;
    // Where a posit's exponent is cut off, the tie is the geometric mean.
    const double mean = std::copysign(std::sqrt(std::abs(value * before)), value);
    for (const double point : {value, value - half_step, value + half_step, mean}) {
      const uint64_t code = encode(unit.from, exact(point), Overflow::kSaturate).code;
      const uint64_t far = uint64_t{1} << random() % unit.from.width;
      for (const uint64_t near : {code - 1, code, code + 1, code ^ far}) {
        codes.push_back(near & unit.from.code_mask());
      }
    }
  }
  return codes;
}

CastValue expected(uint64_t code, const Encoded& result) {
  return {code, result.code, result.fault != Fault::kNone};
}

size_t row_length(Random& random) {
  const size_t lengths[] = {random() % 4, 32 * (random() % 4), random() % 200};
  return lengths[random() % 3];
}

CastWork cast_work(const CastUnit& unit, size_t most, Random& random) {
  Codes codes = probes(unit, random);
  std::ranges::shuffle(codes, random);
  CastWork work;
  for (const uint64_t code : std::span(codes).first(std::min(most, codes.size()))) {
    work.values.push_back(expected(code, encode(unit.to, decode(unit.from, code), unit.overflow)));
    if (random() % 64 == 0) work.row_ends.push_back(work.values.size());
  }
  work.row_ends.push_back(work.values.size());
  return work;
}

// Each scale in turn, until it has met every element.
CastWork unpack_work(const CastUnit& unit, size_t most, Random& random) {
  const Route route = unpack_route(unit.from, DType::kFloat32, unit.overflow);
  Codes next(256);
  CastWork work;
  while (work.values.size() < most && std::ranges::min(next) <= unit.from.code_mask()) {
    const size_t length = row_length(random);
    for (size_t i = 0; i < length; ++i) {
      if (i % kMxBlock == 0) work.scales.push_back(std::ranges::min_element(next) - next.begin());
      const auto scale = std::byte{work.scales.back()};
      const uint64_t code = next[work.scales.back()]++ & unit.from.code_mask();
      const Exact value = source_value(route, code, {load_scale(&scale, ScaleType::kE8m0, 0)});
      work.values.push_back(expected(code, target_code(route, value)));
    }
    work.row_ends.push_back(work.values.size());
  }
  return work;
}

// Values within reach of one peak, often subnormal or vast, with few bits so that many are ties.
std::vector<float> random_block(size_t length, Random& random) {
  const uint64_t peaks[] = {random() % 20, 254 - random() % 3, random() % 255};
  const uint64_t peak = peaks[random() % 3];
  const uint64_t spread = 1 + random() % 40;
  const uint64_t faint = random() % 4 == 0 ? random() % 24 : 0;
  std::vector<float> block(length);
  for (float& value : block) {
    const uint64_t field = peak - std::min(peak, random() % spread);
    const uint64_t tie = random() << (14 + random() % 10);
    const uint64_t fraction = ((tie + random() % 3 - 1) & low_mask(23)) >> faint;
    value = bits_as<float>(static_cast<uint32_t>(random() << 31 | field << 23 | fraction));
  }
  if (random() % 32 == 0) block[random() % length] = random() % 2 == 0 ? NAN : -INFINITY;
  return block;
}

void add_packed_block(const Format& format, const std::vector<float>& block, CastWork& work) {
  std::optional<PackedArray> packed;
  try {
    packed = pack(block, format);
    work.scales.push_back(static_cast<uint8_t>(packed->scales()[0]));
  } catch (const Error&) {
    work.scales.push_back(0xff);
  }
  for (size_t i = 0; i < block.size(); ++i) {
    work.values.push_back(
        {bits_as<uint32_t>(block[i]), packed ? packed->code(i) : 0, !packed, !packed});
  }
}

CastWork pack_work(const CastUnit& unit, size_t most, Random& random) {
  CastWork work;
  while (work.values.size() < std::min<size_t>(most, 50'000)) {
    const size_t length = row_length(random);
    for (size_t at = 0; at < length; at += kMxBlock) {
      add_packed_block(unit.to, random_block(std::min(kMxBlock, length - at), random), work);
    }
    work.row_ends.push_back(work.values.size());
  }
  return work;
}

void check_against_library(Pace pace, size_t most_per_lane) {
  Random random(static_cast<uint64_t>(pace));
  check_units(pace, [&](const CastUnit& unit) {
    const auto make = unit.from.is_mx() ? unpack_work : unit.to.is_mx() ? pack_work : cast_work;
    return make(unit, most_per_lane * unit.lanes, random);
  });
}

TEST(CastUnits, MatchTheLibraryAtABeatACycle) { check_against_library(Pace::kFull, 1 << 20); }

TEST(CastUnits, SurviveStallsAndResets) { check_against_library(Pace::kStalls, 3000); }

// The code of `value`, if `format` holds it exactly.
std::optional<uint64_t> exact_code(const Format& format, double value) {
  const Encoded encoded = encode(format, exact(value));
  const bool is_same =
      bits_as<uint64_t>(to_double(decode(format, encoded.code))) == bits_as<uint64_t>(value);
  return encoded.fault == Fault::kNone && is_same ? std::optional(encoded.code) : std::nullopt;
}

// The vectors are those of Overflow::kNative, unless the type has its own rule.
void add_golden(const CastUnit& unit, const GoldenType& golden, CastWork& work) {
  const Format type = parse_format(golden.type);
  const bool is_native = unit.overflow == Overflow::kNative || type.overflow_mode != AP_CHECKED;
  const bool encodes = unit.to == type && (is_native || type.is_mx());
  const bool decodes = format_id(unit.from) == format_id(type) && type.width <= 53;
  if ((!encodes && !decodes) || unit.is_mx() != type.is_mx()) return;
  for (size_t i = 0; i < golden.inputs.size(); ++i) {
    const auto in = encodes ? exact_code(unit.from, golden.inputs[i]) : golden.codes[i];
    if (!in || !golden.codes[i]) continue;
    const Encoded decoded = encode(unit.to, exact(golden.decoded[i]), unit.overflow);
    work.values.push_back(expected(*in, encodes ? Encoded{*golden.codes[i]} : decoded));
  }
  if (!type.is_mx()) return;
  EXPECT_EQ(work.values.size(), golden.inputs.size()) << unit.name();
  work.scales = golden.scales;
}

TEST(CastUnits, MatchTheGoldenVectors) {
  for (const char* file : {"fixed", "floatx", "minifloat", "posit", "mx"}) {
    SCOPED_TRACE(file);
    const std::vector<GoldenType> types = load_golden(file);
    if (types.empty()) GTEST_SKIP() << kNoReference;
    size_t rows = 0;
    check_units(Pace::kFull, [&](const CastUnit& unit) {
      CastWork work;
      for (const GoldenType& golden : types) add_golden(unit, golden, work);
      rows += work.values.size();
      return work;
    });
    EXPECT_GT(rows, 500U);
  }
}

}  // namespace
}  // namespace narrowcast::test
