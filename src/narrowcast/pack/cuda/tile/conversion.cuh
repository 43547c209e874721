// Conversion: takes a tile along a Route.
//
// The route is run-time data. Each stage branches once for all of a thread's lanes, the same way in
// every warp, so one kernel for each lane width serves every format at the speed of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "narrowcast/pack/cuda/failure.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/cuda/tile/hardware.cuh"
#include "narrowcast/pack/cuda/tile/scale_table.cuh"
#include "narrowcast/pack/lanes/one_lane.h"
#include "narrowcast/pack/lanes/reference.h"

namespace narrowcast::cuda::detail {

// Holds one lane converter, of a class that only the route knows.
template <class Word>
union AnyConverter {
  AnyConverter() : none() {}

  template <class Lane>
  void emplace(std::type_identity<Lane> /*type*/, const Route& route) {
    new (this) Lane(route);
  }

  bool none;
  one_lane::IntegerDecoder<Word> from_integer;
  one_lane::FixedDecoder<Word> from_fixed;
  one_lane::FloatDecoder<Word> from_float;
  one_lane::ExponentDecoder<Word> from_exponent;
  one_lane::PositDecoder<Word> from_posit;
  one_lane::IntegerEncoder<Word> to_integer;
  one_lane::FixedEncoder<Word> to_fixed;
  one_lane::FloatEncoder<Word> to_float;
  one_lane::ExponentEncoder<Word> to_exponent;
  one_lane::PositEncoder<Word> to_posit;
};

// Returns false if the converter failed on one of this thread's lanes.
template <class Lane, class Word, int kCount>
NARROWCAST_DEVICE bool convert_each(Lane convert, Word (&lanes)[kCount]) {
#pragma unroll
  for (Word& bits : lanes) bits = convert(bits);
  return !convert.failed();
}

template <class Word>
class Conversion {
 public:
  Conversion() = default;

  // `packed` is the end of the route that may have scales.
  Conversion(const Route& route, const PackedView& packed, const Status& status)
      : route_(route),
        status_(status),
        floats_(in_lanes(route)),
        steps_(route),
        integers_(route),
        scaling_(route),
        scales_(packed) {
    if (route.decoder != Converter::kNone) {
      one_lane::with_decoder<Word>(route, [&](auto type) { decoder_.emplace(type, route); });
    }
    if (route.encoder != Converter::kNone) {
      one_lane::with_encoder<Word>(route, [&](auto type) { encoder_.emplace(type, route); });
    }
  }

  NARROWCAST_DEVICE const Route& route() const { return route_; }
  NARROWCAST_DEVICE const Status& status() const { return status_; }
  NARROWCAST_DEVICE const Scaling<Word>& scaling() const { return scaling_; }
  NARROWCAST_DEVICE const ScaleTable& scales() const { return scales_; }

  // Leaves the codes of route.to for values [first, first + count) in `lanes`. load(lanes) puts the
  // codes of route.from at their tops; it is called again if the reference must take over, which
  // saves keeping them in registers. The whole warp calls this together.
  template <class Load>
  NARROWCAST_DEVICE void run(uint64_t first, int count, Lanes<Word>& lanes, TileScratch& scratch,
                             const Load& load) const {
    if (route_.from.is_scaled()) scales_.prefetch(first);
    load(lanes);
    const bool fine = by_lanes(lanes, [&](Lanes<Word>& values) {
      return !route_.is_scaled() || scales_.run<Word>(scaling_, first, count, values, scratch);
    });
    if (__builtin_expect(__all_sync(kWholeWarp, fine), 1)) return;
    load(lanes);
    tile_by_reference(first, count, lanes, scratch);
  }

  // The fast way, with scale(lanes) between decoding and encoding. Returns false if the reference
  // must look at one of this thread's lanes. The whole warp calls this together.
  template <int kCount, class Scale>
  NARROWCAST_DEVICE bool by_lanes(Word (&lanes)[kCount], const Scale& scale) const {
    bool fine = decode_lanes(lanes);
    fine &= scale(lanes);
    fine &= encode_lanes(lanes);
    return fine;
  }

  // The sure way for value `index`, whose scale must be stored. Reports any fault.
  NARROWCAST_DEVICE Word by_reference(uint64_t index, uint64_t code) const {
    const BlockScale block = route_.is_scaled() ? scales_.at(index) : BlockScale();
    const Exact value = source_value(route_, code, block);
    const Encoded encoded = target_code(route_, value, block);
    if (encoded.fault != Fault::kNone)
      report_value(status_, index, encoded.fault, route_.to, value);
    return static_cast<Word>(encoded.code);
  }

 private:
  // See fits_narrow_lanes().
  static Route in_lanes(Route route) {
    if (sizeof(Word) == 4 && route.is_wide()) route.carrier = DType::kFloat32;
    return route;
  }

  template <int kCount>
  NARROWCAST_DEVICE bool decode_lanes(Word (&lanes)[kCount]) const {
    if (route_.decoder == Converter::kNone) return true;
    if constexpr (sizeof(Word) == 4) {
      if (integers_.decodes()) {
        integers_.decode(lanes);
        return true;
      }
      if (floats_.decode(lanes)) return true;
    }
    switch (route_.decoder) {
      case Converter::kFixed: return convert_each(decoder_.from_fixed, lanes);
      case Converter::kFloat: return convert_each(decoder_.from_float, lanes);
      case Converter::kExponent: return convert_each(decoder_.from_exponent, lanes);
      case Converter::kPosit: return convert_each(decoder_.from_posit, lanes);
      default: return convert_each(decoder_.from_integer, lanes);
    }
  }

  template <int kCount>
  NARROWCAST_DEVICE bool encode_lanes(Word (&lanes)[kCount]) const {
    if (route_.encoder == Converter::kNone) return true;
    if constexpr (sizeof(Word) == 4) {
      if (integers_.encodes()) return integers_.encode(lanes);
      if (steps_.applies()) return steps_.encode(lanes);
      if (floats_.encode(lanes)) return true;
    }
    switch (route_.encoder) {
      case Converter::kFixed: return convert_each(encoder_.to_fixed, lanes);
      case Converter::kFloat: return convert_each(encoder_.to_float, lanes);
      case Converter::kExponent: return convert_each(encoder_.to_exponent, lanes);
      case Converter::kPosit: return convert_each(encoder_.to_posit, lanes);
      default: return convert_each(encoder_.to_integer, lanes);
    }
  }

  // Through shared memory, since registers cannot be indexed by a loop that is not unrolled.
  NARROWCAST_DEVICE void tile_by_reference(uint64_t first, int count, Lanes<Word>& lanes,
                                           TileScratch& scratch) const {
    Word* codes = scratch.as<Word>();
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; ++k) codes[tile_position(k)] = lanes[k];
    __syncwarp();
#pragma unroll 1
    for (int i = lane(); i < count; i += kWarpSize) {
      codes[i] = by_reference(first + i, codes[i] >> (WordTraits<Word>::kBits - route_.from.width));
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; ++k) lanes[k] = codes[tile_position(k)];
    __syncwarp();
  }

  Route route_;
  Status status_;
  HardwareFloats floats_;
  HardwareSteps steps_;
  HardwareIntegers integers_;
  AnyConverter<Word> decoder_;
  AnyConverter<Word> encoder_;
  Scaling<Word> scaling_;
  ScaleTable scales_;
};

// How many of the values [first, end) a tile takes.
template <class Word>
NARROWCAST_DEVICE int tile_count(uint64_t first, uint64_t end) {
  return static_cast<int>(min(end - first, uint64_t{kTileValues<Word>}));
}

}  // namespace narrowcast::cuda::detail
