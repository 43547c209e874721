// The dense kernels with exact bounds: any count, and nothing touched outside the caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "narrowcast/pack/array_ref.h"
#include "narrowcast/pack/simd/code_table.h"
#include "narrowcast/pack/simd/kernels.h"

namespace narrowcast::cpu {

// Values that pass through intermediate buffers at a time: few enough to stay in the L1 cache.
inline constexpr size_t kTile = 1024;

// Values that a loop which needs no tile takes between its checks for an interrupt.
inline constexpr uint64_t kUninterrupted = 1 << 22;

// Room for kTile values of 64 bits or twice as many of 32, and the slack that any kernel needs.
struct alignas(simd::kLine) Tile {
  static constexpr size_t values(const Route& route) { return route.is_wide() ? kTile : 2 * kTile; }

  std::byte* end() { return bytes + sizeof bytes; }

  std::byte bytes[kTile * sizeof(uint64_t) + simd::kStep * sizeof(uint64_t) + 2 * simd::kSlack];
};

// Codes that are `stride` bits apart. Memory up to `end` may be read.
struct CodeSource {
  const std::byte* data;
  int first_bit;
  int stride;
  const std::byte* end;

  static CodeSource of(const ArrayRef& values, uint64_t first) {
    return {values.bytes_at(first), 0, static_cast<int>(8 * size_of(values.dtype)),
            values.bytes_at(values.count())};
  }

  CodeSource after(uint64_t count) const {
    const uint64_t bit = first_bit + count * stride;
    return {data + bit / 8, static_cast<int>(bit % 8), stride, end};
  }
};

// Room for codes that are `stride` bits apart. Memory up to `end` may be written.
struct CodeSink {
  std::byte* data;
  int stride;
  std::byte* end;

  // For a count that fills whole bytes, or is the last.
  CodeSink after(uint64_t count) const { return {data + count * stride / 8, stride, end}; }
};

// The dtype whose arrays hold codes of `format` that are `stride` bits apart.
std::optional<DType> ordinary_dtype(const Format& format, int stride);

// Whether it is uint32, int64 or uint64, which reach float32's lanes only while they are small.
inline bool is_long_integer(const Format& format) {
  return format.is_linear() && format.width - format.is_signed >= 32 &&
         ordinary_dtype(format, format.width);
}

// As simd::decode and simd::encode. `scales` must be harmless up to the next whole step.
bool decode_values(const Route& route, const CodeSource& in, size_t count,
                   const simd::ValueScales& scales, std::byte* out, simd::Traffic traffic);
bool encode_values(const Route& route, const std::byte* in, size_t count,
                   const simd::ValueScales& scales, CodeSink out, simd::Traffic traffic);

// A shortcut between ordinary arrays: see simd::recast.
bool recast_values(const Format& source, const Format& target, Overflow overflow,
                   const CodeSource& in, size_t count, const CodeSink& out);

// A shortcut between integers of a byte and narrower types. Returns false on another route, or if a
// value does not fit.
bool convert_bytes(const Route& route, const CodeSource& in, size_t count, const CodeSink& out,
                   simd::Traffic traffic);

// As simd::look_up.
bool look_up_values(const simd::CodeTable& table, const CodeSource& in, size_t count,
                    const CodeSink& out, simd::Traffic traffic);

// As simd::encode_mx, for any blocks of up to a tile. The last may be short.
bool encode_mx_values(const Route& route, const std::byte* in, size_t count, std::byte* scales,
                      const CodeSink& out, simd::Traffic traffic);

// Sends a run of bytes to memory past the caches, in whole lines, which saves reading them first.
class LineStreamer {
 public:
  explicit LineStreamer(std::byte* out);

  // Room for a tile of codes, of which commit() then takes `size` bytes.
  CodeSink room(int stride) { return {buffer_.bytes + filled_, stride, buffer_.end()}; }
  void commit(size_t size);
  void finish();

 private:
  Tile buffer_;  // its lines match those of the output
  std::byte* out_;
  size_t written_;  // bytes at the start of the buffer that are not ours to write
  size_t filled_;
};

// Makes streamed stores visible to other threads and devices.
void finish_streaming();

}  // namespace narrowcast::cpu
