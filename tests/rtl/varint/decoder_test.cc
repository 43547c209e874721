#include <gtest/gtest.h>

#include <bit>

#include "narrowcast/pack/varint.h"
#include "rtl/varint/bench.h"

namespace narrowcast::rtl_test {
namespace {

using Text = std::vector<std::byte>;

// Pads the varint to `size` bytes if it is shorter. A tenth byte gets noise past bit 63.
void append(uint64_t number, size_t size, Text& text, Random& random) {
  const size_t start = text.size();
  text.resize(start + std::max(size, varint_size(number)));
  write_varint(number, &text[start]);
  for (size_t i = start; i + 1 < text.size(); ++i) text[i] |= std::byte{0x80};
  if (size == kMaxVarintBytes) text.back() |= static_cast<std::byte>(random() & 0x7e);
}

// At least `size` bytes. Runs differ in how long their numbers are, and how often padded.
Text valid_run(const Unit& unit, size_t size, Random& random) {
  const uint64_t most = unit.rule == Rule::kChecked ? static_cast<uint64_t>(unit.width) : 64;
  const uint64_t longest = random() % 3 == 0 ? std::min<uint64_t>(most, 7) : most;
  const uint64_t padding = random() % 3 * 4;
  Text text;
  while (text.size() < size) {
    const uint64_t number = number_of_length(static_cast<int>(random() % (longest + 1)), random);
    append(number, random() % 8 < padding ? 1 + random() % kMaxVarintBytes : 1, text, random);
  }
  return text;
}

void append_fault(const Unit& unit, Text& text, Random& random) {
  if (random() % 2 == 0 && unit.width < 64) {
    const auto spare = static_cast<uint64_t>(64 - unit.width);
    const uint64_t bit = random() % 3 == 0 ? 0 : random() % spare;
    append(uint64_t{1} << unit.width << bit, 1 + random() % kMaxVarintBytes, text, random);
    return;
  }
  for (uint64_t left = 1 + random() % 13; left > 0; --left) {
    text.push_back(static_cast<std::byte>(random() | 0x80));
  }
}

uint64_t code_of(const Unit& unit, uint64_t number) {
  if (unit.rule == Rule::kNonZero) return number != 0 ? 1 : 0;
  number &= unit.mask();
  return unit.sign == Sign::kZigzag ? static_cast<uint64_t>(unzigzag(number)) & unit.mask()
                                    : number;
}

// Runs of varints as beats, and what the C++ reader makes of each beat.
struct Script {
  void add(const Unit& unit, const Text& text, Random& random) {
    const size_t first = input.size();
    const auto origin = static_cast<uint32_t>(random() >> (32 + random() % 32));
    // A run that ends with a full beat may say so in an empty one.
    const size_t beats =
        (text.size() + unit.lanes - (text.empty() ? 0 : random() % 2)) / unit.lanes;
    for (size_t i = 0; i < beats; ++i) {
      Beat beat{.items = {},
                .is_last = i + 1 == beats,
                .side = static_cast<uint8_t>(random()),
                .offset = origin + static_cast<uint32_t>(i * unit.lanes)};
      expected.push_back(beat);
      beat.count = std::min(unit.lanes, text.size() - i * unit.lanes);
      for (size_t k = 0; k < beat.count; ++k) {
        beat.items.push_back(static_cast<uint64_t>(text[i * unit.lanes + k]));
      }
      input.push_back(beat);
    }
    follows_fault.resize(input.size());
    read(unit, text, first);
  }

  void read(const Unit& unit, const Text& text, size_t first) {
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
      uint64_t number = 0;
      const std::byte* next = read_varint(&text[start], text.data() + text.size(), number);
      end = next != nullptr ? static_cast<size_t>(next - text.data()) : start + kMaxVarintBytes;
      Status status = Status::kOk;
      if (next == nullptr) {
        status = end > text.size() ? Status::kCutOff : Status::kVarintTooLong;
      } else if (unit.rule == Rule::kChecked && number > unit.mask()) {
        status = Status::kOutsideType;
      }
      const size_t at = end > text.size() ? input.size() - 1 : first + (end - 1) / unit.lanes;
      if (status != Status::kOk) {
        expected[at].status = status;
        expected[at].offset = input[first].offset + static_cast<uint32_t>(start);
        for (size_t later = at + 1; later < input.size(); ++later) follows_fault[later] = true;
        return;
      }
      expected[at].items.push_back(code_of(unit, number));
      ++expected[at].count;
    }
  }

  void check(const Unit& unit, Random& random) const {
    Beats output = run_roughly(unit, input, random);
    ASSERT_EQ(output.size(), expected.size());
    for (size_t i = 0; i < output.size(); ++i) {
      if (follows_fault[i]) continue;
      // Of a faulty beat's codes, only those before the fault mean anything.
      if (expected[i].status != Status::kOk && output[i].count > expected[i].count) {
        output[i].count = expected[i].count;
        output[i].items.resize(expected[i].count);
      }
      ASSERT_EQ(output[i], expected[i]) << "beat " << i << ": " << input[i];
    }
  }

  Beats input;
  Beats expected;
  std::vector<bool> follows_fault;
};

TEST(VarintDecoder, ReadsWhatTheLibraryReads) {
  for_each_unit(Kind::kDecoder, [](const Unit& unit, Random& random) {
    Script script;
    for (int run = 0; run < 60; ++run) {
      script.add(unit, valid_run(unit, random() % (6 * unit.lanes), random), random);
    }
    script.add(unit, {}, random);
    script.add(unit, Text(2 * unit.lanes, std::byte{1}), random);
    script.check(unit, random);
  });
}

TEST(VarintDecoder, NamesTheFirstFaultAndRecoversWithTheNextRun) {
  for_each_unit(Kind::kDecoder, [](const Unit& unit, Random& random) {
    Script script;
    for (int run = 0; run < 200; ++run) {
      Text text;
      for (uint64_t faults = 1 + random() % 2; faults > 0; --faults) {
        // Half of the faults lie near the edge of a beat.
        const size_t gap = random() % (random() % 2 == 0 ? unit.lanes : 12) % (unit.lanes + 1);
        const Text valid = valid_run(unit, unit.lanes - gap, random);
        text.insert(text.end(), valid.begin(), valid.end());
        append_fault(unit, text, random);
      }
      script.add(unit, text, random);
    }
    script.check(unit, random);
  });
}

TEST(VarintDecoder, TakesABeatEveryCycle) {
  for_each_unit(Kind::kDecoder, [](const Unit& unit, Random& random) {
    Script script;
    for (int run = 0; run < 10; ++run) {
      script.add(unit, valid_run(unit, 5 * unit.lanes, random), random);
    }
    const Timing timing = time_run(unit, script.input, random);
    EXPECT_EQ(timing.cycles, script.input.size());
    EXPECT_EQ(timing.latency, 3 + std::max<size_t>(1, (std::bit_width(unit.lanes - 1) + 1) / 2));
  });
}

}  // namespace
}  // namespace narrowcast::rtl_test
