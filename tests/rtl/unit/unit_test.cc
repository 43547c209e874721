// The unit and its three shells, around a core that copies and one that follows a script.
#include <gmock/gmock.h>

#include <random>

#include "narrowcast/link/rtl/simulation.h"
#include "rtl/unit/script.h"

namespace narrowcast::testing {
namespace {

using hardware::RawResult;
using hardware::Register;
using hardware::Status;
using rtl::Simulation;

std::vector<std::byte> noise(size_t size) {
  std::vector<std::byte> bytes(size);
  rtl::Dice{std::minstd_rand(size + 1)}.fill(bytes);
  return bytes;
}

struct Top {
  const char* name;
  const char* model;
  size_t word_bytes;
  bool has_memory;
};

void PrintTo(const Top& top, std::ostream* out) { *out << top.name; }

class EachTop : public ::testing::TestWithParam<Top> {
 protected:
  uint32_t below(size_t limit) { return random_() % limit; }

  rtl::Conditions rough() {
    return {.latency = 1 + static_cast<int>(below(12)),
            .stalls = 0.2 * below(5),
            .seed = below(1 << 30)};
  }

  // It has no end yet.
  Script random_script(size_t commands) {
    Script script(GetParam().word_bytes);
    for (size_t i = 0; i < commands; ++i) {
      const uint32_t choice = below(20);
      if (choice < 3 && script.words() > 0 && GetParam().has_memory) {
        const size_t reach = choice == 0 ? script.words() : std::min<size_t>(script.words(), 3);
        script.patch(script.words() - 1 - below(reach), below(16));
      } else if (choice == 3) {
        script.wait(1 + below(30));
      } else if (choice == 4) {
        script.repeat(1 + below(70));
      } else {
        script.write(below(1 << 16));
      }
    }
    return script;
  }

  Script whole_script(size_t commands) {
    return random_script(commands).end(below(GetParam().word_bytes + 1));
  }

  void expect_a_job_works() {
    simulation_.set_conditions(rough());
    const Script script = whole_script(below(80));
    const RawResult result = simulation_.run(script.input, {.capacity = script.output.size()});
    ASSERT_EQ(result.status, Status::kOk);
    ASSERT_EQ(result.output, script.output);
  }

  Simulation simulation_{GetParam().model};
  std::minstd_rand random_{1};
};

class EachMemoryTop : public EachTop {};

constexpr Top kSmall = {"small", SMALL_SCRIPT_PATH, 4, true};
constexpr Top kKernel = {"kernel", KERNEL_SCRIPT_PATH, 64, true};
constexpr Top kStream = {"stream", STREAM_SCRIPT_PATH, 8, false};
INSTANTIATE_TEST_SUITE_P(, EachTop, ::testing::Values(kSmall, kKernel, kStream));
INSTANTIATE_TEST_SUITE_P(, EachMemoryTop, ::testing::Values(kSmall, kKernel));

TEST_P(EachTop, WritesWhatTheCoreGivesIntoABufferOfJustThatSize) {
  for (int job = 0; job < 150; ++job) ASSERT_NO_FATAL_FAILURE(expect_a_job_works()) << job;
  EXPECT_EQ(simulation_.read(Register::kJobs), 150);
}

TEST_P(EachTop, ReportsTheCoresFaultAndRecovers) {
  for (int job = 0; job < 40; ++job) {
    simulation_.set_conditions(rough());
    Script script = random_script(below(60));
    if (job % 4 == 0) script.end(1);  // a fault that comes after the whole output still counts
    script.fail(Status::kBadTag, job);
    for (size_t i = below(700); i > 0; --i) script.write(i);
    const RawResult result = simulation_.run(script.input);
    ASSERT_EQ(result.status, Status::kBadTag);
    ASSERT_EQ(result.error_offset, job);
    ASSERT_NO_FATAL_FAILURE(expect_a_job_works());
  }
  EXPECT_EQ(simulation_.read(Register::kJobs), 40 << 16 | 80);
}

TEST_P(EachTop, RecoversFromAResetAtAnyCycle) {
  for (uint64_t cycle = 0; cycle < 300; cycle += 1 + cycle / 10) {
    rtl::Conditions conditions = rough();
    conditions.reset_at = cycle;
    simulation_.set_conditions(conditions);
    ASSERT_EQ(simulation_.run(random_script(50).repeat(400).end(0).input).status, Status::kReset);
    ASSERT_NO_FATAL_FAILURE(expect_a_job_works());
  }
}

TEST_P(EachTop, AbortsWhenAsked) {
  for (int job = 0; job < 20; ++job) {
    simulation_.set_conditions(rough());
    int polls = job;
    const RawResult result = simulation_.run(random_script(50).repeat(5000).end(0).input,
                                             {.should_abort = [&] { return polls-- == 0; }});
    ASSERT_EQ(result.status, Status::kAborted);
    ASSERT_NO_FATAL_FAILURE(expect_a_job_works());
  }
}

TEST_P(EachTop, WatchdogTimesTheCoreButNotTheBus) {
  const size_t word = GetParam().word_bytes;
  simulation_.set_conditions({.latency = 300, .stalls = 0.9});
  const auto run = [&](const Script& script, uint32_t limit) {
    return simulation_.run(script.input, {.stall_cycles = limit});
  };
  EXPECT_EQ(run(Script(word).write(1).wait(45).repeat(600).end(0), 50).status, Status::kOk);
  EXPECT_EQ(run(Script(word).wait(2000).end(0), 0).status, Status::kOk);
  EXPECT_EQ(run(Script(word).write(1), 50).status, Status::kStalled);
  const RawResult result = run(Script(word).write(1).write(2).wait(60).end(0), 50);
  EXPECT_EQ(result.status, Status::kStalled);
  EXPECT_EQ(result.error_offset, 2 * word);
  expect_a_job_works();
}

TEST_P(EachTop, InterruptStaysUntilItsStatusIsToggled) {
  const rtl::Pin interrupt = simulation_.model().pin("interrupt");
  simulation_.write(Register::kInterruptMask, 1);
  expect_a_job_works();
  EXPECT_EQ(interrupt.get(), 0);
  simulation_.write(Register::kInterruptsOn, 1);
  simulation_.step(5);
  EXPECT_EQ(interrupt.get(), 1);
  simulation_.write(Register::kInterruptStatus, 1);
  simulation_.step(5);
  EXPECT_EQ(interrupt.get(), 0);
}

TEST_P(EachMemoryTop, NeverWritesPastASmallBuffer) {
  for (int job = 0; job < 60; ++job) {
    simulation_.set_conditions(rough());
    const Script script = random_script(below(40)).end(1 + below(GetParam().word_bytes));
    const size_t capacity = job % 2 == 0 ? script.output.size() - 1 : below(script.output.size());
    ASSERT_EQ(simulation_.run(script.input, {.capacity = capacity}).status, Status::kOutputFull);
  }
  expect_a_job_works();
}

TEST_P(EachMemoryTop, GrowsTheBufferUntilTheOutputFits) {
  const size_t word = GetParam().word_bytes;
  const Script script = Script(word).repeat(70'000 / word).end(3);
  EXPECT_EQ(simulation_.run(script.input).output, script.output);
  EXPECT_EQ(simulation_.read(Register::kJobs), 1 << 16 | 2);
}

TEST_P(EachMemoryTop, RefusesAPatchOfAWordNotYetWritten) {
  for (const uint16_t word : {2, 60000}) {
    const Script script = Script(GetParam().word_bytes).repeat(2).patch(word, 1).end(0);
    EXPECT_EQ(simulation_.run(script.input).status, Status::kBadOutput);
  }
}

TEST_P(EachMemoryTop, ReportsBusErrorsAndRecovers) {
  for (int job = 0; job < 40; ++job) {
    const Script script = random_script(1 + below(100)).end(1);
    const size_t size = job % 2 == 0 ? script.input.size() : script.output.size();
    rtl::Conditions conditions = rough();
    (job % 2 == 0 ? conditions.read_error_at : conditions.write_error_at) =
        job < 10 ? size - 1 : below(size);
    simulation_.set_conditions(conditions);
    ASSERT_EQ(simulation_.run(script.input).status,
              job % 2 == 0 ? Status::kReadError : Status::kWriteError);
    ASSERT_NO_FATAL_FAILURE(expect_a_job_works());
  }
}

TEST_P(EachMemoryTop, RefusesABadJobWithoutTouchingMemory) {
  for (const auto& [offset, value] : {std::pair{Register::kInputAddress, 2U},
                                      {Register::kOutputAddress, 1U},
                                      {Register::kInputBytes, 1U << 31},
                                      {Register::kOutputCapacity, 1U << 31}}) {
    expect_a_job_works();
    simulation_.map({});
    simulation_.write(offset, value);
    simulation_.start();
    simulation_.step(10);
    EXPECT_EQ(simulation_.read(Register::kControl) & 7, hardware::kDone | hardware::kIdle);
    EXPECT_EQ(static_cast<Status>(simulation_.read(Register::kStatus)), Status::kBadJob);
  }
}

TEST(Unit, PatchCostsTwoCyclesAtMost) {
  Simulation simulation(KERNEL_SCRIPT_PATH);
  Script plain(64);
  Script patched(64);
  for (int i = 0; i < 10; ++i) {
    plain.repeat(100);
    patched.repeat(100).patch(i * 100, 3);
  }
  EXPECT_LE(simulation.run(patched.end(0).input).cycles.total,
            simulation.run(plain.end(0).input).cycles.total + 2 * 10);
}

TEST(Unit, CountersTellWhoWaited) {
  Simulation simulation(KERNEL_SCRIPT_PATH, {.latency = 200});
  const CycleCounts cycles = simulation.run(Script(64).wait(51).write(1).end(0).input).cycles;
  EXPECT_NEAR(cycles.input_starved, 200, 5);
  EXPECT_EQ(cycles.input_blocked, 50);
  EXPECT_EQ(cycles.input_end, cycles.input_starved + cycles.input_blocked + 3);
  EXPECT_EQ(cycles.output_start, cycles.input_end - 1);
  EXPECT_EQ(cycles.output_starved, cycles.output_start - 1);
  EXPECT_EQ(cycles.output_blocked, 0);
  EXPECT_NEAR(cycles.total, cycles.input_end + 200, 8);

  simulation.set_conditions({.stalls = 0.5});
  EXPECT_GT(simulation.run(Script(64).repeat(3000).end(0).input).cycles.output_blocked, 1000);
}

TEST(Unit, KeepsItsDescriptorDuringAJob) {
  Simulation simulation(KERNEL_SCRIPT_PATH);
  const Script script = Script(64).repeat(500).end(0);
  const RawResult result = simulation.run(script.input, {.should_abort = [&] {
                                            simulation.write(Register::kOutputAddress, 4096);
                                            return false;
                                          }});
  EXPECT_EQ(result.output, script.output);
}

TEST(Simulation, NoticesAnAccessOutsideTheBuffers) {
  Simulation simulation(SMALL_SCRIPT_PATH);
  simulation.write(Register::kInputBytes, 4);
  const auto run = [&] { simulation.start(), simulation.step(10); };
  EXPECT_THAT(run,
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("leaves the job's buffer")));
}

TEST(Action, CopiesEveryLength) {
  Simulation simulation(ACTION_COPY_PATH);
  for (uint32_t size = 0; size < 100'000; size += 1 + size / 128 * 37) {
    simulation.set_conditions({.latency = 5, .stalls = 0.1 * (size % 7), .seed = size});
    const std::vector<std::byte> bytes = noise(size);
    const RawResult result = simulation.run(bytes, {.capacity = size});
    ASSERT_EQ(result.status, Status::kOk);
    ASSERT_EQ(result.output, bytes) << size;
  }
}

TEST(Action, MovesAWordEveryCycle) {
  for (const int latency : {1, 100, 400}) {
    Simulation simulation(ACTION_COPY_PATH, {.latency = latency});
    const uint64_t cycles = simulation.run(noise(1024 * 128)).cycles.total;
    EXPECT_EQ(simulation.run(noise(3072 * 128)).cycles.total, cycles + 2048) << latency;
    RecordProperty("overhead_at_latency_" + std::to_string(latency), cycles - 1024 - 2 * latency);
  }
}

TEST(Action, InterruptIsAPulseThatWaitsForTheLastOnesAnswer) {
  Simulation simulation(ACTION_COPY_PATH);
  const rtl::Model& model = simulation.model();
  const auto pulses = [&] {
    uint64_t count = 0;
    for (int cycle = 0; cycle < 10; ++cycle, simulation.step()) {
      count += model.pin("interrupt").get();
    }
    return count;
  };
  simulation.write(Register::kInterruptHandle, 0x1234);
  simulation.write(Register::kContext, 0x1ff);
  simulation.write(Register::kInterruptsOn, 1);
  simulation.write(Register::kInterruptStatus, 1);
  EXPECT_EQ(pulses(), 1);
  EXPECT_EQ(model.pin("interrupt_src").get(), 0x1234);
  EXPECT_EQ(model.pin("m_axi_host_mem_aruser").get(), 0x1ff);

  simulation.write(Register::kInterruptStatus, 1);
  simulation.write(Register::kInterruptStatus, 1);
  EXPECT_EQ(pulses(), 0);
  model.pin("interrupt_ack").set(1);
  EXPECT_EQ(pulses(), 1);
}

}  // namespace
}  // namespace narrowcast::testing
