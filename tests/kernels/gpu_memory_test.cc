// A GPU that is out of memory. These fill it, so nothing else may run beside them.
#include <cuda_runtime_api.h>

#include <memory>

#include "kernels/support.h"
#include "narrowcast/kernels/ax/ax.h"
#include "narrowcast/kernels/fft/fft.h"
#include "narrowcast/kernels/gemm/gemm.h"
#include "narrowcast/kernels/heston/heston.h"
#include "narrowcast/link/device.h"
#include "narrowcast/pack/cuda/device_array.h"
#include "narrowcast/schema/schema.h"

namespace narrowcast::kernels {
namespace {

using testing::HasSubstr;

constexpr size_t kMiB = 1 << 20;
const Options kOnGpu = {.device = Device::kCuda};

// Null if there is no room.
std::shared_ptr<void> try_to_take(size_t size) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, size) == cudaSuccess) return {memory, cudaFree};
  cudaGetLastError();
  return nullptr;
}

std::vector<std::shared_ptr<void>> take_all_but(size_t left) {
  const std::shared_ptr<void> spared = try_to_take(left);
  std::vector<std::shared_ptr<void>> taken;
  for (size_t size = size_t{1} << 36; size >= kMiB; size /= 2) {
    while (std::shared_ptr<void> part = try_to_take(size)) taken.push_back(std::move(part));
  }
  return taken;
}

class GpuMemory : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda::device_count() == 0) GTEST_SKIP() << "no GPU";
  }

  // More room lets the work fail at a later allocation. `prepare` runs while there is still room.
  static void check(
      const std::function<Doubles()>& work, const std::function<void()>& prepare = [] {}) {
    prepare();
    const Doubles expected = work();
    int failures = 0;
    for (const size_t left : {0 * kMiB, 6 * kMiB, 20 * kMiB, 40 * kMiB}) {
      SCOPED_TRACE(left);
      prepare();
      try {
        const auto taken = take_all_but(left);
        EXPECT_TRUE(work() == expected);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("out of memory"));
        ++failures;
      }
      EXPECT_TRUE(work() == expected);
    }
    EXPECT_GT(failures, 0);
  }

  static Array random_array(const Shape& shape, const std::string& type = "float32") {
    return array_of(random_values(shape.count(), -1, 1), shape, type);
  }
};

TEST_F(GpuMemory, Codec) {
  const Doubles values = random_values(2 * kMiB, -1, 1);
  const PackedArray packed = pack(values, format_of(DType::kFloat16));
  check([&] { return cuda::DeviceArray::upload(packed).download().unpack<double>(); });
}

TEST_F(GpuMemory, Job) {
  const Schema schema =
      Schema::parse(R"(syntax = "proto3"; message M { repeated float16 x = 1; })");
  const Layout& layout = schema.layout("M");
  const Doubles values = random_values(16 * kMiB, -1, 1);
  std::optional<narrowcast::Device> device;  // a used one would have its buffers
  check(
      [&] {
        const Message back =
            device->run(loopback(layout), narrowcast::Input(layout).set("x", values));
        return back.array(*layout.find(1)).view().unpack<double>();
      },
      [&] { device.emplace("cuda"); });
}

TEST_F(GpuMemory, Gemm) {
  const Array a = random_array({1024, 1024}, "ap_fixed<9,2>");
  check([&] {
    const Array c(format_of(DType::kFloat16), a.shape());
    gemm(a.as_input(), a.as_input(), c, Update::kSet, kOnGpu);
    return values_of(c);
  });
}

TEST_F(GpuMemory, Fft) {
  const Array x = random_array({1024, 1024, 2});
  check([&] {
    const Array y(x.format(), x.shape());
    fft2(x.as_input(), y, {}, kOnGpu);
    return values_of(y);
  });
}

TEST_F(GpuMemory, Cg) {
  const Shape shape = {2048, 8, 8, 8};
  const Array f = array_of(Doubles(shape.count(), 1), shape);
  check([&] {
    const Array x(f.format(), shape);
    return cg(f.as_input(), std::nullopt, {16, 16, 8}, 3, x, kOnGpu).residuals;
  });
}

TEST_F(GpuMemory, Heston) {
  HestonProblem problem;
  problem.assets = {{.spot = 1, .v0 = 0.1, .kappa = 1, .theta = 0.1, .xi = 0.1}};
  problem.strike = problem.maturity = 1;
  problem.paths = 1 << 20;
  check([&] { return Doubles{heston(problem, kOnGpu).price.value}; });
}

TEST_F(GpuMemory, TheCpuRefusesAnArrayOnTheGpu) {
  const Array x = random_array({8, 8, 2});
  const std::shared_ptr<std::byte[]> memory = cuda::allocate_device(x.payload().size());
  const Output there(x.format(), x.shape(), {memory.get(), x.payload().size()});
  EXPECT_THAT(error_from([&] { fft2(there.as_input(), x); }),
              HasSubstr("field x: the CPU cannot read"));
}

}  // namespace
}  // namespace narrowcast::kernels
