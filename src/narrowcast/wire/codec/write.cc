#include "narrowcast/wire/codec/write.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/piece.h"

namespace narrowcast::detail {
namespace {

Error too_deep() {
  return Error(fmt::format("messages are nested more than {} deep", kMaxNesting));
}

PieceHeader header_of(const Field& field, const PackedView& array) {
  return {field.number,
          array.format(),
          array.shape(),
          0,
          array.count(),
          array.encoding(),
          {array.payload().size(), array.scales().size(), array.offsets().size()}};
}

// A Packer may read all the values when it is made, so sizes are worked out without one.
PieceHeader header_of(const Field& field, const ArrayRef& values, Encoding encoding,
                      size_t payload_size) {
  const Format format = stored_format(field.format, values.dtype);
  const uint64_t blocks =
      BlockGrid::of(format, values.count(), values.shape.row_length()).blocks_in(0, values.count());
  return {field.number,
          format,
          values.shape,
          0,
          values.count(),
          encoding,
          {payload_size, blocks * format.scale_bytes(), blocks * format.offset_bytes()}};
}

PieceHeader header_of_records(const Field& field, const Shape& shape) {
  return {.field_number = field.number,
          .shape = shape,
          .count = shape.count(),
          .sizes = {dense_bytes(shape.count(), record_width(*field.message))},
          .record_id = record_format_id(*field.message)};
}

// A Message holds records as their bits.
RecordArray records_of(const Field& field, const PackedView& bits) {
  return {*field.message, PackedArray(bits, nullptr)};
}

}  // namespace

void Plan::grow() {
  auto longer = std::make_unique_for_overwrite<uint32_t[]>(4 * room_);
  std::copy_n(lengths_, count_, longer.get());
  on_heap_ = std::move(longer);
  lengths_ = on_heap_.get();
  room_ *= 4;
}

void name_element(Error& error, const Field& field, std::optional<uint64_t> index) {
  error.in_field(index ? fmt::format("{}[{}]", field.name, *index) : std::string(field.name));
}

void throw_missing(const Field& field) {
  throw Error(Error("this required field is missing").in_field(field.name));
}

void throw_too_large(uint64_t size) {
  throw Error(fmt::format(
      "a message of {} bytes is past the limit of 2 GiB; send its arrays in pieces, or store them "
      "in a .ncast file",
      size));
}

void throw_too_deep() { throw too_deep(); }
void throw_too_deep_at(uint64_t offset) { throw too_deep().at_byte(offset); }

void throw_short_buffer(uint64_t needed, size_t room) {
  throw Error(fmt::format("{} bytes are needed, but the buffer has {}", needed, room));
}

void check_oneofs(const Layout& layout, std::span<const Field* const> set) {
  std::vector<const Field*> chosen(layout.oneofs.size());
  for (const Field* field : set) {
    if (const Field* other = std::exchange(chosen[field->oneof], field)) {
      throw Error(Error(fmt::format("{} is set too, and the oneof {} can hold only one of them",
                                    other->name, layout.oneofs[field->oneof]))
                      .in_field(field->name));
    }
  }
}

uint64_t measure_array(const Field& field, const PackedView& array) {
  if (field.is_records()) return measure_records(field, records_of(field, array));
  if (is_absent(array.shape())) return 0;
  check_format(field, array.format());
  if (!array.is_whole()) return measure_array(field, PackedArray(array));
  return piece_size(header_of(field, array));
}

std::byte* emit_array(const Field& field, const PackedView& array, std::byte* out) {
  if (field.is_records()) return emit_records(field, records_of(field, array), {}, out);
  if (is_absent(array.shape())) return out;
  if (!array.is_whole()) return emit_array(field, PackedArray(array), out);
  const PieceHeader header = header_of(field, array);
  const size_t size = piece_size(header);
  const PackedBuffers places = frame_piece(header, {out, size});
  std::ranges::copy(array.scales(), places.scales.begin());
  std::ranges::copy(array.offsets(), places.offsets.begin());
  copy_text(text_of(array.payload()), places.payload.data());
  return out + size;
}

uint64_t measure_array(const Field& field, const ArraySource& array, Plan& plan) {
  if (array.packed() != nullptr) return measure_array(field, *array.packed());
  const ArrayRef& values = *array.values();
  if (is_absent(values.shape)) return 0;
  return in_field(field, [&] {
    const PackOptions options = pack_options(field, plan.options());
    const uint64_t payload_size = options.encoding == Encoding::kDense
                                      ? dense_bytes(values.count(), field.format.width)
                                      : Packer(values, field.format, options).sizes().payload;
    return piece_size(header_of(field, values, options.encoding, plan.push(payload_size)));
  });
}

std::byte* emit_array(const Field& field, const ArraySource& array, Plan& plan, std::byte* out) {
  if (array.packed() != nullptr) return emit_array(field, *array.packed(), out);
  const ArrayRef& values = *array.values();
  if (is_absent(values.shape)) return out;
  return in_field(field, [&] {
    const PackOptions options = pack_options(field, plan.options());
    const PieceHeader header = header_of(field, values, options.encoding, plan.take());
    const size_t size = piece_size(header);
    pack_into(values, field.format, frame_piece(header, {out, size}), options);
    return out + size;
  });
}

uint64_t measure_records(const Field& field, const RecordSource& records) {
  return in_field(field, [&]() -> uint64_t {
    const Shape shape = records.shape(*field.message);
    return is_absent(shape) ? 0 : piece_size(header_of_records(field, shape));
  });
}

std::byte* emit_records(const Field& field, const RecordSource& records,
                        const EncodeOptions& options, std::byte* out) {
  return in_field(field, [&] {
    const PieceHeader header = header_of_records(field, records.shape(*field.message));
    if (is_absent(header.shape)) return out;
    const size_t size = piece_size(header);
    records.write(*field.message, frame_piece(header, {out, size}).payload, options);
    return out + size;
  });
}

}  // namespace narrowcast::detail
