// Chunk: what one call of a kernel knows of its job on any device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/wire/message.h"

namespace narrowcast {
namespace link {
struct ChunkPlan;
struct Pipeline;
}  // namespace link

// It and all that it returns last until the kernel returns. Once the job is cancelled or has timed
// out, reading or writing an array throws Error, which ends the kernel.
class Chunk {
 public:
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  // Chunks are numbered from 0, and their outputs are joined along the first axis in that order.
  size_t index() const;

  // Where the chunk begins on the first axis of the arrays that are cut.
  uint64_t first_row() const;

  // The paths of the arrays that the input has for this chunk, but for the uncut ones.
  std::vector<std::string_view> arrays() const;

  // Of the chunk's part of an input array. An absent array is flat and empty.
  Shape shape(std::string_view path) const;

  // Whether that array is dense records, and their type.
  bool is_records(std::string_view path) const;
  RecordFormat record_format(std::string_view path) const;

  // The input's other fields, which stay on the host.
  const Message& message() const;

  // Sets or adds to the output's other fields. One chunk at a time gets the message.
  void update_output(const std::function<void(Message&)>& change);

 protected:
  // `inputs` are the arrays that travelled with the chunk, in the device's memory.
  Chunk(link::Pipeline& pipeline, const link::ChunkPlan& plan, std::vector<PackedArray> inputs)
      : pipeline_(pipeline), plan_(plan), inputs_(std::move(inputs)) {}
  ~Chunk() = default;

  // Dense, in the device's memory.
  PackedView find_input(std::string_view path) const;
  // The index in the whole array of that view's first value.
  uint64_t first_input_index(std::string_view path) const;
  // The same for dense records, in records.
  uint64_t first_input_record(std::string_view path) const;

  link::Pipeline& pipeline_;
  const link::ChunkPlan& plan_;

 private:
  std::vector<PackedArray> inputs_;
};

}  // namespace narrowcast
