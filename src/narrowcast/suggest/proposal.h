// Proposal: types for several named arrays, and the two ways to write them down.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/suggest/suggest.h"

namespace narrowcast {

struct ProposedField {
  enum class Kind : uint8_t { kIntegers, kFloats, kStrings, kBytes };

  std::string name;         // any text
  std::string source_type;  // "float32"
  Shape shape;
  uint64_t source_bytes = 0;
  Kind kind = Kind::kFloats;
  Bound bound;
  Suggestion suggestion;  // of text, only the payload's size

  bool is_text() const { return kind >= Kind::kStrings; }
  uint64_t size_bytes() const { return suggestion.sizes.total(); }
  double bits_per_value() const;
  // As a schema spells it: "ap_int<5>", "string".
  std::string type_name() const;
  // With its options: "ap_int<5> scaled per row", "ap_uint<20> as varints".
  std::string describe_type() const;
};

ProposedField propose_numbers(std::string name, std::string source_type, const ArrayRef& values,
                              const Bound& bound, const SuggestOptions& options);
// `shape` counts strings, and `bytes` is the size of them all.
ProposedField propose_text(std::string name, const Shape& shape, uint64_t bytes, bool is_utf8);

struct Proposal {
  Bound bound;
  std::vector<ProposedField> fields;

  uint64_t source_bytes() const;
  uint64_t size_bytes() const;
  // Beside floats, for which the bound was probably meant, these may be ids that must not change.
  std::vector<std::string> changed_integers() const;
};

// A proto3 file with one message. A name that no field can have is kept as a json_name. Throws
// Error if `message` is not an identifier, or if two fields have one name.
std::string schema_text(const Proposal& proposal, std::string_view message = "Data");

// One HTML page that needs no other file. It charts the fields that have trade-offs.
std::string report_page(const Proposal& proposal, std::string_view title);

}  // namespace narrowcast
