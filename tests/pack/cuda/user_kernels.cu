#include "narrowcast/pack/cuda/tile.cuh"
#include "pack/cuda/user_kernels.h"

namespace narrowcast::test {
namespace {

constexpr int kThreads = 64;

template <class View>
__global__ void read_each(View in, double* out) {
  for (uint64_t i = threadIdx.x; i < in.count(); i += kThreads) out[i] = in[i];
}

// Neighbours go to different warps, so that they race for the words that they share.
template <class View, class T>
__global__ void write_each(const T* in, View out) {
  if (blockIdx.x < out.count()) out.set(blockIdx.x, in[blockIdx.x]);
}

template <class View>
void read(const cuda::PackedView& in, double* out) {
  read_each<<<1, kThreads>>>(View(in), out);
}

template <class View>
void write(const void* in, DType dtype, const cuda::MutablePackedView& out) {
  const auto launch = [&]<class T>(T) {
    write_each<<<out.count() + 1, 1>>>(static_cast<const T*>(in), View(out));
  };
  dtype == DType::kInt32     ? launch(int())
  : dtype == DType::kFloat32 ? launch(float())
                             : launch(double());
}

template <Format kFormat>
Access typed() {
  Access access{"TypedView", kFormat, read<cuda::TypedView<kFormat>>, nullptr};
  if constexpr (!kFormat.is_scaled()) access.write = write<cuda::MutableTypedView<kFormat>>;
  return access;
}

// One warp goes through all tiles.
__global__ void read_tiles(cuda::TileReader<double> in, double* out) {
  __shared__ cuda::TileScratch scratch;
  for (uint64_t first = 0; first < in.count(); first += cuda::kTileValues<double>) {
    double values[cuda::kThreadValues<double>];
    in.load(first, values, scratch);
    for (int k = 0; k < cuda::kThreadValues<double>; ++k) {
      const uint64_t index = first + cuda::tile_position(k);
      if (index < in.count()) out[index] = values[k];
    }
  }
}

__global__ void affine(cuda::TileReader<float> in, cuda::TileWriter<float> out) {
  __shared__ cuda::TileScratch scratch[kThreads / 32];
  const uint64_t first =
      (uint64_t{blockIdx.x} * (kThreads / 32) + cuda::warp()) * cuda::kTileValues<float>;
  if (first >= in.count()) return;
  float values[cuda::kThreadValues<float>];
  in.load(first, values, scratch[cuda::warp()]);
  for (float& value : values) value = 2 * value + 1;
  out.store(first, values, scratch[cuda::warp()]);
}

}  // namespace

std::vector<Access> typed_accesses() {
  return {typed<Format::integer(5, true)>(),
          typed<Format::integer(16, false)>(),
          typed<Format::integer(61, true)>(),
          typed<Format::fixed(12, 4, true, AP_RND)>(),
          typed<Format::fixed(64, 10, false)>(),
          typed<kFloat8E4m3fn>(),
          typed<Format::floating(9, 17)>(),
          typed<Format::e8m0()>(),
          typed<Format::posit(11, 1)>(),
          typed<kFloat4E2m1fn.mx()>(),
          typed<Format::integer(4, true).scaled(Scale::kRow, 0, true)>()};
}

Access plain_access(const Format& format) {
  return {"PackedView", format, read<cuda::PackedView>,
          format.is_scaled() ? nullptr : write<cuda::MutablePackedView>};
}

Access tile_access(const Format& format) {
  const Reader reader = [](const cuda::PackedView& in, double* out) {
    read_tiles<<<1, 32>>>(cuda::TileReader<double>(in), out);
  };
  return {"TileReader", format, reader, nullptr};
}

void affine_by_tiles(const cuda::PackedView& in, const cuda::MutablePackedView& out) {
  affine<<<divide_up(in.count(), kThreads * cuda::kThreadValues<float>), kThreads>>>(
      cuda::TileReader<float>(in), cuda::TileWriter<float>(out));
}

}  // namespace narrowcast::test
