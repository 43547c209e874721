// What kernels make their problems from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/cli/run/kernel.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::cli {

// `count` numbers of `option`, as 4,5,6 or 4x5x6; one stands for all. These throw UsageError.
std::vector<double> parse_numbers(const std::string& option, const std::string& text, size_t count);
std::vector<uint64_t> parse_counts(const std::string& option, const std::string& text, size_t count,
                                   uint64_t least = 1);

// From --spacing, or else from the array of that name.
std::vector<double> spacing_of(const std::string& option, const Inputs& inputs, size_t count);

// Throws an Error that names the array and `axes`, such as "X x Y x Z", unless it has `rank` axes.
const Shape& shape_of(const Inputs& inputs, const std::string& name, size_t rank,
                      std::string_view axes);

// From -1 to 1, and the same in every process.
double noise(uint64_t index);

// The array whose entry `index` is value(index).
template <class Real, class Value>
PackedArray tabulate(const Shape& shape, const Value& value) {
  constexpr uint64_t kShare = 1 << 18;
  const kernels::Array array(format_of(dtype_of<Real>()), shape);
  auto* const values = reinterpret_cast<Real*>(array.payload().data());
  parallel_for(divide_up(shape.count(), kShare), 0, [&](size_t share) {
    const uint64_t end = std::min(shape.count(), (share + 1) * kShare);
    for (uint64_t i = share * kShare; i < end; ++i) values[i] = static_cast<Real>(value(i));
  });
  return array.packed();
}

}  // namespace narrowcast::cli
