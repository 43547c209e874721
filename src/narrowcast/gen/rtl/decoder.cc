// narrowcast_decoder: nc_parser with a table of the fields, and a reader for each.
#include "narrowcast/gen/rtl/text.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::gen {
namespace {

using Kind = HardwareField::Kind;

class DecoderPrinter {
 public:
  explicit DecoderPrinter(const std::vector<HardwareField>& fields) : fields_(fields) {
    for (const HardwareField& field : fields) add(field, "Rows", 0);
  }

  std::string print() {
    // A table has at least one row. No tag has the number 0.
    const bool is_empty = rows_.empty();
    if (is_empty) add_row("Rows", 0, {"Varint"}, "Chunks", "0", "none");

    std::string body = chunk_definitions("WindowBytes", "10", beats_);
    body += fmt::format("  localparam int Rows = {};\n", rows_.size());
    body += "  localparam logic [nc_codec_pkg::RowBits*Rows-1:0] Table = {\n";
    for (const Row& row : rows_) {
      body += fmt::format("    // {}\n    {}{}\n", row.comment, row.text,
                          &row == &rows_.back() ? "" : ",");
    }
    body += fmt::format(R"(  }};

  logic [Rows-1:0] valid, ready, hit, busy;
  logic [nc_codec_pkg::EventBits-1:0] news;
  logic [8*WindowBytes-1:0] data;
  logic done;
{}
)",
                        declare_faults(faults_));
    body += Instance("nc_parser", "parser")
                .set("BusBytes", "BusBits / 8")
                .set("WindowBytes", "WindowBytes")
                .set("Depth", depth_)
                .set("Rows", "Rows")
                .set("Table", "Table")
                .pass({"in_valid_i", "in_ready_o", "in_data_i", "in_bytes_i", "in_last_i"})
                .connect("valid_o", "valid")
                .connect("ready_i", is_empty ? "1'b1" : "ready")
                .connect("hit_o", "hit")
                .connect("event_o", "news")
                .connect("data_o", "data")
                .connect("done_o", "done")
                .connect("fault_o", faults_[0])
                .text();
    body += readers_ + "\n";
    body += Instance("nc_settler", "settler")
                .connect("done_i", fmt::format("done && valid == 0{}", busy_))
                .connect("settled_o", "parsed_o")
                .text();

    std::vector<std::string> ports = bus_input_ports();
    ports.insert(ports.end(), {"output logic [7:0] error_o", "output logic [31:0] error_offset_o"});
    for (const HardwareStream& stream : hardware_streams(fields_))
      add_stream_ports(stream, true, ports);
    return module_text("A message's bytes to its fields' streams.", "narrowcast_decoder",
                       {"int BusBits = 1024"}, ports, body + first_error(faults_));
  }

 private:
  struct Row {
    std::string text;
    std::string comment;
  };

  void add_row(std::string_view parent, uint32_t number, const std::vector<std::string_view>& wires,
               std::string_view payload, std::string_view take, std::string_view comment) {
    rows_.push_back(
        {fmt::format("nc_codec_pkg::row({}, {}, nc_codec_pkg::{}, nc_codec_pkg::{}, {})", parent,
                     number, fmt::join(wires, " | nc_codec_pkg::"), payload, take),
         fmt::format("{}: {}", rows_.size(), comment)});
  }

  std::string chunk(int beat_bits) {
    beats_.insert(beat_bits);
    return fmt::format("bytes({})", beat_bits);
  }

  // In the order that nc_array_in expects.
  void add_piece_rows(const HardwareField& field, const std::string& piece) {
    using namespace detail;
    const std::string values = chunk(field.wire_bits());
    const std::string scales = field.scales.empty() ? "10" : chunk(field.scales[0].data_bits());
    add_row(piece, kPieceFormat, {"Varint"}, "Chunks", "0", "its format");
    add_row(piece, kPieceCount, {"Varint"}, "Chunks", "0", "count");
    add_row(piece, kPieceShape, {"Varint", "Length"}, "Numbers", "0", "shape");
    add_row(piece, kPieceBlock, {"Varint"}, "Chunks", "0", "block");
    add_row(piece, kPieceScales, {"Length"}, "Chunks", scales, "scales");
    add_row(piece, kPieceOffsets, {"Length"}, "Chunks", scales, "offsets");
    add_row(piece, kPieceBits, {"Length"}, "Chunks", values, "bits");
    add_row(piece, kPieceVarints, {"Varint", "Length"}, "Chunks", values, "varints");
    add_row(piece, kPieceScalar, {"Varint"}, "Chunks", "0", "scalar");
  }

  static std::string_view rule_of(const Field& field) {
    return field.type == FieldType::kBool     ? "nc_pkg::NonZero"
           : field.type == FieldType::kNarrow ? "nc_pkg::Checked"
                                              : "nc_pkg::Truncated";
  }

  void add(const HardwareField& planned, const std::string& parent, int depth) {
    constexpr const char* kModules[] = {"nc_number_in", "nc_run_in", "nc_run_in", "nc_array_in",
                                        "nc_message_in"};
    const Field& field = *planned.field;
    const std::string& name = planned.values.name;
    const size_t row = rows_.size();
    const std::string own = std::to_string(row);
    const std::string_view wire = planned.is_varint     ? "Varint"
                                  : planned.width == 64 ? "Fixed64"
                                                        : "Fixed32";
    Instance reader(kModules[static_cast<int>(planned.kind)], "read_" + name);
    std::string declarations;

    const std::string rows =
        planned.kind == Kind::kArray ? fmt::format("[{}+:10]", row) : fmt::format("[{}]", row);
    reader.connect("valid_i", "valid" + rows)
        .connect("ready_o", "ready" + rows)
        .connect("hit_i", "hit" + rows);
    reader.connect("event_i", "news").give("out", "field_" + name, true);
    reader.connect("fault_o", faults_.emplace_back("fault_" + name));
    if (planned.kind != Kind::kMessage) set_lanes(reader, planned);
    if (planned.kind != Kind::kMessage && planned.kind != Kind::kNumber) {
      reader.connect("busy_o", fmt::format("busy[{}]", row));
      if (planned.is_varint) busy_ += fmt::format(" && !busy[{}]", row);
    }

    switch (planned.kind) {
      case Kind::kNumber:
        add_row(parent, field.number, {wire}, "Chunks", "8", planned.path);
        reader.set("Rule", rule_of(field)).connect("data_i", "data" + bits(planned.width));
        if (field.default_code != 0)
          reader.set("Default", fmt::format("64'h{:x}", field.default_code));
        break;
      case Kind::kText:
      case Kind::kNumbers: {
        const std::string take = chunk(planned.wire_bits());
        add_row(parent, field.number,
                field.is_text() ? std::vector<std::string_view>{"Length"}
                                : std::vector<std::string_view>{wire, "Length"},
                "Chunks", take, planned.path);
        reader.set("IsText", field.is_text())
            .set("IsRepeated", field.is_repeated())
            .set("Rule", rule_of(field));
        reader.connect("data_i", fmt::format("data[8*{}-1:0]", take));
        break;
      }
      case Kind::kArray:
        add_row(parent, field.number, {"Length"}, "Fields", "0", planned.path);
        add_piece_rows(planned, own);
        depth_ = std::max(depth_, depth + 2);
        set_pieces(reader, planned);
        reader.set("WindowBytes", "WindowBytes").connect("data_i", "data");
        declarations = connect_companions(reader, planned, true);
        break;
      case Kind::kMessage:
        add_row(parent, field.number, {"Length"}, "Fields", "0", planned.path);
        depth_ = std::max(depth_, depth + 1);
        reader.set("IsRepeated", field.is_repeated()).set("Depth", planned.depth);
        break;
    }
    readers_ += "\n" + declarations + reader.text();
    for (const HardwareField& inner : planned.fields) add(inner, own, depth + 1);
  }

  const std::vector<HardwareField>& fields_;
  std::vector<Row> rows_;
  std::set<int> beats_;
  std::vector<std::string> faults_ = {"parser_fault"};
  std::string readers_;
  std::string busy_;
  int depth_ = 1;
};

}  // namespace

std::string decoder_text(const std::vector<HardwareField>& fields) {
  return DecoderPrinter(fields).print();
}

}  // namespace narrowcast::gen
