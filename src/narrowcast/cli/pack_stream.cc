#include "narrowcast/cli/pack_stream.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/io/stored_array.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::cli {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kMostBatchBytes = size_t{16} << 20;

bool is_float(DType dtype) { return !format_of(dtype).is_linear(); }

// At most one block of the file, still in the cache when its loss is measured, and too short for
// the packer to share among threads.
uint64_t usual_range_length(const Format& format) {
  return OutputFile::kBlockBytes * 8 /
         std::max<uint64_t>(std::bit_ceil<uint64_t>(format.width), 16);
}

// Whether each value is either kept or refused. Measuring that would take longer than packing.
bool loses_nothing(DType source, const Format& format, Overflow overflow) {
  if (format.is_scaled() || format.family == Family::kFixed) return false;
  if (format.family == Family::kInteger && overflow == Overflow::kError) return true;
  const auto is_like = [&](DType dtype) {
    return format_id(format_of(dtype)) == format_id(format);
  };
  const DType natural = natural_dtype(format);
  return is_like(source) || (is_like(natural) && holds_exactly(natural, format_of(source)));
}

// Whether `values` hold `range` as exactly as its natural type would.
bool fits_dtype(const ArrayRef& values, const PackedView& range, const Loss& loss) {
  const Format& format = range.format();
  if (format.is_scaled()) {
    if (is_float(values.dtype) && values.dtype >= natural_dtype(format)) return true;
  } else if (loss.max_error == 0 || holds_exactly(values.dtype, format)) {
    return true;
  }
  const auto room = allocate_bytes(values.count() * size_of(values.dtype));
  range.unpack({room.get(), values.dtype, values.count()}, {Overflow::kNative, 1});
  return measure_loss({room.get(), values.dtype, values.count()}, range, 1).max_error == 0;
}

// While the threads convert one batch of ranges, one of them writes the batch before. A source that
// is `unordered` is put in order a range at a time, so it must need no scales.
class PackStream {
 public:
  PackStream(const io::Array& source, const Format& format, const PackOptions& options,
             uint64_t range_length)
      : source_(source),
        options_(options),
        packer_(source.values, format, options),
        range_length_(range_length),
        range_count_(divide_up(packer_.count(), range_length_)),
        loses_nothing_(loses_nothing(source.values.dtype, packer_.format(), options.overflow)) {
    if (format.is_scaled()) evict(0, range_count_);  // long blocks were read ahead
  }

  ArrayHeader completed(ArrayHeader header) const {
    header.format = packer_.format();
    header.shape = source_.values.shape;
    header.encoding = options_.encoding;
    header.payload_bytes =
        options_.encoding == Encoding::kDense ? packer_.sizes().payload : varint_bytes();
    return header;
  }

  Loss write(FileWriter& file, Progress& progress) {
    const size_t threads = thread_count();
    const size_t range_bytes =
        divide_up(source_room() + packed_room() + 1, kLineBytes) * kLineBytes;
    // Fresh memory costs more than packing into it, so one thread keeps to one range.
    const size_t batch =
        threads == 1 ? 1 : std::clamp<size_t>(kMostBatchBytes / range_bytes, 1, 8 * threads);
    std::vector<Range> ranges(std::min<uint64_t>(threads == 1 ? 1 : 2 * batch, range_count_));
    const auto room = allocate_bytes(ranges.size() * range_bytes);
    for (size_t i = 0; i < ranges.size(); ++i)
      ranges[i].room = {&room[i * range_bytes], range_bytes};
    Loss loss;
    const auto write_batch = [&](uint64_t first) {
      for (uint64_t i = first; i < std::min(first + batch, range_count_); ++i) {
        const Range& range = ranges[i % ranges.size()];
        file.add_range(range.packed);
        loss.append(range.loss);
        progress.advance(range.packed.count() * size_of(source_.values.dtype));
      }
      evict(first, batch);
    };
    for (uint64_t first = 0; first < range_count_ + batch; first += batch) {
      const size_t fresh = std::min(first + batch, range_count_) - std::min(first, range_count_);
      parallel_for(1 + fresh, range_count_ > 1 ? static_cast<int>(threads) : 1, [&](size_t task) {
        if (task != 0) return convert(first + task - 1, ranges[(first + task - 1) % ranges.size()]);
        if (first != 0) write_batch(first - batch);
      });
    }
    return loss;
  }

  io::ItemType unpacked_type(const Loss& loss) const {
    if (source_.widened_from && loss.max_error == 0) {
      return {DType::kUint8, io::ItemType::Kind::kNumber, source_.widened_from};
    }
    io::ItemType type = source_.type();
    if (!fits_source_) type.dtype = natural_dtype(packer_.format());
    const bool keeps_kind = type.kind == io::ItemType::Kind::kBool
                                ? loss.max_error == 0 && fits_source_
                                : is_float(type.dtype);
    return keeps_kind ? type : io::ItemType{type.dtype};
  }

 private:
  struct Range {
    MutableBytes room;
    PackedView packed;
    Loss loss;
  };

  size_t thread_count() const {
    return options_.threads != 0 ? options_.threads : available_threads();
  }

  uint64_t length_of(uint64_t index) const {
    return std::min(range_length_, packer_.count() - index * range_length_);
  }

  size_t source_room() const {
    return source_.unordered ? length_of(0) * size_of(source_.values.dtype) : 0;
  }

  size_t packed_room() const {
    size_t most = 0;  // ranges touch different numbers of blocks
    for (uint64_t i = 0; i < range_count_; ++i) {
      most = std::max(most, packer_.max_sizes(i * range_length_, length_of(i)).total());
    }
    return most;
  }

  void evict(uint64_t index, uint64_t ranges) const {
    if (index >= range_count_ || source_.unordered) return;
    const uint64_t end = std::min((index + ranges) * range_length_, packer_.count());
    source_.storage.evict(
        {source_.values.bytes_at(index * range_length_), source_.values.bytes_at(end)});
  }

  // Calls use(values, packer, first), where the packer has the range's values from `first` on.
  template <class Use>
  void with_range(uint64_t index, std::byte* room, const Use& use) const {
    const uint64_t first = index * range_length_;
    if (!source_.unordered)
      return use(source_.values.slice(first, length_of(index)), packer_, first);
    const ArrayRef values = source_.unordered->copy(first, length_of(index), room);
    try {
      PackOptions alone = options_;
      alone.threads = 1;
      use(values, Packer(values, packer_.format(), alone), 0);
    } catch (Error& error) {
      error.shift(first, 0);
      throw;
    }
  }

  // The header comes before the payload, so this costs a pass of its own.
  uint64_t varint_bytes() const {
    constexpr uint64_t kRangesPerTask = 16;
    const int threads = static_cast<int>(
        std::clamp<size_t>(2 * kMostBatchBytes / (source_room() + 1), 1, thread_count()));
    std::atomic<uint64_t> bytes = 0;
    parallel_for(divide_up(range_count_, kRangesPerTask), threads, [&](size_t task) {
      const uint64_t start = task * kRangesPerTask;
      const auto room = allocate_bytes(source_room());
      for (uint64_t i = start; i < std::min(start + kRangesPerTask, range_count_); ++i) {
        with_range(i, room.get(),
                   [&](const ArrayRef& values, const Packer& packer, uint64_t first) {
                     bytes += packer.sizes(first, values.count()).payload;
                   });
      }
      evict(start, kRangesPerTask);
    });
    return bytes;
  }

  void convert(uint64_t index, Range& range) {
    const auto pack = [&](const ArrayRef& values, const Packer& packer, uint64_t first) {
      const PackedSizes sizes = packer.max_sizes(first, values.count());
      const MutableBytes room = range.room.subspan(source_room());
      range.packed = packer.pack_range(first, values.count(), sizes.within(room));
      range.loss =
          loses_nothing_ ? Loss{.count = values.count()} : measure_loss(values, range.packed, 1);
      if (fits_source_ && !fits_dtype(values, range.packed, range.loss)) fits_source_ = false;
    };
    with_range(index, range.room.data(), pack);
  }

  const io::Array& source_;
  PackOptions options_;
  Packer packer_;
  uint64_t range_length_;
  uint64_t range_count_;
  bool loses_nothing_;
  std::atomic<bool> fits_source_ = true;
};

}  // namespace

Loss pack_to_file(const io::Array& source, ArrayHeader header, const PackOptions& options,
                  FileWriter& file, Progress& progress) {
  std::optional<uint64_t> length;
  if (source.unordered && !header.format.is_scaled()) length = source.unordered->range_length();
  const io::Array array = length ? source : cli::in_order(source, options.threads);
  PackStream stream(array, header.format, options,
                    length.value_or(usual_range_length(header.format)));
  file.begin_array(stream.completed(std::move(header)));
  const Loss loss = stream.write(file, progress);
  file.end_array(to_string(stream.unpacked_type(loss)));
  return loss;
}

}  // namespace narrowcast::cli
