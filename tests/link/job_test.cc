// What jobs compute, on every device and however they are cut.
#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <random>

#include "link/on_each_device.h"
#include "narrowcast/number/text.h"

namespace narrowcast::test {
namespace {

using Jobs = OnEachDevice;
NARROWCAST_ON_EACH_DEVICE(Jobs);

constexpr uint64_t kChunkSizes[] = {0, 1, 100, 1000};

TEST_P(Jobs, GiveOneAnswerHoweverTheyAreCut) {
  const auto subtract = [](auto& chunk) {
    std::vector<int32_t> z = read<int32_t>(chunk, "x");
    const std::vector<int32_t> y = read<int32_t>(chunk, "y");
    for (size_t i = 0; i < z.size(); ++i) z[i] = y[i] - z[i];
    write(chunk, "z", {z, chunk.shape("x")});
    write(chunk, "sparse", {z, chunk.shape("x")});
  };
  for (const Shape& shape : {Shape(0), Shape(1), Shape(517), Shape{67, 13}, Shape{9, 5, 8},
                             Shape{2, 700}, Shape{0, 4}, Shape{4, 0}}) {
    const std::vector<int32_t> x = pattern(shape.count());
    std::vector<int8_t> y(x.size());
    std::vector<int32_t> expected(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      y[i] = static_cast<int8_t>(static_cast<int>(i % 32) - 16);
      expected[i] = y[i] - x[i];
    }
    const Input input = Input(layout("In")).set("x", {x, shape}).set("y", {y, shape});
    for (const Cut cut : {Cut::kNone, Cut::kRows}) {
      for (const uint64_t chunk_values : kChunkSizes) {
        SCOPED_TRACE(to_string(shape) + " in chunks of " + std::to_string(chunk_values));
        const Message output =
            device->run(accelerator(cut, subtract), input, {.chunk_values = chunk_values});
        for (const char* name : {"z", "sparse"}) {
          EXPECT_EQ(array_of(output, name).shape(), shape);
          EXPECT_EQ(array_of(output, name).unpack<int32_t>(), expected);
        }
        if (!x.empty()) {
          EXPECT_EQ(array_of(output, "sparse").encoding(), Encoding::kVarint);
        }
      }
    }
  }
}

TEST_P(Jobs, ShowEachChunkTheUncutArraysAndTheOtherFields) {
  Accelerator dot = accelerator(Cut::kRows, [](auto& chunk) {
    const std::vector<int32_t> x = read<int32_t>(chunk, "x");
    const std::vector<int32_t> taps = read<int32_t>(chunk, "sparse");
    const double gain = to_double(chunk.message().number(chunk.message().field("gain")));
    std::vector<double> sums(chunk.shape("x")[0]);
    for (size_t i = 0; i < x.size(); ++i) sums[i / 21] += gain * x[i] * taps[i % 21];
    write(chunk, "plain", sums);
    EXPECT_EQ(chunk.shape("y"), Shape(0));
  });
  dot.uncut = {"sparse"};
  const std::vector<int32_t> x = pattern(50 * 21);
  std::vector<int32_t> taps(21);
  taps[2] = -200;
  taps[20] = 1;
  Input input(layout("In"));
  input.set("x", {x, {50, 21}}).set("sparse", std::move(taps)).set_number("gain", 3);

  for (const uint64_t chunk_values : kChunkSizes) {
    const Message output = device->run(dot, input, {.chunk_values = chunk_values});
    const ArrayRef sums = output.numbers(output.field("plain"));
    ASSERT_EQ(sums.count(), 50U);
    for (size_t row = 0; row < 50; ++row) {
      EXPECT_EQ(to_double(sums.exact_at(row)), 3 * (x[row * 21 + 20] - 200 * x[row * 21 + 2]));
    }
  }
}

TEST_P(Jobs, JoinOutputsOfAnyLengthInOrderAndAddUpFields) {
  const auto keep_small = [](auto& chunk) {
    std::vector<int32_t> kept = read<int32_t>(chunk, "x");
    std::erase_if(kept, [](int32_t value) { return value > 1500; });
    if (!kept.empty()) write(chunk, "z", kept);
    chunk.update_output([&](Message& output) {
      output.set_code(output.field("total"), output.code(output.field("total")) + kept.size());
    });
  };
  const std::vector<int32_t> x = pattern(2000);
  std::vector<int32_t> expected = x;
  std::erase_if(expected, [](int32_t value) { return value > 1500; });
  for (const uint64_t chunk_values : kChunkSizes) {
    const Message output =
        device->run(accelerator(Cut::kRows, keep_small), Input(layout("In")).set("x", x),
                    {.chunk_values = chunk_values});
    EXPECT_EQ(array_of(output, "z").unpack<int32_t>(), expected);
    EXPECT_EQ(output.code(output.field("total")), expected.size());
  }
}

TEST_P(Jobs, ScaleOutputsAsIfTheyWereWhole) {
  const std::vector<int32_t> x = pattern(37 * 45);
  const std::vector<float> floats(x.begin(), x.end());
  const std::pair<const char*, Shape> cases[] = {
      {"blocks", Shape(x.size())}, {"blocks", {37, 45}}, {"by_row", {37, 45}}};
  for (const auto& [name, shape] : cases) {
    for (const uint64_t chunk_values : kChunkSizes) {
      const Message output = device->run(copy_x_to(name), Input(layout("In")).set("x", {x, shape}),
                                         {.chunk_values = chunk_values});
      EXPECT_TRUE(array_of(output, name) == pack({floats, shape}, output.field(name))) << name;
    }
  }
}

TEST_P(Jobs, LoopBackEveryKindOfArray) {
  std::mt19937 random(1);
  const Format formats[] = {
      parse_format("ap_int<1>"),
      parse_format("ap_int<7>"),
      parse_format("ap_int<64>"),
      parse_format("ap_fixed<35,3>"),
      parse_format("float8_e4m3fn"),
      parse_format("posit<13,1>"),
      parse_format("mxfp6_e2m3"),
      parse_format("ap_int<5>").scaled(Scale::kArray),
      parse_format("ap_uint<3>").scaled(Scale::kRow, 0, true),
      parse_format("ap_int<6>").scaled(Scale::kBlock, 12),
  };
  for (const Format& format : formats) {
    for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
      if (format.is_mx() && encoding == Encoding::kVarint) continue;
      const Field field = {.name = "a",
                           .number = 1,
                           .type = FieldType::kArray,
                           .label = Label::kRepeated,
                           .format = format,
                           .encoding = encoding,
                           .overflow = Overflow::kSaturate};
      const Layout one_array = {.name = "A", .fields = {&field, 1}, .needs_finish = true};
      for (const Shape& shape : {Shape(1003), Shape{29, 35}, Shape(std::span<const uint64_t>())}) {
        std::vector<float> values(shape.count());
        for (float& value : values) value = std::normal_distribution<float>(0, 20)(random);
        const PackedArray packed = pack({values, shape}, field);
        const Input inputs[] = {Input(one_array).set("a", {values, shape}),
                                Input(one_array).set("a", packed),
                                Input(one_array).set("a", device->pin(packed))};
        for (const Input& input : inputs) {
          for (const uint64_t chunk_values : {0, 100}) {
            const PackedArray output = array_of(
                device->run(loopback(one_array), input, {.chunk_values = chunk_values}), "a");
            EXPECT_TRUE(output == packed && output.encoding() == encoding)
                << describe(format) << ", " << to_string(shape) << ", " << chunk_values;
          }
        }
      }
    }
  }
}

TEST_P(Jobs, LoopBackOrdinaryAndNestedFields) {
  const std::vector<float> floats = {1.5F, -0.0F, std::bit_cast<float>(0xffa12345)};
  const std::vector<int64_t> longs = {INT64_MIN, -1, 0, INT64_MAX};
  const std::vector<uint8_t> flags = {1, 0, 1, 1, 0, 0, 0, 1, 1};
  const std::string blob(300, '\xfe');
  const std::vector<int32_t> x = pattern(333);

  Message expected(layout("Tree"));
  expected.set_text(expected.field("name"), "root");
  expected.set_text(expected.field("blob"), blob);
  std::ranges::copy(floats,
                    static_cast<float*>(expected.resize_numbers(expected.field("floats"), 3).data));
  expected.set_values(expected.field("colours"), flags);
  expected.add_message(expected.field("children"));
  Message& child = expected.add_message(expected.field("children"));
  child.set_values(child.field("longs"), longs);
  child.set_values(child.field("flags"), flags);
  Message& in = child.mutable_message(child.field("in"));
  in.set_values(in.field("x"), x);

  Input by_path(layout("Tree"));
  by_path.set_text("name", "root").set("blob", blob).set("floats", floats).set("colours", flags);
  by_path.set("children[1].longs", longs)
      .set("children[1].flags", flags)
      .set("children[1].in.x", x);
  EXPECT_TRUE(by_path.to_message() == expected);

  for (const Input& input : {Input(expected), by_path}) {
    for (const uint64_t chunk_values : kChunkSizes) {
      EXPECT_TRUE(device->run(loopback(layout("Tree")), input, {.chunk_values = chunk_values}) ==
                  expected);
    }
  }
  const Message empty(layout("Tree"));
  EXPECT_TRUE(device->run(loopback(layout("Tree")), empty) == empty);
}

TEST_P(Jobs, StartComputingBeforeTheInputIsPacked) {
  std::vector<int32_t> x(4096, 1);
  const auto change_the_end = [&x](auto& chunk) {
    if (chunk.index() == 0) x.back() = 2;
    write(chunk, "z", read<int32_t>(chunk, "x"));
  };
  const Message output =
      device->run(accelerator(Cut::kRows, change_the_end), Input(layout("In")).set("x", x),
                  {.threads = 1, .chunk_values = 512});
  EXPECT_EQ(array_of(output, "z")[4095], 2);
}

TEST_P(Jobs, CountTheirTraffic) {
  Job job = device->submit(copy_x_to("z"), Input(layout("In")).set("x", pattern(8000)),
                           {.chunk_values = 1024});
  const JobStats stats = job.stats();
  EXPECT_EQ(stats.chunks, 8U);
  EXPECT_EQ(stats.sent.values, 8000U);
  EXPECT_EQ(stats.sent.useful_bits, 88000U);
  EXPECT_EQ(stats.sent.bytes, 11000U);
  EXPECT_EQ(stats.received.bytes, 13000U);
  EXPECT_GT(stats.time.count(), 0);
}

TEST_P(Jobs, TakeArraysOfOver4GiB) {
  constexpr uint64_t kCount = (uint64_t{1} << 32) + 1000;
  // Pages that are never written take no memory.
  void* const memory = mmap(nullptr, kCount, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  static_cast<uint8_t*>(memory)[kCount - 1] = 77;

  std::atomic<uint64_t> seen = 0;
  const auto return_the_end = [&](auto& chunk) {
    const uint64_t count = chunk.shape("octets").count();
    seen += count;
    if (chunk.first_row() + count == kCount) write(chunk, "z", read<int32_t>(chunk, "octets"));
  };
  const Message output =
      device->run(accelerator(Cut::kRows, return_the_end),
                  Input(layout("In")).set("octets", {memory, DType::kUint8, kCount}));
  munmap(memory, kCount);
  EXPECT_EQ(seen, kCount);
  ASSERT_EQ(array_of(output, "z").count(), 1000U);
  EXPECT_EQ(array_of(output, "z")[999], 77);
}

TEST_P(Jobs, LeaveOutputsThatOutliveLaterJobsAndTheDevice) {
  const std::vector<int32_t> x = pattern(100000);
  const Message first =
      device->run(copy_x_to("z"), Input(layout("In")).set("x", x), {.chunk_values = 30000});
  device->run(copy_x_to("z"), Input(layout("In")).set("x", std::vector<int32_t>(x.size(), 5)),
              {.chunk_values = 30000});
  device.reset();
  EXPECT_EQ(array_of(first, "z").unpack<int32_t>(), x);
}

}  // namespace
}  // namespace narrowcast::test
