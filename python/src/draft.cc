#include "draft.h"

#include <fmt/format.h>

#include <cstring>

#include "arguments.h"
#include "dense_records.h"
#include "flushing.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/write.h"
#include "packed_array.h"
#include "values.h"

namespace narrowcast::python {
namespace {

bool is_list(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

// Calls visit(index, item) for each item of any iterable but a string or a mapping. Python's code
// may run meanwhile, so each item is held and the length is read anew.
template <class Visit>
void for_each_item(nb::handle items, const Visit& visit) {
  nb::object list = nb::borrow(items);
  if (!is_list(items)) {
    if (PyUnicode_Check(items.ptr()) || PyBytes_Check(items.ptr()) || nb::hasattr(items, "keys") ||
        !nb::hasattr(items, "__iter__")) {
      refuse_value(items, "a list");
    }
    list = nb::list(items);
  }
  for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(list.ptr()); ++index) {
    visit(static_cast<uint64_t>(index), nb::borrow(PySequence_Fast_GET_ITEM(list.ptr(), index)));
  }
}

// Calls visit(key, value) for each entry of any mapping.
template <class Visit>
void for_each_entry(nb::handle mapping, const Visit& visit) {
  const nb::dict dict = dict_from(mapping);
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; PyDict_Next(dict.ptr(), &position, &key, &value) != 0;) {
    visit(nb::borrow(key), nb::borrow(value));
  }
}

// Calls `work`, and makes an Error of any complaint about a value, so that `place` can add to it.
template <class Work, class Place>
void placing(const Work& work, const Place& place) {
  const auto throw_placed = [&](Error error) {
    place(error);
    throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
  };
  try {
    work();
  } catch (Error& error) {
    place(error);
    throw;
  } catch (const nb::builtin_exception& error) {
    throw_placed(Error(error.what()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError) &&
        !error.matches(PyExc_OverflowError)) {
      throw;
    }
    throw_placed(Error(nb::str(error.value()).c_str()));
  }
}

template <class Work>
void at_index(uint64_t index, const Work& work) {
  placing(work, [&](Error& error) { error.at_index(index); });
}

// For work that names the field itself only at times.
template <class Work>
void in_field(const Field& field, const Work& work) {
  placing(work, [&](Error& error) {
    if (error.field().empty()) error.in_field(field.name);
  });
}

std::string unknown_fields_from(nb::handle value) {
  if (!PyBytes_Check(value.ptr())) refuse_value(value, "bytes");
  std::string fields(PyBytes_AS_STRING(value.ptr()), PyBytes_GET_SIZE(value.ptr()));
  const Bytes all = narrowcast::bytes_of(fields);
  for (Bytes rest = all; !rest.empty();) take_record(rest, all.data());
  return fields;
}

// Keys that were written in a program are interned, and mostly come in the fields' order.
const Field* find_interned(const Layout& layout, std::span<const nb::object> names, nb::handle key,
                           size_t& next) {
  for (size_t tries = 0; tries < std::min<size_t>(names.size(), 32); ++tries) {
    const size_t index = next < names.size() ? next : 0;
    next = index + 1;
    if (names[index].is(key)) return &layout.fields[index];
  }
  return nullptr;
}

void check_oneof(const Message& message, const Field& field) {
  if (const Field* other = message.rival(field)) {
    detail::check_oneofs(message.layout(), std::array{other, &field});
  }
}

bool is_own_type(const Field& field, const ArrayRef& values) {
  return values.dtype == natural_dtype(field.format) &&
         reinterpret_cast<uintptr_t>(values.data) % size_of(values.dtype) == 0;
}

}  // namespace

Draft::Draft(LoadedSchema& schema, const Layout& layout, nb::handle fields,
             const EncodeOptions& options, Use use)
    : schema_(schema), options_(options), use_(use), message_(layout) {
  fill(message_, fields);
}

void Draft::fill(Message& message, nb::handle fields) {
  const Layout& layout = message.layout();
  const std::span<const nb::object> names = schema_.names(layout);
  size_t next = 0;
  for_each_entry(fields, [&](nb::handle key, nb::handle value) {
    const Field* field = find_interned(layout, names, key, next);
    if (field == nullptr) {
      if (!PyUnicode_Check(key.ptr())) refuse_value(key, "a field's name");
      const std::string_view name = text_of(key, "a field's name");
      if (name == kUnknownKey) {
        placing([&] { message.unknown_fields = unknown_fields_from(value); },
                [](Error& error) { error.in_field(kUnknownKey); });
        return;
      }
      field = field_for_array(layout, name);
      if (field == nullptr) field = &layout.field(name);  // which throws, listing the fields
      next = field - layout.fields.data() + 1;
      if (field->name != name && PyMapping_HasKey(fields.ptr(), str_of(field->name).ptr()) != 0) {
        throw Error(fmt::format("it is given twice, also as \"{}\"", name)).in_field(field->name);
      }
    }
    if (value.is_none()) return;
    if (field->oneof >= 0) check_oneof(message, *field);
    set(message, *field, value);
  });
}

void Draft::fill_within(Message& message, nb::handle fields, const Field& field,
                        std::optional<uint64_t> index) {
  const size_t outer = prefix_.size();
  if (use_ == Use::kJob) {
    prefix_ += index ? fmt::format("{}[{}].", field.name, *index) : fmt::format("{}.", field.name);
  }
  placing(
      [&] {
        if (++depth_ > kMaxNesting) detail::throw_too_deep();
        fill(message, fields);
      },
      [&](Error& error) { detail::name_element(error, field, index); });
  --depth_;
  prefix_.resize(outer);
}

void Draft::set(Message& message, const Field& field, nb::handle value) {
  ++work_;
  if (field.type == FieldType::kMessage && !field.is_repeated()) {
    return fill_within(message.mutable_message(field), value, field, {});
  }
  in_field(field, [&] {
    if (field.is_records()) return set_records(message, field, value);
    if (field.is_map()) return set_map(message, field, value);
    if (!field.is_repeated()) {
      if (field.is_text()) return message.set_text(field, text_from(field, value));
      return message.set_code(field, code_from(field, value, options_));
    }
    if (field.is_array() || field.is_number()) return set_array(message, field, value);
    set_list(message, field, value);
  });
}

void Draft::set_list(Message& message, const Field& field, nb::handle items) {
  for_each_item(items, [&](uint64_t index, nb::handle item) {
    if (!field.is_text()) return fill_within(message.add_message(field), item, field, index);
    at_index(index, [&] { message.add_text(field, text_from(field, item)); });
  });
}

void Draft::set_map(Message& message, const Field& field, nb::handle entries) {
  const size_t outer = prefix_.size();
  uint64_t index = 0;
  for_each_entry(entries, [&](nb::handle key, nb::handle value) {
    if (use_ == Use::kJob) prefix_ += fmt::format("{}[{}].", field.name, index++);
    Message& entry = message.add_message(field);
    placing(
        [&] {
          ++depth_;
          set(entry, field.message->fields[0], key);
          set(entry, field.message->fields[1], value);
          --depth_;
        },
        [&](Error& error) {
          error.in_field(fmt::format("{}[{}]", field.name, nb::repr(key).c_str()));
        });
    prefix_.resize(outer);
  });
}

void Draft::set_array(Message& message, const Field& field, nb::handle value) {
  if (is_list(value)) {
    const auto size = static_cast<uint64_t>(PySequence_Fast_GET_SIZE(value.ptr()));
    if (size == 0) return;
    work_ += size;
    if (field.is_number() && !is_list(PySequence_Fast_GET_ITEM(value.ptr(), 0))) {
      const MutableArrayRef numbers = message.resize_numbers(field, size);
      const nb::tuple items(value);  // which cannot change its length
      for (uint64_t index = 0; index < size; ++index) {
        at_index(index, [&] {
          const uint64_t code = code_from(field, PyTuple_GET_ITEM(items.ptr(), index), options_);
          std::memcpy(numbers.bytes_at(index), &code, size_of(numbers.dtype));
        });
      }
      return;
    }
    const auto words = std::make_shared<std::vector<uint64_t>>();
    if (const std::optional<ArrayRef> values = flat_values(value, *words)) {
      owners_.push_back(words);
      return set_values(message, field, *values);
    }
  }
  if (nb::isinstance<Packed>(value)) {
    if (field.is_array()) {
      const PackedArray packed = nb::cast<const Packed&>(value).array();
      work_ += packed.count();
      return message.set_array(field, packed);
    }
    return set_array(message, field, value.attr("unpack")());
  }
  const auto input = std::make_shared<const InputArray>(value);
  if (field.is_number() && input->ref().shape.rank() == 0) refuse_value(value, "an array");
  const size_t lent_before = lent_.size();
  set_values(message, field, input->ref());
  if (lent_.size() != lent_before) owners_.push_back(input);
}

void Draft::set_values(Message& message, const Field& field, ArrayRef values) {
  if (detail::is_absent(values.shape)) return;
  work_ += values.count();
  if (field.is_array()) {
    warn_if_flushed(values, field.format, pack_options(field, options_), field.name);
  }
  if (use_ == Use::kJob) {
    paths_.push_back(prefix_ + std::string(field.name));
    return lent_.push_back({&field, values});
  }
  const ReleaseGil release(values.count());
  if (depth_ > 0 || !can_stay_in_place(field)) return message.set_values(field, values, options_);
  const bool is_verbatim = field.is_array() || is_own_type(field, values);
  if (!is_verbatim) {
    // The dense codes of an ordinary type are its numbers.
    PackOptions dense = pack_options(field, options_);
    dense.encoding = Encoding::kDense;
    const PackedArray converted = pack(values, field.format, dense);
    owners_.push_back(converted.owner());
    values = {converted.payload().data(), natural_dtype(field.format), values.count()};
  }
  lent_.push_back({&field, values});
}

void Draft::set_records(Message& message, const Field& field, nb::handle value) {
  const Layout& record = *field.message;
  if (is_list(value)) {
    std::vector<Message> each;
    for_each_item(value, [&](uint64_t index, nb::handle item) {
      fill_within(each.emplace_back(record), item, field, index);
    });
    placing([&] { message.set_records(field, pack_records(record, each, each.size())); },
            [&](Error& error) { error.in_field(field.name); });
    return;
  }
  RecordArray records;
  placing([&] { records = records_from(record, value, options_); },
          [&](Error& error) { error.in_field(field.name); });
  work_ += records.count();
  message.set_records(field, records);
}

std::string Draft::text_from(const Field& field, nb::handle value) {
  std::string text;
  if (PyUnicode_Check(value.ptr())) {
    if (field.type == FieldType::kBytes) refuse_value(value, "bytes");
    text = text_of(value, "text");
  } else if (PyBytes_Check(value.ptr())) {
    text.assign(PyBytes_AS_STRING(value.ptr()), PyBytes_GET_SIZE(value.ptr()));
  } else if (field.type == FieldType::kBytes) {
    text = narrowcast::text_of(memory_of(value).bytes);
  } else {
    refuse_value(value, "a str");
  }
  work_ += text.size() / 8;
  return text;
}

}  // namespace narrowcast::python
