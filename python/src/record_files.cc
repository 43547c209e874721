// The records of a .ncast file. The package's Python half gives them their public form.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arguments.h"
#include "dicts.h"
#include "narrowcast/pack/file/signals.h"
#include "narrowcast/wire/file/reader.h"
#include "narrowcast/wire/file/writer.h"

namespace narrowcast::python {
namespace {

struct RecordIndex {
  RecordIndex(const nb::bytes& file_path, bool recover) : path(file_path.c_str()) {
    report_cut_files();
    const ReleaseGil release;
    const FileReader file = recover ? FileReader::recover(path) : FileReader(path);
    if (!file.schema())
      throw Error("it has no records; narrowcast.load reads arrays").in_file(path);
    schema = *file.schema();
    if (file.fault()) fault = file.fault()->what();
    file.for_each_record([&](const FileRecord& record) { records.push_back(record); });
  }

  nb::dict decode(size_t index, LoadedSchema& loaded, bool packed, bool defaults,
                  bool array_names) const {
    const Layout& layout = loaded.layout(str_of(schema.message));
    const FileRecord& record = records.at(index);
    try {
      const Message message = [&] {
        const ReleaseGil release(record.arrays.empty() ? record.message.size() : kMaxCount);
        record.file.revision(record.message);  // throws if the record has been cut off
        return record.decode(layout);
      }();
      return dict_of(loaded, message,
                     {.packed = packed, .defaults = defaults, .array_names = array_names});
    } catch (Error& error) {
      error.in_field("records[" + std::to_string(index) + "]").in_file(path);
      throw;
    }
  }

  std::string path;
  FileSchema schema;
  std::optional<std::string> fault;
  std::vector<FileRecord> records;
};

FileWriter open_writer(const nb::bytes& file_path, LoadedSchema& loaded, nb::handle type,
                       bool live) {
  const std::string path = file_path.c_str();
  const FileSchema schema = {loaded.schema().to_bytes(), std::string(loaded.layout(type).name)};
  const nb::gil_scoped_release release;  // a pipe waits for its reader
  return live ? FileWriter::live(path, schema) : FileWriter(path, schema);
}

}  // namespace

void bind_record_files(nb::module_& module) {
  nb::class_<RecordIndex>(module, "_RecordIndex")
      .def(nb::init<const nb::bytes&, bool>())
      .def_ro("fault", &RecordIndex::fault)
      .def_prop_ro("type", [](const RecordIndex& file) { return file.schema.message; })
      .def("schema",
           [](const RecordIndex& file) {
             return LoadedSchema(Schema::from_bytes(file.schema.descriptors));
           })
      .def("__len__", [](const RecordIndex& file) { return file.records.size(); })
      .def("decode", &RecordIndex::decode,
           nb::sig("def decode(self, index: int, schema: Schema, packed: bool, defaults: bool, "
                   "array_names: bool, /) -> dict[str, typing.Any]"));

  nb::class_<FileWriter>(module, "_RecordSink")
      .def("__init__",
           [](FileWriter* self, const nb::bytes& path, LoadedSchema& schema, const nb::str& type,
              bool live) { new (self) FileWriter(open_writer(path, schema, type, live)); })
      .def("add",
           [](FileWriter& file, const nb::bytes& message) {
             const Bytes bytes(static_cast<const std::byte*>(message.data()), message.size());
             const nb::gil_scoped_release release;
             file.add_record(bytes);
           })
      .def(
          "finish", [](FileWriter& file) { file.finish(); },
          nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace narrowcast::python
