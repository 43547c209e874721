#include "narrowcast/pack/cpu/transcode.h"

#include <algorithm>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/lanes/reference.h"

namespace narrowcast::cpu {
namespace {

// Values per kernel call when no tile is needed. One value that the lanes cannot do sends this many
// through the reference.
constexpr size_t kStretch = 1 << 15;

bool by_kernels(const Route& route, ScaleFeed* feed, uint64_t index, size_t count,
                const CodeSource& in, const CodeSink& out, simd::Traffic traffic) {
  const simd::Traffic first_stage = {traffic.far_input};
  Tile tile;
  if (route.to.is_scaled()) {
    const std::byte* carriers = load_carriers(route, in, count, tile, first_stage);
    if (route.decoder != Converter::kNone) traffic = {};
    std::byte* const mx_scales =
        count % simd::kMxGroup == 0 ? feed->mx_scales(index, count) : nullptr;
    return (mx_scales && encode_mx_values(route, carriers, count, mx_scales, out, traffic)) ||
           encode_values(route, carriers, count, feed->prepare(index, count, carriers), out,
                         traffic);
  }
  if (route.decoder == Converter::kNone)
    return encode_values(route, in.data, count, {}, out, traffic);
  const simd::ValueScales scales =
      feed ? feed->prepare(index, count, nullptr) : simd::ValueScales{};
  if (route.encoder == Converter::kNone) {
    return decode_values(route, in, count, scales, out.data, traffic);
  }
  return decode_values(route, in, count, scales, tile.bytes, first_stage) &&
         encode_values(route, tile.bytes, count, {}, out, {});
}

void by_reference(const Route& route, const ScaleFeed* feed, uint64_t index, size_t count,
                  const CodeSource& in, const CodeSink& out) {
  BitWriter writer(out.data);
  for (size_t i = 0; i < count; ++i) {
    const BlockScale block = feed ? feed->at(i) : BlockScale{};
    const uint64_t code = read_bits(in.data, in.first_bit + i * in.stride, route.from.width);
    const Exact value = source_value(route, code, block);
    const Encoded encoded = target_code(route, value, block);
    if (encoded.fault != Fault::kNone) {
      throw conversion_error(encoded.fault, route.to, value).at_index(index + i);
    }
    writer.put(encoded.code, out.stride);
  }
  writer.finish();
}

}  // namespace

void transcode(const Route& route, ScaleFeed* scales, uint64_t index, uint64_t count,
               const CodeSource& in, const CodeSink& out, bool stream) {
  const bool is_far = count * in.stride / 8 >= simd::kFarBytes;
  const size_t tile = Tile::values(route);
  const auto convert = [&](uint64_t done, size_t length, CodeSink to, bool streams) {
    check_interrupt_within(index + done, length);
    if (const size_t bytes = convert_bytes(route, in.after(done), length, to, {is_far})) {
      if (bytes == length) return;
      done += bytes;
      length -= bytes;
      to = to.after(bytes);
    }
    if (by_kernels(route, scales, index + done, length, in.after(done), to, {is_far, streams}))
      return;
    if (streams) finish_streaming();
    by_reference(route, scales, index + done, length, in.after(done), to);
  };

  const bool ends_in_decoder = route.encoder == Converter::kNone;
  if (stream && !ends_in_decoder) {
    LineStreamer streamer(out.data);
    for (uint64_t done = 0; done < count; done += tile) {
      const size_t length = std::min<uint64_t>(tile, count - done);
      convert(done, length, streamer.room(out.stride), false);
      streamer.commit(dense_bytes(length, out.stride));
    }
    streamer.finish();
    return;
  }

  // A decoder can start at any bit, so it first brings its output to the start of a cache line.
  uint64_t done = 0;
  const size_t word = size_of(route.carrier);
  const size_t gap = (0 - reinterpret_cast<uintptr_t>(out.data)) % simd::kLine;
  // That is not worth losing the alignment with the blocks for.
  const bool aligns =
      ends_in_decoder && gap % word == 0 && count > 2 * kTile && (stream || scales == nullptr);
  if (aligns && gap != 0) {
    convert(0, simd::kStep, out, false);
    done = gap / word;
  }
  size_t step = ends_in_decoder || route.decoder == Converter::kNone ? kStretch : tile;
  if (scales != nullptr) {
    // Packing reads each tile twice.
    step = ends_in_decoder
               ? std::min(kStretch, tile << scales->shift_for(index + done, count - done))
               : tile;
  }
  for (; done < count; done += step) {
    convert(done, std::min<uint64_t>(step, count - done), out.after(done), stream && aligns);
  }
  if (stream) finish_streaming();
}

}  // namespace narrowcast::cpu
