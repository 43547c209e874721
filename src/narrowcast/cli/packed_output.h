// Where packed data goes: a .ncast file, or a .pb file, which is one bare message.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "narrowcast/cli/options.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/io/array.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/wire/file/contents.h"
#include "narrowcast/wire/message.h"

namespace narrowcast::cli {

class PackedOutput {
 public:
  static std::unique_ptr<PackedOutput> ncast(const std::string& path,
                                             const std::optional<MessageType>& type);
  // It takes one record, or else named arrays, which become the fields 1, 2, 3 and so on.
  static std::unique_ptr<PackedOutput> pb(const std::string& path, bool takes_record);

  virtual ~PackedOutput() = default;

  virtual void add_array(const std::string& name, const PackedArray& array) = 0;
  virtual void add_record(const Message& message) = 0;
  // A .pb file has no place for it.
  virtual void add_metadata(std::string_view /*json*/) {}

  // Converts `source` into a named array or, if `header` has a field path, into a field of the next
  // record. If that record has to carry the array itself, `for_record` gets it. The source may be
  // `unordered`.
  virtual Loss convert(const io::Array& source, const ArrayHeader& header,
                       const PackOptions& options, Progress& progress,
                       std::optional<PackedArray>& for_record) = 0;

  // The file appears only now. Returns its size.
  virtual uint64_t finish() = 0;
};

}  // namespace narrowcast::cli
