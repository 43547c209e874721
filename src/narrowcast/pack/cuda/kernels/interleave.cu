#include "narrowcast/pack/cuda/kernels/interleave.h"

#include <algorithm>

#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/records_view.h"

namespace narrowcast::cuda::detail {
namespace {

constexpr int kMostColumns = 64;  // in one launch
constexpr int kTileBits = 1 << 17;
constexpr int kMostTileRecords = 8 * kThreads;

struct InterleaveArguments {
  BitColumn columns[kMostColumns];
  int column_count;
  int offset;  // of the first column in the record; an earlier launch wrote the bits below
  int width;
  int tile_records;  // a multiple of 32, so that a tile is whole words
  uint64_t count;
  std::byte* out;
};

// A thread block gathers a tile in shared memory, and writes it in order.
__global__ void __launch_bounds__(kThreads)
    interleave_tiles(const __grid_constant__ InterleaveArguments job) {
  __shared__ uint32_t tile[kTileBits / 32];
  auto* const tile_bytes = reinterpret_cast<std::byte*>(tile);
  const uint64_t first = uint64_t{blockIdx.x} * job.tile_records;
  const int records = static_cast<int>(min(job.count - first, uint64_t(job.tile_records)));
  const int size = static_cast<int>(dense_bytes(records, job.width));
  std::byte* const out = job.out + first * job.width / 8;

  for (int i = threadIdx.x; 4 * i < size; i += kThreads) tile[i] = 0;
  __syncthreads();
  if (job.offset != 0) {
    for (int i = threadIdx.x; i < size; i += kThreads) tile_bytes[i] = out[i];
    __syncthreads();
  }

  for (int index = 0, offset = job.offset; index < job.column_count; ++index) {
    const BitColumn column = job.columns[index];
    const BitPlace start(column.data, column.offset + first * column.stride);
#pragma unroll 4
    for (int i = threadIdx.x; i < records; i += kThreads) {
      const uint64_t code = load_code(start.after(i * column.stride), column.width);
      const uint32_t bit = i * job.width + offset;
      const uint32_t skip = bit % 32;
      atomicOr(&tile[bit / 32], static_cast<uint32_t>(code << skip));
      const uint64_t rest = code >> 1 >> (31 - skip);
      if (static_cast<uint32_t>(rest) != 0)
        atomicOr(&tile[bit / 32 + 1], static_cast<uint32_t>(rest));
      if (rest >> 32 != 0) atomicOr(&tile[bit / 32 + 2], static_cast<uint32_t>(rest >> 32));
    }
    offset += column.width;
  }
  __syncthreads();

  const int words = misalignment(out, 4) == 0 ? size / 4 : 0;
  for (int i = threadIdx.x; i < words; i += kThreads) reinterpret_cast<uint32_t*>(out)[i] = tile[i];
  for (int i = 4 * words + threadIdx.x; i < size; i += kThreads) out[i] = tile_bytes[i];
}

}  // namespace

void interleave(std::span<const BitColumn> columns, uint64_t count, std::byte* out, Stream stream) {
  InterleaveArguments job{};
  job.count = count;
  job.out = out;
  for (const BitColumn& column : columns) job.width += column.width;
  job.tile_records = std::min(kMostTileRecords, kTileBits / job.width / 32 * 32);
  while (!columns.empty()) {
    const auto batch = columns.first(std::min<size_t>(columns.size(), kMostColumns));
    std::copy(batch.begin(), batch.end(), job.columns);
    job.column_count = static_cast<int>(batch.size());
    launch(interleave_tiles, divide_up(count, job.tile_records), job, {stream}, "interleaving");
    for (const BitColumn& column : batch) job.offset += column.width;
    columns = columns.subspan(batch.size());
  }
}

}  // namespace narrowcast::cuda::detail
