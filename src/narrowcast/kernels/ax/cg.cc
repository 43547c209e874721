#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "narrowcast/kernels/ax/devices.h"
#include "narrowcast/kernels/staging.h"
#include "narrowcast/pack/interrupt.h"

namespace narrowcast::kernels {
namespace detail {
namespace {

// The first pass reads r, p and x and writes p, x and q. The second reads q and r and writes r.
constexpr int kVectorsMoved = 9;

void check_brick(const Brick& brick, uint64_t elements) {
  double count = 1;
  for (const int64_t extent : brick) count *= static_cast<double>(std::max<int64_t>(extent, 0));
  if (count > 0 && count == static_cast<double>(elements)) return;
  throw Error(
      fmt::format("its {} elements do not make a brick of {}", elements, fmt::join(brick, " x ")))
      .in_field("f");
}

// For a device that does only AX.
ApplyAx ax_of(const CgProblem& problem, const Options& options) {
  std::optional<Array> own;
  if (!problem.g) own = nekbone_geometry(problem.n, problem.elements, *options.compute);
  return [&problem, options, own](const Input& u, const Output& w) {
    const uint64_t n = problem.n;
    return ax(u, own ? own->as_input() : *problem.g, Input(problem.d, {n, n}), w, options);
  };
}

std::unique_ptr<CgPasses> passes_of(const CgProblem& problem, const Options& options, Slab* slab) {
  if (options.device == Device::kCpu) return cg_on_cpu(problem, options, {}, slab);
  if (options.device == Device::kCuda && !slab) return cg_on_cuda(problem, options);
  return cg_on_cpu(problem, options, ax_of(problem, options), slab);
}

// With f scaled to about 1, a smaller <r,r> is made of squares that underflow.
template <class Real>
double vanished(Real /*type*/) {
  return std::numeric_limits<Real>::min() / std::pow(std::numeric_limits<Real>::epsilon(), 2);
}

double finite(double product, size_t iteration) {
  if (std::isfinite(product)) return product;
  throw Error(fmt::format("the solve is no longer finite in iteration {}: the geometry holds NaN, "
                          "infinity or values too large",
                          iteration))
      .in_field("g");
}

Solve iterate(CgPasses& passes, int iterations, const Options& options) {
  const DType compute = *options.compute;
  const double largest = passes.survey();
  const int reach = (compute == DType::kFloat32 ? std::numeric_limits<float>::max_exponent
                                                : std::numeric_limits<double>::max_exponent) -
                    2;
  const double scale =
      largest == 0 ? 1 : std::ldexp(1, std::clamp(-std::ilogb(largest), -reach, reach));
  const double least = with_real(compute, [](auto real) { return vanished(real); });
  double rho = passes.start(scale);
  passes.expect(iterations, least);
  double alpha = 0;
  double beta = 0;
  Solve solve = {.residuals = {std::sqrt(rho) / scale}};
  const double start = wall_seconds();
  for (int iteration = 1; iteration <= iterations && rho > least; ++iteration) {
    const double curvature = finite(passes.search(alpha, beta), iteration);
    if (curvature <= 0) {
      throw Error(fmt::format("the geometry is not positive definite: in iteration {}, <Kp,p> is "
                              "not above 0",
                              iteration))
          .in_field("g");
    }
    alpha = rho / curvature;
    const double next = finite(passes.descend(alpha), iteration);
    beta = next / rho;
    rho = next;
    solve.residuals.push_back(std::sqrt(rho) / scale);
    check_interrupt();
    if (options.on_step) options.on_step();
  }
  solve.stats.seconds = wall_seconds() - start;
  passes.finish(alpha, scale, solve.stats);
  return solve;
}

}  // namespace

void refuse_not_finite(uint64_t index) {
  throw Error("the right-hand side is not finite").in_field("f").at_index(index);
}

void refuse_unequal_copies(uint64_t index) {
  throw Error("elements that share this point hold different values for it; they must be equal")
      .in_field("f")
      .at_index(index);
}

void refuse_too_large(uint64_t index) {
  throw Error("the solution is too large for the arithmetic's type").in_field("x").at_index(index);
}

Solve solve(const Input& f, const std::optional<Input>& g, const Brick& brick, int iterations,
            const Output& x, const Options& given_options, Slab* slab) {
  std::vector<Input> inputs = {f.named("f")};
  const Output output = x.named("x");
  const int n = points_along_edge(inputs[0]);
  const uint64_t elements = f.shape()[0];
  check_brick(brick, elements);
  if (g) {
    const uint64_t edge = n;
    check_shape(inputs.emplace_back(g->named("g")), {elements, edge, edge, edge, 6});
  }
  check_shape(output.as_input(), f.shape());
  check_arrays(inputs, {&output, 1});
  if (iterations < 0) throw Error(fmt::format("cannot take {} iterations", iterations));

  Options options = given_options;
  options.compute = compute_type(options, inputs, {&output, 1});
  // Ranks meet on the host, so their vectors stay there.
  Staging staging(slab ? Options() : options);
  CgProblem problem = {n,
                       elements,
                       brick,
                       staging.read(inputs[0]),
                       {},
                       gll_basis(n).derivative,
                       staging.write(output)};
  if (g) problem.g = staging.read(inputs[1]);
  if (slab) slab->agree(problem, iterations, *options.compute);
  Solve result = iterate(*passes_of(problem, options, slab), iterations, options);

  Stats& stats = result.stats;
  const auto taken = static_cast<double>(result.residuals.size() - 1);
  stats.compute = *options.compute;
  stats.points = taken * static_cast<double>(f.count());
  stats.flops = stats.points * (12 * n + 34);  // as Nekbone counts them
  stats.least_bytes = stats.points * kVectorsMoved * size_of(stats.compute) +
                      taken * stored_bytes(std::span(inputs).subspan(1), {});
  staging.finish(stats);
  return result;
}

}  // namespace detail

Solve cg(const Input& f, const std::optional<Input>& g, const Brick& brick, int iterations,
         const Output& x, const Options& options) {
  return detail::solve(f, g, brick, iterations, x, options, nullptr);
}

}  // namespace narrowcast::kernels
