// Named arrays to and from .ncast files, for _files.py.
#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "arguments.h"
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
  const nb::gil_scoped_release release;
  FileWriter file(file_name);
  for (const auto& [name, packed] : named) {
    file.add_array(name, packed.array(), packed.item() ? io::to_string(*packed.item()) : "");
  }
  file.finish();
}

nb::dict load(const nb::bytes& path) {
  const std::string file_name = path.c_str();
  const FileReader file = [&] {
    const nb::gil_scoped_release release;
    return FileReader(file_name);
  }();
  if (file.record_count() != 0) {
    throw Error(Error("the file holds messages of a schema; open it with narrowcast.RecordFile")
                    .in_file(file_name));
  }
  nb::dict arrays;
  for (const FileArray& array : file.arrays()) {
    arrays[nb::str(array.name().data(), array.name().size())] = Packed(array);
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
