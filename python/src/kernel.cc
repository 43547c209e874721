#include "kernel.h"

#include <utility>

#include "arguments.h"
#include "dicts.h"
#include "draft.h"
#include "narrowcast/link/fields.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::python {
namespace {

// Moves the arrays that a Draft did not lend, the packed ones and bytes among them, to the chunk.
void write_held_arrays(Message& message, CpuChunk& chunk) {
  std::vector<std::string> paths;
  link::for_each_array(message,
                       [&](const std::string& path, const Message& owner, const Field& field) {
                         paths.push_back(path);
                         if (field.is_array()) return chunk.write(path, owner.array(field).view());
                         if (field.is_records()) return chunk.write(path, owner.records(field));
                         chunk.write(path, link::ordinary_values(owner, field));
                       });
  for (const std::string& path : paths) {
    link::owner_of(message, path).clear(link::find_field(message.layout(), path));
  }
}

PackedArray no_values(const Field& field) {
  const link::ArrayType type(field);
  const Shape shape = field.is_records() ? detail::bits_shape(0, type.values_per_item) : Shape(0);
  return {PackedView(type.format, shape, {}), nullptr};
}

class PythonKernel {
 public:
  PythonKernel(nb::handle function, nb::handle schema, const Layout* output,
               std::vector<std::string> uncut)
      : owner_(owner_of(nb::make_tuple(function, schema))),
        function_(function),
        schema_(nb::cast<LoadedSchema&>(schema)),
        output_(output),
        uncut_(std::move(uncut)) {}

  void run(CpuChunk& chunk) {
    const nb::gil_scoped_acquire gil;
    const nb::object result = function_(input_of(chunk), chunk.index(), chunk.first_row());
    if (result.is_none()) return;
    if (output_ == nullptr) throw Error("the kernel returned fields, but has no output type");
    Draft draft(schema_, *output_, result, {}, Draft::Use::kJob);

    const nb::gil_scoped_release release;
    for (size_t i = 0; i < draft.lent().size(); ++i) {
      chunk.write(draft.paths()[i], draft.lent()[i].values);
    }
    write_held_arrays(draft.message(), chunk);
    chunk.update_output([&](Message& output) { agree(output, draft.message()); });
  }

 private:
  // All is copied, so the function may keep it.
  nb::dict input_of(const CpuChunk& chunk) const {
    const Message& message = chunk.message();
    const nb::dict arrays;
    const auto add = [&](std::string_view path) {
      const PackedArray part(chunk.input(path), nullptr);
      arrays[str_of(path)] =
          value_of(link::find_field(message.layout(), path), part, {.unpack = {.threads = 1}});
    };
    for (const std::string_view path : chunk.arrays()) add(path);
    for (const std::string& path : uncut_) add(path);
    // Those of other chunks are empty in this one.
    link::for_each_array(message, [&](const std::string& path, const Message&, const Field& field) {
      if (!arrays.contains(str_of(path))) arrays[str_of(path)] = value_of(field, no_values(field));
    });
    return dict_of(schema_, message, {.ready = arrays});
  }

  // Chunks come in any order, so the last one's values would be a matter of chance.
  void agree(Message& output, const Message& fields) {
    if (!std::exchange(has_output_, true)) output = fields;
    if (output == fields) return;
    throw Error(
        "two chunks returned different values for fields that are no arrays; return an array "
        "with one value for each chunk, or use cut='none'");
  }

  std::shared_ptr<const void> owner_;
  nb::handle function_;
  LoadedSchema& schema_;
  const Layout* output_;
  std::vector<std::string> uncut_;
  bool has_output_ = false;  // guarded by update_output
};

}  // namespace

std::function<void(CpuChunk&)> python_kernel(nb::handle function, nb::handle schema,
                                             const Layout* output, std::vector<std::string> uncut) {
  const auto kernel = std::make_shared<PythonKernel>(function, schema, output, std::move(uncut));
  return [kernel](CpuChunk& chunk) { kernel->run(chunk); };
}

}  // namespace narrowcast::python
