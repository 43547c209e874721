#include "narrowcast/pack/cpu/transcode.h"

#include <algorithm>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/cpu/quick_route.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/lanes/reference.h"

namespace narrowcast::cpu {
namespace {

// Values per kernel call when no tile is needed. One value that the lanes cannot do sends this many
// through the reference.
constexpr size_t kStretch = 1 << 15;

// A table's entry costs about what it saves on this many values.
constexpr uint64_t kValuesPerEntry = 128;

bool needs_tile(const Route& route) {
  return route.decoder != Converter::kNone && route.encoder != Converter::kNone;
}

// Calls convert(part) for parts that fit the route's tile, for as long as it returns true.
template <class Convert>
bool in_tiles(const Route& route, const Piece& piece, const Convert& convert) {
  const size_t most = Tile::values(route);
  if (piece.count <= most || !needs_tile(route)) return convert(piece);
  for (size_t done = 0; done < piece.count; done += most) {
    if (!convert(Piece{piece.index + done, std::min(most, piece.count - done),
                       std::min(most, piece.reach - done), piece.in.after(done),
                       piece.out.after(done), piece.traffic})) {
      return false;
    }
  }
  return true;
}

}  // namespace

Transcoder::Transcoder(const Route& route, ScaleFeed* scales, uint64_t total, int out_stride)
    : route_(route), quick_route_(quick_route(route, out_stride)), scales_(scales), total_(total) {}

void Transcoder::convert(uint64_t index, uint64_t count, const CodeSource& in, const CodeSink& out,
                         bool stream) {
  const bool ends_in_decoder = route_.encoder == Converter::kNone;
  // A cast does not prefetch, which costs more than it saves but on the slowest route.
  if (stream && (!is_long_integer(route_.from) || route_.to.is_linear())) recasting_.give_up();
  if (stream && !ends_in_decoder) {
    LineStreamer streamer(out.data);
    for (uint64_t done = 0; done < count;) {
      const Piece piece = next_piece(index + done, count - done, in.after(done),
                                     streamer.room(out.stride), Output::kTile);
      convert_piece(piece);
      streamer.commit(dense_bytes(piece.count, out.stride));
      done += piece.count;
    }
    streamer.finish();
    return;
  }

  // A decoder can start at any bit, so it first brings its output to the start of a cache line.
  uint64_t done = 0;
  const size_t word = size_of(route_.carrier);
  const size_t gap = (0 - reinterpret_cast<uintptr_t>(out.data)) % simd::kLine;
  // That is not worth losing the alignment with the blocks for.
  const bool aligns =
      ends_in_decoder && gap % word == 0 && count > 2 * kTile && (stream || scales_ == nullptr);
  if (aligns && gap != 0) {
    convert_piece({index, simd::kStep, simd::kStep, in, out});
    done = gap / word;  // the rest of that step is done again
  }
  while (done < count) {
    const Piece piece = next_piece(index + done, count - done, in.after(done), out.after(done),
                                   stream && aligns ? Output::kPastCaches : Output::kMemory);
    convert_piece(piece);
    done += piece.count;
  }
  if (stream) finish_streaming();
}

bool Transcoder::try_convert(uint64_t index, uint64_t count, const CodeSource& in,
                             const CodeSink& out) {
  const Piece piece = {index, count, count, in, out, {total_ * in.stride / 8 >= simd::kFarBytes}};
  check_interrupt_within(index, count);
  return by_shortcut(piece) ||
         in_tiles(route_, piece, [&](const Piece& part) { return by_kernels(route_, part); });
}

Piece Transcoder::next_piece(uint64_t index, uint64_t rest, const CodeSource& in,
                             const CodeSink& out, Output output) const {
  const bool streams = output == Output::kPastCaches;
  const simd::Traffic traffic = {total_ * in.stride / 8 >= simd::kFarBytes, streams};
  const size_t tile = out.stride > 32 ? kTile : Tile::values(quick_route_ ? *quick_route_ : route_);
  if (scales_ == nullptr) {
    const size_t count = std::min<uint64_t>(output == Output::kTile ? tile : kStretch, rest);
    return {index, count, count, in, out, traffic};
  }
  // A decoder is limited only by the room for its scales.
  const int shift = route_.encoder == Converter::kNone ? scales_->shift_for(index, rest) : 0;
  size_t count = std::min<uint64_t>({kStretch, tile << shift, rest});
  if (shift == 0 && !streams) count = scales_->tidy_count(index, count, out.stride);
  const size_t steps = divide_up(count, simd::kStep) * simd::kStep;
  return {index, count, steps <= rest ? steps : count, in, out, traffic};
}

void Transcoder::convert_piece(const Piece& piece) {
  check_interrupt_within(piece.index, piece.count);
  if (by_shortcut(piece)) return;
  in_tiles(route_, piece, [&](const Piece& part) {
    if (by_kernels(route_, part)) return true;
    if (part.traffic.streamed_output) finish_streaming();
    by_reference(part);
    return true;
  });
}

bool Transcoder::by_shortcut(const Piece& piece) {
  const auto recast = [&] {
    return recast_values(route_.from, route_.to, route_.overflow, piece.in, piece.count, piece.out);
  };
  const auto in_bytes = [&] {
    return convert_bytes(route_, piece.in, piece.count, piece.out, piece.traffic);
  };
  if (scales_ == nullptr && (recasting_.works(recast) || in_bytes_.works(in_bytes) ||
                             looking_up_.works([&] { return by_table(piece); }))) {
    return true;
  }
  const auto quickly = [&](const Piece& part) { return by_kernels(*quick_route_, part); };
  return quick_route_ &&
         going_quick_.works([&] { return in_tiles(*quick_route_, piece, quickly); });
}

bool Transcoder::by_table(const Piece& piece) {
  if (!has_table_) {
    if (route_.from.width > 8 || total_ >> route_.from.width < kValuesPerEntry ||
        !needs_tile(route_) ||
        !simd::can_look_up(route_.from.width, piece.in.stride, piece.out.stride)) {
      return false;
    }
    table_.clear(route_.from.width, route_.to.width);
    for (uint64_t code = 0; code <= route_.from.code_mask(); ++code) {
      const Encoded encoded = target_code(route_, source_value(route_, code));
      table_.set(code, encoded.code, encoded.fault != Fault::kNone);
    }
    has_table_ = true;
  }
  return look_up_values(table_, piece.in, piece.count, piece.out, piece.traffic);
}

bool Transcoder::by_kernels(const Route& route, const Piece& piece) {
  const auto& [index, count, reach, in, out, traffic] = piece;
  const simd::Traffic first_stage = {traffic.far_input};
  Tile tile;
  if (route.to.is_scaled()) {
    const std::byte* carriers = load_carriers(route, in, reach, tile, first_stage);
    const simd::Traffic later = carriers == in.data ? traffic : simd::Traffic();
    std::byte* const mx_scales = scales_->mx_scales(index, count);
    return (mx_scales && encode_mx_values(route, carriers, count, mx_scales, out, later)) ||
           encode_values(route, carriers, reach, scales_->prepare(route, index, count, carriers),
                         out, later);
  }
  if (route.decoder == Converter::kNone)
    return encode_values(route, in.data, count, {}, out, traffic);
  const simd::ValueScales scales =
      scales_ ? scales_->prepare(route, index, count, nullptr) : simd::ValueScales{};
  if (route.encoder == Converter::kNone) {
    return decode_values(route, in, reach, scales, out.data, traffic);
  }

  if (!decode_values(route, in, reach, scales, tile.bytes, first_stage)) return false;
  // What lies past the count had no scale, and may not fit.
  const size_t word = size_of(route.carrier);
  if (reach != count) std::memset(tile.bytes + count * word, 0, (reach - count) * word);
  const auto recast = [&] {
    return recast_values(format_of(route.carrier), route.to, route.overflow,
                         {tile.bytes, 0, static_cast<int>(8 * word)}, piece.reach, piece.out);
  };
  return recasting_carriers_.works(recast) || encode_values(route, tile.bytes, reach, {}, out, {});
}

void Transcoder::by_reference(const Piece& piece) const {
  const CodeSource& in = piece.in;
  BitWriter writer(piece.out.data);
  for (size_t i = 0; i < piece.count; ++i) {
    const BlockScale block = scales_ ? scales_->at(i) : BlockScale{};
    const uint64_t code = read_bits(in.data, in.first_bit + i * in.stride, route_.from.width);
    const Exact value = source_value(route_, code, block);
    const Encoded encoded = target_code(route_, value, block);
    if (encoded.fault != Fault::kNone) {
      throw conversion_error(encoded.fault, route_.to, value).at_index(piece.index + i);
    }
    writer.put(encoded.code, piece.out.stride);
  }
  writer.finish();
}

}  // namespace narrowcast::cpu
