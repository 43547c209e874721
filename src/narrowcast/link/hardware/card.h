// Card: what the register protocol needs of a shell and its driver. One thread uses it at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "narrowcast/link/hardware/registers.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast::hardware {

// A card owns one input and one output buffer, which change only while the unit is idle.
class Card {
 public:
  virtual ~Card() = default;

  virtual std::string description() const = 0;
  virtual bool is_simulated() const { return false; }

  virtual uint32_t read(Register offset) = 0;
  virtual void write(Register offset, uint32_t value) = 0;

  // Each returns the buffer's address as the unit sees it. The input may be read to the end of its
  // last bus word.
  virtual uint64_t send_input(Bytes input) = 0;
  virtual uint64_t reserve_output(size_t capacity) = 0;
  // The output's first bytes, until the next call.
  virtual Bytes receive_output(size_t size) = 0;

  // The unit is busy when this returns.
  virtual void start() { write(Register::kControl, kStart); }
  // Lets time pass, after so many looks at a busy unit.
  virtual void pause(uint64_t polls);
};

}  // namespace narrowcast::hardware
