#include "narrowcast/pack/cpu/share_reader.h"

#include <algorithm>

#include "narrowcast/pack/interrupt.h"

namespace narrowcast::cpu {

ShareReader::ShareReader(const PackedView& view, const ViewShare& share, DType dtype,
                         Overflow overflow)
    : view_(view),
      dtype_(dtype),
      route_(unpack_route(view.format(), dtype, overflow)),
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
}

void ShareReader::read(uint64_t count, std::byte* out, bool stream) {
  const CodeSink sink = {out, route_.to.width, out + count * size_of(dtype_)};
  if (reads_in_place_) {
    constexpr uint64_t kStretch = 1 << 22;
    for (uint64_t done = 0; done < count; done += kStretch) {
      if (done != 0) check_interrupt();
      check(varints_->read(std::min(kStretch, count - done), sink.after(done).data));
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
  const int stride = static_cast<int>(8 * varint_rule(view_.format()).word_bytes());
  for (uint64_t done = 0; done < count; done += kTile) {
    const size_t length = std::min<uint64_t>(kTile, count - done);
    Tile codes;
    check(varints_->read(length, codes.bytes));
    transcode(route_, scales_ ? &*scales_ : nullptr, next_ + done, length,
              {codes.bytes, 0, stride, codes.end()}, out.after(done), false);
  }
}

void ShareReader::finish() const { check(!varints_ || varints_->at_end()); }

void ShareReader::check(bool are_sound) const {
  if (!are_sound) throw_varint_fault(view_.payload(), view_.count(), view_.format());
}

}  // namespace narrowcast::cpu
