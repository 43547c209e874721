// The program that protobuf's conformance runner drives; see docs/wire-format.md.
//
//   conformance_testee conformance.proto MESSAGES.proto...
//
// Requests and responses are messages with their length in front. Narrowcast reads and writes these
// too, from the first schema.
#include <algorithm>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/schema/json/json.h"
#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/message.h"

namespace narrowcast {
namespace {

// A member of the response's oneof, and its value.
struct Result {
  std::string_view field;
  std::string text;
};

std::string_view text(const Message& request, std::string_view name) {
  return request.text(request.field(name));
}

bool is(const Message& request, std::string_view name, std::string_view value) {
  const Field& field = request.field(name);
  return field.enumeration->find(static_cast<int32_t>(request.code(field))) ==
         field.enumeration->find(value);
}

Result answer(std::span<const Schema> schemas, const Message& request) {
  const std::string_view type = text(request, "message_type");
  // Older runners begin by asking which cases are expected to fail.
  if (type == "conformance.FailureSet") return {"protobuf_payload", ""};
  const auto schema = std::ranges::find_if(schemas, [&](const Schema& s) { return s.find(type); });
  if (schema == schemas.end()) return {"runtime_error", "no schema has " + std::string(type)};

  const bool reads_json = request.has(request.field("json_payload"));
  const bool writes_json = is(request, "requested_output_format", "JSON");
  if ((!reads_json && !request.has(request.field("protobuf_payload"))) ||
      (!writes_json && !is(request, "requested_output_format", "PROTOBUF"))) {
    return {"skipped", "Narrowcast has only the binary and JSON formats"};
  }
  if (is(request, "test_category", "JSON_IGNORE_UNKNOWN_PARSING_TEST")) {
    return {"skipped", "Narrowcast always refuses an unknown name in JSON"};
  }

  const Layout& layout = schema->layout(type);
  std::optional<Message> message;
  try {
    message = reads_json ? from_json(*schema, layout, text(request, "json_payload"))
                         : decode(layout, bytes_of(text(request, "protobuf_payload")));
    if (writes_json) return {"json_payload", to_json(*schema, *message)};
    return {"protobuf_payload", std::string(text_of(encode(*message)))};
  } catch (const Error& error) {
    // The error may quote input that is not UTF-8, as the response must be.
    return {message ? "serialize_error" : "parse_error", json_string(error.what())};
  }
}

void serve(std::span<const Schema> schemas) {
  uint32_t size = 0;
  while (std::cin.read(reinterpret_cast<char*>(&size), sizeof size)) {
    std::string bytes(size, '\0');
    if (!std::cin.read(bytes.data(), size)) throw Error("a request is cut off");
    const Result result =
        answer(schemas, decode(schemas[0].layout("ConformanceRequest"), bytes_of(bytes)));

    Message response(schemas[0].layout("ConformanceResponse"));
    response.set_text(response.field(result.field), result.text);
    bytes = text_of(encode(response));
    size = static_cast<uint32_t>(bytes.size());
    std::cout.write(reinterpret_cast<const char*>(&size), sizeof size) << bytes << std::flush;
  }
}

}  // namespace
}  // namespace narrowcast

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: conformance_testee conformance.proto MESSAGES.proto...\n";
    return 2;
  }
  try {
    std::vector<narrowcast::Schema> schemas;
    for (int i = 1; i < argc; ++i) schemas.push_back(narrowcast::Schema::load(argv[i]));
    narrowcast::serve(schemas);
  } catch (const std::exception& error) {
    std::cerr << "conformance_testee: " << error.what() << '\n';
    return 1;
  }
}
