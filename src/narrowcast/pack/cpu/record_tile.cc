#include "narrowcast/pack/cpu/record_tile.h"

#include <algorithm>

#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/records.h"
#include "narrowcast/pack/simd/planes.h"

namespace narrowcast::cpu {
namespace {

constexpr int kPlaneBits = 64;

int stride_of(const Format& format) { return format.width <= 32 ? 32 : 64; }

}  // namespace

RecordTile::RecordTile(int width)
    : width_(width), planes_(allocate_bytes(divide_up(width, kPlaneBits) * sizeof(Tile))) {}

uint64_t* RecordTile::plane(int index) const {
  return reinterpret_cast<uint64_t*>(planes_.get() + index * sizeof(Tile));
}

void RecordTile::move_to(uint64_t first, size_t count) {
  first_ = first;
  count_ = count;
  loaded_ = 0;
}

void RecordTile::put(const Route& route, const ArrayRef& column, int offset) {
  const int stride = stride_of(route.to);
  transcode(route, nullptr, first_, count_, CodeSource::of(column, first_),
            {codes_.bytes, stride, codes_.end()}, false);
  const int index = offset / kPlaneBits;
  const int shift = offset % kPlaneBits;
  simd::deposit(codes_.bytes, stride, route.to.width, count_, shift, plane(index),
                shift + route.to.width > kPlaneBits ? plane(index + 1) : nullptr);
}

void RecordTile::store(MutableBytes payload) {
  std::byte* out = payload.data() + dense_bytes(first_, width_);
  if (width_ <= kPlaneBits) {
    const Route route =
        pack_route(DType::kUint64, Format::integer(width_, false), Overflow::kNative);
    return transcode(route, nullptr, first_, count_,
                     {plane_bytes(0), 0, kPlaneBits, plane_bytes(1)},
                     {out, width_, out + dense_bytes(count_, width_)}, false);
  }
  // Copies, since a store of bytes might be to any member.
  const int last = (width_ - 1) / kPlaneBits;
  const int last_bits = width_ - last * kPlaneBits;
  const uint64_t* words = plane(0);
  constexpr size_t kApart = sizeof(Tile) / sizeof(uint64_t);
  BitWriter writer(out);
  for (const uint64_t* end = words + count_; words != end; ++words) {
    for (int index = 0; index < last; ++index) writer.put(words[index * kApart], kPlaneBits);
    writer.put(words[last * kApart], last_bits);
  }
  writer.finish();
}

const uint64_t* RecordTile::loaded_plane(Bytes payload, int index) {
  uint64_t* words = plane(index);
  if ((loaded_ >> index & 1) != 0) return words;
  loaded_ |= 1U << index;
  if (width_ <= kPlaneBits) {
    const Route route =
        unpack_route(Format::integer(width_, false), DType::kUint64, Overflow::kNative);
    const CodeSource all = {payload.data(), 0, width_, payload.data() + payload.size()};
    transcode(route, nullptr, first_, count_, all.after(first_),
              {plane_bytes(0), kPlaneBits, plane_bytes(1)}, false);
    return words;
  }
  const uint64_t width = width_;
  const int bits = std::min(kPlaneBits, width_ - index * kPlaneBits);
  uint64_t position = first_ * width + uint64_t{kPlaneBits} * index;
  for (uint64_t *word = words, *end = words + count_; word != end; ++word, position += width) {
    *word = detail::load_bits(payload, position, bits);
  }
  return words;
}

void RecordTile::get(const Route& route, Bytes payload, int offset, const MutableArrayRef& column) {
  const int stride = stride_of(route.from);
  const int index = offset / kPlaneBits;
  const int shift = offset % kPlaneBits;
  simd::extract(loaded_plane(payload, index),
                shift + route.from.width > kPlaneBits ? loaded_plane(payload, index + 1) : nullptr,
                shift, count_, stride, codes_.bytes);
  transcode(route, nullptr, first_, count_, {codes_.bytes, 0, stride, codes_.end()},
            {column.bytes_at(first_), route.to.width, column.bytes_at(first_ + count_)}, false);
}

}  // namespace narrowcast::cpu
