#include "narrowcast/kernels/tti/tti.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "narrowcast/kernels/stencil/across.h"
#include "narrowcast/kernels/tti/passes.h"
#include "narrowcast/kernels/tti/stencil.h"
#include "narrowcast/pack/interrupt.h"

namespace narrowcast::kernels {
namespace {

// The second difference's largest eigenvalue, that of the shortest wave.
constexpr double kStiffest = 205.0 / 72 + 2 * (8.0 / 5 + 1.0 / 5 + 8.0 / 315 + 1.0 / 560);

static_assert(TtiStep::kRadius.x == kTtiHalo);

void check_medium(const Input& medium, const Spacing& spacing) {
  const Shape& shape = medium.shape();
  if (shape.rank() != 4 || shape[0] != 6) {
    throw Error(fmt::format("the shape is {}, but must be 6 x X x Y x Z", to_string(shape)))
        .in_field(medium.name());
  }
  check_arrays({&medium, 1}, {});
  for (const double h : spacing) {
    if (h > 0 && std::isfinite(h)) continue;
    throw Error(fmt::format("the spacing must be positive, not {}", fmt::join(spacing, ", ")));
  }
}

double bound_of(const Input& medium, const Spacing& spacing, const Options& options,
                uint64_t first_plane = 0) {
  detail::MediumSurvey survey;
#ifdef NARROWCAST_KERNELS_CUDA
  if (options.device == Device::kCuda) survey = detail::survey_on_cuda(medium);
#endif
  if (options.device != Device::kCuda) survey = detail::survey_on_cpu(medium, options);
  if (const auto index = survey.first_senseless) {
    const Shape& shape = medium.shape();
    throw Error(
        fmt::format(
            "at point {}, {}, {} the constants make no sense: speeds must be finite and not "
            "negative, epsilon and delta above -0.5, and angles within {:g} radians",
            first_plane + *index / shape[3] / shape[2], *index / shape[3] % shape[2],
            *index % shape[3], detail::kLargestAngle))
        .in_field(medium.name());
  }
  double sum = 0;
  for (const double h : spacing) sum += 1 / (h * h);
  return 2 / std::sqrt(survey.squared_speed * kStiffest * sum);
}

// The new fields take the place of the old, so the two halves of the state change roles.
Grid grid_of_step(const Output& state, const Input& medium, int64_t step) {
  constexpr std::string_view kNames[] = {"vp", "vs", "epsilon", "delta", "theta", "phi"};
  const int old = step % 2 == 0 ? 0 : 2;
  Grid grid = {{state.part(2 - old, "P").as_input(), state.part(3 - old, "Q").as_input()},
               {},
               {state.part(old, "P"), state.part(old + 1, "Q")}};
  for (const Output& output : grid.outputs) grid.pointwise.push_back(output.as_input());
  for (int i = 0; i < 6; ++i) grid.pointwise.push_back(medium.part(i, kNames[i]));
  return grid;
}

void swap_halves(const Output& state, const Options& options) {
#ifdef NARROWCAST_KERNELS_CUDA
  if (options.device == Device::kCuda) return detail::swap_halves_on_cuda(state);
#endif
  detail::swap_halves_on_cpu(state, options);
}

// `slab` is null on one rank.
Stats take_steps(const Slab* slab, const Output& given_state, const Input& given_medium,
                 const Spacing& spacing, double dt, int64_t steps, const Options& options) {
  Output state = given_state.named("state");
  Input medium = given_medium.named("medium");
  check_medium(medium, spacing);
  const Shape& shape = medium.shape();
  check_shape(state.as_input(), {4, shape[1], shape[2], shape[3]});
  check_arrays({&medium, 1}, {&state, 1});
  if (!(dt > 0) || steps < 0) throw Error(fmt::format("cannot take {} steps of {}", steps, dt));

  Staging staging(options);
  medium = staging.read(medium);
  const auto least = [&](double value) { return slab ? slab->least(value) : value; };
  const double bound = least(bound_of(medium, spacing, options, slab ? slab->held().first : 0));
  if (dt > bound) {
    throw Error(
        fmt::format("a step of {} is unstable: this medium and spacing allow {:.6g}", dt, bound));
  }
  state = staging.update(state);
  const TtiStep stencil = {
      .courant_x = dt / spacing[0], .courant_y = dt / spacing[1], .courant_z = dt / spacing[2]};
  Stats stats = {.compute = compute_type(options, {&medium, 1}, {&state, 1})};
  for (int i = 0; slab && i < 4; ++i) slab->exchange({{state.part(i, "state")}}, options.device);
  const auto hand_back = [&](int64_t taken) {
    if (taken % 2 != 0) swap_halves(state, options);
    staging.finish(stats);
  };
  for (int64_t step = 0; step < steps; ++step) {
    Grid grid = grid_of_step(state, medium, step);
    if (slab) grid.only = slab->owned_within();
    const Sweep swept = sweep(stencil, grid, options);
    const double start = wall_seconds();
    if (least(swept.is_finite ? 1 : 0) == 0) {
      throw Error(
          fmt::format("the run blew up: in step {} the fields are no longer finite; try a "
                      "shorter step or smoother tilts",
                      step + 1));
    }
    stats += swept.stats;
    if (slab) slab->exchange(grid.outputs, options.device);
    if (slab && options.device != Device::kFlow) stats.seconds += wall_seconds() - start;
    try {
      check_interrupt();
      if (options.on_step) options.on_step();
    } catch (...) {
      hand_back(step + 1);
      throw;
    }
  }
  hand_back(steps);
  return stats;
}

}  // namespace

double largest_tti_step(const Input& medium, const Spacing& spacing, const Options& options) {
  check_medium(medium.named("medium"), spacing);
  Staging staging(options);
  return bound_of(staging.read(medium.named("medium")), spacing, options);
}

Stats tti(const Output& state, const Input& medium, const Spacing& spacing, double dt,
          int64_t steps, const Options& options) {
  return take_steps(nullptr, state, medium, spacing, dt, steps, options);
}

Stats tti(const Slab& slab, const Output& state, const Input& medium, const Spacing& spacing,
          double dt, int64_t steps, const Options& options) {
  check_medium(medium.named("medium"), spacing);
  slab.check(medium.part(0, "medium"), kTtiHalo);
  try {
    return take_steps(&slab, state, medium, spacing, dt, steps, options);
  } catch (Error& error) {
    slab.place(error, medium.part(0, "medium"));
    throw;
  }
}

}  // namespace narrowcast::kernels
