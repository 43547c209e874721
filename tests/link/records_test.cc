// Jobs on dense records, on every device and however they are cut.
#include "events.nc.h"
#include "link/on_each_device.h"
#include "narrowcast/link/generated.h"

namespace narrowcast::test {
namespace {

using RecordJobs = OnEachDevice;
NARROWCAST_ON_EACH_DEVICE(RecordJobs);

struct Hits {
  explicit Hits(const Shape& shape) : shape(shape), energy(pattern(shape.count())) {
    for (const int32_t value : energy) {
      x.push_back(value % 16);
      is_real.push_back(value % 3 == 0 ? 1 : 0);
    }
  }

  Input input() const {
    Input result(layout("Hits"));
    result.set_records("hits", {{"energy", {energy, shape}},
                                {"x", {x, shape}},
                                {"is_real", {is_real, shape}},
                                {"time", {energy, shape}}});
    return result.set("gains", {energy, shape});
  }

  Shape shape;
  std::vector<int32_t> energy, x, is_real;
};

// Writes the hits again, each member from the input's member that `sources` names.
Accelerator rearrange(Cut cut, const std::vector<std::string>& sources) {
  const auto kernel = [sources](auto& chunk) {
    const Shape shape = chunk.shape("hits");
    const RecordFormat format = chunk.record_format("hits");
    std::vector<decltype(chunk.template unpack<float>("hits", "x"))> kept;
    std::vector<Column> columns;
    for (size_t i = 0; i < sources.size(); ++i) {
      kept.push_back(chunk.template unpack<float>("hits", sources[i]));
      columns.push_back({format.members[i].name, {kept.back(), shape}});
    }
    chunk.write_columns("hits", columns);
    if (shape.rank() == 1) chunk.write("blocks", columns[1].values);
  };
  Accelerator result = accelerator(cut, kernel);
  result.input = result.output = &layout("Hits");
  return result;
}

TEST_P(RecordJobs, GiveOneAnswerHoweverTheyAreCut) {
  for (const Shape& shape : {Shape(0), Shape(1), Shape(517), Shape{67, 13}, Shape{0, 4}}) {
    const Hits hits(shape);
    const Input input = hits.input();
    for (const uint64_t chunk_values : {0, 1, 100}) {
      SCOPED_TRACE(to_string(shape) + " in chunks of " + std::to_string(chunk_values));
      Job job = device->submit(loopback(layout("Hits")), input, {.chunk_values = chunk_values});
      EXPECT_TRUE(job.get() == input.to_message());
      EXPECT_EQ(job.stats().sent.values, 2 * shape.count());
      EXPECT_EQ(job.stats().received.values, 2 * shape.count());
      EXPECT_EQ(job.stats().sent.useful_bits, (81 + 11) * shape.count());

      for (const Cut cut : {Cut::kNone, Cut::kRows}) {
        const Message output = device->run(rearrange(cut, {"x", "is_real", "is_real", "energy"}),
                                           input, {.chunk_values = chunk_values});
        const RecordArray records = output.records(output.field("hits"));
        EXPECT_EQ(records.shape(), shape);
        EXPECT_EQ(records.unpack<int32_t>("energy"), hits.x);
        EXPECT_EQ(records.unpack<int32_t>("x"), hits.is_real);
        EXPECT_EQ(records.unpack<int32_t>("time"), hits.energy);
      }
    }
  }
}

TEST_P(RecordJobs, NameTheMemberAndTheRecordThatFail) {
  Hits hits(1000);
  hits.energy.assign(1000, 1);
  hits.energy[777] = 16;
  EXPECT_FAILURE(device->run(rearrange(Cut::kRows, {"energy", "energy", "is_real", "time"}),
                             hits.input(), {.chunk_values = 100}),
                 "field hits.x, index 777: 16 is outside");
  EXPECT_FAILURE(device->run(rearrange(Cut::kRows, {"energy", "x"}), hits.input()),
                 "field hits.is_real: this member has no column");
  EXPECT_FAILURE(hits.input().set("hits", hits.x), "set_records");
}

TEST(RecordStructs, GoToAKernelAndComeBack) {
  using events::nc::Event;
  using events::nc::Hit;
  std::vector<Hit> hits;
  for (const int32_t energy : pattern(1000)) hits.push_back({.energy = energy});
  const auto is_weak = [](const Hit& hit) { return hit.energy < 1500; };
  const Accelerator select = {.input = &layout_of<Event>(),
                              .output = &layout_of<Event>(),
                              .cut = Cut::kRows,
                              .cpu = [&](CpuChunk& chunk) {
                                std::vector<Hit> part =
                                    Records<Hit>(chunk.records("hits")).to_vector();
                                std::erase_if(part, is_weak);
                                chunk.write("hits", Records<Hit>(part));
                              }};
  const Input inputs[] = {input_from(Writer<Event>{.hits = hits}), input_from(Event{.hits = hits})};
  std::erase_if(hits, is_weak);
  for (const Input& input : inputs) {
    EXPECT_EQ(output_as<Event>(Device("cpu").run(select, input, {.chunk_values = 16})),
              Event{.hits = hits});
  }
}

}  // namespace
}  // namespace narrowcast::test
