// Varints. Where a varint lies depends on all that come before it, so each direction takes three
// launches: warps measure their segments, one thread block sums the measures, and the warps
// convert.
#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/tile/conversion.cuh"
#include "narrowcast/pack/varint.h"

namespace narrowcast::cuda::detail {
namespace {

struct Segment {
  uint64_t begin;
  uint64_t end;
  uint64_t* sum;
  uint32_t warp;  // in its thread block
};

// An extent cut into segments of a whole number of steps, one for each warp.
struct Segments {
  uint64_t extent;
  uint64_t length;
  uint64_t* sums;  // each segment's measure, then the sum of those before it; last, the total

  Segments(uint64_t extent, uint64_t step, const Call& call)
      : extent(extent),
        length(std::max<uint64_t>(divide_up(extent, step * kMaxSegments), 1) * step),
        sums(call.workspace->segments) {}

  NARROWCAST_HD uint64_t count() const { return divide_up(extent, length); }
  uint64_t thread_blocks() const { return divide_up(count(), kWarps); }

  // The warp's own. All 32 threads call this together.
  NARROWCAST_DEVICE Segment mine() const {
    const uint32_t in_block = warp();
    const uint32_t number = blockIdx.x * kWarps + in_block;
    return {number * length, min((number + 1) * length, extent), sums + number, in_block};
  }

  NARROWCAST_DEVICE uint64_t total() const { return sums[kMaxSegments]; }
};

// The sum over this lane and those below it.
template <class T>
NARROWCAST_DEVICE T running_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = __shfl_up_sync(kWholeWarp, value, distance);
    if (lane() >= distance) value += below;
  }
  return value;
}

template <class T>
NARROWCAST_DEVICE T of_last_lane(T value) {
  return __shfl_sync(kWholeWarp, value, kWarpSize - 1);
}

NARROWCAST_DEVICE void store_measure(const Segment& segment, uint64_t share) {
  const uint64_t measure = running_sum(share);
  if (lane() == kWarpSize - 1) *segment.sum = measure;
}

struct SumArguments {
  Segments segments;
  uint64_t* total;
};

// One thread block of 32 warps, each of which owns a run of the sums.
__global__ void __launch_bounds__(kWarpSize* kWarpSize) sum_segments(const SumArguments job) {
  constexpr int kRounds = kMaxSegments / kWarpSize / kWarpSize;
  __shared__ uint64_t warp_totals[kWarpSize];
  const int mine = warp();
  const int first = mine * kRounds * kWarpSize + lane();
  const int count = job.segments.count();
  uint64_t sums[kRounds];
#pragma unroll
  for (int i = 0; i < kRounds; ++i) {
    sums[i] = first + i * kWarpSize < count ? job.segments.sums[first + i * kWarpSize] : 0;
  }
  uint64_t total = 0;
#pragma unroll
  for (uint64_t& sum : sums) {
    const uint64_t through = total + running_sum(sum);
    sum = through - sum;
    total = of_last_lane(through);
  }
  if (lane() == 0) warp_totals[mine] = total;
  __syncthreads();
  const uint64_t through = __shfl_sync(kWholeWarp, running_sum(warp_totals[lane()]), mine);
#pragma unroll
  for (int i = 0; i < kRounds; ++i) {
    job.segments.sums[first + i * kWarpSize] = through - total + sums[i];
  }
  if (threadIdx.x == blockDim.x - 1) *job.total = job.segments.sums[kMaxSegments] = through;
}

void launch_sum(const Segments& segments, uint64_t* total, const Call& call) {
  launch(sum_segments, 1, SumArguments{segments, total}, call, "counting varints",
         kWarpSize * kWarpSize);
}

// code_to_varint() and varint_to_code(), at the width of a lane and without branches.
template <class Word>
class Zigzag {
 public:
  explicit Zigzag(const Format& format)
      : mask_(static_cast<Word>(format.code_mask())),
        spare_(WordTraits<Word>::kBits - format.width),
        is_signed_(format.is_signed_linear() ? 1 : 0) {}

  NARROWCAST_DEVICE Word mask() const { return mask_; }

  NARROWCAST_DEVICE Word to_varint(Word code) const {
    const Word negative = one_lane::spread_sign<Word>(code << spare_) & (0 - is_signed_);
    return (code << is_signed_ ^ negative) & mask_;
  }

  NARROWCAST_DEVICE Word to_top(Word varint) const {
    return (varint >> is_signed_ ^ (0 - (varint & is_signed_))) << spare_;
  }

 private:
  Word mask_;
  int spare_;
  Word is_signed_;
};

template <class Word>
struct WriteArguments {
  DenseBits<Word> from;
  Conversion<Word> conversion;
  Zigzag<Word> zigzag;
  Segments segments;  // of values
  std::byte* payload;
  uint64_t capacity;
  bool only_measures;
};

// Copies `size` bytes between addresses that are equally far from a multiple of 16.
NARROWCAST_DEVICE void copy_out(const std::byte* from, std::byte* to, int size) {
  const int head = min(size, static_cast<int>(-misalignment(to, 16) & 15));
  const int tail = size - (size - head) % 16;
#pragma unroll 1
  for (int i = head + 16 * lane(); i < tail; i += 16 * kWarpSize) {
    *reinterpret_cast<uint4*>(to + i) = *reinterpret_cast<const uint4*>(from + i);
  }
  const int edge = lane() < head ? lane() : tail + lane() - head;
  if (edge < size) to[edge] = from[edge];
}

// A warp owns a segment of the values, and the bytes of their varints.
template <class Word>
__global__ void __launch_bounds__(kThreads, 4) encode_varints(const WriteArguments<Word> job) {
  union Scratch {
    TileScratch tile;
    std::byte varints[kTileValues<Word> * varint_size(~Word{0}) + 16];
  };
  __shared__ Scratch scratches[kWarps];
  const Segments& segments = job.segments;
  const Segment mine = segments.mine();
  Scratch& scratch = scratches[mine.warp];
  if (mine.begin >= mine.end) return;
  if (!job.only_measures && segments.total() > job.capacity) {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    return report(job.conversion.status(), {.problem = Problem::kShortBuffer,
                                            .index = segments.extent,
                                            .expected = segments.total(),
                                            .found = job.capacity});
  }

  uint64_t offset = job.only_measures ? 0 : mine.sum[0];
#pragma unroll 1
  for (uint64_t first = mine.begin; first < mine.end; first += kTileValues<Word>) {
    const int count = tile_count<Word>(first, segments.extent);
    Lanes<Word> lanes;
    job.conversion.run(first, count, lanes, scratch.tile,
                       [&](Lanes<Word>& tops) { job.from.load(first, count, tops, scratch.tile); });
    int quad_sizes[kThreadValues<Word> / 4] = {};
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; ++k) {
      lanes[k] = job.zigzag.to_varint(lanes[k]);
      if (tile_position(k) < count) quad_sizes[k / 4] += varint_size(lanes[k]);
    }
    if (job.only_measures) {
#pragma unroll
      for (const int size : quad_sizes) offset += size;
      continue;
    }

    std::byte* const staged = scratch.varints + misalignment(job.payload + offset, 16);
    int size = 0;
#pragma unroll
    for (int k = 0; k < kThreadValues<Word>; k += 4) {
      const int through = size + running_sum(quad_sizes[k / 4]);
      std::byte* out = staged + through - quad_sizes[k / 4];
#pragma unroll
      for (int j = k; j < k + 4; ++j) {
        if (tile_position(j) < count) out = write_varint(lanes[j], out);
      }
      size = of_last_lane(through);
    }
    __syncwarp();
    copy_out(staged, job.payload + offset, size);
    __syncwarp();
    offset += size;
  }
  if (job.only_measures) store_measure(mine, offset);
}

// The payload in aligned pieces of 16 bytes. A varint starts after each byte that is marked: one
// that ends a varint and not the payload, or the one before the payload. Finding varints by their
// starts lets a thread judge a bad one alone.
class VarintBytes {
 public:
  // A warp's step. Its last lane only looks ahead, for the varints that reach past the others.
  static constexpr int kStep = 16 * (kWarpSize - 1);

  explicit VarintBytes(const PackedView& view)
      : begin_((reinterpret_cast<uintptr_t>(view.payload()) - 1) % 16 + 1),
        end_(begin_ + view.payload_size()),
        base_(reinterpret_cast<uintptr_t>(view.payload()) - begin_) {}

  NARROWCAST_HD uint64_t begin() const { return begin_; }
  NARROWCAST_HD uint64_t end() const { return end_; }

  // Bytes outside the payload read as if a varint went on, but for the one before it.
  NARROWCAST_DEVICE uint4 load(uint64_t position) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(base_ + position);
    if (position >= begin_ && position + 16 <= end_) return *reinterpret_cast<const uint4*>(bytes);
    uint4 piece{};
#pragma unroll 1
    for (int i = 0; i < 16; ++i) {
      const bool inside = position + i >= begin_ && position + i < end_;
      const uint32_t byte = inside ? bytes[i] : position + i + 1 == begin_ ? 0 : 0x80;
      piece = {__funnelshift_r(piece.x, piece.y, 8), __funnelshift_r(piece.y, piece.z, 8),
               __funnelshift_r(piece.z, piece.w, 8), __funnelshift_r(piece.w, byte, 8)};
    }
    return piece;
  }

  // One bit for each byte of the piece at `position`.
  NARROWCAST_DEVICE uint32_t marks(const uint4& piece, uint64_t position) const {
    const auto ends = [](uint32_t word) { return (~word & 0x80808080) * 0x00204081 >> 28; };
    const uint32_t all =
        ends(piece.x) | ends(piece.y) << 4 | ends(piece.z) << 8 | ends(piece.w) << 12;
    return end_ - 1 - position < 16 ? all & ~(1U << (end_ - 1 - position)) : all;
  }

 private:
  uint64_t begin_;  // positions count from base_
  uint64_t end_;
  uintptr_t base_;
};

struct CountArguments {
  VarintBytes bytes;
  Segments segments;  // of positions
};

__global__ void __launch_bounds__(kThreads) count_starts(const CountArguments job) {
  const Segment mine = job.segments.mine();
  if (mine.begin >= mine.end) return;
  uint64_t count = 0;
#pragma unroll 2
  for (uint64_t at = mine.begin + 16 * lane(); at < mine.end; at += 16 * kWarpSize) {
    count += __popc(job.bytes.marks(job.bytes.load(at), at));
  }
  store_measure(mine, count);
}

template <class Word>
struct ReadArguments {
  VarintBytes bytes;
  Segments segments;  // of positions
  Zigzag<Word> zigzag;
  Conversion<Word> conversion;
  DenseBits<Word> to;
  uint64_t count;
  Format format;
};

// A warp's shared memory.
template <class Word>
struct ReadScratch {
  TileScratch tile;
  Vector<Word, 4> tops[kTileValues<Word> / 4];  // the tile that is being filled
  uint4 pieces[kWarpSize];
  uint16_t starts[VarintBytes::kStep];  // within `pieces`
};

// The varint of value `index`, from byte `start` of the `pieces` at `position`; 0 if it is bad.
template <class Word>
NARROWCAST_DEVICE Word read_checked(const ReadArguments<Word>& job, const uint4* pieces,
                                    uint64_t position, int start, uint64_t index) {
  const uint32_t* words = reinterpret_cast<const uint32_t*>(pieces) + start / 4;
  const uint32_t window = __funnelshift_r(words[0], words[1], 8 * start);
  const uint32_t ends = ~window & 0x80808080;
  if (ends != 0) {
    const uint32_t bytes = window & (ends ^ (ends - 1));
    const uint32_t pairs = (bytes & 0x007f007f) | (bytes >> 1 & 0x3f803f80);
    const uint32_t varint = (pairs & 0x3fff) | pairs >> 16 << 14;
    if (varint <= job.zigzag.mask()) return varint;
  }
  const std::byte* in = reinterpret_cast<const std::byte*>(pieces) + start;
  uint64_t varint = 0;
  const bool is_whole = read_varint(in, in + kMaxVarintBytes, varint) != nullptr;
  if (is_whole && varint <= job.zigzag.mask()) return static_cast<Word>(varint);
  const uint64_t at = position + start;
  Finding finding{.problem = Problem::kBadVarint,
                  .index = index,
                  .format = job.format,
                  .byte_offset = at - job.bytes.begin(),
                  .found = min(job.bytes.end() - at, kMaxVarintBytes)};
  memcpy(finding.bytes, in, kMaxVarintBytes);
  report(job.conversion.status(), finding);
  return 0;
}

// A warp owns the values whose marks lie in its segment. It gathers them into tiles that end at
// multiples of a tile's length, so that all but its first and last are stored as whole vectors.
template <class Word>
__global__ void __launch_bounds__(kThreads, 4) decode_varints(const ReadArguments<Word> job) {
  constexpr int kTile = kTileValues<Word>;
  __shared__ ReadScratch<Word> scratches[kWarps];
  const Segments& segments = job.segments;
  const Segment mine = segments.mine();
  ReadScratch<Word>& scratch = scratches[mine.warp];
  if (mine.begin >= mine.end) return;
  const auto report_count = [&](Problem problem, uint64_t index, uint64_t position) {
    report(job.conversion.status(), {.problem = problem,
                                     .index = index,
                                     .byte_offset = position - job.bytes.begin(),
                                     .expected = job.count});
  };
  if (blockIdx.x == 0 && threadIdx.x == 0 && segments.total() < job.count) {
    report_count(Problem::kTooFewVarints, segments.total(), job.bytes.end());
  }

  uint64_t first = mine.sum[0];
  const uint64_t end = mine.sum[1];
  uint64_t position = mine.begin - VarintBytes::kStep;
  uint4 ahead = job.bytes.load(mine.begin + 16 * lane());
  int taken = 0;  // of the `found` starts of this step
  int found = 0;
  const auto step = [&] {
    position += VarintBytes::kStep;
    const uint64_t at = position + 16 * lane();
    uint32_t marks = lane() < kWarpSize - 1 ? job.bytes.marks(ahead, at) : 0;
    scratch.pieces[lane()] = ahead;
    if (position + VarintBytes::kStep < mine.end) {
      ahead = job.bytes.load(at + VarintBytes::kStep);
    }
    const int through = running_sum(__popc(marks));
#pragma unroll 1
    for (uint16_t* start = scratch.starts + through; marks != 0;) {
      const int highest = 31 - __clz(marks);
      *--start = 16 * lane() + highest + 1;
      marks ^= 1U << highest;
    }
    taken = 0;
    found = of_last_lane(through);
    __syncwarp();
  };

  auto* tops = reinterpret_cast<Word*>(scratch.tops);
#pragma unroll 1
  while (first < min(end, job.count + 1)) {
    const int wanted = min(min(end, job.count + 1) - first, kTile - first % kTile);
    const int count = min(uint64_t(wanted), job.count - first);
#pragma unroll 1
    for (int filled = 0; filled < wanted;) {
      if (taken == found) step();
      const int take = min(wanted - filled, found - taken);
#pragma unroll 1
      for (int i = filled + lane(); i < filled + take; i += kWarpSize) {
        const int start = scratch.starts[i - filled + taken];
        if (i == count) {
          report_count(Problem::kTooManyVarints, job.count, position + start);
        } else {
          tops[i] =
              job.zigzag.to_top(read_checked(job, scratch.pieces, position, start, first + i));
        }
      }
      filled += take;
      taken += take;
      __syncwarp();
    }
    if (count == 0) break;
#pragma unroll 1
    for (int i = count + lane(); i < kTile; i += kWarpSize) tops[i] = tops[0];  // fails no sooner
    __syncwarp();

    Lanes<Word> lanes;
    job.conversion.run(first, count, lanes, scratch.tile, [&](Lanes<Word>& loaded) {
#pragma unroll
      for (int k = 0; k < kThreadValues<Word>; k += 4) {
        const Vector<Word, 4> quad = scratch.tops[tile_position(k) / 4];
#pragma unroll
        for (int j = 0; j < 4; ++j) loaded[k + j] = quad.items[j];
      }
    });
    job.to.store(first, count, lanes, scratch.tile);
    __syncwarp();
    first += wanted;
  }
}

void launch_encoder(const PackJob& job, bool only_measures, const Call& call) {
  const Route route = job.route();
  const PackedView& packed = job.packed;
  with_word(route, [&]<class Word>(Word) {
    const WriteArguments<Word> arguments{{job.values, packed.count(), route.from.width},
                                         {route, packed, call.status},
                                         Zigzag<Word>(route.to),
                                         {packed.count(), kTileValues<Word>, call},
                                         const_cast<std::byte*>(packed.payload()),
                                         packed.payload_size(),
                                         only_measures};
    launch(encode_varints<Word>, arguments.segments.thread_blocks(), arguments, call,
           "packing varints");
    if (only_measures) launch_sum(arguments.segments, &call.workspace->outcome.varint_bytes, call);
  });
}

}  // namespace

void measure_varints(const PackJob& job, const Call& call) {
  if (job.packed.format().is_scaled()) choose_scales(job, call);
  launch_encoder(job, true, call);
}

void write_varints(const PackJob& job, const Call& call) { launch_encoder(job, false, call); }

void unpack_varints(const UnpackJob& job, const Call& call) {
  const Route route = job.route();
  const VarintBytes bytes(job.packed);
  const Segments segments(bytes.end(), VarintBytes::kStep, call);
  launch(count_starts, segments.thread_blocks(), CountArguments{bytes, segments}, call,
         "counting varints");
  launch_sum(segments, segments.sums + kMaxSegments, call);
  with_word(route, [&]<class Word>(Word) {
    const uint64_t count = job.packed.count();
    const ReadArguments<Word> arguments{bytes,
                                        segments,
                                        Zigzag<Word>(route.from),
                                        {route, job.packed, call.status},
                                        {job.values, count, route.to.width},
                                        count,
                                        job.packed.format()};
    launch(decode_varints<Word>, segments.thread_blocks(), arguments, call, "unpacking varints");
  });
}

}  // namespace narrowcast::cuda::detail
