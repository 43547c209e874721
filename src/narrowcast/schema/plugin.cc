// The protocol's two messages have few fields, and their classes would cost a link with libprotoc.
#include "narrowcast/schema/plugin.h"

#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/record.h"

namespace narrowcast {
namespace {

// Field numbers from google/protobuf/compiler/plugin.proto and descriptor.proto.
constexpr uint32_t kRequestFileToGenerate = 1;
constexpr uint32_t kRequestParameter = 2;
constexpr uint32_t kRequestProtoFile = 15;
constexpr uint32_t kResponseError = 1;
constexpr uint32_t kResponseFeatures = 2;
constexpr uint32_t kResponseFile = 15;
constexpr uint32_t kFileName = 1;
constexpr uint32_t kFileContent = 15;
constexpr uint32_t kSetFile = 1;
constexpr uint64_t kFeatureProto3Optional = 1;

std::string head(uint32_t number, WireType type, uint64_t value) {
  std::byte bytes[2 * kMaxVarintBytes];
  return std::string(
      text_of({bytes, write_varint(value, write_varint(make_tag(number, type), bytes))}));
}

std::string record_of(uint32_t number, std::string_view payload) {
  return head(number, WireType::kLength, payload.size()).append(payload);
}

std::vector<TextFile> run(Bytes request, const PluginGenerator& generate) {
  std::vector<std::string> names;
  std::string_view options;
  std::string descriptor_set;
  for (Bytes rest = request; !rest.empty();) {
    const Record record = take_record(rest, request.data());
    const std::string_view payload = text_of(record.payload);
    if (record.number == kRequestFileToGenerate) names.emplace_back(payload);
    if (record.number == kRequestParameter) options = payload;
    if (record.number == kRequestProtoFile) descriptor_set += record_of(kSetFile, payload);
  }
  const Schema all = Schema::from_bytes(bytes_of(descriptor_set));
  std::vector<Schema> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back(all.imported(name));
  return generate(files, options);
}

}  // namespace

std::string answer_plugin_request(std::string_view request, const PluginGenerator& generate) {
  std::string response = head(kResponseFeatures, WireType::kVarint, kFeatureProto3Optional);
  try {
    for (const TextFile& file : run(bytes_of(request), generate)) {
      response += record_of(kResponseFile,
                            record_of(kFileName, file.name) + record_of(kFileContent, file.text));
    }
  } catch (const Error& error) {
    response += record_of(kResponseError, error.what());
  }
  return response;
}

}  // namespace narrowcast
