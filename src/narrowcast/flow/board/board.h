// A board's clocks, memories and links, as its data file gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace narrowcast::flow {

// One kind of external memory. Each bank has one port, which reads and writes share.
struct MemoryKind {
  std::string name;
  int banks = 1;
  uint64_t bank_bytes = 0;
  int word_bytes = 0;
  double clock_mhz = 0;     // a port moves one word in each of its own cycles
  double latency_ns = 0;    // from a request to an idle port to its first word
  double burst_cycles = 0;  // the port's cycles that each burst costs beside its words
  int max_burst_words = 0;

  double bank_bytes_per_second() const { return word_bytes * clock_mhz * 1e6; }
};

// The way to the host. The two directions do not hinder each other.
struct HostLinkKind {
  std::string name;
  double gigabytes_per_second = 0;  // of payload, each way
  double latency_ns = 0;            // what each transfer costs beside its bytes
};

// The serial links to other boards.
struct NetworkKind {
  int links = 0;
  double gigabits_per_second = 0;  // each link, each way
  double latency_ns = 0;           // from one board's logic to the next one's
};

// Hard processors beside the programmable logic, such as Versal's AI engines.
struct EngineArray {
  int engines = 0;
  double clock_mhz = 0;
  int operations_per_cycle = 0;  // of each engine, in float32
  int inputs = 0;                // connections from the logic
  int outputs = 0;
  int connection_bits = 0;  // what each moves in a cycle of the logic
};

// A number of the file, and where it comes from.
struct BoardFigure {
  std::string key;  // such as "memories.hbm.banks"
  double value = 0;
  std::string source;  // empty for a bare number
};

struct Board {
  std::string name;
  std::string title;
  int chips = 1;  // what follows is for each chip, but for the host link and the power
  double clock_mhz = 0;
  uint64_t on_chip_bytes = 0;
  std::vector<MemoryKind> memories;  // the first is the default
  std::optional<HostLinkKind> host;
  std::optional<NetworkKind> network;
  std::optional<EngineArray> engines;
  std::optional<double> watts;
  std::vector<BoardFigure> figures;  // as they were read; changing the board leaves them alone

  // The first if `kind` is empty. Throws an Error that lists the board's kinds.
  const MemoryKind& memory(std::string_view kind = {}) const;
};

inline constexpr size_t kMostBoardFileBytes = size_t{1} << 20;

// A built-in board by its name in any case, or else the file at that path. Throws Error.
Board load_board(std::string_view name_or_path);
// The same board's file, checked, to copy and edit.
std::string board_json(std::string_view name_or_path);
Board parse_board(std::string_view json);
std::vector<std::string> built_in_boards();

}  // namespace narrowcast::flow
