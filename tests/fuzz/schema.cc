// Schema text, and then every generator on what the loader accepts.
#include "fuzz/support.h"
#include "fuzz/tokens.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/schema/json/json.h"

namespace narrowcast::fuzz {
namespace {

void generate_hardware(const Schema& schema, size_t choice) {
  const std::vector<const Layout*> messages = schema.messages();
  if (messages.empty()) return;
  const Layout* layout = messages[choice % messages.size()];
  const HardwareDesign design{layout, layout, 32 << choice % 6, choice % 5 == 0 ? 3 : 1};
  succeeds([&] { generate_rtl(design); });
  succeeds([&] { generate_hls_kernel(schema, design); });
}

}  // namespace

void run(std::string_view input) {
  const auto schema = attempt([&] { return Schema::parse(input); });
  if (!schema) return;
  for (const Schema& file : with_used_imports(*schema)) {
    succeeds([&] { generate_cpp(file); });
    succeeds([&] { generate_cuda(file); });
  }
  succeeds([&] { generate_hls_dense(*schema); });
  generate_hardware(*schema, input.size());

  // As a .ncast file keeps it, and as stock protoc is given it.
  const std::vector<std::byte> bytes = schema->to_bytes();
  require(Schema::from_bytes(bytes).to_bytes() == bytes, "the descriptors read back");
  require(Schema::parse(schema->plain_files().back().text).to_bytes() == bytes,
          "the plain form is the same schema");
  for (const Layout* layout : schema->messages()) {
    succeeds([&] { to_json(*schema, decode(*layout, bytes_of("\x0a\x02\x08\x01\x10\x01"))); });
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = manual_blocks("proto");
  for (const char* folder : {"tests", "bench", "examples"}) {
    for (const std::string& text : files_below(folder, ".proto")) texts.push_back(text);
  }
  return texts;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  static TokenMutator mutate;
  return mutate(data, size, most, seed);
}

}  // namespace narrowcast::fuzz
