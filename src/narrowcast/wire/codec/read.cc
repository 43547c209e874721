#include "narrowcast/wire/codec/read.h"

#include <fmt/format.h>

#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::detail {

void throw_wrong_room(const Field* field, uint64_t count, uint64_t room) {
  Error error(fmt::format("there are {} values, but room for {}", count, room));
  throw Error(field != nullptr ? error.in_field(field->name) : error);
}

void throw_outside_type(const Field& field, uint64_t varint, uint64_t offset) {
  const std::string code =
      is_zigzag(field) ? std::to_string(unzigzag(varint)) : std::to_string(varint);
  throw Error(Error(fmt::format("the code {} does not fit the {} bits of {}", code,
                                field.format.width, to_string(field.format)))
                  .in_field(field.name)
                  .at_byte(offset));
}

const std::byte* skip_record(Bytes rest, const std::byte* origin, int depth, std::string* unknown) {
  const Record record = take_record(rest, origin, depth);
  if (unknown != nullptr) unknown->append(text_of(record.whole));
  return rest.data();
}

void keep_varint(const Field& field, uint64_t value, std::string* unknown) {
  if (unknown == nullptr) return;
  std::byte record[2 * kMaxVarintBytes];
  std::byte* end = write_varint(make_tag(field.number, WireType::kVarint), record);
  unknown->append(text_of({record, write_varint(value, end)}));
}

bool has_unnamed_value(const Field& field, Bytes entry, const std::byte* origin, int depth) {
  const Field& value = field.message->fields[1];
  if (!is_closed_enum(value)) return false;
  return in_field(field, [&] {
    bool unnamed = false;
    while (!entry.empty()) {
      const Record record = take_record(entry, origin, depth);
      if (record.number == value.number && record.type == WireType::kVarint) {
        unnamed = is_unnamed(value, record.value);
      }
    }
    return unnamed;
  });
}

ArrayView& pieces_of(PackedArray& slot) {
  if (slot.owner() == nullptr) slot = {PackedView(), std::make_shared<ArrayView>()};
  return *static_cast<ArrayView*>(const_cast<void*>(slot.owner().get()));
}

void finish_array(const Field& field, PackedArray& slot, const DecodeOptions& options) {
  if (slot.owner() == nullptr) {
    slot = empty_array(field);
    return;
  }
  ArrayView& pieces = pieces_of(slot);
  pieces.finish(field);
  const PackedArray array = pieces.packed();
  if (array.owner() != nullptr) {
    slot = array;
  } else {
    slot = options.owner != nullptr ? PackedArray(array, options.owner) : PackedArray(array.view());
  }
}

}  // namespace narrowcast::detail
