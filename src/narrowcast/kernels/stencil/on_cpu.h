// Compiles a stencil for the CPU, once for each SIMD target. A source file that defines
// NARROWCAST_STENCIL as its type, and NARROWCAST_STENCIL_ARITHMETIC as its header, includes this.
//
// No include guard: Highway includes it again.
#include "narrowcast/kernels/simd_targets.h"
// After the choice of targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "narrowcast/kernels/stencil/on_cpu.h"
#include <hwy/foreach_target.h>

#include <atomic>
#include <optional>

#include "narrowcast/kernels/stencil/blocks.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/transcode.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/simd/tile-inl.h"
#include "narrowcast/pack/threads.h"

HWY_BEFORE_NAMESPACE();
#include NARROWCAST_STENCIL_ARITHMETIC
// The driver calls the above.
#include "narrowcast/kernels/stencil/window-inl.h"
// And this, both.
#include "narrowcast/kernels/stencil/direct-inl.h"

namespace narrowcast::NARROWCAST_LANES {

template <class S, class Real>
bool sweep_blocks(const S& stencil, const kernels::Grid& grid, const kernels::Options& options) {
  using Window = SlidingWindow<S, Real>;
  const DirectSweep<S, Real> direct(stencil, grid);
  const kernels::detail::Blocks blocks(
      grid, {S::kRadius, Window::kMostZ, S::kFields * sizeof(Real), direct.core()},
      options.threads);
  std::atomic<size_t> next = 0;
  std::atomic<bool> is_finite = true;
  parallel_for(blocks.threads(), blocks.threads(), [&](size_t) HWY_ATTR {
    const cpu::FloatMode mode(S::kFlushesSubnormals);
    std::optional<Window> window;
    for (size_t index = next++; index < blocks.all().size(); index = next++) {
      check_interrupt();
      const kernels::detail::Block& block = blocks.all()[index];
      if (blocks.is_in_core(block) && direct.sweep(block)) continue;
      if (!window) window.emplace(stencil, grid, blocks.most_rows(), options.overflow);
      for (const kernels::detail::Block& part : blocks.for_window(block)) {
        if (!window->sweep(part)) is_finite = false;
      }
    }
  });
  return is_finite;
}

static bool sweep_stencil(const NARROWCAST_STENCIL& stencil, const kernels::Grid& grid,
                          const kernels::Options& options) {
  return options.compute == DType::kFloat32
             ? sweep_blocks<NARROWCAST_STENCIL, float>(stencil, grid, options)
             : sweep_blocks<NARROWCAST_STENCIL, double>(stencil, grid, options);
}

}  // namespace narrowcast::NARROWCAST_LANES
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace narrowcast::simd {
HWY_EXPORT(sweep_stencil);

static bool dispatch_stencil(const NARROWCAST_STENCIL& stencil, const kernels::Grid& grid,
                             const kernels::Options& options) {
  return HWY_DYNAMIC_DISPATCH(sweep_stencil)(stencil, grid, options);
}
}  // namespace narrowcast::simd

namespace narrowcast::kernels {
template <class S>
Sweep sweep_on_cpu(const S& stencil, const Grid& grid, const Options& options) {
  return {.is_finite = simd::dispatch_stencil(stencil, grid, options)};
}
template Sweep sweep_on_cpu(const NARROWCAST_STENCIL&, const Grid&, const Options&);
}  // namespace narrowcast::kernels
#endif
