#include "dense_records.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>

#include <deque>

#include "arguments.h"
#include "flushing.h"
#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/codec/arrays.h"
#include "packed_array.h"
#include "values.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;

constexpr char kBool[] = "bool";

// `types` has each member's type by its name, lowest first.
RecordFormat format_of_types(const nb::dict& types) {
  RecordFormat format{.name = "the record"};
  for (const auto [name, type] : types) {
    RecordFormat::Member member{.name = std::string(text_of(name, "a member's name")),
                                .offset = format.width};
    detail::in_member(member, [&] {
      const std::string_view text = text_of(type, "a member's type");
      member.format = text == kBool ? format_of(FieldType::kBool) : parse_format(text);
      if (member.format.is_scaled()) throw Error("a record's member cannot have a scale");
    });
    format.width += member.format.width;
    format.members.push_back(std::move(member));
  }
  if (format.width == 0 || format.width > kMaxRecordBits) {
    throw Error(fmt::format("a record has 1 to {} bits, not {}", kMaxRecordBits, format.width));
  }
  return format;
}

nb::dict types_of(const Layout& record) {
  nb::dict types;
  for (const RecordMember& member : record_members(record)) {
    const Field& field = *member.field;
    types[str_of(member.path)] =
        str_of(field.type == FieldType::kBool ? kBool : to_string(field.format));
  }
  return types;
}

// The records' bits, as RecordArray::bits() has them.
PackedArray pack_bits(const RecordFormat& format, const nb::dict& arrays,
                      const ColumnOptions& options) {
  std::deque<InputArray> inputs;
  std::vector<Column> columns;
  for (const auto [name, array] : arrays) {
    const RecordFormat::Member& member = format.member(text_of(name, "a column's name"));
    try {
      columns.push_back({member.name, inputs.emplace_back(array).ref()});
    } catch (const nb::builtin_exception& error) {
      throw Error(error.what()).in_field(member.name);
    }
    warn_if_flushed(columns.back().values, member.format, options.of(member), member.name);
  }
  const Shape shape = format.match(columns)[0].shape;
  const Shape bits = detail::bits_shape(shape, format.width);
  const size_t size = dense_bytes(shape.count(), format.width);
  const std::shared_ptr<std::byte[]> memory = allocate_bytes(size);
  const ReleaseGil release(shape.count());
  pack_columns(format, columns, {memory.get(), size}, options);
  return {PackedView(detail::kRecordBit, bits, {.payload = {memory.get(), size}}), memory};
}

// `arrays` has room for some of the members, or None for a new array.
nb::dict unpack_bits(const nb::dict& types, const PackedArray& bits, const nb::dict& arrays,
                     const UnpackOptions& options) {
  const RecordFormat format = format_of_types(types);
  if (bits.format() != detail::kRecordBit || bits.encoding() != Encoding::kDense ||
      bits.shape().rank() < 2 || bits.shape().row_length() != static_cast<uint64_t>(format.width)) {
    throw Error(
        fmt::format("the bits must be dense ap_uint<1> with a last axis of {}", format.width));
  }
  const Shape shape = detail::records_shape(bits.shape());
  std::vector<OutputArray> rooms;
  std::vector<MutableColumn> columns;
  for (const auto [name, array] : arrays) {
    const RecordFormat::Member& member = format.member(text_of(name, "a column's name"));
    detail::in_member(member, [&, name = name, array = array] {
      const bool is_bool = text_of(types[name], "a member's type") == kBool;
      const ValueType own =
          is_bool ? ValueType::from(nb::str(kBool)) : natural_dtype(member.format);
      const OutputArray& room =
          rooms.emplace_back(array.is_none() ? OutputArray(own, shape) : OutputArray(array, shape));
      if (room.type().narrow && room.type().narrow != member.format) {
        throw Error(fmt::format("it cannot be unpacked as {}", room.type().name()));
      }
      columns.push_back({member.name, room.ref()});
    });
  }
  // An array of one-byte floats takes the codes themselves.
  RecordFormat wanted = format;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!rooms[i].type().narrow) continue;
    Format& member = wanted.members[&format.member(columns[i].name) - format.members.data()].format;
    member = Format::integer(member.width, false);
  }
  {
    const ReleaseGil release(shape.count());
    unpack_columns(wanted, bits.payload(), shape.count(), columns, options);
  }
  nb::dict filled;
  for (size_t i = 0; i < columns.size(); ++i) filled[str_of(columns[i].name)] = rooms[i].finish();
  return filled;
}

nb::dict columns_of(nb::handle source) {
  return dict_from(package_attr("_records", "columns_of")(source));
}

bool have_same_members(const RecordFormat& a, const RecordFormat& b) {
  return std::ranges::equal(a.members, b.members, [](const auto& x, const auto& y) {
    return x.name == y.name && format_id(x.format) == format_id(y.format);
  });
}

}  // namespace

RecordArray records_from(const Layout& record, nb::handle source, const EncodeOptions& options) {
  const RecordFormat format = record_format(record);
  if (!nb::isinstance(source, package_attr("_records", "PackedRecords"))) {
    const nb::dict columns = columns_of(source);
    return {record,
            pack_bits(format, columns, {options.overflow, options.max_error, options.threads})};
  }
  const nb::dict types = dict_from(source.attr("types"));
  if (!have_same_members(format_of_types(types), format)) {
    throw Error(fmt::format("the records are {}, but the schema says {}", nb::repr(types).c_str(),
                            nb::repr(types_of(record)).c_str()));
  }
  return {record, nb::cast<const Packed&>(source.attr("bits")).array()};
}

nb::object records_object(const Layout& record, const PackedArray& bits) {
  return package_attr("_records", "PackedRecords")(types_of(record), Packed(bits));
}

nb::object unpack_records(const Layout& record, const PackedArray& bits, nb::handle out,
                          const UnpackOptions& options) {
  const nb::dict types = types_of(record);
  if (out.is_valid()) {
    unpack_bits(types, bits, columns_of(out), options);
    return nb::borrow(out);
  }
  const nb::object all = types.attr("fromkeys")(types);
  return package_attr("_records", "structured")(unpack_bits(types, bits, dict_from(all), options));
}

void bind_dense_records(nb::module_& module) {
  module.def(
      "_pack_columns",
      [](const nb::dict& types, const nb::dict& columns, nb::handle overflow,
         std::optional<double> max_error, nb::handle threads) {
        return Packed(pack_bits(format_of_types(types), columns,
                                {overflow_from(overflow), max_error, threads_from(threads)}));
      },
      "types"_a, "columns"_a, "overflow"_a.none(), "max_error"_a.none(), "threads"_a.none(),
      nb::sig("def _pack_columns(types: dict[str, str], columns: dict[str, typing.Any], "
              "overflow: object, max_error: float | None, threads: object) -> PackedArray"));
  module.def(
      "_unpack_columns",
      [](const nb::dict& types, const Packed& bits, const nb::dict& out, nb::handle overflow,
         nb::handle threads) {
        return unpack_bits(
            types, bits.array(), out,
            {overflow_from(overflow).value_or(Overflow::kError), threads_from(threads)});
      },
      "types"_a, "bits"_a, "out"_a, "overflow"_a.none(), "threads"_a.none(),
      nb::sig("def _unpack_columns(types: dict[str, str], bits: PackedArray, "
              "out: dict[str, typing.Any], overflow: object, threads: object) "
              "-> dict[str, narrowcast._types.Array]"));
}

}  // namespace narrowcast::python
