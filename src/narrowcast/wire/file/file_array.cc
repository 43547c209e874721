#include "narrowcast/wire/file/file_array.h"

#include <fmt/format.h>

#include <cstring>

#include "narrowcast/pack/threads.h"
#include "narrowcast/wire/file/frame.h"

namespace narrowcast {

using namespace detail;

namespace {

PackedView view_of(const ArrayHeader& header, Bytes data) {
  const DataPlan plan(header);
  return {header.format,
          header.shape,
          {header.encoding, data.first(plan.sizes.payload),
           data.subspan(plan.scales_at, plan.sizes.scales), data.last(plan.sizes.offsets)}};
}

}  // namespace

FileArray::FileArray(const ArrayHeader& header, std::string dtype, Mapping file, Bytes data,
                     Bytes checksums)
    : name_(header.name),
      field_path_(header.field_path),
      dtype_(std::move(dtype)),
      file_(std::move(file)),
      data_(data),
      spans_(new Span[checksums.size() / sizeof(uint64_t)]()),
      array_(view_of(header, data), file_.owner()) {
  for (size_t i = 0; i < checksums.size() / sizeof(uint64_t); ++i) {
    std::memcpy(&spans_[i].checksum, &checksums[i * sizeof(uint64_t)], sizeof(uint64_t));
  }
}

PackedArray FileArray::packed(int threads) const {
  verify(array_, threads);
  return array_;
}

PackedArray FileArray::slice(uint64_t first, uint64_t count) const {
  // Finding a varint reads all those before it.
  if (array_.encoding() == Encoding::kVarint) verify(array_.payload(), 0, revision());
  const PackedView part = array_.slice(first, count);
  verify(part);
  return {part, file_.owner()};
}

void FileArray::verify(const PackedView& part, int threads) const {
  verify(part, threads, revision());
}

void FileArray::verify(const PackedView& part, int threads, uint64_t revision) const {
  for (const Bytes bytes : {part.payload(), part.scales(), part.offsets()})
    verify(bytes, threads, revision);
}

void FileArray::verify(Bytes part, int threads, uint64_t revision) const {
  if (part.empty()) return;
  const auto start = static_cast<uint64_t>(part.data() - data_.data());
  if (start > data_.size() || part.size() > data_.size() - start) {
    throw Error("the view is no part of this array").in_field(name_);
  }
  const uint64_t first = start / kChecksumSpan;
  parallel_for(divide_up(start + part.size(), kChecksumSpan) - first, threads, [&](size_t task) {
    const uint64_t index = first + task;
    if (spans_[index].verified_revision == revision) return;
    const Bytes rest = data_.subspan(index * kChecksumSpan);
    const Bytes span = rest.first(std::min<uint64_t>(rest.size(), kChecksumSpan));
    const auto offset = static_cast<uint64_t>(span.data() - file_.bytes().data());
    if (checksum(span, offset) != spans_[index].checksum) {
      throw Error(fmt::format("the file is damaged: the {} bytes from here fail their checksum",
                              span.size()))
          .in_field(name_)
          .at_byte(offset);
    }
    spans_[index].verified_revision = revision;
  });
}

}  // namespace narrowcast
