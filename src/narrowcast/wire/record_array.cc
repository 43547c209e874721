#include "narrowcast/wire/record_array.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/read.h"

namespace narrowcast {

using namespace detail;

namespace {

void check_index(uint64_t index, uint64_t count) {
  if (index >= count) throw Error(fmt::format("there are only {} records", count)).at_index(index);
}

// Without a type no name can be judged, but there is still nothing to read.
void require_no_room(std::span<const MutableColumn> columns) {
  for (const MutableColumn& column : columns) {
    if (column.values.count != 0) throw_wrong_room(nullptr, 0, column.values.count);
  }
}

PackedArray bits_of(const Layout& record, const Shape& shape, Bytes payload,
                    std::shared_ptr<const void> owner) {
  const int width = record_width(record);
  check_record_bytes(shape.count(), width, payload.size());
  return {PackedView(kRecordBit, bits_shape(shape, width), {.payload = payload}), std::move(owner)};
}

}  // namespace

Shape detail::bits_shape(const Shape& records, int width) {
  if (records.rank() == 0 || records.rank() == kMaxRank) {
    throw Error(
        fmt::format("dense records have 1 to {} axes, not {}", kMaxRank - 1, records.rank()));
  }
  uint64_t extents[kMaxRank];
  *std::ranges::copy(records.extents(), extents).out = width;
  return Shape(std::span(extents, records.rank() + 1));
}

Shape detail::records_shape(const Shape& bits) {
  return bits.rank() <= 1 ? Shape() : Shape(bits.extents().first(bits.rank() - 1));
}

void detail::check_record_type(const Layout& record, const RecordArray& records) {
  const Layout* found = records.layout();
  if (found == nullptr || found == &record ||
      record_format_id(*found) == record_format_id(record)) {
    return;
  }
  throw Error(fmt::format("these are {}, but the schema says {}", describe_records(*found),
                          describe_records(record)));
}

void detail::throw_unknown_in_record() {
  throw Error("the record has unknown fields, for which its bits have no room; clear them");
}

RecordArray::RecordArray(const Layout& record, const Shape& shape, Bytes payload,
                         std::shared_ptr<const void> owner)
    : RecordArray(record, bits_of(record, shape, payload, std::move(owner))) {}

RecordArray::RecordArray(const Layout& record, const PackedArray& bits)
    : layout_(&record), width_(record_width(record)), count_(bits.count() / width_), bits_(bits) {
  const Shape& shape = bits.shape();
  if (is_absent(shape)) {
    bits_ = bits_of(record, Shape(), {}, nullptr);
  } else if (bits.format() != kRecordBit || bits.encoding() != Encoding::kDense ||
             shape.rank() < 2 || shape.row_length() != static_cast<uint64_t>(width_)) {
    throw Error(fmt::format("{} values of {} are not {}", to_string(shape), describe(bits.format()),
                            describe_records(record)));
  } else if (bits.first_bit() != 0) {
    bits_ = PackedArray(bits.view());
  }
}

Shape RecordArray::shape() const { return records_shape(bits_.shape()); }

void RecordArray::unpack_columns(std::span<const MutableColumn> columns,
                                 const UnpackOptions& options) const {
  if (layout_ == nullptr) return require_no_room(columns);
  narrowcast::unpack_columns(record_format(*layout_), payload(), count_, columns, options);
}

PackedArray RecordArray::column(std::string_view member, int threads) const {
  if (layout_ == nullptr) return {};
  const RecordFormat format = record_format(*layout_);
  const Format& type = format.member(member).format;
  const DType dtype = integer_dtype(type.width, false);
  const auto codes = allocate_bytes(count_ * size_of(dtype));
  const MutableColumn column{member, {codes.get(), dtype, count_}};
  narrowcast::unpack_columns(format.as_codes(), payload(), count_, {&column, 1},
                             {.threads = threads});
  return PackedArray::from_codes({codes.get(), dtype, shape()}, type);
}

RecordPlace RecordArray::locate(uint64_t index) const {
  check_index(index, count_);
  return {payload(), index * width_};
}

bool operator==(const RecordArray& a, const RecordArray& b) {
  if (is_absent(a.shape()) || is_absent(b.shape())) return a.shape() == b.shape();
  return record_format_id(*a.layout()) == record_format_id(*b.layout()) &&
         a.bits().view() == b.bits().view();
}

void RecordArrayView::for_each_piece(
    const std::function<void(const RecordArray&, uint64_t)>& visit) const {
  pieces_.for_each_piece([&](const Piece& piece) {
    visit({*field_->message, piece.count, piece.values.payload(), nullptr}, piece.first);
  });
}

void RecordArrayView::unpack_columns(std::span<const MutableColumn> columns,
                                     const UnpackOptions& options) const {
  if (field_ == nullptr) return require_no_room(columns);
  const RecordFormat format = record_format(*field_->message);
  for (const MutableColumn& column : columns) {
    in_field(*field_, [&] { format.member(column, count()); });
  }
  std::vector<MutableColumn> parts(columns.begin(), columns.end());
  pieces_.for_each_piece([&](const Piece& piece) {
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i].values = columns[i].values.slice(piece.first, piece.count);
    }
    narrowcast::unpack_columns(format, piece.values.payload(), piece.count, parts, options);
  });
}

RecordArray RecordArrayView::packed() const {
  return field_ != nullptr ? RecordArray(*field_->message, pieces_.packed()) : RecordArray();
}

RecordPlace RecordArrayView::locate(uint64_t index) const {
  check_index(index, count());
  if (piece_count() == 1) return {only_payload_, index * width_};
  RecordPlace place;
  pieces_.for_each_piece([&](const Piece& piece) {
    if (piece.first <= index) place = {piece.values.payload(), (index - piece.first) * width_};
  });
  return place;
}

void RecordAccess::finish(const Field& field, RecordArray& slot, const DecodeOptions& options) {
  finish_array(field, slot.bits_, options);
  slot = RecordArray(*field.message, slot.bits_);
}

void RecordAccess::finish(const Field& field, RecordArrayView& slot,
                          const DecodeOptions& /*options*/) {
  slot.pieces_.finish(field);
  slot.field_ = &field;
  slot.width_ = record_width(*field.message);
  if (slot.piece_count() != 1) return;
  slot.pieces_.for_each_piece(
      [&slot](const Piece& piece) { slot.only_payload_ = piece.values.payload(); });
}

RecordArrayView find_records(Bytes bytes, const Field& field) {
  if (!field.is_records()) throw Error("this field is not dense records").in_field(field.name);
  RecordArrayView view;
  RecordAccess::pieces(view) = find_array(bytes, field);
  RecordAccess::finish(field, view, {});
  return view;
}

RecordSource::RecordSource(const void* structs, uint64_t count, const Shape& shape,
                           WriteStructs write)
    : source_(Structs{structs, shape, write}) {
  if (shape.count() == count) return;
  throw Error(fmt::format("the shape {} has {} records, but there are {}", to_string(shape),
                          shape.count(), count));
}

Shape RecordSource::shape(const Layout& record) const {
  if (const RecordArray* records = packed()) {
    check_record_type(record, *records);
    return records->shape();
  }
  const auto* columns = std::get_if<std::vector<Column>>(&source_);
  const Shape shape = columns != nullptr ? record_format(record).match(*columns)[0].shape
                                         : std::get<Structs>(source_).shape;
  // One value with no axis is one record.
  return shape.rank() == 0 ? Shape(1) : records_shape(bits_shape(shape, record_width(record)));
}

void RecordSource::write(const Layout& record, MutableBytes payload,
                         const EncodeOptions& options) const {
  if (const auto* columns = std::get_if<std::vector<Column>>(&source_)) {
    return pack_columns(record_format(record), *columns, payload,
                        {options.overflow, options.max_error, options.threads});
  }
  const int width = record_width(record);
  const uint64_t total = shape(record).count();
  check_record_bytes(total, width, payload.size());
  if (const RecordArray* records = packed()) {
    BitWriter writer(payload.data());
    writer.copy(records->payload().data(), 0, total * width);
    return writer.finish();
  }
  const auto& structs = std::get<Structs>(source_);
  share_records(total, options.threads, [&](uint64_t first, uint64_t count) {
    structs.write(structs.data, first, count, payload.data() + dense_bytes(first, width));
  });
}

RecordArray pack_records(const Layout& record, const RecordSource& source,
                         const EncodeOptions& options) {
  check_record(record);
  const Shape shape = source.shape(record);
  if (source.packed() != nullptr) return {record, source.packed()->bits()};
  const size_t size = dense_bytes(shape.count(), record_width(record));
  const std::shared_ptr<std::byte[]> memory = allocate_bytes(size);
  source.write(record, {memory.get(), size}, options);
  return {record, shape, {memory.get(), size}, memory};
}

}  // namespace narrowcast
