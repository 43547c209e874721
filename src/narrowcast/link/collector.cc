#include "narrowcast/link/collector.h"

#include <fmt/format.h>

#include <vector>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::link {
namespace {

// Copying so little costs less than pinning a new buffer for the next job would.
constexpr size_t kMostCopiedBytes = size_t{64} << 10;

bool follows_rows(const ChunkPlan& chunk, const Shape& shape) {
  return chunk.is_cut() && shape.rank() > 0 && shape[0] == chunk.rows();
}

// The scales would otherwise depend on where the cuts fall, and so on the device.
void require_whole_blocks(const ChunkPlan& chunk, const Output& output) {
  if (!chunk.is_cut() || !scales_span_rows(output.format, output.shape)) return;
  const uint64_t block = output.format.block;
  if (block != 0 && (chunk.is_last() || output.shape.count() % block == 0)) return;
  throw Error(
      fmt::format("{} has a scale that chunks would share; write rows that have scales "
                  "of their own, or use Cut::kNone",
                  describe(output.format)));
}

bool can_be_placed(const ChunkPlan& chunk, const Output& output) {
  if (output.encoding != Encoding::kDense || !follows_rows(chunk, output.shape)) return false;
  const uint64_t values = chunk.group->rows_per_chunk * row_values(output.shape);
  return values * output.format.width % 8 == 0 &&
         (!scales_span_rows(output.format, output.shape) || values % output.format.block == 0);
}

Message empty_output(Run& run) {
  const Run::Loan loan(run);
  return Message(run.output_layout());
}

}  // namespace

Output record_output(std::string_view path, const RecordFormat& format, const Shape& shape) {
  return {std::string(path), detail::kRecordBit,
          naming(path, 0, [&] { return detail::bits_shape(shape, format.width); })};
}

Collector::Collector(Run& run, BufferPool& memory)
    : run_(run), memory_(memory), message_(empty_output(run)) {}

ArrayType Collector::type_of(std::string_view path) const {
  const Run::Loan loan(run_);
  return ArrayType(find_array_field(run_.output_layout(), path));
}

RecordFormat Collector::record_format_of(std::string_view path) const {
  const Run::Loan loan(run_);
  return record_format(find_record_type(run_.output_layout(), path));
}

uint64_t Collector::first_index(const ChunkPlan& chunk, const Shape& shape) {
  return follows_rows(chunk, shape) ? chunk.first_row() * row_values(shape) : 0;
}

ArrayBuffer Collector::reserve(const ChunkPlan& chunk, const Output& output,
                               const PackedSizes& sizes) {
  const ArrayType type = type_of(output.path);
  const Format& declared = type.format;
  return naming(output.path, 0, [&] {
    if (!accepts_id(declared, format_id(output.format))) {
      throw Error(fmt::format("the kernel wrote {}, but the field is {}", describe(output.format),
                              describe(declared)));
    }
    require_whole_blocks(chunk, output);

    const std::lock_guard lock(arrays_mutex_);
    Array& array = arrays_[output.path];
    if (array.pieces.contains(chunk.index)) throw Error("the kernel wrote it twice in one call");
    ArrayBuffer room = place(array, chunk, output);
    if (!room.owner) room = memory_.take(sizes);
    const PackedView piece(output.format, output.shape, parts_of(room.parts, output.encoding));
    array.pieces.try_emplace(chunk.index, piece, room.owner);
    run_.count({.received = {piece.count() / type.values_per_item,
                             piece.count() * output.format.width, sizes.total()}});
    return room;
  });
}

// Without an owner if the output has no place in the whole array.
ArrayBuffer Collector::place(Array& array, const ChunkPlan& chunk, const Output& output) {
  if (!can_be_placed(chunk, output)) return {};
  const Shape shape = with_rows(output.shape, chunk.group->rows);
  if (array.group == nullptr) {
    array.memory = memory_.take(dense_sizes(output.format, shape));
    array.whole = PackedView(output.format, shape, parts_of(array.memory.parts));
    array.group = chunk.group;
  }
  if (array.group != chunk.group || array.whole.format() != output.format ||
      array.whole.shape() != shape) {
    return {};
  }
  ++array.placed;
  const Range range{first_index(chunk, output.shape), output.shape.count()};
  return {array.memory.owner,
          window(array.memory.parts, output.format, grid_of(output.format, shape), range)};
}

void Collector::settle(const ChunkPlan& chunk, std::string_view path) {
  const std::lock_guard lock(arrays_mutex_);
  Array& array = arrays_.find(path)->second;
  PackedArray& piece = array.pieces.at(chunk.index);
  if (piece.owner() != array.memory.owner && piece.size_bytes() <= kMostCopiedBytes) {
    piece = PackedArray(piece.view());
  }
}

void Collector::update(const std::function<void(Message&)>& change) {
  const Run::Loan loan(run_);
  const std::lock_guard lock(message_mutex_);
  change(message_);
}

PackedArray Collector::join(const Array& array) {
  const PackedArray& first = array.pieces.begin()->second;
  if (array.pieces.size() == 1) return first;
  if (array.placed == array.pieces.size() && array.placed == array.group->chunk_count) {
    return {array.whole, array.memory.owner};
  }
  std::vector<PackedView> pieces;
  uint64_t rows = 0;
  for (const auto& [chunk, piece] : array.pieces) {
    if (with_rows(piece.shape(), 0) != with_rows(first.shape(), 0)) {
      throw Error(
          fmt::format("one chunk wrote {} values and another {}; only the first axis may "
                      "differ",
                      to_string(first.shape()), to_string(piece.shape())));
    }
    rows += rows_of(piece.shape());
    pieces.push_back(piece);
  }
  return concatenate(pieces, with_rows(first.shape(), rows), first.encoding());
}

Message Collector::finish() {
  const Run::Loan loan(run_);
  for (const auto& entry : arrays_) {
    store_array(message_, entry.first, naming(entry.first, 0, [&] { return join(entry.second); }));
  }
  return std::move(message_);
}

}  // namespace narrowcast::link
