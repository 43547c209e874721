// Seismic waves in a tilted, transversely isotropic medium: two fields, to eighth order in space.
#pragma once

#include <array>

#include "narrowcast/kernels/run.h"

namespace narrowcast::kernels {

class Slab;

inline constexpr uint64_t kTtiHalo = 4;

using Spacing = std::array<double, 3>;

// Takes `steps` steps of `dt` in place. `state` is [4][x][y][z]: P and Q a step ago, and P and Q
// now. `medium` is [6][x][y][z]: vp, vs, epsilon, delta, theta and phi. Beyond the grid the fields
// are zero.
//
// Throws Error, with `state` untouched, if dt is past largest_tti_step(); and, with `state` lost,
// as soon as a field is no longer finite. If options.on_step throws, `state` has the steps so far.
Stats tti(const Output& state, const Input& medium, const Spacing& spacing, double dt,
          int64_t steps, const Options& options = {});

// The same across ranks, with the results of one. The arrays have the slab's held planes. The
// state's halo is filled here, and the medium's may be zeros. The Stats are this rank's.
Stats tti(const Slab& slab, const Output& state, const Input& medium, const Spacing& spacing,
          double dt, int64_t steps, const Options& options = {});

// The bound for a uniform medium as fast as this one's fastest point. Rough tilts can blow up below
// it. Throws Error for a medium that makes no sense.
double largest_tti_step(const Input& medium, const Spacing& spacing, const Options& options = {});

}  // namespace narrowcast::kernels
