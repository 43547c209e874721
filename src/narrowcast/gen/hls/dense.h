// A schema's types for HLS: a struct for each record, and an nc_hls::Dense for each dense field.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "narrowcast/gen/cpp_names.h"
#include "narrowcast/schema/schema.h"

namespace narrowcast::gen {

// Spells the types that one header uses, and learns what it must include for them.
class HlsTypes {
 public:
  explicit HlsTypes(const Schema& schema) : schema_(schema), names_(schema.file()) {}

  static std::string number(const Format& format);
  std::string record(const Layout& layout);

  const Names& names() const { return names_; }
  // Of the records so far.
  const std::set<std::string>& schema_files() const { return schema_files_; }

 private:
  const Schema& schema_;
  Names names_;
  std::set<std::string> schema_files_;
};

std::string dense_include(const std::string& schema_file);

// The headers of these files of `schema`, and all the generated ones that they include.
std::vector<TextFile> dense_headers(const Schema& schema, const std::set<std::string>& files);

}  // namespace narrowcast::gen
