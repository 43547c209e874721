// CsvTable: finds a CSV file's delimiter, header and decimal mark, and names places in it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/io/csv_scanner.h"
#include "narrowcast/number/error.h"
#include "narrowcast/wire/file/mapping.h"

namespace narrowcast::io {

// What is not given is found from the file's first rows.
struct CsvOptions {
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  std::optional<uint64_t> header_row;  // counted from 1; 0 if there is none
  // Tells the header from a title that has as many cells.
  std::function<bool(const std::string& name)> is_expected_name;
};

// Whether `bytes` begin as lines of text, and not as JSON.
bool looks_like_csv(Bytes bytes);

class CsvTable {
 public:
  enum class Content : uint8_t { kWholeNumbers, kNumbers, kBools, kText };

  struct Column {
    std::string name;                          // "column_3" if the header gives none
    size_t position = 0;                       // among a row's cells
    Content content = Content::kWholeNumbers;  // as most of the first rows have it
  };

  CsvTable(Mapping file, const CsvOptions& options);

  const Mapping& file() const { return file_; }
  const std::vector<Column>& columns() const { return columns_; }
  std::span<const Column> columns(const Column* only) const {
    return only != nullptr ? std::span(only, 1) : columns_;
  }
  bool has_header() const { return header_row_ != 0; }
  char decimal_mark() const { return decimal_mark_; }
  size_t data_start() const { return data_start_; }
  // What was concluded that the user should hear of.
  const std::vector<std::string>& notes() const { return notes_; }

  CsvScanner scanner(size_t start) const { return {text_of(file_.bytes()), delimiter_, start}; }

  // The next row of data that begins before `end`, which then has a cell for each column. Its
  // Error, like any that at_cell() has marked, has a byte but no row until place() has seen it.
  bool next_row(CsvScanner& scanner, size_t end, CsvRow& row) const;
  void for_each_row(const std::function<void(const CsvRow&)>& visit) const;

  // Throws Error unless it is UTF-8.
  std::string text(const CsvCell& cell) const;

  // Whether `cell` is in the first row of data, and that has no numbers.
  bool could_be_header(const CsvCell& cell) const;
  Error at_cell(std::string cause, const CsvCell& cell) const;
  // `error` with the row and column of its byte, as a spreadsheet counts them.
  Error place(const Error& error) const;
  // The same for an error whose index counts the cells of columns(column).
  Error place(const Error& error, const Column* column) const;

 private:
  size_t offset_of(const CsvCell& cell) const;
  void name_columns(const CsvRow& header, std::span<const CsvRow> data);
  void choose_decimal_mark(std::span<const CsvRow> data);

  Mapping file_;
  size_t start_ = 0;  // after a byte-order mark
  char delimiter_ = ',';
  char decimal_mark_ = '.';
  uint64_t header_row_ = 0;
  size_t data_start_ = 0;
  std::vector<Column> columns_;
  std::vector<size_t> gaps_;  // the positions between them, which must stay empty
  std::vector<std::string> notes_;
};

}  // namespace narrowcast::io
