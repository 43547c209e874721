// What the kernels' dataflow designs share: copies side by side on a board, and their arrays.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/flow/burst.h"
#include "narrowcast/flow/design.h"
#include "narrowcast/kernels/run.h"
#include "narrowcast/pack/cpu/tile.h"

namespace narrowcast::kernels::detail {

// The place of `name` among a kernel's designs. Throws an Error that lists them.
int find_design(std::string_view name, std::span<const std::string_view> designs);

// The options' board, or else `usual`, at the options' clock.
flow::Board board_of(const FlowOptions& options, std::string_view usual);

// One copy of a design, with its share of the planes or elements, and of its chip's banks.
class Unit {
 public:
  // Deals `items` to the options' units, and those to the chips in turn. None is left idle.
  static std::vector<Unit> deal(flow::Design& design, const FlowOptions& options, uint64_t items);

  flow::Design& design() const { return *design_; }
  flow::Run share() const { return share_; }
  int units_on_chip() const { return units_on_chip_; }
  flow::Bank& first_bank() const { return *banks_.front(); }
  std::string name(std::string_view part) const { return prefix_ + std::string(part); }

  template <class Token>
  flow::Stream<Token>& stream(std::string_view part) const {
    return design_->stream<Token>(name(part), kDepth);
  }
  // Stripes an array over the unit's banks. Throws Error if they are full.
  flow::Placement place(const Input& array);

 private:
  static constexpr uint64_t kDepth = 64;

  flow::Design* design_ = nullptr;
  std::string prefix_;
  flow::Run share_;
  int units_on_chip_ = 1;
  std::vector<flow::Bank*> banks_;
};

// Gives seconds and report.
Stats run_design(flow::Design& design, const FlowOptions& options);

// A flow::BurstWriter that packs as it goes. The placement begins at the output's value `first`.
template <class Real>
class PackingWriter {
 public:
  PackingWriter(const Output& output, uint64_t first, const flow::Placement& placement,
                const flow::Walk& walk, Overflow overflow, const flow::BurstOptions& bursts = {})
      : codec_(output.format(), output.payload().data(), dtype_of<Real>(), overflow),
        first_(output.first() + first),
        cursor_(walk),
        timing_(placement, walk, bursts) {}

  void put(Real value) {
    if (filled_ == 0) run_ = cursor_.rest();
    tile_[filled_++] = value;
    timing_.put();
    if (filled_ != run_.count && filled_ != tile_.size()) return;
    codec_.write(first_ + run_.first, filled_, tile_.data());
    cursor_.advance(std::exchange(filled_, 0));
  }

  void finish() {
    codec_.flush();
    timing_.finish();
  }

 private:
  cpu::WriteBehind codec_;
  uint64_t first_;
  flow::engine::WalkCursor cursor_;
  flow::engine::BurstWrites timing_;
  flow::Run run_;
  std::array<Real, cpu::kMostTileValues> tile_;
  size_t filled_ = 0;
};

}  // namespace narrowcast::kernels::detail
