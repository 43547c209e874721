// The CPU's codecs on one core, with range checks on, beside memcpy and libprotobuf.
//
//   codec_bench [--target NAME] [--misalign BYTES] [dense] [varint] [convert] [corners] [bare]
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/bare_layout.h"
#include "narrowcast/pack/simd_target.h"
#include "packed_numbers.pb.h"
#include "race.h"

namespace narrowcast::bench {
namespace {

constexpr size_t kSmall = 16 << 10;
constexpr size_t kLarge = 64 << 20;

std::string size_name(size_t count) { return count == kSmall ? "16K" : "64M"; }
int rounds_for(size_t count) { return count == kSmall ? 15 : 3; }

size_t misalignment = 0;  // bytes past a cache line

// Memory from one allocator for us and the peers. Each array starts elsewhere within a page, since
// copying between equal offsets is a slow case of some processors' memcpy.
template <class T>
class Array : public std::span<T> {
 public:
  Array(size_t count, size_t page_offset) : memory_(allocate_bytes(count * sizeof(T) + 2 * kPage)) {
    const size_t skip = (page_offset - reinterpret_cast<uintptr_t>(memory_.get())) % kPage;
    std::span<T>::operator=({reinterpret_cast<T*>(memory_.get() + skip + misalignment), count});
  }

 private:
  static constexpr size_t kPage = 4096;
  std::shared_ptr<std::byte[]> memory_;
};

template <class T>
struct Arrays {
  explicit Arrays(size_t count)
      : values(count, 0),
        back(count, 2048),
        payload(count * (sizeof(T) + 2), 1024),
        scales(count, 3072) {}

  template <class Draw>
  void fill(const Draw& draw) {
    // Far longer than a branch predictor remembers, and much quicker than drawing them all.
    const size_t fresh = std::min<size_t>(values.size(), 1 << 18);
    for (size_t i = 0; i < fresh; ++i) values[i] = static_cast<T>(draw());
    for (size_t i = fresh; i < values.size(); i += fresh)
      std::copy_n(values.begin(), fresh, &values[i]);
  }

  PackedView pack(const Format& format, Encoding encoding = Encoding::kDense) {
    const MutableBytes all(scales);
    return pack_into(values, format, {payload, all.first(all.size() / 2), all.last(all.size() / 2)},
                     {.encoding = encoding, .threads = 1});
  }
  void unpack(const PackedView& packed) { packed.unpack(back, {.threads = 1}); }
  void copy() {
    std::memcpy(static_cast<void*>(back.data()), values.data(), values.size() * sizeof(T));
    asm volatile("" : : : "memory");
  }

  // Checks a sample against the scalar reference, then times memcpy, pack and unpack.
  std::vector<double> time(const Format& format, Encoding encoding = Encoding::kDense) {
    const PackedView packed = pack(format, encoding);
    unpack(packed);
    const ArrayRef before(values), after(back);
    const Format source = format_of(before.dtype);
    for (size_t i = 0; i < values.size(); i += values.size() / 1021) {
      const double value = to_double(before.exact_at(i));
      const double found = to_double(after.exact_at(i));
      const Exact expected = decode(format, encode(format, before.exact_at(i)).code);
      require(format.is_scaled()
                  ? std::abs(found - value) < 1
                  : found == to_double(decode(source, encode(source, expected).code)),
              describe(format));
    }
    return race({[&] { copy(); }, [&] { pack(format, encoding); }, [&] { unpack(packed); }},
                rounds_for(values.size()));
  }

  Array<T> values, back;
  Array<std::byte> payload, scales;
};

void print_heading(const char* title) {
  fmt::print("\n{}\n{:<36} {:>5} {:>7} {:>7} {:<18} {:>7} {:<18}\n", title, "G values/s", "size",
             "memcpy", "pack", "x memcpy (target)", "unpack", "x memcpy (target)");
}

void print_row(const std::string& name, size_t count, const std::vector<double>& seconds,
               double pack_target, double unpack_target) {
  const auto rate = [&](int i) { return static_cast<double>(count) / seconds[i] / 1e9; };
  fmt::print("{:<36} {:>5} {:7.2f} {:7.2f} {:<18} {:7.2f} {:<18}\n", name, size_name(count),
             rate(0), rate(1), versus(seconds[0] / seconds[1], pack_target), rate(2),
             versus(seconds[0] / seconds[2], unpack_target));
  std::fflush(stdout);
}

void dense() {
  print_heading("Dense, from and to int32");
  for (const size_t count : {kSmall, kLarge}) {
    Arrays<int32_t> arrays(count);
    for (int width = 1; width <= 32; ++width) {
      if (count == kLarge && !std::set{1, 5, 8, 12, 16, 20, 27, 32}.contains(width)) continue;
      std::mt19937_64 random(width);
      arrays.fill([&] { return sign_extend(random(), width); });
      const Format format = Format::integer(width, true);
      print_row(to_string(format), count, arrays.time(format), 0.9,
                count == kSmall ? 0.9
                : width <= 16   ? 1.3
                                : 0);
    }
  }
}

void varint() {
  const bool is_avx512 = simd_target() == "AVX3_DL";
  const bool is_avx2 = simd_target() == "AVX2";
  fmt::print(
      "\nVarints, from and to uint32, 16K values. libprotobuf reuses its message and its "
      "buffer.\n");
  fmt::print("{:<12} {:>8} {:>7} {:<18} {:<20} {:>8} {:>7} {:<18}\n", "G values/s", "protobuf",
             "encode", "x (target)", "x with sizes cached", "protobuf", "decode", "x (target)");
  Arrays<uint32_t> arrays(kSmall);
  for (const int width : {5, 12, 20, 28, 32, 0}) {
    std::mt19937_64 random(width);
    // Width 0 stands for skewed values: each length in bits is as likely as any other.
    arrays.fill([&] {
      return random() & low_mask(width != 0 ? width : 1 + static_cast<int>(random() % 24));
    });
    const Format format = Format::integer(width != 0 ? width : 24, false);
    peer::PackedNumbers message, parsed;
    message.mutable_values()->Add(arrays.values.begin(), arrays.values.end());
    std::string wire = message.SerializeAsString();
    const PackedView packed = arrays.pack(format, Encoding::kVarint);
    arrays.unpack(packed);
    const std::string_view ours(reinterpret_cast<const char*>(packed.payload().data()),
                                packed.payload().size());
    require(wire.ends_with(ours) && std::ranges::equal(arrays.back, arrays.values), "varints");

    const int size = static_cast<int>(wire.size());
    const std::vector<double> seconds = race(
        {[&] { (void)message.SerializeToArray(wire.data(), size); },
         [&] {
           (void)message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(wire.data()));
         },
         [&] { arrays.pack(format, Encoding::kVarint); },
         [&] { require(parsed.ParseFromArray(wire.data(), size), "libprotobuf"); },
         [&] { arrays.unpack(packed); }},
        15);
    const auto rate = [&](int i) { return kSmall / seconds[i] / 1e9; };
    const auto target = [&](double avx512, double avx2) {
      return width != 12 && width != 20 ? 0 : is_avx512 ? avx512 : is_avx2 ? avx2 : 0;
    };
    fmt::print("{:<12} {:8.2f} {:7.2f} {:<18} {:<20} {:8.2f} {:7.2f} {:<18}\n",
               width != 0 ? fmt::format("{} bits", width) : "skewed", rate(0), rate(2),
               versus(seconds[0] / seconds[2], target(15, 4)), versus(seconds[1] / seconds[2], 0),
               rate(3), rate(4), versus(seconds[3] / seconds[4], target(10, 3.5)));
  }
}

template <class T>
void fill_with_normals(Arrays<T>& arrays) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  arrays.fill([&] { return normal(random); });
}

void convert() {
  print_heading("Conversions, from and to float32 drawn from a normal distribution");
  for (const size_t count : {kSmall, kLarge}) {
    Arrays<float> arrays(count);
    fill_with_normals(arrays);
    for (const char* type : {"float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "floatx<5,6>",
                             "floatx<8,11>", "ap_fixed<12,4>", "ap_fixed<8,4,AP_RND_CONV,AP_SAT>",
                             "mxfp8_e4m3", "mxfp4", "mxint8", "posit<8,2>", "posit<16,2>"}) {
      const Format format = parse_format(type);
      const bool is_posit = format.family == Family::kPosit;
      const double target = count == kSmall ? (is_posit ? 0.25 : 0.5) : (is_posit ? 0.7 : 0.85);
      print_row(type, count, arrays.time(format), target, target);
    }
  }
}

template <class T>
void corner(const Format& format, Encoding encoding = Encoding::kDense) {
  Arrays<T> arrays(kSmall);
  if constexpr (std::is_integral_v<T>) {
    std::mt19937_64 random(1);
    arrays.fill([&] {
      return sign_extend(random(),
                         std::min<int>(format.width - format.fraction_bits, 8 * sizeof(T)));
    });
  } else {
    fill_with_normals(arrays);
  }
  print_row(fmt::format("{}: {}{}", to_string(dtype_of<T>()), describe(format),
                        encoding == Encoding::kVarint ? ", varint" : ""),
            kSmall, arrays.time(format, encoding), 0, 0);
}

void corners() {
  print_heading("Other sources and scalings");
  const Format int4 = Format::integer(4, true);
  corner<int8_t>(int4);
  corner<int16_t>(Format::integer(11, true));
  corner<int16_t>(Format::integer(11, true), Encoding::kVarint);
  corner<int32_t>(Format::fixed(16, 12, true));
  corner<int64_t>(Format::integer(5, true));
  corner<int64_t>(Format::integer(41, true));
  corner<int64_t>(Format::integer(41, true), Encoding::kVarint);
  corner<int64_t>(Format::integer(64, true), Encoding::kVarint);
  corner<float16>(kFloat8E4m3fn);
  corner<bfloat16>(parse_format("mxfp4"));
  corner<bfloat16>(int4.scaled(Scale::kBlock, 128));
  corner<float>(Format::fixed(12, 4, true), Encoding::kVarint);
  corner<float>(Format::fixed(32, 16, true));
  corner<float>(int4.scaled(Scale::kArray));
  corner<float>(int4.scaled(Scale::kBlock, 32));
  corner<float>(int4.scaled(Scale::kBlock, 128, true));
  corner<double>(kFloat32);
  corner<double>(kFloat8E4m3fn);
  corner<double>(Format::fixed(12, 4, true));
  corner<double>(Format::floating(11, 28));
  corner<double>(Format::posit(32, 2));
  corner<double>(parse_format("mxfp4"));
}

void bare() {
  print_heading("Existing cores' layouts of ap_fixed<12,4>, from and to float32 in rows of 63");
  Arrays<float> arrays(kSmall);
  fill_with_normals(arrays);
  const Format format = Format::fixed(12, 4, true);
  const ArrayRef values(arrays.values.data(), DType::kFloat32, {kSmall / 63, 63});
  const MutableArrayRef back(arrays.back.data(), DType::kFloat32, values.count());
  for (const auto& [name, layout] :
       {std::pair<const char*, BareLayout>{"lanes of 16 bits", {.lane_bits = 16}},
        {"words of 512 bits", {.word_bits = 512}},
        {"rows of whole bytes", {.row_bits = 8}}}) {
    const auto write = [&] { pack_bare(values, format, layout, arrays.payload); };
    const auto read = [&] { unpack_bare(arrays.payload, format, values.shape, layout, back); };
    write();
    read();
    require(std::ranges::equal(pack(values, format).unpack<float>(), arrays.back.first(back.count)),
            name);
    print_row(name, kSmall, race({[&] { arrays.copy(); }, write, read}), 0, 0);
  }
}

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) try {
  using namespace narrowcast;
  std::set<std::string> parts;
  for (int i = 1; i < argc; ++i) {
    if (argv[i] == std::string("--target") && i + 1 < argc) {
      use_simd_target(argv[++i]);
    } else if (argv[i] == std::string("--misalign") && i + 1 < argc) {
      bench::misalignment = std::stoul(argv[++i]) % 64;
    } else {
      parts.insert(argv[i]);
    }
  }
  fmt::print("Measured on one core with {}\n", simd_target());
  if (parts.empty() || parts.contains("dense")) bench::dense();
  if (parts.empty() || parts.contains("varint")) bench::varint();
  if (parts.empty() || parts.contains("convert")) bench::convert();
  if (parts.empty() || parts.contains("corners")) bench::corners();
  if (parts.empty() || parts.contains("bare")) bench::bare();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
