// CudaChunk: the argument of a kernel for the cuda device.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/link/chunk.h"
#include "narrowcast/pack/cuda/records.h"

namespace narrowcast {
namespace link {
class Slot;
}

// The kernel is a host function that queues work on stream() and need not wait for it. Memory that
// the chunk gives out is on the GPU, and lasts until that work is done.
class CudaChunk : public Chunk {
 public:
  CudaChunk(link::Pipeline& pipeline, const link::ChunkPlan& plan, std::vector<PackedArray> inputs,
            link::Slot& slot)
      : Chunk(pipeline, plan, std::move(inputs)), slot_(slot) {}

  cuda::Stream stream() const;

  // The chunk's part of an input array, dense however it was sent.
  cuda::PackedView input(std::string_view path) const;

  // The same as ordinary values: in scratch memory, or in the caller's own memory on the GPU.
  template <Element T>
  std::span<T> unpack(std::string_view path) {
    const std::span<T> values = scratch<T>(shape(path).count());
    unpack(path, {values.data(), dtype_of<T>(), values.size()});
    return values;
  }
  void unpack(std::string_view path, const MutableArrayRef& out);

  // Uninitialised.
  template <class T>
  std::span<T> scratch(uint64_t count) {
    return {static_cast<T*>(scratch_bytes(count, sizeof(T))), count};
  }

  // The chunk's part of an output array without scales, all zero codes, for a kernel to fill.
  cuda::MutablePackedView output(std::string_view path, const Shape& shape);

  // Or writes it from what the GPU holds: values, which are converted as the field says, or a
  // whole dense array of the field's type.
  void write(std::string_view path, const ArrayRef& values);
  void write(std::string_view path, const cuda::PackedView& array, const Shape& shape);

  // The chunk's part of dense records: as they are, or members as ordinary values.
  cuda::RecordsView records(std::string_view path) const;
  template <Element T>
  std::span<T> unpack(std::string_view path, std::string_view member) {
    const std::span<T> values = scratch<T>(shape(path).count());
    const MutableColumn column{member, {values.data(), dtype_of<T>(), values.size()}};
    unpack_columns(path, {&column, 1});
    return values;
  }
  void unpack_columns(std::string_view path, std::span<const MutableColumn> columns);

  // The chunk's part of dense records in the output: all zero bits for a kernel to fill, or written
  // from a column on the GPU for each member.
  cuda::MutableRecordsView output_records(std::string_view path, const Shape& shape);
  void write_columns(std::string_view path, std::span<const Column> columns);

  // For other packing on stream(). Bad data fails the job.
  cuda::Codec& codec();

 private:
  void* scratch_bytes(uint64_t count, size_t size);
  cuda::ColumnCodecs column_codecs(std::string_view path, uint64_t first);

  link::Slot& slot_;
};

}  // namespace narrowcast
