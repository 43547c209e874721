#include "narrowcast/kernels/stencil/across.h"

#include "kernels/support.h"
#include "narrowcast/channel/threads/threads.h"
#include "narrowcast/kernels/advect/advect.h"
#include "narrowcast/kernels/advect/stencil.h"
#include "narrowcast/kernels/tti/tti.h"

namespace narrowcast::kernels {
namespace {

using channel::Communicator;
using channel::run_on_threads;
using testing::Each;
using testing::HasSubstr;

// A plane of 3 x 5 values of 13 bits begins and ends within a byte.
constexpr uint64_t kX = 21, kY = 3, kZ = 5, kCells = kX * kY * kZ;
constexpr Spacing kSpacing = {10, 12, 8};
const std::vector<std::string> kTypes = {"float64", "float16", "ap_fixed<13,5>"};

Array random_fields(uint64_t parts, const std::string& type) {
  return array_of(random_values(parts * kCells, -1, 1), {parts, kX, kY, kZ}, type);
}

Doubles medium_values() {
  Doubles medium;
  for (const double most : {2500.0, 900.0, 0.25, 0.1, 1.0, 1.0}) {
    for (const double value : random_values(kCells, 0.6 * most, most)) medium.push_back(value);
  }
  return medium;
}

Array medium_of(const Doubles& values) { return array_of(values, {6, kX, kY, kZ}, "float32"); }

// With zeros in the halo.
Array cut(const Slab& slab, const Array& whole) {
  const Planes own = slab.owned();
  const Array mine(whole.format(), {whole.shape()[0], slab.held().count, kY, kZ});
  for (uint64_t i = 0; i < whole.shape()[0]; ++i) {
    copy_values(whole.part(i, "").rows(own.first, own.count).as_input(),
                mine.part(i, "").rows(own.first - slab.held().first, own.count));
  }
  return mine;
}

void gather(const Slab& slab, const Array& mine, const Array& whole) {
  for (uint64_t i = 0; i < whole.shape()[0]; ++i)
    slab.gather(mine.part(i, "").as_input(), whole.part(i, ""));
}

Wind<Output> wind_of(const Array& a) {
  return {a.part(0, ""), a.part(1, ""), a.part(2, ""), a.part(3, "")};
}

// What each of three ranks throws.
std::vector<std::string> errors_of_tti(const Array& state, const Array& medium, double dt) {
  std::vector<std::string> errors(3);
  run_on_threads(3, [&](Communicator world) {
    const Slab slab(world, kX, kTtiHalo);
    errors[world.rank()] = error_from(
        [&] { tti(slab, cut(slab, state), cut(slab, medium).as_input(), kSpacing, dt, 2); });
  });
  return errors;
}

TEST(Across, TtiHasTheBitsOfOneRank) {
  const Array medium = medium_of(medium_values());
  on_each_device(
      [&](const Options& options) {
        for (const std::string& type : kTypes) {
          const Array state = random_fields(4, type);
          const Array expected(state.as_input(), state.format());
          const Stats alone = tti(expected, medium.as_input(), kSpacing, 4e-4, 3, options);
          for (const int ranks : {1, 2, 5}) {
            const Array found(state.format(), state.shape());
            run_on_threads(ranks, [&](Communicator world) {
              const Slab slab(world, kX, kTtiHalo);
              const Array mine = cut(slab, state);
              const Stats stats =
                  tti(slab, mine, cut(slab, medium).as_input(), kSpacing, 4e-4, 3, options);
              EXPECT_EQ(slab.total(stats).flops, alone.flops);
              gather(slab, mine, found);
            });
            EXPECT_TRUE(found.packed() == expected.packed()) << type << " on " << ranks;
          }
        }
      },
      false);
}

// A step within a halo, whose medium is zeros, would give 2 * 0.9 - 0.7.
TEST(Across, TtiComputesNothingInTheHalo) {
  Doubles levels(4 * kCells), medium(6 * kCells);
  for (const uint64_t field : {0, 1}) {
    const uint64_t cell = field * kCells + 10 * kY * kZ + 7;  // in the last plane of rank 0
    levels[cell] = 0.7;
    levels[2 * kCells + cell] = 0.9;
  }
  std::fill_n(medium.begin(), kCells, 2000);
  const Array state = array_of(levels, {4, kX, kY, kZ}, "ap_fixed<13,1>");
  on_each_device([&](const Options& options) {
    const Array expected(state.as_input(), state.format()), found(state.format(), state.shape());
    tti(expected, medium_of(medium).as_input(), kSpacing, 1e-3, 1, options);
    run_on_threads(2, [&](Communicator world) {
      const Slab slab(world, kX, kTtiHalo);
      const Array mine = cut(slab, state);
      tti(slab, mine, cut(slab, medium_of(medium)).as_input(), kSpacing, 1e-3, 1, options);
      gather(slab, mine, found);
    });
    EXPECT_TRUE(found.packed() == expected.packed());
  });
}

TEST(Across, AdvectionHasTheBitsOfOneRank) {
  const Doubles values = random_values(4 * kZ, 0, 0.2);
  const Input coefficients(values, {4, kZ});
  on_each_device(
      [&](const Options& options) {
        for (const std::string& type : kTypes) {
          const Array wind = random_fields(4, type);
          const Input in = wind.as_input();
          const Array expected(wind.format(), wind.shape());
          advect({in.part(0, ""), in.part(1, ""), in.part(2, ""), in.part(3, "")},
                 wind_of(expected), 2, 3, coefficients, options);
          for (const int ranks : {2, int{kX}}) {
            const Array found(wind.format(), wind.shape());
            run_on_threads(ranks, [&](Communicator world) {
              const Slab slab(world, kX, kAdvectHalo);
              const Array mine = cut(slab, wind);
              const Array tendencies(mine.format(), mine.shape());
              advect(slab, wind_of(mine), wind_of(tendencies), 2, 3, coefficients, options);
              gather(slab, tendencies, found);
            });
            EXPECT_TRUE(found.packed() == expected.packed()) << type << " on " << ranks;
          }
        }
      },
      false);
}

TEST(Across, ASweepOfSomePlanesLeavesTheOthersAlone) {
  constexpr uint64_t kPlane = 20 * 24;
  const Shape shape = {9, 20, 24};
  const Array field = array_of(random_values(shape.count(), -1, 1), shape, "float32");
  const ScalarAdvection stencil = {{.quarter_x = 0.1, .quarter_y = 0.2}};
  const auto swept = [&](std::optional<Planes> only, const Options& options) {
    const Array result = array_of(Doubles(shape.count(), 7), shape, "float32");
    sweep(stencil,
          {std::vector(4, field.as_input()), {}, {result}, std::vector(4, Doubles(24, 0.3)), only},
          options);
    return values_of(result);
  };
  const Doubles all = swept({}, {});
  on_each_device([&](const Options& options) {
    for (const Planes only : {Planes{0, 1}, Planes{3, 4}, Planes{5, 4}, Planes{9, 0}}) {
      Doubles expected(all.size(), 7);
      std::copy_n(all.begin() + only.first * kPlane, only.count * kPlane,
                  expected.begin() + only.first * kPlane);
      EXPECT_TRUE(swept(only, options) == expected) << only.first;
    }
  });
  EXPECT_THAT(error_from([&] { swept(Planes{5, 5}, {}); }), HasSubstr("cannot sweep 5 planes"));
}

TEST(Across, PlanesOfAnySizeTravelAtTheirStoredWidth) {
  constexpr uint64_t kPlane = 1 << 20;  // more than a channel lets a sender run ahead
  run_on_threads(3, [&](Communicator world) {
    const Slab slab(world, 3, 1);
    const Array field(parse_format("ap_uint<5>"), {slab.held().count, kPlane});
    slab.exchange({{field}});
    EXPECT_EQ(world.traffic().payload_bytes, (slab.held().count - 1) * kPlane * 5 / 8);
  });
}

TEST(Across, AllRanksRefuseAStepThatIsUnstableOnOne) {
  Doubles medium = medium_values();
  medium[kCells - 1] = 9000;
  const Array state = random_fields(4, "float32");
  const std::string alone =
      error_from([&] { tti(state, medium_of(medium).as_input(), kSpacing, 1e-3, 2); });
  EXPECT_THAT(alone, HasSubstr("unstable"));
  EXPECT_THAT(errors_of_tti(state, medium_of(medium), 1e-3), Each(alone));
}

TEST(Across, AllRanksLearnOfABlowUpOnOne) {
  Doubles state(4 * kCells);
  state[2 * kCells] = 3e38;
  EXPECT_THAT(
      errors_of_tti(array_of(state, {4, kX, kY, kZ}, "float32"), medium_of(medium_values()), 1e-3),
      Each(HasSubstr("blew up: in step 1")));
}

TEST(Across, ErrorsNameThePlaceInTheWholeGrid) {
  Doubles medium = medium_values();
  medium[kCells - 1] = -1;
  const Array state = random_fields(4, "float32");
  const Array senseless = medium_of(medium);
  const auto error_on = [&](int ranks, uint64_t halo) {
    return error_from([&] {
      run_on_threads(ranks, [&](Communicator world) {
        const Slab slab(world, kX, halo);
        tti(slab, cut(slab, state), cut(slab, senseless).as_input(), kSpacing, 1e-3, 1);
      });
    });
  };
  EXPECT_THAT(error_on(3, kTtiHalo), HasSubstr("at point 20, 2, 4"));
  EXPECT_THAT(error_on(6, kTtiHalo), HasSubstr("6 ranks are too many"));
  EXPECT_THAT(error_on(2, 1), HasSubstr("the slab's halo is 1, but must be 4"));
}

}  // namespace
}  // namespace narrowcast::kernels
