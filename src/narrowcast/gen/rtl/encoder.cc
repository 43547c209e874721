// narrowcast_encoder: a writer for each field, a scheduler for each message, and nc_writer.
#include "narrowcast/gen/rtl/text.h"

namespace narrowcast::gen {
namespace {

using Kind = HardwareField::Kind;

class EncoderPrinter {
 public:
  explicit EncoderPrinter(const std::vector<HardwareField>& fields) : fields_(fields) {
    add_message(fields, "root", 0);
  }

  std::string print() {
    const int sources = std::max(sources_, 1);
    std::string body = chunk_definitions("DataBytes", std::to_string(least_bytes_), beats_);
    body += fmt::format(R"(  localparam int OpBits = nc_codec_pkg::OpBits;
  // Without patches, a piece must fit what nc_framer holds.
  localparam int MostChunks = Patches ? 0 : 256;

  logic {} op_valid;
  logic op_ready;
  logic [{}*OpBits-1:0] op;
{})",
                        bits(sources), sources, declare_faults(faults_));
    if (sources_ == 0) body += "  assign {op_valid, op} = '0;\n";
    body += writers_ + "\n";
    body +=
        Instance("nc_writer", "writer")
            .set("BusBytes", "BusBits / 8")
            .set("DataBytes", "DataBytes")
            .set("Depth", depth_)
            .set("Patches", "Patches")
            .set("Sources", sources)
            .connect("start_o", "start_root")
            .connect("is_idle_i", "idle_root")
            .connect("op_valid_i", "op_valid")
            .connect("op_ready_o", "op_ready")
            .connect("op_i", "op")
            .connect("data_i", data_.empty() ? "'0" : fmt::format("{}", fmt::join(data_, " | ")))
            .pass({"out_valid_o", "out_ready_i", "out_data_o", "out_keep_o", "out_last_o",
                   "out_patch_o", "out_word_o"})
            .connect("fault_o", faults_[0])
            .text();

    std::vector<std::string> ports = bus_output_ports();
    ports.insert(ports.end(), {"output logic [7:0] error_o", "output logic [31:0] error_offset_o"});
    for (const HardwareStream& stream : hardware_streams(fields_))
      add_stream_ports(stream, false, ports);
    return module_text("A message's fields' streams to its bytes.", "narrowcast_encoder",
                       {"int BusBits = 1024", "bit Patches = 1"}, ports,
                       body + first_error(faults_));
  }

 private:
  void add_message(const std::vector<HardwareField>& fields, const std::string& scope, int depth) {
    writers_ += fmt::format("\n  logic start_{0}, idle_{0};\n", scope);
    if (fields.empty()) {
      writers_ += fmt::format("  assign idle_{} = 1;\n", scope);
      return;
    }
    writers_ += fmt::format(
        "  logic yield_{0};\n  logic {1} grant_{0}, offers_{0}, urgent_{0}, pause_{0}, done_{0};\n",
        scope, bits(static_cast<int>(fields.size())));
    Instance scheduler("nc_scheduler", "schedule_" + scope);
    scheduler.set("Fields", fields.size()).connect("is_idle_o", "idle_" + scope);
    for (const std::string port :
         {"start_i", "grant_o", "yield_o", "offers_i", "urgent_i", "pause_i", "done_i"}) {
      scheduler.connect(port, port.substr(0, port.size() - 1) + scope);
    }
    writers_ += scheduler.text();
    for (size_t i = 0; i < fields.size(); ++i) add(fields[i], scope, i, depth);
  }

  void add(const HardwareField& planned, const std::string& scope, size_t place, int depth) {
    constexpr const char* kModules[] = {"nc_number_out", "nc_run_out", "nc_run_out", "nc_array_out",
                                        "nc_message_out"};
    const Field& field = *planned.field;
    const std::string& name = planned.values.name;
    const auto turn = [&](std::string_view signal) {
      return fmt::format("{}_{}[{}]", signal, scope, place);
    };
    const int source = sources_++;
    Instance writer(kModules[static_cast<int>(planned.kind)], "write_" + name);
    std::string declarations;

    writer.set("Number", field.number).take("in", "field_" + name, true);
    writer.connect("grant_i", turn("grant")).connect("yield_i", "yield_" + scope);
    writer.connect("offers_o", turn("offers"))
        .connect("pause_o", turn("pause"))
        .connect("done_o", turn("done"));
    writer.connect("op_valid_o", fmt::format("op_valid[{}]", source))
        .connect("op_ready_i", "op_ready");
    writer.connect("op_o", fmt::format("op[{}*OpBits+:OpBits]", source));
    if (planned.kind != Kind::kMessage) set_lanes(writer, planned);
    if (field.type == FieldType::kInt32 || field.type == FieldType::kEnum)
      writer.set("SignExtend", true);

    writer.connect("urgent_o", turn("urgent"));

    if (planned.kind != Kind::kNumber && planned.kind != Kind::kMessage) {
      declarations =
          fmt::format("  logic [8*DataBytes-1:0] {};\n", data_.emplace_back("data_" + name));
      writer.set("MostChunks", "MostChunks").set("DataBytes", "DataBytes");
      writer.connect("data_o", data_.back());
      note_chunks(planned);
    }

    switch (planned.kind) {
      case Kind::kNumber: writer.set("WritesZero", field.label != Label::kImplicit); break;
      case Kind::kText:
        writer.set("IsCutAtEnds", true).set("WritesEmpty", field.label != Label::kImplicit);
        [[fallthrough]];
      case Kind::kNumbers:
        writer.connect("starts_o", "").connect("count_o", "").connect("is_ragged_o", "");
        depth_ = std::max(depth_, depth + 1);
        break;
      case Kind::kArray:
        set_pieces(writer, planned);
        declarations += connect_companions(writer, planned, false);
        writer.connect("fault_o", faults_.emplace_back("fault_" + name));
        depth_ = std::max(depth_, depth + 3);  // the piece, its count and its payload
        break;
      case Kind::kMessage:
        add_message(planned.fields, "in_" + name, depth + 1);
        writer.set("Depth", planned.depth)
            .connect("start_o", "start_in_" + name)
            .connect("is_idle_i", "idle_in_" + name);
        writer.connect("is_urgent_i", planned.fields.empty() ? "1'b0" : "|urgent_in_" + name);
        depth_ = std::max(depth_, depth + 1);
        break;
    }
    writers_ += "\n" + declarations + writer.text();
  }

  void note_chunks(const HardwareField& field) {
    if (field.is_varint) least_bytes_ = std::max(least_bytes_, 2 * field.values.lanes);
    if (!field.is_varint) beats_.insert(field.wire_bits());
    if (!field.scales.empty()) beats_.insert(field.scales[0].data_bits());
  }

  const std::vector<HardwareField>& fields_;
  std::set<int> beats_;
  int least_bytes_ = 15;  // a tag and a varint
  std::vector<std::string> faults_ = {"writer_fault"};
  std::vector<std::string> data_;
  std::string writers_;
  int sources_ = 0;
  int depth_ = 1;
};

}  // namespace

std::string encoder_text(const std::vector<HardwareField>& fields) {
  return EncoderPrinter(fields).print();
}

}  // namespace narrowcast::gen
