// The options that say how hardware presents a field, and which fields may have them.
#pragma once

#include <cstdint>
#include <optional>

#include "narrowcast/wire/layout.h"

namespace narrowcast::detail {

// As the schema gave them.
struct PortOptions {
  std::optional<uint64_t> lanes;
  std::optional<uint64_t> depth;
  std::optional<bool> has_shape;
  std::optional<bool> is_ram;
  std::optional<Cast> cast;

  friend bool operator==(const PortOptions&, const PortOptions&) = default;
};

// `field` has its final type. Throws an Error that ends with a fix.
Port make_port(const PortOptions& options, const Field& field);

}  // namespace narrowcast::detail
