// Dense records in memory that the GPU can reach. The views are plain data: build them on the host
// and pass them to kernels by value. A generated header names the typed ones and the members.
#pragma once

#include <cstddef>
#include <cstdint>

#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/records.h"

namespace narrowcast::cuda {

class RecordsView {
 public:
  RecordsView() = default;
  // Throws Error unless `payload` has the size of `count` records.
  RecordsView(const RecordFormat& format, uint64_t count, Bytes payload)
      : payload_(payload.data()), count_(count), width_(format.width), id_(format.id) {
    check_record_bytes(count, width_, payload.size());
  }

  NARROWCAST_HD const std::byte* payload() const { return payload_; }
  NARROWCAST_HD uint64_t payload_size() const { return dense_bytes(count_, width_); }
  NARROWCAST_HD uint64_t count() const { return count_; }
  NARROWCAST_HD int width() const { return width_; }

  // Throws Error unless the records have this format id.
  void require_id(uint32_t id) const;

 private:
  const std::byte* payload_ = nullptr;
  uint64_t count_ = 0;
  int width_ = 0;
  uint32_t id_ = 0;
};

class MutableRecordsView : public RecordsView {
 public:
  MutableRecordsView() = default;
  // A value that does not fit goes by its member's overflow, and errors go to `status`.
  MutableRecordsView(const RecordFormat& format, uint64_t count, MutableBytes payload,
                     Status status = {})
      : RecordsView(format, count, payload), status_(status) {}

  NARROWCAST_HD std::byte* payload() const {
    return const_cast<std::byte*>(RecordsView::payload());
  }
  NARROWCAST_HD const Status& status() const { return status_; }

 private:
  Status status_;
};

// One member of the records whose format id is kRecordId.
template <uint32_t kRecordId, Format kType, int kFirstBit, Overflow kChoice>
struct Member {
  static constexpr uint32_t kId = kRecordId;
  static constexpr Format kFormat = kType;
  static constexpr int kWidth = kType.width;
  static constexpr int kOffset = kFirstBit;
  static constexpr Overflow kOverflow = kChoice;
};

// A whole record in registers.
template <uint32_t kId, int kWidth>
struct Record {
  uint32_t words[(kWidth + 31) / 32] = {};

#ifdef __CUDACC__
  template <class M>
  __device__ uint64_t code() const;
  // In a type that loses nothing, as TypedView gives it.
  template <class M>
  __device__ auto get() const;
  template <class M>
  __device__ void set_code(uint64_t code);
#endif
};

// A record on its way to one place of a view.
template <uint32_t kId, int kWidth>
struct Draft : Record<kId, kWidth> {
  MutableRecordsView view;
  uint64_t index = 0;

#ifdef __CUDACC__
  template <class M, Arithmetic T>
  __device__ void set(T value);
  __device__ void store() const;
#endif
};

// Reads records of a known type through a RecordsView or a MutableRecordsView. An index is below
// count(). The constructor calls require_id().
template <uint32_t kId, int kWidth, class View = RecordsView>
class TypedRecords : public View {
 public:
  TypedRecords() = default;
  explicit TypedRecords(const View& view) : View(view) { view.require_id(kId); }

#ifdef __CUDACC__
  __device__ Record<kId, kWidth> operator[](uint64_t index) const;
  // These read only the member's own bits.
  template <class M>
  __device__ uint64_t code(uint64_t index) const;
  template <class M>
  __device__ auto get(uint64_t index) const;
#endif
};

// Any threads may write different records, or different members of one, at once. Writing the last
// member of the last record zeroes the padding.
template <uint32_t kId, int kWidth>
class MutableTypedRecords : public TypedRecords<kId, kWidth, MutableRecordsView> {
 public:
  using TypedRecords<kId, kWidth, MutableRecordsView>::TypedRecords;

#ifdef __CUDACC__
  template <class M>
  __device__ void set_code(uint64_t index, uint64_t code) const;
  template <class M, Arithmetic T>
  __device__ void set(uint64_t index, T value) const;

  // To set several members and write once, which needs fewer atomic operations.
  __device__ Draft<kId, kWidth> draft(uint64_t index, const Record<kId, kWidth>& from = {}) const;
#endif
};

}  // namespace narrowcast::cuda

#ifdef __CUDACC__
#include "narrowcast/pack/cuda/records_view-inl.cuh"
#endif
