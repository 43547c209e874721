// Each unit has a reader for each input, one window with the arithmetic, and a writer for each
// output. It takes a slab of planes along X, in chunks that fit the chip.
#include "narrowcast/kernels/stencil/flow_design.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "narrowcast/kernels/flow_units.h"
#include "narrowcast/kernels/stencil/flow_window.h"
#include "narrowcast/pack/cpu/float_mode.h"

namespace narrowcast::kernels::detail {
namespace {

enum StencilDesign { kShiftBuffer, kParallel, kEngines };
constexpr std::string_view kDesigns[] = {"shift-buffer", "parallel", "engines"};

// Assumed. A unit pays it once, so it hardly shows.
constexpr flow::Cycle kArithmeticLatency = 100;

void check_taps(const StencilWiring& wiring) {
  const Xyz radius = wiring.slots.radius;
  for (const auto* taps :
       {&wiring.of_derive.fields, &wiring.of_update.fields, &wiring.of_update.derived}) {
    for (const Tap& tap : *taps) {
      const auto [x, y, z] = tap.offset;
      if (std::abs(x) <= radius.x && std::abs(y) <= radius.y && std::abs(z) <= radius.z) continue;
      throw Error(fmt::format("the stencil reads at {}, {}, {}, beyond its radius", x, y, z));
    }
  }
}

// The engines keep no window, so each operand and each result has a connection of its own.
flow::Cycle interval_on_engines(const StencilWiring& wiring, const Unit& unit, DType compute) {
  const flow::Board& board = unit.design().board();
  if (!board.engines) {
    throw Error(fmt::format("the design engines needs AI engines, and {} has none", board.name));
  }
  if (compute != DType::kFloat32) throw Error("AI engines compute in float32, not in float64");
  const flow::EngineArray& array = *board.engines;
  const int units = unit.units_on_chip();
  const auto check = [&](size_t each, int there, std::string_view way) {
    if (std::cmp_less_equal(each * units, there)) return;
    throw Error(
        fmt::format("each unit needs {} connections {} the AI engines, and {} has {}: "
                    "enough for {} units, not {}",
                    each, way, board.name, there, there / each, units));
  };
  const auto count = [](const Operands& of) {
    return of.fields.size() + of.derived.size() + of.others;
  };
  check(count(wiring.of_derive) + count(wiring.of_update), array.inputs, "to");
  check(wiring.slots.derived + wiring.margins.size(), array.outputs, "from");
  const double operations =
      array.engines * (array.clock_mhz / board.clock_mhz) * array.operations_per_cycle / units;
  return std::ceil(std::max(32.0 / array.connection_bits, wiring.flops / operations));
}

// A unit's planes with their halo, and its chunks, whose places count from the slab's start.
struct Slab {
  Slab(const Unit& unit, const StencilWiring& wiring, const Grid& arrays, int lanes,
       uint64_t real_bytes) {
    const Xyz grid = arrays.extents();
    const Xyz radius = wiring.slots.radius;
    const auto own_first = static_cast<int64_t>(arrays.swept().first + unit.share().first);
    const auto own_planes = static_cast<int64_t>(unit.share().count);
    first = std::max<int64_t>(own_first - radius.x, 0);
    const int64_t planes = std::min(own_first + own_planes + radius.x, grid.x) - first;

    // The other half is left to the bursts' buffers and a shell.
    const uint64_t room = unit.design().board().on_chip_bytes / unit.units_on_chip() / 2;
    const auto fits = [&](const flow::Chunk& chunk) {
      const Lags lags(wiring, chunk.read.extents, lanes);
      const uint64_t tokens =
          lags.field_tokens() * wiring.slots.fields + lags.derived_tokens() * wiring.slots.derived;
      return tokens * lanes * real_bytes <= room;
    };
    // The planner knows only the fields' buffers, and throws when no chunk is small enough.
    for (uint64_t budget = room;; budget = budget * 7 / 8) {
      plan = flow::plan_chunks({planes, grid.y, grid.z}, radius,
                               {wiring.slots.fields * real_bytes, budget, lanes});
      if (std::ranges::all_of(plan.chunks, fits)) break;
    }
    for (flow::Chunk& chunk : plan.chunks) {
      chunk.write.first.x = own_first - first;
      chunk.write.extents.x = own_planes;
    }
  }

  uint64_t first_value() const { return index_of(Xyz{first, 0, 0}, plan.grid); }
  Input of(const Input& array) const {
    return Input(array.rows(first, plan.grid.x)).named(array.name());
  }

  int64_t first = 0;
  flow::ChunkPlan plan;
};

template <class Real, int kLanes>
class StencilUnit {
 public:
  StencilUnit(Unit& unit, const StencilWiring& wiring, const CellLogic<Real>& logic,
              const Grid& grid, Overflow overflow, flow::Cycle interval, bool& is_finite)
      : wiring_(wiring),
        logic_(logic),
        grid_(grid),
        slab_(unit, wiring, grid, kLanes, sizeof(Real)),
        overflow_(overflow),
        interval_(interval),
        is_finite_(is_finite) {
    std::vector<flow::Placement> placements;
    for (const Input& field : grid.fields) {
      add_reader(unit, "field", fields_, slab_.of(field), &flow::Chunk::read);
    }
    for (const Input& input : grid.pointwise) {
      placements.push_back(
          add_reader(unit, "pointwise", pointwise_, slab_.of(input), &flow::Chunk::write));
    }
    unit.design().stage(unit.name("window"), [this] { slide(); });
    for (const Output& output : grid.outputs) {
      const size_t same =
          std::ranges::find_if(grid.pointwise,
                               [&](const Input& input) { return is_same_array(input, output); }) -
          grid.pointwise.begin();
      const std::string name = fmt::format("output{}", outputs_.size());
      outputs_.push_back(&unit.stream<Token>(name));
      unit.design().stage(
          unit.name("write_" + name), &StencilUnit::write, this, *outputs_.back(), output,
          same < placements.size() ? placements[same] : unit.place(slab_.of(output.as_input())));
    }
  }
  StencilUnit(const StencilUnit&) = delete;
  StencilUnit& operator=(const StencilUnit&) = delete;

 private:
  using Token = std::array<Real, kLanes>;
  using Cursor = TokenCursor<kLanes>;
  using Streams = std::vector<flow::Stream<Token>*>;
  using Part = flow::Box flow::Chunk::*;

  flow::Placement add_reader(Unit& unit, std::string_view kind, Streams& streams,
                             const Input& array, Part part) {
    const std::string name = fmt::format("{}{}", kind, streams.size());
    flow::Placement placement = unit.place(array);
    streams.push_back(&unit.stream<Token>(name));
    unit.design().stage(unit.name("read_" + name), &StencilUnit::read, this, array, placement, part,
                        *streams.back());
    return placement;
  }

  // An iteration for each token with a cell in that part of its chunk, given those cells' lanes.
  template <class Body>
  void for_each_token(Part part, const Body& body) const {
    for (const flow::Chunk& chunk : slab_.plan.chunks) {
      Cursor cursor(chunk.read);
      for (int64_t left = cells_in(chunk.read.extents); left > 0; left -= kLanes) {
        if (const unsigned lanes = cursor.lanes_in(chunk.*part)) {
          NARROWCAST_PIPELINE(1, 1);
          body(lanes);
        }
        cursor.advance();
      }
    }
  }

  void read(const Input& array, const flow::Placement& placement, Part part,
            flow::Out<Token> out) const {
    const flow::ChunkPlan& plan = slab_.plan;
    flow::BurstReader<Real> reader(array, placement,
                                   part == &flow::Chunk::read ? plan.reads() : plan.writes());
    naming(
        array,
        [&] {
          for_each_token(part, [&](unsigned lanes) {
            Token token = {};
            for (; lanes != 0; lanes &= lanes - 1) token[std::countr_zero(lanes)] = reader.next();
            out.write(token);
          });
        },
        slab_.first_value());
  }

  void write(flow::In<Token> in, const Output& output, const flow::Placement& placement) const {
    const flow::ChunkPlan& plan = slab_.plan;
    PackingWriter<Real> writer(output, slab_.first_value(), placement, plan.writes(), overflow_);
    naming(output, [&] {
      for_each_token(&flow::Chunk::write, [&](unsigned lanes) {
        const Token token = in.read();
        for (; lanes != 0; lanes &= lanes - 1) writer.put(token[std::countr_zero(lanes)]);
      });
      writer.finish();
    });
  }

  void slide() {
    const flow::OnChip profiles(grid_.profiles.size() * slab_.plan.grid.z * sizeof(Real));
    slots_.resize(int64_t{wiring_.slots.count()} * kSlotLanes);
    results_.resize((wiring_.slots.derived + outputs_.size()) * kSlotLanes);
    for (const flow::Chunk& chunk : slab_.plan.chunks) slide_through(chunk);
  }

  void slide_through(const flow::Chunk& chunk) {
    const Lags lags(wiring_, chunk.read.extents, kLanes);
    const int64_t lag = lags.derive + lags.update;
    ShiftBuffers<Real, kLanes> fields, derived;
    for (int i = 0; i < wiring_.slots.fields; ++i) fields.emplace_back(lags.field_tokens());
    for (int i = 0; i < wiring_.slots.derived; ++i) derived.emplace_back(lags.derived_tokens());
    const Taps<Real, kLanes> to_derive(wiring_.of_derive.fields, fields, chunk.read, lags.derive);
    const Taps<Real, kLanes> to_update[] = {
        {wiring_.of_update.fields, fields, chunk.read, lag},
        {wiring_.of_update.derived, derived, chunk.read, lags.update}};
    Cursor deriving(chunk.read), updating(chunk.read);

    const int64_t tokens = flow::tokens_for(cells_in(chunk.read.extents), kLanes);
    for (int64_t step = 0; step < tokens + lag; ++step) {
      NARROWCAST_PIPELINE(interval_, kArithmeticLatency);
      for (size_t i = 0; i < fields.size(); ++i) {
        fields[i].push(step < tokens ? flow::In<Token>(*fields_[i]).read() : Token{});
      }
      if (!derived.empty() && step >= lags.derive) {
        to_derive.gather(deriving, slots_.data());
        compute(logic_.derive);
        for (size_t i = 0; i < derived.size(); ++i) derived[i].push(result(i));
        deriving.advance();
      }
      if (step < lag) continue;
      if (const unsigned owned = updating.lanes_in(chunk.write)) {
        for (const auto& taps : to_update) taps.gather(updating, slots_.data());
        update(updating, owned);
      }
      updating.advance();
    }
  }

  void update(const Cursor& cursor, unsigned owned) {
    for (int i = 0; i < wiring_.slots.pointwise; ++i) {
      const Token token = flow::In<Token>(*pointwise_[i]).read();
      std::memcpy(slot(wiring_.slots.of_pointwise(i)), token.data(), sizeof(Token));
    }
    for (int i = 0; i < wiring_.slots.profiles; ++i) {
      for (int lane = 0; lane < kLanes; ++lane) {
        slot(wiring_.slots.of_profile(i))[lane] = grid_.profiles[i][cursor.place(lane).z];
      }
    }
    compute(logic_.update);
    flow::count_work(static_cast<double>(wiring_.flops) * std::popcount(owned));
    const flow::Box whole = {{-slab_.first, 0, 0}, grid_.extents()};
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Token token = result(i);
      const unsigned kept = owned & cursor.lanes_in(within_margins(whole, wiring_.margins[i]));
      for (int lane = 0; lane < kLanes; ++lane) {
        if ((kept >> lane & 1) == 0) token[lane] = 0;
        if (wiring_.checks_results && !std::isfinite(token[lane])) is_finite_ = false;
      }
      flow::Out<Token>(*outputs_[i]).write(token);
    }
  }

  // The mode must not outlast a turn of this stage, since all stages share a thread.
  void compute(typename CellLogic<Real>::Function* function) {
    const cpu::FloatMode mode(wiring_.flushes_subnormals);
    for (int lane = 0; lane < kLanes; ++lane) {
      function(logic_.stencil, &slots_[lane], &results_[lane]);
    }
  }

  Real* slot(int64_t index) { return &slots_[index * kSlotLanes]; }
  Token result(size_t index) const {
    Token token;
    std::memcpy(token.data(), &results_[index * kSlotLanes], sizeof(Token));
    return token;
  }

  const StencilWiring& wiring_;
  CellLogic<Real> logic_;
  const Grid& grid_;
  Slab slab_;
  Overflow overflow_;
  flow::Cycle interval_;
  bool& is_finite_;
  Streams fields_, pointwise_, outputs_;
  std::vector<Real> slots_, results_;
};

}  // namespace

template <class Real>
Sweep sweep_design(const StencilWiring& wiring, const CellLogic<Real>& logic, const Grid& grid,
                   const Options& options) {
  check_taps(wiring);
  const FlowOptions& chosen = options.flow;
  const int kind =
      find_design(chosen.design.empty() ? wiring.defaults.design : chosen.design, kDesigns);
  flow::Design design(board_of(chosen, kind == kEngines ? "vck5000" : wiring.defaults.board));
  Sweep swept;
  for (Unit& unit : Unit::deal(design, chosen, grid.swept().count)) {
    const flow::Cycle interval =
        kind == kEngines ? interval_on_engines(wiring, unit, dtype_of<Real>()) : 1;
    if (kind == kParallel) {
      design.own<StencilUnit<Real, kSlotLanes>>(unit, wiring, logic, grid, options.overflow,
                                                interval, swept.is_finite);
    } else {
      design.own<StencilUnit<Real, 1>>(unit, wiring, logic, grid, options.overflow, interval,
                                       swept.is_finite);
    }
  }
  swept.stats = run_design(design, chosen);
  return swept;
}

template Sweep sweep_design(const StencilWiring&, const CellLogic<float>&, const Grid&,
                            const Options&);
template Sweep sweep_design(const StencilWiring&, const CellLogic<double>&, const Grid&,
                            const Options&);

}  // namespace narrowcast::kernels::detail
