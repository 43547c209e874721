// A board's file.
#include "narrowcast/flow/board/board.h"

#include <cmath>

#include "fuzz/support.h"

namespace narrowcast::fuzz {

void run(std::string_view input) {
  const auto board = attempt([&] { return flow::parse_board(input); });
  if (!board) return;
  require(board->chips > 0 && board->clock_mhz > 0 && board->on_chip_bytes > 0, "it has a chip");
  require(&board->memory() == board->memories.data(), "the first memory is the default");
  for (const flow::MemoryKind& memory : board->memories) {
    require(&board->memory(memory.name) == &memory, "a memory is found by its name");
    require(std::isnormal(memory.bank_bytes_per_second()), "a memory has a rate");
    require(memory.bank_bytes <= UINT64_MAX / memory.banks, "a memory's size fits 64 bits");
  }
  for (const flow::BoardFigure& figure : board->figures) {
    require(std::isfinite(figure.value) && figure.value >= 0, "a figure is a quantity");
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = files_below("boards", ".json");
  texts.emplace_back(R"({"name":"b","chips":2,"clock_mhz":1,"on_chip_bytes":1,"watts":1,
"memories":[{"name":"m","banks":1,"bank_bytes":8,"word_bytes":8,"clock_mhz":1,"latency_ns":1,
"burst_cycles":0,"max_burst_words":{"value":1,"source":"\u00e9"}}]})");
  return texts;
}

}  // namespace narrowcast::fuzz
