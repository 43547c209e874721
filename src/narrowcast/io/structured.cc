#include "narrowcast/io/structured.h"

#include <algorithm>

#include "narrowcast/io/stored_array.h"
#include "narrowcast/pack/strides.h"

namespace narrowcast::io {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{1} << 20;

// Where a field's numbers lie in `count` items.
Strides strides_of(const ItemField& field, uint64_t count, size_t item_bytes) {
  const ptrdiff_t strides[] = {static_cast<ptrdiff_t>(item_bytes),
                               static_cast<ptrdiff_t>(size_of(field.type.dtype))};
  return {field.type.dtype, {count, field.length}, strides};
}

// Of the items, without the axis of their bytes.
std::vector<uint64_t> item_extents(const Shape& shape) {
  return {shape.extents().begin(), shape.extents().end() - 1};
}

struct Interleaver {
  std::vector<ArrayStream> streams;
  std::vector<ItemField> fields;
  size_t item_bytes = 0;
  std::vector<Bytes> pending;
  std::vector<std::byte> chunk;

  Bytes operator()() {
    pending.resize(streams.size());
    uint64_t count = kChunkBytes / item_bytes + 1;
    for (size_t i = 0; i < streams.size(); ++i) {
      if (pending[i].empty()) pending[i] = streams[i].next();
      count = std::min(count, pending[i].size() / fields[i].size_bytes());
    }
    chunk.resize(count * item_bytes);
    for (size_t i = 0; count != 0 && i < streams.size(); ++i) {
      strides_of(fields[i], count, item_bytes)
          .scatter(pending[i].data(), 0, count * fields[i].length, &chunk[fields[i].offset]);
      pending[i] = pending[i].subspan(count * fields[i].size_bytes());
    }
    return chunk;
  }
};

}  // namespace

Array field_of(const Array& array, const ItemField& field) {
  const Shape& shape = array.values.shape;
  const StoredArray stored{field.type, item_extents(shape), field.length, field.big_endian};
  MutableBytes room;
  const Mapping storage = Mapping::scratch(stored.size_bytes(), room);
  if (!room.empty()) {
    const Strides strides =
        strides_of(field, shape.count() / shape.row_length(), shape.row_length());
    strides.gather(array.values.bytes_at(field.offset), 0, strides.shape().count(), room.data());
  }
  const ReadProgress unseen = [](uint64_t) {};
  return in_order(open_stored(stored, storage, room, unseen), 0, unseen);
}

ArrayStream interleave(std::string name, std::vector<ArrayStream> streams) {
  Interleaver interleaver;
  for (const ArrayStream& stream : streams) {
    if (stream.type.has_own_axis()) {
      throw Error("a field of a structured array cannot be " + to_string(stream.type) +
                  "; write .npz")
          .in_field(name);
    }
    interleaver.fields.push_back({stream.name, stream.type, 1, interleaver.item_bytes});
    interleaver.item_bytes += size_of(stream.type.dtype);
  }
  const std::span<const uint64_t> items = streams.at(0).shape.extents();
  std::vector<uint64_t> extents(items.begin(), items.end());
  extents.push_back(interleaver.item_bytes);
  interleaver.streams = std::move(streams);
  return {std::move(name),
          {DType::kUint8, ItemType::Kind::kStructured},
          Shape(extents),
          interleaver,
          interleaver.fields};
}

}  // namespace narrowcast::io
