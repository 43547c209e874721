// Dense packing and unpacking by strips, for the arrays that allow it. dense.cu takes the others.
#include <algorithm>
#include <optional>

#include "narrowcast/pack/cuda/kernels/launch.cuh"
#include "narrowcast/pack/cuda/kernels/strip_scales.cuh"
#include "narrowcast/pack/cuda/tile/conversion.cuh"
#include "narrowcast/pack/cuda/tile/strip.cuh"

namespace narrowcast::cuda::detail {
namespace {

using Pair = Scaling<uint32_t>::Pair;

// Where a strip gets its scales: one or two stored ones, or from its own values.
enum class Scales : uint32_t { kNone, kOne, kTwo, kChosen };

struct StripArguments {
  StripBits from;
  StripBits to;
  uint32_t first_band;
  uint32_t end_band;
  uint64_t count;
  Scales scales;
  Conversion<uint32_t> conversion;
  union {
    bool none;
    StripScaler scaler;  // for Scales::kChosen
  };

  NARROWCAST_DEVICE uint32_t band(uint32_t warp) const {
    return first_band + blockIdx.x * kWarps + warp;
  }
};

// A thread owns one strip, and a warp the bytes of its band. If scales are chosen here, a block is
// half a strip or the strips of one group of threads, and is read just once.
__global__ void __launch_bounds__(kThreads, 4) convert_strips(const StripArguments job) {
  __shared__ BandScratch scratches[kWarps];
  const uint32_t mine = warp();
  const uint32_t band = job.band(mine);
  if (band >= job.end_band) return;
  BandScratch& scratch = scratches[mine];
  const Conversion<uint32_t>& conversion = job.conversion;
  const uint64_t first = uint64_t{band} * kBandValues + lane() * kStripValues;
  const Scaling<uint32_t>& scaling = conversion.scaling();

  job.from.start_staging(band, scratch);
  Pair pairs[2] = {{1, 0}, {1, 0}};
  int split = kStripValues;  // where the second of Scales::kTwo begins
  if (job.scales == Scales::kOne && first < job.count) {
    pairs[0] = pairs[1] = scaling.prepare(conversion.scales().at(first));
  } else if (job.scales == Scales::kTwo && first < job.count) {
    const auto two =
        conversion.scales().two_at(first, min(job.count - first, uint64_t{kStripValues}));
    pairs[0] = scaling.prepare(two.first);
    pairs[1] = scaling.prepare(two.second);
    split = two.split;
  }
  StripBits::finish_staging();
  if (job.scales == Scales::kChosen) job.scaler.choose(first, scratch, scaling, pairs);
  Strip lanes;
  job.from.read(scratch, lanes);
  const bool fine = conversion.by_lanes(lanes, [&](Strip& values) {
    if (job.scales == Scales::kNone) return true;
    if (job.scales == Scales::kTwo) {
      return scaling.run<4>(values, [&](int k) { return k < split ? pairs[0] : pairs[1]; });
    }
    return scaling.run<kHalfStrip>(values, [&](int k) { return pairs[k / kHalfStrip]; });
  });

  if (__builtin_expect(!__all_sync(kWholeWarp, fine), 0)) {
    __syncwarp();  // for the scales that other threads stored
    uint32_t* codes = reinterpret_cast<uint32_t*>(scratches[warp()].bytes) + lane();
#pragma unroll 1
    for (int k = 0; k < kStripValues && first + k < job.count; ++k) {
      codes[k * kWarpSize] = conversion.by_reference(first + k, job.from.code(first + k));
    }
#pragma unroll
    for (int k = 0; k < kStripValues; ++k) lanes[k] = codes[k * kWarpSize];
    __syncwarp();
  }
  const uint32_t again = warp();  // keeping it would spill a register for the reference's sake
  job.to.store(job.band(again), lanes, scratches[again]);
}

struct StripJob {
  Route route;
  const PackedView& packed;
  StripBits from;
  StripBits to;
  const StripScaler* scaler = nullptr;  // if scales are to be chosen
};

std::optional<Scales> scales_for(const StripJob& job) {
  if (!job.route.is_scaled()) return Scales::kNone;
  if (job.scaler != nullptr) return Scales::kChosen;
  const ScaleTable table(job.packed);
  if (table.has_one_scale_for_each(kStripValues)) return Scales::kOne;
  if (table.has_one_scale_for_each(4) && table.shortest_block() >= kStripValues)
    return Scales::kTwo;
  return std::nullopt;
}

// Tiles keep more warps in flight, which wins where 32-bit values need little work.
bool tiles_are_faster(const Route& route) {
  const bool makes_small_floats = route.encoder == Converter::kFloat && is_small_float(route.to);
  return std::max(route.from.width, route.to.width) == 32 && !route.is_scaled() &&
         !makes_small_floats;
}

bool try_strips(const StripJob& job, const Interval& part, const Call& call,
                std::string_view operation) {
  const PackedView& packed = job.packed;
  const uint64_t end_band = divide_up(part.end, kBandValues);
  const bool has_whole_bands = part.begin % kBandValues == 0 && end_band <= INT32_MAX &&
                               (part.end % kBandValues == 0 || part.end == packed.count());
  const std::optional<Scales> scales = scales_for(job);
  if (!fits_narrow_lanes(job.route) || !job.from.is_usable() || !job.to.is_usable() ||
      packed.first_bit() != 0 || !has_whole_bands || !scales || tiles_are_faster(job.route)) {
    return false;
  }
  StripArguments arguments{job.from,
                           job.to,
                           static_cast<uint32_t>(part.begin / kBandValues),
                           static_cast<uint32_t>(end_band),
                           packed.count(),
                           *scales,
                           {job.route, packed, call.status},
                           {}};
  if (job.scaler != nullptr) new (&arguments.scaler) StripScaler(*job.scaler);
  launch(convert_strips, divide_up(end_band - arguments.first_band, kWarps), arguments, call,
         operation);
  return true;
}

StripBits bits_of(const PackedView& view) {
  return {view.payload(), view.count(), view.format().width};
}

template <class Job>
StripBits values_of(const Job& job) {
  return {job.values, job.packed.count(), format_of(job.dtype).width};
}

}  // namespace

bool try_pack_strips(const PackJob& job, const Interval& part, const Call& call) {
  return try_strips({job.route(), job.packed, values_of(job), bits_of(job.packed)}, part, call,
                    "packing");
}

bool try_unpack_strips(const UnpackJob& job, const Interval& part, const Call& call) {
  return try_strips({job.route(), job.packed, bits_of(job.packed), values_of(job)}, part, call,
                    "unpacking");
}

bool try_scale_and_pack_strips(const PackJob& job, const Interval& part, const Call& call) {
  if (!StripScaler::suits(job)) return false;
  const StripScaler scaler(job, call.status);
  return try_strips({job.route(), job.packed, values_of(job), bits_of(job.packed), &scaler}, part,
                    call, "packing");
}

}  // namespace narrowcast::cuda::detail
