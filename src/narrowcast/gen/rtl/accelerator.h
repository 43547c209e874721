// narrowcast_accelerator, the module that users write: its ports, and the two bodies that we give.
#pragma once

#include <string>
#include <vector>

#include "narrowcast/wire/hardware/design.h"

namespace narrowcast::gen {

// AXI4-Stream's tdata is whole bytes.
int tdata_bits(const HardwareStream& stream);

// As nc_ram_in and nc_ram_out have it.
struct RamPort {
  std::string_view name;
  int width;
  bool is_to_accelerator;
};

std::vector<RamPort> ram_ports(const HardwareStream& stream, bool is_input);

// The names of a stream's ports begin with "in_" or "out_" and its own.
struct AcceleratorPorts {
  std::vector<HardwareStream> inputs;
  std::vector<HardwareStream> outputs;

  std::vector<std::string> declarations() const;
};

std::string loopback_accelerator(const AcceleratorPorts& ports);

// One that drops its input and gives an empty message, to start from.
std::string accelerator_template(const AcceleratorPorts& ports);

}  // namespace narrowcast::gen
