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

void loop_back_on_cpu(CpuChunk& chunk) {
  return_other_fields(chunk);
  for (const std::string_view path : chunk.arrays()) {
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
void loop_back_on_cuda(CudaChunk& chunk) {
  return_other_fields(chunk);
  for (const std::string_view path : chunk.arrays()) {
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
