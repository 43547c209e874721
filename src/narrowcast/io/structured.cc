#include "narrowcast/io/structured.h"

#include <algorithm>
#include <cstring>

#include "narrowcast/io/stored_array.h"

namespace narrowcast::io {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{1} << 20;

void copy_items(const std::byte* from, size_t from_stride, std::byte* to, size_t to_stride,
                size_t size, uint64_t count) {
  const auto copy = [=](auto bytes) {
    for (uint64_t i = 0; i < count; ++i)
      std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
  };
  switch (size) {
    case 1: return copy(std::integral_constant<size_t, 1>());
    case 2: return copy(std::integral_constant<size_t, 2>());
    case 4: return copy(std::integral_constant<size_t, 4>());
    case 8: return copy(std::integral_constant<size_t, 8>());
    default: return copy(size);
  }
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
      const size_t size = fields[i].size_bytes();
      copy_items(pending[i].data(), size, &chunk[fields[i].offset], item_bytes, size, count);
      pending[i] = pending[i].subspan(count * size);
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
    copy_items(array.values.bytes_at(field.offset), shape.row_length(), room.data(),
               field.size_bytes(), field.size_bytes(), shape.count() / shape.row_length());
  }
  return load(stored, storage, room, [](uint64_t) {});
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
