// Topology files, and files of tables, which are the same with two more keys.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "narrowcast/channel/fabric/routes.h"
#include "narrowcast/text/json_file.h"
#include "narrowcast/text/small_file.h"
#include "narrowcast/text/spelling.h"

namespace narrowcast::channel {
namespace {

using detail::JsonKind;
using detail::JsonMembers;
using detail::JsonValue;

constexpr size_t kMostFileBytes = 16 << 20;

int read_int(std::string_view path, JsonValue value, int least, int most) {
  return static_cast<int>(read_number(path, value, least, most, /*is_whole=*/true));
}

std::optional<int> link_in(std::string_view text) {
  int link = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), link);
  const bool is_whole = failure == std::errc() && end == text.data() + text.size();
  return is_whole && link >= 0 && link < kMaxLinks ? std::optional(link) : std::nullopt;
}

std::vector<std::string_view> names_of(const Topology& topology) {
  std::vector<std::string_view> names;
  names.reserve(topology.devices.size());
  for (const Device& device : topology.devices) names.emplace_back(device.name);
  return names;
}

Plug read_plug(JsonValue value, std::span<const std::string_view> names) {
  const size_t cut = value.text().rfind(":ch");
  const std::optional<int> link = value.kind() != JsonKind::kString || cut == std::string_view::npos
                                      ? std::nullopt
                                      : link_in(value.text().substr(cut + 3));
  if (!link) {
    refuse("connections", value,
           fmt::format("<node>:<device>:ch<N>, with N from 0 to {}", kMaxLinks - 1));
  }
  const std::string_view name = value.text().substr(0, cut);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    const std::string hint = detail::did_you_mean(name, names);
    fail("connections", value,
         fmt::format("unknown device \"{:.100}\"; {}", name,
                     hint.empty() ? "list it under \"fpgas\"" : hint));
  }
  return {static_cast<int>(found - names.begin()), *link};
}

Topology read_topology(const JsonMembers& top) {
  std::map<std::string, std::string> programs;
  top.need("fpgas").for_each_member([&](JsonValue key, JsonValue value) {
    if (!programs.emplace(read_name("fpgas", key), read_name("fpgas", value)).second) {
      fail("fpgas", key, fmt::format("the device {} is given twice", key.text()));
    }
    if (programs.size() > kMaxFabricRanks) {
      fail("fpgas", key, fmt::format("a fabric has at most {} ranks", kMaxFabricRanks));
    }
  });
  if (programs.empty()) fail("fpgas", top.need("fpgas"), "there are no devices");
  Topology topology;
  for (const auto& [name, program] : programs) topology.devices.push_back({name, program, {}});
  const std::vector<std::string_view> names = names_of(topology);
  top.need("connections").for_each_member([&](JsonValue key, JsonValue value) {
    const Plug one = read_plug(key, names);
    const Plug other = read_plug(value, names);
    try {
      topology.connect(one, other);
    } catch (const Error& error) {
      fail("connections", key, error.cause());
    }
  });
  return topology;
}

RoutingTable read_table(const JsonMembers& tables, std::string_view device) {
  const JsonMembers members(tables.need(device), tables.path_of(device), {"links", "steps"}, {});
  const std::string links = members.path_of("links");
  const std::string steps = members.path_of("steps");
  RoutingTable table;
  members.need("links").for_each_item([&](JsonValue link) {
    table.links.push_back(read_int(links, link, RoutingTable::kHere, kMaxLinks - 1));
  });
  members.need("steps").for_each_item([&](JsonValue step) {
    if (step.length() != 2) refuse(steps, step, "a link in and a link out");
    table.steps.emplace(read_int(steps, step.first(), 0, kMaxLinks - 1),
                        read_int(steps, step.first().next(), 0, kMaxLinks - 1));
  });
  return table;
}

Routes read_routes(JsonValue root) {
  const JsonMembers top(root, "", {"fpgas", "connections", "virtual_channels", "tables"}, {});
  Routes routes = {read_topology(top), 1, {}};
  if (!top.find("tables") && !top.find("virtual_channels")) return make_routes(routes.topology);
  routes.virtual_channels =
      read_int("virtual_channels", top.need("virtual_channels"), 1, kMaxVirtualChannels);
  const std::vector<std::string_view> names = names_of(routes.topology);
  const JsonMembers tables(top.need("tables"), "tables", names, {.keys_are = "those of \"fpgas\""});
  for (const std::string_view name : names) routes.tables.push_back(read_table(tables, name));
  return routes;
}

Routes proven(Routes routes) {
  prove(routes);
  return routes;
}

}  // namespace

Routes parse_routes(std::string_view json) {
  Routes routes;
  detail::read_json_file(json, "topology", kMostFileBytes,
                         [&](JsonValue root) { routes = read_routes(root); });
  return proven(std::move(routes));
}

Routes load_routes(std::string_view name_or_path) try {
  if (const auto topology = built_in_topology(name_or_path)) return proven(make_routes(*topology));
  const std::optional<std::string> text =
      read_small_file(std::string(name_or_path), kMostFileBytes);
  if (!text) throw Error("there is no such file, and it is not ring:N, line:N or torus:RxC");
  return parse_routes(*text);
} catch (Error& error) {
  error.in_file(name_or_path);
  throw;
}

std::string to_json(const Routes& routes) {
  const Topology& topology = routes.topology;
  const std::vector<std::string_view> names = names_of(topology);
  if (std::ranges::adjacent_find(names, std::greater_equal()) != names.end()) {
    throw Error("in a file, ranks follow the order of the devices' names, and these do not");
  }
  std::vector<std::string> devices;
  std::vector<std::string> tables;
  for (int rank = 0; rank < topology.ranks(); ++rank) {
    const RoutingTable& table = routes.tables.at(rank);
    std::string steps;
    for (const auto& [in, out] : table.steps) {
      steps += fmt::format("{}[{},{}]", steps.empty() ? "" : ",", in, out);
    }
    const std::string key = "\n    " + json_string(names[rank]);
    devices.push_back(fmt::format("{}: {}", key, json_string(topology.devices[rank].program)));
    tables.push_back(fmt::format(R"({}: {{"links": [{}], "steps": [{}]}})", key,
                                 fmt::join(table.links, ","), steps));
  }
  std::vector<std::string> cables;
  for (const Plug plug : topology.cables()) {
    cables.push_back(fmt::format("\n    {}: {}", json_string(topology.name_of(plug)),
                                 json_string(topology.name_of(topology.far_end(plug)))));
  }
  return fmt::format(
      "{{\n  \"fpgas\": {{{}\n  }},\n  \"connections\": {{{}\n  }},\n"
      "  \"virtual_channels\": {},\n  \"tables\": {{{}\n  }}\n}}\n",
      fmt::join(devices, ","), fmt::join(cables, ","), routes.virtual_channels,
      fmt::join(tables, ","));
}

}  // namespace narrowcast::channel
