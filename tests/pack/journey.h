// What the reference makes of some codes, and checks that every back end makes the same of them.
#pragma once

#include "narrowcast/number/text.h"
#include "support/each_backend.h"

namespace narrowcast::test {

// Fewer random trials under an emulator.
#ifdef NARROWCAST_TEST_EMULATED
inline constexpr int kThinning = 40;
#else
inline constexpr int kThinning = 1;
#endif

// Codes of one format, sorted into those that another can take and those that it cannot.
struct Journey {
  Journey(const Format& from, const std::vector<uint64_t>& codes, const Format& to,
          Overflow overflow) {
    for (const uint64_t code : codes) {
      const Encoded encoded = encode(to, decode(from, code), overflow);
      if (encoded.fault == Fault::kNone) {
        before.push_back(code);
        after.push_back(encoded.code);
        const Exact value = decode(from, code);
        const Encoded strict = encode(to, value, Overflow::kError);
        if (value.kind != Exact::Kind::kFinite || strict.fault != Fault::kNone) continue;
        ordinary.push_back(before.size() - 1);
        const int finest =
            std::max(from.fraction_bits * from.is_linear(), to.fraction_bits * to.is_linear());
        if (value.magnitude == 0 || value.log2() + finest < 30) small.push_back(before.size() - 1);
      } else if (error.empty()) {
        refused = code;
        error = conversion_error(encoded.fault, to, decode(from, code)).what();
      }
    }
  }

  // The good codes, with the refused one at `index` and again at the end.
  std::vector<uint64_t> spoiled(size_t index) const {
    std::vector<uint64_t> codes = before;
    codes.insert(codes.begin() + static_cast<ptrdiff_t>(index), refused);
    codes.push_back(refused);
    return codes;
  }

  std::vector<uint64_t> before, after;
  // Which of those are finite and in range, and which of these have steps that 32 bits can count.
  std::vector<size_t> ordinary, small;
  uint64_t refused = 0;
  std::string error;
};

inline std::vector<std::byte> payload_of(const std::vector<uint64_t>& codes, const Format& format,
                                         Encoding encoding) {
  return encoding == Encoding::kDense ? dense_payload(codes, format.width)
                                      : varint_payload(codes, format);
}

inline void expect_packs(DType dtype, const std::vector<uint64_t>& values, const Format& format,
                         const PackOptions& options, const std::vector<uint64_t>& codes) {
  const std::vector<std::byte> source = dense_payload(values, format_of(dtype).width);
  const std::vector<std::byte> expected = payload_of(codes, format, options.encoding);
  on_each_backend([&](const Backend& backend) {
    const PackedArray packed = backend.pack({source.data(), dtype, values.size()}, format, options);
    ASSERT_TRUE(same_bytes(packed.payload(), expected));
  });
}

inline void expect_unpacks(const PackedView& packed, DType dtype, Overflow overflow,
                           const std::vector<uint64_t>& values) {
  const std::vector<std::byte> expected = dense_payload(values, format_of(dtype).width);
  on_each_backend([&](const Backend& backend) {
    std::vector<std::byte> found(expected.size(), std::byte{0xa5});
    backend.unpack(packed, {found.data(), dtype, values.size()}, overflow);
    ASSERT_TRUE(same_bytes(found, expected));
  });
}

struct Trial {
  explicit Trial(Random& random)
      : format(random_format(random)),
        dtype(static_cast<DType>(random() % 3 == 0 ? 10 + random() % 2 : random() % kDTypeCount)),
        options{static_cast<Encoding>(random() % 3 == 0), static_cast<Overflow>(random() % 3)},
        count(random() % 16 == 0 ? 3000 : 300) {}

  std::string name() const {
    return to_string(format) + ", " + std::string(to_string(dtype)) + ", encoding " +
           std::to_string(static_cast<int>(options.encoding)) + ", overflow " +
           std::to_string(static_cast<int>(options.overflow));
  }

  Format format;
  DType dtype;
  PackOptions options;
  size_t count;
};

using Codes = std::vector<uint64_t>;

}  // namespace narrowcast::test
