#include "narrowcast/cli/pack_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "narrowcast/cli/record_builder.h"
#include "narrowcast/cli/split_record.h"
#include "narrowcast/cli/table_fields.h"
#include "narrowcast/io/csv.h"
#include "narrowcast/io/csv_number.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/json/numbers.h"

namespace narrowcast::cli {
namespace {

using io::CsvRow;
using io::CsvTable;

// A column, or without a header the whole table, on its way into a field.
struct Source {
  const CsvTable::Column* column;
  std::string name;
  Field field;  // with the command line's choices in it
  const TableField* target = nullptr;
  io::Array numbers;
  PackedArray packed;

  bool needs_digits() const {
    return numbers.values.dtype == DType::kFloat64 && io::needs_digits(field);
  }
};

Message& owner_within(Message& top, std::span<const Field* const> path) {
  Message* owner = &top;
  for (const Field* field : path) {
    require_oneof_free(*owner, *field);
    if (field != path.back()) owner = &owner->mutable_message(*field);
  }
  return *owner;
}

class TablePacker {
 public:
  TablePacker(const TableInput& input, const io::CsvOptions& csv, PackedOutput& output)
      : input_(input), table_(input.file, csv), output_(output) {
    for (const std::string& note : table_.notes()) warn(note);
  }

  std::vector<Cost> pack_arrays(const Format& format) {
    const Field field{.type = FieldType::kArray, .format = format};
    std::vector<std::string_view> left_out;
    if (!table_.has_header()) add_source(nullptr, input_.matrix_name, field);
    for (const CsvTable::Column* column : wanted_columns()) {
      if (column->content == CsvTable::Content::kText && input_.wanted.empty()) {
        left_out.push_back(column->name);
      } else {
        add_source(column, column->name, field);
      }
    }
    if (sources_.empty()) {
      throw Error(
          "no column has numbers; text needs a schema, and an unusual delimiter --delimiter");
    }
    if (!left_out.empty())
      warn(fmt::format("left out, as they are text or empty: {}", fmt::join(left_out, ", ")));
    read_numbers();
    Progress progress("packing", number_bytes());
    for (Source& source : sources_) {
      if (input_.keeps_integers && source.numbers.has_integers()) {
        source.field.format = format_of(source.numbers.values.dtype);
      }
      if (source.needs_digits()) {
        convert(source);
        output_.add_array(source.name, source.packed);
        continue;
      }
      std::optional<PackedArray> unused;
      const Loss loss = placing(source, [&] {
        return output_.convert(source.numbers, {.name = source.name, .format = source.field.format},
                               pack_options(source.field, input_.options), progress, unused);
      });
      add_cost(source, loss);
    }
    return costs_;
  }

  std::vector<Cost> pack_records(const Layout& layout, const FieldMatcher& matcher) {
    const std::vector<const CsvTable::Column*> columns = wanted_columns();
    std::vector<std::string> names;
    if (!table_.has_header()) names.push_back(input_.matrix_name);
    for (const CsvTable::Column* column : columns) names.push_back(column->name);
    const std::vector<const TableField*> targets = matcher.match(names);
    for (size_t i = 0; i < targets.size(); ++i) {
      add_source(columns.empty() ? nullptr : columns[i], targets[i]->name(), targets[i]->leaf())
          .target = targets[i];
    }
    const TableField& first = *targets[0];
    if (!table_.has_header() && (!first.list || first.is_member() || first.leaf().is_text())) {
      throw Error("a table without a header is one array, and needs a field of repeated numbers")
          .in_field(first.name());
    }
    for (const TableField* other : targets) {
      if (other->list.has_value() == first.list.has_value()) continue;
      throw Error(
          fmt::format("{} takes a value from each row, and {} only one; choose columns of one kind "
                      "with --field",
                      (first.list ? first : *other).name(), (first.list ? *other : first).name()));
    }
    read_numbers();
    first.list ? pack_one_record(layout) : pack_rows(layout);
    return costs_;
  }

 private:
  std::vector<const CsvTable::Column*> wanted_columns() const {
    std::vector<const CsvTable::Column*> columns;
    if (!table_.has_header()) return columns;
    std::vector<std::string_view> names;
    for (const CsvTable::Column& column : table_.columns()) names.push_back(column.name);
    std::vector<bool> is_wanted(names.size(), input_.wanted.empty());
    for (const std::string& wanted : input_.wanted) {
      const bool is_exact = std::ranges::count(names, wanted) != 0;
      bool is_found = false;
      for (size_t i = 0; i < names.size(); ++i) {
        if (is_exact ? names[i] == wanted
                     : (io::folded(names[i]) + ".").starts_with(io::folded(wanted) + ".")) {
          is_wanted[i] = is_found = true;
        }
      }
      if (is_found) continue;
      throw Error(fmt::format("no column is called \"{}\"; there are: {:.400}", wanted,
                              fmt::format("{}", fmt::join(names, ", "))));
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_wanted[i]) columns.push_back(&table_.columns()[i]);
    }
    return columns;
  }

  Source& add_source(const CsvTable::Column* column, const std::string& name, Field field) {
    field.overflow = input_.options.overflow.value_or(field.overflow);
    return sources_.emplace_back(Source{column, name, field});
  }

  void read_numbers() {
    std::vector<io::CsvRequest> requests;
    for (const Source& source : sources_) {
      if (!source.field.is_text()) requests.push_back({source.column, &source.field});
    }
    Progress progress("reading", input_.file.bytes().size());
    const std::vector<io::Array> arrays = io::read_numbers(
        table_, requests, input_.options.threads, [&](uint64_t bytes) { progress.advance(bytes); });
    auto next = arrays.begin();
    for (Source& source : sources_) {
      if (!source.field.is_text()) source.numbers = *next++;
    }
  }

  uint64_t number_bytes() const {
    uint64_t bytes = 0;
    for (const Source& source : sources_) bytes += source.numbers.storage.bytes().size();
    return bytes;
  }

  template <class Action>
  std::invoke_result_t<Action> placing(const Source& source, const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw table_.place(error, source.column);
    }
  }

  void add_cost(const Source& source, const Loss& loss) {
    Cost& cost = costs_.emplace_back(Cost::of(source.name, source.field));
    cost.loss = loss;
    cost.shape = source.numbers.values.shape;
  }

  // Into source.packed, which is dense unless it is a whole array by itself.
  void convert(Source& source) {
    const ArrayRef& values = source.numbers.values;
    PackOptions options = pack_options(source.field, input_.options);
    if (!source.field.is_array()) options.encoding = Encoding::kDense;
    if (source.needs_digits()) return convert_digits(source, options.encoding);
    source.packed = placing(source, [&] { return pack(values, source.field.format, options); });
    add_cost(source, measure_loss(values, source.packed, options.threads));
    source.numbers = {};
  }

  void convert_digits(Source& source, Encoding encoding) {
    const Field& field = source.field;
    detail::JsonNumbers numbers(field, input_.options);
    std::vector<uint64_t> codes;
    codes.reserve(source.numbers.values.count());
    std::string room;
    table_.for_each_row([&](const CsvRow& row) {
      for (const CsvTable::Column& column : table_.columns(source.column)) try {
          const std::string_view text =
              io::plain_number(row[column.position].raw, table_.decimal_mark(), room);
          codes.push_back(numbers.code(
              parse_decimal(text, field.format, field.overflow).value_or(Exact::nan())));
        } catch (const Error& error) {
          throw table_.at_cell(error.cause(), row[column.position]);
        }
    });
    source.packed =
        PackedArray::from_codes({codes, source.numbers.values.shape}, field.format, encoding);
    add_cost(source, numbers.loss());
    source.numbers = {};
  }

  // Sets one row's values in `message`, which lies `depth` steps down their paths.
  void fill(Message& message, size_t depth, std::span<Source* const> sources, const CsvRow& row,
            uint64_t index) const {
    for (const Source* source : sources) {
      const Field& leaf = source->target->leaf();
      Message& owner = owner_within(message, std::span(source->target->path).subspan(depth));
      leaf.is_text() ? owner.set_text(leaf, table_.text(row[source->column->position]))
                     : owner.set_code(leaf, source->packed.code(index));
    }
  }

  void pack_rows(const Layout& layout) {
    std::vector<Source*> all;
    for (Source& source : sources_) {
      if (!source.field.is_text()) convert(source);
      all.push_back(&source);
    }
    Message record(layout);
    uint64_t index = 0;
    table_.for_each_row([&](const CsvRow& row) {
      fill(record, 0, all, row, index++);
      output_.add_record(record);
    });
  }

  void pack_one_record(const Layout& layout) {
    RecordBuilder builder(layout, input_.options, output_);
    Progress progress("packing", number_bytes());
    std::map<std::string, std::vector<Source*>> lists;
    for (Source& source : sources_) {
      if (!source.target->is_member()) {
        add_repeated(source, builder, progress);
        continue;
      }
      if (!source.field.is_text()) convert(source);
      lists[source.target->list_name()].push_back(&source);
    }
    for (const auto& [name, members] : lists) try {
        const TableField& first = *members[0]->target;
        const FieldPath path = first.path_to_list();
        Message& owner = owner_within(builder.record(), path);
        path.back()->is_records() ? set_dense(owner, path, members)
                                  : add_messages(owner, path, members);
      } catch (Error& error) {
        if (error.file().empty()) error.in_field(name);
        throw;
      }
    output_.add_record(builder.record());
  }

  void add_repeated(Source& source, RecordBuilder& builder, Progress& progress) {
    const Field& leaf = source.target->leaf();
    Message& owner = owner_within(builder.record(), source.target->path);
    if (leaf.is_text()) {
      table_.for_each_row([&](const CsvRow& row) {
        owner.add_text(leaf, table_.text(row[source.column->position]));
      });
    } else if (!source.needs_digits()) {
      const auto cost =
          placing(source, [&] { return builder.add(source.name, source.numbers, progress); });
      if (cost) costs_.push_back(*cost);
    } else {
      convert(source);
      leaf.is_array() ? owner.set_array(leaf, source.packed)
                      : source.packed.unpack(owner.resize_numbers(leaf, source.packed.count()));
    }
  }

  void set_dense(Message& owner, std::span<const Field* const> path,
                 std::span<Source* const> members) const {
    const Layout& type = *path.back()->message;
    const RecordFormat format = record_format(type).as_codes();
    const uint64_t count = members[0]->packed.count();
    std::vector<std::string> names(members.size());
    std::vector<std::vector<std::byte>> codes(members.size());
    std::vector<Column> columns;
    for (size_t i = 0; i < members.size(); ++i) {
      names[i] = members[i]->target->declared_name(path.size());
      const DType dtype = integer_dtype(members[i]->field.format.width, false);
      codes[i].resize(count * size_of(dtype));
      members[i]->packed.unpack_codes({codes[i].data(), dtype, count}, input_.options.threads);
      columns.push_back({names[i], {codes[i].data(), dtype, count}});
    }
    const size_t size = dense_bytes(count, format.width);
    const auto payload = allocate_bytes(size);
    pack_columns(format, columns, {payload.get(), size}, {.threads = input_.options.threads});
    owner.set_records(*path.back(), RecordArray(type, count, {payload.get(), size}, payload));
  }

  // A Message for each row would take many times the file's size. Their bytes, which the owner
  // writes out as they are, come to the same on the wire.
  void add_messages(Message& owner, std::span<const Field* const> path,
                    std::span<Source* const> members) const {
    Message item(*path.back()->message);
    uint64_t index = 0;
    table_.for_each_row([&](const CsvRow& row) {
      fill(item, path.size(), members, row, index++);
      append_record(*path.back(), encode(item), owner.unknown_fields);
    });
  }

  const TableInput& input_;
  CsvTable table_;
  PackedOutput& output_;
  std::vector<Source> sources_;
  std::vector<Cost> costs_;
};

}  // namespace

std::vector<Cost> pack_table(const TableInput& input, const Format& format, PackedOutput& output) {
  return TablePacker(input, input.csv, output).pack_arrays(format);
}

std::vector<Cost> pack_table(const TableInput& input, const Layout& layout, PackedOutput& output) {
  const FieldMatcher matcher(layout);
  io::CsvOptions csv = input.csv;
  csv.is_expected_name = [&](const std::string& name) { return matcher.knows(name); };
  return TablePacker(input, csv, output).pack_records(layout, matcher);
}

}  // namespace narrowcast::cli
