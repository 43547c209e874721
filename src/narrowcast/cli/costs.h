// What `ncast pack` reports: the cost of each field's conversion.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/pack/loss.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast::cli {

struct Cost {
  std::string name;
  Format format;
  Loss loss;
  std::optional<Shape> shape;  // unless the values came from several places
  bool is_ordinary = false;    // of one of protobuf's own types: reported only if a value changed

  static Cost of(std::string name, const Field& field);
};

struct PackSummary {
  std::vector<Cost> costs;
  std::string output;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
};

// Also warns of each field whose values did not survive.
void report(PackSummary summary, bool as_json, std::FILE* out);

}  // namespace narrowcast::cli
