// Finds the range of each block of values, and chooses its scale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "narrowcast/pack/cuda/kernels/launch.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/cuda/tile/hardware.cuh"
#include "narrowcast/pack/cuda/tile/scale_table.cuh"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast::cuda::detail {

// The least and the greatest of some values. After a NaN, the greatest is NaN.
template <class Real>
struct alignas(2 * sizeof(Real)) Range {
  Real low = INFINITY;
  Real high = -INFINITY;

  NARROWCAST_DEVICE void include(const Range& other) {
    low = fmin(low, other.low);
    raise(other.high);
  }

  NARROWCAST_DEVICE void raise(Real value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(Real) == 4) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(high) : "f"(value));
    } else
#endif
    {
      high = value > high || isnan(value) ? value : high;
    }
  }
};

// A group of threads, a power of two of them, shares each block, with about `thread_values`
// values for each. Word is the lane of the route, whose floats hold the values.
template <class Word>
class ScaleFinder {
 public:
  using Real = typename WordTraits<Word>::Real;

  ScaleFinder(const PackJob& job, const Status& status, int thread_values)
      : values_(static_cast<const std::byte*>(job.values)),
        scales_(const_cast<std::byte*>(job.packed.scales())),
        offsets_(const_cast<std::byte*>(job.packed.offsets())),
        format_(job.packed.format()),
        grid_(job.packed.grid()),
        blocks_per_row_(grid_.blocks_per_row()),
        chooser_(format_, job.overflow),
        status_(status),
        source_(format_of(job.dtype)),
        dtype_(job.dtype),
        group_log2_(bit_length(std::clamp<uint64_t>(grid_.block / thread_values, 1, kThreads)) - 1),
        is_flat_(grid_.row % grid_.block == 0),
        is_aligned_(reinterpret_cast<uintptr_t>(values_) % size_of(dtype_) == 0) {}

  // How many blocks a thread block takes at a time.
  NARROWCAST_HD int groups() const { return kThreads >> group_log2_; }

  NARROWCAST_DEVICE uint64_t start_of(uint64_t block) const {
    if (is_flat_) return block * grid_.block;
    const uint64_t row = blocks_per_row_.divide(block);
    return row * grid_.row + (block - row * blocks_per_row_.divisor) * grid_.block;
  }
  NARROWCAST_DEVICE Interval values_of(uint64_t block) const {
    return {start_of(block), start_of(block + 1)};
  }

  // Stores the scales of groups() blocks from `first`, but none from `end` on. All threads of the
  // thread block call this.
  NARROWCAST_DEVICE void choose_all(uint64_t first, uint64_t end) const {
    const uint64_t block = first + (threadIdx.x >> group_log2_);
    const Interval values = block < end ? values_of(block) : Interval();
    const Range<Real> range = reduce(scan(values));
    if (block < end && member() < kWarpSize) choose(block, range, values);
  }

  // The range of this thread's share of its group's values.
  NARROWCAST_DEVICE Range<Real> scan(const Interval& values) const {
    switch (dtype_) {
      case DType::kFloat32: return scan_as<float>(values);
      case DType::kFloat16: return scan_as<float16>(values);
      case DType::kBfloat16: return scan_as<bfloat16>(values);
      case DType::kInt8: return scan_as<int8_t>(values);
      case DType::kUint8: return scan_as<uint8_t>(values);
      case DType::kInt16: return scan_as<int16_t>(values);
      case DType::kUint16: return scan_as<uint16_t>(values);
      default: break;
    }
    if constexpr (sizeof(Word) == 8) {
      switch (dtype_) {
        case DType::kInt32: return scan_as<int32_t>(values);
        case DType::kUint32: return scan_as<uint32_t>(values);
        case DType::kInt64: return scan_as<int64_t>(values);
        case DType::kUint64: return scan_as<uint64_t>(values);
        default: return scan_as<double>(values);
      }
    }
    return {};
  }

  // Gives each thread the range of its whole group. All threads of the group's warps call this,
  // once in a kernel.
  NARROWCAST_DEVICE Range<Real> reduce(Range<Real> range) const {
#pragma unroll
    for (int step = 0; step < 5; ++step) {
      if (step == group_log2_) return range;
      range.include({__shfl_xor_sync(kWholeWarp, range.low, 1 << step),
                     __shfl_xor_sync(kWholeWarp, range.high, 1 << step)});
    }
    if (group() == kWarpSize) return range;
    __shared__ Vector<Real, 2> ends[kWarps];
    const uint32_t mine = threadIdx.x / kWarpSize;
    if (lane() == 0) ends[mine] = {range.low, range.high};
    __syncthreads();
#pragma unroll
    for (int other = 1; other < kWarps; ++other) {
      if (other * kWarpSize == group()) break;
      const Vector<Real, 2> theirs = ends[mine ^ other];
      range.include({theirs.items[0], theirs.items[1]});
    }
    return range;
  }

  // Stores and returns the scale for a block of `range`; if there is none, looks among `values` for
  // the cause. A group's threads in any one warp are enough for this, and further warps repeat it.
  NARROWCAST_DEVICE BlockScale choose(uint64_t block, const Range<Real>& range,
                                      const Interval& values) const {
    BlockScale chosen;
    const Fault fault = isfinite(range.low) && isfinite(range.high)
                            ? chooser_.choose(range.low, range.high, chosen)
                            : Fault::kNotFinite;
    if (stores()) {
      store(chosen.scale, scales_, block);
      if (format_.has_offset) store(chosen.offset, offsets_, block);
    }
    if (__builtin_expect(fault != Fault::kNone, 0))
      blame(fault, fmax(-range.low, range.high), values);
    return chosen;
  }

  // Whether this thread is one that stores its group's scale.
  NARROWCAST_DEVICE bool stores() const { return member() % kWarpSize == 0; }

 private:
  NARROWCAST_DEVICE int group() const { return 1 << group_log2_; }
  NARROWCAST_DEVICE uint32_t member() const { return threadIdx.x & (group() - 1); }

  NARROWCAST_DEVICE void store(double scale, std::byte* scales, uint64_t block) const {
    with_alignment(scales,
                   [&](std::byte* known) { store_scale(scale, known, format_.scale_type, block); });
  }

  template <class T>
  static NARROWCAST_DEVICE Range<Real> range_of(T value) {
    Real real = 0;
    if constexpr (std::is_same_v<T, float16>) {
      real = half_to_float(value.code());
    } else if constexpr (std::is_same_v<T, bfloat16>) {
      real = bits_as<float>(uint32_t{value.code()} << 16);
    } else {
      real = value;
    }
    return {real, real};
  }

  // The aligned middle goes in vectors, several of them in flight.
  template <class T>
  NARROWCAST_DEVICE Range<Real> scan_as(const Interval& values) const {
    constexpr int kPerVector = 16 / sizeof(T);
    constexpr int kInFlight = sizeof(T) < 4 ? sizeof(T) : 4;
    const std::byte* start = values_ + values.begin * sizeof(T);
    const uint64_t count = values.end - values.begin;
    const uint32_t gap = -misalignment(start, 16) & 15;
    const uint64_t head = is_aligned_ ? min(count, uint64_t{gap / sizeof(T)}) : count;
    const auto vectors = static_cast<uint32_t>((count - head) / kPerVector);
    const auto* body = reinterpret_cast<const uint4*>(start + gap);
    Range<Real> range;
#pragma unroll 1
    for (uint32_t i = member(); i < vectors; i += kInFlight * group()) {
      uint4 loaded[kInFlight];
#pragma unroll
      for (int j = 0; j < kInFlight; ++j) loaded[j] = body[min(i + j * group(), vectors - 1)];
#pragma unroll
      for (const uint4& bits : loaded) {
#pragma unroll
        for (const T value : bits_as<Vector<T, kPerVector>>(bits).items)
          range.include(range_of(value));
      }
    }
    const uint64_t middle = uint64_t{vectors} * kPerVector;
#pragma unroll 1
    for (uint64_t i = member(); i < count - middle; i += group()) {
      T value;
      memcpy(&value, start + (i < head ? i : i + middle) * sizeof(T), sizeof value);
      range.include(range_of(value));
    }
    return range;
  }

  NARROWCAST_DEVICE void blame(Fault fault, double peak, const Interval& values) const {
#pragma unroll 1
    for (uint64_t i = values.begin + member() % kWarpSize; i < values.end;
         i += min(group(), kWarpSize)) {
      const Exact value = decode(source_, read_code(values_, 0, i, source_.width));
      const double number = to_double(value);
      if (fault == Fault::kNotFinite ? !isfinite(number)
                                     : chooser_.is_to_blame(fault, number, peak)) {
        return report_value(status_, i, fault, format_, value);
      }
    }
  }

  const std::byte* values_;
  std::byte* scales_;
  std::byte* offsets_;
  Format format_;
  BlockGrid grid_;
  Divisor blocks_per_row_;
  ScaleChooser chooser_;
  Status status_;
  Format source_;
  DType dtype_;
  int group_log2_;
  bool is_flat_;
  bool is_aligned_;
};

}  // namespace narrowcast::cuda::detail
