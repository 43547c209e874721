#include "narrowcast/link/cpu/chunk.h"

#include "narrowcast/link/pipeline.h"

namespace narrowcast {

using namespace link;

// Chunks are shared among threads already.
int CpuChunk::threads() const {
  return pipeline_.plan.chunks().size() > 1 ? 1 : pipeline_.run.options().threads;
}

void CpuChunk::unpack(std::string_view path, const MutableArrayRef& out) const {
  const PackedView array = input(path);
  naming(path, first_input_index(path), [&] { array.unpack(out, {.threads = threads()}); });
}

void CpuChunk::write(std::string_view path, const ArrayRef& values) {
  Collector& collector = pipeline_.collector;
  ArrayType type = collector.type_of(path);
  if (type.is_verbatim(values.dtype)) return write(path, as_packed(values));

  type.options.threads = threads();
  const uint64_t first = Collector::first_index(plan_, values.shape);
  const Packer packer =
      naming(path, first, [&] { return Packer(values, type.format, type.options); });
  const PackedSizes sizes = naming(path, first, [&] { return packer.sizes(); });
  const ArrayBuffer room = collector.reserve(
      plan_, {std::string(path), packer.format(), values.shape, type.options.encoding}, sizes);
  naming(path, first, [&] { packer.pack(room.parts); });
  collector.settle(plan_, path);
}

void CpuChunk::write(std::string_view path, const PackedView& array) {
  Collector& collector = pipeline_.collector;
  const Encoding encoding = collector.type_of(path).options.encoding;
  const PackedArray whole = naming(path, Collector::first_index(plan_, array.shape()), [&] {
    if (array.is_whole() && array.encoding() == encoding) return PackedArray(array, nullptr);
    return concatenate({&array, 1}, array.shape(), encoding);
  });
  const ArrayBuffer room = collector.reserve(
      plan_, {std::string(path), whole.format(), whole.shape(), encoding}, sizes_of(whole.parts()));
  copy_parts(whole.parts(), room.parts);
  collector.settle(plan_, path);
}

RecordArray CpuChunk::records(std::string_view path) const {
  const PackedArray bits(input(path), nullptr);
  const Run::Loan loan(pipeline_.run);
  return {find_record_type(pipeline_.run.input().layout(), path), bits};
}

void CpuChunk::unpack_columns(std::string_view path, std::span<const MutableColumn> columns) const {
  const RecordFormat format = record_format(path);
  const PackedView bits = input(path);
  naming(path, first_input_record(path), [&] {
    narrowcast::unpack_columns(format, bits.payload(), bits.count() / format.width, columns,
                               {.threads = threads()});
  });
}

void CpuChunk::write_columns(std::string_view path, std::span<const Column> columns) {
  Collector& collector = pipeline_.collector;
  const RecordFormat format = collector.record_format_of(path);
  const Shape shape = naming(path, 0, [&] { return format.match(columns)[0].shape; });
  const Output output = record_output(path, format, shape);
  const ArrayBuffer room =
      collector.reserve(plan_, output, dense_sizes(output.format, output.shape));
  naming(path, Collector::first_index(plan_, shape),
         [&] { pack_columns(format, columns, room.parts.payload, {.threads = threads()}); });
  collector.settle(plan_, path);
}

void CpuChunk::write(std::string_view path, const RecordArray& records) {
  {
    const Run::Loan loan(pipeline_.run);
    const Layout& type = find_record_type(pipeline_.run.output_layout(), path);
    naming(path, 0, [&] { detail::check_record_type(type, records); });
  }
  if (records.layout() != nullptr) write(path, records.bits().view());
}

}  // namespace narrowcast
