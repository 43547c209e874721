#include "narrowcast/kernels/gemm/gemm.h"

#include <cmath>

#include "kernels/support.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::kernels {
namespace {

using testing::HasSubstr;

void on_cpu_and_cuda(const std::function<void(Options)>& check) { on_each_device(check, false); }

// Whole numbers, so that every order of summing gives the same result.
PackedArray whole_numbers(const Shape& shape, const std::string& type, int low = -8, int high = 7) {
  Doubles values = random_values(shape.count(), low - 0.49, high + 0.49);
  for (double& value : values) value = std::round(value);
  return array_of(values, shape, type).packed();
}

// All of c's array as gemm should leave it.
Doubles triple_loop(const Matrix& a, const Matrix& b, const OutputMatrix& c, int product = 1,
                    int old = 0) {
  const Doubles left = values_of(a.values);
  const Doubles right = values_of(b.values);
  Doubles result = values_of(c.values);
  for (uint64_t i = 0; i < c.at.rows; ++i) {
    for (uint64_t j = 0; j < c.at.columns; ++j) {
      const double* const row = &left[a.at.index(i, 0)];
      const double* const column = &right[b.at.index(0, j)];
      double sum = 0;
      for (int64_t k = 0; k < static_cast<int64_t>(a.at.columns); ++k)
        sum += row[k * a.at.column_stride] * column[k * b.at.row_stride];
      double& entry = result[c.at.index(i, j)];
      entry = old * entry + product * sum;
    }
  }
  return result;
}

void expect_product(const Matrix& a, const Matrix& b, const OutputMatrix& c, DType sum,
                    double tolerance = 0, int threads = 0) {
  const Doubles expected = triple_loop(a, b, c);
  const Array before(c.values.as_input(), c.values.format());
  on_cpu_and_cuda([&](Options options) {
    options.threads = threads;
    copy_values(before.as_input(), c.values);
    EXPECT_EQ(gemm(a, b, c, Update::kSet, options).compute, sum);
    EXPECT_LE(error_of(values_of(c.values), expected), tolerance);
  });
}

Array zeros(const Shape& shape, const std::string& type) { return {parse_format(type), shape}; }

struct Types {
  std::string a, b, c;
  DType sum;
};

const Types kTileTypes[] = {{"float64", "float64", "float64", DType::kFloat64},
                            {"float32", "float32", "float32", DType::kFloat32},
                            {"float16", "float16", "float32", DType::kFloat32},
                            {"bfloat16", "bfloat16", "float32", DType::kFloat32},
                            {"int16", "int16", "ap_int<32>", DType::kInt32},
                            {"int8", "int8", "ap_int<32>", DType::kInt32},
                            {"ap_int<4>", "ap_int<4>", "ap_int<32>", DType::kInt32}};

TEST(Gemm, TakesAnyShapeAndTranspose) {
  for (const Types& types : kTileTypes) {
    for (const auto& [m, n, k] : {std::array<uint64_t, 3>{1, 1, 1},
                                  {2, 3, 5},
                                  {19, 70, 37},
                                  {35, 5, 67},
                                  {3, 130, 9},
                                  {1, 21, 33},
                                  {21, 1, 33}}) {
      for (int turned = 0; turned < 8; ++turned) {
        SCOPED_TRACE(testing::Message()
                     << types.a << " " << m << " x " << n << " x " << k << ", " << turned);
        const PackedArray a = whole_numbers(turned & 1 ? Shape{k, m} : Shape{m, k}, types.a);
        const PackedArray b = whole_numbers(turned & 2 ? Shape{n, k} : Shape{k, n}, types.b);
        const Array c = zeros(turned & 4 ? Shape{n, m} : Shape{m, n}, types.c);
        expect_product(turned & 1 ? Matrix(a).transposed() : Matrix(a),
                       turned & 2 ? Matrix(b).transposed() : Matrix(b),
                       turned & 4 ? OutputMatrix(c).transposed() : OutputMatrix(c), types.sum);
      }
    }
  }
}

TEST(Gemm, CrossesItsBlocks) {
  for (const Types& types : {kTileTypes[0], Types{"uint8", "int8", "ap_int<32>", DType::kInt32},
                             Types{"float16", "ap_int<5>", "ap_int<21>", DType::kFloat32}}) {
    for (const auto& [m, n, k] :
         {std::array<uint64_t, 3>{2, 3, 8300}, {2100, 2, 3}, {2, 2200, 3}, {2, 270, 270}}) {
      SCOPED_TRACE(testing::Message() << types.a << " " << m << " x " << n << " x " << k);
      expect_product(whole_numbers({m, k}, types.a, 0), whole_numbers({k, n}, types.b),
                     zeros({m, n}, types.c), types.sum, 0, 3);
    }
  }
  expect_product(whole_numbers({2, 2048}, "int8"),
                 Matrix(whole_numbers({300, 2048}, "int8")).transposed(),
                 zeros({2, 300}, "ap_int<32>"), DType::kInt32);
}

TEST(Gemm, TakesFewRowsAgainstAWidePlainMatrix) {
  const PackedArray a = whole_numbers({3, 100}, "float32");
  const PackedArray b = whole_numbers({100, 301}, "float32");
  expect_product(a, b, zeros({3, 301}, "float32"), DType::kFloat32);
  expect_product(a, Matrix(b.reshaped({301, 100})).transposed(), zeros({3, 301}, "float32"),
                 DType::kFloat32);
}

TEST(Gemm, TakesThinProductsByRowsAndByColumns) {
  for (const Types& types : {kTileTypes[0], kTileTypes[1], kTileTypes[5]}) {
    for (const auto& [m, n, k] : {std::array<uint64_t, 3>{301, 3, 3},
                                  {3, 301, 3},
                                  {3, 3, 4200},
                                  {270, 2, 70},
                                  {270, 19, 70}}) {
      SCOPED_TRACE(testing::Message() << types.a << " " << m << " x " << n << " x " << k);
      const PackedArray a = whole_numbers({m, k}, types.a);
      const PackedArray b = whole_numbers({k, n}, types.b);
      // The rows after the block must stay as they are.
      const Array c(whole_numbers({m + 9, n}, types.c), parse_format(types.c));
      const OutputMatrix block = OutputMatrix(c).block(1, 0, m, n);
      expect_product(a, b, block, types.sum, 0, 3);
      expect_product(Matrix(a.reshaped({k, m})).transposed(),
                     Matrix(b.reshaped({n, k})).transposed(), block, types.sum, 0, 1);
    }
  }
}

// It has a spare value at the end.
PackedArray storage_for(const Placement& at, const std::string& type) {
  return whole_numbers(at.index(at.rows - 1, at.columns - 1) + 2, type);
}

// By rows or by columns, with `gap` values after each, and a spare one before the first.
Placement laid_out(uint64_t rows, uint64_t columns, bool is_turned, uint64_t gap) {
  if (is_turned) return laid_out(columns, rows, false, gap).transposed();
  return {rows, columns, static_cast<int64_t>(columns + gap), 1, 1};
}

TEST(Gemm, TakesLongThinFloatsInEveryLayout) {
  std::vector<std::array<uint64_t, 3>> sizes = {{17, 530, 35}, {2, 3, 33'000}};
  for (uint64_t few = 1; few <= 9; ++few) {
    const uint64_t other = few == 9 ? 16 : 10 - few;
    sizes.push_back({few, 512 + few * 9, other});
    sizes.push_back({few, other, 512 + few * 9});
  }
  int update = 0;
  for (const std::string type : {"float32", "float64"}) {
    for (const auto& [m, n, k] : sizes) {
      for (int layout = 0; layout < (m * n * k > 100'000 ? 2 : 6); ++layout) {
        SCOPED_TRACE(testing::Message() << type << m << " x " << n << " x " << k << ", " << layout);
        const uint64_t gap = layout / 4;
        const Placement in_a = laid_out(m, k, layout % 2 == 1, gap);
        const Placement in_b = laid_out(k, n, layout / 2 == 1 || layout == 5, gap);
        const Placement in_c = laid_out(m, n, layout % 2 == 1, gap);
        const PackedArray a = storage_for(in_a, type);
        const PackedArray b = storage_for(in_b, type);
        const PackedArray old = storage_for(in_c, type);
        const auto signs = static_cast<Update>(update++ % 7 % 6);
        const Doubles expected = triple_loop({a, in_a}, {b, in_b}, {Array(old, old.format()), in_c},
                                             product_sign(signs), old_sign(signs));
        on_cpu_and_cuda([&](Options options) {
          const Array c(old, old.format());
          options.threads = 1 + update % 5;
          if (update % 4 == 0) {
            gemm({b, in_b.transposed()}, {a, in_a.transposed()}, {c, in_c.transposed()}, signs,
                 options);
          } else {
            gemm({a, in_a}, {b, in_b}, {c, in_c}, signs, options);
          }
          EXPECT_EQ(error_of(values_of(c), expected), 0);
        });
      }
    }
  }
}

TEST(Gemm, UnpacksAnyType) {
  const auto packed = [](const Shape& shape, const std::string& type) {
    const Doubles values = random_values(shape.count(), -1, 1);
    return pack(ArrayRef(values, shape), parse_format(type));
  };
  for (const std::string type : {"mxfp4", "posit<9,1>", "ap_fixed<7,2>", "float8_e4m3fn"}) {
    SCOPED_TRACE(type);
    const PackedArray a = packed({11, 70}, type);
    const PackedArray b = packed({70, 23}, "float32");
    expect_product(a, b, zeros({11, 23}, "float32"), DType::kFloat32, 1e-6);
    expect_product(Matrix(b).transposed(), Matrix(a).transposed(), zeros({23, 11}, "float64"),
                   DType::kFloat64, 1e-14);
  }
}

TEST(Gemm, GivesTheSameBitsOnAnyThreads) {
  for (const auto& [m, n, k] :
       {std::array<uint64_t, 3>{40, 20, 600}, {2, 2, 70'000}, {3, 700, 40}}) {
    const PackedArray a = array_of(random_values(m * k, -1, 1), {m, k}, "float32").packed();
    const PackedArray b = array_of(random_values(k * n, -1, 1), {k, n}, "float32").packed();
    const Array first = zeros({m, n}, "float32");
    gemm(a, b, first, Update::kSet, {.threads = 1});
    for (const int threads : {2, 7}) {
      const Array c = zeros({m, n}, "float32");
      gemm(a, b, c, Update::kSet, {.threads = threads});
      EXPECT_EQ(values_of(c), values_of(first));
    }
  }
}

TEST(Gemm, FollowsStridesAndLeavesTheRestOfC) {
  for (const Types& types : {kTileTypes[1], kTileTypes[5],
                             Types{"ap_int<5>", "ap_int<11>", "ap_int<13>", DType::kInt32}}) {
    const PackedArray a = whole_numbers({30, 40}, types.a);
    const PackedArray b = whole_numbers({40, 50}, types.b);
    const Array c(whole_numbers({30, 60}, types.c), parse_format(types.c));
    expect_product(Matrix(a).block(3, 5, 11, 13), Matrix(b).block(1, 2, 13, 17),
                   OutputMatrix(c).block(7, 9, 11, 17), types.sum);
    expect_product({a, {11, 13, -80, 3, 1001}}, {b, {13, 17, 0, -2, 77}},
                   {c, {11, 17, 120, -3, 55}}, types.sum);
  }
}

TEST(Gemm, CombinesWithTheOldValueUnderEachSign) {
  const std::tuple<Update, int, int> cases[] = {
      {Update::kSet, 1, 0},       {Update::kSetNegated, -1, 0},  {Update::kAdd, 1, 1},
      {Update::kSubtract, -1, 1}, {Update::kSubtractOld, 1, -1}, {Update::kSubtractBoth, -1, -1}};
  for (const Types& types :
       {kTileTypes[0], kTileTypes[5], Types{"float16", "int8", "ap_int<20>", DType::kFloat32}}) {
    const PackedArray a = whole_numbers({9, 21}, types.a);
    const PackedArray b = whole_numbers({21, 35}, types.b);
    const PackedArray old = whole_numbers({9, 35}, types.c);
    on_cpu_and_cuda([&](const Options& options) {
      for (const auto& [update, product, old_factor] : cases) {
        const Array c(old, old.format());
        const Doubles expected = triple_loop(a, b, c, product, old_factor);
        gemm(a, b, c, update, options);
        EXPECT_EQ(values_of(c), expected) << types.a << static_cast<int>(update);
      }
    });
  }
}

TEST(Gemm, IsExactAtTheIntegersExtremes) {
  const std::tuple<std::string, int, int> ranges[] = {
      {"int8", -128, 127},   {"uint8", 0, 255},      {"ap_int<4>", -8, 7},
      {"ap_uint<4>", 0, 15}, {"ap_uint<9>", 0, 511}, {"int16", -3000, 3000}};
  for (const auto& [type_a, low_a, high_a] : ranges) {
    for (const auto& [type_b, low_b, high_b] : ranges) {
      SCOPED_TRACE(testing::Message() << type_a << " by " << type_b);
      Doubles a = random_values(10 * 43, -1, 1);
      Doubles b = random_values(43 * 18, -1, 1);
      for (double& value : a) value = value < 0 ? low_a : high_a;
      for (double& value : b) value = value < 0 ? low_b : high_b;
      expect_product(array_of(a, {10, 43}, type_a).packed(), array_of(b, {43, 18}, type_b).packed(),
                     zeros({10, 18}, "ap_int<32>"), DType::kInt32);
    }
  }
}

TEST(Gemm, RefusesIntegerSumsThatCouldOverflow) {
  const PackedArray a = array_of(Doubles(6, -32768), {2, 3}, "int16").packed();
  const Matrix b = Matrix(a).transposed();
  EXPECT_THAT(error_from([&] { gemm(a, b, zeros({2, 2}, "ap_int<32>")); }),
              HasSubstr("overflow its int32 accumulator: 3 products of up to 32768 x 32768"));
  expect_product(a, b, zeros({2, 2}, "ap_int<64>"), DType::kFloat64);

  const PackedArray one = array_of({1}, {1, 1}, "int8").packed();
  EXPECT_THAT(error_from([&] {
                gemm(one, one, array_of({2147483647}, {1, 1}, "ap_int<32>"), Update::kAdd);
              }),
              HasSubstr("and the old value may reach 2147483648"));
  const PackedArray huge = array_of({0x1p30}, {1, 1}, "ap_int<32>").packed();
  EXPECT_THAT(error_from([&] { gemm(huge, huge, zeros({1, 1}, "ap_int<64>")); }),
              HasSubstr("overflow its float64 accumulator"));
}

TEST(Gemm, HandlesVectorsAndEmptyMatrices) {
  const PackedArray a = array_of({1, 2, 3, 4, 5, 6}, {2, 3}).packed();
  const PackedArray none = zeros(0, "float64").packed();
  on_cpu_and_cuda([&](const Options& options) {
    const Array two = zeros(2, "float64");
    const Stats stats = gemm(a, array_of({1, 0, -1}, 3).packed(), two, Update::kSet, options);
    EXPECT_EQ(values_of(two), (Doubles{-2, -2}));
    EXPECT_EQ(stats.flops, 12);
    EXPECT_EQ(stats.least_bytes, 8 * (6 + 3 + 2));
    const Array three = zeros(3, "float64");
    gemm(two.packed(), a, three, Update::kSet, options);
    EXPECT_EQ(values_of(three), (Doubles{-10, -14, -18}));

    const Array c = array_of(Doubles(4, NAN), {2, 2});
    gemm(none.reshaped({2, 0}), none.reshaped({0, 2}), c, Update::kSet, options);
    EXPECT_EQ(values_of(c), Doubles(4, 0));
    EXPECT_EQ(gemm(none.reshaped({0, 2}), a, zeros({0, 3}, "float64")).points, 0);
  });
}

TEST(Gemm, ExplainsBadInput) {
  const Array square = zeros({3, 3}, "float32");
  const PackedArray a = whole_numbers({3, 4}, "float32", 7, 7);
  const Matrix b = Matrix(a).transposed();
  const auto error_of_gemm = [](const Matrix& left, const Matrix& right, const OutputMatrix& c) {
    return error_from([&] { gemm(left, right, c); });
  };
  EXPECT_THAT(error_of_gemm(a, a, square), HasSubstr("a is 3 x 4 and b is 3 x 4"));
  EXPECT_THAT(error_of_gemm(b, a, square), HasSubstr("c: the shape is 3 x 3, but must be 4 x 4"));
  EXPECT_THAT(error_of_gemm({a, {3, 4, 5, 1}}, b, square), HasSubstr("reach value 13 of an array"));
  EXPECT_THAT(error_of_gemm(a, b, {square, {3, 3, 2, 1}}), HasSubstr("are the same value"));
  EXPECT_THAT(error_of_gemm(square.packed(), square.packed(), square), HasSubstr("c overlaps a"));
  EXPECT_THAT(error_of_gemm(a, b, zeros({3, 3}, "int8")), HasSubstr("field c, index 0"));
  EXPECT_THAT(error_from([&] { b.block(2, 0, 3, 3); }), HasSubstr("not within a matrix of 4 x 3"));
}

Doubles direct_conv(const PackedArray& images, const PackedArray& filters, const Shape& out,
                    const ConvSteps& steps) {
  const Doubles pixels = values_of(images);
  const Doubles taps = values_of(filters);
  const Shape& in = images.shape();
  const Shape& filter = filters.shape();
  Doubles sums(out.count());
  for (uint64_t i = 0; i < sums.size(); ++i) {
    const uint64_t plane = i / out[3] / out[2];
    const double* tap = &taps[plane % out[1] * filter[1] * filter[2] * filter[3]];
    for (uint64_t channel = 0; channel < in[1]; ++channel) {
      for (uint64_t p = 0; p < filter[2]; ++p) {
        for (uint64_t q = 0; q < filter[3]; ++q, ++tap) {
          const uint64_t y =
              i / out[3] % out[2] * steps.stride[0] + p * steps.dilation[0] - steps.padding[0];
          const uint64_t x =
              i % out[3] * steps.stride[1] + q * steps.dilation[1] - steps.padding[1];
          if (y < in[2] && x < in[3])
            sums[i] += *tap * pixels[((plane / out[1] * in[1] + channel) * in[2] + y) * in[3] + x];
        }
      }
    }
  }
  return sums;
}

TEST(Conv, MatchesDirectSums) {
  for (const Types& types : {kTileTypes[0], kTileTypes[3], kTileTypes[5],
                             Types{"ap_int<5>", "float32", "ap_int<15>", DType::kFloat32}}) {
    for (const ConvSteps& steps :
         {ConvSteps{}, ConvSteps{{2, 3}, {1, 4}, {2, 1}}, ConvSteps{{1, 1}, {5, 1}, {1, 3}}}) {
      const PackedArray images = whole_numbers({2, 3, 9, 14}, types.a);
      const PackedArray filters = whole_numbers({5, 3, 3, 2}, types.b);
      const Shape shape = conv_shape(images.shape(), filters.shape(), steps);
      const Doubles expected = direct_conv(images, filters, shape, steps);
      on_cpu_and_cuda([&](const Options& options) {
        const Array out = zeros(shape, types.c);
        EXPECT_EQ(conv(images, filters, out, steps, options).compute, types.sum);
        EXPECT_EQ(values_of(out), expected) << types.a;
      });
    }
  }
}

TEST(Conv, ChecksShapes) {
  EXPECT_EQ(conv_shape({9, 8}, {3, 3}), (Shape{7, 6}));
  EXPECT_EQ(conv_shape({9, 8}, {2, 3, 3}), (Shape{2, 7, 6}));
  EXPECT_EQ(conv_shape({4, 9, 8}, {2, 4, 3, 3}, {{2, 2}, {1, 1}}), (Shape{2, 5, 4}));
  EXPECT_THAT(error_from([] { conv_shape({4, 9, 8}, {2, 3, 3, 3}); }), HasSubstr("4 channels"));
  EXPECT_THAT(error_from([] { conv_shape({2, 8}, {3, 3}); }), HasSubstr("height is 3"));
  EXPECT_THAT(error_from([] { conv_shape({9, 8}, {3, 3}, {{0, 1}}); }), HasSubstr("stride is 0"));
  EXPECT_THAT(error_from([] { conv_shape(9, 3); }), HasSubstr("must be [N x] C x H x W"));
}

}  // namespace
}  // namespace narrowcast::kernels
