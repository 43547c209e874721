// Every back end gives the bits of the scalar reference, which tests/number holds to MPFR.
#include "journey.h"
#include "narrowcast/pack/simd_target.h"
#include "support/golden.h"

namespace narrowcast::test {
namespace {

// One value that the lanes cannot do sends its neighbours through the reference too, which would
// hide their faults. So values go in small groups as well as all at once, and so do those that the
// shortcuts take, by themselves.
template <class Check>
void in_groups(const Journey& journey, const Check& check) {
  check(journey.before, journey.after);
  for (const std::vector<size_t>* chosen : {&journey.ordinary, &journey.small}) {
    std::vector<uint64_t> before, after;
    for (size_t i = 0; !chosen->empty() && i < 150; ++i) {
      before.push_back(journey.before[(*chosen)[i % chosen->size()]]);
      after.push_back(journey.after[(*chosen)[i % chosen->size()]]);
    }
    check(before, after);
  }
  for (ptrdiff_t first = 0; first + 4 <= std::min<ptrdiff_t>(std::ssize(journey.before), 32);
       first += 4) {
    check({journey.before.begin() + first, journey.before.begin() + first + 4},
          {journey.after.begin() + first, journey.after.begin() + first + 4});
  }
}

TEST(Codec, PacksAnyDtypeIntoAnyType) {
  Random random(10);
  for (int i = 0; i < 4000 / kThinning && !HasFailure(); ++i) {
    const Trial trial(random);
    SCOPED_TRACE(trial.name());
    const Format source = format_of(trial.dtype);
    const Journey journey(source, telling_codes(random, source, trial.format, trial.count),
                          trial.format, trial.options.overflow);
    in_groups(journey, [&](const Codes& values, const Codes& codes) {
      expect_packs(trial.dtype, values, trial.format, trial.options, codes);
    });
    if (journey.error.empty()) continue;
    const size_t index = random() % (journey.before.size() + 1);
    const std::vector<std::byte> spoiled = dense_payload(journey.spoiled(index), source.width);
    const ArrayRef values(spoiled.data(), trial.dtype, journey.before.size() + 2);
    on_each_backend([&](const Backend& backend) {
      ASSERT_EQ(error_of([&] { backend.pack(values, trial.format, trial.options); }),
                "index " + std::to_string(index) + ": " + journey.error);
    });
  }
}

TEST(Codec, UnpacksAnyTypeIntoAnyDtype) {
  Random random(11);
  for (int i = 0; i < 4000 / kThinning && !HasFailure(); ++i) {
    const Trial trial(random);
    SCOPED_TRACE(trial.name());
    const Encoding encoding = trial.options.encoding;
    const Overflow overflow = trial.options.overflow;
    const Format target = format_of(trial.dtype);
    const Journey journey(trial.format, telling_codes(random, trial.format, target, trial.count),
                          target, overflow);
    in_groups(journey, [&](const Codes& codes, const Codes& values) {
      const std::vector<std::byte> payload = payload_of(codes, trial.format, encoding);
      expect_unpacks({trial.format, codes.size(), {encoding, payload}}, trial.dtype, overflow,
                     values);
    });
    if (journey.error.empty()) continue;
    const size_t index = random() % (journey.before.size() + 1);
    const std::vector<std::byte> spoiled =
        payload_of(journey.spoiled(index), trial.format, encoding);
    const PackedView packed(trial.format, journey.before.size() + 2, {encoding, spoiled});
    std::vector<uint64_t> out(packed.count());
    on_each_backend([&](const Backend& backend) {
      ASSERT_EQ(error_of([&] {
                  backend.unpack(packed, {out.data(), trial.dtype, out.size()}, overflow);
                }),
                "index " + std::to_string(index) + ": " + journey.error);
    });
  }
}

TEST(Codec, DecodesEveryCodeUpTo16BitsAndEncodesItBack) {
  for (const Format& format : all_formats_up_to(16)) {
    SCOPED_TRACE(to_string(format));
    Codes codes(format.code_mask() + 1);
    for (uint64_t code = 0; code < codes.size(); ++code) codes[code] = code;
    const std::vector<std::byte> payload = dense_payload(codes, format.width);
    const DType dtype = holds_exactly(DType::kFloat32, format) ? DType::kFloat32 : DType::kFloat64;
    const Journey out(format, codes, format_of(dtype), Overflow::kError);
    expect_unpacks({format, codes.size(), {Encoding::kDense, payload}}, dtype, Overflow::kError,
                   out.after);
    const Journey back(format_of(dtype), out.after, format, Overflow::kError);
    ASSERT_EQ(back.after.size(), codes.size());
    expect_packs(dtype, back.before, format, {}, back.after);
  }
}

TEST(Codec, MatchesEachFormatsOwnReference) {
  for (const char* file : {"fixed", "floatx", "minifloat", "posit", "mx"}) {
    const std::vector<GoldenType> types = load_golden(file);
    if (types.empty()) GTEST_SKIP() << kNoReference;
    for (const GoldenType& golden : types) {
      SCOPED_TRACE(golden.type);
      const Format format = parse_format(golden.type);
      // All at once, and row by row so that no row's hard value takes the others off the fast path.
      const auto check = [&](size_t first, size_t count) {
        const std::span inputs = std::span(golden.inputs).subspan(first, count);
        const std::vector<float> singles(inputs.begin(), inputs.end());
        std::vector<ArrayRef> sources = {inputs};
        if (std::ranges::equal(singles, inputs)) sources.emplace_back(singles);
        Codes codes, decoded;
        for (size_t i = first; i < first + count; ++i) {
          codes.push_back(golden.codes[i].value_or(format.nan_code()));
          decoded.push_back(encode(kFloat64, exact(golden.decoded[i])).code);
        }
        on_each_backend([&](const Backend& backend) {
          for (const ArrayRef& source : sources) {
            const PackedArray packed =
                backend.pack(source, format, {.overflow = Overflow::kNative});
            ASSERT_TRUE(same_bytes(packed.payload(), dense_payload(codes, format.width)))
                << inputs[0];
            if (format.is_mx()) {
              ASSERT_TRUE(same_bytes(packed.scales(),
                                     bytes_of(golden.scales).subspan(first / 32, count / 32)));
            }
            ASSERT_TRUE(same_bytes(bytes_of(backend.unpacked<double>(packed)), bytes_of(decoded)));
          }
        });
      };
      check(0, golden.inputs.size());
      const size_t row = format.is_mx() ? kMxBlock : 1;
      for (size_t first = 0; first < golden.inputs.size(); first += row) check(first, row);
    }
  }
}

TEST(Codec, TakesEveryWidthAtAwkwardLengthsAndFromAnyBit) {
  Random random(12);
  for (int width = 1; width <= 64; ++width) {
    for (const size_t count : {0, 1, 7, 63, 64, 65, 129, 700, 1025, 2500}) {
      SCOPED_TRACE(testing::Message() << count << " values of " << width << " bits");
      const Format format = Format::integer(width, false);
      const DType dtype = integer_dtype(std::max(width, count % 2 == 0 ? 32 : 1), false);
      Codes codes(count);
      for (uint64_t& code : codes) code = random() & format.code_mask();
      expect_packs(dtype, codes, format, {}, codes);
      const std::vector<std::byte> payload = dense_payload(codes, width);
      const PackedView packed(format, count, {Encoding::kDense, payload});
      for (size_t first = 0; first < 8 && first <= count; ++first) {
        expect_unpacks(packed.slice(first, count - first), dtype, Overflow::kError,
                       {codes.begin() + static_cast<ptrdiff_t>(first), codes.end()});
      }
    }
  }
}

TEST(Codec, TouchesNothingOutsideTheCallersBuffers) {
  Random random(13);
  const FencedBuffer source(1 << 16), payload(1 << 16), result(1 << 16);
  for (int i = 0; i < 3000 / kThinning && !HasFailure(); ++i) {
    use_simd_target(simd_targets()[i % simd_targets().size()]);
    const Format format = Format::integer(1 + i % 64, random() % 2 == 0);
    const DType dtype = integer_dtype(std::max<int>(format.width, random() % 64), format.is_signed);
    const PackOptions options{static_cast<Encoding>(random() % 2)};
    Codes values(random() % (i % 8 == 0 ? 5000 : 300));
    const int digits = static_cast<int>(pick(random, 1, format.width));
    for (uint64_t& value : values) {
      value = format.is_signed ? sign_extend(random(), digits) : random() & low_mask(digits);
    }
    const std::vector<std::byte> bytes = dense_payload(values, format_of(dtype).width);
    const bool at_end = i % 5 != 0;
    std::byte* const in = at_end ? source.last(bytes.size()) : source.first() + i % 3;
    std::ranges::copy(bytes, in);
    const Packer packer({in, dtype, values.size()}, format, options);
    const size_t size = packer.sizes().payload;

    // Room to spare must stay as it was too.
    const size_t spare = i % 2 == 0 ? 0 : 5000;
    std::byte* const out = at_end ? payload.last(size + spare) : payload.first();
    std::fill_n(out, size + spare, std::byte{0xa5});
    const PackedView packed = packer.pack({{out, size + spare}});
    ASSERT_EQ(packed.payload().size(), size);
    ASSERT_TRUE(same_bytes({out + size, spare}, std::vector(spare, std::byte{0xa5})));
    std::byte* const back = at_end ? result.last(bytes.size()) : result.first() + i % 7;
    packed.unpack({back, dtype, values.size()});
    ASSERT_TRUE(same_bytes({back, bytes.size()}, bytes)) << to_string(format);
    if (size != 0) {
      ASSERT_NE(error_of([&] { packer.pack({{payload.last(size - 1), size - 1}}); }), "no error");
    }
  }
}

// Large enough for threads and for stores that bypass the cache.
TEST(Codec, LargeArraysGiveTheSameBitsAndTheFirstError) {
  const Format format = Format::integer(27, true);
  Random random(14);
  std::vector<int32_t> values(4'000'003);
  Codes codes(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    codes[i] =
        static_cast<uint64_t>(static_cast<int64_t>(random()) >> (37 + i % 27)) & format.code_mask();
    values[i] = static_cast<int32_t>(sign_extend(codes[i], format.width));
  }
  std::vector<int32_t> spoiled = values;
  spoiled[1'900'001] = spoiled[2'100'000] = spoiled.back() = 1 << 26;
  for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
    const std::vector<std::byte> expected = payload_of(codes, format, encoding);
    on_each_backend([&](const Backend& backend) {
      const PackedArray packed = backend.pack(values, format, {.encoding = encoding, .threads = 3});
      ASSERT_TRUE(same_bytes(packed.payload(), expected));
      ASSERT_TRUE(same_bytes(bytes_of(backend.unpacked<int32_t>(packed)), bytes_of(values)));
      EXPECT_TRUE(error_of([&] {
                    backend.pack(spoiled, format, {encoding});
                  }).starts_with("index 1900001: 67108864 is outside"));
    });
    std::vector<std::byte> unaligned(expected.size() + 5);
    const MutableBytes out = std::span(unaligned).subspan(5);
    use_simd_target(simd_targets().front());
    pack_into(values, format, {out}, {.encoding = encoding, .threads = 1});
    EXPECT_TRUE(same_bytes(out, expected));
  }
}

TEST(Codec, GivesTheBytesThatOtherToolsExpect) {
  on_each_backend([](const Backend& backend) {
    const auto packed = [&](const ArrayRef& values, const char* type,
                            Overflow overflow = Overflow::kError) {
      return hex(backend.pack(values, parse_format(type), {.overflow = overflow}).payload());
    };
    EXPECT_EQ(packed(std::vector{1, -2, 3, -16, 15}, "ap_int<5>"), "c1 0f f8 00");
    EXPECT_EQ(packed(std::vector{1, -2, 3}, "ap_int<4>"), "e1 03");
    EXPECT_EQ(packed(std::vector{0, 1, 2, 3, 4, 5, 6, 7}, "ap_uint<3>"), "88 c6 fa");
    EXPECT_EQ(packed(std::vector{1.0, -2.0}, "float16"), "00 3c 00 c0");
    EXPECT_EQ(backend.pack(std::vector(1000, -3), parse_format("ap_int<4>"), {}).size_bytes(),
              500U);
    EXPECT_EQ(backend.pack(std::vector(1000, 200), parse_format("ap_uint<8>"), {}).size_bytes(),
              1000U);

    const std::vector<float> large = {464, 465, 1000};
    EXPECT_EQ(packed(large, "float8_e4m3fn", Overflow::kNative), "7e 7f 7f");
    EXPECT_EQ(packed(large, "float8_e4m3fn", Overflow::kSaturate), "7e 7e 7e");
    EXPECT_TRUE(error_of([&] {
                  packed(large, "float8_e4m3fn");
                }).starts_with("index 1: 465 is outside the range of float8_e4m3fn, -448 to 448"));
  });
}

}  // namespace
}  // namespace narrowcast::test
