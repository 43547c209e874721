// Writes the module that holds all of cast_units(), and a header that lists them for the bench.
#include <fmt/format.h>
#include <fmt/os.h>

#include <bit>
#include <cctype>
#include <string>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "rtl/cast/units.h"

namespace narrowcast::test {
namespace {

// Data has a port for each unit. The other signals are arrays, which the bench can index.
constexpr const char* kTop = R"(// verilator lint_off UNUSEDSIGNAL
// verilator lint_off UNDRIVEN
module cast_top #(localparam int N = {0}) (
{1}  input logic clk_i, rst_ni,
  input logic in_valid[N], in_row_end[N], out_ready[N], in_scale_valid[N], out_scale_ready[N],
  input logic [7:0] in_count[N], in_side[N],
  input logic [31:0] in_scales[N],
  output logic in_ready[N], out_valid[N], out_row_end[N], out_fault[N],
  output logic in_scale_ready[N], out_scale_valid[N],
  output logic [7:0] out_count[N], out_side[N], out_scale_count[N], latency[N],
  output logic [31:0] out_scales[N]);
{2}endmodule
)";

constexpr const char* kInstance = R"(  {1}, .Lanes({2}), .SideBits(8)) unit_{0} (
    .clk_i, .rst_ni, .in_valid_i(in_valid[{0}]), .in_ready_o(in_ready[{0}]), .in_data_i(in_{0}),
    .in_count_i(in_count[{0}][{3}:0]), .in_side_i(in_side[{0}]), .out_valid_o(out_valid[{0}]),
    .out_ready_i(out_ready[{0}]), .out_data_o(out_{0}), .out_count_o(out_count[{0}][{3}:0]),
    .out_side_o(out_side[{0}]), .out_fault_o(out_fault[{0}]){4});
  assign latency[{0}] = 8'(nc_cast_pkg::latency({5}, {6}, {7:d}));
)";

constexpr const char* kDecoderPorts = R"(,
    .in_row_end_i(in_row_end[{0}]), .scale_valid_i(in_scale_valid[{0}]),
    .scale_ready_o(in_scale_ready[{0}]), .scale_data_i(in_scales[{0}][{1}:0]))";

constexpr const char* kEncoderPorts = R"(,
    .in_row_end_i(in_row_end[{0}]), .out_row_end_o(out_row_end[{0}]),
    .scale_valid_o(out_scale_valid[{0}]), .scale_ready_i(out_scale_ready[{0}]),
    .scale_data_o(out_scales[{0}][{1}:0]), .scale_count_o(out_scale_count[{0}][{2}:0]))";

// The id as a person would write it, so that the package's names and functions are tested too.
std::string id_text(const Format& format) {
  if (format.is_mx()) return std::to_string(format_id(format));
  if (format.is_linear()) {
    return fmt::format("nc_cast_pkg::fixed_id({}, {}, {:d})", format.width,
                       format.width - format.fraction_bits, format.is_signed);
  }
  if (format.family == Family::kPosit) {
    return fmt::format("nc_cast_pkg::posit_id({}, {})", format.width, format.exponent_bits);
  }
  const std::string name = to_string(format);
  if (name.starts_with("floatx")) {
    return fmt::format("nc_cast_pkg::float_id({}, {}, nc_cast_pkg::SpecialsIeee)",
                       format.exponent_bits, format.fraction_bits);
  }
  std::string text = "nc_cast_pkg::";
  bool starts_word = true;
  for (const char letter : name) {
    if (letter != '_') text += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return text;
}

std::string instance(size_t index, const CastUnit& unit) {
  const size_t scales = (unit.lanes + kMxBlock - 1) / kMxBlock;
  const std::string from = id_text(unit.from);
  const std::string to = id_text(unit.to);
  const int overflow = static_cast<int>(unit.overflow);
  std::string head;
  std::string ports;
  if (unit.from.is_mx()) {
    head = fmt::format("nc_mx_decoder #(.ElementId({}), .Overflow({})", from, overflow);
    ports = fmt::format(kDecoderPorts, index, scales * 8 - 1);
  } else if (unit.to.is_mx()) {
    head = fmt::format("nc_mx_encoder #(.ElementId({})", to);
    ports = fmt::format(kEncoderPorts, index, scales * 8 - 1, std::bit_width(scales) - 1);
  } else {
    head = fmt::format(
        "nc_cast #(.FromId({}), .ToId({}), .Rounding({}), .OverflowMode({}), .Overflow({}), "
        ".IsInteger({:d})",
        from, to, int{unit.to.rounding}, int{unit.to.overflow_mode}, overflow,
        unit.to.family == Family::kInteger);
  }
  return fmt::format(kInstance, index, head, unit.lanes, std::bit_width(unit.lanes) - 1, ports,
                     from, to, unit.is_mx());
}

void write_top(const char* module_path, const char* header_path) {
  std::string ports;
  std::string instances;
  std::string list;
  size_t index = 0;
  for (const CastUnit& unit : cast_units()) {
    ports += fmt::format("  input logic [{1}:0] in_{0}, output logic [{2}:0] out_{0},\n", index,
                         unit.lanes * unit.from.width - 1, unit.lanes * unit.to.width - 1);
    instances += instance(index, unit);
    list += fmt::format(" X({})", index++);
  }
  fmt::output_file(module_path).print(kTop, index, ports, instances);
  fmt::output_file(header_path).print("#define NARROWCAST_EACH_UNIT(X){}\n", list);
}

}  // namespace
}  // namespace narrowcast::test

int main(int count, char** arguments) {
  if (count != 3) return 2;
  narrowcast::test::write_top(arguments[1], arguments[2]);
}
