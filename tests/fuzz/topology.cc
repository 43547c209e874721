// A topology's name or file, or a file of tables, through routing, its proof and its picture.
#include "fuzz/support.h"
#include "narrowcast/channel/fabric/routes.h"

namespace narrowcast::fuzz {
namespace {

using namespace channel;

// A name of ten letters can ask for a million routes.
constexpr int kMostNamedRanks = 24;

void check(const Routes& routes) {
  const std::string text = to_json(routes);
  require_same(to_json(parse_routes(text)), text, "the file of tables");
  require(prove(make_routes(routes.topology)).stretch == 1, "routes are shortest paths");
  const std::string picture = to_svg(routes.topology);
  require(picture.find("nan,") == std::string::npos || text.find("nan,") != std::string::npos,
          "each cable has a place");
}

// Pairs of bytes as cables, since few changes to a file leave it a network.
Topology cabled(std::string_view input) {
  Topology topology = *built_in_topology("line:" + std::to_string(1 + choose(input, 16)));
  if (choose(input, 2) == 1) {
    for (Device& device : topology.devices) device.links.clear();
  }
  const auto plug = [&] {
    const auto number = static_cast<int>(choose(input, 256));
    return Plug{number / kMaxLinks % topology.ranks(), number % kMaxLinks};
  };
  for (int left = 64; left > 0 && !input.empty(); --left) {
    const Plug one = plug();
    succeeds([&] { topology.connect(one, plug()); });
  }
  return topology;
}

}  // namespace

void run(std::string_view input) {
  std::optional<Topology> topology;
  succeeds([&] { topology = built_in_topology(input); });
  if (input.starts_with('#')) topology = cabled(input.substr(1));
  if (!topology) {
    if (const auto routes = attempt([&] { return parse_routes(input); })) check(*routes);
  } else if (topology->ranks() <= kMostNamedRanks && succeeds([&] { topology->check(); })) {
    check(make_routes(*topology));
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = manual_blocks("json");
  for (const char* name : {"line:1", "ring:3", "ring:5", "torus:2x2"}) {
    texts.emplace_back(name);
    texts.push_back(to_json(load_routes(name)));
  }
  Routes deadlocked = load_routes("ring:5");
  for (RoutingTable& table : deadlocked.tables) table.steps.clear();
  texts.push_back(to_json(deadlocked));
  texts.emplace_back("#7 any cables");
  return texts;
}

}  // namespace narrowcast::fuzz
