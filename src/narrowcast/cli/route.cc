// ncast route: a fabric's routing tables, the proof that they cannot deadlock, and its picture.
#include <fmt/format.h>

#include "narrowcast/channel/fabric/routes.h"
#include "narrowcast/cli/command.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::cli {
namespace {

using channel::RouteProof;
using channel::Routes;

Json json_of(const Routes& routes, const RouteProof& proof) {
  const channel::Topology& topology = routes.topology;
  return Json::object(
      {{"ranks", topology.ranks()},
       {"cables", topology.cables().size()},
       {"diameter", proof.diameter},
       {"longest_route", proof.longest_route},
       {"mean_route", proof.mean_route},
       {"stretch", proof.stretch},
       {"busiest_link", topology.ranks() == 1 ? Json() : topology.name_of(proof.busiest_link)},
       {"busiest_link_routes", proof.busiest_link_routes},
       {"mean_link_routes", proof.mean_link_routes},
       {"virtual_channels", routes.virtual_channels},
       {"dependencies", proof.dependencies},
       {"deadlock_free", true}});  // or there would be no proof
}

std::vector<Row> rows_of(const Routes& routes, const RouteProof& proof) {
  const channel::Topology& topology = routes.topology;
  const std::string busiest =
      topology.ranks() == 1
          ? "none"
          : fmt::format("{}, with {}; the mean is {:.1f}", topology.name_of(proof.busiest_link),
                        count_of(proof.busiest_link_routes, "route"), proof.mean_link_routes);
  return {{"ranks", fmt::to_string(topology.ranks())},
          {"cables", fmt::to_string(topology.cables().size())},
          {"diameter", count_of(proof.diameter, "hop")},
          {"stretch", fmt::format("{:.2f}; the mean route has {:.2f} hops, and the longest {}",
                                  proof.stretch, proof.mean_route, proof.longest_route)},
          {"busiest link", busiest},
          {"deadlock",
           fmt::format("impossible: no cycle among {} dependencies, on {}", proof.dependencies,
                       count_of(routes.virtual_channels, "virtual channel"))}};
}

class RouteCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {{"TOPOLOGY", &topology_,
             "ring:N, line:N, torus:RxC, a topology file of SMI's, or tables to check", "", true},
            {"-o,--output", &tables_path_, "Write the routing tables, as JSON", "FILE"},
            {"--draw", &picture_path_, "Draw the network, as SVG", "FILE"},
            {"--json", &json_, "Print the report as JSON"}};
  }

  void run() override {
    if (!tables_path_.empty() && tables_path_ == picture_path_) {
      throw UsageError("-o and --draw name the same file");
    }
    const Routes routes = channel::load_routes(topology_);
    const RouteProof proof = prove(routes);
    std::optional<OutputFile> tables;
    std::optional<OutputFile> picture;
    if (!tables_path_.empty()) tables.emplace(tables_path_).write(bytes_of(to_json(routes)));
    if (!picture_path_.empty()) {
      picture.emplace(picture_path_).write(bytes_of(to_svg(routes.topology)));
    }
    if (tables) tables->prepare();
    if (picture) picture->commit();
    if (tables) tables->commit();

    const bool is_taken = is_standard_output(tables_path_) || is_standard_output(picture_path_);
    std::FILE* const out = is_taken ? stderr : stdout;
    json_ ? print(json_of(routes, proof), out) : print_table(rows_of(routes, proof), "ll", out);
  }

 private:
  std::string topology_;
  std::string tables_path_;
  std::string picture_path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_route_command() { return std::make_unique<RouteCommand>(); }

}  // namespace narrowcast::cli
