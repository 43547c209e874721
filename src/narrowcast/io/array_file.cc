#include "narrowcast/io/array_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "narrowcast/io/csv.h"
#include "narrowcast/io/npy.h"
#include "narrowcast/io/npz.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/io/stored_array.h"

namespace narrowcast::io {
namespace {

template <class Named>
std::string list_names(std::span<const Named> arrays) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string_view> names;
  for (const Named& array : arrays.first(std::min(arrays.size(), kMostListed))) {
    names.push_back(array.name);
  }
  if (arrays.size() > kMostListed) names.emplace_back("...");
  return arrays.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

// The extents of `items` items, with the one that was left open filled in.
std::vector<uint64_t> raw_extents(const RawLayout& layout, uint64_t items) {
  if (!layout.extents) return {items};
  std::vector<uint64_t> extents(layout.extents->begin(), layout.extents->end());
  const auto open = std::find(extents.begin(), extents.end(), static_cast<uint64_t>(-1));
  if (open != extents.end()) {
    *open = 1;
    *open = items / std::max<uint64_t>(Shape(extents).count(), 1);
  }
  if (Shape(extents).count() != items) {
    throw Error(fmt::format("the file has {} values of {}, which do not make the shape {}", items,
                            to_string(layout.type), fmt::join(*layout.extents, ",")));
  }
  return extents;
}

}  // namespace

Array ArrayEntry::read(const ReadProgress& progress) const {
  return aligned(in_order(open(progress), 0, progress));
}

bool is_array_file(Bytes bytes) { return is_npy(bytes) || is_npz(bytes) || is_safetensors(bytes); }

std::vector<ArrayEntry> list_arrays(const Mapping& file, const ReadOptions& options) {
  if (is_npz(file.bytes())) return list_npz(file, options);
  if (is_safetensors(file.bytes())) return list_safetensors(file);
  if (is_npy(file.bytes())) {
    return {{"", file.bytes().size(), [file, options](const ReadProgress& progress) {
               return read_npy(file, file.bytes(), options.opaque_type, progress);
             }}};
  }
  if (looks_like_csv(file.bytes())) return list_csv(CsvTable(file, options.csv), options.threads);
  throw Error("this is not a .npy, .npz, .safetensors or UTF-8 CSV file");
}

ArrayEntry raw_array(const Mapping& file, const RawLayout& layout) {
  StoredArray stored{.type = layout.type};
  stored.item_length = layout.type.has_own_axis() ? 2 : 1;
  const size_t item_bytes = stored.item_length * size_of(layout.type.dtype);
  const size_t size = file.bytes().size();
  if (size % item_bytes != 0) {
    throw Error(fmt::format("the file ends within a value: {} has {} bytes, and the file {}",
                            to_string(layout.type), item_bytes, size))
        .at_byte(size - size % item_bytes);
  }
  stored.extents = raw_extents(layout, size / item_bytes);
  return {"", size, [file, stored](const ReadProgress& progress) {
            return open_stored(stored, file, file.bytes(), progress);
          }};
}

const ArrayEntry& find_array(std::span<const ArrayEntry> entries, std::string_view name) {
  if (name.empty() && entries.size() == 1) return entries[0];
  for (const ArrayEntry& entry : entries) {
    if (entry.name == name) return entry;
  }
  throw Error(fmt::format("no array is called \"{}\"; there are: {}", name, list_names(entries)));
}

Array read_array(const std::string& path, std::string_view name) {
  try {
    return find_array(list_arrays(Mapping::open(path)), name).read();
  } catch (Error& error) {
    error.in_file(path);
    throw;
  }
}

void write_arrays(std::span<const ArrayStream> arrays, ArrayFormat format, OutputFile& file,
                  std::string_view metadata) {
  if (format == ArrayFormat::kNpz) return write_npz(arrays, file);
  if (format == ArrayFormat::kSafetensors) return write_safetensors(arrays, metadata, file);
  if (arrays.size() != 1) {
    throw Error(fmt::format("{} takes one array, and there are {} ({}); choose one, or write .npz",
                            file.path(), arrays.size(), list_names(arrays)));
  }
  const ArrayStream& array = arrays[0];
  if (format == ArrayFormat::kNpy) file.write(bytes_of(npy_header(array)));
  file.expect(array.size_bytes());
  write_values(array, file);
}

void write_values(const ArrayStream& array, OutputFile& file) {
  for (Bytes values = array.next(); !values.empty(); values = array.next()) file.write(values);
}

}  // namespace narrowcast::io
