// Builds one record from arrays, each of which goes to the field that has its name.
#pragma once

#include <string>
#include <vector>

#include "narrowcast/cli/costs.h"
#include "narrowcast/cli/packed_output.h"

namespace narrowcast::cli {

// The field for an array that has no name but its file's: the one so called, or else the only one
// that takes many numbers. Throws UsageError if there is none.
std::string field_for_unnamed(const Layout& layout, const std::string& stem);

class RecordBuilder {
 public:
  RecordBuilder(const Layout& layout, const EncodeOptions& options, PackedOutput& output)
      : record_(layout), options_(options), output_(output) {}

  // `name` may lead through messages: "header.zoom". Text has no cost.
  std::optional<Cost> add(const std::string& name, const io::Array& array, Progress& progress);

  const Message& record() const { return record_; }

 private:
  Message record_;
  EncodeOptions options_;
  PackedOutput& output_;
};

}  // namespace narrowcast::cli
