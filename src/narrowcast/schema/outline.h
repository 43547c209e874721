// Outline: where a file's text declares what, from its tokens alone. It need not be a valid schema;
// what cannot be made out is passed over, and left for protobuf's parser to report.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace narrowcast::detail {

// A run of tokens.
struct Phrase {
  size_t begin = 0;  // offsets in the text
  size_t end = 0;
  std::string text;  // without comments and needless spaces
};

struct OptionOutline {
  Phrase name;
  Phrase value;
};

struct FieldOutline {
  size_t scope = 0;  // an index into Outline::scopes
  bool is_repeated = false;
  std::optional<Phrase> map_key;
  Phrase type;  // of a map, its values'
  std::vector<OptionOutline> options;
  // From after the field's number to after its options' closing bracket.
  size_t options_begin = 0;
  size_t options_end = 0;
};

struct Outline {
  struct Scope {
    size_t parent = 0;
    std::set<std::string, std::less<>> types;  // its messages and enums
  };

  bool has_syntax = false;
  std::optional<size_t> edition;  // where its statement is
  std::string package;
  std::vector<Phrase> imports;  // each text is the file's name, unquoted
  size_t header_end = 0;        // after the last syntax, package or import statement
  bool mentions_narrowcast = false;
  std::optional<size_t> too_deep;  // where brackets nest past kMaxNesting, if they do
  std::vector<Scope> scopes{1};    // the file, then its messages
  std::vector<FieldOutline> fields;
};

Outline outline_of(std::string_view text);

}  // namespace narrowcast::detail
