// Opening devices, their queues, and devices of other kinds.
#include <thread>

#include "link/on_each_device.h"
#include "narrowcast/link/backend.h"

namespace narrowcast::test {
namespace {

using Devices = OnEachDevice;
NARROWCAST_ON_EACH_DEVICE(Devices);

TEST(Opening, SaysWhatIsMissing) {
  EXPECT_FAILURE(Device("tpu"), "no device 'tpu'; the devices are cpu, cuda");
  EXPECT_FAILURE(Device("cpu:1"), "no device 'cpu:1'");
  if (try_to_open("cuda")) {
    EXPECT_FAILURE(Device("cuda:999"), "numbered 0 to");
    EXPECT_FAILURE(Device("cuda:first"), "no device 'cuda:first'");
  } else {
    EXPECT_FAILURE(Device("cuda"), "install");
  }
}

TEST_P(Devices, RunSubmittedJobsInOrderEvenWhenClosed) {
  std::vector<uint64_t> order;
  const auto note = [&order](auto& chunk) { order.push_back(chunk.shape("x").count()); };
  std::vector<Job> jobs;
  std::vector<uint64_t> expected;
  for (uint64_t count = 1; count <= 20; ++count) {
    jobs.push_back(device->submit(accelerator(Cut::kNone, note),
                                  Input(layout("In")).set("x", pattern(count))));
    expected.push_back(count);
  }
  device.reset();
  EXPECT_EQ(order, expected);
  for (Job& job : jobs) EXPECT_EQ(job.get().layout().name, "Out");
}

TEST_P(Devices, ServeSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (size_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([this, thread] {
      for (size_t round = 0; round < 10; ++round) {
        const std::vector<int32_t> x = pattern(1000 + 100 * thread + round);
        const Input input = Input(layout("In")).set("x", x);
        const JobOptions options = {.threads = 3, .chunk_values = 128};
        const Message output = round % 2 == 0
                                   ? device->run(copy_x_to("z"), input, options)
                                   : device->submit(copy_x_to("z"), input, options).get();
        EXPECT_EQ(array_of(output, "z").unpack<int32_t>(), x);
      }
    });
  }
}

// Like hardware, it takes a message's bytes and writes a message's bytes, and runs no kernel.
class BytesBackend : public link::Backend {
 public:
  std::string description() const override { return "a wire"; }

  Message execute(link::Run& run) override {
    const link::Run::Loan loan(run);
    const std::vector<std::byte> bytes = encode(run.input().to_message());
    run.count({.sent = {.bytes = bytes.size()}});
    return decode(run.output_layout(), bytes);
  }
};

TEST(OtherDevices, ThatTakeOnlyBytesServeTheSameProgram) {
  const Input input = Input(layout("In")).set("x", pattern(800)).set_text("name", "tile");
  Device wire(std::make_unique<BytesBackend>());
  Job job = wire.submit(loopback(layout("In")), input);
  EXPECT_GT(job.stats().sent.bytes, 1100U);
  EXPECT_TRUE(job.get() == Device().run(loopback(layout("In")), input));
}

}  // namespace
}  // namespace narrowcast::test
