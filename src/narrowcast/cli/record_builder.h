// Builds one record from arrays, each of which goes to the field that has its name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "narrowcast/cli/costs.h"
#include "narrowcast/cli/packed_output.h"

namespace narrowcast::cli {

// The field for an array that has no name but its file's: the one so called, or else the only one
// that takes many numbers. Throws UsageError if there is none.
std::string field_for_unnamed(const Layout& layout, const std::string& stem);

// Throws Error if setting `field` would clear another member of its oneof.
void require_oneof_free(const Message& owner, const Field& field);

class RecordBuilder {
 public:
  RecordBuilder(const Layout& layout, const EncodeOptions& options, PackedOutput& output)
      : record_(layout), options_(options), output_(output) {}

  // `name` may lead through messages: "header.zoom", or "hits.energy" for a column of dense
  // records. Text has no cost.
  std::optional<Cost> add(const std::string& name, const io::Array& array, Progress& progress);

  // Packs the dense records, whose columns add() has only collected, and returns their costs.
  std::vector<Cost> finish(Progress& progress);

  Message& record() { return record_; }

 private:
  struct DenseRecords {
    Message* owner = nullptr;
    const Field* field = nullptr;
    std::vector<std::pair<std::string, io::Array>> columns;
  };

  void add_column(Message& owner, const Field& field, const std::string& name, size_t dot,
                  const io::Array& array);

  Message record_;
  EncodeOptions options_;
  PackedOutput& output_;
  std::map<std::string, DenseRecords> dense_;  // by path
};

}  // namespace narrowcast::cli
