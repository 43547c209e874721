// Dense packing and unpacking, which are one journey from a dense array to another.
#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/kernels/scales.cuh"
#include "narrowcast/pack/cuda/tile/conversion.cuh"

namespace narrowcast::cuda::detail {
namespace {

// Past this, the blocks in flight would leave the L2 cache between their two readings.
constexpr uint64_t kMostFusedBlockBytes = 64 << 10;

template <class Word>
struct DenseArguments {
  DenseBits<Word> from;
  DenseBits<Word> to;
  Interval part;
  Conversion<Word> conversion;

  // The warp takes the tile at `first`, cut off at `end`.
  template <class... Scale>
  NARROWCAST_DEVICE void convert(uint64_t first, uint64_t end, TileScratch& scratch,
                                 const Scale&... scale) const {
    const int length = tile_count<Word>(first, end);
    Lanes<Word> lanes;
    conversion.run(
        first, length, lanes, scratch,
        [&](Lanes<Word>& tops) { from.load(first, length, tops, scratch); }, scale...);
    to.store(first, length, lanes, scratch);
  }
};

// A warp owns one tile, which is a whole number of bytes at both ends.
template <class Word>
__global__ void __launch_bounds__(kThreads, 5) convert_dense(const DenseArguments<Word> job) {
  __shared__ TileScratch scratch[kWarps];
  const uint32_t mine = warp();
  const uint64_t first =
      job.part.begin + (uint64_t{blockIdx.x} * kWarps + mine) * kTileValues<Word>;
  if (first < job.part.end) job.convert(first, job.part.end, scratch[mine]);
}

template <class Word>
struct ScaledArguments {
  DenseArguments<Word> dense;
  ScaleFinder<Word> finder;
  uint64_t blocks;
};

// A thread block chooses the scales of a few blocks, and packs their values while the cache still
// has them. It owns the values of those blocks with both ends moved up to a multiple of 8, which is
// a whole byte. So it may need a scale of the next thread block, and both store the same bits.
template <class Word>
__global__ void __launch_bounds__(kThreads, 4) scale_and_pack(const ScaledArguments<Word> job) {
  __shared__ TileScratch scratch[kWarps];
  const uint32_t mine = warp();
  const ScaleFinder<Word>& finder = job.finder;
  Interval blocks{uint64_t{blockIdx.x} * finder.groups()};
  blocks.end = min(blocks.begin + finder.groups(), job.blocks);
  const uint64_t begin = (finder.start_of(blocks.begin) + 7) / 8 * 8;
  uint64_t end = finder.start_of(blocks.end);
  if (end % 8 != 0) {
    end = min(end + 8 - end % 8, job.dense.part.end);
    blocks.end = finder.grid().block_of(end - 1) + 1;
  }
  finder.choose_all(blocks);
  __syncthreads();
#pragma unroll 1
  for (uint64_t first = begin + mine * kTileValues<Word>; first < end;
       first += kWarps * kTileValues<Word>) {
    job.dense.convert(first, end, scratch[mine]);
  }
}

// For blocks of 16, 32, ... 4096 values, which are read just once. A warp owns one tile. Its
// threads trade the ranges of their quads, so that each has 16 consecutive values' and can join a
// group.
__global__ void __launch_bounds__(kThreads, 4)
    scale_tiles_and_pack(const ScaledArguments<uint32_t> job) {
  using Pair = Scaling<uint32_t>::Pair;
  __shared__ TileScratch scratch[kWarps];
  const uint32_t mine = warp();
  const uint64_t first = (uint64_t{blockIdx.x} * kWarps + mine) * kTileValues<float>;
  if (first >= job.dense.part.end) return;
  job.dense.convert(first, job.dense.part.end, scratch[mine], [&](Lanes<uint32_t>& values) {
    Range<float>* quads = scratch[mine].as<Range<float>>();
#pragma unroll
    for (int k = 0; k < kThreadValues<float>; k += 4) {
      const auto of = [&](int j) {
        return Range<float>{bits_as<float>(values[j]), bits_as<float>(values[j])};
      };
      Range<float> quad = of(k);
#pragma unroll
      for (int j = 1; j < 4; ++j) quad.include(of(k + j));
      quads[tile_position(k) / 4] = quad;
    }
    __syncwarp();
    auto four = scratch[mine].as<Vector<Range<float>, 4>>()[lane()];
#pragma unroll
    for (int j = 1; j < 4; ++j) four.items[0].include(four.items[j]);
    const Range<float> range = job.finder.reduce(four.items[0]);

    const uint64_t block = job.finder.block_of_group(uint64_t{blockIdx.x} * job.finder.groups());
    const uint64_t length = job.finder.grid().block;
    BlockScale chosen;
    if (block < job.blocks)
      chosen = job.finder.choose(block, range, {block * length, (block + 1) * length});
    const Scaling<uint32_t>& scaling = job.dense.conversion.scaling();
    const Pair pair = scaling.prepare(chosen);
    __syncwarp();
    return scaling.run<4>(values, [&](int k) {
      const int holder = tile_position(k) / kThreadValues<float>;
      return Pair{__shfl_sync(kWholeWarp, pair.scale, holder),
                  __shfl_sync(kWholeWarp, pair.offset, holder)};
    });
  });
}

template <class Word>
DenseBits<Word> bits_of(const PackedView& view) {
  return {view.payload(), view.count(), view.format().width, view.first_bit()};
}

template <class Word>
DenseArguments<Word> arguments_of(const PackJob& job, const Interval& part, const Call& call) {
  const Route route = job.route();
  return {{job.values, job.packed.count(), route.from.width},
          bits_of<Word>(job.packed),
          part,
          {route, job.packed, call.status}};
}

template <class Word>
DenseArguments<Word> arguments_of(const UnpackJob& job, const Interval& part, const Call& call) {
  const Route route = job.route();
  return {bits_of<Word>(job.packed),
          {job.values, job.packed.count(), route.to.width},
          part,
          {route, job.packed, call.status}};
}

template <class Job>
void launch_dense(const Job& job, const Interval& part, const Call& call, const char* operation) {
  with_word(job.route(), [&]<class Word>(Word) {
    launch(convert_dense<Word>, divide_up(part.end - part.begin, kWarps * kTileValues<Word>),
           arguments_of<Word>(job, part, call), call, operation);
  });
}

}  // namespace

void pack_dense(const PackJob& job, const Interval& part, const Call& call) {
  launch_dense(job, part, call, "packing");
}

void unpack_dense(const UnpackJob& job, const Interval& part, const Call& call) {
  launch_dense(job, part, call, "unpacking");
}

void scale_and_pack_dense(const PackJob& job, const Call& call) {
  const BlockGrid& grid = job.packed.grid();
  const Interval all{0, job.packed.count()};
  if (grid.block * size_of(job.dtype) > kMostFusedBlockBytes) {
    choose_scales(job, call);
    return pack_dense(job, all, call);
  }
  with_word(job.route(), [&]<class Word>(Word) {
    const ScaledArguments<Word> arguments{
        arguments_of<Word>(job, all, call), {job, call.status}, grid.blocks_in(0, all.end)};
    auto kernel = scale_and_pack<Word>;
    if constexpr (sizeof(Word) == 4) {
      if (arguments.finder.groups_are_blocks()) kernel = scale_tiles_and_pack;
    }
    launch(kernel, divide_up(arguments.blocks, arguments.finder.groups()), arguments, call,
           "packing");
  });
}

}  // namespace narrowcast::cuda::detail
