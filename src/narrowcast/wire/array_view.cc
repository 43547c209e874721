#include "narrowcast/wire/array_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "narrowcast/number/format_id.h"
#include "narrowcast/wire/bare_message.h"
#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/dense_record.h"

namespace narrowcast {
namespace {

using namespace detail;

// The fields of one narrowcast.pb.Array, read as protobuf reads any message.
struct RawPiece {
  uint32_t format = 0;
  uint64_t count = 0;
  uint64_t block = 0;
  bool is_scalar = false;
  size_t rank = 0;
  std::array<uint64_t, kMaxRank> extents;
  Bytes scales, offsets, bits, varints;
  std::shared_ptr<std::vector<std::byte>> gathered;  // varints that came in several records
  const std::byte* payload_start;

  RawPiece(Bytes body, const std::byte* origin, int depth) : payload_start(body.data()) {
    for (Cursor cursor(body, origin); cursor.left() != 0;) take(cursor, depth);
  }

  std::optional<Shape> shape() const {
    if (rank == 0 && !is_scalar) return std::nullopt;
    if (rank != 0 && is_scalar) throw Error("a piece is marked as a scalar, but has a shape");
    return Shape(std::span(extents.data(), rank));
  }

 private:
  NARROWCAST_INLINE void take(Cursor& cursor, int depth) {
    const Bytes rest(cursor.at, cursor.end);
    const uint64_t tag = cursor.tag();
    // A packed record is a run of varints, and so is the value of an unpacked one.
    const auto run = [&cursor, tag]() -> Bytes {
      if (static_cast<WireType>(tag & 7) == WireType::kLength) return cursor.delimited(nullptr);
      const std::byte* first = cursor.at;
      cursor.varint(nullptr);
      return {first, cursor.at};
    };
    switch (tag) {
      case number_tag(kPieceFormat): format = cursor.varint(nullptr); break;
      case number_tag(kPieceCount): count = cursor.varint(nullptr); break;
      case number_tag(kPieceBlock): block = cursor.varint(nullptr); break;
      case number_tag(kPieceScalar): is_scalar = cursor.varint(nullptr) != 0; break;
      case bytes_tag(kPieceScales): scales = cursor.delimited(nullptr); break;
      case bytes_tag(kPieceOffsets): offsets = cursor.delimited(nullptr); break;
      case bytes_tag(kPieceBits):
        bits = cursor.delimited(nullptr);
        if (!bits.empty()) payload_start = bits.data();
        break;
      case number_tag(kPieceShape):
      case bytes_tag(kPieceShape): return add_extents(run(), cursor.origin);
      case number_tag(kPieceVarints):
      case bytes_tag(kPieceVarints): return add_varints(run(), cursor.origin);
      default: cursor.at = skip_record(rest, cursor.origin, depth, nullptr);
    }
  }

  void add_extents(Bytes run, const std::byte* origin) {
    for (Cursor cursor(run, origin); cursor.left() != 0;) {
      if (rank == kMaxRank) throw Error(fmt::format("the shape has over {} axes", kMaxRank));
      extents[rank++] = cursor.varint(nullptr);
    }
  }

  void add_varints(Bytes run, const std::byte* origin) {
    if (run.empty()) return;
    if (varints.empty()) {
      varints = run;
      payload_start = run.data();
      return;
    }
    // Once they are gathered, a fault could no longer be placed, and a cut-off varint would run on.
    if (gathered == nullptr) {
      gathered = std::make_shared<std::vector<std::byte>>();
      gather(varints, origin);
    }
    gather(run, origin);
  }

  void gather(Bytes run, const std::byte* origin) {
    for (Cursor cursor(run, origin); cursor.left() != 0;) cursor.varint(nullptr);
    gathered->insert(gathered->end(), run.begin(), run.end());
    varints = *gathered;
  }
};

[[noreturn]] void throw_other_format(const RawPiece& raw, const std::string& declared) {
  const std::optional<Format> format = format_from_id(raw.format, raw.block);
  std::string found = format ? describe(*format) : describe_record_id(raw.format);
  if (found.empty()) found = fmt::format("of the unknown format {}", raw.format);
  throw Error(fmt::format("the data is {}, but the schema says {}", found, declared));
}

void check_piece_format(const Field& field, const RawPiece& raw) {
  if (!field.is_records()) {
    if (!accepts_id(field.format, raw.format)) throw_other_format(raw, describe(field.format));
  } else if (raw.format != record_format_id(*field.message)) {
    throw_other_format(raw, describe_records(*field.message));
  }
}

PackedParts parts_of(const RawPiece& raw) {
  if (!raw.bits.empty() && !raw.varints.empty()) throw Error("a piece has both bits and varints");
  const bool is_dense = raw.varints.empty();
  return {is_dense ? Encoding::kDense : Encoding::kVarint, is_dense ? raw.bits : raw.varints,
          raw.scales, raw.offsets};
}

PackedView record_bits(const Field& field, const RawPiece& raw, const std::optional<Shape>& shape) {
  if (!raw.varints.empty() || !raw.scales.empty() || !raw.offsets.empty()) {
    throw Error("a piece of dense records has only bits, and no varints, scales or offsets");
  }
  const int width = record_width(*field.message);
  check_record_bytes(raw.count, width, raw.bits.size());
  if (shape) bits_shape(*shape, width);  // refuses one that RecordArray could not have
  return {kRecordBit, raw.count * width, {.payload = raw.bits}};
}

PackedView piece_values(const Field& field, const RawPiece& raw,
                        const ArrayView::Progress& progress) {
  if (!field.format.is_scaled()) return {field.format, raw.count, parts_of(raw)};
  Format format = field.format;
  if (!format.is_mx()) format.scale_type = format_from_id(raw.format)->scale_type;
  format.block = raw.block == 0 && format.is_mx() ? kMxBlock : raw.block;
  // The schema's own block size stays, wherever it gives the same blocks.
  const BlockGrid grid = BlockGrid::of(format, progress.total, progress.row_length);
  const bool as_declared = grid == BlockGrid::of(field.format, progress.total, progress.row_length);
  format.block = as_declared ? field.format.block : grid.block;
  return {format, grid, progress.filled, raw.count, parts_of(raw)};
}

// Set bits past the last value are most likely values that the count leaves out.
void check_padding(const Piece& piece) {
  const PackedView& values = piece.values;
  const uint64_t used = values.count() * values.format().width % 8;
  if (values.encoding() != Encoding::kDense || used == 0) return;
  if (values.payload().back() >> used != std::byte{0}) {
    throw Error(Error(fmt::format("the bits after the last of {} values are not zero", piece.count))
                    .at_byte(piece.payload_offset + values.payload().size() - 1));
  }
}

Error shape_error(const ArrayView::Progress& progress, uint64_t found) {
  return Error(
      fmt::format("the shape calls for {} values, but its pieces have {}", progress.total, found));
}

// Reads the piece in `record` and advances `progress`. Returns the shape of the array that it
// starts, unless it continues one.
std::optional<Shape> read_piece(const Field& field, const Record& record, const std::byte* origin,
                                int depth, ArrayView::Progress& progress, Piece& piece) try {
  if (depth > kMaxNesting) throw_too_deep();
  const RawPiece raw(record.payload, origin, depth);
  check_piece_format(field, raw);
  if (raw.count > kMaxCount)
    throw Error(fmt::format("a count of {} is past all limits", raw.count));

  std::optional<Shape> shape = raw.shape();
  const bool is_open = progress.filled < progress.total;
  if (shape && is_open) throw shape_error(progress, progress.filled);
  if (!shape && !is_open) shape = Shape(raw.count);
  if (shape) progress = {shape->count(), 0, shape->row_length()};
  if (raw.count > progress.total - progress.filled) {
    throw shape_error(progress, progress.filled + raw.count);
  }

  piece.values = {
      field.is_records() ? record_bits(field, raw, shape) : piece_values(field, raw, progress),
      raw.gathered};
  piece.count = raw.count;
  piece.payload_offset = raw.payload_start - origin;
  check_padding(piece);
  progress.filled += raw.count;
  return shape;
} catch (Error& error) {
  if (!error.byte_offset()) error.at_byte(record.whole.data() - origin);
  error.in_field(field.name);
  throw;
}

// Arrays that protobuf merged are stacked along their first axis if the others agree, else flat.
Shape merged(const Shape& a, const Shape& b) {
  const bool stack = a.rank() == b.rank() && a.rank() > 1 &&
                     std::ranges::equal(a.extents().subspan(1), b.extents().subspan(1));
  if (stack && a[0] + b[0] >= a[0]) {
    std::array<uint64_t, kMaxRank> extents;
    std::ranges::copy(a.extents(), extents.begin());
    extents[0] += b[0];
    return Shape(std::span(extents.data(), a.rank()));
  }
  if (a.count() == 0) return b;
  return b.count() == 0 ? a : Shape{a.count() + b.count()};
}

}  // namespace

void ArrayView::add(const Field& field, const Record& record, const std::byte* enclosing_end,
                    const std::byte* origin, int depth) {
  Piece piece;
  if (const auto shape = read_piece(field, record, origin, depth + 1, progress_, piece)) {
    shape_offset_ = record.whole.data() - origin;
    shape_ = in_field(field, [&] { return merged(shape_, *shape); });
  }
  records_.add(field, record.whole, enclosing_end, origin);
}

void ArrayView::finish(const Field& field) {
  if (progress_.filled < progress_.total) {
    throw Error(
        shape_error(progress_, progress_.filled).in_field(field.name).at_byte(shape_offset_));
  }
  field_ = &field;
}

const Shape& ArrayView::shape() const {
  static const Shape kEmpty;
  return field_ != nullptr ? shape_ : kEmpty;
}

void ArrayView::for_each_piece(const std::function<void(const Piece&)>& visit) const {
  if (piece_count() == 0) return;
  const Field& field = *field_;
  Progress progress;
  Piece piece;
  Record record;
  for (Occurrences::Cursor cursor(records_); cursor.next(record);) {
    read_piece(field, record, records_.origin(), 0, progress, piece);
    try {
      visit(piece);
    } catch (Error& error) {
      error.shift(piece.first, piece.payload_offset).in_field(field.name);
      if (piece.values.owner() != nullptr && error.byte_offset()) {
        error.at_byte(piece.payload_offset);
      }
      throw;
    }
    piece.first += piece.count;
  }
}

void ArrayView::unpack(const MutableArrayRef& out, const UnpackOptions& options) const {
  if (field_ != nullptr && field_->is_records()) {
    throw Error("dense records are unpacked by member; use find_records").in_field(field_->name);
  }
  if (out.count != count()) throw_wrong_room(field_, count(), out.count);
  for_each_piece([&](const Piece& piece) {
    piece.values.unpack(out.slice(piece.first, piece.values.count()), options);
  });
}

PackedArray ArrayView::packed() const {
  if (piece_count() == 0) return field_ != nullptr ? empty_array(*field_) : PackedArray();
  const Shape shape =
      field_->is_records() ? bits_shape(shape_, record_width(*field_->message)) : shape_;
  if (piece_count() == 1) {
    PackedArray whole;
    for_each_piece([&](const Piece& piece) {
      const PackedArray& values = piece.values;
      values.validate();
      whole = {PackedView(values.format(), shape, values.parts()), values.owner()};
    });
    return whole;
  }
  std::vector<PackedView> pieces;
  std::vector<std::shared_ptr<const void>> owners;
  for_each_piece([&](const Piece& piece) {
    piece.values.validate();
    if (piece.values.count() == 0 && !pieces.empty()) return;
    pieces.push_back(piece.values);
    owners.push_back(piece.values.owner());
  });
  return in_field(*field_, [&] { return concatenate(pieces, shape, pieces.back().encoding()); });
}

ArrayView find_array(Bytes bytes, const Field& field) {
  if (!field.has_pieces())
    throw Error(Error("this field is not a narrow array").in_field(field.name));
  ArrayView view;
  for (Bytes rest = bytes; !rest.empty();) {
    const Record record = take_record(rest, bytes.data());
    if (record.number == field.number && record.type == WireType::kLength) {
      view.add(field, record, bytes.data() + bytes.size(), bytes.data(), 0);
    }
  }
  view.finish(field);
  return view;
}

}  // namespace narrowcast
