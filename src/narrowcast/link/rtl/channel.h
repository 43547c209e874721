// The host's ends of a model's valid/ready channels, with random stalls and AXI's handshake rules.
//
// Each cycle has two steps: drive() sets pins before the model settles, and observe() reads them
// just before the clock rises.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/link/rtl/model.h"

namespace narrowcast::rtl {

// Throws the Error that tells of a broken rule.
[[noreturn]] void violation(std::string_view what);

// The seeded source of all that is random in a simulation.
struct Dice {
  std::minstd_rand engine;
  double stalls = 0;  // the mean share of cycles in which a channel holds back

  uint32_t below(uint32_t limit) { return engine() % limit; }
  void fill(MutableBytes bytes);
};

// The rate of stalls changes every few dozen cycles, so that queues both fill and run dry.
class Stalls {
 public:
  explicit Stalls(Dice& dice) : dice_(dice) {}

  bool now();

 private:
  Dice& dice_;
  uint32_t per_mille_ = 0;
};

// A channel that the model drives, named by its prefix, such as "mem_ar".
class Receiver {
 public:
  Receiver(const Model& model, const std::string& prefix,
           std::initializer_list<std::string_view> payload, Dice& dice);

  bool is_offered() const { return valid_.get() != 0; }
  void drive(bool has_room) { ready_.set(has_room && !stalls_.now()); }
  // Whether a beat passes.
  bool observe();
  void reset() { is_held_ = false; }

 private:
  std::string prefix_;
  Pin valid_;
  Pin ready_;
  std::vector<Pin> payload_;
  Stalls stalls_;
  std::vector<std::byte> held_;
  bool is_held_ = false;
};

// A channel that the host drives.
class Sender {
 public:
  Sender(const Model& model, const std::string& prefix, Dice& dice);

  // Whether a new beat goes out, whose payload the caller must now set.
  bool drive(bool has_beat);
  // Whether a beat passes.
  bool observe();
  void reset() { is_offering_ = false; }

 private:
  Pin valid_;
  Pin ready_;
  Stalls stalls_;
  bool is_offering_ = false;
};

}  // namespace narrowcast::rtl
