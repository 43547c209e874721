// CpuChunk: the argument of a kernel for the cpu device.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/link/chunk.h"

namespace narrowcast {

class CpuChunk : public Chunk {
 public:
  CpuChunk(link::Pipeline& pipeline, const link::ChunkPlan& plan, std::vector<PackedArray> inputs)
      : Chunk(pipeline, plan, std::move(inputs)) {}

  // The chunk's part of an input array, dense however it was sent.
  PackedView input(std::string_view path) const { return find_input(path); }

  // The same as ordinary values.
  template <Element T>
  std::vector<T> unpack(std::string_view path) const {
    std::vector<T> values(shape(path).count());
    unpack(path, values);
    return values;
  }
  void unpack(std::string_view path, const MutableArrayRef& out) const;

  // Writes the chunk's part of an output array: from values, which are converted as the field
  // says, or from an array of the field's type.
  void write(std::string_view path, const ArrayRef& values);
  void write(std::string_view path, const PackedView& array);

  // The chunk's part of dense records, as they are, or one member as ordinary values. The first
  // refers to the input's Layout, which a kernel that may outlast a timeout must keep alive.
  RecordArray records(std::string_view path) const;
  template <Element T>
  std::vector<T> unpack(std::string_view path, std::string_view member) const {
    std::vector<T> values(shape(path).count());
    const MutableColumn column{member, values};
    unpack_columns(path, {&column, 1});
    return values;
  }
  void unpack_columns(std::string_view path, std::span<const MutableColumn> columns) const;

  // Writes the chunk's part of dense records: from a column for each member, or packed.
  void write_columns(std::string_view path, std::span<const Column> columns);
  void write(std::string_view path, const RecordArray& records);

 private:
  int threads() const;
};

}  // namespace narrowcast
