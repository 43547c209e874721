// A kernel's arrays in users' files.
#pragma once

#include "narrowcast/cli/options.h"
#include "narrowcast/cli/run/kernel.h"

namespace narrowcast::cli {

inline const std::vector<std::string> kResultFormats = {"npy", "npz", "safetensors", "ncast"};

// Each source is a file, or NAME=FILE. Packed arrays stay packed, and others that the kernel does
// not take are not read.
Inputs read_inputs(const std::vector<std::string>& sources, const std::vector<InputSpec>& specs);

// So that a long run does not end with nowhere to write. Throws UsageError.
void check_folder_of(const std::string& path);

// The format for `count` results. Throws UsageError.
std::string results_format(const OutputOptions& output, size_t count);
void write_results(const Results& results, const std::vector<ResultSpec>& specs,
                   const OutputOptions& output);

}  // namespace narrowcast::cli
