#include "narrowcast/io/stored_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "narrowcast/pack/packed_array.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::io {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

template <size_t kSize>
void reverse_each(MutableBytes numbers) {
  for (size_t at = 0; at < numbers.size(); at += kSize) {
    uint64_t number = 0;
    std::memcpy(&number, &numbers[at], kSize);
    number = __builtin_bswap64(number) >> (64 - 8 * kSize);
    std::memcpy(&numbers[at], &number, kSize);
  }
}

void swap_bytes(MutableBytes numbers, size_t number_bytes) {
  if (number_bytes == 2) reverse_each<2>(numbers);
  if (number_bytes == 4) reverse_each<4>(numbers);
  if (number_bytes == 8) reverse_each<8>(numbers);
}

// Part of an array on its way from column-major to row-major order.
struct Box {
  struct Axis {
    uint64_t extent;
    size_t from_stride;
    size_t to_stride;
  };

  const std::byte* from;
  std::byte* to;
  size_t item_bytes;
  size_t rank = 0;
  std::array<Axis, kMaxRank> axes{};

  size_t size_bytes() const {
    size_t size = item_bytes;
    for (size_t i = 0; i < rank; ++i) size *= axes[i].extent;
    return size;
  }
  size_t longest_axis() const {
    const auto shorter = [](const Axis& a, const Axis& b) { return a.extent < b.extent; };
    return std::max_element(axes.begin(), axes.begin() + rank, shorter) - axes.begin();
  }
};

// Halving the longest axis keeps both sides local at every scale: cache line, page and disk.
template <class Visit>
void for_each_part(Box box, size_t most_bytes, const Visit& visit) {
  Box::Axis& axis = box.axes[box.longest_axis()];
  if (box.size_bytes() <= most_bytes || axis.extent == 1) return visit(box);
  const uint64_t whole = axis.extent;
  axis.extent = whole / 2;
  for_each_part(box, most_bytes, visit);
  box.from += axis.extent * axis.from_stride;
  box.to += axis.extent * axis.to_stride;
  axis.extent = whole - axis.extent;
  for_each_part(box, most_bytes, visit);
}

// kSize is the size of an item, or 0 for the rare ones.
template <size_t kSize>
void copy_items(const Box& box, size_t axis, const std::byte* from, std::byte* to) {
  const auto [extent, from_stride, to_stride] = box.axes[axis];
  if (axis + 1 < box.rank) {
    for (uint64_t i = 0; i < extent; ++i) {
      copy_items<kSize>(box, axis + 1, from + i * from_stride, to + i * to_stride);
    }
    return;
  }
  const size_t size = kSize != 0 ? kSize : box.item_bytes;
  for (uint64_t i = 0; i < extent; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, size);
  }
}

void copy_tile(Box tile) {
  // The innermost loop should be a long one.
  Box::Axis& last = tile.axes[tile.rank - 1];
  if (last.extent < 8) std::swap(last, tile.axes[tile.longest_axis()]);
  switch (tile.item_bytes) {
    case 1: return copy_items<1>(tile, 0, tile.from, tile.to);
    case 2: return copy_items<2>(tile, 0, tile.from, tile.to);
    case 4: return copy_items<4>(tile, 0, tile.from, tile.to);
    case 8: return copy_items<8>(tile, 0, tile.from, tile.to);
    default: return copy_items<0>(tile, 0, tile.from, tile.to);
  }
}

void transpose(const StoredArray& stored, Bytes from, MutableBytes to,
               const ReadProgress& progress) {
  constexpr size_t kTaskBytes = size_t{16} << 20;
  constexpr size_t kTileBytes = size_t{8} << 10;
  Box whole{from.data(), to.data(), stored.item_length * size_of(stored.type.dtype)};
  size_t from_stride = whole.item_bytes;
  size_t to_stride = to.size();
  for (const uint64_t extent : stored.extents) {
    to_stride /= extent;
    whole.axes[whole.rank++] = {extent, from_stride, to_stride};
    from_stride *= extent;
  }
  std::vector<Box> tasks;
  for_each_part(whole, kTaskBytes, [&](const Box& box) { tasks.push_back(box); });
  std::mutex progress_mutex;
  parallel_for(tasks.size(), 0, [&](size_t i) {
    for_each_part(tasks[i], kTileBytes, copy_tile);
    const std::lock_guard lock(progress_mutex);
    progress(tasks[i].size_bytes());
  });
}

// `data` after `mend` has been through it.
template <class Mend>
Mapping mended_copy(const Mapping& storage, Bytes data, const Mend& mend,
                    const ReadProgress& progress) {
  Spool spool;
  std::vector<std::byte> chunk;
  for (size_t at = 0; at < data.size(); at += kChunkBytes) {
    const Bytes part = data.subspan(at, std::min(kChunkBytes, data.size() - at));
    chunk.assign(part.begin(), part.end());
    mend(chunk);
    spool.append(chunk);
    storage.evict(part);
    progress(part.size());
  }
  return std::move(spool).finish();
}

// To NumPy, any byte but 0 is true.
bool has_odd_truths(Bytes bools) {
  std::byte all{};
  for (const std::byte value : bools) all |= value;
  return all > std::byte{1};
}

// ml_dtypes gives each code a byte. The bits above it are zero, or copies of an integer's sign.
PackedArray without_spare_bits(Bytes items, const ItemType& type) {
  const Format& format = *type.narrow;
  std::vector<uint8_t> codes(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const auto item = static_cast<uint8_t>(items[i]);
    const bool is_extended = format.is_linear() && format.is_signed &&
                             static_cast<int8_t>(item) >> (format.width - 1) == -1;
    if (item >> format.width != 0 && !is_extended) {
      throw Error(fmt::format("the byte {:#04x} is no {}", item, to_string(type))).at_index(i);
    }
    codes[i] = item & low_mask(format.width);
  }
  return PackedArray::from_codes(codes, format);
}

void widen(const StoredArray& stored, Array& array, const ReadProgress& progress) {
  const Format& format = *stored.type.narrow;
  const DType dtype = format.is_linear() ? natural_dtype(format) : DType::kBfloat16;
  const int item_bits = stored.is_dense ? format.width : 8;
  Spool spool;
  std::vector<std::byte> chunk;
  for (uint64_t first = 0; first < array.values.count(); first += kChunkBytes) try {
      const uint64_t count = std::min<uint64_t>(kChunkBytes, array.values.count() - first);
      const Bytes part(array.values.bytes_at(dense_bytes(first, item_bits)),
                       dense_bytes(count, item_bits));
      const PackedArray codes = item_bits == format.width
                                    ? PackedArray({format, count, {.payload = part}}, nullptr)
                                    : without_spare_bits(part, stored.type);
      chunk.resize(count * size_of(dtype));
      codes.unpack({chunk.data(), dtype, count});
      spool.append(chunk);
      array.storage.evict(part);
      progress(part.size());
    } catch (Error& error) {
      error.shift(first, 0);
      throw;
    }
  array.storage = std::move(spool).finish();
  array.values = {array.storage.bytes().data(), dtype, array.values.shape};
  array.widened_from = format;
}

}  // namespace

Shape StoredArray::shape() const {
  std::vector<uint64_t> all = extents;
  if (type.has_own_axis()) all.push_back(item_length);
  return Shape(all);
}

Array load(const StoredArray& stored, const Mapping& storage, Bytes data,
           const ReadProgress& progress) {
  const bool must_mend =
      stored.type.kind == ItemType::Kind::kBool ? has_odd_truths(data) : stored.big_endian;
  const auto mend = [&](MutableBytes values) {
    if (stored.type.kind != ItemType::Kind::kBool) {
      return swap_bytes(values, size_of(stored.type.dtype));
    }
    for (std::byte& value : values) value = std::min(value, std::byte{1});
  };
  const auto long_axes = std::count_if(stored.extents.begin(), stored.extents.end(),
                                       [](uint64_t extent) { return extent > 1; });

  Array array{
      {data.data(), stored.type.dtype, stored.shape()}, stored.type.kind, storage, stored.fields};
  if (stored.fortran_order && long_axes > 1 && !data.empty()) {
    MutableBytes room;
    array.storage = Mapping::scratch(data.size(), room);
    transpose(stored, data, room, progress);
    storage.evict(data);
    if (must_mend) mend(room);
    array.values.data = room.data();
  } else if (must_mend) {
    array.storage = mended_copy(storage, data, mend, progress);
    array.values.data = array.storage.bytes().data();
  }
  if (stored.type.narrow) widen(stored, array, progress);
  return array;
}

}  // namespace narrowcast::io
