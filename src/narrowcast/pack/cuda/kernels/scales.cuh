// Finds the range of each block of values, and chooses its scale.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "narrowcast/pack/cuda/kernels/launch.h"
#include "narrowcast/pack/cuda/tile/bits.cuh"
#include "narrowcast/pack/cuda/tile/hardware.cuh"
#include "narrowcast/pack/lanes/scale.h"

namespace narrowcast::cuda::detail {

// The least and the greatest of some keys. A key is a value's bits at the top of a word, changed so
// that keys order as values do. NaNs then lie beyond the infinities, and show at the ends.
template <class Key>
struct alignas(2 * sizeof(Key)) KeyRange {
  Key low = ~Key{0};
  Key high = 0;

  NARROWCAST_DEVICE void include(const KeyRange& other) {
    low = min(low, other.low);
    high = max(high, other.high);
  }
};

// A group of threads, a power of two of them, shares each block. Key is as wide as the lanes of the
// route, and so as the values.
template <class Key>
class ScaleFinder {
 public:
  ScaleFinder(const PackJob& job, const Status& status)
      : values_(static_cast<const std::byte*>(job.values)),
        scales_(const_cast<std::byte*>(job.packed.scales())),
        offsets_(const_cast<std::byte*>(job.packed.offsets())),
        format_(job.packed.format()),
        grid_(job.packed.grid()),
        chooser_(format_, job.overflow),
        status_(status),
        source_(format_of(job.dtype)),
        dtype_(job.dtype),
        flip_(source_.is_signed ? kTop : 0),
        flip_negative_(source_.is_linear() ? 0 : kTop - 1),
        group_log2_(
            bit_length(std::clamp<uint64_t>(grid_.block / kThreadValues<Key>, 1, kThreads)) - 1),
        is_flat_(grid_.row % grid_.block == 0) {}

  // How many blocks a thread block takes at a time.
  NARROWCAST_HD int groups() const { return kThreads >> group_log2_; }

  NARROWCAST_DEVICE uint64_t start_of(uint64_t block) const {
    return is_flat_ ? block * grid_.block : grid_.start_of(block);
  }
  NARROWCAST_DEVICE const BlockGrid& grid() const { return grid_; }

  // Stores the scales of `blocks`. All threads of the thread block call this, and the others below.
  NARROWCAST_DEVICE void choose_all(const Interval& blocks) const {
#pragma unroll 1
    for (uint64_t first = blocks.begin; first < blocks.end; first += groups()) {
      const uint64_t block = first + (threadIdx.x >> group_log2_);
      const bool exists = block < blocks.end;
      const Interval values = exists ? Interval{start_of(block), start_of(block + 1)} : Interval();
      const KeyRange<Key> range = reduce(scan(values));
      if (exists) choose(block, range, values);
    }
  }

  // The range of this thread's share of its group's values.
  NARROWCAST_DEVICE KeyRange<Key> scan(const Interval& values) const {
    KeyRange<Key> range;
    with_unsigned<Key>(source_.width, [&]<class T>(T) { range = scan_as<T>(values); });
    return range;
  }

  // Gives each thread the range of its whole group.
  NARROWCAST_DEVICE KeyRange<Key> reduce(KeyRange<Key> range) const {
#pragma unroll 1
    for (int distance = 1; distance < min(group(), kWarpSize); distance *= 2) {
      range.include({__shfl_xor_sync(kWholeWarp, range.low, distance),
                     __shfl_xor_sync(kWholeWarp, range.high, distance)});
    }
    if (group() <= kWarpSize) return range;
    __shared__ Key ends[kWarps][2];
    const uint32_t mine = warp();
    if (lane() == 0) ends[mine][0] = range.low, ends[mine][1] = range.high;
    __syncthreads();
#pragma unroll 1
    for (int other = 1; other < group() / kWarpSize; ++other) {
      range.include({ends[mine ^ other][0], ends[mine ^ other][1]});
    }
    __syncthreads();
    return range;
  }

  // Stores the scale for a block of `range`. If there is none, looks among `values` for the cause.
  NARROWCAST_DEVICE void choose(uint64_t block, const KeyRange<Key>& range,
                                const Interval& values) const {
    const double low = value_of(range.low);
    const double high = value_of(range.high);
    BlockScale chosen;
    const Fault fault =
        isfinite(low) && isfinite(high) ? chooser_.choose(low, high, chosen) : Fault::kNotFinite;
    if (member() == 0) {
      store_scale(chosen.scale, scales_, format_.scale_type, block);
      if (format_.has_offset) store_scale(chosen.offset, offsets_, format_.scale_type, block);
    }
    if (fault != Fault::kNone) blame(fault, fmax(-low, high), values);
  }

 private:
  static constexpr int kBits = 8 * sizeof(Key);
  static constexpr Key kTop = Key{1} << (kBits - 1);

  NARROWCAST_DEVICE int group() const { return 1 << group_log2_; }
  NARROWCAST_DEVICE int member() const { return threadIdx.x & (group() - 1); }

  NARROWCAST_DEVICE Key key_of(Key top) const {
    return top ^ flip_ ^
           (static_cast<Key>(std::make_signed_t<Key>(top) >> (kBits - 1)) & flip_negative_);
  }

  NARROWCAST_DEVICE double value_of(Key key) const {
    const Key top = key ^ flip_ ^ (key < kTop ? flip_negative_ : 0);
    const Key code = top >> (kBits - source_.width);
    switch (dtype_) {
      case DType::kFloat16: return half_to_float(static_cast<uint16_t>(code));
      case DType::kBfloat16: return bits_as<float>(static_cast<uint32_t>(code) << 16);
      case DType::kFloat32: return bits_as<float>(static_cast<uint32_t>(code));
      case DType::kFloat64: return bits_as<double>(uint64_t{code});
      default: return source_.is_signed ? double(sign_extend(code, source_.width)) : double(code);
    }
  }

  // A value's bits at the top of a word, from any alignment.
  NARROWCAST_DEVICE Key top_at(uint64_t index) const {
    const int size = source_.width / 8;
    Key top = 0;
#pragma unroll 1
    for (int i = 0; i < size; ++i) top = top >> 8 | Key(values_[index * size + i]) << (kBits - 8);
    return top;
  }

  // The bits below a narrow value are those of its neighbours, and only break ties.
  template <class T>
  NARROWCAST_DEVICE KeyRange<Key> scan_as(const Interval& values) const {
    constexpr int kPerVector = 16 / sizeof(T);
    constexpr int kPerKey = sizeof(Key) / sizeof(T);
    KeyRange<Key> range;
    const auto see = [&](Key top) { range.include({key_of(top), key_of(top)}); };

    const std::byte* start = values_ + values.begin * sizeof(T);
    const uint64_t count = values.end - values.begin;
    const uint32_t gap = -misalignment(start, 16) & 15;
    const uint64_t head = gap % sizeof(T) == 0 ? min(count, uint64_t{gap / sizeof(T)}) : count;
    const uint64_t vectors = (count - head) / kPerVector;
    const auto* body = reinterpret_cast<const Vector<Key, 16 / sizeof(Key)>*>(start + gap);
    const auto see_vectors = [&]<int kCount>(std::integral_constant<int, kCount>, uint64_t& i) {
#pragma unroll 1
      for (; i + (kCount - 1) * group() < vectors; i += kCount * group()) {
        Vector<Key, 16 / sizeof(Key)> loaded[kCount];
#pragma unroll
        for (int j = 0; j < kCount; ++j) loaded[j] = body[i + j * group()];
#pragma unroll
        for (int j = 0; j < kCount * kPerVector; ++j) {
          const Key word = loaded[j / kPerVector].items[j % kPerVector / kPerKey];
          see(word << (8 * sizeof(T) * (j % kPerKey)));
        }
      }
    };
    uint64_t next = member();
    if constexpr (kPerKey < 4) see_vectors(std::integral_constant<int, 4 / kPerKey>(), next);
    see_vectors(std::integral_constant<int, 1>(), next);
#pragma unroll 1
    for (uint64_t i = member(); i < count - vectors * kPerVector; i += group()) {
      see(top_at(values.begin + i + (i < head ? 0 : vectors * kPerVector)));
    }
    return range;
  }

  NARROWCAST_DEVICE void blame(Fault fault, double peak, const Interval& values) const {
#pragma unroll 1
    for (uint64_t i = values.begin + member(); i < values.end; i += group()) {
      const Key top = top_at(i);
      const double value = value_of(key_of(top));
      if (fault == Fault::kNotFinite ? !isfinite(value)
                                     : chooser_.is_to_blame(fault, value, peak)) {
        return report_value(status_, i, fault, format_,
                            decode(source_, top >> (kBits - source_.width)));
      }
    }
  }

  const std::byte* values_;
  std::byte* scales_;
  std::byte* offsets_;
  Format format_;
  BlockGrid grid_;
  ScaleChooser chooser_;
  Status status_;
  Format source_;
  DType dtype_;
  Key flip_;
  Key flip_negative_;
  int group_log2_;
  bool is_flat_;
};

}  // namespace narrowcast::cuda::detail
