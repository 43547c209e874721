// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include "narrowcast/io/array_file.h"

namespace narrowcast::io {

bool is_npz(Bytes bytes);

std::vector<ArrayEntry> list_npz(const Mapping& file, const ReadOptions& options);

// Stored without compression, as numpy.savez does.
void write_npz(std::span<const ArrayStream> arrays, OutputFile& file);

}  // namespace narrowcast::io
