// protoc-gen-narrowcast: "protoc --narrowcast_out=DIR [--narrowcast_opt=cuda] plain.proto".
#include <iostream>
#include <iterator>
#include <set>

#include "narrowcast/gen/generate.h"
#include "narrowcast/schema/built_in.h"
#include "narrowcast/schema/plugin.h"

namespace narrowcast {
namespace {

std::vector<TextFile> generate(const std::vector<Schema>& files, std::string_view options) {
  if (!options.empty() && options != "cuda") {
    throw Error("the only option is \"cuda\", not \"" + std::string(options) + '"');
  }
  std::vector<TextFile> outputs;
  std::set<std::string> done;
  const auto add = [&](const Schema& schema) {
    if (!done.insert(schema.name()).second) return;
    outputs.push_back(generate_cpp(schema));
    if (options == "cuda") outputs.push_back(generate_cuda(schema));
  };
  for (const Schema& file : files) add(file);
  // A user's imports get a run of protoc to themselves, but nobody thinks of the built-in ones.
  for (const Schema& file : files) {
    for (const Schema& import : with_used_imports(file)) {
      const std::string name = import.name();
      if (name == detail::kNarrowcastProto || detail::well_known_file(name) != nullptr) add(import);
    }
  }
  return outputs;
}

}  // namespace
}  // namespace narrowcast

int main(int argc, char**) try {
  if (argc > 1) {
    std::cerr << "This is a plugin. Run: protoc --narrowcast_out=DIR SCHEMA\n";
    return 2;
  }
  const std::string request(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << narrowcast::answer_plugin_request(request, narrowcast::generate) << std::flush;
  return std::cout ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "protoc-gen-narrowcast: " << error.what() << '\n';
  return 1;
}
