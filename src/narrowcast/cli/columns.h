// Turns records into arrays, one for each field, named as `ncast pack` takes them.
#pragma once

#include <functional>
#include <map>
#include <optional>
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
        message_(layout),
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

  // What has been worked out for the field at one path.
  struct Place {
    std::string name;  // of a message, with a dot after it
    std::optional<bool> is_wanted;
    std::optional<size_t> batch;
    std::vector<Place> inner;
  };

  // A single number from each of several records, which are converted together.
  struct Batch {
    std::string name;
    const Field* field;
    std::vector<uint64_t> codes;
  };

  void add_message(const Message& message, Place& place, std::vector<uint32_t>& path);
  void add_code(Place& place, const Field& field, uint64_t code);
  void add_batch(Batch& batch);
  void add_field(const Message& message, const Field& field, const std::string& name,
                 const std::vector<uint32_t>& path);
  void add_dense_records(const RecordArray& records, const std::string& name);
  void add_array(const Field& field, const InputArray& array, uint64_t records = 1);
  // Notes that so many more records have `count` items of it each.
  Column& column(const std::string& name, const Field& field, uint64_t count, uint64_t records = 1);
  void add_strings(const Message& message, const Field& field, const std::string& name);
  void add_values(const Field& field, io::ArrayStream values, uint64_t records);

  const Mapping& file_;
  Message message_;
  uint64_t record_count_;
  const StreamOptions& options_;
  std::function<bool(const std::string& name)> wants_;
  std::map<std::vector<uint32_t>, const FileArray*> stored_;  // the record's arrays, by path
  Place top_;
  std::vector<Batch> batches_;
  std::vector<Column> columns_;
  std::map<std::string, size_t> indices_;
  std::set<std::string> left_out_;
};

}  // namespace narrowcast::cli
