#include "narrowcast/wire/file/file_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "narrowcast/number/format_id.h"
#include "narrowcast/pack/threads.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/file/frame.h"
#include "narrowcast/wire/file/ranges.h"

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
    accept(index, checksum(span(index), offset_of(index)), revision);
  });
}

uint64_t FileArray::offset_of(uint64_t index) const {
  return span(index).data() - file_.bytes().data();
}

Bytes FileArray::span(uint64_t index) const {
  const Bytes rest = data_.subspan(index * kChecksumSpan);
  return rest.first(std::min<uint64_t>(rest.size(), kChecksumSpan));
}

void FileArray::accept(uint64_t index, uint64_t sum, uint64_t revision) const {
  if (sum != spans_[index].checksum) {
    throw Error(fmt::format("the file is damaged: the {} bytes from here fail their checksum",
                            span(index).size()))
        .in_field(name_)
        .at_byte(offset_of(index));
  }
  spans_[index].verified_revision = revision;
}

// Each task takes one span of the payload, and converts the values that end in it.
class FileArray::Unpacker {
 public:
  Unpacker(const FileArray& array, const MutableArrayRef& out, const UnpackOptions& options)
      : array_(array),
        values_(array.array_),
        out_(out),
        options_(options),
        reader_(array.file_),
        revision_(array.revision()),
        tasks_(divide_up(values_.payload().size(), kChecksumSpan)),
        firsts_(tasks_ + 1) {}

  void run() {
    survey();
    const int threads = options_.threads;
    if (tasks_ > 1 && std::cmp_greater_equal(tasks_, threads > 0 ? threads : available_threads())) {
      options_.threads = 1;
    }
    const bool is_copy = is_dense() && options_.overflow == Overflow::kError &&
                         format_id(values_.format()) == format_id(format_of(out_.dtype));
    parallel_for(tasks_, threads, [&](size_t index) {
      if (!is_copy) return convert(index);
      read(index, 0, out_.bytes_at(0) + index * kChecksumSpan);
    });
    // Each task read its scales again, on trust. A change may be just a recording that has grown.
    if (const uint64_t now = array_.revision(); std::exchange(revision_, now) != now) {
      parallel_for(divide_up(array_.data_.size(), kChecksumSpan), threads,
                   [&](size_t index) { read(index, 0, Room().get()); });
    }
  }

 private:
  // Dense values are shared out in groups, which start at a byte and fill the output's cache lines.
  static constexpr uint64_t kGroup = 64;
  static constexpr size_t kLeadBytes = kGroup * sizeof(uint64_t);
  static constexpr size_t kStepBytes = kChecksumSpan / 4;  // summed while in the nearer caches

  // For a span and its lead. A thread keeps it, since fresh pages cost more than the reading.
  class Room {
   public:
    Room() : memory_(std::move(spare())) {
      if (!memory_) memory_ = allocate_bytes(kLeadBytes + kChecksumSpan);
    }
    ~Room() { spare() = std::move(memory_); }

    std::byte* get() const { return memory_.get(); }

   private:
    static std::shared_ptr<std::byte[]>& spare() {
      thread_local std::shared_ptr<std::byte[]> memory;
      return memory;
    }

    std::shared_ptr<std::byte[]> memory_;
  };

  bool is_dense() const { return values_.encoding() == Encoding::kDense; }

  // Returns the payload in a span and in the `lead` bytes before it.
  Bytes read(uint64_t index, size_t lead, std::byte* room) const {
    const Bytes span = array_.span(index);
    SpanChecksums sums(array_.offset_of(index));
    for (size_t done = 0, end = 0; done < lead + span.size(); done = end) {
      end = lead + std::min(span.size(), std::max(done, lead) - lead + kStepBytes);
      reader_.copy({span.data() - lead + done, end - done}, room + done);
      sums.add({room + std::max(done, lead), room + end});
    }
    array_.accept(index, sums.finish()[0], revision_);
    const size_t left = values_.payload().size() -
                        std::min<uint64_t>(values_.payload().size(), index * kChecksumSpan);
    return {room, lead + std::min(span.size(), left)};
  }

  // Verifies the scales, which every task may need, and finds each task's first value.
  void survey() {
    const uint64_t end = divide_up(array_.data_.size(), kChecksumSpan);
    const uint64_t start = !is_dense()                    ? 0
                           : values_.format().is_scaled() ? values_.payload().size() / kChecksumSpan
                                                          : end;
    parallel_for(end - start, options_.threads, [&](size_t task) {
      const Room room;
      const Bytes payload = read(start + task, 0, room.get());
      if (!is_dense() && task < tasks_) firsts_[task + 1] = count_varints(payload);
    });
    if (is_dense()) {
      for (size_t i = 0; i < tasks_; ++i) {
        firsts_[i] = i * kChecksumSpan * 8 / values_.format().width / kGroup * kGroup;
      }
      firsts_.back() = values_.count();
      return;
    }
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    if (firsts_.back() == values_.count()) return;
    values_.validate();
    throw Error("the varints do not fit the count");
  }

  // The bytes of a task's values, among those that read() gave.
  Bytes own_bytes(uint64_t index, Bytes bytes, size_t lead) const {
    if (is_dense()) {
      const int width = values_.format().width;
      return bytes.subspan(lead + dense_bytes(firsts_[index], width) - index * kChecksumSpan,
                           dense_bytes(firsts_[index + 1] - firsts_[index], width));
    }
    const auto start_of_varint = [&](size_t at) {
      while (at != 0 && bytes[at - 1] >= std::byte{0x80}) --at;
      return at;
    };
    const size_t end = index + 1 == tasks_ ? bytes.size() : start_of_varint(bytes.size());
    return bytes.first(end).subspan(start_of_varint(lead));
  }

  void convert(uint64_t index) const {
    const size_t lead = index == 0 ? 0 : kLeadBytes;
    const Room room;
    const Bytes payload = own_bytes(index, read(index, lead, room.get()), lead);
    const uint64_t first = firsts_[index];
    const uint64_t count = firsts_[index + 1] - first;
    const PackedView range =
        placing(first, [&] { return range_of(values_, first, count, payload); });
    const auto scales = allocate_bytes(range.scales().size() + range.offsets().size());
    const PackedParts parts = {range.encoding(), payload,
                               reader_.copy(range.scales(), scales.get()),
                               reader_.copy(range.offsets(), scales.get() + range.scales().size())};
    placing(first, [&] {
      PackedView(range.format(), range.grid(), first, count, parts)
          .unpack(out_.slice(first, count), options_);
    });
  }

  // Makes an Error from the values from `first` on count from the start of the array.
  template <class Action>
  std::invoke_result_t<Action> placing(uint64_t first, const Action& action) const {
    try {
      return action();
    } catch (Error& error) {
      if (error.byte_offset()) values_.validate();
      error.shift(first, 0);
      throw;
    }
  }

  const FileArray& array_;
  const PackedView& values_;
  MutableArrayRef out_;
  UnpackOptions options_;
  MappingReader reader_;
  uint64_t revision_;
  size_t tasks_;
  std::vector<uint64_t> firsts_;
};

void FileArray::unpack(const MutableArrayRef& out, const UnpackOptions& options) const {
  if (out.count != array_.count()) return array_.unpack(out, options);  // which refuses
  Unpacker(*this, out, options).run();
}

}  // namespace narrowcast
