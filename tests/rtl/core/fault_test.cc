// Each kind of bad message has its status, its byte and its field.
#include <gtest/gtest.h>

#include <sstream>

#include "narrowcast/link/hardware/messages.h"
#include "narrowcast/link/rtl/simulation.h"
#include "narrowcast/schema/schema.h"

namespace narrowcast::test {
namespace {

using hardware::Status;

struct Case {
  const char* hex;  // of an every_kind.proto
  Status status;
  uint32_t offset;
  const char* field;
};

constexpr Case kCases[] = {
    {"08", Status::kCutOff, 1, "small"},
    {"10 01 18 80", Status::kCutOff, 3, "gain"},
    {"21 01 02 03", Status::kCutOff, 0, "real"},
    {"08 01 2a 05 61 62", Status::kCutOff, 3, "name"},
    {"08 80 80 80 80 80 80 80 80 80 80 00", Status::kVarintTooLong, 1, "small"},
    {"2a 80 80 80 80 80 00", Status::kVarintTooLong, 1, "name"},
    {"08 01 00", Status::kBadTag, 2, ""},
    {"08 01 a0 86 80 80 10 05", Status::kBadTag, 2, ""},
    {"0e 00", Status::kBadTag, 0, "small"},
    {"a4 06", Status::kBadTag, 0, ""},
    {"a3 06 08 01", Status::kCutOff, 4, ""},
    {"18 80 20", Status::kOutsideType, 1, "gain"},
    {"10 01 08 01", Status::kOutOfOrder, 3, "small"},
    {"08 01 08 01", Status::kOutOfOrder, 3, "small"},
    {"52 03 01 02 03", Status::kCutOff, 2, "levels"},
    {"4a 03 01 01 80", Status::kCutOff, 4, "colours"},
    // A nested message that runs past its parent, in the second branch.
    {"c2 0c 00 c2 0c 03 0a 02 08", Status::kCutOff, 7, "branches[1].leaf"},
    // Pieces of ap_uint<11>, whose format is 0x51.
    {"32 08 08 49 10 01 3a 02 01 00", Status::kWrongFormat, 1, "heights"},
    {"32 07 08 51 10 01 42 01 01", Status::kWrongFormat, 1, "heights"},
    {"32 08 08 51 10 02 3a 02 01 00", Status::kWrongCount, 1, "heights"},
    {"32 09 08 51 10 01 3a 03 01 00 00", Status::kWrongCount, 1, "heights"},
    {"32 08 08 51 10 01 3a 02 01 08", Status::kWrongCount, 1, "heights"},
    {"32 04 08 51 10 01", Status::kWrongCount, 1, "heights"},
    {"32 0c 08 51 10 01 1a 02 02 03 3a 02 01 00", Status::kWrongCount, 1, "heights"},
    {"32 08 3a 02 01 00 08 51 10 01", Status::kOutOfOrder, 1, "heights"},
    // Varints of ap_int<20>.
    {"3a 0b 08 9a 01 10 02 42 04 01 80 80 40", Status::kOutsideType, 10, "steps"},
    {"3a 09 08 9a 01 10 03 42 02 01 02", Status::kWrongCount, 9, "steps"},
};

TEST(Faults, NameTheirByteAndFieldAndLeaveTheUnitUsable) {
  const Schema schema = Schema::load(SCHEMA_DIR "/every_kind.proto");
  rtl::Simulation simulation(EVERY_KIND_PATH, {.latency = 3, .stalls = 0.2});
  const std::vector<std::byte> sound = {std::byte{0x08}, std::byte{0x05}};
  for (const Case& bad : kCases) {
    SCOPED_TRACE(bad.hex);
    std::vector<std::byte> bytes;
    std::istringstream text(bad.hex);
    for (int byte = 0; text >> std::hex >> byte;) bytes.push_back(static_cast<std::byte>(byte));

    const hardware::RawResult result = simulation.run(bytes);
    EXPECT_EQ(result.status, bad.status);
    EXPECT_EQ(result.error_offset, bad.offset);
    EXPECT_EQ(link::field_at(schema.layout("Top"), bytes, result.error_offset, 1), bad.field);
    EXPECT_EQ(simulation.run(sound).output, sound);
  }
}

}  // namespace
}  // namespace narrowcast::test
