// The CPU's shortcuts take only some values of some types, which random trials seldom reach.
#include <cmath>
#include <numeric>
#include <utility>

#include "journey.h"

namespace narrowcast::test {
namespace {

TEST(Codec, ChecksEveryByteAgainstEverySmallInteger) {
  Random random(11);
  for (int kind = 0; kind < 32; ++kind) {
    const Format format = Format::integer(1 + kind / 4, kind % 2 == 0);
    const DType dtype = integer_dtype(8, kind % 4 < 2);
    SCOPED_TRACE(to_string(format) + ", " + std::string(to_string(dtype)));
    Codes bytes(1500);
    for (uint64_t& byte : bytes) byte = random() & format.code_mask();
    const Journey out(format, bytes, format_of(dtype), Overflow::kSaturate);
    const std::vector<std::byte> payload = dense_payload(bytes, format.width);
    expect_unpacks({format, bytes.size(), {.payload = payload}}, dtype, Overflow::kSaturate,
                   out.after);
    bytes = out.after;
    Codes codes = Journey(format_of(dtype), bytes, format, Overflow::kError).after;
    for (uint64_t byte = 0; byte < 256; ++byte) {
      // Saturating shows whether the one byte that may not fit was noticed.
      const size_t at = byte * 3;
      const uint64_t before = std::exchange(bytes[at], byte);
      const uint64_t code = std::exchange(
          codes[at], encode(format, decode(format_of(dtype), byte), Overflow::kSaturate).code);
      expect_packs(dtype, bytes, format, {.overflow = Overflow::kSaturate}, codes);
      bytes[at] = before;
      codes[at] = code;
    }
  }
}

TEST(Codec, ChecksEveryByteAgainstEverySmallFixedPointType) {
  for (int kind = 0; kind < 4 * 8 * 8; kind += kThinning) {
    const int width = 1 + kind / 4 % 8, fraction_bits = kind / 32;
    if (fraction_bits >= width) continue;
    const Format format = Format::fixed(width, width - fraction_bits, kind % 2 == 0);
    const DType dtype = integer_dtype(8, kind % 4 < 2);
    SCOPED_TRACE(to_string(format) + ", " + std::string(to_string(dtype)));
    for (uint64_t byte = 0; byte < 256; ++byte) {
      const Codes bytes = {0, byte, 0}, codes = {0, byte & format.code_mask(), 0};
      expect_packs(dtype, bytes, format, {.overflow = Overflow::kSaturate},
                   Journey(format_of(dtype), bytes, format, Overflow::kSaturate).after);
      if (byte > format.code_mask()) continue;
      const std::vector<std::byte> payload = dense_payload(codes, width);
      expect_unpacks({format, codes.size(), {.payload = payload}}, dtype, Overflow::kSaturate,
                     Journey(format, codes, format_of(dtype), Overflow::kSaturate).after);
    }
  }
}

TEST(Codec, SymmetricTypesNeverGetTheirLowestCode) {
  for (int kind = 0; kind < 8 * 63; kind += kThinning) {
    const auto dtype = static_cast<DType>(std::array{0, 2, 4, 6, 8, 9, 10, 11}[kind % 8]);
    const int width = 2 + kind / 8;
    for (const int integer_bits : {width, std::min(width, 4)}) {
      const Format format = Format::fixed(width, integer_bits, true, AP_RND_CONV, AP_SAT_SYM);
      SCOPED_TRACE(to_string(format) + ", " + std::string(to_string(dtype)));
      Codes values(70, 0);
      values[9] =
          encode(format_of(dtype), decode(format, format.sign_bit()), Overflow::kSaturate).code;
      const Codes codes = Journey(format_of(dtype), values, format, Overflow::kError).after;
      expect_packs(dtype, values, format, {Encoding::kDense}, codes);
      expect_packs(dtype, values, format, {Encoding::kVarint}, codes);
    }
  }
}

TEST(Codec, ChecksEachEdgeBetweenOrdinaryIntegers) {
  for (int pair = 0; pair < 64; ++pair) {
    const auto dtype = static_cast<DType>(pair / 8);
    const Format source = format_of(dtype), format = format_of(static_cast<DType>(pair % 8));
    SCOPED_TRACE(to_string(source) + " to " + to_string(format));
    for (const uint64_t edge :
         {uint64_t{0}, format.max_code(), 0 - format.lowest_code(), source.max_code()}) {
      for (const uint64_t value : {edge - 1, edge, edge + 1}) {
        Codes values(70, 1);
        values[pair] = value & source.code_mask();
        expect_packs(dtype, values, format, {.overflow = Overflow::kSaturate},
                     Journey(source, values, format, Overflow::kSaturate).after);
      }
    }
  }
}

TEST(Codec, ChecksEachEdgeFromFloatsToIntegers) {
  std::vector<Format> formats = {Format::fixed(16, 16, true), Format::fixed(40, 32, true, AP_RND)};
  for (const int width : {8, 16, 32, 33, 63, 64}) {
    for (const bool is_signed : {false, true}) formats.push_back(Format::integer(width, is_signed));
  }
  for (size_t kind = 0; kind < 6 * formats.size(); kind += kThinning) {
    const Format& format = formats[kind / 6];
    const DType dtype = kind % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
    const auto overflow = static_cast<Overflow>(kind % 3);
    SCOPED_TRACE(to_string(format) + ", " + std::to_string(kind % 6));
    const Format source = format_of(dtype);
    for (const int digits : {0, 7, 8, 15, 16, 22, 23, 31, 32, 51, 52, 63, 64}) {
      for (int near = 0; near < 10; ++near) {
        const int halves = near / 2 - 3, sign = near % 2 * 2 - 1;
        const double value = (std::ldexp(1, digits) + halves * 0.5) * sign;
        Codes values(70, 0);
        values[digits] = encode(source, exact(value)).code;
        const Journey journey(source, values, format, overflow);
        if (journey.error.empty()) {
          expect_packs(dtype, values, format, {.overflow = overflow}, journey.after);
          continue;
        }
        const std::vector<std::byte> bytes = dense_payload(values, source.width);
        on_each_backend([&](const Backend& backend) {
          ASSERT_EQ(
              error_of([&] { backend.pack({bytes.data(), dtype, values.size()}, format, {}); }),
              "index " + std::to_string(digits) + ": " + journey.error);
        });
      }
    }
  }
}

TEST(Codec, RoundsLongIntegersToSmallFloatsOnce) {
  for (const DType dtype : {DType::kInt32, DType::kUint32, DType::kInt64, DType::kUint64}) {
    const Format source = format_of(dtype);
    for (const Format& format :
         {kBfloat16, Format::floating(8, 13), Format::posit(16, 2), kFloat32}) {
      for (int digits = 22; digits < source.width; digits += kThinning) {
        // Beside each tie that these types can have.
        Codes values;
        for (int tie = std::max(digits - 25, 0); tie < digits; ++tie) {
          for (const uint64_t nudge : {0, 1, 2}) {
            values.push_back((uint64_t{1} << digits) + (uint64_t{1} << tie) + nudge - 1);
            if (source.is_signed) values.push_back((0 - values.back()) & source.code_mask());
          }
        }
        expect_packs(dtype, values, format, {.overflow = Overflow::kSaturate},
                     Journey(source, values, format, Overflow::kSaturate).after);
      }
    }
  }
}

// Only so many values pay for a table.
TEST(Codec, LooksUpLongArraysOfShortCodes) {
  Random random(15);
  const std::vector<Format> small = all_formats_up_to(8);
  for (int i = 0; i < 240 / kThinning && !HasFailure(); ++i) {
    Trial trial(random);
    const bool packs = i % 2 == 0;
    if (packs) trial.dtype = integer_dtype(8, random() % 2 == 0);
    if (!packs) trial.format = small[random() % small.size()];
    SCOPED_TRACE(trial.name());
    const Format from = packs ? format_of(trial.dtype) : trial.format;
    const Format to = packs ? trial.format : format_of(trial.dtype);
    const auto [encoding, overflow] = std::pair(trial.options.encoding, trial.options.overflow);
    Codes every(from.code_mask() + 1);
    std::iota(every.begin(), every.end(), 0);
    const Journey journey(from, every, to, overflow);
    if (journey.before.empty()) continue;
    Codes before(130 * every.size() + random() % 64), after;
    for (uint64_t& code : before) {
      const size_t choice = random() % journey.before.size();
      code = journey.before[choice];
      after.push_back(journey.after[choice]);
    }
    const auto convert = [&](const Backend& backend) {
      const std::vector<std::byte> in =
          payload_of(before, from, packs ? Encoding::kDense : encoding);
      std::vector<std::byte> out(before.size() * size_of(trial.dtype));
      if (!packs) {
        backend.unpack({from, before.size(), {encoding, in}},
                       {out.data(), trial.dtype, before.size()}, overflow);
        return out;
      }
      const PackedArray packed =
          backend.pack({in.data(), trial.dtype, before.size()}, to, trial.options);
      return std::vector(packed.payload().begin(), packed.payload().end());
    };
    const std::vector<std::byte> expected =
        payload_of(after, to, packs ? encoding : Encoding::kDense);
    on_each_backend(
        [&](const Backend& backend) { ASSERT_TRUE(same_bytes(convert(backend), expected)); });
    if (journey.error.empty()) continue;
    const size_t index = random() % before.size();
    before[index] = journey.refused;
    on_each_backend([&](const Backend& backend) {
      ASSERT_EQ(error_of([&] { convert(backend); }),
                "index " + std::to_string(index) + ": " + journey.error);
    });
  }
}

TEST(Codec, GivesANanItsOneCodeInACopyToo) {
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kFloat32, DType::kFloat64}) {
    const Format format = format_of(dtype);
    for (const uint64_t code :
         {format.infinity_code(), format.infinity_code() + 1, format.code_mask()}) {
      Codes values(70, format.max_code());
      values[33] = code;
      expect_packs(dtype, values, format, {},
                   Journey(format, values, format, Overflow::kError).after);
    }
  }
}

TEST(Codec, VarintsOfWideTypesMayTurnLongLate) {
  for (const Format& format : {Format::integer(40, true), Format::fixed(50, 45, false)}) {
    Codes values(5000, 77);
    values[4500] = format.is_signed ? 0x80000000 : 0x7fffffff;
    const DType dtype = DType::kUint32;
    const Codes codes = Journey(format_of(dtype), values, format, Overflow::kError).after;
    expect_packs(dtype, values, format, {Encoding::kVarint}, codes);
    const std::vector<std::byte> payload = varint_payload(codes, format);
    expect_unpacks({format, codes.size(), {Encoding::kVarint, payload}}, dtype, Overflow::kError,
                   values);
  }
}

}  // namespace
}  // namespace narrowcast::test
