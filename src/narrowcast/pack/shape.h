// Shape: the extents of a row-major array.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace narrowcast {

inline constexpr size_t kMaxRank = 32;
inline constexpr uint64_t kMaxCount = uint64_t{1} << 56;  // so that a count of bits fits 64 bits

// Held in place, so that views need no allocation. Rank 0 is one value.
class Shape {
 public:
  // A flat array.
  Shape(uint64_t count = 0) : count_(count), rank_(1) { extents_[0] = count; }
  // These throw Error past kMaxRank or kMaxCount.
  Shape(std::initializer_list<uint64_t> extents) : Shape(std::span(extents)) {}
  explicit Shape(std::span<const uint64_t> extents);

  Shape(const Shape& other) { *this = other; }
  Shape& operator=(const Shape& other) {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    count_ = other.count_;
    rank_ = other.rank_;
    for (size_t axis = 0; axis < rank_; ++axis) extents_[axis] = other.extents_[axis];
    return *this;
  }

  size_t rank() const { return rank_; }
  uint64_t count() const { return count_; }
  uint64_t operator[](size_t axis) const { return extents_[axis]; }
  std::span<const uint64_t> extents() const { return {extents_, rank_}; }
  // The length of the last axis.
  uint64_t row_length() const { return rank_ == 0 ? 1 : extents_[rank_ - 1]; }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(extents_, extents_ + rank_, other.extents_);
  }

 private:
  uint64_t count_;
  size_t rank_;
  uint64_t extents_[kMaxRank];  // only the first rank_ are set
};

// "344 x 403"
std::string to_string(const Shape& shape);

}  // namespace narrowcast
