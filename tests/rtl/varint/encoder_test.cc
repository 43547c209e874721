#include <gtest/gtest.h>

#include <array>

#include "narrowcast/pack/varint.h"
#include "rtl/varint/bench.h"

namespace narrowcast::rtl_test {
namespace {

// Beats differ in the share of their values that are long, from none to all.
Beat random_values(const Unit& unit, size_t count, Random& random) {
  Beat beat{.items = {}, .count = count, .side = static_cast<uint8_t>(random())};
  const uint64_t long_eighths = random() % 9;
  const bool is_widest = random() % 4 == 0;
  for (size_t lane = 0; lane < count; ++lane) {
    const auto any = static_cast<int>(random() % static_cast<uint64_t>(unit.width + 1));
    const int bits = random() % 8 >= long_eighths ? any % 7 : is_widest ? unit.width : any;
    const uint64_t code = number_of_length(bits, random);
    const bool is_negated = unit.sign == Sign::kZigzag && random() % 2 == 0;
    beat.items.push_back((is_negated ? ~code : code) & unit.mask());
  }
  return beat;
}

uint64_t number_of(const Unit& unit, uint64_t code) {
  if (unit.sign == Sign::kPlain) return code;
  const int64_t value = sign_extend(code, unit.width);
  return unit.sign == Sign::kZigzag ? zigzag(value) : static_cast<uint64_t>(value);
}

Beats chunks_of(const Unit& unit, const Beats& input) {
  Beats chunks;
  for (const Beat& beat : input) {
    const Beat empty{.items = {}, .count = beat.count, .side = beat.side};
    chunks.push_back(empty);
    for (const uint64_t code : beat.items) {
      std::array<std::byte, kMaxVarintBytes> varint{};
      for (const std::byte byte :
           std::span(varint.data(), write_varint(number_of(unit, code), varint.data()))) {
        if (chunks.back().items.size() == unit.chunk_bytes()) chunks.push_back(empty);
        chunks.back().items.push_back(static_cast<uint64_t>(byte));
      }
    }
    chunks.back().is_last = true;
  }
  return chunks;
}

TEST(VarintEncoder, WritesWhatTheLibraryWrites) {
  for_each_unit(Kind::kEncoder, [](const Unit& unit, Random& random) {
    Beats input;
    for (int i = 0; i < 200; ++i) {
      const size_t count = i % 2 == 0 ? unit.lanes : random() % (unit.lanes + 1);
      input.push_back(random_values(unit, i % 25 == 24 ? 0 : count, random));
    }
    expect_beats(run_roughly(unit, input, random), chunks_of(unit, input));
  });
}

TEST(VarintEncoder, SendsAChunkEveryCycleAndSoAByteForEachLane) {
  for_each_unit(Kind::kEncoder, [](const Unit& unit, Random& random) {
    Beats input;
    for (int i = 0; i < 50; ++i) input.push_back(random_values(unit, unit.lanes, random));
    const Beats chunks = chunks_of(unit, input);
    size_t bytes = 0;
    for (const Beat& chunk : chunks) bytes += chunk.items.size();
    const size_t cycles = time_run(unit, input, random).cycles;
    EXPECT_EQ(cycles, chunks.size());
    EXPECT_GE(bytes, cycles * unit.lanes);
  });
}

}  // namespace
}  // namespace narrowcast::rtl_test
