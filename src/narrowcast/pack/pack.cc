#include "narrowcast/pack/pack.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cpu/quick_route.h"
#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/cpu/varint_stream.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/pack/parts.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast {
namespace {

MutableBytes take(MutableBytes buffer, size_t size, const char* what) {
  if (buffer.size() >= size) return buffer.first(size);
  throw Error(fmt::format("{} bytes are needed for the {}, but the buffer has {}", size, what,
                          buffer.size()));
}

Format checked(const Format& format, const PackOptions& options) {
  validate(format);
  if (format.is_mx() && options.encoding == Encoding::kVarint) {
    throw Error(fmt::format("{} is stored dense only, not as varints", to_string(format)));
  }
  if (options.max_error && !(*options.max_error >= 0)) {
    throw Error(fmt::format("max_error must be 0 or more, not {}", *options.max_error));
  }
  return format;
}

}  // namespace

// One thread's part of a range.
class Packer::Share {
 public:
  Share(const Packer& packer, uint64_t range_first, const cpu::Shares& shares, size_t share,
        const PackedBuffers& buffers)
      : route_(packer.route_),
        dtype_(packer.values_.dtype),
        first_(range_first + shares.first(share)),
        count_(shares.count(share)),
        in_(cpu::CodeSource::of(packer.values_, first_)) {
    if (!route_.to.is_scaled()) return;
    // A block that two shares touch is stored by the first.
    const BlockGrid& grid = packer.grid_;
    const uint64_t first_block = grid.block_of(range_first);
    survey_.emplace(route_, packer.values_, packer.options_.overflow);
    scales_.emplace(route_, grid, *survey_, packer.long_blocks_, buffers, first_block,
                    share == 0 ? first_block : grid.block_of(first_ - 1) + 1);
  }

  void write_dense(std::byte* out, bool stream) {
    const int width = route_.to.width;
    cpu::transcode(route_, feed(), first_, count_, in_,
                   {out, width, out + dense_bytes(count_, width)}, stream);
  }

  size_t measure_varints() {
    size_t size = 0;
    for_each_stretch([&](const std::byte* integers, size_t count, const simd::VarintRule& rule) {
      size += cpu::measure_varints(integers, count, rule);
      return uint64_t{0};
    });
    return size;
  }

  size_t write_varints(MutableBytes out) {
    cpu::VarintWriter writer(count_, out);
    for_each_stretch([&](const std::byte* integers, size_t count, const simd::VarintRule& rule) {
      return writer.write(integers, count, rule);
    });
    return writer.finish();
  }

 private:
  cpu::ScaleFeed* feed() { return scales_ ? &*scales_ : nullptr; }

  // Such integers go to the varint kernel as they are; the OR of the varints checks their range.
  bool needs_no_conversion() const {
    return route_.decoder == Converter::kNone && route_.encoder == Converter::kInteger &&
           route_.from.is_signed == route_.to.is_signed &&
           mode_in_effect(route_.to, route_.overflow) == AP_CHECKED;
  }

  // A long code whose value has 32 bits or fewer has the same varint as a short one, and those go
  // twice as fast.
  std::optional<Route> route_to_short_codes() const {
    const Format& to = route_.to;
    if (!to.is_linear() || to.is_scaled() || to.width <= 32 || route_.from.width > 32) {
      return std::nullopt;
    }
    return pack_route(dtype_, cpu::checked_format(to, route_.overflow, 32), Overflow::kError);
  }

  // Calls use(integers, count, rule), which returns the OR of their varints.
  template <class Use>
  void for_each_stretch(const Use& use) {
    if (needs_no_conversion()) {
      uint64_t seen = 0;
      for (uint64_t done = 0; done < count_; done += cpu::kUninterrupted) {
        if (done != 0) check_interrupt();
        seen |= use(in_.after(done).data, std::min(cpu::kUninterrupted, count_ - done),
                    cpu::varint_rule(route_.from));
      }
      if (seen <= route_.to.code_mask()) return;
    }
    uint64_t done = 0;
    // Converts tiles for as long as convert(transcoder, count, out) returns true.
    const auto take_tiles = [&](const Route& route, const auto& convert) {
      const simd::VarintRule rule = cpu::varint_rule(route.to);
      const auto stride = static_cast<int>(8 * rule.word_bytes());
      cpu::Transcoder transcoder(route, feed(), count_, stride);
      for (uint64_t count = 0; done < count_; done += count) {
        count = std::min<uint64_t>(cpu::kTile * 64 / stride, count_ - done);
        cpu::Tile codes;
        if (!convert(transcoder, count, cpu::CodeSink{codes.bytes, stride, codes.end()})) return;
        // Without a conversion, this loop runs only to throw for the value that was out of range.
        if (!needs_no_conversion()) use(codes.bytes, count, rule);
      }
    };
    if (const std::optional<Route> shorter = route_to_short_codes()) {
      take_tiles(*shorter,
                 [&](cpu::Transcoder& transcoder, uint64_t count, const cpu::CodeSink& out) {
                   return transcoder.try_convert(first_ + done, count, in_.after(done), out);
                 });
    }
    take_tiles(route_, [&](cpu::Transcoder& transcoder, uint64_t count, const cpu::CodeSink& out) {
      transcoder.convert(first_ + done, count, in_.after(done), out);
      return true;
    });
  }

  const Route& route_;
  DType dtype_;
  uint64_t first_;
  uint64_t count_;
  cpu::CodeSource in_;
  std::optional<cpu::BlockSurvey> survey_;
  std::optional<cpu::ChosenScales> scales_;
};

Packer::Packer(const ArrayRef& values, const Format& format, const PackOptions& options)
    : values_(values),
      format_(stored_format(checked(format, options), values.dtype)),
      options_(options),
      grid_(BlockGrid::of(format_, values.count(), values.shape.row_length())),
      route_(pack_route(values.dtype, format_, options.overflow)) {
  if (format_.is_scaled() && grid_.block > cpu::kLongBlock) {
    long_blocks_ =
        cpu::BlockSurvey(route_, values_, options.overflow).choose_all(grid_, options.threads);
  }
}

PackedSizes Packer::max_sizes(uint64_t first, uint64_t count) const {
  if (first > values_.count() || count > values_.count() - first) {
    throw Error(fmt::format("{} values from index {} run past an array of {}", count, first,
                            values_.count()));
  }
  PackedSizes sizes = dense_sizes(format_, grid_, first, count);
  if (options_.encoding != Encoding::kDense)
    sizes.payload = count * varint_size(format_.code_mask());
  return sizes;
}

PackedSizes Packer::sizes(uint64_t first, uint64_t count) const {
  PackedSizes sizes = max_sizes(first, count);
  if (options_.encoding == Encoding::kDense || sizes.payload == count) return sizes;
  if (const Starts starts = find_starts(first, count); !starts.empty()) {
    sizes.payload = starts.back();
  } else {
    const cpu::FloatMode mode;
    sizes.payload = Share(*this, first, cpu::Shares(count, 1), 0, {}).measure_varints();
  }
  return sizes;
}

Packer::Starts Packer::find_starts(uint64_t first, uint64_t count) const {
  const cpu::Shares shares(count, options_.threads);
  if (options_.encoding == Encoding::kDense || shares.size() == 1) return {};
  const bool are_bytes = varint_size(format_.code_mask()) == 1;
  Starts starts(shares.size() + 1);
  shares.run([&](size_t share) {
    starts[share + 1] =
        are_bytes ? shares.count(share) : Share(*this, first, shares, share, {}).measure_varints();
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

size_t Packer::write_payload(uint64_t first, uint64_t count, const PackedBuffers& buffers,
                             Starts starts) const {
  const cpu::Shares shares(count, options_.threads);
  if (options_.encoding == Encoding::kDense) {
    const MutableBytes out = take(buffers.payload, dense_bytes(count, format_.width), "payload");
    shares.run([&](size_t share) {
      Share(*this, first, shares, share, buffers)
          .write_dense(out.data() + dense_bytes(shares.first(share), format_.width),
                       options_.for_dma || out.size() >= cpu::kStreamingBytes);
    });
    return out.size();
  }
  if (starts.empty()) starts = find_starts(first, count);
  // One thread also tells a short buffer from values that are too long because they do not fit.
  if (starts.size() != shares.size() + 1 || starts.back() > buffers.payload.size()) {
    const cpu::FloatMode mode;
    return Share(*this, first, cpu::Shares(count, 1), 0, buffers).write_varints(buffers.payload);
  }
  shares.run([&](size_t share) {
    Share(*this, first, shares, share, buffers)
        .write_varints(buffers.payload.subspan(starts[share], starts[share + 1] - starts[share]));
  });
  return starts.back();
}

PackedParts Packer::write(uint64_t first, uint64_t count, const PackedBuffers& buffers,
                          Starts starts) const {
  const PackedSizes most = max_sizes(first, count);
  const PackedBuffers out = {buffers.payload, take(buffers.scales, most.scales, "scales"),
                             take(buffers.offsets, most.offsets, "offsets")};
  const size_t size = count == 0 ? 0 : write_payload(first, count, out, std::move(starts));
  return {options_.encoding, out.payload.first(size), out.scales, out.offsets};
}

void Packer::check_error(uint64_t first, const PackedView& packed) const {
  const Loss loss = measure_loss(values_.slice(first, packed.count()), packed, options_.threads);
  if (loss.max_error <= *options_.max_error) return;
  const uint64_t index = first + loss.worst_index;
  throw Error(fmt::format("{} becomes {} in {}, an error of {:.6g}, but max_error is {}",
                          to_string(values_.exact_at(index)),
                          packed.at<double>(loss.worst_index, Overflow::kNative), describe(format_),
                          loss.max_error, *options_.max_error))
      .at_index(index);
}

PackedView Packer::pack_whole(const PackedBuffers& buffers, Starts starts) const {
  PackedView packed(format_, values_.shape, write(0, count(), buffers, std::move(starts)));
  if (options_.max_error) check_error(0, packed);
  return packed;
}

PackedView Packer::pack(const PackedBuffers& buffers) const { return pack_whole(buffers, {}); }

PackedView Packer::pack_exactly(const std::function<MutableBytes(size_t)>& find_room) const {
  Starts starts = find_starts(0, count());
  PackedSizes exact = starts.empty() ? sizes() : max_sizes();
  if (!starts.empty()) exact.payload = starts.back();
  return pack_whole(exact.within(find_room(exact.total())), std::move(starts));
}

PackedView Packer::pack_range(uint64_t first, uint64_t count, const PackedBuffers& buffers) const {
  PackedView packed(format_, grid_, first, count, write(first, count, buffers));
  if (options_.max_error) check_error(first, packed);
  return packed;
}

PackedArray pack(const ArrayRef& values, const Format& format, const PackOptions& options) {
  std::shared_ptr<std::byte[]> memory;
  const PackedView packed = Packer(values, format, options).pack_exactly([&memory](size_t size) {
    memory = allocate_bytes(size);
    return MutableBytes(memory.get(), size);
  });
  return {packed, memory};
}

PackedView pack_into(const ArrayRef& values, const Format& format, const PackedBuffers& buffers,
                     const PackOptions& options) {
  return Packer(values, format, options).pack(buffers);
}

}  // namespace narrowcast
