#include "schema.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <set>

#include "arguments.h"
#include "dicts.h"
#include "draft.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/codec/arrays.h"
#include "values.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;

// Calls use(draft, options) with the arguments that each way of encoding takes.
template <class Use>
auto with_draft(LoadedSchema& schema, nb::handle type, nb::handle fields, nb::handle overflow,
                nb::handle encoding, std::optional<double> max_error, nb::handle threads,
                const Use& use) {
  const EncodeOptions options = {encoding_from(encoding), overflow_from(overflow), max_error,
                                 threads_from(threads)};
  Draft draft(schema, schema.layout(type), fields, options, Draft::Use::kEncoding);
  return use(draft, options);
}

nb::object encode_new(Draft& draft, const EncodeOptions& options) {
  nb::object bytes;
  {
    const ReleaseGil release(draft.work());
    encode_with(draft.message(), draft.lent(), options, [&](size_t size) {
      const nb::gil_scoped_acquire gil;
      bytes = nb::bytes(nullptr, size);
      return MutableBytes(reinterpret_cast<std::byte*>(PyBytes_AS_STRING(bytes.ptr())), size);
    });
  }
  return bytes;
}

nb::dict fields_of(LoadedSchema& schema, nb::handle type) {
  nb::dict types;
  for (const Field& field : schema.layout(type).fields) {
    types[str_of(field.name)] = declared_type(field);
  }
  return types;
}

nb::bytes descriptors_of(const LoadedSchema& loaded) {
  const std::vector<std::byte> bytes = loaded.schema().to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

#define NARROWCAST_ENCODE_ARGUMENTS                                                                \
  nb::kw_only(), "overflow"_a = nb::none(), "encoding"_a = nb::none(), "max_error"_a = nb::none(), \
                 "threads"_a = nb::none()
#define NARROWCAST_ENCODE_SIGNATURE(name, buffer, result)                                        \
  nb::sig("def " name "(self, type: str, fields: narrowcast._types.Fields, " buffer              \
          "*, overflow: narrowcast._types.Overflow | None = None, "                              \
          "encoding: narrowcast._types.Encoding | None = None, max_error: float | None = None, " \
          "threads: int | None = None) -> " result)

void bind_encoding(nb::class_<LoadedSchema>& schema_class) {
  schema_class.def(
      "encode",
      [](LoadedSchema& schema, nb::handle type, nb::handle fields, nb::handle overflow,
         nb::handle encoding, std::optional<double> max_error, nb::handle threads) {
        return with_draft(schema, type, fields, overflow, encoding, max_error, threads, encode_new);
      },
      "type"_a, "fields"_a, NARROWCAST_ENCODE_ARGUMENTS,
      NARROWCAST_ENCODE_SIGNATURE("encode", "", "bytes"),
      "The protobuf message of this type with these fields. Options go before the schema's.");
  schema_class.def(
      "encode_into",
      [](LoadedSchema& schema, nb::handle type, nb::handle fields, nb::handle buffer,
         nb::handle overflow, nb::handle encoding, std::optional<double> max_error,
         nb::handle threads) {
        const Memory memory = memory_of(buffer, /*writable=*/true);
        const auto write = [&](Draft& draft, const EncodeOptions& options) {
          for (const auto& [field, values] : draft.lent()) {
            const Bytes source(values.bytes_at(0), values.bytes_at(values.count()));
            detail::in_field(*field, [&, source] { check_apart(source, memory.bytes); });
          }
          const ReleaseGil release(draft.work());
          return encode_with(draft.message(), draft.lent(), options,
                             [&](size_t) { return memory.bytes; });
        };
        return with_draft(schema, type, fields, overflow, encoding, max_error, threads, write);
      },
      "type"_a, "fields"_a, "buffer"_a, NARROWCAST_ENCODE_ARGUMENTS,
      NARROWCAST_ENCODE_SIGNATURE("encode_into", "buffer: narrowcast._types.Buffer, ", "int"),
      "Encodes into the start of `buffer`, and returns the bytes written.");
  schema_class.def(
      "encoded_size",
      [](LoadedSchema& schema, nb::handle type, nb::handle fields, nb::handle overflow,
         nb::handle encoding, std::optional<double> max_error, nb::handle threads) {
        const auto measure = [](Draft& draft, const EncodeOptions& options) {
          const ReleaseGil release(draft.work());
          return encoded_size(draft.message(), draft.lent(), options);
        };
        return with_draft(schema, type, fields, overflow, encoding, max_error, threads, measure);
      },
      "type"_a, "fields"_a, NARROWCAST_ENCODE_ARGUMENTS,
      NARROWCAST_ENCODE_SIGNATURE("encoded_size", "", "int"), "The bytes that encoding takes.");
}

#undef NARROWCAST_ENCODE_ARGUMENTS
#undef NARROWCAST_ENCODE_SIGNATURE

}  // namespace

nb::str str_of(std::string_view text) { return nb::str(text.data(), text.size()); }

const Layout& LoadedSchema::layout(nb::handle name) {
  const std::string_view text = text_of(name, "a message's type");
  if (PyObject* known = PyDict_GetItem(layouts_.ptr(), name.ptr())) {
    return *static_cast<const Layout*>(PyCapsule_GetPointer(known, nullptr));
  }
  const Layout& found = schema_.layout(text);
  layouts_[str_of(text)] = nb::capsule(&found);
  return found;
}

template <class Named>
std::span<const nb::object> LoadedSchema::names_of(const void* owner,
                                                   std::span<const Named> entries) {
  std::vector<nb::object>& names = names_[owner];
  while (names.size() < entries.size()) {
    PyObject* name = str_of(entries[names.size()].name).release().ptr();
    PyUnicode_InternInPlace(&name);
    names.push_back(nb::steal(name));
  }
  return names;
}

std::span<const nb::object> LoadedSchema::names(const Layout& layout) {
  return names_of(&layout, layout.fields);
}

std::span<const nb::object> LoadedSchema::names(const EnumLayout& layout) {
  return names_of(&layout, layout.values);
}

std::span<const nb::object> LoadedSchema::array_names(const Layout& layout) {
  std::vector<nb::object>& kept = array_names_[&layout];
  if (!kept.empty()) return kept;
  std::vector<nb::object> names;
  std::set<std::string_view> taken = {kUnknownKey};
  for (const Field& field : layout.fields) {
    const std::string_view name = array_name(field);
    if (!taken.insert(name).second) {
      throw Error("its array name, \"" + std::string(name) + "\", is taken").in_field(field.name);
    }
    names.push_back(str_of(name));
  }
  kept = std::move(names);
  return kept;
}

void bind_schema(nb::module_& module) {
  using Folders = std::vector<std::string>;
  nb::class_<LoadedSchema> schema_class(module, "Schema",
                                        "A .proto file and its imports; see load_schema.");
  schema_class
      .def(
          "__init__",
          [](LoadedSchema* self, const nb::bytes& descriptors) {
            const Bytes bytes(static_cast<const std::byte*>(descriptors.data()),
                              descriptors.size());
            new (self) LoadedSchema(Schema::from_bytes(bytes));
          },
          "descriptors"_a, "Takes what `descriptors` gave.")
      .def_static("_load",
                  [](const nb::bytes& path, const Folders& include) {
                    return LoadedSchema(Schema::load(path.c_str(), include));
                  })
      .def_static("_parse",
                  [](const std::string& text, const Folders& include) {
                    return LoadedSchema(Schema::parse(text, "schema.proto", include));
                  })
      .def_prop_ro("descriptors", descriptors_of, "A FileDescriptorSet of the plain form.")
      .def_prop_ro(
          "messages",
          [](const LoadedSchema& loaded) {
            std::vector<std::string> names;
            for (const Layout* layout : loaded.schema().messages())
              names.emplace_back(layout->name);
            return names;
          },
          "The full names of this file's message types.")
      .def("fields", fields_of, "type"_a, nb::sig("def fields(self, type: str) -> dict[str, str]"),
           "Each field's type, by its name.")
      .def(
          "decode",
          [](LoadedSchema& schema, nb::handle type, nb::handle data, nb::handle out, bool packed,
             bool defaults, bool array_names, nb::handle overflow, nb::handle threads) {
            const nb::object arrays = out.is_none() ? nb::object() : dict_from(out);
            const UnpackOptions unpack = {overflow_from(overflow).value_or(Overflow::kError),
                                          threads_from(threads)};
            return decode_dict(schema, schema.layout(type), data,
                               {packed, defaults, array_names, unpack, arrays});
          },
          "type"_a, "data"_a, nb::kw_only(), "out"_a = nb::none(), "packed"_a = false,
          "defaults"_a = false, "array_names"_a = false, "overflow"_a = nb::none(),
          "threads"_a = nb::none(),
          nb::sig("def decode(self, type: str, data: narrowcast._types.Buffer, *, "
                  "out: narrowcast._types.Fields | None = None, packed: bool = False, "
                  "defaults: bool = False, array_names: bool = False, "
                  "overflow: narrowcast._types.Overflow | None = None, "
                  "threads: int | None = None) -> dict[str, typing.Any]"),
          "The message's fields. `out` has arrays to unpack into, by their fields' paths.\n"
          "With `array_names`, a field that has a json_name of its own goes by that.")
      .def(
          "__reduce__",
          [](const LoadedSchema& loaded) {
            return nb::make_tuple(nb::type<LoadedSchema>(), nb::make_tuple(descriptors_of(loaded)));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__repr__", [](const LoadedSchema& loaded) {
        return "<narrowcast.Schema of " + loaded.schema().name() + ">";
      });
  bind_encoding(schema_class);
}

}  // namespace narrowcast::python
