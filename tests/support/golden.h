// The conversion vectors that each number format's own reference produced.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace narrowcast::test {

// All rows of one type. MX rows are blocks of 32, laid end to end.
struct GoldenType {
  std::string type;
  std::vector<double> inputs;
  std::vector<std::optional<uint64_t>> codes;  // none: any NaN is right
  std::vector<double> decoded;
  std::vector<uint8_t> scales;
};

// Reads formats/<name>.tsv under NARROWCAST_REFERENCE_DIR; nothing if that is not set.
std::vector<GoldenType> load_golden(const std::string& name);

inline constexpr const char* kNoReference = "NARROWCAST_REFERENCE_DIR is not set";

}  // namespace narrowcast::test
