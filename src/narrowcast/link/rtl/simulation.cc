#include "narrowcast/link/rtl/simulation.h"

#include <fmt/format.h>

#include <utility>

namespace narrowcast::rtl {

using hardware::Register;

// What a top module calls its ports.
struct Simulation::Ports {
  const char* module;
  const char* clock;
  const char* reset;
  const char* control;
  const char* memory;  // null for streams
};

// An AXI4-Lite master with one access at a time. A reset makes it start the access again.
class Simulation::ControlPort {
 public:
  ControlPort(const Model& model, const std::string& prefix, Dice& dice)
      : aw_(model, prefix + "aw", dice),
        w_(model, prefix + "w", dice),
        ar_(model, prefix + "ar", dice),
        b_(model, prefix + "b", {"resp"}, dice),
        r_(model, prefix + "r", {"data", "resp"}, dice),
        awaddr_(model.pin(prefix + "awaddr")),
        wdata_(model.pin(prefix + "wdata")),
        araddr_(model.pin(prefix + "araddr")),
        rdata_(model.pin(prefix + "rdata")) {
    model.pin(prefix + "wstrb").set(0xf);
  }

  void begin(Register offset, std::optional<uint32_t> value) {
    (value ? awaddr_ : araddr_).set(static_cast<uint32_t>(offset));
    wdata_.set(value.value_or(0));
    access_ = value ? Access::kWrite : Access::kRead;
    reset();
  }
  bool is_busy() const { return access_ != Access::kNone; }
  uint32_t value() const { return value_; }

  void drive() {
    aw_.drive(access_ == Access::kWrite && !sent_address_);
    w_.drive(access_ == Access::kWrite && !sent_data_);
    ar_.drive(access_ == Access::kRead && !sent_address_);
    b_.drive(is_busy());
    r_.drive(is_busy());
  }

  void observe() {
    if (b_.observe()) end(access_ == Access::kWrite && sent_address_ && sent_data_);
    if (r_.observe()) end(access_ == Access::kRead && sent_address_);
    sent_address_ |= aw_.observe() || ar_.observe();
    sent_data_ |= w_.observe();
  }

  void reset() {
    sent_address_ = sent_data_ = false;
    for (Sender* sender : {&aw_, &w_, &ar_}) sender->reset();
    b_.reset();
    r_.reset();
  }

 private:
  enum class Access : uint8_t { kNone, kRead, kWrite };

  void end(bool was_asked) {
    if (!was_asked) violation("the registers answered before they were asked");
    value_ = rdata_.get();
    access_ = Access::kNone;
  }

  Sender aw_, w_, ar_;
  Receiver b_, r_;
  Pin awaddr_, wdata_, araddr_, rdata_;
  Access access_ = Access::kNone;
  bool sent_address_ = false;
  bool sent_data_ = false;
  uint32_t value_ = 0;
};

const Simulation::Ports& Simulation::ports_of(const Model& model) {
  static constexpr Ports kTops[] = {
      {"nc_unit", "clk", "rst_ni", "lite_", "mem_"},
      {"action_wrapper", "ap_clk", "ap_rst_n", "s_axi_ctrl_reg_", "m_axi_host_mem_"},
      {"narrowcast_kernel", "ap_clk", "ap_rst_n", "s_axi_control_", "m_axi_gmem_"},
      {"narrowcast_stream", "aclk", "aresetn", "s_axi_", nullptr}};
  for (const Ports& ports : kTops) {
    if (model.find(std::string(ports.control) + "rdata")) return ports;
  }
  throw Error("the model's top module is neither nc_unit nor one of its shells");
}

Simulation::Simulation(const std::string& model_path, const Conditions& conditions,
                       const std::string& trace)
    : model_(model_path, conditions.seed, trace),
      ports_(ports_of(model_)),
      clock_(model_.pin(ports_.clock)),
      reset_n_(model_.pin(ports_.reset)),
      control_(std::make_unique<ControlPort>(model_, ports_.control, dice_)),
      data_(ports_.memory != nullptr
                ? attach_memory(model_, ports_.memory, buffers_, conditions_, dice_)
                : attach_streams(model_, buffers_, dice_)) {
  set_conditions(conditions);
  reset();
}

Simulation::~Simulation() = default;

void Simulation::set_conditions(const Conditions& conditions) {
  if (conditions.latency < 1) throw Error("the memory's latency must be 1 or more");
  conditions_ = conditions;
  std::seed_seq seed = {conditions.seed};
  dice_ = {std::minstd_rand(seed), conditions.stalls};
}

hardware::RawResult Simulation::run(Bytes input, const hardware::RawOptions& options) {
  return hardware::Unit(*this).run(input, options);
}

void Simulation::step(uint64_t cycles) {
  for (; cycles > 0; --cycles) {
    if (until_reset_ && (*until_reset_)-- == 0) reset();
    cycle(/*in_reset=*/false);
  }
}

void Simulation::reset() {
  until_reset_.reset();
  cycle(/*in_reset=*/true);
}

void Simulation::cycle(bool in_reset) {
  const bool was_broken = std::exchange(is_broken_, true);
  reset_n_.set(!in_reset);
  if (!in_reset) {
    control_->drive();
    data_->drive();
  }
  clock_.set(0);
  model_.evaluate();
  if (in_reset) {
    control_->reset();
    data_->reset();
  } else {
    control_->observe();
    data_->observe();
  }
  clock_.set(1);
  model_.evaluate();
  is_broken_ = was_broken;
}

std::string Simulation::description() const {
  return fmt::format("rtl ({}, {} bits, simulated)", ports_.module, 8 * data_->word_bytes());
}

uint32_t Simulation::read(Register offset) {
  control_->begin(offset, std::nullopt);
  while (control_->is_busy()) step();
  if (offset == Register::kControl && (control_->value() & hardware::kDone) != 0) {
    until_reset_.reset();
    model_.flush_trace();
    data_->check_is_quiet();
  }
  return control_->value();
}

void Simulation::write(Register offset, uint32_t value) {
  control_->begin(offset, value);
  while (control_->is_busy()) step();
}

// Under stalls, a few words below a multiple of 4 GiB, where every carry of an address matters.
uint64_t Simulation::place(uint64_t base) {
  return base - (conditions_.stalls > 0 ? dice_.below(80) * data_->word_bytes() : 0);
}

uint64_t Simulation::send_input(Bytes input) {
  input_.assign(input.begin(), input.end());
  buffers_.input = input_;
  return buffers_.input_address = place(uint64_t{0x7f00} << 32);
}

uint64_t Simulation::reserve_output(size_t capacity) {
  output_.assign(capacity, std::byte{0xa5});  // a byte that is never written stands out
  buffers_.output = output_;
  return buffers_.output_address = place(uint64_t{0x7e00} << 32);
}

void Simulation::start() {
  if (ports_.memory != nullptr) {
    data_->begin_job();
    Card::start();
  } else {
    read(Register::kControl);  // clears the last job's done bit
    data_->begin_job();
    // The first beat starts the job, two cycles after it is offered.
    const Pin offered = model_.pin("s_axis_tvalid");
    while (offered.get() == 0) step();
    step(2);
  }
  until_reset_ = conditions_.reset_at;
}

void Simulation::pause(uint64_t /*polls*/) { step(32); }

}  // namespace narrowcast::rtl
