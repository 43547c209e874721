// Dense records of any Layout: kept, read where they lie in a message, or still to be written.
// records.h adds what generated code knows of their type. The Layout must outlive all of these.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "narrowcast/wire/array_view.h"
#include "narrowcast/wire/codec/traits.h"
#include "narrowcast/wire/dense_record.h"
#include "narrowcast/wire/options.h"

namespace narrowcast {
namespace detail {

struct RecordAccess;

// Where one record lies.
struct RecordPlace {
  Bytes payload;
  uint64_t bit = 0;
};

// The ways to read one column, given a way to read several.
template <class Derived>
class ColumnReader {
 public:
  void unpack(std::string_view member, const MutableArrayRef& out,
              const UnpackOptions& options = {}) const {
    const MutableColumn column{member, out};
    static_cast<const Derived&>(*this).unpack_columns({&column, 1}, options);
  }
  template <Element T>
  std::vector<T> unpack(std::string_view member, const UnpackOptions& options = {}) const {
    std::vector<T> values(static_cast<const Derived&>(*this).count());
    unpack(member, values, options);
    return values;
  }

 private:
  friend Derived;
  ColumnReader() = default;
};

}  // namespace detail

// It keeps its memory alive. The data never changes, so copies share it. A shape has 1 to 31 axes.
class RecordArray : public detail::ColumnReader<RecordArray> {
 public:
  // Of no type, flat and empty.
  RecordArray() = default;

  // Adopts a payload that `owner` keeps alive, or with no owner refers to it. Throws Error unless
  // it has the size that `shape` calls for.
  RecordArray(const Layout& record, const Shape& shape, Bytes payload,
              std::shared_ptr<const void> owner);
  // The same for what bits() returned.
  RecordArray(const Layout& record, const PackedArray& bits);

  const Layout* layout() const { return layout_; }
  int width() const { return width_; }
  Shape shape() const;
  uint64_t count() const { return count_; }
  Bytes payload() const { return bits_.payload(); }

  // The same memory as ap_uint<1> with one more axis, of width(). As such, records are stored,
  // joined, compared, cut and sent by the code that does so for arrays.
  const PackedArray& bits() const { return bits_; }

  // Converts any of the members in one pass. A nested one is named as "place.x".
  void unpack_columns(std::span<const MutableColumn> columns,
                      const UnpackOptions& options = {}) const;
  // A copy of one member, as an array of its own type.
  PackedArray column(std::string_view member, int threads = 0) const;

  // As RecordArrayView's, so that one template reads both.
  void for_each_piece(const std::function<void(const RecordArray&, uint64_t first)>& visit) const {
    if (layout_ != nullptr) visit(*this, 0);
  }
  // Throws Error for an index past the end.
  detail::RecordPlace locate(uint64_t index) const;

 private:
  friend struct detail::RecordAccess;

  const Layout* layout_ = nullptr;
  int width_ = 0;
  uint64_t count_ = 0;
  PackedArray bits_;
};

// The same format id, shape and bits. All that are flat and empty are equal.
bool operator==(const RecordArray& a, const RecordArray& b);

// The pieces of a field, checked. The bytes and the Field must outlive the view.
class RecordArrayView : public detail::ColumnReader<RecordArrayView> {
 public:
  const Shape& shape() const { return pieces_.shape(); }
  uint64_t count() const { return pieces_.count(); }
  size_t piece_count() const { return pieces_.piece_count(); }

  void unpack_columns(std::span<const MutableColumn> columns,
                      const UnpackOptions& options = {}) const;

  // As ArrayView's. Each piece is flat, and `first` is the index of its first record.
  void for_each_piece(const std::function<void(const RecordArray&, uint64_t first)>& visit) const;
  RecordArray packed() const;

  // Constant time for one piece; several are walked from the first.
  detail::RecordPlace locate(uint64_t index) const;

 private:
  friend struct detail::RecordAccess;

  const Field* field_ = nullptr;
  ArrayView pieces_;
  int width_ = 0;
  Bytes only_payload_;
};

// Records to be written: columns, structs, or records that are packed already. It refers to their
// data and copies none.
class RecordSource {
 public:
  // Writes structs [first, first + count) from bit 0 of `out`.
  using WriteStructs = void (*)(const void* structs, uint64_t first, uint64_t count,
                                std::byte* out);

  RecordSource() = default;
  RecordSource(const RecordArray& packed) : source_(packed) {}
  RecordSource(std::vector<Column> columns) : source_(std::move(columns)) {}
  RecordSource(std::initializer_list<Column> columns) : RecordSource(std::vector(columns)) {}
  // Throws Error unless `shape` has `count` records.
  RecordSource(const void* structs, uint64_t count, const Shape& shape, WriteStructs write);

  // Null unless they are packed.
  const RecordArray* packed() const { return std::get_if<RecordArray>(&source_); }

  // These throw Error if the source is not of this type. `payload` has exactly the records' size.
  Shape shape(const Layout& record) const;
  void write(const Layout& record, MutableBytes payload, const EncodeOptions& options) const;

 private:
  struct Structs {
    const void* data;
    Shape shape;
    WriteStructs write;
  };

  std::variant<RecordArray, std::vector<Column>, Structs> source_;
};

// An Error names the member and the record's index. Packed records are shared, not copied.
RecordArray pack_records(const Layout& record, const RecordSource& source,
                         const EncodeOptions& options = {});

// The dense records `field` of the message in `bytes`. Other fields are skipped, unchecked.
RecordArrayView find_records(Bytes bytes, const Field& field);

namespace detail {

// What the codec reads into, and how it then completes the slot.
struct RecordAccess {
  static PackedArray& pieces(RecordArray& slot) { return slot.bits_; }
  static ArrayView& pieces(RecordArrayView& slot) { return slot.pieces_; }
  static void finish(const Field& field, RecordArray& slot, const DecodeOptions& options);
  static void finish(const Field& field, RecordArrayView& slot, const DecodeOptions& options);
};

template <class T>
concept RecordsSlot = std::derived_from<T, RecordArray> || std::derived_from<T, RecordArrayView>;

// Throws Error unless `records` are of the type `record`, or of none.
void check_record_type(const Layout& record, const RecordArray& records);

[[noreturn]] void throw_unknown_in_record();

// The loop of a RecordSource::WriteStructs, which calls put(index, bits) for each.
template <class Put>
void write_each(uint64_t first, uint64_t count, std::byte* out, const Put& put) {
  BitWriter bits(out);
  for (uint64_t index = first; index < first + count; ++index) {
    at_index(index, [&] { put(index, bits); });
  }
  bits.finish();
}

}  // namespace detail
}  // namespace narrowcast
