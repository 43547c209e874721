#include "narrowcast/kernels/tti/tti.h"

#include <cmath>

#include "kernels/support.h"

namespace narrowcast::kernels {
namespace {

using testing::HasSubstr;

constexpr Spacing kSpacing = {10, 12, 8};
constexpr double kDt = 0.001;

Doubles joined(const std::vector<Doubles>& parts) {
  Doubles all;
  for (const Doubles& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

struct Problem {
  Problem(uint64_t x, uint64_t y, uint64_t z) : extents{x, y, z}, cells(x * y * z) {
    state = random_values(4 * cells, -1, 1);
    medium = joined({random_values(cells, 1500, 2500), random_values(cells, 0, 900),
                     random_values(cells, 0.1, 0.25), random_values(cells, 0, 0.1),
                     random_values(cells, -7, 7), random_values(cells, -7, 7)});
  }

  Shape shape(uint64_t parts) const { return {parts, extents[0], extents[1], extents[2]}; }
  void set_medium(const std::array<double, 6>& constants) {
    for (size_t i = 0; i < medium.size(); ++i) medium[i] = constants[i / cells];
  }

  Doubles after(int steps, const Options& options, const std::string& type = "float64",
                double dt = kDt) const {
    const Array stepped = array_of(state, shape(4), type);
    tti(stepped, array_of(medium, shape(6), type == "float64" ? type : "float32").as_input(),
        kSpacing, dt, steps, options);
    return values_of(stepped);
  }

  // One step, with every mixed derivative summed over its 64 points.
  Doubles by_definition() const {
    const double a[] = {0, 4.0 / 5, -1.0 / 5, 4.0 / 105, -1.0 / 280};
    const double b[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    Doubles next(state.begin() + 2 * cells, state.end());
    next.resize(4 * cells);
    for (uint64_t at = 0; at < cells; ++at) {
      const auto c = [&](int i) { return medium[i * cells + at]; };
      const double n[] = {std::sin(c(4)) * std::cos(c(5)), std::sin(c(4)) * std::sin(c(5)),
                          std::cos(c(4))};
      double h1[2] = {}, h2[2] = {};
      const auto add = [&](int one, int m, int other, int l, double weight) {
        uint64_t to[] = {at / extents[2] / extents[1], at / extents[2] % extents[1],
                         at % extents[2]};
        to[one] += m;
        to[other] += l;
        if (to[0] >= extents[0] || to[1] >= extents[1] || to[2] >= extents[2]) return;
        for (int f = 0; f < 2; ++f) {
          const double term =
              weight / (kSpacing[one] * kSpacing[other]) *
              state[(2 + f) * cells + (to[0] * extents[1] + to[1]) * extents[2] + to[2]];
          h1[f] += n[one] * n[other] * term;
          h2[f] += ((one == other) - n[one] * n[other]) * term;
        }
      };
      for (int axis = 0; axis < 3; ++axis) {
        for (int m = -4; m <= 4; ++m) {
          add(axis, m, axis, 0, b[std::abs(m)]);
          for (int l = -4; l <= 4; ++l)
            add(axis, m, (axis + 1) % 3, l, (m * l > 0 ? 2 : -2) * a[std::abs(m)] * a[std::abs(l)]);
        }
      }
      const double vp2 = c(0) * c(0), vs2 = c(1) * c(1);
      const double force[] = {vp2 * (1 + 2 * c(2)) * h2[0] + vp2 * h1[1] + vs2 * (h1[0] - h1[1]),
                              vp2 * (1 + 2 * c(3)) * h2[0] + vp2 * h1[1] - vs2 * (h2[0] - h2[1])};
      for (int f = 0; f < 2; ++f) {
        next[(2 + f) * cells + at] =
            2 * state[(2 + f) * cells + at] - state[f * cells + at] + kDt * kDt * force[f];
      }
    }
    return next;
  }

  std::array<uint64_t, 3> extents;
  uint64_t cells;
  Doubles state, medium;
};

TEST(Tti, MatchesDevito) {
  if (!has_references()) GTEST_SKIP();
  on_each_device([](const Options& options) {
    const Array state = reference("tti_11x12x13_state");
    tti(state, reference("tti_11x12x13_medium").as_input(), kSpacing, kDt, 3, options);
    EXPECT_LT(error_of(values_of(state.as_input().rows(2, 2)),
                       values_of(reference("tti_11x12x13_after3"))),
              1e-5);
  });
}

TEST(Tti, AnyShapeMatchesTheDefinition) {
  for (const Problem& problem :
       {Problem(1, 1, 1), Problem(3, 2, 5), Problem(10, 31, 17), Problem(2, 3, 600)}) {
    SCOPED_TRACE(to_string(problem.shape(4)));
    const Doubles expected = problem.by_definition();
    on_each_device([&](const Options& options) {
      EXPECT_LT(error_of(problem.after(1, options), expected), 1e-14);
      EXPECT_LT(error_of(problem.after(1, options, "float32"), expected), 2e-6);
    });
  }
}

TEST(Tti, EveryDeviceAndThreadCountGivesTheSameBits) {
  const Problem problem(37, 45, 31);
  for (const char* type : {"float32", "float16", "floatx<5,7>"}) {
    const Doubles first = problem.after(3, {.threads = 1}, type);
    EXPECT_LT(error_of(first, problem.after(3, {})), 0.02) << type;
    on_each_device(
        [&](Options options) {
          options.threads = 3;
          EXPECT_TRUE(problem.after(3, options, type) == first) << type;
        },
        false);
  }
}

TEST(Tti, SwappingTheTimeLevelsRetracesTheSteps) {
  on_each_device([](const Options& options) {
    Problem problem(9, 10, 11);
    const Doubles start = problem.state;
    for (int leg = 0; leg < 2; ++leg) {
      problem.state = problem.after(5, options);
      std::rotate(problem.state.begin(), problem.state.begin() + 2 * problem.cells,
                  problem.state.end());
    }
    EXPECT_LT(error_of(problem.state, start), 1e-12);
  });
}

TEST(Tti, ARunThatIsEndedKeepsTheStepsSoFar) {
  const Problem problem(5, 6, 7);
  on_each_device([&](const Options& options) {
    for (const int steps : {1, 2}) {
      const Array state = array_of(problem.state, problem.shape(4));
      Options ending = options;
      ending.on_step = [left = steps]() mutable {
        if (--left == 0) throw Error("enough");
      };
      EXPECT_THROW(tti(state, {problem.medium, problem.shape(6)}, kSpacing, kDt, 9, ending), Error);
      EXPECT_TRUE(values_of(state) == problem.after(steps, options)) << steps;
    }
  });
}

// For P = Q = (m . x)^2, the operator is 2 along the axis and 2 (1 + 2 epsilon) across it.
TEST(Tti, TheFastWaveHasItsTwoSpeeds) {
  constexpr double kTheta = 0.7, kPhi = 2.1;
  Problem problem(9, 9, 9);
  problem.set_medium({2000, 500, 0.2, 0.1, kTheta, kPhi});
  for (const bool is_along : {true, false}) {
    const double tilt = is_along ? kTheta : kTheta + M_PI / 2;
    const double m[] = {std::sin(tilt) * std::cos(kPhi), std::sin(tilt) * std::sin(kPhi),
                        std::cos(tilt)};
    for (int at = 0; at < 4 * 729; ++at) {
      const int x = at / 81 % 9 - 4, y = at / 9 % 9 - 4, z = at % 9 - 4;
      problem.state[at] =
          std::pow(m[0] * kSpacing[0] * x + m[1] * kSpacing[1] * y + m[2] * kSpacing[2] * z, 2);
    }
    on_each_device([&](const Options& options) {
      EXPECT_NEAR(problem.after(1, options)[2 * 729 + 364] / (2 * kDt * kDt),
                  2000 * 2000 * (is_along ? 1 : 1.4), 1e-3);
    });
  }
}

TEST(Tti, AnIsotropicMediumKeepsTheFieldsEqualAtAnyTilt) {
  Problem problem(6, 7, 8);
  problem.set_medium({2000, 300, 0, 0, 0, 0});
  for (const uint64_t level : {0, 2}) {
    std::copy_n(&problem.state[level * problem.cells], problem.cells,
                &problem.state[(level + 1) * problem.cells]);
  }
  const Doubles upright = problem.after(4, {});
  EXPECT_TRUE(std::equal(&upright[0], &upright[problem.cells], &upright[problem.cells]));
  problem.set_medium({2000, 300, 0, 0, 1, 2});
  on_each_device([&](const Options& options) {
    EXPECT_LT(error_of(problem.after(4, options), upright), 1e-13);
  });
}

TEST(Tti, AnUnstableStepIsRefusedAndABlowUpIsTold) {
  Problem problem(6, 7, 8);
  problem.set_medium({2000, 0, 0.2, 0.1, 0, 0});
  const double bound = 2 / (2000 * std::sqrt(1.4 * 6.5016 * (1 / 100.0 + 1 / 144.0 + 1 / 64.0)));
  EXPECT_NEAR(largest_tti_step({problem.medium, problem.shape(6)}, kSpacing), bound, 1e-5 * bound);
  Problem doomed = problem;
  doomed.set_medium({2000, 0, -0.3, 0.3, 0, 0});  // delta above epsilon, with no shear
  Problem senseless = problem;
  senseless.medium[5 * problem.cells + (1 * 7 + 2) * 8 + 3] = NAN;
  on_each_device([&](Options options) {
    EXPECT_THAT(error_from([&] { problem.after(1, options, "float32", 1.01 * bound); }),
                HasSubstr("is unstable"));
    EXPECT_THAT(error_from([&] { doomed.after(1000, options, "float32"); }),
                HasSubstr("the run blew up: in step"));
    EXPECT_THAT(error_from([&] { senseless.after(1, options); }),
                HasSubstr("field medium: at point 1, 2, 3"));
  });
  EXPECT_THAT(error_from([&] {
                tti(Array(kFloat32, {4, 6, 7, 9}), {problem.medium, problem.shape(6)}, kSpacing,
                    kDt, 1);
              }),
              HasSubstr("field state: the shape is 4 x 6 x 7 x 9, but must be 4 x 6 x 7 x 8"));
}

}  // namespace
}  // namespace narrowcast::kernels
