// FileReader: maps a .ncast file and finds what it holds.
//
//   const FileReader file("weights.ncast");
//   const PackedArray weights = file.array("encoder.layer.0.weight").packed();
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/file/contents.h"
#include "narrowcast/wire/file/file_array.h"
#include "narrowcast/wire/file/mapping.h"
#include "narrowcast/wire/message.h"

namespace narrowcast {

bool is_ncast(Bytes bytes);

struct FileRecord {
  uint64_t index = 0;
  Bytes message;                  // verified
  std::vector<FileArray> arrays;  // fields that are stored apart from the message
  Mapping file;

  // The message with those arrays in it, sharing the mapping. Errors count bytes from the start of
  // the file. Without `verify_arrays` their data is not read, and the caller has to verify it.
  Message decode(const Layout& layout, bool verify_arrays = true) const;
  // The same, reusing the memory of `decoded`.
  void decode_into(Message& decoded, bool verify_arrays = true) const;
};

// Opening reads the frames' heads and the arrays' headers, but no record and no array's data.
class FileReader {
 public:
  // These throw Error for a file that is damaged or cut off.
  explicit FileReader(const std::string& path) : FileReader(Mapping::open(path), path) {}
  FileReader(Mapping file, std::string path);

  // All that is complete before the first cut or damaged frame, which fault() then describes.
  static FileReader recover(const std::string& path) { return recover(Mapping::open(path), path); }
  static FileReader recover(Mapping file, std::string path);
  const std::optional<Error>& fault() const { return fault_; }
  bool is_damaged() const { return fault_ && !is_cut_off_; }

  const std::optional<FileSchema>& schema() const { return schema_; }
  // As FileWriter::add_metadata took it; empty if there is none.
  std::string_view metadata() const { return metadata_; }

  // The named arrays, in the order in which they were written.
  const std::vector<FileArray>& arrays() const { return arrays_; }
  const FileArray& array(std::string_view name) const;

  uint64_t record_count() const { return record_count_; }
  void for_each_record(const std::function<void(const FileRecord&)>& visit) const;

  // With the records' arrays; and how far the contents reach, without the end mark.
  uint64_t array_count() const { return array_count_; }
  uint64_t content_bytes() const { return content_bytes_; }

 private:
  FileReader(Mapping file, std::string path, bool recovers);
  void scan(bool verify_records);

  Mapping file_;
  std::string path_;
  std::optional<FileSchema> schema_;
  std::string_view metadata_;
  std::vector<FileArray> arrays_;
  uint64_t record_count_ = 0;
  uint64_t array_count_ = 0;
  uint64_t content_bytes_ = 0;
  std::optional<Error> fault_;
  bool is_cut_off_ = false;
};

}  // namespace narrowcast
