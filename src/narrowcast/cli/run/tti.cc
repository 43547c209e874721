#include "narrowcast/kernels/tti/tti.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "narrowcast/cli/report.h"
#include "narrowcast/cli/run/files.h"
#include "narrowcast/cli/run/picture.h"
#include "narrowcast/cli/run/problem.h"
#include "narrowcast/cli/run/slabs.h"
#include "narrowcast/pack/file/output_file.h"

namespace narrowcast::cli {
namespace {

using kernels::Input;

enum StatePart { kOldP, kOldQ, kP, kQ, kStateParts };
constexpr uint64_t kConstants = 6;
constexpr double kSafety = 0.8;  // of the stability bound: a narrow medium's may be lower

// vp, vs, epsilon, delta, theta and phi: tilted shale, over faster rock.
double constant_of(uint64_t which, bool is_deep) {
  constexpr double kEpsilon = 0.24;
  constexpr double kDelta = 0.1;
  const double vp = is_deep ? 3000 : 2000;
  const double vs = vp * std::sqrt((kEpsilon - kDelta) / 0.75);
  return std::array{vp, vs, kEpsilon, kDelta, 0.6, 0.2}[which];
}

// A pulse at rest, a few cells wide so that the grid resolves it. It goes into all of `state`'s
// parts, whose planes begin at `first_plane` of the grid.
void add_source(const kernels::Output& state, const std::vector<uint64_t>& at, uint64_t first_plane,
                Overflow overflow) {
  constexpr double kWidth = 2;
  constexpr double kReach = 6 * kWidth;
  const Shape& shape = state.shape();
  const auto offset = [&](uint64_t index, int axis) {
    return static_cast<double>(index) - static_cast<double>(at[axis]);
  };
  for (uint64_t plane = 0; plane < shape[1]; ++plane) {
    const double x = offset(first_plane + plane, 0);
    if (std::abs(x) > kReach) continue;
    const PackedArray pulse = tabulate<double>({1, shape[2], shape[3]}, [&](uint64_t i) {
      const double distance = std::hypot(x, offset(i / shape[3], 1), offset(i % shape[3], 2));
      return distance > kReach ? 0 : std::exp(-distance * distance / (2 * kWidth * kWidth));
    });
    for (int part = 0; part < kStateParts; ++part)
      copy_values(Input(pulse), state.part(part, "state").rows(plane, 1), overflow);
  }
}

class Tti : public Kernel {
 public:
  std::vector<InputSpec> inputs() const override {
    return {{"medium"},
            {.name = "state", .is_optional = true, .is_stored = false},  // it is, as a result
            {.name = "spacing", .is_optional = true, .is_stored = false}};
  }

  std::vector<Argument> arguments() override {
    return {
        {"--spacing", &spacing_text_, "The distance between points", "HX,HY,HZ"},
        {"--dt", &given_dt_, "The time step (default: 0.8 of the largest stable one)", "T"},
        {"--steps", &steps_,
         "How many (default: 20, or 1 on flow; with --picture, until the wave nears an edge)", "N"},
        {"--source", &source_text_,
         "Where the pulse starts if there is no state (default: the middle)", "X,Y,Z"},
        {"--picture", &picture_, "Draw P in the x-z plane through that point, as PNG", "FILE"}};
  }

  Argument size_argument(std::string& size) const override {
    return {"--size", &size, "With no input: the grid (default: 400, or 64 for a picture on flow)",
            "X,Y,Z"};
  }

  Inputs own_problem(const std::string& size, const kernels::Options& options) override {
    // A picture takes hundreds of steps, and the model seconds for each on the full grid.
    const bool is_slow = options.device == kernels::Device::kFlow && !picture_.empty();
    const char* const usual = is_slow ? "64" : "400";
    const Shape grid(parse_counts("--size", size.empty() ? usual : size, 3));
    if (spacing_text_.empty()) spacing_text_ = "10";
    const auto constant = [&](uint64_t i) {
      return constant_of(i / grid.count(), i % grid[2] >= grid[2] * 5 / 8);
    };
    return {{"medium", tabulate<float>({kConstants, grid[0], grid[1], grid[2]}, constant)}};
  }

  Plan plan(const Inputs& inputs, const kernels::Options& options) override {
    const Shape grid(shape_of(inputs, "medium", 4, "6 x X x Y x Z").extents().subspan(1));
    const Shape shape = {kStateParts, grid[0], grid[1], grid[2]};
    const Input medium(inputs.at("medium"));
    std::ranges::copy(spacing_of(spacing_text_, inputs, 3), spacing_.begin());
    place_source(grid);
    check_folder_of(picture_);
    if (!picture_.empty() && is_standard_output(picture_))
      throw UsageError("--picture needs a file, since the report goes to standard output");
    const double bound = largest_tti_step(medium, spacing_, {.threads = options.threads});
    dt_ = given_dt_.value_or(kSafety * bound);
    if (dt_ <= 0 || !std::isfinite(dt_)) throw UsageError("give a --dt that is more than 0");

    const Format single = format_of(DType::kFloat32);
    Format format = medium.format() == format_of(DType::kFloat64) ? medium.format() : single;
    if (const auto state = inputs.find("state"); state != inputs.end()) {
      check_shape(Input(state->second).named("state"), shape);
      format = kernels::updated_format(state->second.format());
    }
    const uint64_t steps = steps_.value_or(usual_steps(grid, bound, options));
    return {fmt::format("{} points; {} of {:.6g}", to_string(grid), count_of(steps, "step"), dt_),
            {{"state", shape, format}},
            single,
            steps};
  }

  Outcome run(const Pass& pass) const override {
    const Input medium = pass.input("medium");
    const kernels::Array& state = pass.results.at("state");
    const auto steps = static_cast<int64_t>(pass.steps);
    if (!pass.world) {
      start(pass, state, 0);
      return {tti(state, medium, spacing_, dt_, steps, pass.options), {{"dt", dt_}}};
    }
    const Shape& shape = state.shape();
    const kernels::Slab slab(*pass.world, shape[1], kernels::kTtiHalo);
    const uint64_t planes = slab.held().count;
    std::vector<PackedView> pieces;
    for (uint64_t i = 0; i < kConstants; ++i) pieces.push_back(held_of(slab, medium.part(i, "")));
    const PackedArray my_medium =
        concatenate(pieces, {kConstants, planes, shape[2], shape[3]}, Encoding::kDense);
    const kernels::Array mine(state.format(), {kStateParts, planes, shape[2], shape[3]});
    start(pass, mine, slab.held().first);
    const kernels::Stats stats = tti(slab, mine, my_medium, spacing_, dt_, steps, pass.options);
    for (int i = 0; i < kStateParts; ++i)
      slab.gather(mine.part(i, "").as_input(), state.part(i, ""));
    return {stats, {{"dt", dt_}}};
  }

  void finish(const Results& results) const override {
    if (picture_.empty()) return;
    const Input p = results.at("state").as_input().part(kP, "P");
    const Shape& grid = p.shape();
    std::vector<double> slice(grid[0] * grid[2]);
    for (uint64_t i = 0; i < slice.size(); ++i)
      slice[i] = p[(i % grid[0] * grid[1] + source_[1]) * grid[2] + i / grid[0]];
    draw_field(slice, grid[0], picture_);
  }

 private:
  void place_source(const Shape& grid) {
    source_ = {grid[0] / 2, grid[1] / 2, grid[2] / 2};
    if (!source_text_.empty()) source_ = parse_counts("--source", source_text_, 3, 0);
    if (std::ranges::equal(source_, grid.extents(), std::less())) return;
    throw UsageError(
        fmt::format("--source {} is not within the grid of {}", source_text_, to_string(grid)));
  }

  uint64_t usual_steps(const Shape& grid, double bound, const kernels::Options& options) const {
    if (picture_.empty()) return options.device == kernels::Device::kFlow ? 1 : 20;
    // At the bound, the fastest wave crosses 0.45 of a cubic cell in a step, and so half the grid
    // in a little more steps than the grid has cells.
    const double cells = static_cast<double>(std::min(grid[0], grid[2]));
    return static_cast<uint64_t>(std::min(cells * bound / dt_, 1e6));
  }

  // Fills `state`, whose planes begin at `first_plane` of the grid.
  void start(const Pass& pass, const kernels::Array& state, uint64_t first_plane) const {
    const std::optional<Input> given = pass.optional_input("state");
    if (!given) {
      std::ranges::fill(state.payload(), std::byte{0});
      return add_source(state, source_, first_plane, pass.options.overflow);
    }
    for (int i = 0; i < kStateParts; ++i) {
      copy_values(given->part(i, "state").rows(first_plane, state.shape()[1]),
                  state.part(i, "state"), pass.options.overflow);
    }
  }

  std::string spacing_text_;
  std::string source_text_;
  std::string picture_;
  std::optional<double> given_dt_;
  std::optional<uint64_t> steps_;

  kernels::Spacing spacing_ = {};
  std::vector<uint64_t> source_;
  double dt_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_tti() { return std::make_unique<Tti>(); }

}  // namespace narrowcast::cli
