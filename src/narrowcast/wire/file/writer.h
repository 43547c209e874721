// FileWriter: writes a .ncast file from front to back, so that a pipe will do.
//
//   FileWriter file("weights.ncast");
//   file.add_array("encoder.layer.0.weight", packed);
//   file.finish();
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/wire/file/contents.h"

namespace narrowcast {

class FileWriter {
 public:
  // The file appears, whole, at finish(). Records need a schema.
  explicit FileWriter(const std::string& path, const std::optional<FileSchema>& schema = {});

  // Each record reaches the file or pipe as it is added, and so outlives a crash of the program. A
  // recording that is there already, finished or cut off, is continued if it has the same schema.
  static FileWriter live(const std::string& path, const FileSchema& schema);

  FileWriter(FileWriter&& other) noexcept;
  FileWriter& operator=(FileWriter&& other) noexcept;
  ~FileWriter();

  // One encoded message, together with the arrays since the last that have a field_path.
  void add_record(Bytes message);

  // A JSON object of strings, which only describes the file. The last one counts.
  void add_metadata(std::string_view json);

  // Any name will do, once. `dtype` is NumPy's name for what to unpack into by default.
  void add_array(const std::string& name, const PackedView& array, std::string_view dtype = {});

  // The same in bounded memory. The ranges are those of Packer::pack_range, in order, and dense
  // ones are cut at multiples of 8 values.
  void begin_array(const ArrayHeader& header);
  void add_range(const PackedView& range);
  void end_array(std::string_view dtype = {});

  // Writes the end mark, and returns the size of the file.
  uint64_t finish();

 private:
  class State;

  explicit FileWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace narrowcast
