#include "narrowcast/suggest/suggest.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast {
namespace {

const Bound kBounds[] = {{},
                         {.max_error = 0.01},
                         {.max_error = 3},
                         {.max_relative_error = 0.02},
                         {.min_snr_db = 25},
                         {.max_error = 0.5, .min_snr_db = 70}};

template <class T>
std::vector<T> generate(size_t count, const std::function<double(size_t, double)>& from_noise) {
  std::mt19937_64 random(count);
  std::normal_distribution<double> normal;
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(from_noise(i, normal(random)));
  return values;
}

// The oracle packs and unpacks the whole array, and compares one value at a time.
template <class T, class Unpacked>
Errors errors_as(const std::vector<T>& values, const PackedArray& packed) {
  const std::vector<Unpacked> results = packed.unpack<Unpacked>({Overflow::kNative});
  Errors errors;
  long double signal = 0, noise = 0;
  const T* from = values.data();
  for (const Unpacked *to = results.data(), *end = to + results.size(); to != end; ++to) {
    const long double value = *from++, result = *to;
    if (std::isfinite(value)) signal += value * value;
    if (std::isnan(value) && std::isnan(result)) continue;
    errors.is_exact &= value == result && std::signbit(value) == std::signbit(result);
    if (value == result) continue;
    const double error = std::isfinite(value - result) ? std::abs(value - result) : INFINITY;
    errors.max_error = std::max(errors.max_error, error);
    errors.max_relative_error =
        std::max<double>(errors.max_relative_error, error / std::abs(static_cast<double>(value)));
    noise += static_cast<long double>(error) * error;
  }
  if (noise != 0) errors.snr_db = static_cast<double>(10 * std::log10(signal / noise));
  return errors;
}

template <class T>
bool is_within(const Bound& bound, const std::vector<T>& values, const PackedArray& packed) {
  const bool has_float32 =
      packed.format().is_scaled() && holds_exactly(DType::kFloat32, format_of(dtype_of<T>()));
  return bound.admits(errors_as<T, double>(values, packed)) &&
         (!has_float32 || bound.admits(errors_as<T, float>(values, packed)));
}

// Checks all that a suggestion claims.
template <class T>
Suggestion checked(const std::vector<T>& values, const Bound& bound, const Shape& shape) {
  const Suggestion found = suggest({values, shape}, bound);
  SCOPED_TRACE(describe(found.format) + " for " + describe(bound));
  const PackedArray packed = pack({values, shape}, found.format, {found.encoding});
  EXPECT_EQ(found.sizes.total(), packed.size_bytes());
  EXPECT_TRUE(is_within(bound, values, packed));
  const Errors errors = errors_as<T, double>(values, packed);
  EXPECT_EQ(found.errors.is_exact, errors.is_exact);
  EXPECT_GE(found.errors.max_error, errors.max_error);
  if (!found.format.is_scaled() || std::is_same_v<T, double>) {
    EXPECT_EQ(found.errors.max_error, errors.max_error);
    EXPECT_EQ(found.errors.max_relative_error, errors.max_relative_error);
    EXPECT_FLOAT_EQ(found.errors.snr_db, errors.snr_db);
  }
  return found;
}

template <class T>
std::string type_for(const std::vector<T>& values, const Bound& bound = {}) {
  const Suggestion found = checked(values, bound, values.size());
  return describe(found.format) + (found.encoding == Encoding::kVarint ? " varint" : "");
}

// What docs/suggest.md says is searched, as far as the arrays below have a use for it.
std::vector<Format> every_type() {
  std::vector<Format> types;
  const auto add = [&](const Format& format, bool may_be_scaled) {
    types.push_back(format);
    for (const bool offset : {false, true}) {
      if (!may_be_scaled) break;
      types.push_back(format.scaled(Scale::kArray, 0, offset));
      types.push_back(format.scaled(Scale::kRow, 0, offset));
      for (const int block : {8, 16, 32})
        types.push_back(format.scaled(Scale::kBlock, block, offset));
    }
  };
  for (const auto& [name, format] : kNamedFormats)
    add(format, !format.is_mx() && format.width <= 8 && format.family == Family::kFloat);
  for (int width = 1; width <= 32; ++width) {
    for (const bool is_signed : {false, true}) {
      add(Format::integer(width, is_signed), true);
      for (int i = -4; i <= 24; ++i) add(Format::fixed(width, i, is_signed, AP_RND_CONV), false);
    }
    for (int e = 2; e <= 11 && e + 1 < width; ++e) add(Format::floating(e, width - 1 - e), e <= 6);
    for (int es = 0; es <= 5 && width >= 2; ++es) add(Format::posit(width, es), es <= 3);
  }
  return types;
}

template <class T>
void expect_nothing_smaller(const std::function<double(size_t, double)>& from_noise) {
  static const std::vector<Format> kTypes = every_type();
  const Shape shape = {4, 40};
  const std::vector<T> values = generate<T>(shape.count(), from_noise);
  std::vector<size_t> sizes;
  for (const Bound& bound : kBounds) sizes.push_back(checked(values, bound, shape).sizes.total());
  const size_t largest = *std::ranges::max_element(sizes);
  for (const Format& format : kTypes) try {
      size_t size = Packer({values, shape}, format).sizes().total();
      if (format.width > 8) {
        size = std::min(size, Packer({values, shape}, format, {Encoding::kVarint}).sizes().total());
      }
      if (size >= largest) continue;
      const PackedArray packed = pack({values, shape}, format);
      const Errors errors = errors_as<T, double>(values, packed);
      for (size_t i = 0; i < sizes.size(); ++i) {
        if (size >= sizes[i] || !kBounds[i].admits(errors)) continue;
        EXPECT_FALSE(is_within(kBounds[i], values, packed))
            << describe(format) << " takes " << size << " bytes, not " << sizes[i] << ", for "
            << describe(kBounds[i]);
      }
    } catch (const Error&) {
      // The type cannot take these values.
    }
}

TEST(BruteForce, FindsNothingSmallerForWeights) {
  expect_nothing_smaller<float>([](size_t, double noise) { return 0.05 * noise; });
}

TEST(BruteForce, FindsNothingSmallerForRowsOfUnlikeSizes) {
  expect_nothing_smaller<float>(
      [](size_t i, double noise) { return std::ldexp(noise, i / 40 * 4); });
}

TEST(BruteForce, FindsNothingSmallerFarFromZero) {
  expect_nothing_smaller<float>([](size_t i, double noise) { return 101325 + i + noise; });
}

TEST(BruteForce, FindsNothingSmallerForSkewedCounts) {
  expect_nothing_smaller<int32_t>([](size_t, double noise) { return std::exp(4 * noise); });
}

TEST(BruteForce, FindsNothingSmallerForSparseValues) {
  expect_nothing_smaller<float>(
      [](size_t i, double noise) { return i % 7 == 0 ? 900 * noise : 0; });
}

TEST(Suggest, FindsTheTypeThatMadeTheValues) {
  const std::vector<float> noise = generate<float>(3000, [](size_t, double x) { return x; });
  for (const char* name : {"ap_fixed<7,3,AP_RND_CONV>", "floatx<3,6>", "posit<9,1>", "mxfp4"}) {
    const PackedArray packed = pack(noise, parse_format(name));
    EXPECT_LE(checked(packed.unpack<float>(), {}, noise.size()).sizes.total(), packed.size_bytes());
  }
}

TEST(Suggest, KeepsSpecialValues) {
  EXPECT_EQ(type_for<float>({0, 1, 2, 3}), "ap_uint<2>");
  EXPECT_EQ(type_for<float>({-0.0, 1, 2, 3}), "float4_e2m1fn");
  EXPECT_EQ(type_for<float>({-0.0, 1, 2, 3}, {.max_error = 0}), "ap_uint<2>");
  EXPECT_EQ(type_for<float>({NAN, NAN}), "posit<2,0>");
  for (const Bound& bound : kBounds) {
    EXPECT_EQ(type_for<float>({-INFINITY, NAN, 1}, bound), "floatx<2,1>");
    type_for<double>({0x1p-1074, -0x1.fffffffffffffp1023, 0}, bound);
    type_for<float>({0x1p-149, 0x1.fffffep127, -0x1.fffffep127}, bound);
  }
}

TEST(Suggest, HandlesEmptyAndConstantArrays) {
  EXPECT_EQ(type_for<float>({}), "float32");
  EXPECT_EQ(type_for(std::vector<double>(100, 0)), "ap_uint<1>");
  EXPECT_EQ(type_for(std::vector<int64_t>(100, -1)), "ap_int<1>");
  EXPECT_EQ(type_for(std::vector<double>(100, 0.1)), "ap_uint<1> scaled per array");
}

TEST(Suggest, MeasuresNoiseWhoseSquareNoDoubleHolds) {
  for (const double size : {1e-250, 1e250}) {
    const auto values = generate<double>(500, [&](size_t, double noise) { return size * noise; });
    EXPECT_LT(checked(values, {.min_snr_db = 30}, values.size()).errors.snr_db, 37);
  }
}

TEST(Suggest, TellsLongIntegersApart) {
  const std::vector<uint64_t> top = {~uint64_t{0}, ~uint64_t{0} - 1, ~uint64_t{0} - 5};
  EXPECT_EQ(describe(suggest(top).format), "ap_uint<64>");
  EXPECT_EQ(describe(suggest(std::vector<int64_t>{INT64_MIN, INT64_MAX}).format), "ap_int<64>");
  const std::vector<int64_t> times = {(int64_t{1} << 60) + 1, (int64_t{1} << 60) + 1007};
  const Suggestion near = suggest(times, {.max_error = 1});
  EXPECT_EQ(describe(near.format), "ap_ufixed<57,61,AP_RND_CONV>");
  EXPECT_EQ(near.errors.max_error, 1);
  EXPECT_EQ(pack(times, near.format).unpack<int64_t>(), (std::vector{times[0] - 1, times[1] + 1}));
}

TEST(Suggest, FindsTheOneValueThatNoSampleHas) {
  auto values = generate<float>(300'000, [](size_t i, double) { return i % 200; });
  values[234'567] = 77.125;
  EXPECT_EQ(type_for(values), "ap_ufixed<11,8,AP_RND_CONV>");
}

TEST(Suggest, HoldsItsBoundOnLongArraysWithAnyThreads) {
  const Shape shape = {53, 5001};
  const auto values = generate<float>(shape.count(), [](size_t i, double noise) {
    return (i % 9973 == 0 ? 8 : 1) * noise * std::ceil((i + 1) / 5001.0);
  });
  for (const Bound& bound : {kBounds[1], kBounds[3], kBounds[4]}) {
    const Suggestion found = checked(values, bound, shape);
    const Suggestion alone = suggest({values, shape}, bound, {.threads = 1});
    EXPECT_EQ(alone.format, found.format);
    EXPECT_EQ(alone.errors.snr_db, found.errors.snr_db);
  }
}

TEST(Suggest, ScalesLongRowsAsThePackerDoes) {
  const Shape shape = {5, 4500};
  const auto values = generate<double>(shape.count(), [](size_t i, double) {
    return 1e6 * std::floor(i / 4500.0) + 0.37 * (i * 7919 % 101);
  });
  EXPECT_EQ(checked(values, kBounds[1], shape).format.scale, Scale::kRow);
}

TEST(Suggest, RefusesABoundThatMeansNothing) {
  const std::vector<float> values = {1};
  EXPECT_THROW(suggest(values, {.max_error = -1}), Error);
  EXPECT_THROW(suggest(values, {.max_relative_error = INFINITY}), Error);
  EXPECT_THROW(suggest(values, {.min_snr_db = NAN}), Error);
}

}  // namespace
}  // namespace narrowcast
