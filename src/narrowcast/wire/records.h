// Dense records of a generated message R: the members that such a field has in the owning message,
// its View and its Writer.
#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast {
namespace detail {

// Gathers members into words. Their widths are constants, so only the shifts are left of this.
struct StructWriter {
  BitWriter& out;
  uint64_t word = 0;
  int filled = 0;

  template <class Slot>
  NARROWCAST_INLINE void operator()(const Field& field, const Slot& slot) {
    if constexpr (NumberSlot<Slot>) {
      if (filled + field.format.width > 64) flush();
      word |= to_code(slot) << filled;
      filled += field.format.width;
    } else if constexpr (OptionalSlot<Slot>) {
      if (slot.has_value()) return (*this)(field, *slot);
      if (field.label == Label::kRequired) throw_missing(field);
      (*this)(field, typename Slot::value_type{});
    } else {
      put(slot);
    }
  }

  template <class R>
  NARROWCAST_INLINE void put(const R& record) {
    if (!record.unknown_fields.empty()) throw_unknown_in_record();
    Traits<R>::for_each(Traits<R>::layout, *this, record);
  }

  NARROWCAST_INLINE void flush() {
    out.put(word, filled);
    word = 0;
    filled = 0;
  }
};

template <class R>
void write_structs(const void* structs, uint64_t first, uint64_t count, std::byte* out) {
  write_each(first, count, out, [structs](uint64_t index, BitWriter& bits) {
    StructWriter writer{bits};
    writer.put(static_cast<const R*>(structs)[index]);
    writer.flush();
  });
}

struct StructReader {
  RecordPlace place;

  template <class Slot>
  NARROWCAST_INLINE void operator()(const Field& field, Slot& slot) {
    if constexpr (NumberSlot<Slot>) {
      slot = from_code<Slot>(load_bits(place.payload, place.bit, field.format.width));
      place.bit += field.format.width;
    } else if constexpr (OptionalSlot<Slot>) {
      (*this)(field, slot.has_value() ? *slot : slot.emplace());
    } else {
      get(slot);
    }
  }

  template <class R>
  NARROWCAST_INLINE void get(R& record) {
    if (!record.unknown_fields.empty()) record.unknown_fields.clear();
    Traits<R>::for_each(Traits<R>::layout, *this, record);
  }
};

// Adds reading as structs to a RecordArray or a RecordArrayView.
template <class R, class Base>
class AsStructs : public Base {
 public:
  AsStructs() = default;
  explicit AsStructs(const Base& base) : Base(base) {}

  // By flat index. Throws Error for one past the end.
  R operator[](uint64_t index) const {
    R record{};
    StructReader{this->locate(index)}.get(record);
    return record;
  }

  // `out` must have room for exactly count() records.
  void read(std::span<R> out, int threads = 0) const {
    if (out.size() != this->count()) throw_wrong_room(nullptr, this->count(), out.size());
    this->for_each_piece([&](const RecordArray& piece, uint64_t start) {
      share_records(piece.count(), threads, [&](uint64_t first, uint64_t count) {
        StructReader reader{{piece.payload(), first * piece.width()}};
        for (R& record : out.subspan(start + first, count)) reader.get(record);
      });
    });
  }

  std::vector<R> to_vector(int threads = 0) const {
    std::vector<R> records(this->count());
    read(records, threads);
    return records;
  }
};

template <class Range, class R>
concept RangeOf = std::same_as<ElementOf<const Range>, R>;

}  // namespace detail

// What a Writer takes: a vector, span or array of R, flat or with a shape; a Column for each
// member; or Records.
template <class R>
class RecordsSource : public RecordSource {
 public:
  RecordsSource() = default;
  RecordsSource(const RecordArray& packed) : RecordSource(packed) {}
  RecordsSource(std::vector<Column> columns) : RecordSource(std::move(columns)) {}
  RecordsSource(std::initializer_list<Column> columns) : RecordSource(columns) {}
  template <detail::RangeOf<R> Range>
  RecordsSource(const Range& structs) : RecordsSource(structs, Shape(std::size(structs))) {}
  template <detail::RangeOf<R> Range>
  RecordsSource(const Range& structs, const Shape& shape)
      : RecordSource(std::data(structs), std::size(structs), shape, detail::write_structs<R>) {}
};

template <class R>
class Records : public detail::AsStructs<R, RecordArray> {
 public:
  Records() = default;
  explicit Records(const RecordsSource<R>& source, const EncodeOptions& options = {})
      : detail::AsStructs<R, RecordArray>(pack_records(Traits<R>::layout, source, options)) {}
  template <detail::RangeOf<R> Range>
  Records(const Range& structs) : Records(RecordsSource<R>(structs)) {}
};

template <class R>
using RecordsView = detail::AsStructs<R, RecordArrayView>;

}  // namespace narrowcast
