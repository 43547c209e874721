#include "narrowcast/pack/cuda/packed_view.h"

#include <fmt/format.h>

#include <functional>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/lanes/route.h"

namespace narrowcast::cuda {
namespace {

// The host's view reads varints of an impossible size to say what is wrong, which here only a
// kernel can. So it is shown a possible size.
PackedParts without_varints(PackedParts parts, uint64_t count) {
  if (parts.encoding == Encoding::kVarint) parts.payload = {parts.payload.data(), count};
  return parts;
}

const std::byte* in_copy(Bytes part, Bytes original, const std::byte* copy) {
  if (part.empty()) return nullptr;
  const std::less<> before;
  if (before(part.data(), original.data()) ||
      before(original.data() + original.size(), part.data() + part.size())) {
    throw Error("the array does not lie within the bytes that were copied to the GPU");
  }
  return copy + (part.data() - original.data());
}

PackedParts writable_parts(const Format& format, uint64_t count, MutableBytes payload) {
  if (format.is_scaled()) {
    throw Error(
        fmt::format("a kernel cannot write {}, whose scales depend on all of a block; use "
                    "Codec::pack_into",
                    describe(format)));
  }
  return {Encoding::kDense,
          payload.first(std::min<uint64_t>(payload.size(), dense_bytes(count, format.width)))};
}

void require_random_access(const PackedView& view) {
  if (view.encoding() == Encoding::kDense) return;
  throw Error("a kernel cannot index varints; pack the array dense, or use Codec::unpack");
}

}  // namespace

PackedView::PackedView(const narrowcast::PackedView& view)
    : format_(view.format()),
      grid_(view.grid()),
      origin_(view.origin()),
      count_(view.count()),
      payload_(view.payload().data()),
      payload_size_(view.payload().size()),
      scales_(view.scales().data()),
      offsets_(view.offsets().data()),
      first_bit_(view.first_bit()),
      encoding_(view.encoding()) {}

PackedView::PackedView(const Format& format, const Shape& shape, const PackedParts& parts)
    : PackedView(narrowcast::PackedView(format, shape, without_varints(parts, shape.count()))) {
  payload_size_ = parts.payload.size();
}

PackedView::PackedView(const narrowcast::PackedView& view, Bytes original, const std::byte* copy)
    : PackedView(view) {
  payload_ = in_copy(view.payload(), original, copy);
  scales_ = in_copy(view.scales(), original, copy);
  offsets_ = in_copy(view.offsets(), original, copy);
}

PackedView::PackedView(const narrowcast::PackedView& view, const PackedBuffers& copy)
    : PackedView(view) {
  payload_ = copy.payload.data();
  scales_ = copy.scales.data();
  offsets_ = copy.offsets.data();
}

PackedParts PackedView::parts() const {
  const uint64_t blocks = grid_.blocks_in(origin_, count_);
  return {encoding_,
          {payload_, payload_size_},
          {scales_, blocks * format_.scale_bytes()},
          {offsets_, blocks * format_.offset_bytes()}};
}

MutablePackedView::MutablePackedView(const Format& format, uint64_t count, MutableBytes payload,
                                     Status status, Overflow overflow)
    : PackedView(format, count, writable_parts(format, count, payload)),
      status_(status),
      overflow_(overflow) {}

void require_dense(const PackedView& view, const Format& format) {
  require_random_access(view);
  if (!accepts_id(format, format_id(view.format()))) {
    throw Error(
        fmt::format("the array holds {}, not {}", describe(view.format()), describe(format)));
  }
}

const Route& detail::require_tiles(const Route& route, const PackedView& view, DType dtype) {
  require_random_access(view);
  if (size_of(route.carrier) == size_of(dtype)) return route;
  throw Error(fmt::format("tiles of {} are too narrow for {}; use a 64-bit type", to_string(dtype),
                          describe(view.format())));
}

}  // namespace narrowcast::cuda
