#include "narrowcast/pack/cpu/share_reader.h"

#include <algorithm>
#include <cstring>

#include "narrowcast/pack/interrupt.h"

namespace narrowcast::cpu {

namespace {

Route route_from(const PackedView& view, DType dtype, Overflow overflow) {
  Format format = view.format();
  // Varints are read as ordinary integers, which need no decoder to become others.
  if (view.encoding() == Encoding::kVarint && format.family == Family::kInteger &&
      !format.is_scaled() && format_of(dtype).is_linear() && format.width > 8) {
    format.width = format.width > 32 ? 64 : 32;
  }
  return unpack_route(format, dtype, overflow);
}

}  // namespace

ShareReader::ShareReader(const PackedView& view, const ViewShare& share, DType dtype,
                         Overflow overflow)
    : view_(view),
      dtype_(dtype),
      route_(route_from(view, dtype, overflow)),
      scales_(route_, view),
      whole_(route_, view.format().is_scaled() ? &scales_ : nullptr, share.count, route_.to.width),
      next_(share.first) {
  const Format& format = view.format();
  if (view.encoding() == Encoding::kDense) return;
  // Varints that are the very integers asked for need no conversion.
  reads_in_place_ = size_of(dtype) >= 4 && route_.to.is_linear() && format.is_linear() &&
                    format.fraction_bits == 0 && !format.is_scaled() &&
                    holds_exactly(dtype, format);
  simd::VarintRule rule = varint_rule(format);
  if (reads_in_place_) rule.is_wide = size_of(dtype) == 8;
  varints_.emplace(rule, format.code_mask(), share.varints);
  if (format.is_linear() && !format.is_scaled() && format.width > 32 && size_of(dtype) <= 4) {
    Format shorter = format;
    shorter.width = 32;
    short_.emplace(unpack_route(shorter, dtype, overflow), nullptr, share.count, route_.to.width);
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
    whole_.convert(next_, count, all.after(next_), sink, stream);
  }
  next_ += count;
}

void ShareReader::read_varints(uint64_t count, const CodeSink& out) {
  for (uint64_t done = 0, length = 0; done < count; done += length) {
    const int stride = short_ ? 32 : static_cast<int>(8 * varint_rule(route_.from).word_bytes());
    length = std::min<uint64_t>(kTile * 64 / stride, count - done);
    Tile codes;
    if (!short_) {
      check(varints_->read(length, codes.bytes));
    } else if (!varints_->read_short(length, codes.bytes)) {
      short_.reset();
      length = 0;
      continue;
    }
    // The kernels go on to the end of a step, where a stray code could make them fail.
    std::memset(codes.bytes + length * stride / 8, 0, (0 - length) % simd::kStep * stride / 8);
    (short_ ? *short_ : whole_)
        .convert(next_ + done, length, {codes.bytes, 0, stride, codes.end()}, out.after(done));
  }
}

void ShareReader::finish() const { check(!varints_ || varints_->at_end()); }

void ShareReader::check(bool are_sound) const {
  if (!are_sound) throw_varint_fault(view_.payload(), view_.count(), view_.format());
}

}  // namespace narrowcast::cpu
