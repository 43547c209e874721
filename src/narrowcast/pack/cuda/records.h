// Dense records to and from columns on the GPU, with the CPU's bits. A column is converted by the
// Codec into a dense array in scratch memory, and one more kernel interleaves those; or the
// reverse. So the rules are Codec's: work is only queued, and check() throws for bad data.
#pragma once

#include <functional>
#include <span>

#include "narrowcast/pack/cuda/codec.h"
#include "narrowcast/pack/cuda/records_view.h"

namespace narrowcast::cuda {

// The device memory that either function needs until its work is done: about the records' size.
size_t column_scratch_bytes(const RecordFormat& format, uint64_t count);

// One Codec, or one for each member, whose check() then tells which member failed. All of them have
// the same stream.
class ColumnCodecs {
 public:
  using Choose = std::function<Codec&(const RecordFormat::Member&)>;

  ColumnCodecs(Codec& codec)
      : choose_([&codec](const RecordFormat::Member&) -> Codec& { return codec; }) {}
  explicit ColumnCodecs(Choose choose) : choose_(std::move(choose)) {}

  Codec& of(const RecordFormat::Member& member) const { return choose_(member); }

 private:
  Choose choose_;
};

// `payload` has exactly the records' size.
RecordsView pack_columns(const ColumnCodecs& codecs, const RecordFormat& format,
                         std::span<const Column> columns, MutableBytes payload,
                         MutableBytes scratch, const ColumnOptions& options = {});

void unpack_columns(const ColumnCodecs& codecs, const RecordFormat& format,
                    const RecordsView& records, std::span<const MutableColumn> columns,
                    MutableBytes scratch, const UnpackOptions& options = {});

}  // namespace narrowcast::cuda
