#include "dicts.h"

#include <fmt/format.h>

#include <cstring>
#include <string>

#include "arguments.h"
#include "dense_records.h"
#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/slot.h"
#include "narrowcast/wire/in_place.h"
#include "packed_array.h"
#include "values.h"

namespace narrowcast::python {
namespace {

// The sender chooses the type of such a field's scales, and so the dtype that loses nothing.
bool has_senders_scales(const Field& field) {
  return field.format.is_scaled() && !field.format.is_mx();
}

OutputArray room_for(const Field& field, const Format& stored, const Shape& shape, nb::handle out,
                     Bytes source = {}) {
  if (out.is_valid()) {
    OutputArray room(out, shape);
    check_apart(source, {room.ref().bytes_at(0), room.ref().bytes_at(shape.count())});
    return room;
  }
  if (field.type != FieldType::kBool) return {natural_dtype(stored), shape};
  return {io::ItemType{DType::kUint8, io::ItemType::Kind::kBool}, shape};
}

// Proto2 lets a string hold any bytes.
nb::object text_object(const Field& field, std::string_view text) {
  if (field.type == FieldType::kString) {
    if (PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), nullptr)) {
      return nb::steal(decoded);
    }
    PyErr_Clear();
  }
  return nb::bytes(text.data(), text.size());
}

// Whether it becomes a list or a dict, which no two messages may share even when it is empty.
bool is_container(const Field& field) {
  return field.is_repeated() && (field.is_text() || field.type == FieldType::kMessage);
}

class DictMaker {
 public:
  DictMaker(LoadedSchema& schema, const DictOptions& options)
      : schema_(schema),
        options_(options),
        has_paths_(options.out.is_valid() || options.ready.is_valid()) {}

  nb::dict outermost(const Message& message, std::span<const FoundArray> found = {}) {
    if (!options_.out.is_valid()) return fields_of(message, found);
    unused_.emplace();
    for (const auto [key, array] : nb::borrow<nb::dict>(options_.out)) {
      const std::string_view path = out_path(message.layout(), text_of(key, "a path"));
      check_out(message.layout(), path);
      if (unused_->contains(str_of(path))) throw Error("out has it twice").in_field(path);
      (*unused_)[str_of(path)] = array;
    }
    const nb::dict fields = fields_of(message, found);
    for (const auto [path, array] : *unused_) {
      throw Error("out has an array for it, but the message does not reach there")
          .in_field(text_of(path, "a path"));
    }
    return fields;
  }

 private:
  std::string_view out_path(const Layout& layout, std::string_view key) const {
    const Field* field = options_.array_names ? field_for_array(layout, key) : nullptr;
    return field != nullptr ? field->name : key;
  }

  const nb::object* keys_of(const Layout& layout) {
    return (options_.array_names ? schema_.array_names(layout) : schema_.names(layout)).data();
  }

  static void check_out(const Layout& layout, std::string_view path) {
    if (link::find_array_field(layout, path).type != FieldType::kBytes) return;
    throw Error("bytes cannot go into out").in_field(path);
  }

  // Most of a wide message is often absent, so its dict starts as a copy of an empty message's.
  nb::dict fields_of(const Message& message, std::span<const FoundArray> found = {}) {
    const nb::object* names = keys_of(message.layout());
    const auto fields = nb::steal<nb::dict>(PyDict_Copy(blank_of(message.layout()).ptr()));
    if (!fields.is_valid()) throw nb::python_error();
    const auto fill = [&](const Field& field, bool is_absent) {
      const FoundArray* array = nullptr;
      if (!found.empty() && &found.front().field() == &field) {
        array = found.data();
        found = found.subspan(1);
        is_absent = detail::is_absent(array->shape());
      }
      if (is_absent && !has_paths_ && !is_container(field)) return;
      const nb::object value = array != nullptr ? unpacked(*array) : value_in(message, field);
      const nb::object& name = names[&field - message.layout().fields.data()];
      if (value.is_valid() && PyDict_SetItem(fields.ptr(), name.ptr(), value.ptr()) < 0) {
        throw nb::python_error();
      }
    };
    detail::DynamicAccess::for_each(
        [&]<class Slot>(const Field& field, const Slot&) {
          constexpr bool kIsAbsent = std::same_as<Slot, std::monostate>;
          if (!kIsAbsent || has_paths_ || field.is_repeated()) fill(field, kIsAbsent);
        },
        message);
    const std::string& unknown = message.unknown_fields;
    if (!unknown.empty()) fields[kUnknownKey] = nb::bytes(unknown.data(), unknown.size());
    return fields;
  }

  nb::handle blank_of(const Layout& layout) {
    nb::object& kept =
        schema_.blank(layout, options_.packed, options_.defaults, options_.array_names);
    if (kept.is_valid()) return kept;
    const DictOptions options = {.packed = options_.packed,
                                 .defaults = options_.defaults,
                                 .array_names = options_.array_names};
    DictMaker maker(schema_, options);
    const nb::dict blank;
    const nb::object* name = keys_of(layout);
    for (const Field& field : layout.fields) {
      const nb::object value = maker.value_in(Message(layout), field);
      if (value.is_valid()) blank[*name] = value;
      ++name;
    }
    if (!kept.is_valid()) kept = blank;  // unless another thread was quicker
    return kept;
  }

  // Null for a field that is left out.
  nb::object value_in(const Message& message, const Field& field) {
    if (options_.ready.is_valid()) {
      const nb::object ready = options_.ready.attr("get")(path_of(field));
      if (!ready.is_none()) return ready;
    }
    if (field.is_repeated()) return repeated_in(message, field);
    if (field.label != Label::kImplicit && !message.has(field) &&
        (!options_.defaults || field.oneof >= 0 || field.type == FieldType::kMessage)) {
      return {};
    }
    return single_in(message, field);
  }

  nb::object single_in(const Message& message, const Field& field) {
    if (field.is_number()) return number_of(schema_, field, message.code(field));
    if (field.is_text()) return text_object(field, message.text(field));
    const Message* nested = message.message(field);
    return within(field, {}, [&] {
      return nested != nullptr ? fields_of(*nested) : fields_of(Message(*field.message));
    });
  }

  nb::object repeated_in(const Message& message, const Field& field) {
    if (field.is_array()) return value_of(field, message.array(field), options_, take_out(field));
    if (field.is_records()) {
      return value_of(field, message.records(field).bits(), options_, take_out(field));
    }
    if (field.is_number()) {
      const PackedArray numbers(as_packed(message.numbers(field)), nullptr);
      return value_of(field, numbers, options_, take_out(field));
    }
    if (field.is_map()) return map_in(message, field);
    nb::list items;
    if (field.is_text()) {
      for (const std::string& text : message.texts(field)) items.append(text_object(field, text));
    } else {
      uint64_t index = 0;
      for (const Message& item : message.messages(field)) {
        items.append(within(field, index++, [&] { return fields_of(item); }));
      }
    }
    return items;
  }

  nb::dict map_in(const Message& message, const Field& field) {
    nb::dict entries;
    uint64_t index = 0;
    for (const Message& entry : message.messages(field)) {
      const Field& value = field.message->fields[1];
      entries[single_in(entry, field.message->fields[0])] = within(field, index++, [&] {
        const nb::object present = value_in(entry, value);
        return present.is_valid() ? present : single_in(entry, value);
      });
    }
    return entries;
  }

  nb::object unpacked(const FoundArray& array) {
    const Field& field = array.field();
    const Shape shape = array.shape();
    const nb::object out = take_out(field);
    OutputArray room = detail::in_field(
        field, [&] { return room_for(field, field.format, shape, out, options_.source); });
    if (room.type().narrow) {
      OutputArray wide = room_for(field, field.format, shape, {});
      array.unpack(wide.ref(), options_.unpack);
      const PackedView values = as_packed({wide.ref().data, wide.ref().dtype, shape});
      return detail::in_field(field, [&] { return unpack_into(values, room, options_.unpack); });
    }
    if (shape.count() != 0) {
      const ReleaseGil release(shape.count());
      array.unpack(room.ref(), options_.unpack);
    }
    return room.finish();
  }

  template <class Make>
  nb::object within(const Field& field, std::optional<uint64_t> index, const Make& make) {
    const size_t outer = prefix_.size();
    if (has_paths_) {
      prefix_ += index ? fmt::format("{}[{}].", field.name, *index) : std::string(field.name) + ".";
    }
    try {
      nb::object made = make();
      prefix_.resize(outer);
      return made;
    } catch (Error& error) {
      detail::name_element(error, field, index);
      throw;
    }
  }

  nb::str path_of(const Field& field) const { return str_of(prefix_ + std::string(field.name)); }

  nb::object take_out(const Field& field) {
    if (!options_.out.is_valid()) return {};
    const nb::str path = path_of(field);
    if (!unused_->contains(path)) return {};
    nb::object out = (*unused_)[path];
    nb::del((*unused_)[path]);
    return out;
  }

  LoadedSchema& schema_;
  const DictOptions& options_;
  bool has_paths_;
  std::string prefix_;
  std::optional<nb::dict> unused_;  // what is left of `out`
};

}  // namespace

nb::object value_of(const Field& field, const PackedArray& array, const DictOptions& options,
                    nb::handle out) {
  return detail::in_field(field, [&]() -> nb::object {
    const bool stays_packed = options.packed && !out.is_valid();
    if (field.type == FieldType::kBytes)
      return text_object(field, narrowcast::text_of(array.payload()));
    if (field.is_records()) {
      return stays_packed ? records_object(*field.message, array)
                          : unpack_records(*field.message, array, out, options.unpack);
    }
    if (field.is_array() && stays_packed) return nb::cast(Packed(array));
    const Format& stored =
        has_senders_scales(field) && array.format().is_scaled() ? array.format() : field.format;
    OutputArray room = room_for(field, stored, array.shape(), out, options.source);
    const size_t size = array.payload().size();
    if (field.is_array() || out.is_valid() || size != array.count() * room.type().size()) {
      return unpack_into(array, room, options.unpack);
    }
    if (size != 0) {
      const ReleaseGil release(array.count());
      std::memcpy(room.ref().data, array.payload().data(), size);
    }
    return room.finish();
  });
}

nb::dict dict_of(LoadedSchema& schema, const Message& message, const DictOptions& options) {
  return DictMaker(schema, options).outermost(message);
}

nb::dict decode_dict(LoadedSchema& schema, const Layout& layout, nb::handle buffer,
                     DictOptions options) {
  const bool is_immutable = PyBytes_Check(buffer.ptr());
  Memory memory;
  if (is_immutable && !options.packed) {
    memory.bytes = {reinterpret_cast<std::byte*>(PyBytes_AS_STRING(buffer.ptr())),
                    static_cast<size_t>(PyBytes_GET_SIZE(buffer.ptr()))};
    memory.owner = {std::shared_ptr<const void>(), buffer.ptr()};  // the caller holds it
  } else {
    memory = memory_of(buffer);
  }
  options.source = memory.bytes;
  // A PackedArray never changes, so it may not share a buffer that can.
  const DecodeOptions sharing = {is_immutable || !options.packed ? memory.owner : nullptr};

  const auto stays_in_place = [&](const Field& field) {
    return field.is_array() ? !options.packed && !has_senders_scales(field)
                            : field.is_repeated() && can_stay_in_place(field);
  };
  // In fewer bytes than this most fields are absent, and views of them would cost more than copies.
  std::vector<FoundArray> found;
  if (memory.bytes.size() >= 2 * layout.fields.size()) {
    found.reserve(std::ranges::count_if(layout.fields, stays_in_place));
    for (const Field& field : layout.fields) {
      if (stays_in_place(field)) found.emplace_back(field);
    }
  }
  const Message message = [&] {
    const ReleaseGil release(memory.bytes.size());
    return decode_around(layout, memory.bytes, found, sharing);
  }();
  return DictMaker(schema, options).outermost(message, found);
}

}  // namespace narrowcast::python
