// The GPU's codecs beside a device copy, and packed transfers beside a pinned int32 copy.
// Usage: cuda_bench [dense|varint|link [TEXT...]], for one table and its rows that contain a TEXT.
#include <cuda_runtime_api.h>

#include <cmath>
#include <random>
#include <string_view>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cuda/codec.h"
#include "race.h"

namespace narrowcast::bench {
namespace {

constexpr uint64_t kCount = uint64_t{256} << 20;  // far past the L2 cache at any width
constexpr uint64_t kRow = 4096;
constexpr uint64_t kPattern = 64 * kRow;  // values that the CPU makes and checks; then they repeat

struct Case {
  DType dtype;
  Format format;
  size_t skew = 0;  // of the payload from an aligned address, in bytes

  std::string name() const {
    return fmt::format("{:<9}{}{}", to_string(dtype), describe(format),
                       skew != 0 ? ", unaligned" : "");
  }
};

// Uniform over an integer type's codes; for other types, a bell curve within the range.
std::vector<std::byte> make_pattern(const Case& job) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal(0, 0.2);
  const Format& format = job.format;
  const Format holder = format_of(job.dtype);
  std::vector<std::byte> pattern(kPattern * size_of(job.dtype));
  for (uint64_t i = 0; i < kPattern; ++i) {
    const bool is_integer = format.family == Family::kInteger && !format.is_scaled();
    const double reach = format.is_scaled() ? 1 : std::min(max_value(format), 100.0);
    const Exact value = is_integer ? decode(format, random())
                                   : exact(std::clamp(normal(random), -1.0, 1.0) * reach);
    const uint64_t code = encode(holder, value, Overflow::kSaturate).code;
    std::copy_n(reinterpret_cast<const std::byte*>(&code), size_of(job.dtype),
                &pattern[i * size_of(job.dtype)]);
  }
  return pattern;
}

class Bench {
 public:
  void dense(const Case& job) {
    const cuda::PackedView packed = prepare(job, Encoding::kDense);
    const double bytes = value_bytes(job) + sizes_.total();
    const auto seconds = time({[&] { pack(job, Encoding::kDense); }, [&] { unpack(job, packed); },
                               [&] { cuda::copy_async(out_.get(), values_.get(), 4 * kCount); }});
    const double copy = 8.0 * kCount / seconds[2];
    // A scale per array must see every value before it can pack the first.
    const double pack_bytes = bytes + (job.format.scale == Scale::kArray ? value_bytes(job) : 0);
    fmt::print("{:<58}{:>5.0f} {:<18}{:>5.0f} {:<18}{:>5.0f}\n", job.name(),
               pack_bytes / seconds[0] / 1e9, versus(pack_bytes / seconds[0] / copy, 0.85),
               bytes / seconds[1] / 1e9, versus(bytes / seconds[1] / copy, 0.85), copy / 1e9);
  }

  void varint(const Case& job) {
    const cuda::PackedView packed = prepare(job, Encoding::kVarint);
    const auto seconds =
        time({[&] { pack(job, Encoding::kVarint); }, [&] { unpack(job, packed); }});
    const double wire = packed.payload_size() / 1e9;
    fmt::print("{:<34}{:>8.2f}{:>8.0f}{:>8.0f}  {}\n", job.name(), 1e9 * wire / kCount,
               wire / seconds[0], wire / seconds[1], versus(wire / seconds[1] / 200, 1));
  }

  void link(const Case& job) {
    // The plain copies have the first half to themselves, and the packed array the second.
    if (!pinned_) pinned_ = cuda::allocate_pinned(8 * kCount);
    prepare(job, Encoding::kDense);
    const MutableBytes staging(packed_.get(), sizes_.total());
    const PackedBuffers host = sizes_.within({&pinned_[4 * kCount], sizes_.total()});
    const auto down = [&] {
      return codec_.pack_and_download(values(job), job.format, staging, host);
    };
    const PackedView packed = down();
    const auto up = [&] {
      codec_.upload_and_unpack(packed, staging, {out_.get(), job.dtype, kCount});
    };
    cuda::check(cudaMemsetAsync(out_.get(), 0xa5, value_bytes(job)), "filling");
    up();
    check_values(job);
    const auto seconds =
        time({up, [&] { cuda::copy_async(out_.get(), pinned_.get(), 4 * kCount); }, down,
              [&] { cuda::copy_async(pinned_.get(), values_.get(), 4 * kCount); }},
             1, 3);
    const double target = 0.9 * 4 * kCount / sizes_.total();
    fmt::print("{:<34}{:<22}{:>6.1f}   {:<22}{:>6.1f}\n", job.name(),
               versus(seconds[1] / seconds[0], target), 4 * kCount / seconds[1] / 1e9,
               versus(seconds[3] / seconds[2], target), 4 * kCount / seconds[3] / 1e9);
  }

 private:
  static size_t value_bytes(const Case& job) { return kCount * size_of(job.dtype); }
  ArrayRef values(const Case& job) const {
    return {values_.get(), job.dtype, {kCount / kRow, kRow}};
  }

  cuda::PackedView pack(const Case& job, Encoding encoding) {
    return codec_.pack_into(values(job), job.format,
                            sizes_.within({&packed_[job.skew], sizes_.total()}), {encoding});
  }

  void unpack(const Case& job, const cuda::PackedView& packed) {
    codec_.unpack(packed, {out_.get(), job.dtype, kCount});
  }

  // Fills the values, packs and unpacks them once, and compares both results with the CPU's.
  cuda::PackedView prepare(const Case& job, Encoding encoding) {
    const std::vector<std::byte> pattern = make_pattern(job);
    cuda::copy_async(values_.get(), pattern.data(), pattern.size());
    for (size_t done = pattern.size(); done < value_bytes(job); done *= 2) {
      cuda::copy_async(&values_[done], values_.get(), done);
    }
    expected_ = narrowcast::pack({pattern.data(), job.dtype, {kPattern / kRow, kRow}}, job.format,
                                 {encoding});
    sizes_ = cuda::max_packed_sizes(job.format, job.dtype, values(job).shape, encoding);
    sizes_.payload = expected_.payload().size() * (kCount / kPattern);
    const cuda::PackedView packed = pack(job, encoding);
    check_ends(packed.parts().payload, expected_.payload(), job);
    cuda::check(cudaMemsetAsync(out_.get(), 0xa5, value_bytes(job)), "filling");
    unpack(job, packed);
    check_values(job);
    return packed;
  }

  void check_values(const Case& job) {
    std::vector<std::byte> unpacked(kPattern * size_of(job.dtype));
    expected_.unpack({unpacked.data(), job.dtype, kPattern});
    check_ends({out_.get(), value_bytes(job)}, unpacked, job);
  }

  void check_ends(Bytes on_gpu, Bytes expected, const Case& job) {
    for (const Bytes end : {on_gpu.first(expected.size()), on_gpu.last(expected.size())}) {
      std::vector<std::byte> found(end.size());
      cuda::copy_async(found.data(), end.data(), end.size());
      codec_.check();
      require(std::ranges::equal(found, expected), job.name());
    }
  }

  // Seconds per call. Calls are queued in batches, so that the wait at the end counts for little.
  std::vector<double> time(std::vector<std::function<void()>> contenders, int batch = 4,
                           int rounds = 5) {
    for (auto& contender : contenders) {
      contender = [this, batch, call = contender] {
        for (int i = 0; i < batch; ++i) call();
        codec_.check();
      };
    }
    std::vector<double> seconds = race(contenders, rounds, 0);
    for (double& each : seconds) each /= batch;
    return seconds;
  }

  cuda::Codec codec_;
  std::shared_ptr<std::byte[]> values_ = cuda::allocate_device(8 * kCount);
  std::shared_ptr<std::byte[]> packed_ = cuda::allocate_device(10 * kCount);
  std::shared_ptr<std::byte[]> out_ = cuda::allocate_device(8 * kCount);
  std::shared_ptr<std::byte[]> pinned_;
  PackedSizes sizes_;
  PackedArray expected_;
};

std::vector<Case> integers_and(std::initializer_list<int> widths, const std::vector<Case>& others) {
  std::vector<Case> cases;
  for (const int width : widths) cases.push_back({DType::kInt32, Format::integer(width, true)});
  cases.insert(cases.end(), others.begin(), others.end());
  return cases;
}

std::vector<Case> dense_cases() {
  std::vector<Case> cases = integers_and({1, 2, 3, 4, 5, 7, 8, 9, 11, 12, 16, 17, 20, 24, 31, 32},
                                         {{DType::kInt32, Format::integer(5, true), 3},
                                          {DType::kInt32, Format::integer(16, true), 3}});
  for (const char* type :
       {"ap_int<6>", "ap_fixed<12,4>", "ap_fixed<8,2,AP_RND,AP_SAT>", "float16", "bfloat16",
        "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "floatx<5,6>", "posit<8,1>",
        "posit<16,2>", "mxfp8_e4m3", "mxfp4", "mxint8"}) {
    cases.push_back({DType::kFloat32, parse_format(type)});
  }
  const Format int4 = Format::integer(4, true);
  for (const Format& format :
       {int4.scaled(Scale::kBlock, 128), int4.scaled(Scale::kBlock, 100, true),
        int4.scaled(Scale::kRow), int4.scaled(Scale::kBlock, 768), int4.scaled(Scale::kArray)}) {
    cases.push_back({DType::kFloat32, format});
  }
  cases.insert(cases.end(), {{DType::kBfloat16, parse_format("float8_e4m3fn")},
                             {DType::kBfloat16, parse_format("mxfp4")},
                             {DType::kFloat16, parse_format("ap_fixed<8,2>")},
                             {DType::kFloat16, int4.scaled(Scale::kBlock, 128)},
                             {DType::kInt8, int4},
                             {DType::kUint16, parse_format("ap_uint<11>")},
                             {DType::kInt64, parse_format("ap_int<12>")},
                             {DType::kInt64, parse_format("ap_int<47>")},
                             {DType::kFloat64, parse_format("ap_fixed<24,8>")},
                             {DType::kFloat64, parse_format("floatx<8,15>")},
                             {DType::kFloat64, Format::integer(16, true).scaled(Scale::kRow)}});
  return cases;
}

void run(const std::vector<std::string_view>& words) {
  cudaDeviceProp gpu{};
  cuda::check(cudaGetDeviceProperties(&gpu, 0), "asking for the GPU's name");
  fmt::print("{}, {}M values, range checks on (measured)\n", gpu.name, kCount >> 20);
  Bench bench;
  const auto table = [&](std::string_view name, const std::string& heading,
                         const std::vector<Case>& cases, void (Bench::*row)(const Case&)) {
    if (!words.empty() && words[0] != name) return;
    fmt::print("\n{}\n", heading);
    for (const Case& job : cases) {
      const auto names_it = [&](std::string_view text) {
        return job.name().find(text) != std::string::npos;
      };
      if (words.size() < 2 || std::any_of(words.begin() + 1, words.end(), names_it))
        (bench.*row)(job);
    }
  };
  table("dense",
        fmt::format("{:<58}{:<24}{:<24}{}", "Dense: GB/s read and written", " pack", " unpack",
                    " copy"),
        dense_cases(), &Bench::dense);
  table("varint",
        fmt::format("{:<34}{:>8}{:>8}{:>8}  {}", "Varint: GB/s of wire bytes", "B/value", "encode",
                    "decode", "of 200"),
        integers_and({5, 12, 20, 32}, {{DType::kInt64, Format::integer(64, true)},
                                       {DType::kFloat32, parse_format("ap_fixed<12,4>")}}),
        &Bench::varint);
  table("link",
        fmt::format("{:<34}{:<22}{:>6}   {:<22}{:>6}", "Pinned, beside int32 and its GB/s",
                    "to the GPU", "copy", "back", "copy"),
        integers_and({1, 2, 5, 8, 12, 20}, {{DType::kFloat32, parse_format("mxfp4")}}),
        &Bench::link);
}

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (narrowcast::cuda::device_count() == 0) {
    fmt::print("No GPU: nothing was measured.\n");
    return 0;
  }
  narrowcast::bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
