// Protobuf's protocol between protoc and a code generator.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/schema/schema.h"

namespace narrowcast {

// Gets each file that protoc asks for, and the text of the --NAME_opt arguments.
using PluginGenerator = std::function<std::vector<TextFile>(const std::vector<Schema>& files,
                                                            std::string_view options)>;

// From a CodeGeneratorRequest to its CodeGeneratorResponse, which carries any Error.
std::string answer_plugin_request(std::string_view request, const PluginGenerator& generate);

}  // namespace narrowcast
