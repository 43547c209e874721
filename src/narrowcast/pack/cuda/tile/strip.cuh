// Moves strips of dense codes between memory and the registers of one warp.
//
// A strip is the 32 consecutive codes of one thread, which at any width fill that many words. So
// every shift is a constant, and a thread needs one scale. A warp's strips make a band, which goes
// through shared memory in coalesced vectors. This takes far fewer instructions for each value than
// a tile does, but only aligned arrays, and code for each width.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "narrowcast/pack/cuda/tile/bits.cuh"

namespace narrowcast::cuda::detail {

inline constexpr int kStripValues = 32;
inline constexpr int kBandValues = kWarpSize * kStripValues;

using Strip = uint32_t[kStripValues];

// Shared memory for one warp: a band of 32-bit codes, with 16 bytes of padding for each 128.
struct alignas(16) BandScratch {
  std::byte bytes[kWarpSize * (sizeof(Strip) + 16)];
};

// A dense payload, which an ordinary array also is.
class StripBits {
 public:
  // `data` holds `count` codes from its first bit on.
  StripBits(const void* data, uint64_t count, int width)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))),
        whole_bands_(count / kBandValues),
        last_bits_(count % kBandValues * width),
        band_bytes_(kBandValues / 8 * width),
        width_(width) {}

  bool is_usable() const {
    return (width_ <= 16 || width_ == 32) && reinterpret_cast<uintptr_t>(data_) % 16 == 0;
  }

  NARROWCAST_DEVICE uint64_t code(uint64_t index) const {
    return read_code(data_, 0, index, width_) & low_mask(width_);
  }

  // Starts to copy a band to `scratch`, with zeros past the end of the array.
  NARROWCAST_DEVICE void start_staging(uint32_t band, BandScratch& scratch) const {
    const std::byte* start = start_of(band);
    if (__builtin_expect(band < whole_bands_, 1)) {
      each_vector([&](uint32_t in_band, uint32_t in_scratch) {
        __pipeline_memcpy_async(scratch.bytes + in_scratch, start + in_band, 16);
      });
    } else {
#pragma unroll 1
      for (int i = lane(); i < band_bytes_; i += kWarpSize) {
        scratch.bytes[padded(i, width_)] = 8 * i < last_bits_ ? start[i] : std::byte();
      }
    }
  }

  static NARROWCAST_DEVICE void finish_staging() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  // Puts each staged code at the top of its lane, over arbitrary bits.
  NARROWCAST_DEVICE void read(BandScratch& scratch, Strip& tops) const {
    void* mine = strip_in(scratch, width_);
    with_width([&]<int kWidth>(std::integral_constant<int, kWidth>) {
      const Words<kWidth> strip = *static_cast<Words<kWidth>*>(mine);
#pragma unroll
      for (int k = 0; k < kStripValues; ++k) {
        const int top = (k + 1) * kWidth - 1;
        const uint32_t high = kWidth == 32 ? copy(strip.words[k]) : strip.words[top / 32];
        tops[k] = k * kWidth / 32 == top / 32
                      ? high << (31 - top % 32)
                      : __funnelshift_l(strip.words[k * kWidth / 32], high, 31 - top % 32);
      }
    });
    __syncwarp();
  }

  // Writes the low bits of each lane up to the end, and pads the last byte with zeros.
  NARROWCAST_DEVICE void store(uint32_t band, const Strip& codes, BandScratch& scratch) const {
    void* mine = strip_in(scratch, width_);
    with_width([&]<int kWidth>(std::integral_constant<int, kWidth>) {
      Words<kWidth> strip;
      uint32_t latest = 0;  // codes enter at the top, which drops their arbitrary bits
#pragma unroll
      for (int k = 0; k < kStripValues; ++k) {
        const int room = 32 - k * kWidth % 32;
        uint32_t& word = strip.words[k * kWidth / 32];
        if (kWidth == 32) {
          word = copy(codes[k]);
        } else if (kWidth == 16) {
          if (room == 16) word = __byte_perm(codes[k & ~1], codes[k], 0x5410);
        } else {
          if (room <= kWidth) word = __funnelshift_r(latest, codes[k], room);
          latest =
              room == 32 ? codes[k] << (32 - kWidth) : __funnelshift_r(latest, codes[k], kWidth);
        }
      }
      *static_cast<Words<kWidth>*>(mine) = strip;
    });
    __syncwarp();
    std::byte* start = start_of(band);
    if (__builtin_expect(band < whole_bands_, 1)) {
      return each_vector([&](uint32_t in_band, uint32_t in_scratch) {
        *reinterpret_cast<uint4*>(start + in_band) =
            *reinterpret_cast<const uint4*>(scratch.bytes + in_scratch);
      });
    }
#pragma unroll 1
    for (int i = lane(); 8 * i < last_bits_; i += kWarpSize) {
      const int used = 0xff >> max(8 * i + 8 - last_bits_, 0);
      start[i] = static_cast<std::byte>(static_cast<int>(scratch.bytes[padded(i, width_)]) & used);
    }
  }

  template <int kWidth>
  struct alignas(4 * std::gcd(kWidth, 4)) Words {
    uint32_t words[kWidth];
  };

  // This thread's strip of a staged band, which is Words<width>.
  static NARROWCAST_DEVICE void* strip_in(BandScratch& scratch, int width) {
    return scratch.bytes + padded(4 * width * lane(), width);
  }

 private:
  // A copy that the compiler cannot see through. Lanes that are themselves parts of 16-byte loads
  // and stores get fixed registers for each, which doubles their number and makes the kernel spill.
  NARROWCAST_DEVICE uint32_t copy(uint32_t bits) const { return bits * one_; }

  // Strips of other widths start in different banks as they are.
  static NARROWCAST_DEVICE uint32_t padded(uint32_t offset, int width) {
    return width % 8 == 0 ? offset + offset / 128 * 16 : offset;
  }

  // Calls use(offset in the band, offset in the scratch) for this thread's share of 16-byte pieces.
  template <class Use>
  NARROWCAST_DEVICE void each_vector(const Use& use) const {
    constexpr uint32_t kRound = 16 * kWarpSize;
    const uint32_t mine = 16 * lane();
    const auto rounds = [&](int width) {
#pragma unroll
      for (uint32_t done = 0; done < width * kBandValues / 8; done += kRound) {
        use(done + mine, padded(done, width) + padded(mine, width));
      }
    };
    if (width_ == 32) return rounds(32);
    if (width_ == 16) return rounds(16);
    if (width_ == 8) return rounds(8);
    if (width_ == 4) return rounds(4);
#pragma unroll 1
    for (uint32_t offset = mine; offset < band_bytes_; offset += kRound) use(offset, offset);
  }

  template <class Use>
  NARROWCAST_DEVICE void with_width(const Use& use) const {
    if (width_ == 32) return use(std::integral_constant<int, 32>());
    if (width_ == 16) return use(std::integral_constant<int, 16>());
    if (width_ == 8) return use(std::integral_constant<int, 8>());
    if (width_ == 4) return use(std::integral_constant<int, 4>());
    with_rarer_width<1>(use);
  }

  template <int kLeast, class Use>
  NARROWCAST_DEVICE void with_rarer_width(const Use& use) const {
    if (kLeast == 15 || width_ == kLeast) return use(std::integral_constant<int, kLeast>());
    if constexpr (kLeast < 15) with_rarer_width<kLeast + (kLeast == 3 || kLeast == 7 ? 2 : 1)>(use);
  }

  NARROWCAST_DEVICE std::byte* start_of(uint32_t band) const {
    return data_ + uint64_t{band} * band_bytes_;
  }

  std::byte* data_;
  uint32_t whole_bands_;
  int last_bits_;  // of the band after those
  uint32_t band_bytes_;
  int width_;
  uint32_t one_ = 1;
};

}  // namespace narrowcast::cuda::detail
