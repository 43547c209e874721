#include "narrowcast/link/cuda/chunk.h"

#include <cuda_runtime_api.h>

#include "narrowcast/link/cuda/slot.h"

namespace narrowcast {

using namespace link;

// Shorter arrays are packed in less time than a second stream costs.
constexpr uint64_t kLeastOverlappedValues = uint64_t{8} << 20;

cuda::Stream CudaChunk::stream() const { return slot_.stream(); }

cuda::PackedView CudaChunk::input(std::string_view path) const {
  const PackedView array = find_input(path);
  return {array.format(), array.shape(), array.parts()};
}

cuda::Codec& CudaChunk::codec() { return slot_.codec_for({}, 0); }

void* CudaChunk::scratch_bytes(uint64_t count, size_t size) {
  if (count > kMaxCount / size) throw Error("the kernel asked for more scratch memory than exists");
  return slot_.device_buffer({count * size}).payload.data();
}

void CudaChunk::unpack(std::string_view path, const MutableArrayRef& out) {
  const cuda::PackedView array = input(path);
  const uint64_t first = first_input_index(path);
  naming(path, first, [&] { slot_.codec_for(path, first).unpack(array, out); });
}

cuda::MutablePackedView CudaChunk::output(std::string_view path, const Shape& shape) {
  const ArrayType type = pipeline_.collector.type_of(path);
  if (type.format.is_scaled() || type.options.max_error) {
    throw Error("only CudaChunk::write can choose scales or keep to a max_error").in_field(path);
  }
  const MutableBytes payload = slot_.device_buffer(dense_sizes(type.format, shape)).payload;
  // A value that the kernel leaves out must not show what an earlier job had there.
  cuda::check(cudaMemsetAsync(payload.data(), 0, payload.size(), stream()), "clearing an output");
  cuda::Codec& codec = slot_.codec_for(path, Collector::first_index(plan_, shape));
  const cuda::MutablePackedView view(type.format, shape.count(), payload, codec.status(),
                                     type.options.overflow);
  write(path, view, shape);
  return view;
}

void CudaChunk::write(std::string_view path, const ArrayRef& values) {
  ArrayType type = pipeline_.collector.type_of(path);
  const Format stored = stored_format(type.format, values.dtype);
  const PackedSizes sizes = dense_sizes(stored, values.shape);
  const uint64_t first = Collector::first_index(plan_, values.shape);
  if (values.count() >= kLeastOverlappedValues && type.options.encoding == Encoding::kDense &&
      !type.is_verbatim(values.dtype)) {
    const MutableBytes staging = slot_.device_buffer({sizes.total()}).payload;
    const PackedBuffers room =
        slot_.send_back_now(pipeline_.collector, plan_, {std::string(path), stored, values.shape});
    naming(path, first, [&] {
      slot_.codec_for(path, first)
          .pack_and_download(values, type.format, staging, room, type.options);
    });
    return;
  }
  const PackedBuffers buffers = slot_.device_buffer(sizes);
  type.options.encoding = Encoding::kDense;
  if (type.is_verbatim(values.dtype)) {
    slot_.copy(as_packed(values).parts(), buffers);
    return write(path, {type.format, values.shape, parts_of(buffers)}, values.shape);
  }
  const cuda::PackedView array = naming(path, first, [&] {
    return slot_.codec_for(path, first).pack_into(values, type.format, buffers, type.options);
  });
  write(path, array, values.shape);
}

void CudaChunk::write(std::string_view path, const cuda::PackedView& array, const Shape& shape) {
  const Encoding encoding = pipeline_.collector.type_of(path).options.encoding;
  naming(path, 0, [&] {
    if (array.encoding() != Encoding::kDense || array.count() != shape.count() ||
        array.first_bit() != 0 || array.origin() != 0) {
      throw Error("the kernel must write a whole dense array with as many values as its shape");
    }
  });
  slot_.send_back_later({std::string(path), array.format(), shape, encoding}, array.parts());
}

cuda::RecordsView CudaChunk::records(std::string_view path) const {
  return {record_format(path), shape(path).count(), find_input(path).payload()};
}

cuda::ColumnCodecs CudaChunk::column_codecs(std::string_view path, uint64_t first) {
  return cuda::ColumnCodecs([this, path, first](const auto& member) -> cuda::Codec& {
    return slot_.codec_for(std::string(path) + "." + member.name, first);
  });
}

void CudaChunk::unpack_columns(std::string_view path, std::span<const MutableColumn> columns) {
  const RecordFormat format = record_format(path);
  const cuda::RecordsView view = records(path);
  const MutableBytes room = scratch<std::byte>(cuda::column_scratch_bytes(format, view.count()));
  naming(path, 0, [&] {
    cuda::unpack_columns(column_codecs(path, first_input_record(path)), format, view, columns,
                         room);
  });
}

cuda::MutableRecordsView CudaChunk::output_records(std::string_view path, const Shape& shape) {
  const RecordFormat format = pipeline_.collector.record_format_of(path);
  const cuda::MutablePackedView bits = output(path, record_output(path, format, shape).shape);
  return {format,
          shape.count(),
          {bits.payload(), bits.payload_size()},
          slot_.codec_for(path, Collector::first_index(plan_, shape)).status()};
}

void CudaChunk::write_columns(std::string_view path, std::span<const Column> columns) {
  const RecordFormat format = pipeline_.collector.record_format_of(path);
  const Shape shape = naming(path, 0, [&] { return format.match(columns)[0].shape; });
  Output output = record_output(path, format, shape);
  const PackedBuffers bits = slot_.device_buffer(dense_sizes(output.format, output.shape));
  const MutableBytes room = scratch<std::byte>(cuda::column_scratch_bytes(format, shape.count()));
  naming(path, 0, [&] {
    cuda::pack_columns(column_codecs(path, Collector::first_index(plan_, shape)), format, columns,
                       bits.payload, room);
  });
  slot_.send_back_later(std::move(output), parts_of(bits));
}

}  // namespace narrowcast
