// Cuts CSV into rows of cells, from any row on and without copying.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace narrowcast::io {

struct CsvCell {
  enum class Quotes : uint8_t { kNone, kClosed, kBroken };

  std::string_view raw;  // without its quotes, or else without the spaces around it
  Quotes quotes = Quotes::kNone;

  // As it was before it was quoted, and before CsvWriter kept it from being a formula.
  std::string text() const;
};

using CsvRow = std::vector<CsvCell>;

// Whether it is a gap between rows. A row of empty values is told apart by a lone "" at its start.
bool is_blank(const CsvRow& row);

class CsvScanner {
 public:
  CsvScanner(std::string_view text, char delimiter, size_t start)
      : text_(text), delimiter_(delimiter), at_(start) {}

  // Where the next row begins.
  size_t position() const { return at_; }

  // False at the end. A row ends in LF, CRLF or CR.
  bool next(CsvRow& row);

 private:
  bool is_space(char c) const { return (c == ' ' || c == '\t') && c != delimiter_; }
  size_t skip_spaces(size_t at) const;
  size_t find_cell_end(size_t at) const;
  size_t read_quoted(size_t at, CsvCell& cell) const;

  std::string_view text_;
  char delimiter_;
  size_t at_;
};

}  // namespace narrowcast::io
