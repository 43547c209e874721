#include "narrowcast/schema/port.h"

#include <fmt/format.h>

#include <bit>

#include "narrowcast/number/error.h"

namespace narrowcast::detail {
namespace {

constexpr uint64_t kMaxLanes = 1024;
constexpr uint64_t kMaxDepth = 65536;

void expect(bool is_fit, std::string_view option, std::string_view fields, const Field& field) {
  if (is_fit) return;
  throw Error(fmt::format("{} is for {}, not for {}{}; leave it out", option, fields,
                          field.format.is_scaled() ? "scaled " : "", declared_type(field)));
}

}  // namespace

Port make_port(const PortOptions& options, const Field& field) {
  const bool is_list = field.has_pieces() || (field.is_number() && field.is_repeated());
  const bool is_scaled = field.format.is_scaled();
  Port port;
  if (const auto lanes = options.lanes) {
    expect(is_list || field.is_text(), "lanes",
           "repeated numbers, arrays, dense records, strings and bytes", field);
    if (*lanes < 1 || *lanes > kMaxLanes) {
      throw Error(fmt::format("lanes takes 1 to {}, not {}", kMaxLanes, *lanes));
    }
    port.lanes = static_cast<uint32_t>(*lanes);
  }
  if (const auto depth = options.depth) {
    if (*depth == 1 || *depth > kMaxDepth || std::popcount(*depth) > 1) {
      throw Error(
          fmt::format("depth takes 0 or a power of two from 2 to {}, not {}", kMaxDepth, *depth));
    }
    port.depth = static_cast<uint32_t>(*depth);
  }
  if (options.has_shape) {
    expect(field.has_pieces(), "shape", "narrow arrays and dense records", field);
    port.has_shape = *options.has_shape;
  }
  if (options.is_ram) {
    expect(is_list && !is_scaled, "memory", "repeated numbers, unscaled arrays and dense records",
           field);
    port.is_ram = *options.is_ram;
  }
  if (options.cast) {
    expect(field.type == FieldType::kNarrow || (field.is_array() && !is_scaled), "cast",
           "single narrow values and unscaled narrow arrays", field);
    port.cast = *options.cast;
  }
  return port;
}

}  // namespace narrowcast::detail
