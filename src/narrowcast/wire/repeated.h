// Repeated: a repeated field of a View, whose elements are decoded as they are visited.
#pragma once

#include <cstddef>
#include <iterator>
#include <span>
#include <vector>

#include "narrowcast/wire/codec/read.h"

namespace narrowcast {

// T is a number, a std::string_view, a View or a MapEntry. A map's entries come as they were
// written, so of two with one key the later counts. All has been checked but the lengths of packed
// varints, for which reading may throw Error.
template <class T>
class Repeated {
 public:
  using value_type = T;

  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const detail::Occurrences& records) : records_(&records), cursor_(records) {
      ++*this;
    }

    // Valid until the iterator moves on.
    const T& operator*() const { return value_; }
    const T* operator->() const { return &value_; }
    Iterator& operator++() {
      is_done_ = !read_next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return is_done_; }

   private:
    bool read_next();

    const detail::Occurrences* records_ = nullptr;
    detail::Occurrences::Cursor cursor_;
    Bytes numbers_;  // what is left of the last record
    bool is_done_ = true;
    T value_{};
  };

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return Iterator(records_); }
  std::default_sentinel_t end() const { return {}; }

  // All elements at once, with SIMD for numbers. Throws Error unless `out` has size() of them.
  void unpack(std::span<T> out) const;
  std::vector<T> unpack() const;

  // The bytes of each record in turn. For float, double and the fixed types they are the values
  // themselves, at any alignment, ready for a device to copy.
  template <class Visit>
  void for_each_payload(const Visit& visit) const {
    Record record;
    for (detail::Occurrences::Cursor cursor(records_); cursor.next(record);) visit(record.payload);
  }

 private:
  template <class M>
  friend class detail::Reader;

  detail::Occurrences records_;
  size_t size_ = 0;
};

template <class T>
bool Repeated<T>::Iterator::read_next() {
  const Field* field = records_->field();
  const std::byte* origin = records_->origin();
  for (Record record;;) {
    if constexpr (detail::NumberSlot<T>) {
      while (!numbers_.empty()) {
        detail::Cursor cursor(numbers_, origin);
        const uint64_t number = cursor.number(field->wire_type(), field);
        numbers_ = numbers_.last(cursor.left());
        value_ = detail::from_code<T>(detail::from_wire(*field, number));
        if (!detail::is_unnamed(*field, number)) return true;
      }
    }
    if (!cursor_.next(record)) return false;
    if constexpr (detail::NumberSlot<T>) {
      numbers_ = record.payload;
    } else if constexpr (detail::TextSlot<T>) {
      value_ = text_of(record.payload);
      return true;
    } else if (!field->is_map() || !detail::has_unnamed_value(*field, record.payload, origin, 0)) {
      value_ = T{};
      detail::read_nested(*field, value_, record.payload, {origin, {}, true}, 0);
      return true;
    }
  }
}

template <class T>
void Repeated<T>::unpack(std::span<T> out) const {
  if (out.size() != size_) detail::throw_wrong_room(records_.field(), size_, out.size());
  if (empty()) return;
  if constexpr (detail::NumberSlot<T>) {
    const Field& field = *records_.field();
    if (!detail::is_closed_enum(field)) {
      return for_each_payload([&](Bytes payload) {
        const std::byte* origin = records_.origin();
        const size_t count =
            records_.size() == 1 ? size_ : detail::count_packed(field, payload, origin);
        detail::read_packed(field, payload, origin, out.data(), count);
        out = out.subspan(count);
      });
    }
  }
  T* next = out.data();
  for (const T& element : *this) *next++ = element;
}

template <class T>
std::vector<T> Repeated<T>::unpack() const {
  std::vector<T> elements;
  if constexpr (std::same_as<T, bool>) {
    for (const bool element : *this) elements.push_back(element);
  } else {
    elements.resize(size_);
    unpack(elements);
  }
  return elements;
}

}  // namespace narrowcast
