// The first rows of a CSV file, and which of them is the header.
#pragma once

#include <vector>

#include "narrowcast/io/csv_table.h"

namespace narrowcast::io {

struct CsvSample {
  // With the delimiter that gives the most rows of one length, unless `options` name one.
  static CsvSample of(std::string_view text, size_t start, const CsvOptions& options);

  // An index into `rows`. Throws Error if numbers come before any names.
  size_t find_header(const CsvOptions& options) const;

  char delimiter = ',';
  std::vector<CsvRow> rows;       // none is blank
  std::vector<uint64_t> numbers;  // of those rows, from 1
  std::vector<size_t> starts;     // likewise, and of what follows them
  size_t width = 0;               // the cells in a typical row
  size_t typical_rows = 0;
};

bool is_comment(const CsvRow& row);

// Up to the last cell that is not empty.
size_t used_width(const CsvRow& row);

// Without the mark of a comment, behind which numpy.savetxt puts its header.
CsvRow names_in(CsvRow row);

}  // namespace narrowcast::io
