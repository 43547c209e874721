// The columns of a CSV file as arrays.
#pragma once

#include <span>
#include <vector>

#include "narrowcast/io/array_file.h"
#include "narrowcast/io/csv_table.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast::io {

struct CsvRequest {
  // Null for all columns, as one matrix.
  const CsvTable::Column* column = nullptr;
  // What the values are for, if that is known. A float64 is then chosen so that packing it rounds
  // as the digits would, unless needs_digits() says that none can. An enum's names are read too.
  const Field* field = nullptr;
};

// One array for each request, of bools, of int64 or uint64 if all cells are written as such, or
// else of float64. It takes one pass, or two if a column's first rows are all whole and others not.
std::vector<Array> read_numbers(
    const CsvTable& table, std::span<const CsvRequest> requests, int threads = 0,
    const ReadProgress& progress = [](uint64_t) {});

// Whether a float64 has too few bits to stand for a decimal number on its way into `field`.
bool needs_digits(const Field& field);

// One for each column, text too; or without a header, one matrix that has no name.
std::vector<ArrayEntry> list_csv(CsvTable source, int threads = 0);

}  // namespace narrowcast::io
