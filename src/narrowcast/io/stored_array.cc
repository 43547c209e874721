#include "narrowcast/io/stored_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>

#include "narrowcast/pack/file/memory.h"
#include "narrowcast/pack/packed_array.h"
#include "narrowcast/pack/strides.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::io {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

// Of numbers of 2 * kHalves bytes. Every processor has vectors for this, but not for bswap.
template <size_t kHalves>
void reverse_each(Bytes from, std::byte* to) {
  using Halves = uint16_t __attribute__((vector_size(16)));
  constexpr int kFlip = kHalves - 1;
  const auto reverse = [&](size_t at, auto size) {
    Halves halves{};
    std::memcpy(&halves, &from[at], size);
    halves = halves << 8 | halves >> 8;
    halves = __builtin_shufflevector(halves, halves, 0 ^ kFlip, 1 ^ kFlip, 2 ^ kFlip, 3 ^ kFlip,
                                     4 ^ kFlip, 5 ^ kFlip, 6 ^ kFlip, 7 ^ kFlip);
    std::memcpy(to + at, &halves, size);
  };
  size_t at = 0;
  for (; at + sizeof(Halves) <= from.size(); at += sizeof(Halves)) {
    reverse(at, std::integral_constant<size_t, sizeof(Halves)>());
  }
  if (at < from.size()) reverse(at, from.size() - at);
}

using ByteStrides = std::array<ptrdiff_t, kMaxRank>;

// Part of an array on its way from one order to another.
struct Box {
  const std::byte* from;
  std::byte* to;
  size_t rank;
  std::array<uint64_t, kMaxRank> extents{};

  Shape shape() const { return Shape(std::span(extents).first(rank)); }
};

// Halving the longest axis keeps both sides local at every scale: cache line, page and disk.
template <class Visit>
void for_each_part(Box box, const ByteStrides& from, const ByteStrides& to, uint64_t most_values,
                   const Visit& visit) {
  if (box.shape().count() <= most_values) return visit(box);
  const size_t axis = std::ranges::max_element(box.extents) - box.extents.begin();
  const uint64_t whole = box.extents[axis];
  const auto half = static_cast<ptrdiff_t>(whole / 2);
  box.extents[axis] = half;
  for_each_part(box, from, to, most_values, visit);
  box.from += half * from[axis];
  box.to += half * to[axis];
  box.extents[axis] = whole - half;
  for_each_part(box, from, to, most_values, visit);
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

UnorderedValues::UnorderedValues(const StoredArray& stored, Mapping storage, Bytes data)
    : dtype_(stored.type.dtype),
      shape_(stored.shape()),
      is_bool_(stored.type.kind == ItemType::Kind::kBool),
      storage_(std::move(storage)),
      data_(data),
      item_bytes_(stored.item_length * size_of(dtype_)) {
  must_mend_ = is_bool_ ? first_odd_truth(data) != data.size()
                        : stored.big_endian && size_of(dtype_) > 1 && !data.empty();
  if (!stored.fortran_order || data.empty()) return;
  size_t stride = item_bytes_;
  for (size_t axis = 0; axis < stored.extents.size(); stride *= stored.extents[axis++]) {
    strides_[axis] = static_cast<ptrdiff_t>(stride);
    if (rows_ == 1) rows_ = stored.extents[axis];
  }
  if (stored.type.has_own_axis())
    strides_[shape_.rank() - 1] = static_cast<ptrdiff_t>(size_of(dtype_));
  is_transposed_ = rows_ * item_bytes_ != data.size();
}

std::optional<uint64_t> UnorderedValues::range_length() const {
  constexpr uint64_t kLineBytes = 64;
  constexpr uint64_t kRangeBytes = uint64_t{256} << 10;
  constexpr uint64_t kMostRangeBytes = uint64_t{8} << 20;
  constexpr uint64_t kSmallFileBytes = uint64_t{64} << 20;
  constexpr uint64_t kFewRows = 4;
  const uint64_t usual = kRangeBytes / size_of(dtype_);
  if (!is_transposed_ || rows_ <= kFewRows) return usual;
  // Whole rows, enough to use all of a cache line of each column. Those lie all over the file.
  const uint64_t rows = std::max<uint64_t>(kLineBytes / std::bit_ceil(item_bytes_), 8);
  const uint64_t step = rows * (shape_.count() / rows_);
  const bool stays_cached =
      data_.size() <= kSmallFileBytes || 2 * static_cast<double>(data_.size()) <= available_bytes();
  if (std::min(step * size_of(dtype_), data_.size()) > kMostRangeBytes || !stays_cached) {
    return std::nullopt;
  }
  return std::max<uint64_t>(usual / step, 1) * step;
}

ArrayRef UnorderedValues::copy(uint64_t first, uint64_t count, std::byte* room) const {
  const size_t size = count * size_of(dtype_);
  if (is_transposed_) {
    Strides(dtype_, shape_, strides_.data()).gather(data_.data(), first, count, room);
    if (must_mend_) mend({room, size}, room);
  } else {
    const Bytes part = data_.subspan(first * size_of(dtype_), size);
    mend(part, room);
    storage_.evict(part);
  }
  return {room, dtype_, count};
}

Mapping UnorderedValues::copy_all(int threads, const ReadProgress& progress) const {
  if (is_transposed_) return transposed(threads, progress);
  Spool spool;
  const uint64_t step = kChunkBytes / size_of(dtype_);
  const auto chunk = allocate_bytes(std::min(kChunkBytes, data_.size()));
  for (uint64_t first = 0; first < shape_.count(); first += step) {
    const uint64_t count = copy(first, std::min(step, shape_.count() - first), chunk.get()).count();
    spool.append({chunk.get(), count * size_of(dtype_)});
    progress(count * size_of(dtype_));
  }
  return std::move(spool).finish();
}

Mapping UnorderedValues::transposed(int threads, const ReadProgress& progress) const {
  constexpr size_t kTaskBytes = size_t{16} << 20;
  constexpr size_t kTileBytes = size_t{16} << 10;
  const size_t size = size_of(dtype_);
  MutableBytes room;
  Mapping ordered = Mapping::scratch(data_.size(), room);
  Box whole{data_.data(), room.data(), shape_.rank()};
  ByteStrides to{};
  for (size_t axis = 0, stride = room.size(); axis < whole.rank; ++axis) {
    whole.extents[axis] = shape_[axis];
    to[axis] = static_cast<ptrdiff_t>(stride /= shape_[axis]);
  }
  std::vector<Box> tasks;
  for_each_part(whole, strides_, to, kTaskBytes / size,
                [&](const Box& box) { tasks.push_back(box); });
  std::mutex progress_mutex;
  parallel_for(tasks.size(), threads, [&](size_t i) {
    for_each_part(tasks[i], strides_, to, kTileBytes / size, [&](const Box& box) {
      alignas(64) std::byte tile[kTileBytes];
      const Shape shape = box.shape();
      Strides(dtype_, shape, strides_.data()).gather(box.from, 0, shape.count(), tile);
      if (must_mend_) mend({tile, shape.count() * size}, tile);
      Strides(dtype_, shape, to.data()).scatter(tile, 0, shape.count(), box.to);
    });
    const std::lock_guard lock(progress_mutex);
    progress(tasks[i].shape().count() * size);
  });
  storage_.evict(data_);
  return ordered;
}

void UnorderedValues::mend(Bytes from, std::byte* to) const {
  if (is_bool_) {  // to NumPy, any byte but 0 is true
    std::ranges::transform(from, to, [](std::byte value) { return std::min(value, std::byte{1}); });
  }
  if (size_of(dtype_) == 2) reverse_each<1>(from, to);
  if (size_of(dtype_) == 4) reverse_each<2>(from, to);
  if (size_of(dtype_) == 8) reverse_each<4>(from, to);
}

Array open_stored(const StoredArray& stored, const Mapping& storage, Bytes data,
                  const ReadProgress& progress) {
  Array array{
      {data.data(), stored.type.dtype, stored.shape()}, stored.type.kind, storage, stored.fields};
  if (UnorderedValues values(stored, storage, data); values.is_needed()) {
    array.values.data = nullptr;
    array.unordered = std::make_shared<const UnorderedValues>(std::move(values));
  }
  if (!stored.type.narrow) return array;
  array = in_order(std::move(array), 0, progress);
  widen(stored, array, progress);
  return array;
}

Array in_order(Array array, int threads, const ReadProgress& progress) {
  if (!array.unordered) return array;
  array.storage = std::exchange(array.unordered, nullptr)->copy_all(threads, progress);
  array.values.data = array.storage.bytes().data();
  return array;
}

Array aligned(Array array) {
  ArrayRef& values = array.values;
  if (reinterpret_cast<uintptr_t>(values.data) % size_of(values.dtype) == 0) return array;
  Spool spool;
  spool.append({values.bytes_at(0), values.bytes_at(values.count())});
  array.storage = std::move(spool).finish();
  values.data = array.storage.bytes().data();
  return array;
}

}  // namespace narrowcast::io
