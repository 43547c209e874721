// Generated hardware gives back what it is given, as the C++ codec and libprotobuf read it.
#include <google/protobuf/dynamic_message.h>
#include <gtest/gtest.h>

#include "narrowcast/link/hardware/messages.h"
#include "narrowcast/link/rtl/simulation.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/record.h"
#include "rtl/core/random_message.h"

namespace narrowcast::test {
namespace {

using Buffer = std::vector<std::byte>;
using hardware::RawResult;
using hardware::Status;

struct Design {
  const char* name;
  const char* schema;
  const char* model;
  int bus_bits;
};

void PrintTo(const Design& design, std::ostream* out) { *out << design.name; }

const Design kDesigns[] = {
#include "echo_designs.inc"
};

class Echo : public testing::TestWithParam<Design> {
 protected:
  void seed(uint32_t number) {
    random_.seed(number);
    simulation_.set_conditions({.latency = 3, .stalls = number % 3 * 0.2, .seed = number});
  }

  RawResult run(Bytes bytes) { return simulation_.run(bytes, {.stall_cycles = 5000}); }

  Buffer expect_back(Bytes bytes, const Message& expected) {
    RawResult result = run(bytes);
    EXPECT_EQ(result.status, Status::kOk) << "at byte " << result.error_offset << " of "
                                          << hex(bytes.first(std::min<size_t>(bytes.size(), 600)));
    if (result.status == Status::kOk) {
      EXPECT_TRUE(decode(layout_, result.output) == expected);
    }
    return std::move(result.output);
  }

  // As libprotobuf writes it again.
  Buffer through_stock(Bytes bytes) {
    const std::unique_ptr<google::protobuf::Message> stock(
        factory_.GetPrototype(&schema_.descriptor(layout_))->New());
    EXPECT_TRUE(stock->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())));
    Buffer again(stock->ByteSizeLong());
    stock->SerializeToArray(again.data(), static_cast<int>(again.size()));
    return again;
  }

  Schema schema_ = Schema::load(GetParam().schema);
  const Layout& layout_ = schema_.layout("Top");
  google::protobuf::DynamicMessageFactory factory_;
  rtl::Simulation simulation_{GetParam().model};
  Random random_;
};

TEST_P(Echo, GivesRandomMessagesBackUnderStalls) {
  for (uint32_t number = 0; number < 150 && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    seed(number);
    const Message message = random_message(layout_, random_, number % 10 == 0 ? 3000 : 60);
    expect_back(encode(message), message);
  }
  expect_back({}, Message(layout_));
}

TEST_P(Echo, TakesWhatLibprotobufWritesAndGivesWhatItReads) {
  // Of every wire type, with a group in a group.
  const std::string unknown(
      "\xf8\xff\xff\xff\x0f\x80\x01"
      "\xf9\xff\xff\xff\x0f"
      "12345678"
      "\xfa\xff\xff\xff\x0f\x03\x08\x01\x10"
      "\xfb\xff\xff\xff\x0f\x0b\x08\x01\x0c\x12\x01x\xfc\xff\xff\xff\x0f"
      "\xfd\xff\xff\xff\x0f"
      "1234");
  for (uint32_t number = 0; number < 40 && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    seed(number);
    const Message message = random_message(layout_, random_, number % 10 == 0 ? 3000 : 60);
    Message sent = message;
    sent.unknown_fields = unknown;
    Buffer bytes = through_stock(encode(sent));
    bytes.insert(bytes.begin(), bytes_of(unknown).begin(), bytes_of(unknown).end());
    EXPECT_TRUE(decode(layout_, through_stock(expect_back(bytes, message))) == message);
  }
}

TEST_P(Echo, TakesArraysInPiecesThatInterleave) {
  const Accelerator by_rows = {.cut = Cut::kRows};
  for (uint32_t number = 0; number < 20 && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    seed(number);
    const Message message = random_message(layout_, random_, 600);
    const Buffer bytes = link::encode_for_hardware(by_rows, message, GetParam().bus_bits, 1);
    Message sent = decode(layout_, bytes);
    sent.unknown_fields.clear();
    ASSERT_TRUE(sent == message);
    expect_back(bytes, message);
  }
}

// Hardware may refuse more than the C++ codec does, but what it gives back is never another
// message.
TEST_P(Echo, EndsADamagedJobWithAStatusAndGoesOn) {
  int refused = 0;
  for (uint32_t number = 0; number < 300 && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    seed(number);
    Buffer bytes = encode(random_message(layout_, random_, 20));
    if (bytes.empty()) continue;
    const auto place = bytes.begin() + pick(random_, 0, std::ssize(bytes) - 1);
    const bool is_cut = number % 3 == 0;
    if (is_cut) bytes.erase(place, bytes.end());
    if (number % 3 == 1) *place ^= std::byte(1 << random_() % 8);
    if (number % 3 == 2) bytes.insert(place, 1 + random_() % 10, std::byte{0x80});

    const RawResult result = run(bytes);
    refused += result.status != Status::kOk ? 1 : 0;
    EXPECT_LE(result.error_offset, bytes.size());
    std::optional<Message> read;
    const std::string refusal = error_of([&] { read = decode(layout_, bytes); });
    if (is_cut) {
      EXPECT_EQ(result.status == Status::kOk, read.has_value()) << refusal;
    }
    if (result.status != Status::kOk) continue;
    if (read) {
      // Unknown fields are dropped, so the second pass is the one that must change nothing.
      const Message known = decode(layout_, result.output);
      EXPECT_TRUE(known == *read || encode(known).size() < encode(*read).size());
    } else {
      // These are the host's to check.
      EXPECT_TRUE(refusal.find("UTF-8") != std::string::npos ||
                  refusal.find("of scales") != std::string::npos ||
                  refusal.find("of offsets") != std::string::npos ||
                  refusal.find("group") != std::string::npos)
          << refusal << ": " << hex(bytes);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_P(Echo, WorksAfterAResetInMidJob) {
  for (uint32_t number = 0; number < 10 && !HasFailure(); ++number) {
    seed(number);
    const Message message = random_message(layout_, random_, 200);
    const uint64_t cycles = run(encode(message)).cycles.total;
    simulation_.set_conditions({.latency = 3, .reset_at = 1 + random_() % (cycles / 2)});
    EXPECT_EQ(run(encode(message)).status, Status::kReset);
    seed(number);
    expect_back(encode(message), message);
  }
}

INSTANTIATE_TEST_SUITE_P(Designs, Echo, testing::ValuesIn(kDesigns),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace narrowcast::test
