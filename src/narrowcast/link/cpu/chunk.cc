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

}  // namespace narrowcast
