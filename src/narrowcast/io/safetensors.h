// The .safetensors format: the size of a JSON header, the header, and the tensors back to back.
#pragma once

#include "narrowcast/io/array_file.h"

namespace narrowcast::io {

bool is_safetensors(Bytes bytes);

bool safetensors_has(const ItemType& type);

// In the order of their data.
std::vector<ArrayEntry> list_safetensors(const Mapping& file);

// The header's "__metadata__", as a JSON object of strings; empty if there is none.
std::string safetensors_metadata(const Mapping& file);

void write_safetensors(std::span<const ArrayStream> arrays, std::string_view metadata,
                       OutputFile& file);

}  // namespace narrowcast::io
