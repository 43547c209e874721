#include "narrowcast/cli/packed_input.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "narrowcast/cli/report.h"
#include "narrowcast/io/array_file.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/wire/array_view.h"
#include "narrowcast/wire/bare_message.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast::cli {
namespace {

// A .pb file that is too long to map is also too long for a message, which is the real fault.
Mapping open_packed(const std::string& path) try {
  return Mapping::open(path);
} catch (const Error&) {
  std::error_code unknown;
  const uint64_t size = std::filesystem::file_size(path, unknown);
  if (unknown || size <= kMaxMessageBytes || extension_of(path) != "pb") throw;
  throw Error(fmt::format("a message has less than 2 GiB, not {} bytes", size)).in_file(path);
}

// The field that `record` is a piece of, if it looks like one: pieces say their own type.
std::optional<Field> guess_array_field(const Record& record) try {
  if (record.type != WireType::kLength) return std::nullopt;
  uint64_t id = 0;
  uint64_t block = 0;
  bool has_other_fields = false;
  detail::for_each_field(record.payload, [&](const Record& part) {
    has_other_fields |= part.number > detail::kPieceScalar;
    if (part.number == detail::kPieceFormat) id = part.value;
    if (part.number == detail::kPieceBlock) block = part.value;
  });
  std::optional<Format> format = format_from_id(id, block);
  if (has_other_fields || !format || defect(*format) != nullptr) return std::nullopt;
  if (format->is_mx()) format = format->mx();
  return Field{.number = record.number,
               .type = FieldType::kArray,
               .label = Label::kRepeated,
               .format = *format};
} catch (const Error&) {
  return std::nullopt;
}

std::vector<InputArray> arrays_of_bare_message(const Mapping& file) {
  struct Found {
    std::string name;
    Field field;
    ArrayView view;
  };
  const Bytes bytes = file.bytes();
  std::map<uint32_t, Found> fields;
  detail::for_each_field(bytes, [&](const Record& record) {
    const auto [entry, is_new] = fields.try_emplace(record.number);
    Found& found = entry->second;
    if (is_new || record.type != WireType::kLength) {
      found.name = fmt::format("field_{}", record.number);
      const std::optional<Field> field = guess_array_field(record);
      if (!field) {
        throw NeedsSchema(
            Error("this is not a narrow array; give the message's --schema and --message")
                .in_field(found.name)
                .at_byte(record.whole.data() - bytes.data()));
      }
      found.field = *field;
      found.field.name = found.name;
    }
    found.view.add(found.field, record, bytes.data() + bytes.size(), bytes.data(), 0);
  });
  std::vector<InputArray> arrays;
  for (auto& [number, found] : fields) {
    found.view.finish(found.field);
    arrays.push_back({found.name, found.view.packed()});
  }
  return arrays;
}

// Protobuf has no magic, and no bytes at all are a message too; but more often they mean that the
// command before the pipe has failed.
void require_message(Bytes bytes, bool has_schema) {
  if (bytes.empty()) throw Error("the input is empty");
  if (has_schema) return;  // whose errors can name a field
  try {
    detail::for_each_field(bytes, [](const Record&) {});
  } catch (const Error& error) {
    throw Error(
        fmt::format("this is neither a .ncast file nor a protobuf message ({})", error.what()));
  }
}

FileReader open_reader(const Mapping& file, const std::string& path, bool recover) {
  FileReader reader = FileReader::recover(file, path);
  if (!reader.fault()) return reader;
  const std::string complete = fmt::format("{} and {}", count_of(reader.record_count(), "record"),
                                           count_of(reader.arrays().size(), "named array"));
  if (recover) {
    warn(fmt::format("{}; recovering {}", reader.fault()->what(), complete));
    return reader;
  }
  if (reader.record_count() == 0 && reader.arrays().empty()) throw Error(*reader.fault());
  throw std::runtime_error(
      fmt::format("{}; --recover reads the {} before it", reader.fault()->what(), complete));
}

}  // namespace

const PackedArray& InputArray::checked(const Mapping& file, int threads) const {
  if (stored) stored->verify(values, threads);
  try {
    values.validate();
  } catch (Error& error) {
    place(error, values, 0, file);
    throw;
  }
  return values;
}

void InputArray::place(Error& error, const PackedView& part, uint64_t first,
                       const Mapping& file) const {
  error.shift(first, part.payload().data() - file.bytes().data()).in_field(name);
}

PackedInput::PackedInput(const std::string& path, const SchemaOptions& schema, bool recover)
    : message_type_(schema.load()),
      file_(open_packed(path)),
      revision_(file_.revision(file_.bytes())) {
  if (!narrowcast::is_ncast(file_.bytes()) && extension_of(path) != "ncast") {
    if (io::is_array_file(file_.bytes()))
      throw Error("the file is not packed; ncast pack does that").in_file(path);
    if (recover) throw UsageError("--recover needs a .ncast file: a .pb file is only one message");
    if (extension_of(path) != "pb") {
      reading(path, [&] { require_message(file_.bytes(), message_type_.has_value()); });
    }
    return;
  }
  reader_ = open_reader(file_, path, recover);
  const std::optional<FileSchema>& own = reader_->schema();
  if (message_type_ && !own) throw UsageError(path + " holds named arrays, which take no --schema");
  if (message_type_ || !own) return;
  reading(path, [&] {
    const Schema stored = Schema::from_bytes(own->descriptors);
    message_type_ = {stored, &stored.layout(own->message)};
  });
}

std::vector<InputArray> PackedInput::arrays() const {
  if (!reader_) return message_type_ ? std::vector<InputArray>() : arrays_of_bare_message(file_);
  std::vector<InputArray> arrays;
  for (const FileArray& array : reader_->arrays()) arrays.push_back(InputArray::of(array));
  return arrays;
}

void PackedInput::check_is_unchanged() const {
  if (!reader_ || !reader_->schema()) return file_.check_is_unchanged(/*may_grow=*/false);
  // To continue a recording cuts off its end mark. The rest must still pass its checksums.
  if (file_.revision(file_.bytes().first(reader_->content_bytes())) == revision_) return;
  for (const FileArray& array : reader_->arrays()) array.packed();
  for_each_record([](const FileRecord& record) {
    for (const FileArray& array : record.arrays) array.packed();
  });
}

uint64_t PackedInput::record_count() const {
  if (reader_) return reader_->record_count();
  return message_type_ ? 1 : 0;
}

void PackedInput::for_each_record(const std::function<void(const FileRecord&)>& visit) const {
  if (!reader_) {
    if (message_type_) visit({.message = file_.bytes(), .file = file_});
    return;
  }
  reader_->for_each_record([&](const FileRecord& record) {
    try {
      visit(record);
    } catch (Error& error) {
      if (record_count() > 1 && error.file().empty()) {
        error.in_field(fmt::format("records[{}]", record.index));
      }
      throw;
    }
  });
}

}  // namespace narrowcast::cli
