// The option (narrowcast.pb.field): what it may say, and what it makes of a Field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/wire/layout.h"

namespace narrowcast::detail {

struct NarrowOption {
  std::string type;
  std::optional<Encoding> encoding;
  Overflow overflow = Overflow::kError;
  Scale scale = Scale::kNone;
  std::optional<uint64_t> block;
  bool offset = false;
  std::optional<double> max_error;
};

// From an encoded google.protobuf.FieldOptions. Both functions throw an Error that ends with a fix.
std::optional<NarrowOption> find_narrow_option(std::string_view field_options);

// `field` is as stock protobuf sees it, and becomes narrow.
void make_narrow(const NarrowOption& option, Field& field);

}  // namespace narrowcast::detail
