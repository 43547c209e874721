#include "narrowcast/text/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace narrowcast::detail {
namespace {

char lower(char letter) { return static_cast<char>(std::tolower(static_cast<uint8_t>(letter))); }

// Levenshtein's, blind to case.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(text, lowered.begin(), lower);
  return lowered;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestWord = 64;
  std::string_view best;
  size_t least = word.size() <= 4 ? 2 : 3;
  for (const std::string_view candidate : candidates) {
    if (std::max(word.size(), candidate.size()) > kLongestWord || candidate == word) continue;
    const bool has_same_letters = std::ranges::is_permutation(word, candidate);
    const size_t apart = has_same_letters ? 1 : distance(word, candidate);
    if (apart < least) std::tie(best, least) = std::pair(candidate, apart);
  }
  return best.empty() ? "" : fmt::format("did you mean {}?", best);
}

}  // namespace narrowcast::detail
