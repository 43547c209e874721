#include "narrowcast/link/source.h"

#include <algorithm>
#include <utility>

namespace narrowcast::link {

std::vector<Source> Source::all_of(Run& run) {
  const Run::Loan loan(run);
  const Input& input = run.input();
  std::vector<Source> found;
  for_each_array(input.message(), [&](const auto& path, const Message& owner, const Field& field) {
    if (field.is_records()) {
      const RecordArray records = owner.records(field);
      return found.push_back(Source(run, path, records.bits(), records.width()));
    }
    found.push_back(field.is_array() ? Source(run, path, owner.array(field))
                                     : Source(run, path, ArrayType(field),
                                              ordinary_values(owner, field), false));
  });
  for (const auto& [path, array] : input.unpacked()) {
    const ArrayType type(find_field(input.layout(), path), array.options);
    found.push_back(Source(run, path, type, array.values, array.owner == nullptr));
  }
  std::ranges::sort(found, {}, &Source::path_);
  return found;
}

Source::Source(Run& run, std::string path, const PackedArray& array, int record_width)
    : run_(&run),
      path_(std::move(path)),
      record_width_(record_width),
      packed_(array.is_whole() ? array : PackedArray(array.view())) {
  format_ = packed_->format();
  shape_ = packed_->shape();
  grid_ = grid_of(format_, shape_);
  options_.encoding = packed_->encoding();
  is_borrowed_ = packed_->owner() == nullptr;
}

Source::Source(Run& run, std::string path, const ArrayType& type, const ArrayRef& values,
               bool is_borrowed)
    : run_(&run),
      path_(std::move(path)),
      format_(stored_format(type.format, values.dtype)),
      shape_(values.shape),
      grid_(grid_of(format_, shape_)),
      options_(type.options),
      is_borrowed_(is_borrowed),
      values_(values) {
  if (type.is_verbatim(values.dtype)) packed_.emplace(as_packed(values), nullptr);
}

void Source::divide(uint64_t values) {
  const Run::Loan loan(*run_);
  slice_values_ = std::max<uint64_t>(values, 1);
  if (packed_) {
    if (encoding() == Encoding::kVarint) find_varint_slices();
    return;
  }
  // Slices are shared among threads already, but the pass that scales a longer block is not.
  const bool has_long_blocks = format_.is_scaled() && grid_.block > slice_values_;
  options_.threads = slice_count() > 1 && !has_long_blocks ? 1 : run_->options().threads;
  naming(path_, 0, [&] { packer_.emplace(values_, format_, options_); });
}

void Source::find_varint_slices() {
  const Bytes payload = packed_->payload();
  varint_starts_ = {0};
  for (uint64_t slice = 0; slice + 1 < slice_count(); ++slice) {
    decoding(slice, [&] {
      const PackedView rest(code_format(format_), shape_.count() - range(slice).first,
                            {Encoding::kVarint, payload.subspan(varint_starts_.back())});
      varint_starts_.push_back(varint_starts_.back() +
                               rest.slice(0, slice_values_).payload().size());
    });
  }
  varint_starts_.push_back(payload.size());
}

uint64_t Source::slice_count() const {
  return std::max<uint64_t>(divide_up(shape_.count(), slice_values_), 1);
}

Range Source::range(uint64_t slice) const {
  const uint64_t first = std::min(slice * slice_values_, shape_.count());
  return {first, std::min(slice_values_, shape_.count() - first)};
}

PackedSizes Source::max_sizes(uint64_t slice) const {
  if (packed_) return sizes_of(stored(slice));
  return packer_->max_sizes(range(slice).first, range(slice).count);
}

PackedParts Source::stored(uint64_t slice) const {
  PackedParts parts = window(packed_->parts(), format_, grid_, range(slice), encoding());
  if (encoding() == Encoding::kVarint && shape_.count() != 0) {
    const size_t start = varint_starts_[slice];
    parts.payload = parts.payload.subspan(start, varint_starts_[slice + 1] - start);
  }
  return parts;
}

PackedParts Source::send_in_place(uint64_t slice) const {
  const Run::Loan loan(*run_);
  return counted(slice, stored(slice));
}

PackedParts Source::send_through(uint64_t slice, const PackedBuffers& staging) const {
  const Run::Loan loan(*run_);
  if (packed_) return counted(slice, copy_parts(stored(slice), staging));
  const Range values = range(slice);
  return counted(slice, naming(path_, 0, [&] {
                   return packer_->pack_range(values.first, values.count, staging).parts();
                 }));
}

PackedParts Source::counted(uint64_t slice, const PackedParts& parts) const {
  const uint64_t count = range(slice).count;
  run_->count(
      {.sent = {count / values_per_item(), count * format_.width, sizes_of(parts).total()}});
  return parts;
}

void Source::decoding(uint64_t slice, const std::function<void()>& work) const {
  try {
    work();
  } catch (Error& error) {
    const size_t start = slice < varint_starts_.size() ? varint_starts_[slice] : 0;
    error.in_field(path_).shift(range(slice).first, start);
    throw;
  }
}

}  // namespace narrowcast::link
