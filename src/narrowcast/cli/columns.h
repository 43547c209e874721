// Turns records into arrays, one for each field, named as `ncast pack` takes them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "narrowcast/cli/unpack_stream.h"

namespace narrowcast::cli {

// Over several records a single value becomes a column, and arrays join along their first axis.
class Columns {
 public:
  // All that it refers to must outlive its streams.
  Columns(const Mapping& file, const Layout& layout, uint64_t record_count,
          const StreamOptions& options, std::function<bool(const std::string& name)> wants)
      : file_(file),
        layout_(layout),
        record_count_(record_count),
        options_(options),
        wants_(std::move(wants)) {}

  void add(const FileRecord& record);

  struct Stream : io::ArrayStream {
    bool is_list = false;    // repeated numbers, or bytes
    bool is_ragged = false;  // joined from records that have different counts
    std::string dense_path;  // of the dense records that it is a member of, if any

    // What a user would call one array.
    const std::string& whole_name() const { return dense_path.empty() ? name : dense_path; }
  };
  std::vector<Stream> finish();

  // Fields that have values, but no form as an array.
  const std::set<std::string>& left_out() const { return left_out_; }

 private:
  struct Column {
    Stream stream;
    const Field* field = nullptr;
    uint64_t records = 0;
    uint64_t last_count = 0;
    bool is_ragged = false;
    std::string dense_path;
    Spool joined{size_t{1} << 20};
    std::vector<std::string> strings;
  };

  void add_message(const Message& message, const std::string& prefix, std::vector<uint32_t>& path);
  void add_field(const Message& message, const Field& field, const std::string& name,
                 const std::vector<uint32_t>& path);
  void add_dense_records(const RecordArray& records, const std::string& name);
  void add_array(const Field& field, const InputArray& array);
  // Notes that one more record has `count` items of it.
  Column& column(const std::string& name, const Field& field, uint64_t count);
  void add_strings(const Message& message, const Field& field, const std::string& name);
  void add_values(const Field& field, io::ArrayStream values);

  const Mapping& file_;
  const Layout& layout_;
  uint64_t record_count_;
  const StreamOptions& options_;
  std::function<bool(const std::string& name)> wants_;
  const FileRecord* record_ = nullptr;
  std::vector<Column> columns_;
  std::map<std::string, size_t> indices_;
  std::set<std::string> left_out_;
};

}  // namespace narrowcast::cli
