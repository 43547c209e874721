#include "narrowcast/cli/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/io/text_array.h"
#include "narrowcast/wire/array_name.h"
#include "narrowcast/wire/codec/text.h"

namespace narrowcast::cli {
namespace {

PackedArray copy_of(const Format& format, const Shape& shape, const void* data) {
  const Bytes bytes(static_cast<const std::byte*>(data), dense_bytes(shape.count(), format.width));
  return PackedArray(PackedView(format, shape, {.payload = bytes}));
}

// Ordinary numbers and bytes are dense arrays too, so all go the same way.
PackedArray values_of(const Message& message, const Field& field) {
  if (field.is_array()) return message.array(field);
  if (field.type == FieldType::kBytes) {
    const std::string_view bytes = message.text(field);
    return copy_of(format_of(DType::kUint8), bytes.size(), bytes.data());
  }
  if (field.is_repeated()) {
    const ArrayRef numbers = message.numbers(field);
    return copy_of(format_of(numbers.dtype), numbers.shape, numbers.data);
  }
  const uint64_t code = message.code(field);
  return copy_of(field.format, Shape(std::span<const uint64_t>()), &code);
}

Shape joined_shape(const io::ArrayStream& all, const io::ArrayStream& more) {
  const Shape next = more.shape.rank() == 0 ? Shape(1) : more.shape;
  if (all.shape.count() == 0) return next;
  if (next.count() == 0) return all.shape;
  if (all.type != more.type) {
    throw Error(fmt::format("some records give {} and others {}; choose one with --dtype",
                            to_string(all.type), to_string(more.type)));
  }
  if (!std::ranges::equal(all.shape.extents().subspan(1), next.extents().subspan(1))) {
    throw Error(fmt::format("a shape of {} does not join the {} before it; choose one --record",
                            to_string(next), to_string(all.shape)));
  }
  std::vector<uint64_t> extents(next.extents().begin(), next.extents().end());
  extents[0] += all.shape[0];
  return Shape(extents);
}

}  // namespace

void Columns::add(const FileRecord& record) {
  stored_.clear();
  for (const FileArray& array : record.arrays) {
    stored_[{array.field_path().begin(), array.field_path().end()}] = &array;
  }
  record.decode_into(message_, /*verify_arrays=*/false);
  std::vector<uint32_t> path;
  add_message(message_, top_, path);
}

void Columns::add_message(const Message& message, Place& place, std::vector<uint32_t>& path) {
  if (!message.unknown_fields.empty() && wants_(place.name + "(unknown)"))
    left_out_.insert(place.name + "(unknown)");
  const std::span<const Field> fields = message.layout().fields;
  place.inner.resize(fields.size());
  for (const Field& field : fields) {
    if (field.label == Label::kOptional && !message.has(field)) continue;
    const bool is_message = field.type == FieldType::kMessage && !field.is_repeated();
    Place& own = place.inner[&field - fields.data()];
    if (own.name.empty()) {
      own.name = fmt::format("{}{}{}", place.name, array_name(field), is_message ? "." : "");
    }
    path.push_back(field.number);
    if (is_message) {
      add_message(*message.message(field), own, path);
    } else if (field.is_records()) {
      add_dense_records(message.records(field), own.name);
    } else if (own.is_wanted ? *own.is_wanted : own.is_wanted.emplace(wants_(own.name))) {
      // With --dtype a value may not fit, and the error is to name its record.
      const bool can_wait =
          field.is_number() && !field.is_repeated() && record_count_ > 1 && !options_.type;
      can_wait ? add_code(own, field, message.code(field))
               : add_field(message, field, own.name, path);
    }
    path.pop_back();
  }
}

void Columns::add_code(Place& place, const Field& field, uint64_t code) {
  constexpr size_t kBatchValues = 1024;
  if (!place.batch) {
    place.batch = batches_.size();
    batches_.push_back({place.name, &field});
    column(place.name, field, 1, 0);  // takes its turn among the columns
  }
  Batch& batch = batches_[*place.batch];
  batch.codes.push_back(code);
  if (batch.codes.size() == kBatchValues) add_batch(batch);
}

void Columns::add_batch(Batch& batch) {
  if (batch.codes.empty()) return;
  add_array(*batch.field, {batch.name, PackedArray::from_codes(batch.codes, batch.field->format)},
            batch.codes.size());
  batch.codes.clear();
}

void Columns::add_field(const Message& message, const Field& field, const std::string& name,
                        const std::vector<uint32_t>& path) {
  if (field.type == FieldType::kString) return add_strings(message, field, name);
  const bool is_many_bytes =
      field.type == FieldType::kBytes && (field.is_repeated() || record_count_ > 1);
  if (field.type == FieldType::kMessage || is_many_bytes) {
    if (message.has(field)) left_out_.insert(name);
    return;
  }
  InputArray array{name, values_of(message, field)};
  if (const auto stored = stored_.find(path); stored != stored_.end()) {
    array = {name, stored->second->unverified(), *stored->second};
  }
  add_array(field, array);
}

void Columns::add_dense_records(const RecordArray& records, const std::string& name) {
  for (const RecordMember& member : record_members(*records.layout())) {
    const std::string column_name = name + "." + member.path;
    if (!wants_(column_name)) continue;
    add_array(*member.field, {column_name, records.column(member.path, options_.unpack.threads)});
    columns_[indices_.at(column_name)].dense_path = name;
  }
}

void Columns::add_array(const Field& field, const InputArray& array, uint64_t records) {
  io::ArrayStream values = unpack_stream(array, file_, options_);
  if (field.type == FieldType::kBool && !options_.type)
    values.type.kind = io::ItemType::Kind::kBool;
  add_values(field, std::move(values), records);
}

Columns::Column& Columns::column(const std::string& name, const Field& field, uint64_t count,
                                 uint64_t records) {
  const auto [entry, is_new] = indices_.try_emplace(name, columns_.size());
  if (is_new) columns_.push_back({.stream = {{.name = name}}, .field = &field});
  Column& found = columns_[entry->second];
  found.records += records;
  found.is_ragged |= !is_new && count != found.last_count;
  found.last_count = count;
  return found;
}

void Columns::add_strings(const Message& message, const Field& field, const std::string& name) {
  std::vector<std::string>& strings =
      column(name, field, field.is_repeated() ? message.size(field) : 1).strings;
  const auto add = [&](std::string_view text) {
    if (detail::utf8_prefix(text) != text.size())
      throw Error("the string is not UTF-8").in_field(name);
    strings.emplace_back(text);
  };
  if (!field.is_repeated()) return add(message.text(field));
  for (const std::string& text : message.texts(field)) add(text);
}

void Columns::add_values(const Field& field, io::ArrayStream values, uint64_t records) {
  Column& target = column(values.name, field, values.shape.count() / records, records);
  Stream& stream = target.stream;
  if (record_count_ == 1) {
    stream = {std::move(values)};
    return;
  }
  try {
    const bool is_first = stream.shape.count() == 0;
    stream.shape = joined_shape(stream, values);
    if (is_first) stream.type = values.type;
  } catch (Error& error) {
    error.in_field(values.name);
    throw;
  }
  for (Bytes bytes = values.next(); !bytes.empty(); bytes = values.next())
    target.joined.append(bytes);
}

std::vector<Columns::Stream> Columns::finish() {
  for (Batch& batch : batches_) add_batch(batch);
  std::vector<Stream> streams;
  for (Column& column : columns_) {
    const Field& field = *column.field;
    Stream& stream = streams.emplace_back(std::move(column.stream));
    const bool is_repeated = field.is_repeated() || !column.dense_path.empty();
    if (!is_repeated && column.records != record_count_) {
      throw Error(fmt::format("only {} of the {} records have it, so it makes no column; choose "
                              "others with --field, or write .jsonl",
                              column.records, record_count_))
          .in_field(stream.name);
    }
    if (field.type == FieldType::kString) {
      stream = {io::text_stream(stream.name, std::move(column.strings),
                                !field.is_repeated() && record_count_ == 1)};
    } else if (record_count_ != 1) {
      stream.next = [all = std::move(column.joined).finish(), is_taken = false]() mutable {
        return std::exchange(is_taken, true) ? Bytes() : all.bytes();
      };
    }
    stream.is_list = field.type == FieldType::kBytes || (is_repeated && !field.is_text());
    stream.dense_path = column.dense_path;
    stream.is_ragged = column.is_ragged || column.records != record_count_;
  }
  return streams;
}

}  // namespace narrowcast::cli
