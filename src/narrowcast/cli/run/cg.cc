#include <fmt/format.h>

#include <climits>

#include "narrowcast/cli/run/elements.h"
#include "narrowcast/cli/run/slabs.h"
#include "narrowcast/kernels/ax/across.h"

namespace narrowcast::cli {
namespace {

class Cg : public Kernel {
 public:
  std::vector<InputSpec> inputs() const override { return {{"f"}, {"g", true}}; }

  std::vector<Argument> arguments() override {
    return {points_.argument(),
            {"--brick", &brick_text_, "The input's elements along x, y and z", "X,Y,Z"},
            {"--iterations", &iterations_, "How many (default: 100, or 5 on flow)", "N"}};
  }

  Argument size_argument(std::string& size) const override {
    return {"--size", &size, "With no input: the elements along x, y and z (default: 10,10,8)",
            "X,Y,Z"};
  }

  Inputs own_problem(const std::string& size, const kernels::Options& /*options*/) override {
    if (!size.empty() && !brick_text_.empty()) throw UsageError("give --size or --brick, not both");
    if (brick_text_.empty()) brick_text_ = size.empty() ? "10,10,8" : size;
    const std::vector<uint64_t> brick = parse_counts("--size", brick_text_, 3);
    const uint64_t n = points_.value();
    // A point's number in the whole mesh, so that its copies get one value.
    const auto right_side = [&](uint64_t index) {
      uint64_t element = index / (n * n * n);
      uint64_t point = 0;
      for (const uint64_t along : brick) {
        point = point * along * n + element % along * (n - 1) + index % n;
        element /= along;
        index /= n;
      }
      return noise(point);
    };
    const uint64_t elements = Shape(brick).count();
    return {{"f", tabulate<double>({elements, n, n, n}, right_side)}};
  }

  Plan plan(const Inputs& inputs, const kernels::Options& options) override {
    const Shape& shape = points_.checked_shape(inputs, "f");
    if (brick_text_.empty()) throw UsageError("give --brick, which says how the elements lie");
    const std::vector<uint64_t> brick = parse_counts("--brick", brick_text_, 3);
    if (Shape(brick).count() != shape[0]) {
      throw Error(fmt::format("it has {}, but the brick is {}", count_of(shape[0], "element"),
                              to_string(Shape(brick))))
          .in_field("f");
    }
    std::ranges::copy(brick, brick_.begin());
    const uint64_t steps = iterations_.value_or(options.device == kernels::Device::kFlow ? 5 : 100);
    if (steps > INT_MAX) throw UsageError(fmt::format("--iterations is at most {}", INT_MAX));
    return {.problem = fmt::format("{}, as {}; {}", describe_elements(shape),
                                   to_string(Shape(brick)), count_of(steps, "iteration")),
            .results = {{"x", shape, kernels::result_format(inputs.at("f").format())}},
            .steps = steps};
  }

  Outcome run(const Pass& pass) const override {
    const kernels::Solve solve =
        pass.world ? solve_across(pass, *pass.world)
                   : kernels::cg(pass.input("f"), pass.optional_input("g"), brick_,
                                 static_cast<int>(pass.steps), pass.results.at("x"), pass.options);
    return {solve.stats,
            {{"first_residual", solve.residuals.front()}, {"residual", solve.residuals.back()}}};
  }

 private:
  kernels::Solve solve_across(const Pass& pass, channel::Communicator world) const {
    // Ranks share out the brick's layers.
    const kernels::Array& x = pass.results.at("x");
    const auto layers = static_cast<uint64_t>(brick_[2]);
    const kernels::Slab slab(world, layers, 0);
    const kernels::Planes own = slab.owned();
    const uint64_t per_layer = x.shape()[0] / layers;
    const auto cut = [&](const kernels::Input& whole) -> kernels::Input {
      return whole.rows(own.first * per_layer, own.count * per_layer);
    };
    std::optional<kernels::Input> g = pass.optional_input("g");
    if (g) g = cut(*g);
    const kernels::Array mine(x.format(), cut(x.as_input()).shape());
    const kernels::Brick brick = {brick_[0], brick_[1], static_cast<int64_t>(own.count)};
    kernels::Solve solve = kernels::cg(world, cut(pass.input("f")), g, brick,
                                       static_cast<int>(pass.steps), mine, pass.options);
    slab.gather(mine.as_input().reshaped({own.count, x.count() / layers}),
                x.reshaped({layers, x.count() / layers}));
    return solve;
  }

  PointsOption points_;
  std::string brick_text_;
  std::optional<uint64_t> iterations_;
  kernels::Brick brick_ = {};
};

}  // namespace

std::unique_ptr<Kernel> make_cg() { return std::make_unique<Cg>(); }

}  // namespace narrowcast::cli
