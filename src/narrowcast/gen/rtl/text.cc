#include "narrowcast/gen/rtl/text.h"

#include <algorithm>

namespace narrowcast::gen {
namespace {

// With commas between, in lines of at most 100 columns.
std::string wrapped(const std::vector<std::string>& items, int indent) {
  std::string text;
  size_t column = 0;
  for (const std::string& item : items) {
    const bool fits = column != 0 && column + item.size() + 3 <= 100;
    text += fits ? ", " : fmt::format("{}\n{:{}}", text.empty() ? "" : ",", "", indent);
    column = (fits ? column + 2 : indent) + item.size();
    text += item;
  }
  return text;
}

}  // namespace

Instance& Instance::connect(std::string_view port, std::string_view signal) {
  ports_.push_back(fmt::format(".{}({})", port, signal));
  return *this;
}

Instance& Instance::pass(std::initializer_list<std::string_view> ports) {
  for (const std::string_view port : ports) ports_.push_back(fmt::format(".{}", port));
  return *this;
}

Instance& Instance::take(std::string_view port, std::string_view stream, bool is_port) {
  for (const std::string_view part : {"valid_i", "ready_o", "beat_i"}) {
    connect(fmt::format("{}_{}", port, part),
            fmt::format("{}_{}", stream, part.substr(0, part.size() - (is_port ? 0 : 2))));
  }
  return *this;
}

Instance& Instance::give(std::string_view port, std::string_view stream, bool is_port) {
  for (const std::string_view part : {"valid_o", "ready_i", "beat_o"}) {
    connect(fmt::format("{}_{}", port, part),
            fmt::format("{}_{}", stream, part.substr(0, part.size() - (is_port ? 0 : 2))));
  }
  return *this;
}

std::string Instance::text(int indent) const {
  const std::string margin(indent, ' ');
  const std::string parameters =
      parameters_.empty() ? ""
                          : fmt::format("#({}\n{}) ", wrapped(parameters_, indent + 4), margin);
  return fmt::format("{0}{1} {2}{3} ({4}\n{0});\n", margin, module_, parameters, name_,
                     wrapped(ports_, indent + 4));
}

std::string bits(int width) { return fmt::format("[{}:0]", width - 1); }

int beat_bits(const HardwareStream& stream) { return stream.data_bits() + stream.lanes + 2; }

std::string module_text(std::string_view purpose, std::string_view name,
                        const std::vector<std::string>& parameters, std::vector<std::string> ports,
                        std::string_view body) {
  std::string text = fmt::format("// {}\nmodule {} ", purpose, name);
  if (!parameters.empty()) {
    text += fmt::format("#(\n    parameter {}\n) ", fmt::join(parameters, ",\n    parameter "));
  }
  text += "(\n";
  ports.insert(ports.begin(), {"input  logic clk_i", "input  logic rst_ni"});
  for (const std::string& port : ports) {
    const bool has_comma = !port.empty() && !port.starts_with("//") && &port != &ports.back();
    text += port.empty() ? "\n" : fmt::format("    {}{}\n", port, has_comma ? "," : "");
  }
  return fmt::format("{});\n{}endmodule\n", text, body);
}

void add_stream_ports(const HardwareStream& stream, bool gives, std::vector<std::string>& ports) {
  const char* const forward = gives ? "output" : "input ";
  ports.insert(ports.end(),
               {"", comment_on(stream),
                fmt::format("{} logic field_{}_valid_{}", forward, stream.name, forward[0]),
                fmt::format("{} logic field_{}_ready_{}", gives ? "input " : "output", stream.name,
                            gives ? 'i' : 'o'),
                fmt::format("{} logic {} field_{}_beat_{}", forward, bits(beat_bits(stream)),
                            stream.name, forward[0])});
}

std::vector<std::string> bus_input_ports() {
  return {"",
          "input  logic in_valid_i",
          "output logic in_ready_o",
          "input  logic [BusBits-1:0] in_data_i",
          "input  logic [$clog2(BusBits/8):0] in_bytes_i",
          "input  logic in_last_i",
          "output logic parsed_o"};
}

std::vector<std::string> bus_output_ports() {
  return {"",
          "output logic out_valid_o",
          "input  logic out_ready_i",
          "output logic [BusBits-1:0] out_data_o",
          "output logic [BusBits/8-1:0] out_keep_o",
          "output logic out_last_o",
          "output logic out_patch_o",
          "output logic [31:0] out_word_o"};
}

std::string chunk_definitions(std::string_view name, std::string_view least,
                              const std::set<int>& beats) {
  std::string greatest = fmt::format("nc_codec_pkg::max(BusBits / 8, {})", least);
  for (const int beat : beats)
    greatest = fmt::format("nc_codec_pkg::max(bytes({}),\n      {})", beat, greatest);
  return fmt::format(R"(  function automatic int beats(input int bits);
    beats = nc_codec_pkg::chunk_beats(BusBits, bits);
  endfunction

  function automatic int bytes(input int bits);
    bytes = beats(bits) * bits / 8;
  endfunction

  localparam int {} = {};
)",
                     name, greatest);
}

std::string declare_faults(const std::vector<std::string>& faults) {
  return fmt::format("  logic [39:0]{};\n", wrapped(faults, 6));
}

std::string first_error(const std::vector<std::string>& faults) {
  // The first source is the lowest.
  const std::vector<std::string> reversed(faults.rbegin(), faults.rend());
  return "\n" + Instance("nc_first_error", "first_error")
                    .set("Sources", faults.size())
                    .connect("faults_i", fmt::format("{{{}}}", wrapped(reversed, 8)))
                    .pass({"error_o"})
                    .connect("offset_o", "error_offset_o")
                    .text();
}

bool is_zigzag(const HardwareField& field) {
  const FieldType type = field.field->type;
  const bool is_narrow = type == FieldType::kNarrow || type == FieldType::kArray;
  return field.is_varint && (is_narrow ? field.field->format.is_signed_linear()
                                       : type == FieldType::kSint32 || type == FieldType::kSint64);
}

void set_lanes(Instance& instance, const HardwareField& field) {
  instance.set("Width", field.width).set("Depth", field.depth).set("IsVarint", field.is_varint);
  if (is_zigzag(field)) instance.set("Zigzag", true);
  if (field.kind == HardwareField::Kind::kNumber) return;
  instance.set("Lanes", field.values.lanes)
      .set("Beats", fmt::format("beats({})", field.wire_bits()));
}

void set_pieces(Instance& instance, const HardwareField& field) {
  instance.set("FormatId", fmt::format("32'd{}", field.format_id));
  if (field.shape) instance.set("HasShape", true);
  if (field.scales.empty()) return;
  const HardwareStream& scales = field.scales[0];
  instance.set("ScaleStreams", field.scales.size())
      .set("ScaleWidth", scales.width)
      .set("ScaleLanes", scales.lanes)
      .set("ScaleBeats", fmt::format("beats({})", scales.data_bits()))
      .set("Block", fmt::format("32'd{}", field.field->format.block));
}

std::string connect_companions(Instance& instance, const HardwareField& field, bool gives) {
  std::string declarations;
  const int scale_beat = field.scales.empty() ? 0 : beat_bits(field.scales[0]);
  for (const std::string_view part : {"valid", "ready", "beat"}) {
    const bool is_output = gives != (part == "ready");
    const std::string suffix = fmt::format("_{}_{}", part, is_output ? 'o' : 'i');
    const auto signal = [&](const HardwareStream& stream) {
      return "field_" + stream.name + suffix;
    };
    const std::string nothing = is_output ? "" : "'0";
    instance.connect("shape" + suffix, field.shape ? signal(*field.shape) : nothing);
    if (field.scales.empty()) {
      instance.connect("scales" + suffix, nothing);
      continue;
    }
    std::string offsets = fmt::format("{}'b0", part == "beat" ? scale_beat : 1);
    if (field.scales.size() == 2) {
      offsets = signal(field.scales[1]);
    } else if (is_output) {
      offsets = fmt::format("unused_{}_{}", part, field.values.name);
      declarations +=
          fmt::format("  logic {} {};\n", bits(part == "beat" ? scale_beat : 1), offsets);
    }
    instance.connect("scales" + suffix,
                     fmt::format("{{{}, {}}}", offsets, signal(field.scales[0])));
  }
  return declarations;
}

}  // namespace narrowcast::gen
