// Writes the sources of the tests' models.
//
//   write_design schema SEED OUT.proto           a random schema
//   write_design MODULE SCHEMA BUS_BITS OUT.sv   an accelerator from Top to Top that passes each
//                                                stream through a MODULE, such as staller
#include <fmt/format.h>
#include <fmt/os.h>

#include "narrowcast/gen/rtl/accelerator.h"
#include "narrowcast/gen/rtl/text.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/schema.h"
#include "support/samples.h"

namespace narrowcast::test {
namespace {

class SchemaMaker {
 public:
  explicit SchemaMaker(uint64_t seed) : random_(seed), is_proto2_(seed % 2 == 0) {}

  std::string make() {
    const std::string top = message("Top", 0);
    return fmt::format("syntax = \"proto{}\";\n{}{}", is_proto2_ ? 2 : 3, nested_, top);
  }

 private:
  std::string one_of(const std::vector<std::string>& words) {
    return words[random_() % words.size()];
  }

  std::string message(const std::string& name, int depth) {
    std::string text = fmt::format("message {} {{\n", name);
    int64_t number = 0;
    for (int64_t left = depth == 0 ? 6 : pick(random_, 0, 3); left > 0; --left) {
      number += int64_t{1} << (random_() % 4 == 0 ? pick(random_, 3, 24) : 0);
      text += field(fmt::format("{}_{}", name, left), number, depth);
    }
    return text + "}\n";
  }

  std::string field(const std::string& name, int64_t number, int depth) {
    const bool is_repeated = random_() % 3 != 0;
    std::string options = "depth = " + one_of({"0", "2", "8", "32"});
    std::string type;
    bool has_lanes = is_repeated;
    switch (pick(random_, 0, depth < 2 ? 5 : 4)) {
      case 0:
        type = one_of({"int32", "int64", "uint32", "uint64", "sint32", "sint64", "bool", "fixed32",
                       "sfixed64", "float", "double"});
        if (is_repeated) options += ", packed = " + one_of({"true", "false"});
        break;
      case 1:
        type = one_of({"string", "bytes"});
        has_lanes = true;
        break;
      case 5:
        type = "M" + name;
        nested_ += message(type, depth + 1);
        has_lanes = false;
        break;
      default: {
        const Format format = random_format(random_);
        type = to_string(format);
        if (!is_repeated) break;
        options += ", shape = true, encoding = " + one_of({"DENSE", "DENSE", "VARINT"});
        if (format.is_signed_linear() && format.fraction_bits == 0 && format.width > 1 &&
            random_() % 2 == 0) {
          options += ", " + one_of({"scale = ARRAY", "scale = ROW, offset = true", "block = 5"});
        }
      }
    }
    if (has_lanes && random_() % 3 != 0)
      options += fmt::format(", lanes = {}", pick(random_, 1, 9));
    const char* const label = is_repeated                        ? "repeated "
                              : is_proto2_ || random_() % 2 == 0 ? "optional "
                                                                 : "";
    return fmt::format("  {}{} f{} = {} [{}];\n", label, type, name, number, options);
  }

  Random random_;
  bool is_proto2_;
  std::string nested_;
};

std::string through_each(const std::string& module, const Layout& layout, int bus_bits) {
  const std::vector<HardwareStream> streams =
      hardware_streams(hardware_fields(layout, {.bus_bits = bus_bits}));
  std::string body = "  assign fault_o = 0;\n";
  for (const HardwareStream& stream : streams) {
    gen::Instance part(module, "pass_" + stream.name);
    part.set("Lanes", stream.lanes)
        .set("DataBits", gen::tdata_bits(stream))
        .set("Seed", body.size());
    part.connect("in_valid_i", fmt::format("in_{}_tvalid", stream.name))
        .connect("in_ready_o", fmt::format("in_{}_tready", stream.name));
    part.connect("out_valid_o", fmt::format("out_{}_tvalid", stream.name))
        .connect("out_ready_i", fmt::format("out_{}_tready", stream.name));
    part.connect("in_beat_i",
                 fmt::format("{{in_{0}_tlast, in_{0}_tuser, in_{0}_tdata}}", stream.name));
    part.connect("out_beat_o",
                 fmt::format("{{out_{0}_tlast, out_{0}_tuser, out_{0}_tdata}}", stream.name));
    body += part.text();
  }
  return "// verilator lint_off DECLFILENAME\n" +
         gen::module_text("Each stream through a " + module + ".", "narrowcast_accelerator", {},
                          gen::AcceleratorPorts{streams, streams}.declarations(), body);
}

}  // namespace
}  // namespace narrowcast::test

int main(int argc, char** argv) {
  using namespace narrowcast;
  const std::string text =
      argv[1] == std::string("schema")
          ? test::SchemaMaker(std::stoull(argv[2])).make()
          : test::through_each(argv[1], Schema::load(argv[2]).layout("Top"), std::stoi(argv[3]));
  fmt::output_file(argv[argc - 1]).print("{}", text);
}
