// The message of samples/root.proto, and the samples of it.
#pragma once

#include "fuzz/support.h"
#include "narrowcast/schema/json/json.h"

namespace narrowcast::fuzz {

inline const Schema& root_schema() {
  static const Schema schema = Schema::load(source_path("tests/fuzz/samples/root.proto"),
                                            std::vector{source_path("tests/wire/schemas")});
  return schema;
}

inline Message root_from_json(std::string_view text, const JsonReadOptions& options = {}) {
  static const Layout& layout = root_schema().layout("fuzz.Root");
  return from_json(root_schema(), layout, text, options);
}

inline std::vector<std::string> root_samples() { return files_below("tests/fuzz", ".json"); }

}  // namespace narrowcast::fuzz
