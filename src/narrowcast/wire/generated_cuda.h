// What a generated CUDA header stands on. Its users link narrowcast::pack_cuda too.
#pragma once

#include <cstddef>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/wire/array_view.h"

namespace narrowcast::cuda {

// Generated code specialises this for a message M, with an ArrayTypes for each of its arrays.
template <class M>
struct Kernel;

template <Format kFormat>
struct ArrayTypes {
  using View = TypedView<kFormat>;
  using MutableView = MutableTypedView<kFormat>;

  NARROWCAST_HD static constexpr Format format() { return kFormat; }

  // The field where it lies in `copy`, the GPU's copy of the `message` that `array` was found in.
  // Throws Error unless it is one dense piece.
  static View in_copy(const ArrayView& array, Bytes message, const std::byte* copy) {
    if (array.piece_count() > 1) {
      throw Error("the array is in several pieces; make a view of each with for_each_piece");
    }
    return View(PackedView(array.packed(), message, copy));
  }
};

}  // namespace narrowcast::cuda
