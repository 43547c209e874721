// Users' array files: .npy, .npz, .safetensors, CSV and raw values, in and out.
//
//   const io::Array terrain = io::read_array("jacksboro_fault_dem.npz", "elevation");
//   const PackedArray packed = pack(terrain.values, parse_format("ap_uint<11>"));
//
// Each format is one file of this folder, and one case in array_file.cc.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "narrowcast/io/array.h"
#include "narrowcast/io/csv_table.h"
#include "narrowcast/pack/file/output_file.h"

namespace narrowcast::io {

// An array of a file, not yet read.
struct ArrayEntry {
  std::string name;  // empty if the format has no names
  uint64_t size_bytes = 0;
  // May leave the values `unordered`, or at any alignment.
  std::function<Array(const ReadProgress&)> open;

  // With its values in order, and aligned for their type.
  Array read(const ReadProgress& progress = [](uint64_t) {}) const;
};

// What a raw file cannot say for itself.
struct RawLayout {
  ItemType type;
  std::optional<std::vector<int64_t>> extents;  // one may be -1, for "as many as there are"
};

struct ReadOptions {
  // For arrays of ml_dtypes' types, of which a .npy header has only the size.
  std::optional<ItemType> opaque_type;
  CsvOptions csv;
  int threads = 0;
};

// Whether `bytes` begin as a file does that describes its arrays. CSV has no such sign.
bool is_array_file(Bytes bytes);

// The arrays of `file`, in its order; those of CSV are its columns. Errors name the array and the
// byte, but not the file.
std::vector<ArrayEntry> list_arrays(const Mapping& file, const ReadOptions& options = {});
ArrayEntry raw_array(const Mapping& file, const RawLayout& layout);

// The array called `name`, or without a name the only one. Throws Error, listing the names.
const ArrayEntry& find_array(std::span<const ArrayEntry> entries, std::string_view name);
Array read_array(const std::string& path, std::string_view name = {});

enum class ArrayFormat : uint8_t { kNpy, kNpz, kSafetensors, kRaw };

// .npy and raw output take one array. Only .safetensors keeps `metadata`, a JSON object of
// strings. The caller commits the file.
void write_arrays(std::span<const ArrayStream> arrays, ArrayFormat format, OutputFile& file,
                  std::string_view metadata = {});
void write_values(const ArrayStream& array, OutputFile& file);

}  // namespace narrowcast::io
