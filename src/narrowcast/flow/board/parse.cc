// Reads a board's file, and refuses what no board could be.
#include <fmt/format.h>

#include <type_traits>

#include "narrowcast/flow/board/board.h"
#include "narrowcast/flow/board/names.h"
#include "narrowcast/text/json_file.h"

namespace narrowcast::flow {
namespace {

using narrowcast::detail::JsonKind;
using narrowcast::detail::JsonMembers;
using narrowcast::detail::JsonValue;

// Wide enough for any hardware, and narrow enough to catch a wrong unit, such as Hz for MHz.
struct Range {
  double least;
  double most;
};
constexpr Range kCount{1, 65536};
constexpr Range kBytes{1, 0x1p47};  // times kCount, this fits in 64 bits
constexpr Range kMegahertz{1, 20000};
constexpr Range kNanoseconds{0.01, 1e8};
constexpr Range kRate{0.001, 100000};
constexpr Range kBurstCycles{0, 65536};
constexpr Range kWatts{0.001, 100000};
constexpr size_t kMostMemories = 64;

// An object of the file, whose numbers are noted as the board's figures.
class Section : public JsonMembers {
 public:
  Section(JsonValue object, std::string path, const std::vector<std::string_view>& keys,
          std::vector<BoardFigure>& figures)
      : JsonMembers(object, std::move(path), keys, {.ignores_case = true}), figures_(figures) {}

  Section section(std::string_view key, const std::vector<std::string_view>& keys) const {
    return {need(key), path_of(key), keys, figures_};
  }

  std::string text(std::string_view key) const {
    const JsonValue value = need(key);
    if (value.kind() != JsonKind::kString) refuse(path_of(key), value, "a string");
    return std::string(value.text());
  }

  std::string name() const {
    std::string name = read_name(path_of("name"), need("name"));
    if (name.front() == ' ' || name.back() == ' ') {
      refuse(path_of("name"), need("name"), "one line with no space at its ends");
    }
    return name;
  }

  // A bare number, or {"value": ..., "source": ...}.
  template <class Number>
  Number number(std::string_view key, Range range) const {
    return static_cast<Number>(read_figure(key, range, std::is_integral_v<Number>));
  }

 private:
  double read_figure(std::string_view key, Range range, bool is_whole) const {
    BoardFigure figure{.key = path_of(key)};
    JsonValue value = need(key);
    if (value.kind() == JsonKind::kObject) {
      const Section sourced = section(key, {"value", "source"});
      value = sourced.need("value");
      if (sourced.find("source")) figure.source = sourced.text("source");
    }
    figure.value = read_number(figure.key, value, range.least, range.most, is_whole);
    return figures_.emplace_back(std::move(figure)).value;
  }

  std::vector<BoardFigure>& figures_;
};

void add_memory(JsonValue object, Board& board) {
  Section memory(object, fmt::format("memories[{}]", board.memories.size()),
                 {"name", "banks", "bank_bytes", "word_bytes", "clock_mhz", "latency_ns",
                  "burst_cycles", "max_burst_words"},
                 board.figures);
  const std::string name = memory.name();
  const std::string path = "memories." + name;
  memory.rename(path);
  for (const MemoryKind& other : board.memories) {
    if (same_name(other.name, name)) fail(path, object, "two memories have this name");
  }
  const MemoryKind& kind = board.memories.emplace_back(
      MemoryKind{.name = name,
                 .banks = memory.number<int>("banks", kCount),
                 .bank_bytes = memory.number<uint64_t>("bank_bytes", kBytes),
                 .word_bytes = memory.number<int>("word_bytes", kCount),
                 .clock_mhz = memory.number<double>("clock_mhz", kMegahertz),
                 .latency_ns = memory.number<double>("latency_ns", kNanoseconds),
                 .burst_cycles = memory.number<double>("burst_cycles", kBurstCycles),
                 .max_burst_words = memory.number<int>("max_burst_words", kCount)});
  if (kind.bank_bytes < static_cast<uint64_t>(kind.word_bytes)) {
    fail(memory.path_of("bank_bytes"), memory.need("bank_bytes"),
         fmt::format("{} bytes do not hold one word of {}", kind.bank_bytes, kind.word_bytes));
  }
}

HostLinkKind read_host(const Section& board) {
  const Section host = board.section("host", {"name", "gigabytes_per_second", "latency_ns"});
  return {.name = host.name(),
          .gigabytes_per_second = host.number<double>("gigabytes_per_second", kRate),
          .latency_ns = host.number<double>("latency_ns", kNanoseconds)};
}

NetworkKind read_network(const Section& board) {
  const Section network = board.section("network", {"links", "gigabits_per_second", "latency_ns"});
  return {.links = network.number<int>("links", kCount),
          .gigabits_per_second = network.number<double>("gigabits_per_second", kRate),
          .latency_ns = network.number<double>("latency_ns", kNanoseconds)};
}

EngineArray read_engines(const Section& board) {
  const Section array = board.section("engines", {"engines", "clock_mhz", "operations_per_cycle",
                                                  "inputs", "outputs", "connection_bits"});
  return {.engines = array.number<int>("engines", kCount),
          .clock_mhz = array.number<double>("clock_mhz", kMegahertz),
          .operations_per_cycle = array.number<int>("operations_per_cycle", kCount),
          .inputs = array.number<int>("inputs", kCount),
          .outputs = array.number<int>("outputs", kCount),
          .connection_bits = array.number<int>("connection_bits", kCount)};
}

Board read_board(JsonValue root) {
  Board board;
  const Section top(root, "",
                    {"name", "title", "chips", "clock_mhz", "on_chip_bytes", "memories", "host",
                     "network", "engines", "watts"},
                    board.figures);
  board.name = top.name();
  board.title = top.find("title") ? top.text("title") : board.name;
  if (top.find("chips")) board.chips = top.number<int>("chips", kCount);
  board.clock_mhz = top.number<double>("clock_mhz", kMegahertz);
  board.on_chip_bytes = top.number<uint64_t>("on_chip_bytes", kBytes);
  const JsonValue memories = top.need("memories");
  if (memories.kind() != JsonKind::kList) refuse("memories", memories, "a list");
  if (const uint64_t count = memories.length(); count == 0 || count > kMostMemories) {
    fail("memories", memories,
         fmt::format("expected 1 to {} memories, not {}", kMostMemories, count));
  }
  memories.for_each_item([&](JsonValue memory) { add_memory(memory, board); });
  if (top.find("host")) board.host = read_host(top);
  if (top.find("network")) board.network = read_network(top);
  if (top.find("engines")) board.engines = read_engines(top);
  if (top.find("watts")) board.watts = top.number<double>("watts", kWatts);
  return board;
}

}  // namespace

Board parse_board(std::string_view json) {
  Board board;
  narrowcast::detail::read_json_file(json, "board", kMostBoardFileBytes,
                                     [&](JsonValue root) { board = read_board(root); });
  return board;
}

}  // namespace narrowcast::flow
