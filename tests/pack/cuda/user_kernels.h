// Kernels such as users write, behind launchers that a plain C++ test can call.
#pragma once

#include <vector>

#include "narrowcast/pack/cuda/packed_view.h"

namespace narrowcast::test {

// out[i] = in[i]
using Reader = void (*)(const cuda::PackedView& in, double* out);
using Writer = void (*)(const void* in, DType dtype, const cuda::MutablePackedView& out);

// One way for a kernel to reach values of `format`. Writers take int32, float32 and float64.
struct Access {
  const char* name;
  Format format;
  Reader read;
  Writer write;  // null if the format is scaled
};

// Through TypedView, for the formats that were compiled in.
std::vector<Access> typed_accesses();
// Through PackedView and through tiles, for any format.
Access plain_access(const Format& format);
Access tile_access(const Format& format);

// out[i] = 2 * in[i] + 1, from packed to packed in tiles of float32.
void affine_by_tiles(const cuda::PackedView& in, const cuda::MutablePackedView& out);

}  // namespace narrowcast::test
