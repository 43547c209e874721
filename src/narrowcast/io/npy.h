// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>

#include "narrowcast/io/array.h"

namespace narrowcast::io {

bool is_npy(Bytes bytes);

// `file` lies in `storage`. `opaque` is as ReadOptions::opaque_type, and the result as that of
// ArrayEntry::open.
Array read_npy(const Mapping& storage, Bytes file, const std::optional<ItemType>& opaque,
               const ReadProgress& progress);

// The size of the whole file, by its header. `start` has the first kMaxNpyHeaderBytes, or all.
inline constexpr size_t kMaxNpyHeaderBytes = size_t{1} << 20;
uint64_t declared_npy_size(Bytes start);

// What comes before the row-major, little-endian values.
std::string npy_header(const ArrayStream& array);

}  // namespace narrowcast::io
