// fuzz_compile SCHEMA INCLUDE_DIR writes the C++ and the plain form into the current folder. ncast
// does that too, but takes minutes to build under the sanitizers.
#include <filesystem>
#include <fstream>

#include "narrowcast/gen/generate.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string include_dirs[] = {argv[2]};
  const auto schema = narrowcast::Schema::load(argv[1], include_dirs);
  std::vector<narrowcast::TextFile> files = schema.plain_files();
  for (const auto& used : with_used_imports(schema)) files.push_back(generate_cpp(used));
  for (const auto& [name, text] : files) {
    create_directories(std::filesystem::absolute(name).parent_path());
    std::ofstream(name) << text;
  }
}
