#include "narrowcast/pack/cpu/transcode.h"

#include <algorithm>
#include <optional>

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

// Between integers and fixed point, values that need no rounding only have to be shifted.
std::optional<Route> shifting_route(Route route, int out_stride) {
  if (route.decoder != Converter::kFixed || route.encoder != Converter::kFixed) return std::nullopt;
  const Format &from = route.from, &to = route.to;
  const int bits = std::max(from.width, to.width) <= 32 ? 32 : 64;
  const int shift = to.fraction_bits - from.fraction_bits;
  if (route.is_scaled() || shift >= bits - 1 || -shift >= from.width) return std::nullopt;
  const bool carrier_is_code = to.width == bits && out_stride == bits &&
                               to.is_signed == from.is_signed && to.overflow_mode == AP_CHECKED;
  route.carrier = integer_dtype(bits, from.is_signed);
  route.decoder = Converter::kInteger;
  route.encoder = carrier_is_code ? Converter::kNone : Converter::kInteger;
  return route;
}

void by_reference(Route route, const ScaleFeed* feed, uint64_t index, size_t count,
                  const CodeSource& in, const CodeSink& out) {
  if (simd::rounds_to_odd(route)) route.carrier = DType::kFloat64;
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

bool try_transcode(const Route& route, size_t count, const CodeSource& in, const CodeSink& out,
                   simd::Traffic traffic) {
  const std::optional<Route> shifting = shifting_route(route, out.stride);
  for (size_t done = 0, tile = Tile::values(shifting ? *shifting : route); done < count;
       done += tile) {
    if (!by_kernels(shifting ? *shifting : route, nullptr, 0, std::min(tile, count - done),
                    in.after(done), out.after(done), traffic)) {
      return false;
    }
  }
  return true;
}

void transcode(const Route& route, ScaleFeed* scales, uint64_t index, uint64_t count,
               const CodeSource& in, const CodeSink& out, bool stream) {
  const bool is_far = count * in.stride / 8 >= simd::kFarBytes;
  std::optional<Route> shifting = shifting_route(route, out.stride);
  const size_t tile = std::min(Tile::values(route), Tile::values(shifting ? *shifting : route));
  bool recasts = !stream;  // it does not prefetch
  const auto convert = [&](uint64_t done, size_t length, CodeSink to, bool streams) {
    check_interrupt_within(index + done, length);
    recasts = recasts && recast_values(route, in.after(done), length, to);
    if (recasts) return;
    if (convert_bytes(route, in.after(done), length, to, {is_far})) return;
    if (shifting) {
      if (by_kernels(*shifting, nullptr, 0, length, in.after(done), to, {is_far})) return;
      shifting.reset();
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
