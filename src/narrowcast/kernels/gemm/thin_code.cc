// Compiled once for each SIMD target.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/gemm/thin_code.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>
#include <cstring>
#include <tuple>
#include <utility>

#include "narrowcast/kernels/gemm/thin_code.h"
#include "narrowcast/kernels/unroll.h"

HWY_BEFORE_NAMESPACE();
namespace narrowcast::kernels::detail::HWY_NAMESPACE {
namespace {

using ThinCodes = std::tuple<const ThinCode<float>*, const ThinCode<double>*>;

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
void code_for_thin(ThinCodes& codes) { codes = {}; }
#else

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

// The processor's own prefetching falls behind with many streams, or ones that pause for a copy.
HWY_INLINE void fetch_ahead(const void* place, size_t bytes = 1024) {
  __builtin_prefetch(static_cast<const char*>(place) + bytes);
}

// Transposes kRows vectors between rows and their woven form. It uses the compiler's own vectors,
// since Highway 1.0 cannot shuffle two at once.
template <class T, size_t kRows, bool kSplits>
class Weaver {
 public:
  HWY_INLINE static void run(Planes<const T> from, Planes<T> to) {
    Vector vectors[kRows];
    NARROWCAST_UNROLL
    for (size_t i = 0; i < kRows; ++i) std::memcpy(&vectors[i], from.row(i), sizeof(Vector));
    store_each(vectors, to, std::make_index_sequence<kRows>());
  }

 private:
  using Vector [[gnu::vector_size(kLanes<T> * sizeof(T))]] = T;
  static constexpr size_t kWidth = kLanes<T>;

  // Where a lane of the result comes from, counting through all the vectors.
  static constexpr size_t origin(size_t vector, size_t lane) {
    const size_t woven = vector * kWidth + lane;
    return kSplits ? lane * kRows + vector : woven % kRows * kWidth + woven / kRows;
  }

  // Where it is in a shuffle of what was gathered so far, at first vector 0, with vector `next`.
  static constexpr size_t pick(size_t from, size_t lane, size_t next) {
    if (from / kWidth == next) return kWidth + from % kWidth;
    return next == 1 ? from % kWidth : lane;
  }

  template <size_t kVector, size_t kLast, size_t... kLane>
  HWY_INLINE static Vector gather(const Vector* vectors, std::index_sequence<kLane...> lanes) {
    if constexpr (kLast == 0) {
      return vectors[0];
    } else {
      return __builtin_shufflevector(gather<kVector, kLast - 1>(vectors, lanes), vectors[kLast],
                                     pick(origin(kVector, kLane), kLane, kLast)...);
    }
  }

  HWY_INLINE static void store(Vector vector, T* to) { std::memcpy(to, &vector, sizeof vector); }

  template <size_t... kVector>
  HWY_INLINE static void store_each(const Vector* vectors, Planes<T> to,
                                    std::index_sequence<kVector...> /*each*/) {
    (store(gather<kVector, kRows - 1>(vectors, std::make_index_sequence<kWidth>()),
           to.row(kVector)),
     ...);
  }
};

template <class T, size_t kRows>
void split(const T* woven, Planes<T> rows, size_t count) {
  for (size_t i = 0; i < count; i += kLanes<T>, woven += kRows * kLanes<T>) {
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kRows; ++r) fetch_ahead(woven + r * kLanes<T>);
    Weaver<T, kRows, true>::run({woven, kLanes<T>}, {rows.first + i, rows.stride});
  }
}

// Vector number `index` of kMostWoven rows, as if they were woven.
template <class T>
HWY_INLINE auto load_woven(Planes<const T> columns, size_t index) {
  const hn::ScalableTag<T> tag;
  const size_t first = index * kLanes<T>;
  const T* const values = columns.row(first / kMostWoven) + first % kMostWoven;
  fetch_ahead(values);
  if constexpr (kLanes<T> <= kMostWoven) {
    return LoadU(tag, values);
  } else {
    fetch_ahead(values + columns.stride);
    const hn::Half<decltype(tag)> half;
    return Combine(tag, LoadU(half, values + columns.stride), LoadU(half, values));
  }
}

template <class T>
void split_most(Planes<const T> columns, Planes<T> rows, size_t count) {
  const hn::ScalableTag<T> tag;
  for (size_t i = 0; i < count; i += kLanes<T>) {
    hn::Vec<decltype(tag)> vectors[2][kMostWoven];
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kMostWoven; ++r) vectors[0][r] = load_woven(columns.from(i), r);
    // Each round halves the distance between a row's values.
    constexpr size_t kRounds = std::countr_zero(kMostWoven);
    NARROWCAST_UNROLL
    for (size_t round = 0; round < kRounds; ++round) {
      const auto& from = vectors[round % 2];
      auto& to = vectors[1 - round % 2];
      NARROWCAST_UNROLL
      for (size_t r = 0; r < kMostWoven / 2; ++r) {
        to[r] = ConcatEven(tag, from[2 * r + 1], from[2 * r]);
        to[r + kMostWoven / 2] = ConcatOdd(tag, from[2 * r + 1], from[2 * r]);
      }
    }
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kMostWoven; ++r) StoreU(vectors[kRounds % 2][r], tag, rows.row(r) + i);
  }
}

template <class T, size_t kRows>
void weave(Planes<const T> rows, T* woven, size_t count) {
  for (size_t i = 0; i < count; i += kLanes<T>, woven += kRows * kLanes<T>) {
    NARROWCAST_UNROLL
    for (size_t r = 0; r < kRows; ++r) fetch_ahead(woven + r * kLanes<T>);
    Weaver<T, kRows, false>::run({rows.first + i, rows.stride}, {woven, kLanes<T>});
  }
}

template <class T, size_t kRows>
void mix(const Mix<T>& given) {
  constexpr size_t kAcross = HWY_TARGET == HWY_AVX2 ? 2 : 4;  // by the count of registers
  const Mix<T> job = given;                                   // which the stores cannot change
  const hn::ScalableTag<T> tag;
  const auto of_product = Set(tag, static_cast<T>(product_sign(job.update)));
  const auto of_old = Set(tag, static_cast<T>(old_sign(job.update)));
  for (size_t at = 0; at < job.count; at += kAcross * kLanes<T>) {
    hn::Vec<decltype(tag)> sums[kRows * kAcross];
    NARROWCAST_UNROLL
    for (auto& sum : sums) sum = Zero(tag);
    const T* a = job.a.first;
    const T* b = job.b.first + at;
    for (size_t k = job.depth; k > 0; --k, a += job.a_step, b += job.b.stride) {
      hn::Vec<decltype(tag)> values[kAcross];
      NARROWCAST_UNROLL
      for (size_t j = 0; j < kAcross; ++j) {
        values[j] = LoadU(tag, b + j * kLanes<T>);
        fetch_ahead(b + j * kLanes<T>);
      }
      NARROWCAST_UNROLL
      for (size_t i = 0; i < kRows; ++i) {
        const auto weight = Set(tag, a[static_cast<ptrdiff_t>(i) * job.a.stride]);
        NARROWCAST_UNROLL
        for (size_t j = 0; j < kAcross; ++j)
          sums[i * kAcross + j] = MulAdd(weight, values[j], sums[i * kAcross + j]);
      }
    }
    const auto finish = [&](const auto& old_term) HWY_ATTR {
      NARROWCAST_UNROLL
      for (size_t n = 0; n < kRows * kAcross; ++n) {
        T* const c = job.c.row(n / kAcross) + at + n % kAcross * kLanes<T>;
        fetch_ahead(c);
        StoreU(MulAdd(of_product, sums[n], old_term(c)), tag, c);
      }
    };
    if (old_sign(job.update) == 0) {
      finish([&](const T* /*c*/) HWY_ATTR { return Zero(tag); });
    } else {
      finish([&](const T* c) HWY_ATTR { return of_old * LoadU(tag, c); });
    }
  }
}

template <class T, size_t kDown, size_t kAcross>
void dots(Planes<const T> a, Planes<const T> b, size_t count, Planes<T> stored) {
  const hn::ScalableTag<T> tag;
  const auto place = [&](size_t n) { return stored.row(n / kAcross) + n % kAcross * kLanes<T>; };
  // Few sums are each kept in several parts, so that no addition waits for the one before it.
  constexpr size_t kSums = kDown * kAcross;
  constexpr size_t kParts = kSums == 1 ? 4 : kSums <= 4 ? 2 : 1;
  hn::Vec<decltype(tag)> sums[kParts * kSums];
  NARROWCAST_UNROLL
  for (auto& sum : sums) sum = Zero(tag);
  constexpr size_t kAhead = kSums == 1 ? 2048 : 1024;  // fewer streams each run faster
  for (size_t step = 0; step < count; step += kParts * kLanes<T>) {
    NARROWCAST_UNROLL
    for (size_t n = 0; n < kParts * kSums; ++n) {
      const size_t i = n % kSums / kAcross;
      const size_t j = n % kAcross;
      const size_t at = step + n / kSums * kLanes<T>;
      if (j == 0) fetch_ahead(a.row(i) + at, kAhead);
      if (i == 0) fetch_ahead(b.row(j) + at, kAhead);
      sums[n] = MulAdd(LoadU(tag, a.row(i) + at), LoadU(tag, b.row(j) + at), sums[n]);
    }
  }
  NARROWCAST_UNROLL
  for (size_t n = kSums; n < kParts * kSums; ++n) sums[n % kSums] += sums[n];
  NARROWCAST_UNROLL
  for (size_t n = 0; n < kSums; ++n) StoreU(LoadU(tag, place(n)) + sums[n], tag, place(n));
}

template <class T, size_t kDown, size_t... kLess>
constexpr std::array<typename ThinCode<T>::Dots, kMostOfGroup> kDots = {
    dots<T, kDown, kLess + 1>...};

template <class T, size_t... kWoven, size_t... kGroup>
const ThinCode<T>* code_of(std::index_sequence<kWoven...> /*rows*/,
                           std::index_sequence<kGroup...> /*rows*/) {
  static constexpr ThinCode<T> kCode = {{split<T, kWoven + 1>...},
                                        split_most<T>,
                                        {weave<T, kWoven + 1>..., weave<T, kMostWoven>},
                                        {mix<T, kGroup + 1>...},
                                        {kDots<T, kGroup + 1, kGroup...>...},
                                        kLanes<T>};
  return &kCode;
}

void code_for_thin(ThinCodes& codes) {
  constexpr std::make_index_sequence<kMostWoven - 1> kWoven;
  constexpr std::make_index_sequence<kMostOfGroup> kGroup;
  codes = {code_of<float>(kWoven, kGroup), code_of<double>(kWoven, kGroup)};
}
#endif

}  // namespace
}  // namespace narrowcast::kernels::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::kernels::detail {

HWY_EXPORT(code_for_thin);

template <class T>
const ThinCode<T>* thin_code() {
  HWY_NAMESPACE::ThinCodes codes;
  HWY_DYNAMIC_DISPATCH(code_for_thin)(codes);
  return std::get<const ThinCode<T>*>(codes);
}

template const ThinCode<float>* thin_code();
template const ThinCode<double>* thin_code();

}  // namespace narrowcast::kernels::detail
#endif
