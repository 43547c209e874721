#include "narrowcast/pack/cpu/share_reader.h"

#include <algorithm>
#include <cstring>

#include "narrowcast/pack/interrupt.h"

namespace narrowcast::cpu {
namespace {

// Scaled values reach a dtype of 16 bits or fewer in float32's lanes too, which are twice as many.
Route quickest_route(const Format& format, DType dtype, Overflow overflow) {
  Route route = unpack_route(format, dtype, overflow);
  if (!format.is_scaled() || format.scale_type != ScaleType::kFloat32 || format.has_offset ||
      size_of(dtype) > 2 || !holds_exactly(DType::kFloat32, format)) {
    return route;
  }
  // What a product with a fraction loses can be too small for float32, which only float16 ignores.
  const bool is_traced = format.family == Family::kInteger || dtype == DType::kFloat16;
  if (is_traced && mode_in_effect(route.to, overflow) != AP_WRAP) route.carrier = DType::kFloat32;
  return route;
}

}  // namespace

ShareReader::ShareReader(const PackedView& view, const ViewShare& share, DType dtype,
                         Overflow overflow)
    : view_(view),
      dtype_(dtype),
      route_(quickest_route(view.format(), dtype, overflow)),
      next_(share.first) {
  const Format& format = view.format();
  if (format.is_scaled()) scales_.emplace(route_, view);
  if (view.encoding() == Encoding::kDense) return;
  // Varints that are the very integers asked for need no conversion.
  reads_in_place_ =
      route_.carrier == dtype && route_.to.is_linear() && holds_exactly(dtype, format);
  simd::VarintRule rule = varint_rule(format);
  if (reads_in_place_) rule.is_wide = route_.is_wide();
  varints_.emplace(rule, format.code_mask(), share.varints);
  if (format.is_linear() && !format.is_scaled() && format.width > 32 && size_of(dtype) <= 4) {
    Format shorter = format;
    shorter.width = 32;
    short_route_ = unpack_route(shorter, dtype, overflow);
  }
}

void ShareReader::read(uint64_t count, std::byte* out, bool stream) {
  const CodeSink sink = {out, route_.to.width, out + count * size_of(dtype_)};
  if (reads_in_place_) {
    for (uint64_t done = 0; done < count; done += kUninterrupted) {
      if (done != 0) check_interrupt();
      check(varints_->read(std::min(kUninterrupted, count - done), sink.after(done).data));
    }
  } else if (varints_) {
    read_varints(count, sink);
  } else {
    const Bytes payload = view_.payload();
    const CodeSource all = {payload.data(), view_.first_bit(), view_.format().width,
                            payload.data() + payload.size()};
    transcode(route_, scales_ ? &*scales_ : nullptr, next_, count, all.after(next_), sink, stream);
  }
  next_ += count;
}

void ShareReader::read_varints(uint64_t count, const CodeSink& out) {
  for (uint64_t done = 0, length = 0; done < count; done += length) {
    const Route& route = short_route_ ? *short_route_ : route_;
    const int stride = static_cast<int>(8 * varint_rule(route.from).word_bytes());
    length = std::min<uint64_t>(kTile * 64 / stride, count - done);
    Tile codes;
    if (!short_route_) {
      check(varints_->read(length, codes.bytes));
    } else if (!varints_->read_short(length, codes.bytes)) {
      short_route_.reset();
      length = 0;
      continue;
    }
    // The kernels go on to the end of a step, where a stray code could make them fail.
    std::memset(codes.bytes + length * stride / 8, 0, (0 - length) % simd::kStep * stride / 8);
    transcode(route, scales_ ? &*scales_ : nullptr, next_ + done, length,
              {codes.bytes, 0, stride, codes.end()}, out.after(done), false);
  }
}

void ShareReader::finish() const { check(!varints_ || varints_->at_end()); }

void ShareReader::check(bool are_sound) const {
  if (!are_sound) throw_varint_fault(view_.payload(), view_.count(), view_.format());
}

}  // namespace narrowcast::cpu
