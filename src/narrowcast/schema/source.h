// A schema file's text, the edits that make its plain form, and the way back from a place in that.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/schema/schema.h"

namespace narrowcast::detail {

// As protobuf's tokenizer counts: from 0, with a tab stop every 8 columns.
struct Position {
  int line = 0;
  int column = 0;

  auto operator<=>(const Position&) const = default;
};

// Converts between offsets and Positions while it moves forward through a text.
class TextWalker {
 public:
  explicit TextWalker(std::string_view text) : text_(text) {}

  size_t offset_of(Position position);
  Position position_of(size_t offset);

 private:
  void step();

  std::string_view text_;
  size_t offset_ = 0;
  Position position_;
};

class Source {
 public:
  Source(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {}

  const std::string& path() const { return path_; }
  const std::string& text() const { return text_; }

  // Edits may come in any order, but must not overlap.
  void replace(size_t begin, size_t end, std::string replacement);
  void insert(size_t offset, std::string text) { replace(offset, offset, std::move(text)); }
  std::string plain_text() const;

  Diagnostic at(size_t offset, std::string message) const;
  // A place within an edit is taken for that edit's start.
  Diagnostic at_plain(Position position, std::string message) const;

 private:
  struct Edit {
    size_t begin;
    size_t end;
    std::string replacement;
  };

  std::string path_;
  std::string text_;
  std::vector<Edit> edits_;  // in order
};

// The first faults of one run.
class Diagnostics {
 public:
  // Finding a fault's place and fix can take a pass over the file, so `make` is called only while
  // there is room.
  template <class Make>
  void add(const Make& make) {
    if (++count_ <= kMost) keep(make());
  }
  size_t count() const { return count_; }
  void throw_if_any();

 private:
  static constexpr size_t kMost = 25;

  void keep(Diagnostic diagnostic);

  size_t count_ = 0;
  std::vector<Diagnostic> all_;
};

}  // namespace narrowcast::detail
