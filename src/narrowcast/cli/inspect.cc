// ncast inspect: where the bytes of a .ncast or .pb file go, field by field.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "narrowcast/cli/packed_input.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/bare_message.h"

namespace narrowcast::cli {
namespace {

struct Usage {
  std::string name;
  std::string type;
  uint64_t count = 0;
  uint64_t bytes = 0;          // with tags, lengths and scales; a message's without its fields'
  std::optional<Shape> shape;  // if it is one array
  bool is_varint = false;

  void add(const Shape& more) {
    shape = count == 0 ? std::optional(more) : std::nullopt;
    count += more.count();
  }
  void add(const PackedView& array) {
    add(array.shape());
    is_varint = is_varint || array.encoding() == Encoding::kVarint;
  }
  double bits_per_value() const {
    return 8 * static_cast<double>(bytes) / static_cast<double>(count);
  }
};

// The usage of each field, summed over every message of a type at one path.
class Tally {
 public:
  explicit Tally(const Layout* layout, Tally* outer = nullptr) : layout_(layout), outer_(outer) {}

  void count(const Message& message) {
    for (const Field& field : layout_->fields) {
      if (!message.has(field)) continue;
      Usage& usage = entries_[field.number].usage;
      if (field.is_array()) {
        usage.add(message.array(field));
        continue;
      }
      if (field.is_records()) {
        usage.add(message.records(field).shape());
        continue;
      }
      usage.count += message.size(field);
      if (field.type != FieldType::kMessage) continue;
      if (!field.is_repeated()) {
        inner(field).count(*message.message(field));
        continue;
      }
      for (const Message& item : message.messages(field)) inner(field).count(item);
    }
  }

  void measure(Bytes message) {
    detail::for_each_field(message, [&](const Record& record) {
      const Field* field = layout_ != nullptr ? layout_->find(record.number) : nullptr;
      Usage& usage = entries_[record.number].usage;
      usage.bytes += record.whole.size();
      if (field == nullptr) {
        constexpr const char* kWireTypes[] = {"varint", "fixed64", "bytes", "group", "", "fixed32"};
        usage.type = fmt::format("unknown ({})", kWireTypes[static_cast<int>(record.type)]);
        ++usage.count;
      } else if (field->type == FieldType::kMessage && record.type == WireType::kLength) {
        usage.bytes -= record.payload.size();
        inner(*field).measure(record.payload);
      }
    });
  }

  void measure(const FileArray& array) {
    Tally* tally = this;
    const std::span<const uint32_t> path = array.field_path();
    for (const uint32_t number : path.first(path.size() - 1))
      tally = &tally->inner(*tally->layout_->find(number));
    tally->entries_[path.back()].usage.bytes += array.unverified().size_bytes();
  }

  void list(const std::string& prefix, std::vector<Usage>& all) const {
    for (const auto& [number, entry] : entries_) {
      const Field* field = layout_ != nullptr ? layout_->find(number) : nullptr;
      Usage usage = entry.usage;
      usage.name = prefix + (field != nullptr ? std::string(array_name(*field))
                                              : fmt::format("field_{}", number));
      if (field != nullptr)
        usage.type = field->is_array() ? describe(field->format) : type_name(*field);
      all.push_back(usage);
      if (field != nullptr && field->is_records()) list_members(*field->message, all);
      if (entry.inner) entry.inner->list(usage.name + ".", all);
    }
  }

 private:
  struct Entry {
    Usage usage;
    std::unique_ptr<Tally> inner;
  };

  // The last of `all` is of dense records, and keeps the bytes that are not their members'.
  static void list_members(const Layout& record, std::vector<Usage>& all) {
    const size_t index = all.size() - 1;
    all[index].type += fmt::format(", dense in {} bits", record_width(record));
    for (const auto& [path, field, offset] : record_members(record)) {
      Usage& records = all[index];
      const uint64_t bytes = records.count * field->format.width / 8;
      records.bytes -= bytes;
      all.push_back(
          {records.name + "." + path, type_name(*field), records.count, bytes, records.shape});
    }
  }

  // A type within itself is counted with the outer one, so that a tree does not list every path.
  Tally& inner(const Field& field) {
    for (Tally* tally = this; tally != nullptr; tally = tally->outer_) {
      if (tally->layout_ == field.message) return *tally;
    }
    std::unique_ptr<Tally>& inner = entries_[field.number].inner;
    if (!inner) inner = std::make_unique<Tally>(field.message, this);
    return *inner;
  }

  const Layout* layout_;  // null without a schema
  Tally* outer_;
  std::map<uint32_t, Entry> entries_;
};

class InspectCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments = {packed_file_argument(path_)};
    schema_.declare(arguments);
    arguments.insert(arguments.end(),
                     {{"--no-verify", &skips_data_, "Do not read the arrays' data to check it"},
                      recover_argument(recover_),
                      json_argument(json_)});
    return arguments;
  }

  void run() override {
    const PackedInput input(path_, schema_, recover_);
    reading(path_, [&] {
      Progress progress("checking", input.file().bytes().size());
      if (input.message_type()) survey_records(input, progress);
      survey_arrays(input, progress);
    });
    json_ ? print_json(input) : print_text(input);
  }

 private:
  void check(const InputArray& array, const PackedInput& input, Progress& progress) const {
    if (!skips_data_) array.checked(input.file());
    input.file().evict(array.values.payload());
    progress.advance(array.values.size_bytes());
  }

  void survey_records(const PackedInput& input, Progress& progress) {
    const Layout& layout = *input.message_type()->layout;
    Tally tally(&layout);
    Message message(layout);
    input.for_each_record([&](const FileRecord& record) {
      for (const FileArray& array : record.arrays) check(InputArray::of(array), input, progress);
      record.decode_into(message, /*verify_arrays=*/false);
      tally.count(message);
      tally.measure(record.message);
      for (const FileArray& array : record.arrays) tally.measure(array);
      progress.advance(record.message.size());
    });
    tally.list("", fields_);
  }

  void survey_arrays(const PackedInput& input, Progress& progress) {
    std::vector<InputArray> arrays;
    try {
      arrays = input.arrays();
    } catch (const NeedsSchema&) {
      Tally tally(nullptr);
      tally.measure(input.file().bytes());
      return tally.list("", fields_);
    }
    for (const InputArray& array : arrays) {
      check(array, input, progress);
      fields_.push_back(
          {array.name, describe(array.values.format()), 0, array.values.size_bytes()});
      fields_.back().add(array.values);
    }
  }

  static double share(uint64_t bytes, const PackedInput& input) {
    return static_cast<double>(bytes) / static_cast<double>(input.file().bytes().size());
  }

  // The schema, the frames and their checksums.
  uint64_t other_bytes(const PackedInput& input) const {
    uint64_t bytes = input.file().bytes().size();
    for (const Usage& field : fields_) bytes -= std::min(bytes, field.bytes);
    return bytes;
  }

  void print_text(const PackedInput& input) const {
    std::string holds = count_of(fields_.size(), input.is_ncast() ? "named array" : "field");
    if (const auto& type = input.message_type()) {
      holds = fmt::format("{} of {}", count_of(input.record_count(), "record"), type->layout->name);
    }
    print_table({{fmt::format("{}: {}, {}", path_, byte_size(input.file().bytes().size()), holds)}},
                "l");
    std::vector<Row> rows = {{"field", "type", "values", "bits/value", "bytes", "share"}};
    for (const Usage& field : fields_) {
      rows.push_back({field.name, field.type + (field.is_varint ? ", varint" : ""),
                      field.shape ? to_string(*field.shape) : std::to_string(field.count),
                      field.count != 0 ? fmt::format("{:.2f}", field.bits_per_value()) : "-",
                      std::to_string(field.bytes), percent(share(field.bytes, input))});
    }
    if (const uint64_t other = other_bytes(input); other != 0) {
      rows.push_back({input.is_ncast() && input.message_type() ? "(schema, framing)" : "(framing)",
                      "", "", "", std::to_string(other), percent(share(other, input))});
    }
    print_table(rows, "llrrrr");
  }

  void print_json(const PackedInput& input) const {
    std::vector<Json> fields;
    fields.reserve(fields_.size());
    for (const Usage& field : fields_) {
      fields.push_back(Json::object({{"name", field.name},
                                     {"type", field.type},
                                     {"encoding", field.is_varint ? Json("varint")
                                                  : field.shape   ? Json("dense")
                                                                  : Json()},
                                     {"count", field.count},
                                     {"shape", field.shape ? Json(*field.shape) : Json()},
                                     {"bits_per_value", field.bits_per_value()},
                                     {"bytes", field.bytes},
                                     {"share", share(field.bytes, input)}}));
    }
    const auto& type = input.message_type();
    print(Json::object({{"file", path_},
                        {"format", input.is_ncast() ? "ncast" : "pb"},
                        {"bytes", input.file().bytes().size()},
                        {"message", type ? Json(type->layout->name) : Json()},
                        {"records", input.record_count()},
                        {"fields", Json::array(fields)},
                        {"other_bytes", other_bytes(input)}}));
  }

  std::string path_;
  SchemaOptions schema_;
  bool skips_data_ = false;
  bool recover_ = false;
  bool json_ = false;

  std::vector<Usage> fields_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace narrowcast::cli
