#include "narrowcast/schema/json/numbers.h"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/json/special.h"

namespace narrowcast::detail {

Shape shape_of(JsonValue lists) {
  std::vector<uint64_t> extents;
  for (; lists.kind() == JsonKind::kList; lists = lists.first()) extents.push_back(lists.length());
  return Shape(extents);
}

void check_row(JsonValue list, uint64_t first_length) {
  if (list.length() == first_length) return;
  throw Error(fmt::format("the rows differ in length: this has {} items, and the first {}",
                          list.length(), first_length))
      .at_byte(list.offset());
}

namespace {

// It grows with what is really there, since the first rows may promise more.
template <class T, class Convert>
std::vector<T> convert_leaves(JsonValue lists, const Shape& shape, const Convert& convert) {
  std::vector<T> converted;
  try {
    for_each_leaf(lists, shape.extents(),
                  [&](JsonValue leaf) { converted.push_back(convert(leaf)); });
  } catch (Error& error) {
    error.at_index(converted.size());
    throw;
  }
  return converted;
}

}  // namespace

JsonNumbers::JsonNumbers(const Field& field, const EncodeOptions& options)
    : field_(field), options_(pack_options(field, options)) {}

uint64_t JsonNumbers::code(JsonValue value) {
  if (field_.type == FieldType::kEnum) return enum_code(value);
  if (field_.type != FieldType::kBool) return number_code(value);
  if (value.kind() != JsonKind::kTrue && value.kind() != JsonKind::kFalse) {
    value.refuse("true or false");
  }
  return value.kind() == JsonKind::kTrue ? 1 : 0;
}

uint64_t JsonNumbers::code(const Exact& number) {
  const Encoded encoded = encode(field_.format, number, options_.overflow);
  if (encoded.fault != Fault::kNone) throw conversion_error(encoded.fault, field_.format, number);
  account(number, decode(field_.format, encoded.code));
  return encoded.code;
}

Exact JsonNumbers::parse(JsonValue value, const Format& format) const {
  const std::string_view text = value.text();
  if (value.kind() == JsonKind::kNumber || value.kind() == JsonKind::kString) {
    const std::optional<Exact> number = parse_decimal(text, format, options_.overflow);
    if (number && (number->kind == Exact::Kind::kFinite || text == "NaN" || text == "Infinity" ||
                   text == "-Infinity")) {
      return *number;
    }
  }
  value.refuse("a number");
}

uint64_t JsonNumbers::enum_code(JsonValue value) {
  const EnumLayout& type = *field_.enumeration;
  if (value.kind() == JsonKind::kNull && type.name == kNullValueType) return 0;
  if (const EnumValue* named = type.find(value.text())) return static_cast<uint32_t>(named->number);
  if (parse_decimal(value.text(), field_.format, Overflow::kNative)) {
    options_.overflow = Overflow::kError;  // a clamped number would name something else
    const uint64_t code = number_code(value);
    if (!type.is_closed || type.find(static_cast<int32_t>(code)) != nullptr) return code;
  }
  std::string names;
  for (const EnumValue& known : type.values)
    names.append(names.empty() ? "" : ", ").append(known.name);
  value.refuse(fmt::format("a value of {} ({:.200})", type.name, names));
}

uint64_t JsonNumbers::number_code(JsonValue value) {
  try {
    return code(parse(value, field_.format));
  } catch (Error& error) {
    error.at_byte(value.offset());
    throw;
  }
}

void JsonNumbers::account(const Exact& number, const Exact& stored) {
  const double distance = conversion_distance(number, stored);
  if (options_.max_error && distance > *options_.max_error) {
    throw Error(fmt::format("{} would become {} in {}: an error of {}, over the {} allowed",
                            to_string(number), to_string(stored), to_string(field_.format),
                            distance, *options_.max_error));
  }
  const double value = to_double(number);
  const bool is_nonzero = value != 0;
  loss_.append({.count = 1,
                .max_error = distance,
                .signal = std::isfinite(value) ? value * value : 0,
                .noise = distance * distance,
                .nonzero = is_nonzero ? 1U : 0U,
                .flushed = is_nonzero && stored.magnitude == 0 && !stored.is_nan() ? 1U : 0U});
}

PackedArray JsonNumbers::array(JsonValue lists) {
  const Shape shape = shape_of(lists);
  if (field_.format.is_scaled()) return scaled_array(lists, shape);
  const std::vector<uint64_t> codes =
      convert_leaves<uint64_t>(lists, shape, [&](JsonValue leaf) { return number_code(leaf); });
  return PackedArray::from_codes({codes, shape}, field_.format, options_.encoding);
}

// A scale depends on its whole block, so these values go through doubles.
PackedArray JsonNumbers::scaled_array(JsonValue lists, const Shape& shape) {
  const std::vector<double> numbers = convert_leaves<double>(
      lists, shape, [&](JsonValue leaf) { return to_double(parse(leaf, kFloat64)); });
  const ArrayRef values(numbers, shape);
  PackedArray packed = pack(values, field_.format, options_);
  loss_.append(measure_loss(values, packed, options_.threads));
  return packed;
}

}  // namespace narrowcast::detail
