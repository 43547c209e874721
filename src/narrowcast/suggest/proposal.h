// Proposal: types for several named arrays, and the two ways to write them down.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/suggest/suggest.h"

namespace narrowcast {

struct ProposedField {
  enum class Kind : uint8_t { kNumbers, kStrings, kBytes };

  std::string name;         // any text
  std::string source_type;  // "float32"
  Shape shape;
  uint64_t source_bytes = 0;
  Kind kind = Kind::kNumbers;
  Bound bound;
  Suggestion suggestion;  // of text, only the payload's size

  uint64_t size_bytes() const { return suggestion.sizes.total(); }
  double bits_per_value() const;
  // "ap_int<5> scaled per row", "ap_uint<20> as varints", "string"
  std::string describe_type() const;
};

struct Proposal {
  Bound bound;
  std::vector<ProposedField> fields;

  uint64_t source_bytes() const;
  uint64_t size_bytes() const;
};

// A proto3 file with one message. A name that no field can have is kept as a json_name. Throws
// Error if `message` is not an identifier, or if two fields have one name.
std::string schema_text(const Proposal& proposal, std::string_view message = "Data");

// One HTML page that needs no other file. It charts the fields that have trade-offs.
std::string report_page(const Proposal& proposal, std::string_view title);

}  // namespace narrowcast
