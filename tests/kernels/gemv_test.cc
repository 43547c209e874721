#include <cmath>

#include "kernels/support.h"
#include "narrowcast/kernels/gemm/gemm.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::kernels {
namespace {

PackedArray packed(const Shape& shape, const Format& format, double low, double high) {
  const Doubles values = random_values(shape.count(), low, high);
  const std::vector<float> floats(values.begin(), values.end());
  return pack({floats, shape}, format, {.overflow = Overflow::kSaturate});
}
PackedArray packed(const Shape& shape, const std::string& type, double low, double high) {
  return packed(shape, parse_format(type), low, high);
}

// Checks matrix x and x matrix against sums of the unpacked values.
void expect_products(const Input& matrix, const std::string& x_type, double most_of_x,
                     const std::string& y_type, double tolerance) {
  const Doubles entries = values_of(matrix);
  const uint64_t columns = matrix.shape()[1];
  for (const bool is_row : {false, true}) {
    const PackedArray x = packed(matrix.shape()[is_row ? 0 : 1], x_type, -most_of_x, most_of_x);
    const Doubles factors = values_of(x);
    Doubles expected(matrix.shape()[is_row ? 1 : 0]);
    for (uint64_t i = 0; i < entries.size(); ++i)
      expected[is_row ? i % columns : i / columns] +=
          entries[i] * factors[is_row ? i / columns : i % columns];
    const auto check = [&](Options options) {
      SCOPED_TRACE(describe(matrix.format()) + ", " + to_string(matrix.shape()) +
                   (is_row ? ", row" : ""));
      const Array y(parse_format(y_type), expected.size());
      const Input left = is_row ? Input(x) : matrix;
      const Input right = is_row ? matrix : Input(x);
      options.threads = 1;
      gemm(left, right, y, Update::kSet, options);
      const Doubles found = values_of(y);
      EXPECT_LE(error_of(found, expected), tolerance);
      options.threads = 3;
      gemm(left, right, y, Update::kSubtract, options);
      if (options.device == Device::kCpu) {
        EXPECT_EQ(values_of(y), Doubles(found.size()));
      }
      gemm(left, right, y, Update::kSubtractOld, options);
      EXPECT_LE(error_of(values_of(y), expected), 2 * tolerance);
    };
    on_each_device(check, false);
  }
}

const Shape kShapes[] = {{7, 64}, {70, 200}, {13, 1312}, {5, 37}, {3, 4384}};

TEST(Gemv, KeepsAFloatVectorsPrecisionForEachType) {
  for (const std::string type :
       {"ap_uint<1>", "ap_int<2>", "ap_int<3>", "ap_int<4>", "ap_uint<4>", "ap_int<5>", "ap_int<6>",
        "ap_int<7>", "ap_int<8>", "ap_uint<8>", "ap_fixed<4,2>", "ap_fixed<6,3>", "float4_e2m1fn",
        "posit<5,1>", "float8_e4m3fn", "float16", "float32", "mxfp4", "mxint8"}) {
    for (const Shape& shape : kShapes)
      expect_products(packed(shape, type, -140, 260), "float32", 1, "float32", 5e-6);
  }
  expect_products(packed({9, 1100}, "ap_int<4>", -8, 7), "float64", 1, "float64", 1e-14);
}

TEST(Gemv, TakesShortRows) {
  for (const uint64_t columns : {1, 2, 3, 4, 7, 17, 35}) {
    for (const std::string type : {"float32", "float16"})
      expect_products(packed({403, columns}, type, -1, 2), "float32", 1, "float32", 5e-6);
    expect_products(packed({43, columns}, "float64", -1, 2), "float64", 1, "float64", 1e-14);
  }
}

TEST(Gemv, AppliesScalesAndOffsets) {
  for (const std::string element : {"ap_int<4>", "ap_uint<5>", "ap_int<8>", "float4_e2m1fn"}) {
    const Format format = parse_format(element);
    const bool offsets = format.is_linear();
    for (const Format& scaled :
         {format.scaled(Scale::kArray), format.scaled(Scale::kRow), format.scaled(Scale::kBlock, 4),
          format.scaled(Scale::kBlock, 24), format.scaled(Scale::kBlock, 32, offsets),
          format.scaled(Scale::kBlock, 128), format.scaled(Scale::kRow, 0, offsets)}) {
      for (const Shape& shape : {kShapes[1], kShapes[2]}) {
        const PackedArray matrix = packed(shape, scaled, format.is_signed ? -3 : 0, 5);
        expect_products(matrix.rows(2, shape[0] - 3), "float32", 1, "float32", 1e-5);
      }
    }
  }
}

TEST(Gemv, IsExactForIntegers) {
  for (const std::string type : {"ap_uint<1>", "ap_int<4>", "ap_uint<4>", "ap_int<5>", "ap_int<7>",
                                 "ap_int<8>", "ap_uint<8>", "ap_int<11>"}) {
    for (const Shape& shape : kShapes) {
      const PackedArray matrix = packed(shape, type, -140, 260);
      expect_products(matrix, "ap_int<8>", 140, "ap_int<32>", 0);
      expect_products(matrix, "ap_int<16>", 900, "ap_int<32>", 0);
    }
  }
}

TEST(CudaGemm, UnpacksLargeOperandsInPanels) {
  on_each_device(
      [](const Options& options) {
        if (options.device != Device::kCuda) return;
        const PackedArray large = packed({6000, 6016}, "ap_int<5>", -16, 15);
        for (const auto& [type, result] : {std::pair{"ap_int<8>", "ap_int<32>"},
                                           {"ap_int<9>", "ap_int<30>"},
                                           {"float8_e4m3fn", "float64"},
                                           {"float32", "float32"}}) {
          for (const Matrix& a : {Matrix(large), Matrix(large).transposed()}) {
            // Whole numbers, so that both devices are exact.
            const Array b(packed({a.at.columns, 16}, "ap_int<4>", -8, 7), parse_format(type));
            const Array expected(parse_format(result), {a.at.rows, 16});
            const Array c(expected.format(), expected.shape());
            gemm(a, b.packed(), expected);
            gemm(a, b.packed(), c, Update::kSet, options);
            EXPECT_EQ(error_of(values_of(c), values_of(expected)), 0) << type;
            gemm(Matrix(b.packed()).transposed(), a.transposed(), OutputMatrix(c).transposed(),
                 Update::kSubtract, options);
            EXPECT_EQ(error_of(values_of(c), Doubles(c.count())), 0) << type;
          }
        }
        EXPECT_THAT(error_from([&] {
                      gemm(large.rows(0, 3), Matrix(large.rows(0, 3)).transposed(),
                           Array(parse_format("ap_int<9>"), {3, 3}), Update::kSet, options);
                    }),
                    testing::HasSubstr("field c, index 0"));
      },
      false);
}

}  // namespace
}  // namespace narrowcast::kernels
