// The places where arrays are packed. One suite runs over all of them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "narrowcast/pack/pack.h"

namespace narrowcast::test {

// Both calls take and give host memory, and throw the Error that the CPU does.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  virtual PackedArray pack(const ArrayRef& values, const Format& format,
                           const PackOptions& options) const = 0;
  // `packed` may be a slice, which starts within a byte and a block.
  virtual void unpack(const PackedView& packed, const MutableArrayRef& out,
                      Overflow overflow) const = 0;

  template <class T>
  std::vector<T> unpacked(const PackedView& packed, Overflow overflow = Overflow::kError) const {
    std::vector<T> values(packed.count());
    unpack(packed, values, overflow);
    return values;
  }
};

// Each SIMD target that runs here, and the GPU if there is one.
const std::vector<std::unique_ptr<Backend>>& backends();

// Null without a GPU. Defined only where NARROWCAST_TEST_CUDA is.
std::unique_ptr<Backend> make_cuda_backend();

}  // namespace narrowcast::test
