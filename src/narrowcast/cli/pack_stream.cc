#include "narrowcast/cli/pack_stream.h"

#include <algorithm>
#include <atomic>

#include "narrowcast/number/format_id.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::cli {
namespace {

// Short enough that a range is still in the cache when its loss is measured.
constexpr uint64_t kRangeValues = uint64_t{1} << 17;
constexpr size_t kMostBatchBytes = size_t{16} << 20;

bool is_float(DType dtype) { return !format_of(dtype).is_linear(); }

// Whether each value is either kept or refused. Measuring that would take longer than packing.
bool loses_nothing(DType source, const Format& format, Overflow overflow) {
  if (format.is_scaled()) return false;
  if (format.family == Family::kInteger) return overflow == Overflow::kError;
  const auto is_like = [&](DType dtype) {
    return format_id(format_of(dtype)) == format_id(format);
  };
  const DType natural = natural_dtype(format);
  return format.family == Family::kFloat &&
         (is_like(source) || (is_like(natural) && holds_exactly(natural, format_of(source))));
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

// While the threads convert one batch of ranges, one of them writes the batch before.
class PackStream {
 public:
  PackStream(const io::Array& source, const Format& format, const PackOptions& options)
      : source_(source),
        options_(options),
        packer_(source.values, format, options),
        range_count_(divide_up(packer_.count(), kRangeValues)) {
    source_.storage.evict(source_bytes(0, packer_.count()));  // long blocks were read ahead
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
    const size_t threads = options_.threads != 0 ? options_.threads : available_threads();
    const size_t range_bytes = std::max<size_t>(packer_.max_sizes(0, length_of(0)).total(), 1);
    const size_t batch = std::clamp<size_t>(kMostBatchBytes / range_bytes, 1, 8 * threads);
    std::vector<Range> ranges(std::min<uint64_t>(2 * batch, range_count_));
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
      parallel_for(1 + fresh, range_count_ > 1 ? options_.threads : 1, [&](size_t task) {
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
    std::vector<std::byte> room;
    PackedView packed;
    Loss loss;
  };

  uint64_t length_of(uint64_t index) const {
    return std::min(kRangeValues, packer_.count() - index * kRangeValues);
  }

  Bytes source_bytes(uint64_t first, uint64_t end) const {
    return {source_.values.bytes_at(first),
            source_.values.bytes_at(std::min(end, packer_.count()))};
  }

  void evict(uint64_t index, uint64_t ranges) const {
    if (index >= range_count_) return;
    source_.storage.evict(source_bytes(index * kRangeValues, (index + ranges) * kRangeValues));
  }

  // The header comes before the payload, so this costs a pass of its own.
  uint64_t varint_bytes() const {
    constexpr uint64_t kRangesPerTask = 16;
    std::atomic<uint64_t> bytes = 0;
    parallel_for(divide_up(range_count_, kRangesPerTask), options_.threads, [&](size_t task) {
      const uint64_t first = task * kRangesPerTask;
      for (uint64_t i = first; i < std::min(first + kRangesPerTask, range_count_); ++i) {
        bytes += packer_.sizes(i * kRangeValues, length_of(i)).payload;
      }
      evict(first, kRangesPerTask);
    });
    return bytes;
  }

  void convert(uint64_t index, Range& range) {
    const uint64_t first = index * kRangeValues;
    const ArrayRef values = source_.values.slice(first, length_of(index));
    const PackedSizes sizes = packer_.max_sizes(first, values.count());
    if (range.room.size() < sizes.total()) range.room.resize(sizes.total());
    range.packed = packer_.pack_range(first, values.count(), sizes.within(range.room));
    range.loss = loses_nothing(values.dtype, packer_.format(), options_.overflow)
                     ? Loss{.count = values.count()}
                     : measure_loss(values, range.packed, 1);
    if (fits_source_ && !fits_dtype(values, range.packed, range.loss)) fits_source_ = false;
  }

  const io::Array& source_;
  PackOptions options_;
  Packer packer_;
  uint64_t range_count_;
  std::atomic<bool> fits_source_ = true;
};

}  // namespace

Loss pack_to_file(const io::Array& source, ArrayHeader header, const PackOptions& options,
                  FileWriter& file, Progress& progress) {
  PackStream stream(source, header.format, options);
  file.begin_array(stream.completed(std::move(header)));
  const Loss loss = stream.write(file, progress);
  file.end_array(to_string(stream.unpacked_type(loss)));
  return loss;
}

}  // namespace narrowcast::cli
