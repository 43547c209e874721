#include "narrowcast/pack/cpu/dense.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "narrowcast/pack/packed_view.h"
#include "narrowcast/pack/simd/byte_integers.h"
#include "narrowcast/pack/simd/ordinary.h"

namespace narrowcast::cpu {
namespace {

using simd::kLine;
using simd::kSlack;
using simd::kStep;

// How many of `count` codes a kernel may take in place, given `room` bytes.
size_t count_in_place(size_t count, int stride, ptrdiff_t room) {
  const size_t usable = std::max<ptrdiff_t>(room - static_cast<ptrdiff_t>(kSlack), 0);
  return (count * stride <= 8 * usable ? count : 8 * usable / stride) / kStep * kStep;
}

size_t whole_steps(size_t count) { return divide_up(count, kStep) * kStep; }

simd::ValueScales after(const simd::ValueScales& scales, size_t bytes) {
  bytes >>= scales.shift;
  return {scales.scales ? scales.scales + bytes : nullptr,
          scales.offsets ? scales.offsets + bytes : nullptr, scales.shift};
}

// With zeros up to a whole byte.
void copy_codes(const std::byte* in, size_t count, int stride, std::byte* out) {
  const size_t bits = count * stride;
  std::memcpy(out, in, bits / 8);
  const int last_bits = static_cast<int>(bits % 8);
  if (last_bits != 0) out[bits / 8] = in[bits / 8] & static_cast<std::byte>(low_mask(last_bits));
}

bool decode_steps(const Route& route, const CodeSource& in, size_t count,
                  const simd::ValueScales& scales, std::byte* out, simd::Traffic traffic) {
  const std::optional<DType> from = ordinary_dtype(route.from, in.stride);
  if (route.carrier == DType::kFloat32 && is_long_integer(route.from)) {
    return from && simd::recast_to_singles(*from, in.data, count, out);
  }
  return (from && in.first_bit == 0 && !simd::moves_point(route) && !simd::folds_digits(route) &&
          simd::widen(*from, route.carrier, in.data, count, out, traffic)) ||
         simd::decode(route, in.data, in.first_bit, in.stride, count, scales, out, traffic);
}

// The float dtype that simd::narrow can try for a route.
std::optional<DType> narrowed_dtype(const Route& route, int stride) {
  if (route.encoder != Converter::kFloat) return std::nullopt;
  return ordinary_dtype(route.to, stride);
}

bool encode_directly(const Route& route, const std::byte* in, size_t count,
                     const simd::ValueScales& scales, const CodeSink& out, simd::Traffic traffic) {
  const size_t word = size_of(route.carrier);
  const size_t done = count_in_place(count, out.stride, out.end - out.data);
  if (done != 0 && !simd::encode(route, in, done, scales, out.stride, out.data, traffic))
    return false;
  const size_t rest = count - done;
  if (rest == 0) return true;

  in += done * word;
  Tile padded;
  if (rest % kStep != 0) {
    std::memcpy(padded.bytes, in, rest * word);
    // Zero fits every type but E8M0; bytes of 0x3f make a float that it holds.
    const int filler = route.encoder == Converter::kExponent ? 0x3f : 0;
    std::memset(padded.bytes + rest * word, filler, (whole_steps(rest) - rest) * word);
    in = padded.bytes;
  }
  Tile codes;
  const bool fine = simd::encode(route, in, whole_steps(rest), after(scales, done * word),
                                 out.stride, codes.bytes, {});
  copy_codes(codes.bytes, rest, out.stride, out.after(done).data);
  return fine;
}

// Such a type changes a value that fits its bits, which the shortcuts would keep.
bool refuses_lowest_code(const Format& to, Overflow overflow) {
  return mode_in_effect(to, overflow) == AP_SAT_SYM;
}

// Takes any count through convert(in, count, out), a kernel for codes that start at a byte.
template <class Convert>
bool in_steps(const CodeSource& in, size_t count, const CodeSink& out, const Convert& convert) {
  if (in.first_bit != 0) return false;
  const size_t done = count_in_place(count_in_place(count, in.stride, in.end - in.data), out.stride,
                                     out.end - out.data);
  if (done != 0 && !convert(in.data, done, out.data)) return false;
  const size_t rest = count - done;
  if (rest == 0) return true;

  Tile padded, result;
  std::memset(padded.bytes, 0, dense_bytes(whole_steps(rest), in.stride) + kSlack);
  copy_codes(in.after(done).data, rest, in.stride, padded.bytes);
  if (!convert(padded.bytes, whole_steps(rest), result.bytes)) return false;
  copy_codes(result.bytes, rest, out.stride, out.after(done).data);
  return true;
}

}  // namespace

std::optional<DType> ordinary_dtype(const Format& format, int stride) {
  if (format.width != stride || stride < 8 || (stride & (stride - 1)) != 0 || format.is_scaled()) {
    return std::nullopt;
  }
  if (format.is_linear()) {
    if (format.fraction_bits != 0) return std::nullopt;
    return integer_dtype(stride, format.is_signed);
  }
  if (format == kFloat16) return DType::kFloat16;
  if (format == kBfloat16) return DType::kBfloat16;
  if (format == kFloat32) return DType::kFloat32;
  if (format == kFloat64) return DType::kFloat64;
  return std::nullopt;
}

bool decode_values(const Route& route, const CodeSource& in, size_t count,
                   const simd::ValueScales& scales, std::byte* out, simd::Traffic traffic) {
  const size_t word = size_of(route.carrier);
  const size_t done = count_in_place(count, in.stride, in.end - in.data);
  if (done != 0 && !decode_steps(route, in, done, scales, out, traffic)) {
    return false;
  }
  const size_t rest = count - done;
  if (rest == 0) return true;

  CodeSource tail = in.after(done);
  const size_t reach = dense_bytes(whole_steps(rest), in.stride) + kSlack;
  Tile padded;
  if (tail.end - tail.data < static_cast<ptrdiff_t>(reach)) {
    const size_t size = tail.end - tail.data;
    std::memcpy(padded.bytes, tail.data, size);
    std::memset(padded.bytes + size, 0, reach - size);
    tail.data = padded.bytes;
  }
  Tile values;
  out += done * word;
  const bool is_ragged = rest % kStep != 0;
  const bool fine = decode_steps(route, tail, whole_steps(rest), after(scales, done * word),
                                 is_ragged ? values.bytes : out, {});
  if (is_ragged) std::memcpy(out, values.bytes, rest * word);
  return fine;
}

bool encode_values(const Route& route, const std::byte* in, size_t count,
                   const simd::ValueScales& scales, CodeSink out, simd::Traffic traffic) {
  if (const std::optional<DType> to = narrowed_dtype(route, out.stride); to && count >= kStep) {
    const size_t done = count / kStep * kStep;
    if (simd::narrow(route.carrier, *to, in, done, out.data, traffic)) {
      if (done == count) return true;
      in += done * size_of(route.carrier);
      count -= done;
      out = out.after(done);
    }
  }
  if (!route.is_wide() || out.stride >= 32)
    return encode_directly(route, in, count, scales, out, traffic);
  // Narrow codes from wide lanes take a second pass, which spares the kernels two thirds of their
  // loops.
  constexpr Format kCodes = Format::integer(32, false);
  constexpr Route kRepack = {kCodes,         kCodes,           Overflow::kNative,
                             DType::kUint32, Converter::kNone, Converter::kInteger};
  for (size_t done = 0; done < count; done += kTile) {
    const size_t length = std::min(kTile, count - done);
    Tile codes;
    if (!encode_directly(route, in + 8 * done, length, after(scales, 8 * done),
                         {codes.bytes, 32, codes.end()}, traffic)) {
      return false;
    }
    encode_directly(kRepack, codes.bytes, length, {}, out.after(done), {});
  }
  return true;
}

bool recast_values(const Format& source, const Format& target, Overflow overflow,
                   const CodeSource& in, size_t count, const CodeSink& out) {
  const std::optional<DType> from = ordinary_dtype(source, in.stride);
  const std::optional<DType> to = ordinary_dtype(target, out.stride);
  if (!from || !to || in.first_bit != 0 || in.data == out.data ||
      refuses_lowest_code(target, overflow)) {
    return false;
  }
  const bool rounds = rounding_in_effect(target, overflow) == AP_RND_CONV &&
                      (target.family == Family::kFixed || overflow != Overflow::kError);
  // Vectors that straddle cache lines cost most on the wider side.
  const auto wider = reinterpret_cast<uintptr_t>(in.stride > out.stride ? in.data : out.data);
  const size_t head =
      count <= kTile ? 0 : (0 - wider) % kLine * 8 / std::max(in.stride, out.stride);
  return (head == 0 || simd::recast(*from, *to, rounds, in.data, head, out.data)) &&
         simd::recast(*from, *to, rounds, in.after(head).data, count - head, out.after(head).data);
}

bool convert_bytes(const Route& route, const CodeSource& in, size_t count, const CodeSink& out,
                   simd::Traffic traffic) {
  const Format &from = route.from, &to = route.to;
  const int shift = to.fraction_bits - from.fraction_bits;
  const bool applies = from.is_linear() && to.is_linear() && !route.is_scaled() &&
                       in.stride == from.width && out.stride == to.width &&
                       std::max(from.width, to.width) == 8 &&
                       !refuses_lowest_code(to, route.overflow);
  const bool narrows = from.width == 8 && shift >= 0 && shift < to.width;
  const bool widens = to.width == 8 && shift <= 0 && -shift < from.width;
  if (!applies || (!narrows && !widens)) return false;
  const auto convert = [&](const std::byte* codes, size_t steps, std::byte* result) {
    return narrows ? simd::narrow_bytes(codes, steps, from.is_signed, to, shift, result,
                                        traffic.far_input)
                   : simd::widen_to_bytes(codes, steps, from, -shift, to.is_signed, result,
                                          traffic.far_input);
  };
  return in_steps(in, count, out, convert);
}

bool look_up_values(const simd::CodeTable& table, const CodeSource& in, size_t count,
                    const CodeSink& out, simd::Traffic traffic) {
  return in_steps(in, count, out, [&](const std::byte* codes, size_t steps, std::byte* result) {
    return simd::look_up(table, codes, in.stride, steps, result, out.stride, traffic.far_input);
  });
}

bool encode_mx_values(const Route& route, const std::byte* in, size_t count, std::byte* scales,
                      const CodeSink& out, simd::Traffic traffic) {
  constexpr size_t kGroup = simd::kMxGroup;
  const size_t done = count_in_place(count, out.stride, out.end - out.data) / kGroup * kGroup;
  if (done != 0 && !simd::encode_mx(route, in, done, scales, out.data, traffic)) return false;
  const size_t rest = count - done, whole = divide_up(rest, kGroup) * kGroup;
  if (rest == 0) return true;

  in += done * sizeof(float);
  Tile padded, codes;
  if (rest != whole) {
    std::memcpy(padded.bytes, in, rest * sizeof(float));
    std::memset(padded.bytes + rest * sizeof(float), 0, (whole - rest) * sizeof(float));
    in = padded.bytes;
  }
  std::byte chosen[2 * kTile / kMxBlock];
  if (!simd::encode_mx(route, in, whole, chosen, codes.bytes, {})) return false;
  std::memcpy(scales + done / kMxBlock, chosen, divide_up(rest, kMxBlock));
  copy_codes(codes.bytes, rest, out.stride, out.after(done).data);
  return true;
}

LineStreamer::LineStreamer(std::byte* out)
    : out_(out), written_(reinterpret_cast<uintptr_t>(out) % kLine), filled_(written_) {}

void LineStreamer::commit(size_t size) {
  filled_ += size;
  if (filled_ < kLine) return;
  const size_t whole = filled_ / kLine * kLine;
  const size_t head = written_ == 0 ? 0 : kLine - written_;
  std::memcpy(out_, buffer_.bytes + written_, head);
  simd::stream_lines(buffer_.bytes + written_ + head, (whole - written_) / kLine, out_ + head);
  std::memcpy(buffer_.bytes, buffer_.bytes + whole, kLine);
  out_ += whole - written_;
  written_ = 0;
  filled_ -= whole;
}

void LineStreamer::finish() {
  std::memcpy(out_, buffer_.bytes + written_, filled_ - written_);
  finish_streaming();
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace narrowcast::cpu
