// Chooses scales ahead of packing: for varints, and for blocks that do not suit strips.
#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/kernels/scales.cuh"

namespace narrowcast::cuda::detail {
namespace {

constexpr uint64_t kLeastPart = 16384;  // values
constexpr uint64_t kMostParts = 2048;   // in all blocks together

template <class Word>
using RangeOf = Range<typename WordTraits<Word>::Real>;

template <class Word>
struct ScaleArguments {
  ScaleFinder<Word> finder;
  uint64_t blocks;
  uint32_t parts;  // of each block
  RangeOf<Word>* ranges;

  NARROWCAST_DEVICE uint32_t block() const { return blockIdx.x / parts; }

  NARROWCAST_DEVICE Interval part() const {
    const uint64_t begin = finder.start_of(block());
    const uint64_t length = finder.start_of(block() + 1) - begin;
    const uint64_t step = divide_up(length, parts * kThreads) * kThreads;
    const uint64_t offset = blockIdx.x % parts * step;
    return {begin + min(offset, length), begin + min(offset + step, length)};
  }
};

template <class Word>
__global__ void __launch_bounds__(kThreads) choose_whole(const ScaleArguments<Word> job) {
  job.finder.choose_all(uint64_t{blockIdx.x} * job.finder.groups(), job.blocks);
}

// A thread block owns one part of a block, and the entry of `ranges` for it.
template <class Word>
__global__ void __launch_bounds__(kThreads) scan_parts(const ScaleArguments<Word> job) {
  const RangeOf<Word> range = job.finder.reduce(job.finder.scan(job.part()));
  if (threadIdx.x == 0) job.ranges[blockIdx.x] = range;
}

// Every part of a block stores the same scale, so that each can look for a fault's cause in itself.
template <class Word>
__global__ void __launch_bounds__(kThreads) choose_from_parts(const ScaleArguments<Word> job) {
  RangeOf<Word> range;
  for (uint32_t i = threadIdx.x; i < job.parts; i += kThreads) {
    range.include(job.ranges[job.block() * job.parts + i]);
  }
  job.finder.choose(job.block(), job.finder.reduce(range), job.part());
}

}  // namespace

void choose_scales(const PackJob& job, const Call& call) {
  const BlockGrid& grid = job.packed.grid();
  const uint64_t blocks = grid.blocks_in(0, job.packed.count());
  if (blocks == 0) return;
  const uint64_t parts = std::min(grid.block / kLeastPart, kMostParts / blocks);
  with_word(job.route(), [&]<class Word>(Word) {
    static_assert(kMostParts * sizeof(RangeOf<Word>) <= sizeof call.workspace->segments);
    const ScaleArguments<Word> arguments{
        ScaleFinder<Word>(job, call.status, 2 * kThreadValues<Word>), blocks,
        static_cast<uint32_t>(parts), reinterpret_cast<RangeOf<Word>*>(call.workspace->segments)};
    const auto run = [&](auto kernel, uint64_t size) {
      launch(kernel, size, arguments, call, "choosing scales");
    };
    if (parts <= 1) return run(choose_whole<Word>, divide_up(blocks, arguments.finder.groups()));
    run(scan_parts<Word>, blocks * parts);
    run(choose_from_parts<Word>, blocks * parts);
  });
}

}  // namespace narrowcast::cuda::detail
