// AX as a dataflow design, at each step from a direct port of the Fortran to a point every cycle.
#include <algorithm>

#include "narrowcast/flow/ping_pong.h"
#include "narrowcast/kernels/ax/devices.h"
#include "narrowcast/kernels/flow_units.h"
#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/lanes/one_lane.h"

#undef NARROWCAST_LANES
#undef NARROWCAST_LANE_OP
#define NARROWCAST_LANES one_lane
#define NARROWCAST_LANE_OP inline __attribute__((always_inline))
#include "narrowcast/kernels/ax/ax-inl.h"

namespace narrowcast::kernels::detail {
namespace {

// Each keeps what those before it brought.
enum Step { kDirect, kDataflow, kPipelined, kPingPong, kFastClock };
constexpr std::string_view kDesigns[] = {"direct", "dataflow", "pipelined", "ping-pong", "400mhz"};
constexpr double kEarlyMhz = 300;
constexpr double kFastMhz = 400;

// Of one multiply-add, at any width. Vitis reported 108 cycles for a chain of 16 in float64.
constexpr flow::Cycle kTermLatency = 7;
constexpr flow::Cycle kMetricLatency = 3 * kTermLatency;
constexpr int kMetricFlops = 15;
constexpr int kAxes = 3;
constexpr char kAxisNames[] = "ijk";

// One of the six matrix products: the derivative, or its transpose, along an axis of an element.
template <class Real>
class Product {
 public:
  Product(const AxProblem& problem, int axis, bool is_transposed)
      : n_(problem.n),
        stride_(axis == 0 ? 1 : n_ * (axis == 1 ? 1 : n_)),
        adds_(is_transposed && axis != 0) {
    for (size_t i = 0; i < n_ * n_; ++i) {
      matrix_.push_back(static_cast<Real>(problem.d[is_transposed ? i % n_ * n_ + i / n_ : i]));
    }
  }

  // The transposed products carry on from one another's sums, as on the CPU.
  bool adds() const { return adds_; }
  double flops() const { return static_cast<double>(2 * n_ - (adds_ ? 0 : 1)); }

  Real at(std::span<const Real> element, size_t point, Real start) const {
    const size_t row = point / stride_ % n_;
    const Real* const line = &element[point - row * stride_];
    Real sum[] = {start};
    for (size_t l = 0; l < n_; ++l) {
      one_lane::contract<1, true>(
          sum, [&](int, int) { return matrix_[row * n_ + l]; },
          [&](int) { return line[l * stride_]; });
    }
    return sum[0];
  }

 private:
  size_t n_;
  size_t stride_;
  bool adds_;
  std::vector<Real> matrix_;
};

template <class Real>
class AxUnit {
 public:
  AxUnit(Unit& unit, const AxProblem& problem, Step step, Overflow overflow)
      : problem_(problem),
        share_(unit.share()),
        points_(problem.u.count() / problem.elements),
        overflow_(overflow),
        u_(own_part(problem.u)),
        g_(own_part(problem.g)),
        u_place_(unit.place(u_)),
        g_place_(unit.place(g_)),
        w_place_(unit.place(own_part(problem.w.as_input()))) {
    if (step == kDirect) {
      unit.design().stage(unit.name("ax"), [this] { run_directly(); });
    } else {
      add_stages(unit, step);
    }
  }
  AxUnit(const AxUnit&) = delete;
  AxUnit& operator=(const AxUnit&) = delete;

 private:
  using Metric = std::array<Real, 6>;
  using Buffers = std::array<flow::PingPong<Real>*, kAxes>;
  using Streams = std::array<flow::Stream<Real>*, kAxes>;

  Input own_part(const Input& array) const {
    return Input(array.rows(share_.first, share_.count)).named(array.name());
  }
  template <class Work>
  void reading(const Input& part, const Work& work) const {
    naming(part, work, part.count() / share_.count * share_.first);
  }
  PackingWriter<Real> writer() const {
    return {problem_.w, share_.first * points_, w_place_, w_place_.all(), overflow_};
  }
  static void weigh(const Metric& metric, Real& a, Real& b, Real& c) {
    Real g[6];
    std::ranges::copy(metric, g);
    one_lane::apply_metric(g, a, b, c);
    flow::count_work(kMetricFlops);
  }

  // Each product has a buffer of its own, partitioned so that a line along its axis comes at once.
  void add_stages(Unit& unit, Step step) {
    flow::Design& design = unit.design();
    // Until it is pipelined, a sum's terms wait for one another, and the next sum for them.
    const flow::Cycle interval = step < kPipelined ? problem_.n * kTermLatency : 1;
    Buffers buffers[2];
    Streams results[2];
    for (const bool is_transposed : {false, true}) {
      for (int axis = 0; axis < kAxes; ++axis) {
        const std::string name =
            (is_transposed ? "sum_" : "derive_") + std::string{kAxisNames[axis]};
        const Product<Real> product(problem_, axis, is_transposed);
        auto& buffer = flow::ping_pong<Real>(design, unit.name("to_" + name), points_,
                                             step < kPingPong ? 1 : 2);
        buffers[is_transposed][axis] = &buffer;
        results[is_transposed][axis] = &unit.stream<Real>("from_" + name);
        design.stage(unit.name(name), &AxUnit::multiply, this, product, interval, buffer,
                     product.adds() ? results[1][axis - 1] : nullptr,
                     *results[is_transposed][axis]);
      }
    }
    auto& geometry = unit.stream<Metric>("g");
    design.stage(unit.name("read_u"), &AxUnit::read_u, this, buffers[0]);
    design.stage(unit.name("read_g"), &AxUnit::read_g, this, geometry);
    design.stage(unit.name("metric"), &AxUnit::metric, this, geometry, results[0], buffers[1]);
    design.stage(unit.name("write_w"), &AxUnit::write_w, this, *results[1].back());
  }

  // For each element, fills a block of each buffer with a value of next() for each axis.
  template <class Next>
  void fill(const Buffers& buffers, flow::Cycle latency, const Next& next) const {
    flow::BlocksOut<Real> outs[] = {*buffers[0], *buffers[1], *buffers[2]};
    for (uint64_t element = 0; element < share_.count; ++element) {
      const std::span<Real> blocks[] = {outs[0].acquire(), outs[1].acquire(), outs[2].acquire()};
      for (size_t point = 0; point < points_; ++point) {
        NARROWCAST_PIPELINE(1, latency);
        const std::array<Real, kAxes> values = next();
        for (int axis = 0; axis < kAxes; ++axis) blocks[axis][point] = values[axis];
      }
      for (auto& out : outs) out.release();
    }
  }

  void read_u(const Buffers& buffers) const {
    flow::BurstReader<Real> reader(u_, u_place_, u_place_.all());
    reading(u_, [&] {
      fill(buffers, 1, [&] {
        const Real u = reader.next();
        return std::array{u, u, u};
      });
    });
  }

  void read_g(flow::Out<Metric> out) const {
    reading(g_, [&] { flow::read_array<Metric>(g_, g_place_, g_place_.all(), {}, out); });
  }

  void multiply(const Product<Real>& product, flow::Cycle interval, flow::BlocksIn<Real> in,
                flow::Stream<Real>* sums, flow::Out<Real> out) const {
    const flow::OnChip matrix(problem_.d.size() * sizeof(Real));
    for (uint64_t element = 0; element < share_.count; ++element) {
      const std::span<const Real> block = in.acquire();
      for (size_t point = 0; point < points_; ++point) {
        NARROWCAST_PIPELINE(interval, problem_.n * kTermLatency);
        out.write(product.at(block, point, sums ? flow::In<Real>(*sums).read() : 0));
        flow::count_work(product.flops());
      }
      in.release();
    }
  }

  void metric(flow::In<Metric> geometry, const Streams& gradient, const Buffers& buffers) const {
    const flow::In<Real> ins[] = {*gradient[0], *gradient[1], *gradient[2]};
    fill(buffers, kMetricLatency, [&] {
      std::array values = {ins[0].read(), ins[1].read(), ins[2].read()};
      weigh(geometry.read(), values[0], values[1], values[2]);
      return values;
    });
  }

  void write_w(flow::In<Real> in) const {
    PackingWriter<Real> w = writer();
    naming(problem_.w, [&] {
      flow::take_tokens(in, u_.count(), [&](Real value) { w.put(value); });
      w.finish();
    });
  }

  // One loop after another. The work arrays stay in external memory, behind one port, so each term
  // waits for its two operands. Only g and w go in order, and so in bursts.
  void run_directly() const {
    flow::Bank& bank = *u_place_.banks().front();
    const auto fetch = [&](int operands) {
      flow::Port::Burst last;
      for (int i = 0; i < operands; ++i) last = bank.request(1);
      bank.starve_until(bank.arrival(last, 0));
    };
    const auto multiply_all = [&](const Product<Real>& product, std::span<const Real> in,
                                  std::span<Real> out) {
      for (size_t point = 0; point < points_; ++point) {
        if (product.adds()) fetch(1);
        for (int term = 0; term < problem_.n; ++term) {
          fetch(2);
          flow::spend(kTermLatency);
        }
        out[point] = product.at(in, point, product.adds() ? out[point] : 0);
        flow::count_work(product.flops());
        bank.request(1);
      }
    };
    flow::BurstReader<Real> g(g_, g_place_, g_place_.all());
    PackingWriter<Real> w = writer();
    std::vector<Real> values(points_);
    std::vector<Real> gradient[] = {values, values, values};
    for (uint64_t element = 0; element < share_.count; ++element) {
      reading(u_, [&] { u_.unpack_range(element * points_, values, {.threads = 1}); });
      for (int axis = 0; axis < kAxes; ++axis) {
        multiply_all({problem_, axis, false}, values, gradient[axis]);
      }
      for (size_t point = 0; point < points_; ++point) {
        Metric entries;
        reading(g_, [&] { std::ranges::generate(entries, [&] { return g.next(); }); });
        fetch(kAxes);
        flow::spend(kMetricLatency);
        weigh(entries, gradient[0][point], gradient[1][point], gradient[2][point]);
        for (int axis = 0; axis < kAxes; ++axis) bank.request(1);
      }
      for (int axis = 0; axis < kAxes; ++axis) {
        multiply_all({problem_, axis, true}, gradient[axis], values);
      }
      naming(problem_.w, [&] { std::ranges::for_each(values, [&](Real sum) { w.put(sum); }); });
    }
    naming(problem_.w, [&] { w.finish(); });
  }

  const AxProblem& problem_;
  flow::Run share_;
  size_t points_;  // of an element
  Overflow overflow_;
  Input u_, g_;
  flow::Placement u_place_, g_place_, w_place_;
};

}  // namespace

Stats ax_on_flow(const AxProblem& problem, const Options& options) {
  const FlowOptions& chosen = options.flow;
  flow::Board board = board_of(chosen, "u280");
  Step step = kPingPong;
  if (!chosen.design.empty()) {
    step = static_cast<Step>(find_design(chosen.design, kDesigns));
    if (chosen.clock_mhz == 0) {
      board.clock_mhz = step == kFastClock ? kFastMhz : std::min(board.clock_mhz, kEarlyMhz);
    }
  }
  flow::Design design(board);
  for (Unit& unit : Unit::deal(design, chosen, problem.elements)) {
    with_real(*options.compute, [&](auto real) {
      design.own<AxUnit<decltype(real)>>(unit, problem, step, options.overflow);
    });
  }
  const cpu::FloatMode mode;
  return run_design(design, chosen);
}

}  // namespace narrowcast::kernels::detail
