// Simulation: a model of the unit or of a shell, with a host around it.
//
//   rtl::Simulation simulation(TERRAIN_MODEL_PATH, {.stalls = 0.3, .seed = 7});
//   hardware::RawResult result = simulation.run(bytes);
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "narrowcast/link/hardware/unit.h"
#include "narrowcast/link/rtl/data_port.h"

namespace narrowcast::rtl {

// Any call that lets time pass throws Error if the model breaks a rule of AXI or leaves the job's
// buffers. The rules are always checked.
class Simulation : public hardware::Card {
 public:
  // `trace` is the path of a VCD file, for a model that was built with TRACE.
  explicit Simulation(const std::string& model_path, const Conditions& conditions = {},
                      const std::string& trace = "");
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() override;

  // For the jobs to come. It starts the random numbers afresh.
  void set_conditions(const Conditions& conditions);

  // One job, through the registers.
  hardware::RawResult run(Bytes input, const hardware::RawOptions& options = {});

  void step(uint64_t cycles = 1);
  void reset();
  // Whether a step has thrown, which leaves the model and the host out of step.
  bool is_broken() const { return is_broken_; }
  Model& model() { return model_; }
  // Has the next job use the caller's memory, at the addresses that the caller chooses.
  void map(const Buffers& buffers) { buffers_ = buffers; }

  std::string description() const override;
  bool is_simulated() const override { return true; }
  uint32_t read(hardware::Register offset) override;
  void write(hardware::Register offset, uint32_t value) override;
  uint64_t send_input(Bytes input) override;
  uint64_t reserve_output(size_t capacity) override;
  Bytes receive_output(size_t size) override { return data_->output(size); }
  void start() override;
  void pause(uint64_t polls) override;

 private:
  struct Ports;
  class ControlPort;

  static const Ports& ports_of(const Model& model);
  uint64_t place(uint64_t base);
  void cycle(bool in_reset);

  Model model_;
  const Ports& ports_;
  Pin clock_;
  Pin reset_n_;
  Conditions conditions_;
  Dice dice_;
  Buffers buffers_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::unique_ptr<ControlPort> control_;
  std::unique_ptr<DataPort> data_;
  std::optional<uint64_t> until_reset_;
  bool is_broken_ = false;
};

}  // namespace narrowcast::rtl
