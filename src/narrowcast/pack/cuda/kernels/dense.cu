// Dense packing and unpacking, which are one journey from a dense array to another, by tiles.
#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/tile/conversion.cuh"

namespace narrowcast::cuda::detail {
namespace {

template <class Word>
struct DenseArguments {
  DenseBits<Word> from;
  DenseBits<Word> to;
  Interval part;
  Conversion<Word> conversion;
};

// A warp owns one tile, which is a whole number of bytes at both ends.
template <class Word>
__global__ void __launch_bounds__(kThreads, 5) convert_dense(const DenseArguments<Word> job) {
  __shared__ TileScratch scratch[kWarps];
  const uint32_t mine = warp();
  const uint64_t first =
      job.part.begin + (uint64_t{blockIdx.x} * kWarps + mine) * kTileValues<Word>;
  if (first >= job.part.end) return;
  const int length = tile_count<Word>(first, job.part.end);
  Lanes<Word> lanes;
  job.conversion.run(first, length, lanes, scratch[mine],
                     [&](Lanes<Word>& tops) { job.from.load(first, length, tops, scratch[mine]); });
  job.to.store(first, length, lanes, scratch[mine]);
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
  if (!try_pack_strips(job, part, call)) launch_dense(job, part, call, "packing");
}

void unpack_dense(const UnpackJob& job, const Interval& part, const Call& call) {
  if (!try_unpack_strips(job, part, call)) launch_dense(job, part, call, "unpacking");
}

}  // namespace narrowcast::cuda::detail
