// What a .ncast file holds: named arrays, and records of one message type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "narrowcast/pack/pack.h"

namespace narrowcast {

struct FileSchema {
  std::vector<std::byte> descriptors;  // Schema::to_bytes()
  std::string message;                 // the full name of the records' type

  bool operator==(const FileSchema&) const = default;
};

struct ArrayHeader {
  std::string name;
  // If the array is a field of the next record: the numbers that lead to it, outermost first.
  std::vector<uint32_t> field_path;
  Format format;  // as stored: Packer::format()
  Shape shape;
  Encoding encoding = Encoding::kDense;
  uint64_t payload_bytes = 0;
};

}  // namespace narrowcast
