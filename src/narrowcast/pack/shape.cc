#include "narrowcast/pack/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "narrowcast/number/error.h"

namespace narrowcast {

Shape::Shape(std::span<const uint64_t> extents) : count_(1), rank_(extents.size()) {
  if (rank_ > kMaxRank) {
    throw Error(fmt::format("an array has at most {} axes, not {}", kMaxRank, rank_));
  }
  std::copy(extents.begin(), extents.end(), extents_);
  // An empty array's other extents are bounded too, so that no part of a shape can overflow.
  uint64_t product = 1;
  for (const uint64_t extent : extents) {
    if (extent > kMaxCount / product) {
      throw Error(fmt::format("the shape {} has more than 2^56 values", to_string(*this)));
    }
    product *= std::max<uint64_t>(extent, 1);
    count_ *= extent;
  }
}

std::string to_string(const Shape& shape) {
  return shape.rank() == 0 ? "scalar" : fmt::format("{}", fmt::join(shape.extents(), " x "));
}

}  // namespace narrowcast
