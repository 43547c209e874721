// Jobs of whole messages on the rtl and ocaccel devices, and what becomes of the unit's faults.
#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "link/on_each_device.h"
#include "narrowcast/link/hardware/backend.h"
#include "narrowcast/link/hardware/messages.h"
#include "narrowcast/link/rtl/simulation.h"
#include "rtl/unit/script.h"

namespace narrowcast::test {
namespace {

using hardware::Register;
using hardware::Status;

Accelerator echo() {
  Accelerator accelerator = loopback(layout("In"));
  accelerator.rtl_model = ACTION_COPY_PATH;
  return accelerator;
}

Input sample(size_t count) {
  return Input(layout("In")).set("x", pattern(count)).set_text("name", "tile");
}

class HardwareDevice : public ::testing::TestWithParam<const char*> {
 protected:
  void* const library_ = dlopen(LIBOSNAP_PATH, RTLD_NOW);  // the device then finds it by name
  Device device_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, HardwareDevice, ::testing::Values("rtl", "ocaccel"));

TEST_P(HardwareDevice, GivesTheMessageBackAndCountsIt) {
  for (const size_t count : {8000, 0, 80'000, 8}) {
    Job job = device_.submit(echo(), sample(count));
    EXPECT_EQ(job.get(), sample(count).to_message());
    const JobStats stats = job.stats();
    for (const Traffic& traffic : {stats.sent, stats.received}) {
      EXPECT_EQ(traffic.values, count);
      EXPECT_EQ(traffic.useful_bits, count * 11);
      EXPECT_EQ(traffic.bytes, count * 11 / 8);
    }
    EXPECT_EQ(stats.bus_bits, 1024);
    EXPECT_GT(stats.cycles.total, 200 + count * 11 / 1024);
  }
}

TEST_P(HardwareDevice, RefusesAMisspeltUncutArray) {
  Accelerator accelerator = echo();
  accelerator.uncut = {"taps"};
  EXPECT_FAILURE(device_.run(accelerator, sample(8)), "taps");
}

TEST_P(HardwareDevice, ServesSeveralThreads) {
  std::vector<std::jthread> threads;
  for (size_t count = 1000; count < 1004; ++count) {
    threads.emplace_back([this, count] {
      EXPECT_EQ(device_.run(echo(), sample(count)), sample(count).to_message());
    });
  }
}

TEST(HardwareOpening, SaysWhatIsMissing) {
  EXPECT_FAILURE(Device("rtl:1"), "only 'rtl'");
  Device device("rtl");
  Accelerator accelerator = loopback(layout("In"));
  EXPECT_FAILURE(device.run(accelerator, sample(1)), "set Accelerator::rtl_model");
  accelerator.rtl_model = "absent.so";
  EXPECT_FAILURE(device.run(accelerator, sample(1)), "narrowcast_rtl_model()");
  EXPECT_FAILURE(device.run(echo(), sample(1), {.trace = "never.vcd"}), "lacks TRACE");
  EXPECT_EQ(device.run(echo(), sample(1)), sample(1).to_message());

  ASSERT_NE(dlopen(LIBOSNAP_PATH, RTLD_NOW), nullptr);
  EXPECT_FAILURE(Device("ocaccel:absent"), "cannot open the card absent");
}

TEST(Cluster, GetsMessagesOfWholeScaleBlocks) {
  const Schema schema = Schema::parse(R"(syntax = "proto3";
      message Part { repeated mxint8 x = 1; }
      message Answer { repeated ap_int<4> y = 1 [scale = BLOCK, block = 48]; }
      message Batch { repeated Part parts = 1; })");
  std::vector<float> x(1000);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(1 << i / 32 % 5);
  const Accelerator accelerator = {.output = &schema.layout("Answer"), .cut = Cut::kRows};
  const Input input = Input(schema.layout("Part")).set("x", x);
  const Message batch =
      decode(schema.layout("Batch"), link::encode_for_hardware(accelerator, input, 64, 3));

  std::vector<float> joined;
  ASSERT_EQ(batch.size(batch.field("parts")), 3U);
  for (const Message& part : batch.messages(batch.field("parts"))) {
    EXPECT_EQ(joined.size() % 96, 0U);
    EXPECT_EQ(array_of(part, "x").format().block, 32U);
    std::ranges::copy(array_of(part, "x").unpack<float>(), std::back_inserter(joined));
  }
  EXPECT_EQ(joined, x);
}

TEST(Cluster, JoinsOnlySingleNumbersThatAgree) {
  const Schema schema = Schema::parse(R"(syntax = "proto3"; message Answer { uint32 sum = 1; })");
  const auto joined = [&](std::string_view batch) {
    return link::decode_from_hardware(schema.layout("Answer"), std::as_bytes(std::span(batch)), 2);
  };
  EXPECT_EQ(encode(joined("\x0a\x02\x08\x07\x0a\x02\x08\x07")),
            (std::vector{std::byte{8}, std::byte{7}}));
  EXPECT_FAILURE(joined("\x0a\x02\x08\x07\x0a\x02\x08\x09"), "sum: the parts of the job gave");
  EXPECT_FAILURE(joined({"\x0a\x02\x08\x07\x0a\x00", 6}), "sum: the parts of the job gave");
}

TEST(Trace, HoldsTheWholeJobWhenItEnds) {
  const std::string path = ::testing::TempDir() + "narrowcast_" + std::to_string(getpid()) + ".vcd";
  rtl::Simulation simulation(SMALL_SCRIPT_PATH, {}, path);
  const uint64_t cycles = simulation.run(testing::Script(4).end(1).input).cycles.total;
  std::ifstream file(path);
  uint64_t times = 0;
  for (std::string line; std::getline(file, line);) times += line.starts_with('#');
  EXPECT_GT(times, 2 * cycles);
  std::filesystem::remove(path);
}

TEST(Trace, ADeviceKeepsOnlyTheLatestOpen) {
  namespace fs = std::filesystem;
  const auto open_files = [] { return std::ranges::distance(fs::directory_iterator("/dev/fd")); };
  Accelerator accelerator = echo();
  accelerator.rtl_model = SMALL_SCRIPT_PATH;
  accelerator.stall_cycles = 10;
  Device device("rtl");
  const auto before = open_files();
  for (int job = 0; job < 4; ++job) {
    const std::string path = ::testing::TempDir() + "narrowcast_" + std::to_string(getpid()) + "_" +
                             std::to_string(job) + ".vcd";
    EXPECT_FAILURE(device.run(accelerator, Input(layout("In")), {.trace = path}), "stalled");
    EXPECT_TRUE(fs::remove(path));
  }
  EXPECT_LE(open_files(), before + 1);
}

TEST(Trace, AFullDiskIsAnError) {
  rtl::Simulation simulation(SMALL_SCRIPT_PATH, {}, "/dev/full");
  EXPECT_FAILURE(simulation.run(testing::Script(4).end(1).input), "/dev/full: cannot write");
}

// Its core gets a script in place of the message, and its registers may lie.
struct ScriptedCard : rtl::Simulation {
  ScriptedCard() : Simulation(KERNEL_SCRIPT_PATH) {}

  uint64_t send_input(Bytes /*message*/) override { return Simulation::send_input(script.input); }
  void write(Register offset, uint32_t value) override {
    Simulation::write(offset, offset == Register::kInputBytes ? script.input.size() : value);
  }
  uint32_t read(Register offset) override {
    return lies.contains(offset) ? lies[offset] : Simulation::read(offset);
  }

  testing::Script script = testing::Script(64).end(0);
  std::map<Register, uint32_t> lies;
};

class HardwareFaults : public ::testing::Test {
 protected:
  testing::Script& new_script() { return card_->script = testing::Script(64); }

  // It goes on for billions of cycles.
  void make_endless() {
    new_script();
    for (int i = 0; i < 50'000; ++i) card_->script.wait(60'000);
  }

  void expect_a_job_works() {
    new_script().end(0);
    EXPECT_EQ(device_.run(echo(), sample(100)), Message(layout("In")));
  }

  // Until the unit has dropped the job that was given up.
  void wait_for_the_card() {
    EXPECT_FAILURE(device_.run(echo(), Input(layout("In")).set("x", std::vector{-1})), "field x");
  }

  std::shared_ptr<ScriptedCard> card_ = std::make_shared<ScriptedCard>();
  Device device_{hardware::make_backend(card_)};
};

TEST_F(HardwareFaults, NameTheFieldAndTheByte) {
  new_script().fail(Status::kOutsideType, 50);
  EXPECT_FAILURE(device_.run(echo(), sample(100)), "field x, byte 50: a value does not fit");
  new_script().fail(Status::kBadOutput, 50);
  EXPECT_EQ(failure_of([&] { device_.run(echo(), sample(100)); }), describe(Status::kBadOutput));
  expect_a_job_works();
}

TEST_F(HardwareFaults, IncludeAStall) {
  new_script().wait(500).end(0);
  Accelerator impatient = echo();
  impatient.stall_cycles = 100;
  EXPECT_FAILURE(device_.run(impatient, sample(100)), "stall_cycles");
  EXPECT_NO_THROW(device_.run(echo(), sample(100)));
}

TEST_F(HardwareFaults, IncludeAnotherDesign) {
  card_->lies[Register::kCoreId] = 0x1234;
  EXPECT_FAILURE(device_.run(echo(), sample(1)), "for other messages than In to In");
  card_->lies[Register::kVersion] = 9;
  EXPECT_FAILURE(hardware::make_backend(card_), "version 9");
  card_->lies[Register::kType] = 0x10140000;
  EXPECT_FAILURE(hardware::make_backend(card_), "holds no Narrowcast unit");
}

TEST_F(HardwareFaults, TimeoutAbortsTheUnit) {
  make_endless();
  EXPECT_THROW(device_.run(echo(), sample(1), {.timeout = Seconds(0.05)}), TimeoutError);
  wait_for_the_card();
  expect_a_job_works();
}

TEST_F(HardwareFaults, CancelAbortsTheUnit) {
  make_endless();
  Job job = device_.submit(echo(), sample(1));
  EXPECT_FALSE(job.wait_for(Seconds(0.05)));
  job.cancel();
  EXPECT_FAILURE(job.get(), "cancelled");
  expect_a_job_works();
}

TEST_F(HardwareFaults, JobThatAnotherProgramLeftIsAborted) {
  make_endless();
  EXPECT_ANY_THROW(card_->run({}, {.should_abort = []() -> bool { throw Error("it died"); }}));
  expect_a_job_works();
}

}  // namespace
}  // namespace narrowcast::test
