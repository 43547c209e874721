// Writes arrays or records as CSV, in the form that `ncast pack` reads back.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "narrowcast/cli/packed_input.h"
#include "narrowcast/pack/file/output_file.h"

namespace narrowcast::cli {

// A column for each array. A lone one of several axes is a matrix with no header.
void write_table(std::span<const InputArray> arrays, const Mapping& input, OutputFile& file);

// A column for each list that has values, or else a row for each record. The records are visited
// twice.
using VisitRecord = std::function<void(const FileRecord&)>;
void write_table(const Layout& layout,
                 const std::function<void(const VisitRecord&)>& for_each_record,
                 const std::function<bool(const std::string& name)>& wants, OutputFile& file);

}  // namespace narrowcast::cli
