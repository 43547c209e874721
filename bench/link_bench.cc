// Jobs, as a user calls them, against the plain copies that they replace.
//
//   link_bench [CHUNK_VALUES...]     other chunk sizes to try beside the device's own choice
#include <cstring>
#include <string>
#include <vector>

#include "narrowcast/link/device.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/threads.h"
#include "narrowcast/schema/schema.h"
#include "race.h"

#ifdef NARROWCAST_HAS_CUDA
#include "narrowcast/link/cuda/chunk.h"
#endif

namespace narrowcast::bench {
namespace {

// A message M whose one field is `type` values.
Schema schema_of(const std::string& type) {
  return Schema::parse(fmt::format("syntax = \"proto3\"; message M {{ {} {} values = 1; }}",
                                   type == "bytes" ? "" : "repeated", type));
}

void small_jobs(Device& device) {
  const Schema schema = schema_of("ap_int<5>");
  const Accelerator echo = loopback(schema.layout("M"));
  const Input input = Input(schema.layout("M")).set("values", std::vector<int32_t>(16, -3));
  require(device.run(echo, input) == input.to_message(), "a small job");
  const std::vector<double> seconds = race({
      [&] { device.run(echo, input); },
      [&] { device.submit(echo, input).get(); },
      [&] { device.run(echo, input, {.timeout = Seconds(10)}); },
  });
  fmt::print(
      "16 values to {} and back: run {:.1f} us, submit {:.1f} us, with a timeout {:.1f} us\n",
      device.description(), seconds[0] * 1e6, seconds[1] * 1e6, seconds[2] * 1e6);
}

#ifdef NARROWCAST_HAS_CUDA

constexpr size_t kBytes = size_t{2} << 30;
constexpr size_t kCount = kBytes / 4;
constexpr size_t kShare = size_t{1} << 20;

// Uniform values from -8 to 7, in steps of 1 / `steps`.
template <class T>
void fill(std::byte* memory, int steps) {
  parallel_for(kCount / kShare, 0, [&](size_t share) {
    T* const values = reinterpret_cast<T*>(memory) + share * kShare;
    uint64_t state = share;
    for (size_t i = 0; i < kShare; ++i) {
      state = state * 6364136223846793005 + 1442695040888963407;
      values[i] = static_cast<T>((state >> 32) * (15 * steps + 1) >> 32) / steps - 8;
    }
  });
}

// Fetches every cache line, on every thread.
void read_all(const std::byte* memory) {
  parallel_for(kBytes / (4 * kShare), 0, [&](size_t share) {
    const std::byte* const begin = memory + share * 4 * kShare;
    for (const std::byte* line = begin; line < begin + 4 * kShare; line += 64) {
      __builtin_prefetch(line + 4096, 0, 2);
      [[maybe_unused]] const std::byte seen = *static_cast<const volatile std::byte*>(line);
    }
  });
}

class LinkRaces {
 public:
  LinkRaces(Device& device, std::vector<uint64_t> other_chunks)
      : device_(device), other_chunks_(std::move(other_chunks)) {}

  void pageable_arrays() {
    fmt::print("\n2 GiB of pageable values, packed on the way and unpacked on the GPU (GB/s)\n");
    fmt::print("{:<26}{:>6}{:>8}{:>11}{:>10}  {}\n", "", "job", "pinned", "host read", "pageable",
               "job / pinned copy");
    fill<int32_t>(pageable_.get(), 1);
    for (const char* type : {"ap_int<8>", "ap_int<5>", "ap_int<4>"}) pageable(DType::kInt32, type);
    fill<float>(pageable_.get(), 4096);
    for (const char* type : {"float8_e4m3fn", "ap_fixed<8,4>", "ap_fixed<6,4>", "mxfp4"}) {
      pageable(DType::kFloat32, type);
    }
  }

  void pinned_arrays() {
    fmt::print("\n2 GiB of pinned values at their full width, against the plain copy\n");
    fmt::print("{:<14}{:>6}  {:<20}{}\n", "", "GB/s", "whole", "cut by rows");
    fill<float>(pinned_.get(), 4096);
    const std::pair<const char*, DType> types[] = {
        {"float", DType::kFloat32},   {"double", DType::kFloat64}, {"fixed32", DType::kUint32},
        {"fixed64", DType::kUint64},  {"bytes", DType::kUint8},    {"ap_int<32>", DType::kInt32},
        {"ap_int<64>", DType::kInt64}};
    for (const auto& [type, dtype] : types) pinned(type, dtype);
  }

  void packed_arrays() {
    fmt::print(
        "\nA pinned PackedArray to int32 values on the GPU, and back, against int32 copies\n");
    fmt::print("{:<14}{:<20}{}\n", "", "there", "back");
    fill<int32_t>(pageable_.get(), 1);
    for (const int width : {4, 5, 12, 20}) packed(width);
  }

 private:
  void copy(void* to, const void* from) const {
    cuda::copy_async(to, from, kBytes);
    cuda::synchronize();
  }

  Accelerator unpacker(DType dtype) const {
    return {.cut = Cut::kRows, .cuda = [this, dtype](CudaChunk& chunk) {
              const MutableArrayRef all(on_gpu_.get(), dtype, kCount);
              chunk.unpack("values", all.slice(chunk.first_row(), chunk.shape("values").count()));
            }};
  }

  void require_on_gpu(const PackedView& expected, DType dtype) const {
    copy(pinned_.get(), on_gpu_.get());
    expected.unpack({check_.get(), dtype, kCount});
    require(std::memcmp(pinned_.get(), check_.get(), kBytes) == 0, to_string(expected.format()));
  }

  void try_other_chunks(const Accelerator& accelerator, const Input& input) {
    if (other_chunks_.empty()) return;
    std::vector<std::function<void()>> jobs;
    jobs.reserve(other_chunks_.size());
    for (const uint64_t values : other_chunks_) {
      jobs.emplace_back([&, values] { device_.run(accelerator, input, {.chunk_values = values}); });
    }
    const std::vector<double> seconds = race(jobs, 5);
    for (size_t i = 0; i < jobs.size(); ++i) {
      fmt::print("    {}: {:.1f}", other_chunks_[i], kBytes / seconds[i] / 1e9);
    }
    fmt::print("\n");
  }

  void pageable(DType dtype, const std::string& type) {
    const Schema schema = schema_of(type);
    const ArrayRef values(pageable_.get(), dtype, kCount);
    const Input input = Input(schema.layout("M")).set("values", values);
    const Accelerator unpack = unpacker(dtype);
    device_.run(unpack, input);
    require_on_gpu(pack(values, parse_format(type)), dtype);

    const std::vector<double> seconds = race({
        [&] { device_.run(unpack, input); },
        [&] { copy(on_gpu_.get(), pinned_.get()); },
        [&] { read_all(pageable_.get()); },
    });
    if (pageable_seconds_ == 0) {
      pageable_seconds_ = race({[&] { copy(on_gpu_.get(), pageable_.get()); }}, 3)[0];
    }
    fmt::print("{:<26}{:>6.1f}{:>8.1f}{:>11.1f}{:>10.1f}  {}\n",
               fmt::format("{} to {}", to_string(dtype), type), kBytes / seconds[0] / 1e9,
               kBytes / seconds[1] / 1e9, kBytes / seconds[2] / 1e9,
               kBytes / pageable_seconds_ / 1e9,
               versus(seconds[1] / seconds[0], std::min(1.5, 0.75 * seconds[1] / seconds[2])));
    try_other_chunks(unpack, input);
  }

  void pinned(const std::string& type, DType dtype) {
    const Schema schema = schema_of(type);
    const Input input =
        Input(schema.layout("M")).set("values", {pinned_.get(), dtype, kBytes / size_of(dtype)});
    // Each chunk is on the GPU when its kernel starts, so the timed kernel has nothing to do.
    const auto gather = [&](CudaChunk& chunk) {
      const Bytes payload = chunk.input("values").parts().payload;
      cuda::copy_async(on_gpu_.get() + chunk.first_row() * size_of(dtype), payload.data(),
                       payload.size(), chunk.stream());
    };
    for (const Cut cut : {Cut::kNone, Cut::kRows}) {
      copy(on_gpu_.get(), pageable_.get());
      device_.run({.cut = cut, .cuda = gather}, input);
      copy(check_.get(), on_gpu_.get());
      require(std::memcmp(check_.get(), pinned_.get(), kBytes) == 0, type);
    }
    const auto idle = [](CudaChunk&) {};
    const std::vector<double> seconds = race({
        [&] { copy(on_gpu_.get(), pinned_.get()); },
        [&] { device_.run({.cut = Cut::kNone, .cuda = idle}, input); },
        [&] { device_.run({.cut = Cut::kRows, .cuda = idle}, input); },
    });
    const auto ratio = [&](double job) {
      return fmt::format("{:.3f}x (0.98){}", seconds[0] / job,
                         seconds[0] / job < 0.98 ? " MISS" : "");
    };
    fmt::print("{:<14}{:>6.1f}  {:<20}{}\n", type, kBytes / seconds[0] / 1e9, ratio(seconds[1]),
               ratio(seconds[2]));
  }

  void packed(int width) {
    const Format format = Format::integer(width, true);
    const Schema schema = schema_of(to_string(format));
    const Layout& layout = schema.layout("M");
    const PackedArray array = device_.pin(pack({pageable_.get(), DType::kInt32, kCount}, format));
    const Input input = Input(layout).set("values", array);
    const Accelerator unpack = unpacker(DType::kInt32);
    const Accelerator fetch = {.output = &layout, .cuda = [&](CudaChunk& chunk) {
                                 chunk.write("values", {on_gpu_.get(), DType::kInt32, kCount});
                               }};
    copy(on_gpu_.get(), check_.get());
    device_.run(unpack, input);
    require_on_gpu(array, DType::kInt32);
    require(device_.run(fetch, Input(layout)) == input.message(), "the way back");

    const std::vector<double> seconds = race({
        [&] { copy(on_gpu_.get(), pinned_.get()); },
        [&] { device_.run(unpack, input); },
        [&] { copy(pinned_.get(), on_gpu_.get()); },
        [&] { device_.run(fetch, Input(layout)); },
    });
    const double target = 0.9 * 32 / width;
    fmt::print("{:<14}{:<20}{}\n", to_string(format), versus(seconds[0] / seconds[1], target),
               versus(seconds[2] / seconds[3], target));
  }

  Device& device_;
  std::vector<uint64_t> other_chunks_;
  std::shared_ptr<std::byte[]> pageable_ = allocate_bytes(kBytes);
  std::shared_ptr<std::byte[]> pinned_ = device_.allocate(kBytes);
  std::shared_ptr<std::byte[]> check_ = device_.allocate(kBytes);
  std::shared_ptr<std::byte[]> on_gpu_ = cuda::allocate_device(kBytes);
  double pageable_seconds_ = 0;
};

#endif

void run([[maybe_unused]] const std::vector<uint64_t>& other_chunks) {
  Device cpu("cpu");
  small_jobs(cpu);
#ifdef NARROWCAST_HAS_CUDA
  if (cuda::device_count() > 0) {
    Device gpu("cuda");
    small_jobs(gpu);
    LinkRaces races(gpu, other_chunks);
    races.pageable_arrays();
    races.pinned_arrays();
    races.packed_arrays();
    return;
  }
#endif
  fmt::print("The other rows need a GPU.\n");
}

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) {
  try {
    std::vector<uint64_t> other_chunks;
    for (int i = 1; i < argc; ++i) other_chunks.push_back(std::stoull(argv[i]));
    narrowcast::bench::run(other_chunks);
  } catch (const std::exception& error) {
    fmt::print(stderr, "link_bench: {}\n", error.what());
    return 1;
  }
}
