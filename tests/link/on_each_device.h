// One suite over every device: a fixture, a schema, and kernels that are written once.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "narrowcast/link/cpu/chunk.h"
#include "narrowcast/link/device.h"
#include "narrowcast/schema/schema.h"

#ifdef NARROWCAST_HAS_CUDA
#include "narrowcast/link/cuda/chunk.h"
#endif

namespace narrowcast::test {

inline const Layout& layout(std::string_view name) {
  static const Schema schema = Schema::parse(R"(
    syntax = "proto3";
    message In {
      repeated ap_uint<11> x = 1;
      repeated ap_int<5> y = 2;
      repeated ap_int<9> sparse = 3 [encoding = VARINT];
      repeated ap_uint<8> octets = 4;
      int32 gain = 5;
      string name = 6;
    }
    message Out {
      repeated ap_int<13> z = 1;
      repeated ap_int<13> sparse = 2 [encoding = VARINT];
      repeated mxfp8_e4m3 blocks = 3;
      repeated ap_int<8> by_row = 4 [scale = ROW];
      repeated ap_int<8> by_array = 5 [scale = ARRAY];
      repeated double plain = 6;
      int64 total = 7;
    }
    message Hit { ap_uint<11> energy = 1; ap_int<5> x = 2; bool is_real = 3; double time = 4; }
    message Hits {
      repeated Hit hits = 1 [encoding = DENSE];
      repeated ap_uint<11> gains = 2;
      repeated mxfp8_e4m3 blocks = 3;
    }
    enum Colour { RED = 0; GREEN = 1; }
    message Tree {
      string name = 1;
      repeated float floats = 2;
      repeated sint64 longs = 3;
      repeated bool flags = 4;
      repeated Colour colours = 5;
      bytes blob = 6;
      repeated ap_int<3> narrow = 7;
      repeated Tree children = 8;
      In in = 9;
    })");
  return schema.layout(name);
}

// Null if the device is missing.
inline std::optional<Device> try_to_open(const std::string& name) {
#ifdef NARROWCAST_HAS_CUDA
  if (name == "cuda" && cuda::device_count() > 0) return Device(name);
#endif
  if (name == "cpu") return Device(name);
  return std::nullopt;
}

class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    device = try_to_open(GetParam());
    if (!device) GTEST_SKIP() << "this build or machine has no " << GetParam() << " device";
  }

  std::optional<Device> device;
};

#define NARROWCAST_ON_EACH_DEVICE(Suite)                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& name) { return name.param; })

// Through these, a test's arithmetic runs on the host while its arrays take the device's way.
template <class T>
std::vector<T> read(CpuChunk& chunk, std::string_view path) {
  return chunk.unpack<T>(path);
}
inline void write(CpuChunk& chunk, std::string_view path, const ArrayRef& values) {
  chunk.write(path, values);
}

#ifdef NARROWCAST_HAS_CUDA
template <class T>
std::vector<T> read(CudaChunk& chunk, std::string_view path) {
  const std::span<T> on_gpu = chunk.unpack<T>(path);
  std::vector<T> values(on_gpu.size());
  cuda::copy_async(values.data(), on_gpu.data(), on_gpu.size_bytes(), chunk.stream());
  cuda::synchronize(chunk.stream());
  return values;
}
inline void write(CudaChunk& chunk, std::string_view path, const ArrayRef& values) {
  const auto on_gpu = chunk.scratch<std::byte>(values.count() * size_of(values.dtype));
  cuda::copy_async(on_gpu.data(), values.data, on_gpu.size(), chunk.stream());
  cuda::synchronize(chunk.stream());
  chunk.write(path, {on_gpu.data(), values.dtype, values.shape});
}
#endif

// From In to Out.
template <class Kernel>
Accelerator accelerator(Cut cut, const Kernel& kernel) {
  Accelerator result{.input = &layout("In"), .output = &layout("Out"), .cut = cut, .cpu = kernel};
#ifdef NARROWCAST_HAS_CUDA
  result.cuda = kernel;
#endif
  return result;
}

// Converts x into the field `output`.
inline Accelerator copy_x_to(const std::string& output, Cut cut = Cut::kRows) {
  return accelerator(cut, [output](auto& chunk) {
    write(chunk, output, {read<float>(chunk, "x"), chunk.shape("x")});
  });
}

// Values of x with a long period.
inline std::vector<int32_t> pattern(size_t count) {
  std::vector<int32_t> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<int32_t>(i * 37 % 2039);
  return values;
}

inline PackedArray array_of(const Message& message, std::string_view name) {
  return message.array(message.field(name));
}

// The text of the Error that `work` throws.
template <class Work>
std::string failure_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no failure";
}

#define EXPECT_FAILURE(work, text) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, failure_of([&] { work; }))

}  // namespace narrowcast::test
