// A .ncast or .pb file, for the commands that read packed data.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/cli/options.h"
#include "narrowcast/wire/file/reader.h"

namespace narrowcast::cli {

struct InputArray {
  std::string name;
  PackedArray values;
  std::optional<FileArray> stored;  // if set, `values` are not verified yet

  static InputArray of(const FileArray& array) { return {array.name(), array.unverified(), array}; }

  // With checksums and varints checked. An Error gives the byte of `file`.
  const PackedArray& checked(const Mapping& file, int threads = 0) const;
  // Gives an Error from `part`, which begins at index `first`, its place in `file`.
  void place(Error& error, const PackedView& part, uint64_t first, const Mapping& file) const;
};

// A .pb file has a field that does not say what it is.
class NeedsSchema : public Error {
 public:
  explicit NeedsSchema(const Error& error) : Error(error) {}
};

class PackedInput {
 public:
  // A schema on the command line goes before the file's own. With `recover`, a cut-off .ncast file
  // gives what is complete, and a warning.
  PackedInput(const std::string& path, const SchemaOptions& schema, bool recover);

  const Mapping& file() const { return file_; }
  bool is_ncast() const { return reader_.has_value(); }
  std::string_view metadata() const { return reader_ ? reader_->metadata() : std::string_view(); }
  const std::optional<MessageType>& message_type() const { return message_type_; }

  // The arrays that are no part of a record. Those of a .pb file without a schema are its fields,
  // called field_1 and so on, and any other kind of field throws NeedsSchema.
  std::vector<InputArray> arrays() const;

  // Only a recording may have been written to since it was opened.
  void check_is_unchanged() const;

  uint64_t record_count() const;
  void for_each_record(const std::function<void(const FileRecord&)>& visit) const;

 private:
  std::optional<MessageType> message_type_;
  Mapping file_;
  uint64_t revision_;
  std::optional<FileReader> reader_;
};

}  // namespace narrowcast::cli
