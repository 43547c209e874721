// What only the cuda device has: kernels that run after their launcher has returned.
#include <chrono>

#include "link/cuda_kernels.h"
#include "link/on_each_device.h"

namespace narrowcast::test {
namespace {

class CudaKernels : public ::testing::Test {
 protected:
  void SetUp() override {
    device = try_to_open("cuda");
    if (!device) GTEST_SKIP() << "this machine has no GPU";
  }

  Message multiply(const std::vector<int32_t>& x, int factor, int block_threads = 64) {
    const auto launch = [&](CudaChunk& chunk) {
      multiply_even_places(chunk.input("x"), factor, chunk.output("z", chunk.shape("x")),
                           block_threads, chunk.stream());
    };
    return device->run({.output = &layout("Out"), .cut = Cut::kRows, .cuda = launch},
                       Input(layout("In")).set("x", x), {.chunk_values = 1024});
  }

  void expect_a_job_to_work() {
    const std::vector<int32_t> x = pattern(10001);
    std::vector<int32_t> expected(x.size());
    for (size_t i = 0; i < x.size(); i += 2) expected[i] = -2 * x[i];
    EXPECT_EQ(array_of(multiply(x, -2), "z").unpack<int32_t>(), expected);
  }

  std::optional<Device> device;
};

TEST_F(CudaKernels, WritePackedValuesOverZeros) {
  device->run(copy_x_to("z"), Input(layout("In")).set("x", pattern(10001)), {.chunk_values = 1024});
  expect_a_job_to_work();
}

TEST_F(CudaKernels, ReportAValueThatDoesNotFit) {
  std::vector<int32_t> x(10000, 1);
  x[4444] = x[4446] = x[9000] = 2000;
  EXPECT_FAILURE(multiply(x, 3), "field z, index 4444: 6000");
  expect_a_job_to_work();
}

TEST_F(CudaKernels, ReturnALongArrayWhileTheyPackIt) {
  std::vector<int32_t> x = pattern(9'000'001);
  const auto fetch = [&] {
    const auto launch = [&](CudaChunk& chunk) {
      const std::span<int32_t> values = chunk.scratch<int32_t>(x.size());
      cuda::copy_async(values.data(), x.data(), values.size_bytes(), chunk.stream());
      chunk.write("z", values);
    };
    return device->run({.output = &layout("Out"), .cuda = launch}, Input(layout("In")));
  };
  EXPECT_TRUE(array_of(fetch(), "z").unpack<int32_t>() == x);
  x[8'500'000] = 6000;
  EXPECT_FAILURE(fetch(), "field z, index 8500000: 6000");
  expect_a_job_to_work();
}

TEST_F(CudaKernels, ReportALaunchThatFails) {
  EXPECT_FAILURE(multiply(pattern(10000), 1, 5000), "launching the accelerator's kernel");
  expect_a_job_to_work();
}

TEST_F(CudaKernels, ThatOverrunLeaveTheDeviceToOtherJobs) {
  expect_a_job_to_work();  // since CUDA loads a kernel only when no other is running
  const auto flag = device->allocate(1);
  flag[0] = std::byte{0};
  const auto launch = [flag](CudaChunk& chunk) { wait_for_flag(flag.get(), chunk.stream()); };

  const auto start = std::chrono::steady_clock::now();
  EXPECT_THROW(device->run({.cuda = launch}, Input(layout("In")), {.timeout = Seconds(0.1)}),
               TimeoutError);
  expect_a_job_to_work();
  EXPECT_LT(std::chrono::steady_clock::now() - start, Seconds(4)) << "it waited for the kernel";
  flag[0] = std::byte{1};
}

}  // namespace
}  // namespace narrowcast::test
