// A mutator for text whose grammar few changes of single bytes survive. It swaps whole words and
// numbers, and brings in lines, from the seeds.
#pragma once

#include <algorithm>
#include <cctype>
#include <random>
#include <set>

#include "fuzz/support.h"

namespace narrowcast::fuzz {

class TokenMutator {
 public:
  TokenMutator() {
    std::set<std::string> words;
    for (const std::string& seed : seeds()) {
      for (const std::string_view word : words_in(seed)) words.emplace(word);
      for (size_t at = 0, end = 0; at < seed.size(); at = end) {
        end = std::min(seed.find('\n', at), seed.size()) + 1;
        lines_.push_back(seed.substr(at, end - at));
      }
    }
    words_.assign(words.begin(), words.end());
  }

  size_t operator()(char* data, size_t size, size_t most, unsigned seed) {
    random_.seed(seed);
    std::string text(data, size);
    const std::vector<std::string_view> words = words_in(text);
    if (words.empty() || random_() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
    const std::string_view word = any(words);
    const size_t at = word.data() - text.data();
    const size_t line = text.rfind('\n', at) + 1;
    if (random_() % 4 == 0) {
      text.replace(line, random_() % 2 == 0 ? 0 : text.find('\n', at) - line, any(lines_));
    } else if (std::isdigit(static_cast<uint8_t>(word[0])) != 0) {
      text.replace(at, word.size(), number());
    } else {
      text.replace(at, word.size(), random_() % 2 == 0 ? std::string(any(words)) : any(words_));
    }
    return text.copy(data, most);
  }

 private:
  static std::vector<std::string_view> words_in(std::string_view text) {
    const auto is_letter = [](uint8_t c) { return std::isalnum(c) != 0 || c == '_'; };
    std::vector<std::string_view> words;
    for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
      at = words.emplace_back(at, std::find_if_not(at, text.end(), is_letter)).end();
    }
    return words;
  }

  template <class T>
  const T& any(const std::vector<T>& all) {
    return all[random_() % all.size()];
  }

  // Small, or beside a power of two.
  std::string number() {
    if (random_() % 2 == 0) return std::to_string(random_() % 70);
    const uint64_t power = uint64_t{2} << random_() % 64;
    return std::to_string(power + random_() % 3 - 1);
  }

  std::vector<std::string> words_;
  std::vector<std::string> lines_;
  std::minstd_rand random_;
};

}  // namespace narrowcast::fuzz
