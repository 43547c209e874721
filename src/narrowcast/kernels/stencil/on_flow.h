// Compiles a stencil for the dataflow model. A source file that defines NARROWCAST_STENCIL as its
// type, and NARROWCAST_STENCIL_ARITHMETIC as its header, includes this.
#pragma once

#include "narrowcast/kernels/stencil/flow_design.h"
#include "narrowcast/pack/lanes/one_lane.h"

#pragma push_macro("NARROWCAST_LANES")
#pragma push_macro("NARROWCAST_LANE_OP")
#undef NARROWCAST_LANES
#undef NARROWCAST_LANE_OP
#define NARROWCAST_LANES one_lane
#define NARROWCAST_LANE_OP inline __attribute__((always_inline))
#include NARROWCAST_STENCIL_ARITHMETIC
#pragma pop_macro("NARROWCAST_LANES")
#pragma pop_macro("NARROWCAST_LANE_OP")

namespace narrowcast::one_lane {

template <class S>
inline constexpr kernels::detail::Slots kSlotsOf = {S::kRadius, S::kFields, S::kDerived,
                                                    S::kPointwise, S::kProfiles};

// Notes what the arithmetic reads, which depends on no value.
template <class S>
struct AtProbe {
  using Real = float;
  using Value = float;

  [[gnu::noinline]] float field(int i, int x, int y, int z) const {
    operands->fields.push_back({i, {x, y, z}, kSlotsOf<S>.of_field(i, x, y, z)});
    return 0;
  }
  [[gnu::noinline]] float derived(int i, int y, int z) const {
    operands->derived.push_back({i, {0, y, z}, kSlotsOf<S>.of_derived(i, y, z)});
    return 0;
  }
  float pointwise(int /*i*/) const {
    ++operands->others;
    return 0;
  }
  float profile(int i) const { return pointwise(i); }
  static float constant(double number) { return static_cast<float>(number); }

  kernels::detail::Operands* operands;
};

template <class S>
kernels::detail::StencilWiring wiring_of(const S& stencil) {
  kernels::detail::StencilWiring wiring = {kernels::kFlowDefaults<S>, kSlotsOf<S>, S::kFlops,
                                           S::kChecksResults, S::kFlushesSubnormals};
  for (int i = 0; i < S::kOutputs; ++i) wiring.margins.push_back(S::margins(i));
  float results[S::kDerived + S::kOutputs];
  if constexpr (S::kDerived != 0) derive(stencil, AtProbe<S>{&wiring.of_derive}, results);
  update(stencil, AtProbe<S>{&wiring.of_update}, results);
  return wiring;
}

template <class S, class Real_>
struct AtSlots {
  using Real = Real_;
  using Value = Real;

  Real field(int i, int x, int y, int z) const { return in(kSlotsOf<S>.of_field(i, x, y, z)); }
  Real derived(int i, int y, int z) const { return in(kSlotsOf<S>.of_derived(i, y, z)); }
  Real pointwise(int i) const { return in(kSlotsOf<S>.of_pointwise(i)); }
  Real profile(int i) const { return in(kSlotsOf<S>.of_profile(i)); }
  static Real constant(double number) { return static_cast<Real>(number); }
  Real in(ptrdiff_t slot) const { return operands[slot * kernels::detail::kSlotLanes]; }

  const Real* operands;
};

template <class S, class Real, bool kDerives>
[[gnu::flatten]] void compute_cell(const void* stencil, const Real* operands, Real* results) {
  constexpr ptrdiff_t kCount = kDerives ? S::kDerived : S::kOutputs;
  if constexpr (kCount != 0) {
    const AtSlots<S, Real> at = {operands};
    Real values[kCount];
    if constexpr (kDerives) {
      derive(*static_cast<const S*>(stencil), at, values);
    } else {
      update(*static_cast<const S*>(stencil), at, values);
    }
    for (ptrdiff_t i = 0; i < kCount; ++i) results[i * kernels::detail::kSlotLanes] = values[i];
  }
}

#ifdef __x86_64__
// The same bits, without a library call for each fused().
template <class S, class Real, bool kDerives>
[[gnu::target("fma"), gnu::flatten]] void compute_cell_with_fma(const void* stencil,
                                                                const Real* operands,
                                                                Real* results) {
  compute_cell<S, Real, kDerives>(stencil, operands, results);
}
#endif

template <class Real, class S>
kernels::detail::CellLogic<Real> logic_of(const S& stencil) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) {
    return {&stencil, compute_cell_with_fma<S, Real, true>, compute_cell_with_fma<S, Real, false>};
  }
#endif
  return {&stencil, compute_cell<S, Real, true>, compute_cell<S, Real, false>};
}

}  // namespace narrowcast::one_lane

namespace narrowcast::kernels {

template <class S>
Sweep sweep_on_flow(const S& stencil, const Grid& grid, const Options& options) {
  return with_real(*options.compute, [&](auto real) {
    return detail::sweep_design(one_lane::wiring_of(stencil),
                                one_lane::logic_of<decltype(real)>(stencil), grid, options);
  });
}
template Sweep sweep_on_flow(const NARROWCAST_STENCIL&, const Grid&, const Options&);

}  // namespace narrowcast::kernels
