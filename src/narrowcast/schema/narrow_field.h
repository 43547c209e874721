// The option (narrowcast.pb.field): what it may say, and what it makes of a Field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "narrowcast/schema/port.h"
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
  std::string record;
  PortOptions port;

  bool has_scaling() const { return scale != Scale::kNone || block || offset; }
  // Of the options that only a narrow type takes.
  bool has_conversion() const { return overflow != Overflow::kError || has_scaling() || max_error; }
  bool is_port_only() const {
    return type.empty() && record.empty() && !encoding && !has_conversion() &&
           port != PortOptions();
  }
};

// From an encoded google.protobuf.FieldOptions. All these throw an Error that ends with a fix.
std::optional<NarrowOption> find_narrow_option(std::string_view field_options);

// `field` is as stock protobuf sees it, and becomes narrow.
void make_narrow(const NarrowOption& option, Field& field);

// Likewise, it becomes dense records. The caller checks that `record` can be one.
void make_records(const NarrowOption& option, const Layout& record, Field& field);

}  // namespace narrowcast::detail
