#include "narrowcast/gen/rtl/accelerator.h"

#include "narrowcast/gen/rtl/text.h"

namespace narrowcast::gen {
namespace {

void declare(const HardwareStream& stream, bool is_input, std::vector<std::string>& ports) {
  const auto port = [&](bool is_forward, int width, std::string_view part) {
    ports.push_back(fmt::format("{} logic {}{}_{}_{}", is_forward == is_input ? "input " : "output",
                                width == 1 ? "" : bits(width) + " ", is_input ? "in" : "out",
                                stream.name, part));
  };
  ports.insert(ports.end(), {"", fmt::format("{}; {} x {} bits", comment_on(stream), stream.lanes,
                                             stream.width)});
  if (stream.is_ram) {
    for (const RamPort& pin : ram_ports(stream, is_input))
      port(pin.is_to_accelerator == is_input, pin.width, pin.name);
    return;
  }
  port(true, 1, "tvalid");
  port(false, 1, "tready");
  port(true, tdata_bits(stream), "tdata");
  port(true, stream.lanes + 1, "tuser");
  port(true, 1, "tlast");
}

}  // namespace

int tdata_bits(const HardwareStream& stream) {
  return static_cast<int>(8 * divide_up(stream.data_bits(), 8));
}

std::vector<RamPort> ram_ports(const HardwareStream& stream, bool is_input) {
  const RamPort address{"address", bit_length(stream.buffer_beats - 1), false};
  const RamPort data{"data", stream.data_bits(), is_input};
  const RamPort count{"count", 32, is_input};
  if (is_input) return {{"full", 1, true}, count, address, data, {"release", 1, false}};
  return {{"free", 1, true}, {"write", 1, false}, address, data, {"send", 1, false}, count};
}

std::vector<std::string> AcceleratorPorts::declarations() const {
  std::vector<std::string> ports = {"output logic fault_o"};
  for (const HardwareStream& stream : inputs) declare(stream, true, ports);
  for (const HardwareStream& stream : outputs) declare(stream, false, ports);
  return ports;
}

std::string loopback_accelerator(const AcceleratorPorts& ports) {
  std::string body = "  assign fault_o = 0;\n";
  for (const HardwareStream& stream : ports.inputs) {
    body += fmt::format("\n  assign in_{0}_tready = out_{0}_tready;\n", stream.name);
    for (const char* part : {"tvalid", "tdata", "tuser", "tlast"}) {
      body += fmt::format("  assign out_{0}_{1} = in_{0}_{1};\n", stream.name, part);
    }
  }
  return std::string(kGeneratedHeading) + module_text("Gives its input back.",
                                                      "narrowcast_accelerator", {},
                                                      ports.declarations(), body);
}

std::string accelerator_template(const AcceleratorPorts& ports) {
  std::string body = "  assign fault_o = 0;\n\n";
  for (const HardwareStream& stream : ports.inputs) {
    body += stream.is_ram
                ? fmt::format("  assign {{in_{0}_address, in_{0}_release}} = 1;\n", stream.name)
                : fmt::format("  assign in_{}_tready = 1;\n", stream.name);
  }
  for (const HardwareStream& stream : ports.outputs) {
    body += fmt::format(
        fmt::runtime(stream.is_ram
                         ? "\n  assign {{out_{0}_write, out_{0}_address, out_{0}_data}} = '0;\n"
                           "  assign {{out_{0}_count, out_{0}_send}} = 1;\n"
                         : "\n  assign {{out_{0}_tvalid, out_{0}_tlast}} = '1;\n"
                           "  assign {{out_{0}_tdata, out_{0}_tuser}} = '0;\n"),
        stream.name);
  }
  return "// verilator lint_off UNUSED\n\n" +
         module_text(
             "Copy this file and fill it in. As it stands, it drops its input and gives an empty "
             "message.\n//\n"
             "// Each stream has one packet for each message. tuser has a bit for each lane that "
             "is valid, from\n"
             "// lane 0 up, and above them one that ends a string or a scaled array's piece.",
             "narrowcast_accelerator", {}, ports.declarations(), body);
}

}  // namespace narrowcast::gen
