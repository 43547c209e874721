// The inner loops of thin products, for the SIMD target in use. Their vectors lie along the long
// side, and every `count` is a multiple of kThinStep.
#pragma once

#include <array>
#include <cstddef>

#include "narrowcast/kernels/gemm/update.h"

namespace narrowcast::kernels::detail {

template <class T>
inline constexpr size_t kThinStep = 256 / sizeof(T);
inline constexpr size_t kMostOfGroup = 4;  // rows that share their loads
inline constexpr size_t kMostWoven = 8;

// Rows whose values are neighbours.
template <class T>
struct Planes {
  T* row(size_t index) const { return first + static_cast<ptrdiff_t>(index) * stride; }
  Planes from(size_t index) const { return {row(index), stride}; }

  T* first;
  ptrdiff_t stride;
};

// Each row of c is updated with a weighted sum of `depth` rows of b.
template <class T>
struct Mix {
  Planes<const T> a;  // but its values are `a_step` apart
  ptrdiff_t a_step;
  Planes<const T> b;
  size_t depth;
  Planes<T> c;
  size_t count;
  Update update;
};

// The arrays are indexed by a count of rows, less one.
template <class T>
struct ThinCode {
  // In a woven matrix, each column's values are neighbours, and the next column follows at once.
  std::array<void (*)(const T* woven, Planes<T> rows, size_t count), kMostWoven - 1> split;
  // The same for kMostWoven rows, whose columns may be any distance apart.
  void (*split_most)(Planes<const T> columns, Planes<T> rows, size_t count);
  std::array<void (*)(Planes<const T> rows, T* woven, size_t count), kMostWoven> weave;
  std::array<void (*)(const Mix<T>&), kMostOfGroup> mix;
  // Adds the products of each row of a with each of b to a vector of its own in `sums`.
  using Dots = void (*)(Planes<const T> a, Planes<const T> b, size_t count, Planes<T> sums);
  std::array<std::array<Dots, kMostOfGroup>, kMostOfGroup> dots;
  size_t lanes;
};

// For float or double. Null if Highway has no vectors for this processor.
template <class T>
const ThinCode<T>* thin_code();

}  // namespace narrowcast::kernels::detail
