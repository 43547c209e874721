// The dense functions at many sizes, for programs that do not include Xilinx's headers.
#pragma once

#include <cstdint>
#include <vector>

struct RoundTrip {
  std::vector<double> numbers;  // as unpacked; a record gives one for each scalar
  std::vector<int> beats;       // the valid lanes of each, negated and less 1 if it is last
  std::vector<uint8_t> words;   // as packed again
  std::vector<int> kept;        // of AXI words: the bytes in TKEEP, and TLAST likewise
  bool has_leftovers = false;
};

enum class Bus { kStream, kAxi, kMemory };

struct Packer {
  const char* field;  // of Arrays
  int bus_bits;
  int lanes;  // 0 for a stream of bare values
  Bus bus;
  RoundTrip (*run)(const std::vector<uint8_t>& words, uint64_t count);
};

std::vector<Packer> packers();
