// The two widths of a lane, and the IEEE float that fills each.
#pragma once

#include <cstdint>
#include <type_traits>

namespace narrowcast {

template <class Word>
struct WordTraits {
  static_assert(std::is_same_v<Word, uint32_t> || std::is_same_v<Word, uint64_t>);

  using Real = std::conditional_t<sizeof(Word) == 4, float, double>;

  static constexpr int kBits = 8 * sizeof(Word);
  static constexpr int kMantissa = kBits == 32 ? 23 : 52;
  static constexpr int kExponent = kBits - 1 - kMantissa;
  static constexpr int kBias = (1 << (kExponent - 1)) - 1;
  static constexpr Word kSign = Word{1} << (kBits - 1);
  static constexpr Word kOne = static_cast<Word>(kBias) << kMantissa;
  static constexpr Word kInfinity = static_cast<Word>(2 * kBias + 1) << kMantissa;
  static constexpr Word kNan = kInfinity | Word{1} << (kMantissa - 1);
};

}  // namespace narrowcast
