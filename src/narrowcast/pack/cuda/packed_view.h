// Packed arrays in memory that the GPU can reach. The views are plain data: build them on the host
// and pass them to kernels by value.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/cuda/status.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::cuda {

class PackedView {
 public:
  PackedView() = default;

  // `view` is in pinned memory, which kernels read across the link. Nothing is copied.
  explicit PackedView(const narrowcast::PackedView& view);

  // A whole array in device or pinned memory. Throws Error unless the parts have the sizes that
  // format and shape call for. Varints are checked when they are unpacked.
  PackedView(const Format& format, const Shape& shape, const PackedParts& parts);

  // `view` lies within `original`, such as a message, of which the GPU has a copy at `copy`.
  PackedView(const narrowcast::PackedView& view, Bytes original, const std::byte* copy);
  // The same for a copy of each part.
  PackedView(const narrowcast::PackedView& view, const PackedBuffers& copy);

  NARROWCAST_HD const Format& format() const { return format_; }
  NARROWCAST_HD uint64_t count() const { return count_; }
  NARROWCAST_HD Encoding encoding() const { return encoding_; }
  NARROWCAST_HD const std::byte* payload() const { return payload_; }
  NARROWCAST_HD uint64_t payload_size() const { return payload_size_; }
  NARROWCAST_HD const std::byte* scales() const { return scales_; }
  NARROWCAST_HD const std::byte* offsets() const { return offsets_; }
  // As in narrowcast::PackedView.
  NARROWCAST_HD int first_bit() const { return first_bit_; }
  NARROWCAST_HD const BlockGrid& grid() const { return grid_; }
  NARROWCAST_HD uint64_t origin() const { return origin_; }

  PackedParts parts() const;

#ifdef __CUDACC__
  // Random access to a dense array, for an index below count(); varints trap. These serve any
  // format. TypedView and TileReader are the fast ways.
  __device__ uint64_t code(uint64_t index) const;
  __device__ double operator[](uint64_t index) const;
#endif

 private:
  Format format_;
  BlockGrid grid_;
  uint64_t origin_ = 0;
  uint64_t count_ = 0;
  const std::byte* payload_ = nullptr;
  uint64_t payload_size_ = 0;
  const std::byte* scales_ = nullptr;
  const std::byte* offsets_ = nullptr;
  int first_bit_ = 0;
  Encoding encoding_ = Encoding::kDense;
};

// A dense array without scales, for kernels to write.
class MutablePackedView : public PackedView {
 public:
  MutablePackedView() = default;

  // Throws Error if `payload` is too short or `format` is scaled. A value that does not fit goes by
  // `overflow`, and errors go to `status`.
  MutablePackedView(const Format& format, uint64_t count, MutableBytes payload, Status status = {},
                    Overflow overflow = Overflow::kError);

  NARROWCAST_HD std::byte* payload() const { return const_cast<std::byte*>(PackedView::payload()); }
  NARROWCAST_HD const Status& status() const { return status_; }
  NARROWCAST_HD Overflow overflow() const { return overflow_; }

#ifdef __CUDACC__
  // Any threads may set different values at once. Writing the last value zeroes the padding.
  __device__ void set_code(uint64_t index, uint64_t code) const;
  template <Arithmetic T>
  __device__ void set(uint64_t index, T value) const;
#endif

 private:
  Status status_;
  Overflow overflow_ = Overflow::kError;
};

// Throws Error unless `view` is dense and its codes and scaling are those of `format`.
void require_dense(const PackedView& view, const Format& format);

namespace detail {

// Returns `route`, or throws Error if `view` is not dense or needs wider lanes than `dtype` has.
const Route& require_tiles(const Route& route, const PackedView& view, DType dtype);

}  // namespace detail

// A view whose format is known when the kernel is compiled, so that an access is a few
// instructions. The constructor calls require_dense().
template <Format kFormat>
class TypedView : public PackedView {
 public:
  TypedView() = default;
  explicit TypedView(const PackedView& view) : PackedView(view) { require_dense(view, kFormat); }

#ifdef __CUDACC__
  __device__ uint64_t code(uint64_t index) const;
  // In a type that loses nothing: a 32- or 64-bit integer for an integer, else float or double.
  __device__ auto operator[](uint64_t index) const;
#endif
};

template <Format kFormat>
class MutableTypedView : public MutablePackedView {
 public:
  MutableTypedView() = default;
  explicit MutableTypedView(const MutablePackedView& view) : MutablePackedView(view) {
    require_dense(view, kFormat);
  }

#ifdef __CUDACC__
  __device__ auto operator[](uint64_t index) const;
  template <Arithmetic T>
  __device__ void set(uint64_t index, T value) const;
#endif
};

}  // namespace narrowcast::cuda

#ifdef __CUDACC__
#include "narrowcast/pack/cuda/packed_view-inl.cuh"
#endif
