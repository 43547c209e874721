// The dense functions in C simulation, against the C++ codec.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "hls/packers.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/message.h"

void PrintTo(const Packer& packer, std::ostream* out) { *out << packer.field; }

namespace narrowcast::test {
namespace {

// As RoundTrip counts them: `total` in groups of `size`.
std::vector<int> groups(uint64_t total, int size) {
  std::vector<int> counts;
  for (; total > static_cast<uint64_t>(size); total -= size) counts.push_back(size);
  counts.push_back(-1 - static_cast<int>(total));
  return counts;
}

double number(const Format& format, uint64_t code) {
  return format.family == Family::kPosit ? code : to_double(decode(format, code));
}

struct Sample {
  std::vector<double> numbers;
  PackedArray packed;
};

class Dense : public testing::TestWithParam<::Packer> {
 protected:
  // Every code in turn if there is room, else random ones after the extremes.
  Sample sample_array(uint64_t count) {
    const Format format = field_.format.element();
    std::vector<uint64_t> codes = {format.sign_bit(), format.code_mask(), format.max_code(), 0, 1};
    while (codes.size() < count) {
      codes.push_back((count > format.code_mask() ? codes.size() : random_()) & format.code_mask());
    }
    codes.resize(count);
    Sample sample{.packed = PackedArray::from_codes(codes, format)};
    for (const uint64_t code : codes) sample.numbers.push_back(number(format, code));
    return sample;
  }

  void fill(Message& record, std::vector<double>& numbers) {
    for (const Field& member : record.layout().fields) {
      if (member.is_number()) {
        record.set_code(member, random_() & member.format.code_mask());
        numbers.push_back(number(member.format, record.code(member)));
      } else {
        fill(record.mutable_message(member), numbers);
      }
    }
  }

  Sample sample_records(uint64_t count) {
    Sample sample;
    std::vector<Message> records(count, Message(*field_.message));
    for (Message& record : records) fill(record, sample.numbers);
    sample.packed = pack_records(*field_.message, records, count).bits();
    return sample;
  }

  void check(uint64_t count) {
    SCOPED_TRACE(count);
    const ::Packer& packer = GetParam();
    const Sample sample = field_.is_records() ? sample_records(count) : sample_array(count);
    const Bytes payload = sample.packed.payload();
    const int word_bytes = packer.bus_bits / 8;
    std::vector<uint8_t> padded(divide_up(payload.size(), word_bytes) * word_bytes);
    std::ranges::copy(payload, reinterpret_cast<std::byte*>(padded.data()));
    std::vector<uint8_t> littered = padded;
    std::fill(littered.begin() + payload.size(), littered.end(), 0xff);

    const RoundTrip trip = packer.run(littered, count);
    ASSERT_EQ(trip.numbers.size(), sample.numbers.size());
    for (size_t i = 0; i < trip.numbers.size(); ++i) {
      const double found = trip.numbers[i];
      const double expected = sample.numbers[i];
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(found)
                                       : bits_as<uint64_t>(found) == bits_as<uint64_t>(expected))
          << "number " << i << " is " << found << ", not " << expected;
    }
    EXPECT_TRUE(trip.words == padded);
    EXPECT_FALSE(trip.has_leftovers);
    EXPECT_TRUE(packer.lanes == 0 || trip.beats == groups(count, packer.lanes));
    EXPECT_TRUE(packer.bus != Bus::kAxi || count == 0 ||
                trip.kept == groups(payload.size(), word_bytes));
  }

  Schema schema_ = Schema::load(ARRAYS_SCHEMA, std::vector<std::string>{SCHEMA_DIR});
  const Field& field_ = schema_.layout("Arrays").field(GetParam().field);
  std::mt19937_64 random_{1};
};

TEST_P(Dense, AgreesWithTheCodecAtEveryPartialWord) {
  const int width = field_.is_records() ? record_width(*field_.message) : field_.format.width;
  for (uint64_t count = 0; count < 20; ++count) check(count);
  for (const int bytes : {63, 64, 65, 127, 128, 129}) check(8 * bytes / width);
  for (const int beats : {1, 2, 3}) {
    for (const int more : {0, 1}) check(beats * GetParam().lanes + more);
  }
  check(width <= 16 ? (1 << width) + 5 : 1000);
}

INSTANTIATE_TEST_SUITE_P(Packers, Dense, testing::ValuesIn(packers()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace narrowcast::test
