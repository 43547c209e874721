#include "narrowcast/io/array.h"

#include <fmt/format.h>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::io {
namespace {

using Kind = ItemType::Kind;

// Those of ml_dtypes' types that a schema spells in another way.
constexpr NamedFormat kOtherNames[] = {
    {"float8_e4m3", Format::floating(4, 3)}, {"float8_e3m4", Format::floating(3, 4)},
    {"int4", Format::integer(4, true)},      {"uint4", Format::integer(4, false)},
    {"int2", Format::integer(2, true)},      {"uint2", Format::integer(2, false)},
};

std::optional<Format> find_narrow(std::string_view name) {
  for (const NamedFormat& known : kOtherNames) {
    if (known.name == name) return known.format;
  }
  for (const NamedFormat& known : kNamedFormats) {
    if (known.name == name && name.starts_with("float") && known.format.width <= 8)
      return known.format;
  }
  return std::nullopt;
}

}  // namespace

std::string to_string(const ItemType& type) {
  for (const NamedFormat& known : kOtherNames) {
    if (known.format == type.narrow) return std::string(known.name);
  }
  if (type.narrow) return to_string(*type.narrow);
  switch (type.kind) {
    case Kind::kBool: return "bool";
    case Kind::kComplex: return fmt::format("complex{}", 16 * size_of(type.dtype));
    case Kind::kText: return "str";
    case Kind::kStructured: return "structured";
    default: return std::string(to_string(type.dtype));
  }
}

ItemType parse_item_type(std::string_view name) {
  if (name == "bool") return {DType::kUint8, Kind::kBool};
  if (name == "complex64") return {DType::kFloat32, Kind::kComplex};
  if (name == "complex128") return {DType::kFloat64, Kind::kComplex};
  if (const auto narrow = find_narrow(name)) return {DType::kUint8, Kind::kNumber, narrow};
  try {
    return {parse_dtype(name)};
  } catch (const Error& error) {
    throw Error(error.cause() +
                ", bool, complex64, complex128, or ml_dtypes' such as float8_e4m3fn");
  }
}

std::optional<ItemType> noted_type(const FileArray& array) try {
  if (array.dtype().empty()) return std::nullopt;
  const ItemType type = parse_item_type(array.dtype());
  if (type.kind == Kind::kComplex && !has_pairs(array.unverified().shape())) return std::nullopt;
  return type;
} catch (const Error&) {
  return std::nullopt;
}

void unpack_as_codes(const PackedView& packed, const Format& narrow, const MutableArrayRef& out,
                     const UnpackOptions& options) {
  if (format_id(packed.format()) == format_id(narrow)) {
    return packed.unpack_codes(out, options.threads);
  }
  const DType dtype = natural_dtype(packed.format());
  const auto wide = allocate_bytes(packed.count() * size_of(dtype));
  packed.unpack({wide.get(), dtype, packed.count()}, options);
  pack({wide.get(), dtype, packed.count()}, narrow,
       {.overflow = options.overflow, .threads = options.threads})
      .unpack_codes(out, options.threads);
}

size_t first_odd_truth(Bytes bools) {
  constexpr size_t kStep = 1024;  // a loop of constant length is vectorised
  size_t at = 0;
  for (; at + kStep <= bools.size(); at += kStep) {
    uint8_t all = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < kStep; ++i) all |= static_cast<uint8_t>(bools[at + i]);
    if (all > 1) break;
  }
  while (at < bools.size() && bools[at] <= std::byte{1}) ++at;
  return at;
}

}  // namespace narrowcast::io
