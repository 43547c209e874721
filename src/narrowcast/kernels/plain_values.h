// Reading and writing an array in place, without the codecs.
#pragma once

#include "narrowcast/kernels/arrays.h"

namespace narrowcast::kernels::detail {

// The array's own memory if it holds plain, aligned numbers of this type, or else null.
template <class Number>
Number* plain_values(const Input& array) {
  auto* const bytes = const_cast<std::byte*>(array.payload().data());
  const bool is_plain = array.format() == format_of(dtype_of<Number>()) &&
                        reinterpret_cast<uintptr_t>(bytes) % alignof(Number) == 0;
  return is_plain ? reinterpret_cast<Number*>(bytes) : nullptr;
}

}  // namespace narrowcast::kernels::detail
