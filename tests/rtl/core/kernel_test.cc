// Jobs on the rtl device, with the kernels of kernels.proto.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "narrowcast/link/device.h"
#include "narrowcast/schema/schema.h"
#include "support/samples.h"

namespace narrowcast::test {
namespace {

using testing::HasSubstr;

class Kernels : public testing::Test {
 protected:
  Accelerator accelerator(const char* input, const char* output, const char* model) const {
    return {.input = &schema_.layout(input),
            .output = &schema_.layout(output),
            .cut = Cut::kRows,
            .rtl_model = model,
            .stall_cycles = 5000};
  }

  std::vector<int> random_values(size_t count, int least, int most) {
    std::vector<int> values(count);
    for (int& value : values) value = static_cast<int>(pick(random_, least, most));
    return values;
  }

  Schema schema_ = Schema::load(SCHEMA_DIR "/kernels.proto");
  Device device_{"rtl"};
  Random random_;
};

TEST_F(Kernels, ReadAndWriteArraysSideBySideThroughCasts) {
  const Accelerator adder = accelerator("Terms", "Results", SIDE_BY_SIDE_PATH);
  for (const size_t count : {0, 1, 4, 5, 64, 1001}) {
    for (const int bias : {0, -7}) {
      const std::vector<int> a = random_values(count, -64, 63), b = random_values(count, 0, 8000);
      const std::vector<int> c = random_values(count, -20, 20);
      const Input input =
          Input(*adder.input).set("a", a).set("b", b).set("c", c).set_number("bias", bias);
      const Message output = device_.run(adder, input);

      std::vector<int> sums(count);
      for (size_t i = 0; i < count; ++i) sums[i] = a[i] + b[i] + bias;
      const std::vector<float> sent =
          input.to_message().array(adder.input->field("c")).unpack<float>();
      EXPECT_EQ(output.array(output.field("sum")).unpack<int>(), sums);
      EXPECT_TRUE(output.array(output.field("c")) == pack(sent, output.field("c")));
      EXPECT_EQ(output.code(output.field("beats")), std::max<size_t>(divide_up(count, 4), 1));
    }
  }
}

TEST_F(Kernels, FailTheJobForAValueThatACastCannotHoldOrAFaultOfTheirOwn) {
  const Accelerator adder = accelerator("Terms", "Results", SIDE_BY_SIDE_PATH);
  const std::vector<int> one = {1}, two = {1, 2};
  Input input = Input(*adder.input).set("a", one).set("b", one).set("c", one);
  EXPECT_THAT(error_of([&] { device_.run(adder, Input(input).set_number("bias", 8190)); }),
              HasSubstr("cast"));
  EXPECT_THAT(error_of([&] { device_.run(adder, Input(input).set("b", two)); }),
              HasSubstr("reported a fault"));
  const Message output = device_.run(adder, input.set_number("bias", 8189));
  EXPECT_EQ(output.array(output.field("sum"))[0], 8191);
}

TEST_F(Kernels, AClusterSharesTheRowsAndKeepsTheirOrder) {
  const Accelerator reverser = accelerator("Row", "Row", REVERSE_CLUSTER_PATH);
  constexpr size_t kRows = 30, kLength = 20;
  std::vector<int> values = random_values(kRows * kLength, 0, 1023);
  Job job =
      device_.submit(reverser, Input(*reverser.input).set("values", {values, {kRows, kLength}}));
  const Message output = job.get();
  for (auto row = values.begin(); row != values.end(); row += kLength)
    std::reverse(row, row + kLength);
  EXPECT_EQ(output.array(output.field("values")).unpack<int>(), values);
  // One accelerator takes 16 cycles a value.
  EXPECT_LT(job.stats().cycles.total, 16 * values.size() / 2);

  EXPECT_THAT(error_of([&] {
                device_.run(reverser, Input(*reverser.input).set("values", {values, {2, 300}}));
              }),
              HasSubstr("too long for its RAM"));
}

TEST_F(Kernels, AShellThatCannotPatchCutsArraysAndRefusesALongString) {
  const Accelerator echo = accelerator("Log", "Log", STREAM_LOOPBACK_PATH);
  Message log(*echo.input);
  const std::vector<int> values = random_values(20001, -4, 3), codes = random_values(999, 0, 511);
  log.set_text(log.field("title"), std::string(4000, 'x'));
  log.set_values(log.field("samples"), {values, {3, 6667}});
  log.set_values(log.field("weights"), {values, {3, 6667}});
  log.set_records(
      log.field("events"),
      pack_records(*log.field("events").message,
                   {{"code", codes}, {"flag", random_values(999, 0, 1)}, {"time", codes}}));
  EXPECT_TRUE(device_.run(echo, log) == log);

  log.set_text(log.field("title"), std::string(8000, 'x'));
  EXPECT_THAT(error_of([&] { device_.run(echo, log); }), HasSubstr("cannot fill in its length"));
}

}  // namespace
}  // namespace narrowcast::test
