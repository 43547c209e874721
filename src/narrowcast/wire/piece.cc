#include "narrowcast/wire/piece.h"

#include "narrowcast/number/format_id.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/write.h"
#include "narrowcast/wire/record.h"

namespace narrowcast {
namespace {

using namespace detail;

constexpr size_t kPaddedLengthBytes = 5;

// Lays a piece out. Without a buffer it only counts.
class Framer {
 public:
  Framer(const PieceHeader& header, std::byte* out) : header_(header), out_(out) {}

  size_t size() const { return size_; }

  void head(uint32_t number, uint64_t length) {
    varint(make_tag(number, WireType::kLength));
    if (!header_.padded) return varint(length);
    if (length > kMaxMessageBytes) throw_too_large(length);
    for (size_t i = 1; i < kPaddedLengthBytes; ++i, length >>= 7) put(length | 0x80);
    put(length);
  }

  // Up to the payload's first byte.
  PackedBuffers body() {
    const Shape& shape = header_.shape;
    number(kPieceFormat, header_.record_id != 0 ? header_.record_id : format_id(header_.format));
    number(kPieceCount, header_.count);
    // The shape of a flat array is worth stating only if more pieces are to follow.
    const bool is_flat_and_whole = shape.rank() == 1 && header_.count == shape.count();
    const bool states_shape =
        header_.first == 0 && !is_flat_and_whole && (header_.count != 0 || shape.count() == 0);
    if (states_shape && shape.rank() != 0) extents(shape);
    if (states_shape && shape.rank() == 0) number(kPieceScalar, 1);
    if (header_.format.is_scaled()) {
      number(kPieceBlock, BlockGrid::of(header_.format, shape.count(), shape.row_length()).block);
    }
    PackedBuffers places;
    places.scales = gap(kPieceScales, header_.sizes.scales);
    places.offsets = gap(kPieceOffsets, header_.sizes.offsets);
    if (header_.count != 0) {
      head(header_.encoding == Encoding::kDense ? kPieceBits : kPieceVarints,
           header_.sizes.payload);
    }
    return places;
  }

 private:
  void put(uint64_t byte) {
    if (out_ != nullptr) out_[size_] = static_cast<std::byte>(byte);
    ++size_;
  }

  void varint(uint64_t value) {
    if (out_ != nullptr) write_varint(value, out_ + size_);
    size_ += varint_size(value);
  }

  void number(PieceField field, uint64_t value) {
    if (value == 0) return;
    varint(make_tag(field, WireType::kVarint));
    varint(value);
  }

  void extents(const Shape& shape) {
    size_t length = 0;
    for (const uint64_t extent : shape.extents()) length += varint_size(extent);
    head(kPieceShape, length);
    for (const uint64_t extent : shape.extents()) varint(extent);
  }

  MutableBytes gap(PieceField field, size_t length) {
    if (length == 0) return {};
    head(field, length);
    size_ += length;
    return out_ != nullptr ? MutableBytes(out_ + size_ - length, length) : MutableBytes();
  }

  const PieceHeader& header_;
  std::byte* out_;
  size_t size_ = 0;
};

size_t body_size(const PieceHeader& header) {
  Framer counter(header, nullptr);
  counter.body();
  return counter.size() + header.sizes.payload;
}

size_t record_size(const PieceHeader& header, size_t body) {
  Framer counter(header, nullptr);
  counter.head(header.field_number, body);
  return counter.size() + body;
}

}  // namespace

size_t piece_size(const PieceHeader& header) { return record_size(header, body_size(header)); }

PackedBuffers frame_piece(const PieceHeader& header, MutableBytes out) {
  const size_t body = body_size(header);
  if (body > kMaxMessageBytes) throw_too_large(body);
  const size_t before_payload = record_size(header, body) - header.sizes.payload;
  if (out.size() < before_payload) throw_short_buffer(before_payload, out.size());

  Framer framer(header, out.data());
  framer.head(header.field_number, body);
  PackedBuffers places = framer.body();
  const MutableBytes rest = out.subspan(before_payload);
  places.payload = rest.first(std::min(rest.size(), header.sizes.payload));
  return places;
}

}  // namespace narrowcast
