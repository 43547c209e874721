// The types that members of generated messages have, beside those of the standard library.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "narrowcast/number/value.h"
#include "narrowcast/pack/array_ref.h"
#include "narrowcast/pack/packed_array.h"

namespace narrowcast {

// A std::optional on the heap, for a message that can contain itself.
template <class T>
class Box {
 public:
  using value_type = T;

  Box() = default;
  Box(std::nullopt_t) {}
  Box(const T& value) : value_(std::make_unique<T>(value)) {}
  Box(T&& value) : value_(std::make_unique<T>(std::move(value))) {}
  Box(const Box& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Box(Box&&) noexcept = default;
  Box& operator=(Box other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~Box() = default;

  bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }

  template <class... Arguments>
  T& emplace(Arguments&&... arguments) {
    value_ = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    return *value_;
  }
  void reset() { value_.reset(); }

 private:
  std::unique_ptr<T> value_;
};

template <class Key, class Value>
struct MapEntry {
  Key key{};
  Value value{};
};

// A narrow value whose field has an `overflow` option, which assigning a number then follows.
template <class Value, Overflow kOverflow>
class WithOverflow : public Value {
 public:
  constexpr WithOverflow() = default;
  constexpr WithOverflow(Value value) : Value(value) {}
  template <Arithmetic T>
  constexpr WithOverflow(T number, Overflow overflow = kOverflow) : Value(number, overflow) {}
};

// What a Writer takes for a narrow array: ordinary values, flat or with a shape, or values that are
// packed already. It refers to them and copies nothing.
class ArraySource {
 public:
  ArraySource() = default;
  ArraySource(const ArrayRef& values) : source_(values) {}
  ArraySource(const PackedView& packed) : source_(packed) {}
  template <class Range>
    requires Element<ElementOf<const Range>>
  ArraySource(const Range& values) : source_(ArrayRef(values)) {}
  template <class Range>
    requires Element<ElementOf<const Range>>
  ArraySource(const Range& values, const Shape& shape) : source_(ArrayRef(values, shape)) {}

  // One of these is null.
  const ArrayRef* values() const { return std::get_if<ArrayRef>(&source_); }
  const PackedView* packed() const { return std::get_if<PackedView>(&source_); }

 private:
  std::variant<ArrayRef, PackedView> source_;
};

}  // namespace narrowcast
