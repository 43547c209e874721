#include "narrowcast/pack/cuda/records.h"

#include <fmt/format.h>

#include "narrowcast/pack/cuda/kernels/interleave.h"

namespace narrowcast::cuda {
namespace {

using narrowcast::detail::in_member;

// Aligned arrays take the Codec's fastest kernels.
constexpr size_t kAlignment = 256;

size_t aligned(size_t size) { return divide_up(size, kAlignment) * kAlignment; }

// Without any bytes before its first aligned one.
MutableBytes checked_scratch(const RecordFormat& format, uint64_t count, MutableBytes scratch) {
  if (const size_t needed = column_scratch_bytes(format, count); scratch.size() < needed) {
    throw Error(fmt::format("{} bytes are needed for the scratch, but the buffer has {}", needed,
                            scratch.size()));
  }
  return scratch.subspan((0 - reinterpret_cast<uintptr_t>(scratch.data())) % kAlignment);
}

}  // namespace

void RecordsView::require_id(uint32_t id) const {
  if (id == id_) return;
  throw Error(
      fmt::format("these records of {} bits have other fields than were asked for", width_));
}

size_t column_scratch_bytes(const RecordFormat& format, uint64_t count) {
  size_t size = kAlignment;
  for (const auto& member : format.members)
    size += aligned(dense_bytes(count, member.format.width));
  return size;
}

RecordsView pack_columns(const ColumnCodecs& codecs, const RecordFormat& format,
                         std::span<const Column> columns, MutableBytes payload,
                         MutableBytes scratch, const ColumnOptions& options) {
  const std::vector<ArrayRef> values = format.match(columns);
  const uint64_t count = values[0].count();
  const RecordsView records(format, count, payload);
  scratch = checked_scratch(format, count, scratch);
  std::vector<detail::BitColumn> packed;
  for (const RecordFormat::Member& member : format.members) {
    const int width = member.format.width;
    in_member(member, [&] {
      codecs.of(member).pack_into(values[packed.size()], member.format, {scratch},
                                  options.of(member));
    });
    packed.push_back(
        {scratch.data(), 0, static_cast<uint16_t>(width), static_cast<uint16_t>(width)});
    scratch = scratch.subspan(aligned(dense_bytes(count, width)));
  }
  detail::interleave(packed, count, payload.data(), codecs.of(format.members[0]).stream());
  return records;
}

void unpack_columns(const ColumnCodecs& codecs, const RecordFormat& format,
                    const RecordsView& records, std::span<const MutableColumn> columns,
                    MutableBytes scratch, const UnpackOptions& options) {
  records.require_id(format.id);
  const uint64_t count = records.count();
  scratch = checked_scratch(format, count, scratch);
  for (const MutableColumn& column : columns) {
    const RecordFormat::Member& member = format.member(column, count);
    Codec& codec = codecs.of(member);
    const detail::BitColumn bits{records.payload(), static_cast<uint16_t>(member.offset),
                                 static_cast<uint16_t>(format.width), member.format.width};
    detail::interleave({&bits, 1}, count, scratch.data(), codec.stream());
    codec.unpack({member.format, count, {.payload = scratch.first(dense_bytes(count, bits.width))}},
                 column.values, options);
  }
}

}  // namespace narrowcast::cuda
