#include "narrowcast/cli/unpack_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "narrowcast/cli/report.h"
#include "narrowcast/cli/split_record.h"
#include "narrowcast/cli/table_fields.h"
#include "narrowcast/io/csv_writer.h"
#include "narrowcast/pack/parts.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/wire/file/ranges.h"

namespace narrowcast::cli {
namespace {

using io::CsvWriter;

void add_code(const Field& field, uint64_t code, CsvWriter& out) {
  const EnumValue* named =
      field.enumeration != nullptr ? field.enumeration->find(static_cast<int32_t>(code)) : nullptr;
  if (named != nullptr) return out.add_text(named->name);
  if (field.type == FieldType::kBool) return out.add_bool(code != 0);
  out.add_number(decode(field.format, code), field.format);
}

// The values of one column, which are taken in turn.
struct Cells {
  std::string name;
  Shape shape;
  std::function<void(CsvWriter&)> add_next;
};

class ArrayCells {
 public:
  ArrayCells(const PackedArray& array, const Field& field)
      : array_(array), field_(field), ranges_(array_) {}

  void add_next(CsvWriter& out) {
    if (taken_ == values_.count()) take_range();
    array_.format().is_scaled() ? out.add_number(values_.exact_at(taken_), format_of(values_.dtype))
                                : add_code(field_, room_[taken_], out);
    ++taken_;
  }

 private:
  static constexpr uint64_t kRangeValues = 512;  // a table may have many thousands of columns

  // Codes are exact where a double is not.
  void take_range() {
    const PackedView range = ranges_.next(kRangeValues);
    const bool is_scaled = range.format().is_scaled();
    room_.resize(range.count());
    const MutableArrayRef out(
        room_.data(), is_scaled ? printed_dtype(range.format()) : DType::kUint64, range.count());
    is_scaled ? range.unpack(out) : range.unpack_codes(out);
    values_ = {out.data, out.dtype, out.count};
    taken_ = 0;
  }

  PackedArray array_;
  Field field_;
  RangeCursor ranges_;
  std::vector<uint64_t> room_;
  ArrayRef values_;
  uint64_t taken_ = 0;
};

Cells cells_of(const std::string& name, const PackedArray& array, const Field& field) {
  return {name, array.shape(),
          [cells = std::make_shared<ArrayCells>(array, field)](CsvWriter& out) {
            cells->add_next(out);
          }};
}

// A plain field's zero is a value, though it is not stored.
bool has_value(const Message& top, FieldPath path) {
  const Message* owner = owner_of(top, path);
  return owner != nullptr && (path.back()->label == Label::kImplicit || owner->has(*path.back()));
}

void add_single(const Message& top, FieldPath path, CsvWriter& out) {
  const Field& leaf = *path.back();
  if (!has_value(top, path)) return out.add_text("");
  const Message& owner = *owner_of(top, path);
  leaf.is_text() ? out.add_text(owner.text(leaf)) : add_code(leaf, owner.code(leaf), out);
}

FieldPath path_in_item(const TableField& field) {
  return FieldPath(field.path).subspan(field.path_to_list().size());
}

// An array that was packed from bools is written as they were.
bool came_from_bools(const FileArray& array) { return array.dtype() == "bool"; }

Field as_bools(Field field) {
  field.type = FieldType::kBool;
  return field;
}

using NumberPath = std::vector<uint32_t>;

NumberPath numbers_of(FieldPath path) {
  NumberPath numbers;
  for (const Field* field : path) numbers.push_back(field->number);
  return numbers;
}

Cells cells_of(SplitRecord& record, const TableField& field, const std::set<NumberPath>& bools) {
  const std::string name = field.name();
  if (field.is_item_member()) {
    ItemList& items = record.list_of(field);
    return {name, items.size(),
            [&items, within = path_in_item(field), index = uint64_t{0}](CsvWriter& out) mutable {
              add_single(items.at(index++), within, out);
            }};
  }
  const FieldPath above = field.path_to_list();
  const Field& list = *above.back();
  if (!has_value(record.rest(), above)) return {name};
  const Message& owner = *owner_of(record.rest(), above);
  if (list.is_array()) {
    const bool has_bools = !bools.empty() && bools.contains(numbers_of(above));
    return cells_of(name, owner.array(list), has_bools ? as_bools(list) : list);
  }
  if (list.is_records())
    return cells_of(name, owner.records(list).column(field.declared_name(above.size())),
                    field.leaf());
  if (list.is_number()) {
    return cells_of(name, {as_packed(owner.numbers(list)), nullptr}, list);
  }
  return {name, owner.size(list),
          [texts = owner.texts(list), index = size_t{0}](CsvWriter& out) mutable {
            out.add_text(texts[index++]);
          }};
}

bool is_stored(const Message& top, FieldPath path) {
  const Message* owner = owner_of(top, path);
  return owner != nullptr && owner->has(*path.back());
}

bool can_be_column(const TableField& field) {
  return field.fits_cell && field.leaf().type != FieldType::kBytes;
}

class TableWriter {
 public:
  TableWriter(std::vector<std::string> header, OutputFile& file)
      : header_(std::move(header)), out_(file) {
    if (header_.empty()) throw Error("there is nothing that makes a column");
  }

  CsvWriter& rows() {
    if (row_length_ == 0) start(1, true);
    return out_;
  }

  void add_columns(std::span<const Cells> columns) {
    const Shape& shape = columns[0].shape;
    for (const Cells& column : columns) {
      if (column.shape.count() == shape.count()) continue;
      throw Error(fmt::format(
          "a table's columns have one length, but {} has {} and {} has {}; choose with --field",
          columns[0].name, count_of(shape.count(), "value"), column.name, column.shape.count()));
    }
    if (shape.count() == 0) return;
    const bool is_matrix = columns.size() == 1 && shape.rank() > 1;
    const uint64_t row_length = is_matrix ? shape.row_length() : 1;
    if (row_length_ == 0) {
      start(row_length, !is_matrix);
      for (const Cells& column : columns) {
        if (column.shape.rank() <= (is_matrix ? 2 : 1)) continue;
        warn(fmt::format("{}: a table does not keep the shape {}", column.name,
                         to_string(column.shape)));
      }
    }
    if (row_length != row_length_) {
      throw Error("the records' rows differ in length; choose one --record")
          .in_field(columns[0].name);
    }
    for (uint64_t i = 0; i < shape.count(); i += row_length) {
      for (const Cells& column : columns) {
        for (uint64_t k = 0; k < row_length; ++k) column.add_next(out_);
      }
      out_.end_row();
    }
  }

 private:
  void start(uint64_t row_length, bool has_header) {
    row_length_ = row_length;
    if (!has_header) return;
    for (const std::string& name : header_) out_.add_text(name);
    out_.end_row();
  }

  std::vector<std::string> header_;
  CsvWriter out_;
  uint64_t row_length_ = 0;  // of each column; 0 until the table has begun
};

// Members go by their own names if those lead back to them.
std::vector<std::string> header_of(const std::vector<const TableField*>& fields,
                                   const FieldMatcher& matcher) {
  std::vector<std::string> own;
  std::vector<std::string> full;
  for (const TableField* field : fields) {
    full.push_back(field->name());
    own.push_back(field->is_member() ? field->member_name() : full.back());
  }
  // The matcher would say so too, but only after setting each against all of the same name.
  if (std::set<std::string_view>(own.begin(), own.end()).size() != own.size()) return full;
  try {
    return matcher.match(own) == fields ? own : full;
  } catch (const Error&) {
    return full;
  }
}

struct Use {
  const TableField* field;
  bool is_filled = false;  // a record would lose something without it
  bool has_value = false;
};

// Every item is decoded, so that a bad one is found before a row is written.
void note_items(ItemList& items, std::vector<Use*> members) {
  for (uint64_t i = 0; i < items.size(); ++i) {
    const Message& item = items.at(i);
    for (Use* use : members) {
      const FieldPath within = path_in_item(*use->field);
      use->is_filled |=
          can_be_column(*use->field) ? has_value(item, within) : is_stored(item, within);
    }
    std::erase_if(members, [](const Use* use) { return use->is_filled; });
  }
}

void note_record(SplitRecord& record, std::span<const TableField* const> lists,
                 std::span<Use> uses) {
  for (Use& use : uses) {
    use.is_filled = use.is_filled || (!use.field->is_item_member() &&
                                      is_stored(record.rest(), use.field->path_to_list()));
    use.has_value = use.has_value || has_value(record.rest(), use.field->path_to_list());
  }
  auto next = uses.begin();  // both are in the fields' order
  for (const TableField* list : lists) {
    const FieldPath path = list->path_to_list();
    std::vector<Use*> members;
    for (; next != uses.end(); ++next) {
      const FieldPath own = next->field->path_to_list();
      if (std::ranges::lexicographical_compare(path, own)) break;
      if (!next->is_filled && std::ranges::equal(own, path)) members.push_back(&*next);
    }
    note_items(record.list_of(*list), std::move(members));
  }
}

std::vector<const TableField*> choose_columns(std::span<const Use> uses, bool has_records) {
  const auto is_list = [&](const Use& use) {
    return can_be_column(*use.field) && use.field->list && use.is_filled;
  };
  const auto is_single = [&](const Use& use) {
    return can_be_column(*use.field) && !use.field->list && (use.has_value || !has_records);
  };
  const bool has_lists = std::ranges::any_of(uses, is_list);
  const bool has_singles = std::ranges::any_of(uses, is_single);
  std::vector<const TableField*> columns;
  std::vector<std::string> left_out;
  for (const Use& use : uses) {
    if (has_lists     ? is_list(use)
        : has_singles ? is_single(use)
                      : can_be_column(*use.field) && use.field->list) {
      columns.push_back(use.field);
    } else if (use.is_filled) {
      left_out.push_back(use.field->name());
    }
  }
  if (!left_out.empty())
    warn(
        fmt::format("left out, as the table has no place for them: {}", fmt::join(left_out, ", ")));
  return columns;
}

}  // namespace

void write_table(std::span<const InputArray> arrays, const Mapping& input, OutputFile& file) {
  std::vector<std::string> header;
  std::vector<Cells> columns;
  for (const InputArray& array : arrays) {
    const bool is_bool = array.stored && came_from_bools(*array.stored);
    const Field field{.type = is_bool ? FieldType::kBool : FieldType::kArray,
                      .format = array.values.format()};
    header.push_back(array.name);
    columns.push_back(cells_of(array.name, array.checked(input), field));
  }
  TableWriter table(header, file);
  table.add_columns(columns);
  table.rows();
}

void write_table(const Layout& layout,
                 const std::function<void(const VisitRecord&)>& for_each_record,
                 const std::function<bool(const std::string& name)>& wants, OutputFile& file) {
  const FieldMatcher matcher(layout);
  std::vector<Use> uses;
  for (const TableField& field : matcher.fields()) {
    if (wants(field.name())) uses.push_back({&field});
  }
  const std::vector<const TableField*> lists = one_member_of_each_list(matcher.fields());
  SplitRecord record(layout, lists);
  uint64_t records = 0;
  bool has_unknown_fields = false;
  for_each_record([&](const FileRecord& stored) {
    record.read(stored, /*verify_arrays=*/false);
    ++records;
    has_unknown_fields |= !record.rest().unknown_fields.empty();
    note_record(record, lists, uses);
  });
  if (has_unknown_fields) warn("fields that the schema does not know are left out of the table");

  const std::vector<const TableField*> fields = choose_columns(uses, records != 0);
  TableWriter table(header_of(fields, matcher), file);
  if (fields[0]->list && records > 1)
    warn("the table does not show where each record ends; .jsonl does");
  for_each_record([&](const FileRecord& stored) {
    record.read(stored, /*verify_arrays=*/true);
    if (!fields[0]->list) {
      for (const TableField* field : fields) add_single(record.rest(), field->path, table.rows());
      return table.rows().end_row();
    }
    std::set<NumberPath> bools;
    for (const FileArray& array : stored.arrays) {
      if (came_from_bools(array))
        bools.emplace(array.field_path().begin(), array.field_path().end());
    }
    std::vector<Cells> columns;
    columns.reserve(fields.size());
    for (const TableField* field : fields) columns.push_back(cells_of(record, *field, bools));
    table.add_columns(columns);
  });
  table.rows();
}

}  // namespace narrowcast::cli
