// Writes CSV: UTF-8, commas, decimal points, and no text that a spreadsheet would run.
#pragma once

#include <string>
#include <string_view>

#include "narrowcast/io/array.h"
#include "narrowcast/pack/file/output_file.h"

namespace narrowcast::io {

class CsvWriter {
 public:
  explicit CsvWriter(OutputFile& file) : file_(file) {}

  // Text that would be a formula gets an apostrophe in front.
  void add_text(std::string_view text);
  // With digits that read back into `format` as `value`.
  void add_number(const Exact& value, const Format& format);
  void add_bool(bool value);
  void end_row();

 private:
  void begin_cell();

  OutputFile& file_;
  std::string row_;
};

// Undoes what add_text does.
std::string without_formula_guards(std::string_view text);

}  // namespace narrowcast::io
