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
        floats_(route),
        steps_(route),
        scaling_(route),
        scales_(packed),
        is_scaled_tiny_float_(route.to.is_scaled() && route.encoder == Converter::kFloat &&
                              !route.to.has_nan() && route.to.width <= 8) {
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

  // Leaves the codes of route.to for values [first, first + count) in `lanes`. load(lanes) puts the
  // codes of route.from at their tops; it is called again if the reference must take over, which
  // saves keeping them in registers. The whole warp calls this together.
  template <class Load>
  NARROWCAST_DEVICE void run(uint64_t first, int count, Lanes<Word>& lanes, TileScratch& scratch,
                             const Load& load) const {
    if (route_.from.is_scaled()) scales_.prefetch(first);
    run(first, count, lanes, scratch, load, [&](Lanes<Word>& values) {
      return !route_.is_scaled() || scales_.run<Word>(scaling_, first, count, values, scratch);
    });
  }

  // The same, with scale(lanes) in the place of the stored scales. It must leave them stored.
  template <class Load, class Scale>
  NARROWCAST_DEVICE void run(uint64_t first, int count, Lanes<Word>& lanes, TileScratch& scratch,
                             const Load& load, const Scale& scale) const {
    load(lanes);
    bool fine = decode_lanes(lanes);
    fine &= scale(lanes);
    fine &= encode_lanes(lanes);
    if (__builtin_expect(__all_sync(kWholeWarp, fine), 1)) return;
    load(lanes);
    by_reference(first, count, lanes, scratch);
  }

 private:
  NARROWCAST_DEVICE bool decode_lanes(Lanes<Word>& lanes) const {
    if (route_.decoder == Converter::kNone) return true;
    if constexpr (sizeof(Word) == 4) {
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

  NARROWCAST_DEVICE bool encode_lanes(Lanes<Word>& lanes) const {
    if (route_.encoder == Converter::kNone) return true;
    if constexpr (sizeof(Word) == 4) {
      if (steps_.applies()) return steps_.encode(lanes);
      if (floats_.encode(lanes)) return true;
      if (is_scaled_tiny_float_) {
        each(lanes, [&](Word bits) { return encoder_.to_float.mx_element(bits_as<float>(bits)); });
        return true;
      }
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
  NARROWCAST_DEVICE void by_reference(uint64_t first, int count, Lanes<Word>& lanes,
                                      TileScratch& scratch) const {
    Word* codes = scratch.as<Word>();
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; ++k) codes[tile_position(k)] = lanes[k];
    __syncwarp();
#pragma unroll 1
    for (int i = lane(); i < count; i += kWarpSize) {
      const BlockScale block = route_.is_scaled() ? scales_.at(first + i) : BlockScale();
      const Exact value =
          source_value(route_, codes[i] >> (WordTraits<Word>::kBits - route_.from.width), block);
      const Encoded encoded = target_code(route_, value, block);
      if (encoded.fault != Fault::kNone) {
        report_value(status_, first + i, encoded.fault, route_.to, value);
      }
      codes[i] = static_cast<Word>(encoded.code);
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
  AnyConverter<Word> decoder_;
  AnyConverter<Word> encoder_;
  Scaling<Word> scaling_;
  ScaleTable scales_;
  bool is_scaled_tiny_float_ = false;  // float4 and float6
};

// How many of the values [first, end) a tile takes.
template <class Word>
NARROWCAST_DEVICE int tile_count(uint64_t first, uint64_t end) {
  return static_cast<int>(min(end - first, uint64_t{kTileValues<Word>}));
}

}  // namespace narrowcast::cuda::detail
