// The accelerator that returns its input. Arrays go from packed to codes and back: through values,
// a NaN's bits or a block's scale could change.
#include "narrowcast/link/accelerator.h"
#include "narrowcast/link/cpu/chunk.h"
#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"

#ifdef NARROWCAST_HAS_CUDA
#include "narrowcast/link/cuda/chunk.h"
#endif

namespace narrowcast {
namespace {

using namespace link;

// Without the arrays, so that one which the device lost is seen to be missing.
void return_other_fields(Chunk& chunk) {
  if (chunk.index() != 0) return;
  chunk.update_output([&](Message& output) {
    output = chunk.message();
    for_each_array(chunk.message(),
                   [&](const std::string& path, const Message&, const Field& field) {
                     owner_of(output, path).clear(field);
                   });
  });
}

// A column of codes for each member, in memory that allocate(size) gives.
struct CodeColumns {
  template <class Allocate>
  CodeColumns(const Chunk& chunk, std::string_view path, const Allocate& allocate)
      : format(chunk.record_format(path).as_codes()), count(chunk.shape(path).count()) {
    for (const RecordFormat::Member& member : format.members) {
      const DType dtype = code_dtype(member.format);
      std::byte* const codes = allocate(count * size_of(dtype));
      room.push_back({member.name, {codes, dtype, count}});
      filled.push_back({member.name, {codes, dtype, count}});
    }
  }

  RecordFormat format;
  uint64_t count;
  std::vector<MutableColumn> room;
  std::vector<Column> filled;
};

void loop_records_back(CpuChunk& chunk, std::string_view path) {
  std::vector<std::shared_ptr<std::byte[]>> memory;
  const auto allocate = [&](size_t size) {
    return memory.emplace_back(allocate_bytes(size)).get();
  };
  const CodeColumns codes(chunk, path, allocate);
  const PackedView bits = chunk.input(path);
  unpack_columns(codes.format, bits.payload(), codes.count, codes.room);
  const MutableBytes payload(allocate(bits.payload().size()), bits.payload().size());
  pack_columns(codes.format, codes.filled, payload);
  chunk.write(path, PackedView(bits.format(), bits.shape(), {.payload = payload}));
}

void loop_back_on_cpu(CpuChunk& chunk) {
  return_other_fields(chunk);
  for (const std::string_view path : chunk.arrays()) {
    if (chunk.is_records(path)) {
      loop_records_back(chunk, path);
      continue;
    }
    const PackedView array = chunk.input(path);
    const Format format = code_format(array.format());
    const DType dtype = code_dtype(format);
    const auto codes = allocate_bytes(array.count() * size_of(dtype));
    PackedView(format, array.count(), {.payload = array.payload()})
        .unpack({codes.get(), dtype, array.count()});
    const PackedArray packed = pack({codes.get(), dtype, array.count()}, format);

    PackedParts parts = array.parts();
    parts.payload = packed.payload();
    chunk.write(path, PackedView(array.format(), array.shape(), parts));
  }
}

#ifdef NARROWCAST_HAS_CUDA
void loop_records_back(CudaChunk& chunk, std::string_view path) {
  const CodeColumns codes(chunk, path,
                          [&](size_t size) { return chunk.scratch<std::byte>(size).data(); });
  const MutableBytes scratch =
      chunk.scratch<std::byte>(cuda::column_scratch_bytes(codes.format, codes.count));
  cuda::unpack_columns(chunk.codec(), codes.format, chunk.records(path), codes.room, scratch);
  const cuda::MutableRecordsView out = chunk.output_records(path, chunk.shape(path));
  cuda::pack_columns(chunk.codec(), codes.format, codes.filled, {out.payload(), out.payload_size()},
                     scratch);
}

void loop_back_on_cuda(CudaChunk& chunk) {
  return_other_fields(chunk);
  for (const std::string_view path : chunk.arrays()) {
    if (chunk.is_records(path)) {
      loop_records_back(chunk, path);
      continue;
    }
    const cuda::PackedView array = chunk.input(path);
    const Format format = code_format(array.format());
    const DType dtype = code_dtype(format);
    std::byte* const codes = chunk.scratch<std::byte>(array.count() * size_of(dtype)).data();
    PackedParts parts = array.parts();
    chunk.codec().unpack({format, array.count(), {.payload = parts.payload}},
                         {codes, dtype, array.count()});
    const MutableBytes payload = chunk.scratch<std::byte>(parts.payload.size());
    chunk.codec().pack_into({codes, dtype, array.count()}, format, {payload});

    parts.payload = payload;
    const Shape shape = chunk.shape(path);
    chunk.write(path, {array.format(), shape, parts}, shape);
  }
}
#endif

}  // namespace

Accelerator loopback(const Layout& layout) {
  Accelerator accelerator{
      .input = &layout, .output = &layout, .cut = Cut::kEachArray, .cpu = loop_back_on_cpu};
#ifdef NARROWCAST_HAS_CUDA
  accelerator.cuda = loop_back_on_cuda;
#endif
  return accelerator;
}

}  // namespace narrowcast
