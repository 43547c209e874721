#include <cfloat>
#include <cmath>

#include "narrowcast/number/text.h"
#include "support/each_backend.h"

namespace narrowcast::test {
namespace {

// The blocks of an array, as [first, end), found by walking it.
std::vector<std::pair<size_t, size_t>> blocks_of(const Format& format, const Shape& shape) {
  const size_t row = format.scale == Scale::kArray ? shape.count() : shape.row_length();
  const size_t block = format.scale == Scale::kBlock ? format.block : row;
  std::vector<std::pair<size_t, size_t>> blocks;
  for (size_t start = 0; start < shape.count(); start += row) {
    for (size_t at = 0; at < row; at += block)
      blocks.emplace_back(start + at, start + std::min(row, at + block));
  }
  return blocks;
}

double stored(Bytes numbers, const Format& format, size_t index) {
  return numbers.empty() ? 0 : load_scale(numbers.data(), format.scale_type, index);
}

// Each block has a size and a centre of its own, so that a scale from the wrong one shows.
template <class T>
std::vector<T> varied_values(Random& random, const Format& format, const Shape& shape) {
  std::vector<T> values(shape.count());
  for (const auto& [first, end] : blocks_of(format, shape)) {
    const double size =
        random() % 16 == 0 ? 0 : std::ldexp(1.3, static_cast<int>(pick(random, -6, 6)));
    const double centre = format.has_offset ? size * static_cast<double>(pick(random, -20, 20)) : 0;
    for (size_t i = first; i < end; ++i) {
      const double unit =
          static_cast<double>(pick(random, format.is_signed ? -1000 : 0, 1000)) / 1000;
      values[i] = static_cast<T>(centre + size * unit);
    }
  }
  return values;
}

Shape random_shape(Random& random) {
  const uint64_t rows[] = {1, 3, 32, 33, 100, 512, 520, 1000, 1500};
  const uint64_t row = rows[random() % std::size(rows)];
  return {1 + random() % (4000 / row), row};
}

Format with_random_scaling(Random& random, const Format& element) {
  const uint64_t blocks[] = {1, 5, 16, 32, 64, 100, 2000};
  const auto per = static_cast<Scale>(pick(random, 1, 3));
  return element.scaled(per, per == Scale::kBlock ? blocks[random() % std::size(blocks)] : 0,
                        random() % 2 == 0);
}

// Each value comes back as code * scale + offset, within half a step, and the step is no coarser
// than its block needs.
template <class T>
void check_integer_scaling(const std::vector<T>& values, const Shape& shape,
                           const PackedArray& packed, const std::vector<double>& back) {
  const Format& format = packed.format();
  const auto blocks = blocks_of(format, shape);
  ASSERT_EQ(packed.scales().size(), blocks.size() * sizeof(T));
  std::vector<int32_t> codes = packed.as_integers().unpack<int32_t>();
  for (size_t block = 0; block < blocks.size(); ++block) {
    const auto [first, end] = blocks[block];
    const double scale = stored(packed.scales(), format, block);
    const double offset = stored(packed.offsets(), format, block);
    const auto [low, high] = std::minmax_element(&values[first], values.data() + end);
    const double peak = std::max(-*low, *high);
    const double needed = format.has_offset
                              ? (*high - *low) / static_cast<double>(format.code_mask())
                              : peak / static_cast<double>(format.max_code());
    const double slop = 4 * std::numeric_limits<T>::epsilon() * peak;
    ASSERT_LE(scale, needed + slop) << "block " << block;
    for (size_t i = first; i < end; ++i) {
      if (back[i] != std::fma(codes[i], scale, offset) ||
          std::abs(back[i] - values[i]) > scale / 2 + slop) {
        FAIL() << "index " << i << ": " << values[i] << " came back as " << back[i];
      }
    }
  }
}

template <class T>
void check_integer_scaling(Random& random, const Format& format, const Shape& shape) {
  SCOPED_TRACE(describe(format) + ", " + to_string(shape));
  const std::vector<T> values = varied_values<T>(random, format, shape);
  const PackOptions options{static_cast<Encoding>(random() % 4 == 0)};
  const PackedArray expected = pack({values, shape}, format, options);
  const std::vector<double> back = expected.unpack<double>();
  check_integer_scaling(values, shape, expected, back);
  on_each_backend([&](const Backend& backend) {
    ASSERT_TRUE(backend.pack({values, shape}, format, options) == expected);
    ASSERT_TRUE(same_bytes(bytes_of(backend.unpacked<double>(expected)), bytes_of(back)));
  });
}

TEST(Scale, IntegersComeBackWithinHalfAStep) {
  Random random(30);
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    const Format element =
        Format::integer(static_cast<int>(pick(random, 2, 16)), random() % 2 == 0);
    check_integer_scaling<float>(random, with_random_scaling(random, element),
                                 random_shape(random));
    check_integer_scaling<double>(random, with_random_scaling(random, element),
                                  random_shape(random));
  }
}

TEST(Scale, BlocksMayBeLongerThanAThreadsShare) {
  Random random(31);
  const Format element = Format::integer(5, true);
  for (const Format& format :
       {element.scaled(Scale::kArray, 0, true), element.scaled(Scale::kRow),
        element.scaled(Scale::kBlock, 40'000), element.scaled(Scale::kBlock, 777)}) {
    check_integer_scaling<float>(random, format, {5, 100'001});
  }
}

// Large enough for stores that bypass the cache, from just before the end of a row.
TEST(Scale, LargeOutputsMayStartAnywhere) {
  Random random(37);
  const Shape shape = {6400, 1000};
  const Format format = Format::integer(6, true).scaled(Scale::kBlock, 32, true);
  const PackedArray packed = pack({varied_values<float>(random, format, shape), shape}, format);
  const PackedView slice = packed.slice(997, shape.count() - 997);
  for (const DType dtype : {DType::kFloat32, DType::kBfloat16}) {
    std::vector<std::byte> found(slice.count() * size_of(dtype) + 4), expected = found;
    slice.unpack({&found[4], dtype, slice.count()}, {.threads = 1});
    for (uint64_t first = 0; first < slice.count(); first += 4001) {
      slice.unpack_range(first, {&expected[4 + first * size_of(dtype)], dtype,
                                 std::min<uint64_t>(4001, slice.count() - first)});
    }
    ASSERT_TRUE(same_bytes(found, expected));
  }
}

template <class T>
void check_chosen_scales(Random& random, const Format& format) {
  const Shape shape = {70 * 32};
  const std::vector<T> values = varied_values<T>(random, format, shape);
  const ScaleChooser chooser(stored_format(format, dtype_of<T>()), Overflow::kError);
  on_each_backend([&](const Backend& backend) {
    const PackedArray packed = backend.pack(values, format, {});
    size_t block = 0;
    for (const auto& [first, end] : blocks_of(format, shape)) {
      const auto [low, high] = std::minmax_element(&values[first], values.data() + end);
      BlockScale chosen;
      ASSERT_EQ(chooser.choose(*low, *high, chosen), Fault::kNone);
      ASSERT_EQ(stored(packed.scales(), packed.format(), block), chosen.scale) << describe(format);
      ASSERT_EQ(stored(packed.offsets(), packed.format(), block++), chosen.offset);
    }
  });
}

TEST(Scale, ManyBlocksAtOnceGetTheScalesThatEachWouldAlone) {
  Random random(34);
  for (const char* type : {"ap_int<4>", "ap_uint<3>", "float8_e4m3fn", "posit<8,1>", "mxfp4"}) {
    const Format element = parse_format(type);
    for (const bool has_offset : {false, true}) {
      const Format format =
          element.is_mx() ? element : element.scaled(Scale::kBlock, 32, has_offset);
      check_chosen_scales<float>(random, format);
      check_chosen_scales<double>(random, format);
    }
  }
}

// Each product is within float32's rounding of a tie in the dtype, so two roundings would show.
TEST(Scale, ProductsReachNarrowDtypesInOneRounding) {
  Random random(35);
  const Format format = Format::integer(7, true).scaled(Scale::kBlock, 1);
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kInt8, DType::kInt16}) {
    const Format target = format_of(dtype);
    std::vector<uint64_t> codes(500), expected;
    std::vector<float> scales;
    for (uint64_t& code : codes) {
      const uint64_t below = random() % (target.max_code() - 1);
      const double tie =
          (to_double(decode(target, below)) + to_double(decode(target, below + 1))) / 2;
      const auto element = static_cast<double>(pick(random, 3, 63) * (random() % 2 == 0 ? 1 : -1));
      code = static_cast<uint64_t>(static_cast<int64_t>(element)) & format.code_mask();
      scales.push_back(static_cast<float>(tie / std::abs(element)));
      expected.push_back(encode(target, exact(element * scales.back()), Overflow::kSaturate).code);
    }
    const std::vector<std::byte> payload = dense_payload(codes, format.width);
    const PackedView packed(format, codes.size(), {Encoding::kDense, payload, bytes_of(scales)});
    on_each_backend([&](const Backend& backend) {
      std::vector<std::byte> found(codes.size() * size_of(dtype));
      backend.unpack(packed, {found.data(), dtype, codes.size()}, Overflow::kSaturate);
      ASSERT_TRUE(same_bytes(found, dense_payload(expected, target.width))) << to_string(dtype);
    });
  }
}

// Each offset is a tie in the dtype, which a small product breaks unless float64 loses it too.
TEST(Scale, SumsReachNarrowDtypesThroughFloat64) {
  Random random(36);
  const Format format = Format::integer(4, true).scaled(Scale::kBlock, 16, true);
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kInt8, DType::kInt16}) {
    for (const int places : {20, 25, 40, 53, 70}) {
      const Format target = format_of(dtype);
      std::vector<uint64_t> codes(640), expected;
      std::vector<float> scales, offsets;
      for (size_t i = 0; i < codes.size(); ++i) {
        if (i % format.block == 0) {
          const uint64_t below = target.max_code() / 2 + random() % 32;
          offsets.push_back(static_cast<float>(
              (to_double(decode(target, below)) + to_double(decode(target, below + 1))) / 2));
          scales.push_back(std::ldexp(offsets.back() / 3, -places));
        }
        codes[i] = random() % 16;
        const double value =
            std::fma(to_double(decode(format, codes[i])), scales.back(), offsets.back());
        expected.push_back(encode(target, exact(value), Overflow::kSaturate).code);
      }
      const std::vector<std::byte> payload = dense_payload(codes, format.width);
      const PackedView packed(format, codes.size(),
                              {Encoding::kDense, payload, bytes_of(scales), bytes_of(offsets)});
      on_each_backend([&](const Backend& backend) {
        std::vector<std::byte> found(codes.size() * size_of(dtype));
        backend.unpack(packed, {found.data(), dtype, codes.size()}, Overflow::kSaturate);
        ASSERT_TRUE(same_bytes(found, dense_payload(expected, target.width)))
            << to_string(dtype) << ", " << places;
      });
    }
  }
}

TEST(Scale, EveryBackendAgreesOnAnyTypeDtypeAndSlice) {
  Random random(32);
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    const Format element = random_format(random);
    if (element.family == Family::kExponent) continue;
    const Format mx = kNamedFormats[std::size(kNamedFormats) - 1 - random() % 6].format;
    const Format format = trial % 3 == 0 ? mx : with_random_scaling(random, element);
    const Shape shape = random_shape(random);
    const auto dtype = static_cast<DType>(trial % 2 == 0 ? 10 : random() % kDTypeCount);
    const auto out_dtype = static_cast<DType>(trial % 4 < 2 ? 10 : random() % kDTypeCount);
    SCOPED_TRACE(describe(format) + ", " + to_string(shape) + ", " + std::string(to_string(dtype)) +
                 " to " + std::string(to_string(out_dtype)));
    const PackOptions saturate{.overflow = Overflow::kSaturate};
    const PackedArray source =
        pack(varied_values<double>(random, format, shape), format_of(dtype), saturate);
    const ArrayRef values(source.payload().data(), dtype, shape);

    const PackedArray expected = pack(values, format, saturate);
    const uint64_t first = random() % shape.count();
    const PackedView slice = expected.slice(first, shape.count() - first);
    std::vector<uint64_t> back(slice.count());
    for (uint64_t i = 0; i < slice.count(); ++i) {
      expected.unpack_range(first + i,
                            MutableArrayRef(back.data(), out_dtype, back.size()).slice(i, 1),
                            {Overflow::kSaturate});
    }
    on_each_backend([&](const Backend& backend) {
      ASSERT_TRUE(backend.pack(values, format, saturate) == expected);
      std::vector<uint64_t> found(back.size());
      backend.unpack(slice, {found.data(), out_dtype, found.size()}, Overflow::kSaturate);
      ASSERT_TRUE(same_bytes(bytes_of(found), bytes_of(back)));
    });
  }
}

TEST(Scale, MxBlocksRestartWithEachRow) {
  const Format format = parse_format("mxfp8_e4m3");
  Random random(33);
  for (const Shape& shape : {Shape{30, 40}, Shape{3, 1024}, Shape{5, 1000}, Shape{2, 2600}}) {
    const std::vector<float> values = varied_values<float>(random, format, shape);
    const auto blocks = blocks_of(format, shape);
    on_each_backend([&](const Backend& backend) {
      const PackedArray packed = backend.pack({values, shape}, format, {});
      ASSERT_EQ(packed.scales().size(), blocks.size());
      for (size_t block = 0; block < blocks.size(); ++block) {
        const auto [first, end] = blocks[block];
        float peak = 0;
        for (size_t i = first; i < end; ++i) peak = std::max(peak, std::abs(values[i]));
        const int exponent = peak == 0 ? -127 : std::ilogb(peak) - 8;
        ASSERT_EQ(static_cast<int>(packed.scales()[block]), exponent + 127);
        for (size_t i = first; i < end; ++i) {
          ASSERT_EQ(packed.code(i),
                    float8_e4m3fn(std::ldexp(values[i], -exponent), Overflow::kSaturate).code());
        }
      }
    });
  }
}

TEST(Scale, SurvivesTheEndsOfTheFloatRange) {
  const Format format = Format::integer(8, true);
  on_each_backend([&](const Backend& backend) {
    for (const std::vector<float>& values :
         {std::vector{FLT_MAX, -FLT_MAX / 2, 1e38F}, std::vector{1e-42F, -3e-43F, 0.F},
          std::vector{1.4e-45F, 0.F}, std::vector{101325.F, 101325.F}}) {
      for (const bool has_offset : {false, true}) {
        const PackedArray packed =
            backend.pack(values, format.scaled(Scale::kArray, 0, has_offset), {});
        const std::vector<float> back = backend.unpacked<float>(packed);
        for (size_t i = 0; i < values.size(); ++i)
          EXPECT_NEAR(back[i], values[i], values[0] / 200.0);
      }
    }
  });
}

TEST(Scale, RefusesBlocksThatNoScaleFits) {
  on_each_backend([](const Backend& backend) {
    const auto refusal = [&](const auto& values, const Format& format,
                             Overflow overflow = Overflow::kError) {
      return error_of([&] { backend.pack(values, format, {.overflow = overflow}); });
    };
    std::vector<float> values(3000, 1);
    values[2500] = NAN;
    values[1700] = -INFINITY;
    EXPECT_EQ(refusal(values, parse_format("mxfp4"), Overflow::kNative),
              "index 1700: -inf cannot be scaled: mxfp4 takes finite values only");
    const Format nibble = Format::integer(4, false);
    EXPECT_EQ(refusal(std::vector{1.F, -2.F, -3.F}, nibble.scaled(Scale::kRow)),
              "index 1: no scale brings -2 into the range of ap_uint<4> scaled per row, 0 to 15; "
              "add an offset");
    EXPECT_TRUE(refusal(std::vector{-3e38F, 3.1e38F}, nibble.scaled(Scale::kRow, 0, true))
                    .starts_with("index 1: the values around"));
    EXPECT_TRUE(refusal(std::vector{1.0, 1e300}, parse_format("mxint8"))
                    .starts_with("index 1: the values around"));

    const PackedArray huge = backend.pack(std::vector{0.0, 4e40}, parse_format("mxfp8_e4m3"), {});
    EXPECT_TRUE(error_of([&] { backend.unpacked<float>(huge); }).starts_with("index 1: 3.81"));
    EXPECT_EQ(backend.unpacked<float>(huge, Overflow::kSaturate)[1], FLT_MAX);
  });
}

}  // namespace
}  // namespace narrowcast::test
