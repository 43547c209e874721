// What a generated CUDA header stands on. Its users link narrowcast::pack_cuda too.
#pragma once

#include <cstddef>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/records_view.h"
#include "narrowcast/wire/array_view.h"
#include "narrowcast/wire/codec/traits.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast::cuda {

// Generated code specialises this for a message M, with an ArrayTypes for each of its arrays and
// a RecordTypes for each field of dense records.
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

// And this for such a field, by its number, with a Member for each scalar of the record.
template <class M, uint32_t kNumber>
struct RecordMembers;

template <class M, uint32_t kNumber, uint32_t kId, int kWidth>
struct RecordTypes {
  using Members = RecordMembers<M, kNumber>;
  using Record = cuda::Record<kId, kWidth>;
  using View = TypedRecords<kId, kWidth>;
  using MutableView = MutableTypedRecords<kId, kWidth>;

  static RecordFormat format() { return record_format(*Traits<M>::layout.find(kNumber)->message); }

  // As ArrayTypes::in_copy.
  static View in_copy(const RecordArrayView& records, Bytes message, const std::byte* copy) {
    if (records.piece_count() > 1) {
      throw Error("the records are in several pieces; make a view of each with for_each_piece");
    }
    const RecordArray whole = records.packed();
    const Bytes payload = PackedView(whole.bits(), message, copy).parts().payload;
    return View({whole.layout() != nullptr ? record_format(*whole.layout()) : format(),
                 whole.count(), payload});
  }
};

}  // namespace narrowcast::cuda
