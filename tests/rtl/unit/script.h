// Script: an input for the core in script/, and the output that it stands for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "narrowcast/link/hardware/status.h"

namespace narrowcast::testing {

class Script {
 public:
  explicit Script(size_t word_bytes) : word_bytes_(word_bytes) {}

  Script& write(uint16_t number) { return command(1, 0, number).emit(number, word_bytes_); }
  Script& end(uint8_t bytes) { return command(3, bytes, 0x1234).emit(0x1234, bytes); }
  Script& fail(hardware::Status status, uint16_t offset) {
    return command(4, static_cast<uint8_t>(status), offset);
  }
  Script& wait(uint16_t cycles) { return command(5, 0, cycles); }
  Script& repeat(uint16_t words) { return command(6, 0, words).emit(words, words * word_bytes_); }

  // Sets those of the word's first four bytes that `keep` marks.
  Script& patch(uint16_t word, uint8_t keep) {
    for (size_t i = 0; i < 4 && word < words(); ++i) {
      if ((keep >> i & 1) != 0) output[word * word_bytes_ + i] = std::byte{0xff};
    }
    return command(2, keep, word);
  }

  size_t words() const { return output.size() / word_bytes_; }

  std::vector<std::byte> input;
  std::vector<std::byte> output;

 private:
  Script& command(uint8_t operation, uint8_t argument, uint16_t number) {
    for (const int byte : {+operation, +argument, number & 0xff, number >> 8}) {
      input.push_back(static_cast<std::byte>(byte));
    }
    input.resize(input.size() + word_bytes_ - 4);
    return *this;
  }

  Script& emit(uint16_t number, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) {
      output.push_back(static_cast<std::byte>(number >> i % 2 * 8));
    }
    return *this;
  }

  size_t word_bytes_;
};

}  // namespace narrowcast::testing
