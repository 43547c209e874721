// An accelerator in HLS C++: its ports, a kernel to start from, and the module around its RTL.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/gen/hls/dense.h"
#include "narrowcast/gen/hls/library.h"
#include "narrowcast/gen/rtl/accelerator.h"
#include "narrowcast/gen/rtl/text.h"
#include "narrowcast/text/spelling.h"

namespace narrowcast {
namespace gen {
namespace {

constexpr int kMaxApIntBits = 4096;  // in Vitis HLS
constexpr std::string_view kPortsHeader = "narrowcast_ports.h";

void check_is_stream(const HardwareField& field, const HardwareStream& stream) {
  if (stream.is_ram) {
    throw Error(
        "an HLS kernel has only streams; drop memory = RAM, and copy the stream into an array in "
        "the kernel")
        .in_field(field.path);
  }
  if (stream.data_bits() > kMaxApIntBits) {
    throw Error(
        fmt::format("{} lanes of {} bits are more than the {} bits of an ap_uint; set fewer "
                    "lanes",
                    stream.lanes, stream.width, kMaxApIntBits))
        .in_field(field.path);
  }
}

std::vector<HardwareStream> own_streams(HardwareField field) {
  field.fields.clear();
  return hardware_streams({field});
}

bool has_inner_fields(const HardwareField& field) { return !field.fields.empty(); }

// The ports of one direction.
class Side {
 public:
  Side(std::string prefix, const Layout& layout, const HardwareDesign& design)
      : prefix(std::move(prefix)), fields(hardware_fields(layout, design)) {
    check(fields);
    streams = hardware_streams(fields);
    std::set<std::string> taken;
    // Those that can keep their names go first.
    for (const bool is_renamed : {false, true}) {
      for (const HardwareStream& stream : streams) {
        const std::string plain = plain_name(module_port(stream));
        if (names_.contains(stream.name) || (!is_renamed && plain != module_port(stream))) continue;
        std::string name = plain;
        for (int i = 2; is_renamed && taken.contains(detail::lower_case(name)); ++i)
          name = fmt::format("{}_{}", plain, i);
        if (taken.insert(detail::lower_case(name)).second) names_[stream.name] = name;
      }
    }
  }

  std::string module_port(const HardwareStream& stream) const { return prefix + '_' + stream.name; }
  const std::string& kernel_port(const HardwareStream& stream) const {
    return names_.at(stream.name);
  }

  std::string prefix;
  std::vector<HardwareField> fields;
  std::vector<HardwareStream> streams;

 private:
  static void check(const std::vector<HardwareField>& fields) {
    for (const HardwareField& field : fields) {
      for (const HardwareStream& stream : own_streams(field)) check_is_stream(field, stream);
      check(field.fields);
    }
  }

  // Vitis HLS also writes VHDL, whose names have no double or last underscore and no case. A name
  // that is not one there would be changed, and the wrapper would miss its port.
  static std::string plain_name(std::string_view wanted) {
    std::string name;
    for (const char letter : wanted) {
      if (letter != '_' || !name.ends_with('_')) name += letter;
    }
    if (name.ends_with('_')) name.pop_back();
    return name.find('_') == name.npos ? name + "_field" : name;
  }

  std::map<std::string, std::string> names_;
};

class KernelPrinter {
 public:
  KernelPrinter(const Schema& schema, const HardwareDesign& design)
      : schema_(schema),
        design_(design),
        inputs_("in", *design.input, design),
        outputs_("out", *design.output, design) {}

  std::vector<TextFile> ports() const {
    HlsTypes types(schema_);
    std::string aliases;
    for (const Side* side : {&inputs_, &outputs_}) {
      for (const HardwareStream& stream : side->streams) {
        const bool is_records = stream.field != nullptr && stream.field->is_records();
        aliases += fmt::format(
            "\n{}using {} = ::nc_hls::Port<{}, {}>;\n", comment_lines(stream.meaning, ""),
            side->kernel_port(stream),
            is_records ? types.record(*stream.field->message) : HlsTypes::number(stream.format),
            stream.lanes);
      }
    }
    std::string body = "#include \"nc_port.h\"\n";
    for (const std::string& file : types.schema_files()) body += dense_include(file);
    aliases = fmt::format("namespace nc_ports {{\n{}\n}}  // namespace nc_ports\n", aliases);
    body += '\n' + (types.schema_files().empty() ? aliases : types.names().without_macros(aliases));
    body += fmt::format(
        "\n// Takes a {} and gives a {}. False fails the job.\n"
        "// With C linkage, a definition with other ports does not compile.\n{};\n",
        design_.input->name, design_.output->name, signature());

    std::vector<TextFile> files = dense_headers(schema_, types.schema_files());
    files.push_back({std::string(kPortsHeader), whole_header(kPortsHeader, schema_.name(), body)});
    return files;
  }

  std::string kernel() const {
    std::string pragmas = "#pragma HLS INTERFACE ap_ctrl_hs port=return\n";
    for (const Side* side : {&inputs_, &outputs_}) {
      for (const HardwareStream& stream : side->streams)
        pragmas += fmt::format("#pragma HLS INTERFACE axis port={}\n", side->kernel_port(stream));
    }
    std::string ends = empty_packets(outputs_.fields, "  ");
    if (std::ranges::any_of(outputs_.fields, has_inner_fields)) {
      ends =
          "  // Vitis HLS learns a port's direction from its use, so each needs a write that "
          "stays.\n"
          "  volatile bool gives_nested = false;\n" +
          ends;
    }
    return fmt::format(
        R"(// Your kernel: ncast writes this file only if it is missing. As it stands, it drops its input and
// gives an empty message. Keep the ports' names, which narrowcast_accelerator.sv connects.
#include "{}"

// A call handles one message: a packet on each port, or for a nested message's fields, a packet for
// each such message.
{} {{
{}
{}{}  return true;
}}
)",
        kPortsHeader, signature(), pragmas, reading_loop(), ends);
  }

  std::string wrapper() const {
    std::string body = R"(  logic done, succeeded;

  always_ff @(posedge clk_i) fault_o <= rst_ni && (fault_o || (done && !succeeded));

  narrowcast_hls_kernel kernel (
      .ap_clk(clk_i), .ap_rst_n(rst_ni),
      .ap_start(1'b1), .ap_done(done), .ap_return(succeeded), .ap_idle(), .ap_ready())";
    for (const Side* side : {&inputs_, &outputs_}) {
      for (const HardwareStream& stream : side->streams) {
        body += fmt::format(R"(,

      .{0}_TVALID({1}_tvalid),
      .{0}_TREADY({1}_tready),
      .{0}_TDATA({1}_tdata),
      .{0}_TUSER({1}_tuser),
      .{0}_TLAST({1}_tlast),
      .{0}_TKEEP({2}), .{0}_TSTRB({2}))",
                            side->kernel_port(stream), side->module_port(stream),
                            side == &inputs_ ? "'1" : "");
      }
    }
    return std::string(kGeneratedHeading) +
           module_text("Wraps the module that Vitis HLS makes of kernel.cc.",
                       "narrowcast_accelerator", {},
                       AcceleratorPorts{inputs_.streams, outputs_.streams}.declarations(),
                       body + "\n  );\n");
  }

 private:
  std::string signature() const {
    std::vector<std::string> parameters;
    for (const Side* side : {&inputs_, &outputs_}) {
      for (const HardwareStream& stream : side->streams) {
        parameters.push_back(
            fmt::format("\n    nc_ports::{0}::Stream& {0}", side->kernel_port(stream)));
      }
    }
    return fmt::format("extern \"C\" bool narrowcast_hls_kernel({})", fmt::join(parameters, ","));
  }

  std::string empty_packets(const std::vector<HardwareField>& fields,
                            const std::string& indent) const {
    std::string text;
    const auto write = [&](const HardwareStream& stream, std::string_view beat) {
      return fmt::format("{0}{1}.write(nc_ports::{1}::{2});\n", indent,
                         outputs_.kernel_port(stream), beat);
    };
    for (const HardwareField& field : fields) {
      if (has_inner_fields(field)) {
        text +=
            fmt::format("{0}if (gives_nested) {{\n  {1}{2}{0}}} else {{\n  {3}{0}}}\n", indent,
                        write(field.values, "only(0)"), empty_packets(field.fields, indent + "  "),
                        write(field.values, "end()"));
        continue;
      }
      for (const HardwareStream& stream : own_streams(field)) text += write(stream, "end()");
    }
    return text;
  }

  // "from_heights" reads "in_heights".
  std::string reader(const HardwareStream& stream) const {
    return "from" + inputs_.kernel_port(stream).substr(inputs_.prefix.size());
  }

  // Polls every port, since a wait for one could let another's FIFO fill and stop the decoder.
  std::string reading_loop() const {
    if (inputs_.fields.empty()) return "";
    std::vector<std::string> conditions;
    for (const HardwareStream& stream : inputs_.streams)
      conditions.push_back(reader(stream) + ".is_open()");
    std::string readers;
    std::string polls;
    add_readers(inputs_.fields, 1, readers, polls);
    return fmt::format("{}  while ({}) {{\n#pragma HLS PIPELINE II=1\n{}  }}\n\n", readers,
                       fmt::join(conditions, " ||\n         "), polls);
  }

  void add_readers(const std::vector<HardwareField>& fields, int packets, std::string& readers,
                   std::string& polls) const {
    for (const HardwareField& field : fields) {
      for (const HardwareStream& stream : own_streams(field)) {
        const std::string& port = inputs_.kernel_port(stream);
        readers +=
            fmt::format("  nc_hls::Reader<nc_ports::{}> {}({});\n", port, reader(stream), packets);
        const bool is_message = field.kind == HardwareField::Kind::kMessage;
        polls += fmt::format("    if ({}.poll({}){}) {{\n", reader(stream), port,
                             is_message ? fmt::format(" && {}.beat.has(0)", reader(stream)) : "");
        polls += comment_lines(fmt::format("Use {}.beat ({})", reader(stream), stream.meaning),
                               "      ");
        for (const HardwareField& inner : field.fields) {
          for (const HardwareStream& nested : own_streams(inner))
            polls += fmt::format("      {}.expect_packet();\n", reader(nested));
        }
        polls += "    }\n";
      }
      add_readers(field.fields, 0, readers, polls);
    }
  }

  const Schema& schema_;
  const HardwareDesign& design_;
  Side inputs_;
  Side outputs_;
};

}  // namespace
}  // namespace gen

HlsKernel generate_hls_kernel(const Schema& schema, const HardwareDesign& design) {
  const gen::KernelPrinter printer(schema, design);
  HlsKernel kernel{.files = printer.ports(), .start = {"kernel.cc", printer.kernel()}};
  kernel.files.push_back({"narrowcast_accelerator.sv", printer.wrapper()});
  for (const LibraryFile& file : gen::hls_library())
    kernel.files.push_back({std::string(file.name), std::string(file.text)});
  return kernel;
}

}  // namespace narrowcast
