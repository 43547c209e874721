#include "support/golden.h"

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace narrowcast::test {

std::vector<GoldenType> load_golden(const std::string& name) {
  const char* folder = std::getenv("NARROWCAST_REFERENCE_DIR");
  if (folder == nullptr) return {};
  const std::string path = std::string(folder) + "/formats/" + name + ".tsv";
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error("cannot read " + path);

  const bool is_mx = name == "mx";
  const int values_per_row = is_mx ? 32 : 1;
  std::map<std::string, GoldenType> types;
  while (std::getline(file, line)) {
    std::istringstream row(line);
    const auto word = [&row] {
      std::string text;
      row >> text;
      return text;
    };
    const auto number = [&] { return std::strtod(word().c_str(), nullptr); };
    const std::string type = word();
    GoldenType& golden = types[type];
    golden.type = type;
    for (int i = 0; i < values_per_row; ++i) golden.inputs.push_back(number());
    if (is_mx) golden.scales.push_back(std::stoul(word(), nullptr, 16));
    for (int i = 0; i < values_per_row; ++i) {
      const std::string bits = word();
      golden.codes.emplace_back();
      if (bits != "nan") golden.codes.back() = std::stoull(bits, nullptr, 16);
    }
    for (int i = 0; i < values_per_row; ++i) golden.decoded.push_back(number());
  }
  std::vector<GoldenType> all;
  all.reserve(types.size());
  for (auto& [type, golden] : types) all.push_back(std::move(golden));
  return all;
}

}  // namespace narrowcast::test
