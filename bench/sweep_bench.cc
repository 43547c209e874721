// Every family, width, dtype and encoding through pack_into and unpack on one core, ranked by how
// much slower each is, per byte read and written, than its tuned neighbour.
//
//   sweep_bench [--all] [--target NAME] [--size VALUES] [--only TEXT]
//
// Without --all it takes a seeded sample, a smaller one of the larger sizes. --only lists each case
// whose name has the text.
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <random>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/simd_target.h"
#include "race.h"

namespace narrowcast::bench {
namespace {

constexpr double kBound = 4;
constexpr size_t kFew = 10;  // values, whose time is taken as a call's fixed cost
constexpr size_t kRow = 1000;

struct Case {
  Format format;
  DType dtype;
  Encoding encoding = Encoding::kDense;
  bool is_skewed = false;

  std::string name() const {
    return fmt::format("{}, {}, {}, {}", to_string(dtype), describe(format),
                       encoding == Encoding::kDense ? "dense" : "varint",
                       is_skewed ? "skewed" : "uniform");
  }
};

std::vector<Format> every_format() {
  std::vector<Format> formats;
  for (int width = 1; width <= 64; ++width) {
    formats.push_back(Format::integer(width, true));
    formats.push_back(Format::integer(width, false));
    formats.push_back(Format::fixed(width, (width + 1) / 2, true));
    formats.push_back(Format::fixed(width, (width + 1) / 2, width % 2 == 0,
                                    static_cast<Rounding>(width % 7),
                                    static_cast<OverflowMode>(1 + width % 4)));
    const int exponent_bits = std::clamp(width / 3, 2, 11);
    if (width >= 4) formats.push_back(Format::floating(exponent_bits, width - 1 - exponent_bits));
    if (width >= 3 && width <= 32) formats.push_back(Format::posit(width, width % 4));
  }
  for (const char* type :
       {"float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz",
        "float8_e5m2fnuz", "float8_e8m0fnu", "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn",
        "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "mxint8"}) {
    formats.push_back(parse_format(type));
  }
  for (const char* type : {"ap_int<4>", "int8", "ap_int<13>", "ap_int<20>", "float8_e4m3fn"}) {
    const Format element = parse_format(type);
    formats.push_back(element.scaled(Scale::kArray));
    formats.push_back(element.scaled(Scale::kRow, 0, true));
    formats.push_back(element.scaled(Scale::kBlock, 32));
    formats.push_back(element.scaled(Scale::kBlock, 100));
    formats.push_back(element.scaled(Scale::kBlock, 128, true));
  }
  return formats;
}

std::vector<Case> every_case() {
  std::vector<Case> cases;
  for (const Format& format : every_format()) {
    for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
      for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
        if (format.is_mx() && encoding == Encoding::kVarint) continue;
        cases.push_back({format, static_cast<DType>(dtype), encoding, false});
        cases.push_back({format, static_cast<DType>(dtype), encoding, true});
      }
    }
  }
  std::ranges::shuffle(cases, std::mt19937_64(1));
  return cases;
}

// The cases that codec_bench holds to targets: one for each family, and one for varints.
std::vector<Case> tuned_neighbours(const Case& test) {
  const Format& format = test.format;
  const char* const type = format.is_scaled()                  ? "mxfp8_e4m3"
                           : format.family == Family::kInteger ? "ap_int<12>"
                           : format.family == Family::kFixed   ? "ap_fixed<12,4>"
                           : format.family == Family::kPosit   ? "posit<16,2>"
                                                               : "float8_e4m3fn";
  const Format tuned = parse_format(type);
  std::vector<Case> cases = {
      {tuned, tuned == Format::integer(12, true) ? DType::kInt32 : DType::kFloat32}};
  if (test.encoding == Encoding::kVarint) {
    cases.push_back({Format::integer(20, false), DType::kUint32, Encoding::kVarint});
  }
  return cases;
}

// Values that both the dtype and the type hold: evenly spread, or with each size as likely.
std::vector<double> draw(const Case& test, size_t count) {
  const Format source = format_of(test.dtype);
  const Format& format = test.format;
  const double reach = format.is_linear() && !format.is_scaled() ? 1e30 : 1e4;
  const double high = std::min(
      {max_value(source) / 2, format.is_scaled() ? reach : max_value(format) * 0.99, reach});
  const bool has_negatives = source.is_signed && format.is_signed;
  const bool is_whole =
      source.is_linear() || format == Format::integer(format.width, format.is_signed);
  const double least = format.family == Family::kExponent ? 1 : 0;
  const int sizes = static_cast<int>(std::log2(high + 1)) + (is_whole ? 1 : 8);
  std::mt19937_64 random(2);
  std::vector<double> values(count);
  for (double& value : values) {
    const uint64_t bits = random();
    value = high * static_cast<double>(bits >> 11) * 0x1p-53;
    if (test.is_skewed) value *= power_of_two(-static_cast<int>((bits >> 1 & 1023) * sizes >> 10));
    value = std::max(is_whole ? std::trunc(value) : value, least);
    if (has_negatives && (bits & 1) != 0) value = -value;
  }
  return values;
}

struct Timing {
  std::array<double, 2> seconds;  // pack, unpack
  double bytes;
};

class Stopwatch {
 public:
  explicit Stopwatch(size_t most)
      : most_(most + kRow),
        values_(allocate_bytes(8 * most_)),
        back_(allocate_bytes(9 * most_)),
        packed_(allocate_bytes(12 * most_ + 1024)) {}

  Timing time(const Case& test, size_t count) {
    fill(test, count);
    const Shape shape =
        test.format.scale == Scale::kRow && count > kRow ? Shape{count / kRow, kRow} : Shape{count};
    const ArrayRef values(values_.get(), test.dtype, shape);
    const MutableArrayRef back(back_.get() + 2048, test.dtype, count);
    const MutableBytes all(packed_.get() + 1024, 12 * most_);
    const PackedBuffers buffers = {all.first(10 * most_), all.subspan(10 * most_, most_),
                                   all.last(most_)};
    const auto pack = [&] {
      return pack_into(values, test.format, buffers, {.encoding = test.encoding, .threads = 1});
    };
    const PackedView packed = pack();
    // Scaled values are fractions, and a coarse posit can round past the dtype's range.
    const bool may_not_fit = test.format.is_scaled()
                                 ? format_of(test.dtype).is_linear()
                                 : test.format.family == Family::kPosit && test.format.width < 8;
    const Overflow overflow = may_not_fit ? Overflow::kSaturate : Overflow::kError;
    const auto unpack = [&] { packed.unpack(back, {.overflow = overflow, .threads = 1}); };
    unpack();
    check(test, values, ArrayRef(back_.get() + 2048, test.dtype, count));
    return {{least_time(pack), least_time(unpack)},
            static_cast<double>(count * size_of(test.dtype) + packed.payload().size() +
                                packed.scales().size() + packed.offsets().size())};
  }

 private:
  void fill(const Case& test, size_t count) {
    // More than a branch predictor remembers.
    const std::vector<double> fresh = draw(test, std::min<size_t>(count, 1 << 16));
    const size_t size = fresh.size() * size_of(test.dtype);
    pack_into(fresh, format_of(test.dtype), {{values_.get(), size}}, {.threads = 1});
    for (size_t at = size, end = count * size_of(test.dtype); at < end; at += size) {
      std::memcpy(values_.get() + at, values_.get(), std::min(size, end - at));
    }
  }

  static void check(const Case& test, const ArrayRef& before, const ArrayRef& after) {
    const Format source = format_of(test.dtype);
    for (size_t i = 0; i < before.count(); i += before.count() / 101 + 1) {
      const double found = to_double(after.exact_at(i));
      if (test.format.is_scaled()) {
        require(std::abs(found - to_double(before.exact_at(i))) <= 2500, test.name());
        continue;
      }
      const Exact kept = decode(test.format, encode(test.format, before.exact_at(i)).code);
      require(found == to_double(decode(source, encode(source, kept, Overflow::kSaturate).code)),
              test.name());
    }
  }

  // Too many cases for a race's long turns; the least of a few short ones is as steady.
  template <class Call>
  static double least_time(const Call& call) {
    double least = INFINITY;
    for (int turn = 0, calls = 1; turn < 4;) {
      const double start = wall_clock();
      for (int i = 0; i < calls; ++i) call();
      const double seconds = wall_clock() - start;
      if (seconds < 5e-6) {
        calls *= 2;
        continue;
      }
      least = std::min(least, seconds / calls);
      turn += seconds > 0.02 ? 2 : 1;
    }
    return least;
  }

  size_t most_;
  std::shared_ptr<std::byte[]> values_, back_, packed_;
};

struct Result {
  std::string name;
  double slowdown;
  double values_per_second;
};

std::vector<Result> sweep(std::span<const Case> cases, size_t count) {
  // A tuned case does 1,000 values in less time than its fixed cost varies by.
  const size_t tuned_count = std::max<size_t>(count, 8000);
  Stopwatch stopwatch(tuned_count);
  const auto per_byte = [&](const Case& test, size_t length) {
    Timing timing = stopwatch.time(test, length);
    const Timing fixed = stopwatch.time(test, kFew);
    for (size_t way = 0; way < 2; ++way) {
      timing.seconds[way] = (timing.seconds[way] - fixed.seconds[way]) / timing.bytes;
    }
    return timing;
  };
  std::map<std::string, Timing> tuned;
  std::vector<Result> results;
  for (const Case& test : cases) {
    // The neighbours are timed anew now and then, as a shared machine's speed drifts.
    if (results.size() % 128 == 0) tuned.clear();
    std::array<double, 2> usual = {0, 0};
    for (const Case& neighbour : tuned_neighbours(test)) {
      const auto [place, is_new] = tuned.try_emplace(neighbour.name());
      if (is_new) place->second = per_byte(neighbour, tuned_count);
      for (size_t way = 0; way < 2; ++way) {
        usual[way] = std::max(usual[way], place->second.seconds[way]);
      }
    }
    const Timing timing = per_byte(test, count);
    for (size_t way = 0; way < 2; ++way) {
      results.push_back({(way == 0 ? "pack " : "unpack ") + test.name(),
                         timing.seconds[way] / usual[way],
                         static_cast<double>(count) / timing.bytes / timing.seconds[way]});
    }
  }
  std::ranges::sort(results, std::greater(), &Result::slowdown);
  return results;
}

void print_fixed_costs(std::span<const Case> cases) {
  Stopwatch stopwatch(kFew);
  std::vector<double> seconds;
  for (const Case& test : cases) {
    for (const double way : stopwatch.time(test, kFew).seconds) seconds.push_back(way);
  }
  std::ranges::sort(seconds);
  fmt::print("A call on {} values takes {:.0f} ns in the median, and {:.0f} at worst, with {}.\n\n",
             kFew, seconds[seconds.size() / 2] * 1e9, seconds.back() * 1e9, simd_target());
}

void print_summary(size_t count, const std::vector<Result>& results) {
  const auto slow =
      std::ranges::count_if(results, [](const Result& result) { return result.slowdown > kBound; });
  fmt::print("| {} | {} | {:.1f} | {:.1f} | {}{} | {:.1f}: {} |\n", count, results.size(),
             results[results.size() / 2].slowdown, results[results.size() / 100].slowdown, slow,
             slow != 0 ? " MISS" : "", results[0].slowdown, results[0].name);
  std::fflush(stdout);
}

void run(bool takes_all, std::optional<size_t> only_size, const std::optional<std::string>& only) {
  std::vector<Case> cases = every_case();
  if (only) {
    std::erase_if(cases,
                  [&](const Case& test) { return test.name().find(*only) == std::string::npos; });
  } else {
    print_fixed_costs(cases);
    fmt::print(
        "| Values | Cases | Median slowdown | 99th percentile | Over {} (0) | Worst |\n"
        "|---|---|---|---|---|---|\n",
        kBound);
  }
  for (const auto& [count, sample] :
       {std::pair<size_t, size_t>{1000, cases.size()}, {1'000'000, 2500}, {100'000'000, 25}}) {
    if (only_size && count != *only_size) continue;
    const std::vector<Result> results = sweep(
        std::span(cases).first(takes_all ? cases.size() : std::min(sample, cases.size())), count);
    if (!only) {
      print_summary(count, results);
      continue;
    }
    for (const Result& result : results) {
      fmt::print("{:6.1f}x {:7.2f} G values/s  {} {}\n", result.slowdown,
                 result.values_per_second / 1e9, count, result.name);
    }
  }
}

}  // namespace
}  // namespace narrowcast::bench

int main(int argc, char** argv) try {
  bool takes_all = false;
  std::optional<size_t> size;
  std::optional<std::string> only;
  for (int i = 1; i < argc; ++i) {
    const std::string option = argv[i];
    if (option == "--all") {
      takes_all = true;
    } else if (option == "--target" && i + 1 < argc) {
      narrowcast::use_simd_target(argv[++i]);
    } else if (option == "--size" && i + 1 < argc) {
      size = std::stoul(argv[++i]);
    } else if (option == "--only" && i + 1 < argc) {
      only = argv[++i];
    } else {
      throw std::invalid_argument("no option " + option);
    }
  }
  narrowcast::bench::run(takes_all, size, only);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
