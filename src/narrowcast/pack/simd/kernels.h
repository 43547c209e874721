// The SIMD kernels, dispatched at run time. They work on whole steps and may touch kSlack bytes
// past their data; the code in ../cpu gives them room, and deals with what is left over.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/lanes/route.h"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast::simd {

inline constexpr size_t kStep = 64;  // values
inline constexpr size_t kLine = 64;  // bytes
inline constexpr size_t kSlack = 72;

// A scale and an offset for each 2^shift values, of the carrier's type. Null: none.
struct ValueScales {
  static constexpr int kLeastShift = 4;  // but for 0: a whole vector of any target
  static constexpr int kMostShift = 6;   // a step

  const std::byte* scales = nullptr;
  const std::byte* offsets = nullptr;
  int shift = 0;
};

// Where a kernel's data is, beyond the nearest caches.
struct Traffic {
  bool far_input = false;
  bool streamed_output = false;  // decode only: it starts a cache line, and goes past the caches
};

// Input from this size on is taken to be far.
inline constexpr size_t kFarBytes = 1 << 18;

// Whether the carrier is an integer that counts the steps of route.to, which are not those of
// route.from. Only these kernels take such a route.
inline bool moves_point(const Route& route) {
  return route.decoder == Converter::kInteger && route.from.fraction_bits != route.to.fraction_bits;
}

// Whether a product with a scale, though on its way to a narrower type, is carried in float32. It
// is then rounded to odd.
inline bool rounds_to_odd(const Route& route) {
  return route.from.is_scaled() && !route.from.is_mx() && !route.is_wide() &&
         route.encoder != Converter::kNone;
}

// Whether integers with more digits than the carrier has are rounded to odd, on their way to a type
// that keeps at least two digits fewer than that leaves.
inline bool folds_digits(const Route& route) {
  const Format &from = route.from, &to = route.to;
  const int lane = route.is_wide() ? 64 : 32, held = route.is_wide() ? 53 : 24;
  const int digits = from.width - from.is_signed;
  const int kept = to.family == Family::kPosit ? to.width - 2 : to.fraction_bits + 1;
  const int left = held - (lane - held);  // by a fold, at the least
  return digits > held && digits < lane && route.decoder == Converter::kFixed && !to.is_linear() &&
         !route.is_scaled() && kept + 2 <= left;
}

// Codes that are `stride` bits apart, to `count` carriers. Returns false if the route's decoder
// failed.
bool decode(const Route& route, const std::byte* in, int first_bit, int stride, size_t count,
            const ValueScales& scales, std::byte* out, Traffic traffic);

// Carriers to codes that are `stride` bits apart: route.to's width, or 32 or 64 with arbitrary bits
// between. A wide route has a stride of at least 32, and another at most 32 unless it takes floats
// to a linear type that does not clamp.
bool encode(const Route& route, const std::byte* in, size_t count, const ValueScales& scales,
            int stride, std::byte* out, Traffic traffic);

inline constexpr size_t kMxGroup = 16 * kMxBlock;  // values

// Whole groups of float32 to MX codes and scales, as ScaleChooser gives them. Returns false if a
// value or a scale is out of the ordinary.
bool encode_mx(const Route& route, const std::byte* in, size_t count, std::byte* scales,
               std::byte* out, Traffic traffic);

// Copies whole cache lines past the caches. Both ends are aligned.
void stream_lines(const std::byte* in, size_t lines, std::byte* out);

struct Extent {
  double low;
  double high;
  bool is_finite;
};

// Of `count` carriers, which is not 0. Reads none beyond them.
Extent find_extent(const std::byte* in, size_t count, bool is_wide);

// What ScaleChooser gives for a batch of blocks, as carriers.
struct BlockScales {
  static constexpr size_t kMost = 64;
  using Numbers = std::byte[kMost * sizeof(double)];

  Numbers scales, offsets;
  Numbers divisors;  // the scales, with 1 for 0
};

// For neighbouring blocks of `length` carriers. Returns false if a value or a scale is out of the
// ordinary.
bool choose_scales(const ScaleChooser& chooser, const std::byte* in, size_t blocks, size_t length,
                   bool is_wide, BlockScales& chosen);

// Writes each of `blocks` stored scales `length` times, as carriers.
void repeat_scales(const std::byte* scales, ScaleType type, size_t blocks, size_t length,
                   bool is_wide, std::byte* out);

struct LossSums {
  double max_error;
  double signal;
  double noise;
  uint64_t nonzero;
  uint64_t flushed;
};

// `noise` is not finite if a value is not.
LossSums compare(const double* before, const double* after, size_t count);

// How integers become the numbers in varints.
struct VarintRule {
  bool is_wide = false;  // integers of 64 bits, not 32
  bool zigzag = false;
  bool extends_sign = false;  // protobuf's int32: a negative value takes 10 bytes
  int width = 64;             // when writing, bits above it are dropped

  size_t word_bytes() const { return is_wide ? 8 : 4; }
};

// Returns the end of the output, and ORs the numbers into `seen`.
std::byte* write_varints(const std::byte* in, size_t count, const VarintRule& rule, std::byte* out,
                         uint64_t& seen);

// The bytes that write_varints would write, for at most 2^28 values.
size_t measure_varints(const std::byte* in, size_t count, const VarintRule& rule);

struct VarintsRead {
  size_t bytes = 0;
  size_t count = 0;
  uint64_t seen = 0;  // the OR of the numbers
  bool too_long = false;
};

// Reads the varints that end within `size` bytes, up to `most` of them. Writes nothing but those.
VarintsRead read_varints(const std::byte* in, size_t size, size_t most, const VarintRule& rule,
                         std::byte* out);

// How many varints end within `lines` * kLine bytes.
size_t count_varint_ends(const std::byte* in, size_t lines);

}  // namespace narrowcast::simd
