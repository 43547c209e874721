// Named arrays to and from .ncast files, for _files.py.
#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "arguments.h"
#include "narrowcast/pack/file/signals.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/file/reader.h"
#include "narrowcast/wire/file/writer.h"
#include "packed_array.h"

namespace narrowcast::python {
namespace {

void save(const nb::bytes& path, const nb::dict& arrays) {
  std::vector<std::pair<std::string, Packed>> named;
  for (const auto [key, value] : arrays) {
    const std::string_view name = text_of(key, "an array's name");
    if (!nb::isinstance<Packed>(value)) {
      throw nb::type_error(fmt::format("'{}' is not a PackedArray on the CPU", name).c_str());
    }
    named.emplace_back(name, nb::cast<const Packed&>(value));
  }
  const std::string file_name = path.c_str();
  const ReleaseGil release;
  FileWriter file(file_name);
  for (const auto& [name, packed] : named) {
    file.add_array(name, packed.array(), packed.item() ? io::to_string(*packed.item()) : "");
  }
  file.finish();
}

nb::str name_of(std::string_view name) { return nb::str(name.data(), name.size()); }

// A file whose one record is nothing but arrays, as `ncast pack --schema` writes a set of tensors.
void add_record_arrays(const FileReader& file, nb::dict& arrays) {
  const auto refuse = [] {
    throw Error("the file holds more than arrays; open it with narrowcast.RecordFile");
  };
  if (file.record_count() != 1 || !file.schema()) refuse();
  const Schema schema = Schema::from_bytes(file.schema()->descriptors);
  const Layout& layout = schema.layout(file.schema()->message);
  file.for_each_record([&](const FileRecord& record) {
    if (!record.message.empty()) refuse();
    record.decode(layout, /*verify_arrays=*/false);  // checks each array against its field
    for (const FileArray& array : record.arrays) {
      const Field& field = *layout.find(array.field_path().front());
      const nb::str name = name_of(array_name(field));
      if (!field.is_array() || arrays.contains(name)) refuse();
      arrays[name] = Packed(array);
    }
  });
}

nb::dict load(const nb::bytes& path) {
  const std::string file_name = path.c_str();
  report_cut_files();
  const FileReader file = [&] {
    const ReleaseGil release;
    return FileReader(file_name);
  }();
  nb::dict arrays;
  for (const FileArray& array : file.arrays()) arrays[name_of(array.name())] = Packed(array);
  try {
    if (file.record_count() != 0) add_record_arrays(file, arrays);
  } catch (Error& error) {
    error.in_file(file_name);
    throw;
  }
  return arrays;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("_save", save,
             nb::sig("def _save(path: bytes, arrays: dict[str, PackedArray], /) -> None"));
  module.def("_load", load, nb::sig("def _load(path: bytes, /) -> dict[str, PackedArray]"));
}

}  // namespace narrowcast::python
