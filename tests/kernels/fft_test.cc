#include "narrowcast/kernels/fft/fft.h"

#include <sys/mman.h>

#include <complex>
#include <numbers>

#include "kernels/support.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::kernels {
namespace {

using Complex = std::complex<double>;
using testing::HasSubstr;

constexpr FftKind kUnscaledInverse = {true, FftNorm::kNone};

Complex at(const Doubles& values, uint64_t i) { return {values[2 * i], values[2 * i + 1]}; }

Complex phase(uint64_t k, uint64_t n) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(k % n) / static_cast<double>(n));
}

Doubles tabulate(uint64_t rows, uint64_t columns,
                 const std::function<Complex(uint64_t, uint64_t)>& point) {
  Doubles values;
  for (uint64_t i = 0; i < rows * columns; ++i) {
    const Complex z = point(i / columns, i % columns);
    values.insert(values.end(), {z.real(), z.imag()});
  }
  return values;
}

// The definition, summed along one axis and then the other.
Doubles direct_sum(const Doubles& x, uint64_t rows, uint64_t columns) {
  const Doubles half = tabulate(rows, columns, [&](uint64_t r, uint64_t q) {
    Complex sum;
    for (uint64_t c = 0; c < columns; ++c) sum += at(x, r * columns + c) * phase(q * c, columns);
    return sum;
  });
  return tabulate(rows, columns, [&](uint64_t p, uint64_t q) {
    Complex sum;
    for (uint64_t r = 0; r < rows; ++r) sum += at(half, r * columns + q) * phase(p * r, rows);
    return sum;
  });
}

Doubles transformed(const Doubles& x, uint64_t rows, uint64_t columns, const Options& options,
                    const FftKind& kind = {}, const std::string& type = "float64") {
  const Array y(parse_format(type), {rows, columns, 2});
  const Shape shape = x.size() == y.count() ? y.shape() : Shape({rows, columns});
  fft2(array_of(x, shape, type).as_input(), y, kind, options);
  return values_of(y);
}

Doubles times(Doubles values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

TEST(Fft, MatchesTheDirectSumAtAnySize) {
  const std::pair<uint64_t, uint64_t> sizes[] = {{1, 1},   {1, 7},   {2, 1},   {16, 32}, {64, 4},
                                                 {30, 49}, {13, 67}, {48, 22}, {3, 512}, {300, 5},
                                                 {3, 37},  {35, 2},  {26, 33}};
  for (const auto& size : sizes) {
    const uint64_t rows = size.first;
    const uint64_t columns = size.second;
    SCOPED_TRACE(to_string(Shape({rows, columns})));
    const Doubles x = random_values(2 * rows * columns, -1, 1);
    const Doubles expected = direct_sum(x, rows, columns);
    on_each_device([&](const Options& options) {
      EXPECT_LT(error_of(transformed(x, rows, columns, options), expected), 1e-13);
      EXPECT_LT(error_of(transformed(x, rows, columns, options, {}, "float32"), expected), 2e-6);
      EXPECT_LT(error_of(transformed(expected, rows, columns, options, {true}), x), 1e-13);
    });
  }
}

TEST(Fft, AnImpulseGivesARampAndAPlaneWaveOneBin) {
  const Doubles impulse = tabulate(20, 32, [](auto r, auto c) { return r == 3 && c == 5 ? 1 : 0; });
  const Doubles ramp =
      tabulate(20, 32, [](auto p, auto q) { return phase(3 * p, 20) * phase(5 * q, 32); });
  const Doubles bin = tabulate(20, 32, [](auto p, auto q) { return p == 17 && q == 27 ? 640 : 0; });
  on_each_device([&](const Options& options) {
    EXPECT_LT(error_of(transformed(impulse, 20, 32, options), ramp), 1e-14);
    EXPECT_LT(error_of(transformed(ramp, 20, 32, options), bin), 1e-14);
  });
}

TEST(Fft, KeepsEnergyAndScalesByItsNorm) {
  const Doubles x = random_values(2 * 400UL, -1, 1);
  const auto energy = [](const Doubles& values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return sum;
  };
  on_each_device([&](const Options& options) {
    const auto of = [&](const Doubles& values, FftKind kind) {
      return transformed(values, 16, 25, options, kind);
    };
    const Doubles y = of(x, {});
    EXPECT_NEAR(energy(y) / energy(x), 400, 1e-10);
    EXPECT_LT(error_of(of(y, kUnscaledInverse), times(x, 400)), 1e-14);
    EXPECT_LT(error_of(of(y, {true, FftNorm::kForward}), times(x, 400)), 1e-14);
    EXPECT_LT(error_of(of(y, {true, FftNorm::kOrtho}), times(x, 20)), 1e-14);
    EXPECT_LT(error_of(of(x, {false, FftNorm::kForward}), times(y, 1.0 / 400)), 1e-14);
  });
}

TEST(Fft, RealInputGivesConjugatePairs) {
  const Doubles x = random_values(18 * 35UL, -1, 1);
  const Doubles expected =
      direct_sum(tabulate(18, 35, [&](auto r, auto c) { return x[r * 35 + c]; }), 18, 35);
  on_each_device([&](const Options& options) {
    const Doubles y = transformed(x, 18, 35, options);
    EXPECT_LT(error_of(y, expected), 1e-14);
    const auto mirror = [&](auto p, auto q) {
      return std::conj(at(y, (18 - p) % 18 * 35 + (35 - q) % 35));
    };
    EXPECT_LT(error_of(y, tabulate(18, 35, mirror)), 1e-14);
  });
}

void expect_packed_stack(uint64_t rows) {
  const Shape shape = {2, rows, 275, 2};
  const Doubles values = random_values(shape.count(), -1, 1);
  const PackedArray x = pack({values, shape}, parse_format("mxint8"));
  Doubles expected(shape.count());
  for (uint64_t i = 0; i < 2; ++i) {
    const Doubles one = direct_sum(values_of(Input(x).part(i, "x")), rows, 275);
    expected.insert(expected.end(), one.begin(), one.end());
  }
  on_each_device([&](const Options& options) {
    const Array y(parse_format("ap_fixed<21,9>"), {2, 2, rows, 275, 2});
    fft2(x, y.part(1, "y"), {}, options);
    EXPECT_LT(error_of(values_of(y), expected), 1e-5);
  });
}

TEST(Fft, ReadsAndWritesPartsOfPackedStacks) {
  expect_packed_stack(3);  // as lines
  expect_packed_stack(4);  // as strips
}

// Lines that fold evenly, unevenly, into a prime, and not at all. Some frequencies stand for all.
TEST(Fft, FoldsLongLines) {
  const std::pair<uint64_t, uint64_t> sizes[] = {{1, 8192}, {5000, 3},     {2, 4099},
                                                 {4106, 2}, {1, 17 * 251}, {4, 4200}};
  for (const auto& [rows, columns] : sizes) {
    SCOPED_TRACE(to_string(Shape({rows, columns})));
    const Doubles x = random_values(2 * rows * columns, -1, 1);
    const Doubles y = transformed(x, rows, columns, {});
    for (uint64_t bin = 1; bin < rows * columns; bin += rows * columns / 7) {
      Complex sum;
      for (uint64_t i = 0; i < rows * columns; ++i)
        sum += at(x, i) * phase(bin / columns * (i / columns), rows) * phase(bin * i, columns);
      EXPECT_LT(std::abs(at(y, bin) - sum), 1e-11) << bin;
    }
    EXPECT_LT(error_of(transformed(x, rows, columns, {}, {}, "float32"), y), 2e-6);
    EXPECT_LT(error_of(transformed(y, rows, columns, {}, {true}), x), 1e-13);
  }
}

TEST(Fft, AnArrayHasTheSameBitsInAStackAndOnAnyThreads) {
  for (const Shape& shape : {Shape{2203, 5, 6, 2}, Shape{3, 1, 24000, 2}}) {
    const uint64_t each = shape.count() / shape[0];
    const Doubles x = random_values(shape.count(), -1, 1);
    const Array y(parse_format("float64"), shape);
    fft2({x, shape}, y, {}, {.threads = 3});
    const Doubles found = values_of(y);
    for (uint64_t i = 0; i < shape[0]; i += 1 + shape[0] / 40) {
      const auto part = [&](const Doubles& all) {
        return Doubles(&all[i * each], &all[i * each] + each);
      };
      EXPECT_EQ(part(found), transformed(part(x), shape[1], shape[2], {.threads = 1})) << i;
    }
  }
}

// Large enough for threads and for streamed stores.
TEST(Fft, ALargePlaneWaveGivesOneBinOnAnyThreads) {
  constexpr uint64_t kRows = 1024;
  const Doubles column = tabulate(kRows, 1, [](auto r, auto) { return phase(1021 * r, kRows); });
  const Array x(parse_format("float64"), {kRows, kRows, 2});
  auto* const points = reinterpret_cast<Complex*>(x.payload().data());
  for (uint64_t i = 0; i < kRows * kRows; ++i)
    points[i] = at(column, (i / kRows + 7 * (i % kRows)) % kRows);
  const Array y(x.format(), x.shape());
  for (const int threads : {1, 3}) {
    fft2(x.as_input(), y, {false, FftNorm::kForward}, {.threads = threads});
    Doubles found = values_of(y);
    found[2 * (3 * kRows + 21)] -= 1;
    EXPECT_TRUE(std::ranges::all_of(found, [](double value) { return std::abs(value) < 1e-14; }));
  }
}

TEST(Fft, TheResultDoesNotDependOnTheBanks) {
  const Doubles x = random_values(2UL * 70 * 36, -1, 1);
  const Doubles expected = transformed(x, 70, 36, {.device = Device::kFlow});
  for (const char* const design : {"buffered", "unbuffered"}) {
    for (const int units : {1, 2, 5, 32}) {
      const Options options = {.device = Device::kFlow, .flow = {.design = design, .units = units}};
      EXPECT_EQ(transformed(x, 70, 36, options), expected) << design << " " << units;
    }
  }
}

TEST(Fft, BuffersKeepEveryBurstAt16Words) {
  const Array x(parse_format("float32"), {128, 128, 2});
  const Array y(x.format(), x.shape());
  const auto report_of = [&](const char* design) {
    return fft2(x.as_input(), y, {}, {.device = Device::kFlow, .flow = {.design = design}})
        .report.value_or(flow::Report());
  };
  const flow::Report report = report_of("buffered");
  ASSERT_EQ(report.ports.size(), 16);
  for (const flow::PortReport& port : report.ports) {
    EXPECT_EQ(port.bytes, 2 * x.payload().size() / 16);
    EXPECT_EQ(port.bytes, port.bursts * 16 * 32);
  }
  // Each write of 16 words becomes four.
  EXPECT_EQ(report_of("unbuffered").ports[0].bursts, report.ports[0].bursts / 2 * 5);
}

TEST(Fft, RefusesBadInput) {
  const Array x = array_of(Doubles(24, 100), {3, 4, 2});
  const auto error_for = [&](const Output& y, const Options& options = {}) {
    return error_from([&] { fft2(x.as_input(), y, {}, options); });
  };
  EXPECT_THAT(error_for(Array(x.format(), {3, 4})), HasSubstr("must end in R x C x 2"));
  EXPECT_THAT(error_for(Array(x.format(), {0, 4, 2})), HasSubstr("at least 1"));
  EXPECT_THAT(error_for(Array(x.format(), {4, 3, 2})), HasSubstr("or 4 x 3 if it is real"));
  EXPECT_THAT(error_for(x), HasSubstr("overlaps"));
  const Array narrow(parse_format("int8"), x.shape());
  EXPECT_THAT(error_for(narrow, {.device = Device::kFlow, .flow = {.units = 33}}),
              HasSubstr("1 to 32 units"));
  on_each_device(
      [&](const Options& options) { EXPECT_THAT(error_for(narrow, options), HasSubstr("1200")); });
  EXPECT_THAT(error_from([] { parse_fft_norm("unit"); }), HasSubstr("backward, ortho"));
}

// A GPU's memory looks like this to the CPU.
TEST(Fft, RefusesAnArrayThatTheCpuCannotRead) {
  const Array x(parse_format("float32"), {4, 4, 2});
  const size_t size = x.payload().size();
  void* const memory = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Output away(x.format(), x.shape(), {static_cast<std::byte*>(memory), size});
  EXPECT_THAT(error_from([&] { fft2(away.as_input(), x); }), HasSubstr("field x: the CPU cannot"));
  EXPECT_THAT(error_from([&] { fft2(x.as_input(), away); }), HasSubstr("field y: the CPU cannot"));
  munmap(memory, size);
}

}  // namespace
}  // namespace narrowcast::kernels
