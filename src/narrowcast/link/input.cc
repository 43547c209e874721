#include "narrowcast/link/input.h"

#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"

namespace narrowcast {

using namespace link;

Input& Input::set(std::string_view path, const ArrayRef& values, const EncodeOptions& options) {
  return set_unpacked(path, {values, options, nullptr});
}

Input& Input::set_unpacked(std::string_view path, Unpacked array) {
  const Field& field = find_array_field(layout(), path);
  if (field.is_records()) throw Error("dense records are set by set_records").in_field(path);
  // Signed or not, a char is a byte.
  if (field.type == FieldType::kBytes && array.values.dtype == DType::kInt8) {
    array.values.dtype = DType::kUint8;
  }
  owner_of(message_, path).clear(field);
  unpacked_.insert_or_assign(std::string(path), std::move(array));
  return *this;
}

Input& Input::set(std::string_view path, const PackedArray& array) {
  const Field& field = find_field(layout(), path);
  owner_of(message_, path).set_array(field, array);
  forget(path);
  return *this;
}

Input& Input::set_records(std::string_view path, const RecordSource& records,
                          const EncodeOptions& options) {
  const Layout& type = find_record_type(layout(), path);
  const RecordArray packed = naming(path, 0, [&] { return pack_records(type, records, options); });
  owner_of(message_, path).set_records(find_field(layout(), path), packed);
  return *this;
}

Input& Input::set_number(std::string_view path, const Exact& value) {
  const Field& field = find_field(layout(), path);
  owner_of(message_, path).set_number(field, value);
  return *this;
}

Input& Input::set_text(std::string_view path, std::string text) {
  const Field& field = find_field(layout(), path);
  owner_of(message_, path).set_text(field, std::move(text));
  forget(path);
  return *this;
}

void Input::forget(std::string_view path) {
  if (const auto found = unpacked_.find(path); found != unpacked_.end()) unpacked_.erase(found);
}

Message Input::to_message() const {
  Message message = message_;
  for (const auto& entry : unpacked_) {
    const ArrayRef& values = entry.second.values;
    const ArrayType type(find_field(layout(), entry.first), entry.second.options);
    const PackedArray array = naming(entry.first, 0, [&] {
      return type.is_verbatim(values.dtype) ? PackedArray(as_packed(values))
                                            : pack(values, type.format, type.options);
    });
    store_array(message, entry.first, array);
  }
  return message;
}

}  // namespace narrowcast
