// Packs the columns of a CSV file.
#pragma once

#include <string>
#include <vector>

#include "narrowcast/cli/costs.h"
#include "narrowcast/cli/packed_output.h"
#include "narrowcast/io/csv_table.h"

namespace narrowcast::cli {

struct TableInput {
  Mapping file;
  io::CsvOptions csv;
  std::vector<std::string> wanted;  // columns; if none, all
  std::string matrix_name;          // of the one array that a file without a header is
  EncodeOptions options;
  bool keeps_integers = false;  // as int64, uint64 or bool, whatever the format
};

// Each numeric column becomes a named array.
std::vector<Cost> pack_table(const TableInput& input, const Format& format, PackedOutput& output);

// One record if the columns' fields are repeated or lie within a list, else one for each row.
std::vector<Cost> pack_table(const TableInput& input, const Layout& layout, PackedOutput& output);

}  // namespace narrowcast::cli
