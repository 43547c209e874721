// A job that fails says why, and the next one works.
#include <atomic>
#include <future>
#include <stdexcept>

#include "link/on_each_device.h"

namespace narrowcast::test {
namespace {

class Failures : public OnEachDevice {
 protected:
  void expect_a_job_to_work() {
    const std::vector<int32_t> x = pattern(3000);
    const Message output =
        device->run(copy_x_to("z"), Input(layout("In")).set("x", x), {.chunk_values = 256});
    EXPECT_EQ(array_of(output, "z").unpack<int32_t>(), x);
  }

  void TearDown() override {
    if (device) expect_a_job_to_work();
  }

  Message run(const Accelerator& accelerator, const std::vector<int32_t>& x) {
    return device->run(accelerator, Input(layout("In")).set("x", x), {.chunk_values = 128});
  }
};
NARROWCAST_ON_EACH_DEVICE(Failures);

TEST_P(Failures, NameTheFirstInputValueThatDoesNotFit) {
  std::vector<int32_t> x = pattern(5000);
  x[1234] = 2048;
  x[1300] = x[4000] = -1;
  for (const Cut cut : {Cut::kNone, Cut::kRows}) {
    EXPECT_FAILURE(run(copy_x_to("z", cut), x), "field x, index 1234: 2048");
  }
}

TEST_P(Failures, NameTheFirstOutputValueThatDoesNotFit) {
  const auto quadruple = [](auto& chunk) {
    std::vector<int32_t> z = read<int32_t>(chunk, "x");
    for (int32_t& value : z) value *= 4;
    write(chunk, "z", z);
  };
  std::vector<int32_t> x(5000, 1);
  x[777] = x[900] = x[3000] = 1024;
  EXPECT_FAILURE(run(accelerator(Cut::kRows, quadruple), x), "field z, index 777: 4096");
}

TEST_P(Failures, NameAValueThatTheKernelCannotUnpack) {
  std::vector<int32_t> x(1000, 1);
  x[600] = 300;
  const auto as_bytes = [](auto& chunk) { read<uint8_t>(chunk, "x"); };
  EXPECT_FAILURE(run(accelerator(Cut::kRows, as_bytes), x), "field x, index 600: 300");
}

TEST_P(Failures, PlaceBadVarintsAsUnpackingDoes) {
  const Field& field = layout("In").field("sparse");
  const PackedArray good = pack(std::vector<int32_t>(1000, -200), field);  // two bytes each
  const std::pair<size_t, int> damages[] = {{1401, 0x7f}, {1999, 0x83}, {1998, 0x01}};
  for (const auto& [offset, value] : damages) {
    std::vector<std::byte> bytes(good.payload().begin(), good.payload().end());
    bytes[offset] = static_cast<std::byte>(value);
    const PackedArray bad(PackedView(field.format, 1000, {Encoding::kVarint, bytes}), nullptr);
    const std::string expected = failure_of([&] { bad.validate(); });
    const std::string place = "field sparse, " + expected.substr(0, expected.find(':'));
    for (const uint64_t chunk_values : {0, 128}) {
      EXPECT_FAILURE(device->run(loopback(layout("In")), Input(layout("In")).set("sparse", bad),
                                 {.chunk_values = chunk_values}),
                     place);
    }
  }
}

TEST_P(Failures, PassOnTheKernelsOwnException) {
  const auto give_up = [](auto& chunk) {
    write(chunk, "z", std::vector<int32_t>{chunk.index() < 3 ? 0 : 1});
    if (chunk.index() >= 3) throw std::domain_error(std::to_string(chunk.index()));
  };
  Job job = device->submit(accelerator(Cut::kRows, give_up),
                           Input(layout("In")).set("x", pattern(5000)), {.chunk_values = 128});
  try {
    job.get();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const std::domain_error& error) {
    EXPECT_STREQ(error.what(), "3");
  }
  EXPECT_FAILURE(job.get(), "already taken");
}

TEST_P(Failures, ExplainAMisuse) {
  const std::vector<int32_t> x = pattern(1000);
  const Input input = Input(layout("In")).set("x", x);
  EXPECT_FAILURE(device->run(Accelerator(), input), "no kernel for the " + GetParam() + " device");
  EXPECT_FAILURE(device->run(copy_x_to("z"), Input(layout("Out"))),
                 "takes a In, but the input is a Out");
  EXPECT_FAILURE(device->run(copy_x_to("z"), input, {.timeout = Seconds(0)}), "above 0");
  EXPECT_FAILURE(device->run(copy_x_to("z"), Input(input).set("y", std::vector<int>(999))),
                 "field y: it has 999 rows, but x has 1000");
  EXPECT_FAILURE(run(copy_x_to("zz"), x), "zz");
  EXPECT_FAILURE(run(copy_x_to("total"), x), "field total: it is no array");
  EXPECT_FAILURE(run(copy_x_to("by_array"), x), "a scale that chunks would share");

  const auto twice = [](auto& chunk) {
    for (int i = 0; i < 2; ++i) write(chunk, "z", std::vector<int32_t>{1});
  };
  EXPECT_FAILURE(run(accelerator(Cut::kRows, twice), x), "field z: the kernel wrote it twice");
  const auto ragged = [](auto& chunk) {
    write(chunk, "z", {std::vector<int32_t>(chunk.index() + 1), {1, chunk.index() + 1}});
  };
  EXPECT_FAILURE(run(accelerator(Cut::kRows, ragged), x), "only the first axis may differ");
  EXPECT_FAILURE(
      device->run(copy_x_to("z", Cut::kEachArray), Input(input).set("y", std::vector<int>(9))),
      "field x: this chunk has only y");

  EXPECT_FAILURE(Input(layout("Tree")).set("children.floats", x), "children[0], not children");
  EXPECT_FAILURE(Input(layout("Tree")).set("children[01].floats", x), "children[1], not");
  EXPECT_FAILURE(Input(layout("Tree")).set("name.floats", x), "name has no fields");
}

TEST_P(Failures, TimeOutWhileAKernelIsStuckAndGiveBackTheInput) {
  std::promise<void> release;
  std::promise<void> stuck;
  std::promise<uint8_t> late_read;
  const auto hang = [&, released = release.get_future().share()](auto& chunk) {
    const auto input = chunk.input("octets");
    stuck.set_value();
    released.wait();
    if constexpr (std::is_same_v<decltype(chunk), CpuChunk&>) late_read.set_value(input.code(5));
    write(chunk, "z", std::vector<int32_t>{1});
    ADD_FAILURE() << "the kernel went on after its timeout";
  };
  std::vector<uint8_t> octets(100, 7);
  Job job = device->submit(accelerator(Cut::kNone, hang), Input(layout("In")).set("octets", octets),
                           {.timeout = Seconds(0.25)});
  Job next = device->submit(copy_x_to("z"), Input(layout("In")).set("x", pattern(10)));
  EXPECT_EQ(array_of(next.get(), "z").unpack<int32_t>(), pattern(10));
  EXPECT_THROW(job.get(), TimeoutError);
  expect_a_job_to_work();

  // On a very busy machine the time may have run out before the kernel began.
  const bool began = stuck.get_future().wait_for(Seconds(0)) == std::future_status::ready;
  if (began) octets.assign(100, 9);
  release.set_value();
  if (began && GetParam() == "cpu") {
    EXPECT_EQ(late_read.get_future().get(), 7);
  }
  device.reset();
}

TEST_P(Failures, DoNotComeFromATimeoutThatIsMet) {
  const std::vector<int32_t> x = pattern(1000);
  const Message output =
      device->run(copy_x_to("z"), Input(layout("In")).set("x", x), {.timeout = Seconds::max()});
  EXPECT_EQ(array_of(output, "z").unpack<int32_t>(), x);
}

TEST_P(Failures, FollowACancel) {
  std::promise<void> began;
  std::promise<void> cancelled;
  std::atomic<int> calls = 0;
  const auto wait = [&](auto&) {
    if (++calls > 1) return;
    began.set_value();
    cancelled.get_future().wait();
  };
  Job job =
      device->submit(accelerator(Cut::kRows, wait), Input(layout("In")).set("x", pattern(5000)),
                     {.threads = 1, .chunk_values = 128});
  began.get_future().wait();
  EXPECT_FALSE(job.wait_for(Seconds(0)));
  job.cancel();
  cancelled.set_value();
  EXPECT_FAILURE(job.get(), "the job was cancelled");
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace narrowcast::test
