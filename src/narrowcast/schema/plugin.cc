// The protocol's two messages have few fields, and their classes would cost a link with libprotoc.
#include "narrowcast/schema/plugin.h"

#include "narrowcast/wire/bare_message.h"

namespace narrowcast {

using namespace detail;

namespace {

// From google/protobuf/compiler/plugin.proto and descriptor.proto.
enum RequestTag : uint32_t {
  kFileToGenerate = bytes_tag(1),
  kParameter = bytes_tag(2),
  kProtoFile = bytes_tag(15)
};
enum ResponseTag : uint32_t {
  kError = bytes_tag(1),
  kFeatures = number_tag(2),
  kFile = bytes_tag(15)
};
enum FileTag : uint32_t { kName = bytes_tag(1), kContent = bytes_tag(15) };
constexpr uint32_t kFileOfSet = bytes_tag(1);
constexpr uint64_t kFeatureProto3Optional = 1;

std::vector<TextFile> run(Bytes request, const PluginGenerator& generate) {
  std::vector<std::string> names;
  std::string_view options;
  std::string descriptor_set;
  for_each_field(request, [&](const Record& field) {
    const std::string_view payload = text_of(field.payload);
    if (tag_of(field) == kFileToGenerate) names.emplace_back(payload);
    if (tag_of(field) == kParameter) options = payload;
    if (tag_of(field) == kProtoFile) append_field(descriptor_set, kFileOfSet, payload);
  });
  const Schema all = Schema::from_bytes(bytes_of(descriptor_set));
  std::vector<Schema> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back(all.imported(name));
  return generate(files, options);
}

}  // namespace

std::string answer_plugin_request(std::string_view request, const PluginGenerator& generate) {
  std::string response;
  append_field(response, kFeatures, kFeatureProto3Optional);
  try {
    for (const TextFile& file : run(bytes_of(request), generate)) {
      std::string entry;
      append_field(entry, kName, file.name);
      append_field(entry, kContent, file.text);
      append_field(response, kFile, entry);
    }
  } catch (const Error& error) {
    append_field(response, kError, error.what());
  }
  return response;
}

}  // namespace narrowcast
