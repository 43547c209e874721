// Moves a tile of dense codes between memory and the registers of one warp.
//
// A thread holds 64 bytes of lanes: 16 of 32 bits or 8 of 64. They are quads of 4 consecutive
// values, 128 values apart, so that ordinary arrays are read and written in coalesced vectors.
// Every other width or alignment goes through shared memory.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/cuda/packed_view.h"

namespace narrowcast::cuda {

inline constexpr int kWarpSize = 32;

// How many values of type T a thread and a warp hold.
template <class T>
inline constexpr int kThreadValues = 64 / sizeof(T);
template <class T>
inline constexpr int kTileValues = kWarpSize * kThreadValues<T>;

// Shared memory for one warp: a tile, and margins for what lies around it.
struct alignas(16) TileScratch {
  std::byte bytes[kWarpSize * 64 + 64];

  template <class T>
  NARROWCAST_DEVICE T* as() {
    return reinterpret_cast<T*>(bytes);
  }
};

NARROWCAST_DEVICE int lane() { return threadIdx.x % kWarpSize; }

// The warp's number in its thread block. All 32 threads call this together: the shuffle tells the
// compiler that they agree, which spares them the cost of diverging.
NARROWCAST_DEVICE uint32_t warp() { return __shfl_sync(0xffffffff, threadIdx.x / kWarpSize, 0); }

// Where in its tile this thread's value `k` lies.
NARROWCAST_DEVICE int tile_position(int k) { return k / 4 * 4 * kWarpSize + 4 * lane() + k % 4; }

namespace detail {

inline constexpr unsigned kWholeWarp = 0xffffffff;

template <class Word>
using Lanes = Word[kThreadValues<Word>];

template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Vector {
  T items[kCount];
};

// A dense payload, which an ordinary array also is.
template <class Word>
class DenseBits {
 public:
  DenseBits() = default;

  DenseBits(const void* data, uint64_t count, int width, int first_bit = 0)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))),
        size_((first_bit + count * width + 7) / 8),
        width_(width),
        first_bit_(first_bit),
        quad_alignment_(is_built_in(width) && first_bit == 0 ? std::min(width / 2, 16) : 0),
        chunk_bits_(width * (4 * width <= kBits   ? 4
                             : 2 * width <= kBits ? 2
                                                  : 1)),
        chunk_reciprocal_(0xffffffffU / chunk_bits_ + 1) {}

  // Puts each of `count` codes at the top of its lane, as decoders want them. The bits below, and
  // the lanes past `count`, are arbitrary.
  NARROWCAST_DEVICE void load(uint64_t first, int count, Lanes<Word>& tops,
                              TileScratch& scratch) const {
    const uint64_t bit = first * width_ + first_bit_;
    const std::byte* start = data_ + bit / 8;
    if (takes_vectors(start, count)) {
      return with_unsigned<Word>(width_, [&]<class T>(T) { load_vectors<T>(start, tops); });
    }
    const uint32_t skip = 8 * misalignment(start, 16) + bit % 8;
    stage(start - skip / 8, (skip + count * width_ + 7) / 8, scratch.bytes + kMargin);
    const uint32_t* words = scratch.as<uint32_t>() + kMargin / 4;
    if (width_ <= 8) {
      extract<4>(words, skip, tops);
    } else if (width_ <= 16) {
      extract<2>(words, skip, tops);
    } else {
      extract<1>(words, skip, tops);
    }
    __syncwarp();
  }

  // Writes the low bits of `count` lanes. Value `first` starts a byte, and the warp alone owns the
  // bytes from there to the one that holds its last value, which it pads with zeros.
  NARROWCAST_DEVICE void store(uint64_t first, int count, Lanes<Word>& codes,
                               TileScratch& scratch) const {
    std::byte* start = data_ + first * width_ / 8;
    if (takes_vectors(start, count)) {
      return with_unsigned<Word>(width_, [&]<class T>(T) { store_vectors<T>(codes, start); });
    }
    if (count < kTileValues<Word>) {
#pragma unroll
      for (int k = 0; k < kLanes; ++k) codes[k] = tile_position(k) < count ? codes[k] : 0;
    }
    Word* chunks = scratch.as<Word>();
    if (4 * width_ <= kBits) {
      merge<4>(codes, chunks);
    } else if (2 * width_ <= kBits) {
      merge<2>(codes, chunks);
    } else {
      merge<1>(codes, chunks);
    }
    __syncwarp();
    write_chunks(chunks, start, (count * width_ + 7U) / 8);
    __syncwarp();
  }

 private:
  static constexpr int kBits = 8 * sizeof(Word);
  static constexpr int kLanes = kThreadValues<Word>;
  static constexpr int kMargin = 16;

  NARROWCAST_DEVICE bool takes_vectors(const std::byte* start, int count) const {
    return count == vector_count_ && misalignment(start, quad_alignment_) == 0;
  }

  template <class T>
  static NARROWCAST_DEVICE void load_vectors(const std::byte* start, Lanes<Word>& tops) {
    // In words, since a shift takes a narrow code to the top with no need to mask it.
    using Part = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    constexpr int kPerPart = sizeof(Part) / sizeof(T);
    const auto* quads = reinterpret_cast<const Vector<Part, 4 / kPerPart>*>(start) + lane();
#pragma unroll
    for (int k = 0; k < kLanes; k += 4) {
      const auto quad = quads[k / 4 * kWarpSize];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        tops[k + j] = Word{quad.items[j / kPerPart]}
                      << (kBits - 8 * sizeof(T) * (j % kPerPart + 1));
      }
    }
  }

  template <class T>
  static NARROWCAST_DEVICE void store_vectors(const Lanes<Word>& codes, std::byte* start) {
    auto* quads = reinterpret_cast<Vector<T, 4>*>(start) + lane();
#pragma unroll
    for (int k = 0; k < kLanes; k += 4) {
      quads[k / 4 * kWarpSize] = {T(codes[k]), T(codes[k + 1]), T(codes[k + 2]), T(codes[k + 3])};
    }
  }

  // Copies `size` bytes from the aligned address `from`, except those outside the payload.
  NARROWCAST_DEVICE void stage(const std::byte* from, int size, std::byte* to) const {
    if (from >= data_ && from + size + 15 <= data_ + size_) {
#pragma unroll 1
      for (int i = 16 * lane(); i < size; i += 16 * kWarpSize) {
        __pipeline_memcpy_async(to + i, from + i, 16);
      }
      __pipeline_commit();
      __pipeline_wait_prior(0);
    } else {
#pragma unroll 1
      for (int i = lane() + (from < data_ ? data_ - from : 0); i < size; i += kWarpSize) {
        to[i] = from[i];
      }
    }
    __syncwarp();
  }

  // Reads a window that ends with the last of kGroup codes, and shifts each of them to the top.
  template <int kGroup>
  NARROWCAST_DEVICE void extract(const uint32_t* words, int skip, Lanes<Word>& tops) const {
#pragma unroll
    for (int j = 0; j < 4; j += kGroup) {
      const int end = skip + (4 * lane() + j + kGroup) * width_;
#pragma unroll
      for (int k = j; k < kLanes; k += 4) {
        const uint32_t* last = words + (end >> 5) + (k - j) * width_;
        Word window = __funnelshift_r(last[-1], last[0], end);
        if constexpr (kBits == 64) {
          window = window << 32 | (kGroup == 1 ? __funnelshift_r(last[-2], last[-1], end) : 0);
        }
#pragma unroll
        for (int i = 0; i < kGroup; ++i) tops[k + i] = window << ((kGroup - 1 - i) * width_);
      }
    }
  }

  // Joins each kGroup codes into a chunk of chunk_bits_, and stores the chunks in order.
  template <int kGroup>
  NARROWCAST_DEVICE void merge(const Lanes<Word>& codes, Word* chunks) const {
    auto* quads = reinterpret_cast<Vector<Word, 4 / kGroup>*>(chunks) + lane();
    const Word mask = ~Word{0} >> (kBits - width_);
#pragma unroll
    for (int k = 0; k < kLanes; k += 4) {
      Vector<Word, 4 / kGroup> quad{};
#pragma unroll
      for (int j = 3; j >= 0; --j) {
        Word& chunk = quad.items[j / kGroup];
        chunk = (kGroup > 1 ? chunk << width_ : 0) | (codes[k + j] & mask);
      }
      quads[k / 4 * kWarpSize] = quad;
    }
  }

  // The 32 bits from byte `offset` of the chunks laid end to end.
  NARROWCAST_DEVICE uint32_t gather(const Word* chunks, int offset) const {
    const int index = __umulhi(8 * offset, chunk_reciprocal_);
    const int skip = 8 * offset - index * chunk_bits_;
    const Word* chunk = chunks + index;
    auto word = static_cast<uint32_t>(*chunk >> skip);
#pragma unroll 1
    for (int filled = chunk_bits_ - skip; filled < 32; filled += chunk_bits_) {
      word |= static_cast<uint32_t>(*++chunk) << filled;
    }
    return word;
  }

  NARROWCAST_DEVICE void write_chunks(const Word* chunks, std::byte* start, int size) const {
    const int head = min(size, static_cast<int>(-misalignment(start, 4) & 3));
    const int tail = size - ((size - head) & 3);
#pragma unroll 1
    for (int i = head + 4 * lane(); i < tail; i += 4 * kWarpSize) {
      *reinterpret_cast<uint32_t*>(start + i) = gather(chunks, i);
    }
    const int edge = lane() < head ? lane() : tail + lane() - head;
    if (edge < size) start[edge] = static_cast<std::byte>(gather(chunks, edge));
  }

  std::byte* data_ = nullptr;
  uint64_t size_ = 0;
  int width_ = 0;
  int first_bit_ = 0;
  uint32_t quad_alignment_ = 0;  // 0 unless codes are of a built-in size
  int vector_count_ = quad_alignment_ != 0 ? kTileValues<Word> : -1;  // values that go in vectors
  int chunk_bits_ = 0;
  uint32_t chunk_reciprocal_ = 0;
};

}  // namespace detail
}  // namespace narrowcast::cuda
