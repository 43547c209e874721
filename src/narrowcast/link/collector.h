// Collector: joins what the chunks write into the output message.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "narrowcast/link/buffer_pool.h"
#include "narrowcast/link/plan.h"

namespace narrowcast::link {

// What one chunk writes of one output array.
struct Output {
  std::string path;
  Format format;  // as stored
  Shape shape;
  Encoding encoding = Encoding::kDense;
};

// Of dense records that have `shape`.
Output record_output(std::string_view path, const RecordFormat& format, const Shape& shape);

// Dense outputs that have a row for each row of the input go straight to their place in the whole
// array. Any others are joined at the end. Several threads may use a Collector at once.
class Collector {
 public:
  Collector(Run& run, BufferPool& memory);

  ArrayType type_of(std::string_view path) const;
  RecordFormat record_format_of(std::string_view path) const;

  // The index in the whole array of the first value, as far as that is known yet.
  static uint64_t first_index(const ChunkPlan& chunk, const Shape& shape);

  // Room on the host for `output`, which the caller fills before it calls finish().
  ArrayBuffer reserve(const ChunkPlan& chunk, const Output& output, const PackedSizes& sizes);

  // Says that the room is filled, so that a small output can move out of it.
  void settle(const ChunkPlan& chunk, std::string_view path);

  void update(const std::function<void(Message&)>& change);

  Message finish();

 private:
  struct Array {
    std::map<size_t, PackedArray> pieces;  // by chunk
    // For pieces that are written in place.
    const Group* group = nullptr;
    PackedView whole;
    ArrayBuffer memory;
    uint64_t placed = 0;
  };

  ArrayBuffer place(Array& array, const ChunkPlan& chunk, const Output& output);
  static PackedArray join(const Array& array);

  Run& run_;
  BufferPool& memory_;
  std::mutex arrays_mutex_;
  std::map<std::string, Array, std::less<>> arrays_;
  std::mutex message_mutex_;
  Message message_;
};

}  // namespace narrowcast::link
