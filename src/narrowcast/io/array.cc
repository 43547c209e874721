#include "narrowcast/io/array.h"

#include <fmt/core.h>

namespace narrowcast::io {

using Kind = ItemType::Kind;

std::string to_string(ItemType type) {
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
  try {
    return {parse_dtype(name)};
  } catch (const Error& error) {
    throw Error(error.cause() + ", bool, complex64, complex128");
  }
}

}  // namespace narrowcast::io
