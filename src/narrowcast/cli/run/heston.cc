// ncast run heston. Its inputs are numbers and not arrays, so it is a command of its own.
#include "narrowcast/kernels/heston/heston.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/cli/options.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/cli/run/device_options.h"
#include "narrowcast/cli/run/kernel.h"
#include "narrowcast/cli/run/problem.h"
#include "narrowcast/number/text.h"

namespace narrowcast::cli {
namespace {

using kernels::Estimate;
using kernels::HestonAsset;

// One number for all assets, or one for each.
struct AssetOption {
  const char* name;
  double HestonAsset::* member;
  const char* help;
  std::string text;
};

size_t length_of(const std::string& list) { return std::ranges::count(list, ',') + 1; }

Json json_of(const Estimate& estimate) {
  return Json::object({{"value", estimate.value}, {"stderr", estimate.standard_error}});
}

Json json_of(std::span<const Estimate> estimates) {
  std::vector<Json> items;
  for (const Estimate& estimate : estimates) items.push_back(json_of(estimate));
  return Json::array(items);
}

std::optional<double> joules_of(const kernels::Stats& stats) {
  if (!stats.report || !stats.report->watts) return std::nullopt;
  return *stats.report->watts * stats.seconds;
}

class HestonCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments;
    arguments.reserve(std::size(assets_));
    for (AssetOption& option : assets_) {
      arguments.push_back({option.name, &option.text,
                           fmt::format("{} (default: {})", option.help, option.text), "X[,X...]"});
    }
    arguments.insert(
        arguments.end(),
        {{"--weights", &weights_, "Of the assets in a basket (default: equal, summing to 1)",
          "X[,X...]"},
         {"--correlation", &correlation_,
          "Of every pair of assets, or the matrix by rows (default: 0)", "X[,X...]"},
         {"--strike", &strike_, "The strike price (default: 100)", "X"},
         {"--maturity", &maturity_, "In years (default: 1)", "X"},
         {"--rate", &rate_, "The interest rate, compounded continuously (default: 0.05)", "X"},
         {"--option", &option_, "What it pays (default: call)", "", false, {"call", "put"}},
         {"--exercise",
          &exercise_,
          "When (default: european)",
          "",
          false,
          {"european", "american"}},
         {"--greeks", &problem_.with_greeks, "Also delta, gamma, cross-gamma, vega, theta and rho"},
         {"--paths", &problem_.paths, "How many to average (default: 100000)", "N"},
         {"--steps", &problem_.steps, "Of each path, and dates of exercise (default: 100)", "N"},
         {"--seed", &problem_.seed, "Of the random numbers (default: 0)", "N"},
         {"--batch", &problem_.batch, "Paths at a time; it changes no result", "N"},
         {"--training-paths", &problem_.training_paths,
          "american: paths to fit the rule on (default: as --paths)", "N"},
         {"--store", &store_, "american: the type of those paths (default: float64)", "TYPE"},
         overflow_.argument(),
         threads_argument(options_.threads)});
    device_.declare(arguments);
    arguments.push_back(json_argument(json_));
    return arguments;
  }

  void run() override {
    device_.resolve(options_);
    options_.overflow = overflow_.value().value_or(Overflow::kError);
    read_assets();
    problem_.strike = strike_.value_or(100);
    problem_.maturity = maturity_.value_or(1);
    problem_.rate = rate_.value_or(0.05);
    problem_.is_put = option_ == "put";
    problem_.is_american = exercise_ == "american";
    problem_.store = parse_type(store_);
    const kernels::HestonResult result = price();
    json_ ? print_json(result) : print_text(result);
  }

 private:
  void read_assets() {
    size_t n = length_of(weights_);
    for (const AssetOption& option : assets_) n = std::max(n, length_of(option.text));
    problem_.assets.resize(n);
    for (const AssetOption& option : assets_) {
      const std::vector<double> values = parse_numbers(option.name, option.text, n);
      for (size_t i = 0; i < n; ++i) problem_.assets[i].*option.member = values[i];
    }
    if (!weights_.empty()) {
      const std::vector<double> weights = parse_numbers("--weights", weights_, n);
      for (size_t i = 0; i < n; ++i) problem_.assets[i].weight = weights[i];
    }
    if (correlation_.empty()) return;
    if (n == 1)
      throw UsageError("--correlation is between assets; that of price and variance is --rho");
    problem_.correlation = parse_numbers("--correlation", correlation_, n * n);
    if (length_of(correlation_) > 1) return;
    for (size_t i = 0; i < n; ++i) problem_.correlation[i * n + i] = 1;
  }

  kernels::HestonResult price() {
    if (options_.device == kernels::Device::kCuda) {  // the first call loads the GPU's code
      auto few = problem_;
      few.paths = few.training_paths = std::min<uint64_t>(problem_.paths, 1024);
      kernels::heston(few, options_);
    }
    Progress progress("pricing", problem_.paths);
    problem_.on_paths = [&](uint64_t count) { progress.advance(count); };
    return kernels::heston(problem_, options_);
  }

  std::string title() const {
    return fmt::format("{} {} on {}, {} of {}", problem_.is_american ? "American" : "European",
                       option_, count_of(problem_.assets.size(), "asset"),
                       count_of(problem_.paths, "path"), count_of(problem_.steps, "step"));
  }

  void print_json(const kernels::HestonResult& result) const {
    const kernels::Stats& stats = result.stats;
    Json::Members members = {{"problem", title()},
                             {"device", to_string(options_.device)},
                             {"price", result.price.value},
                             {"stderr", result.price.standard_error},
                             {"modelled", stats.report.has_value()},
                             {"seconds", stats.seconds},
                             {"points", stats.points},
                             {"gflops", stats.flops / stats.seconds / 1e9},
                             {"mpoints_per_second", stats.points / stats.seconds / 1e6}};
    if (const auto& greeks = result.greeks) {
      const size_t n = problem_.assets.size();
      std::vector<Json> gamma(n);
      for (size_t i = 0; i < n; ++i) gamma[i] = json_of(std::span(greeks->gamma).subspan(i * n, n));
      members.emplace_back("greeks", Json::object({{"delta", json_of(greeks->delta)},
                                                   {"gamma", Json::array(gamma)},
                                                   {"vega", json_of(greeks->vega)},
                                                   {"theta", json_of(greeks->theta)},
                                                   {"rho", json_of(greeks->rho)}}));
    }
    if (const std::optional<double> joules = joules_of(stats))
      members.emplace_back("joules", *joules);
    if (stats.report) members.emplace_back("report", Json::from_text(to_json(*stats.report)));
    print(Json::object(members));
  }

  void print_text(const kernels::HestonResult& result) const {
    std::vector<Row> rows = {{"problem", title()},
                             {"device", std::string(to_string(options_.device))}};
    const auto add = [&](const std::string& name, const Estimate& estimate) {
      rows.push_back(
          {name, fmt::format("{:.7g} +- {:.2g}", estimate.value, estimate.standard_error)});
    };
    add("price", result.price);
    if (const auto& greeks = result.greeks) {
      const size_t n = problem_.assets.size();
      const auto of = [&](std::string_view name, size_t i) {
        return n == 1 ? std::string(name) : fmt::format("{}[{}]", name, i);
      };
      for (size_t i = 0; i < n; ++i) add(of("delta", i), greeks->delta[i]);
      for (size_t i = 0; i < n; ++i) add(of("gamma", i), greeks->gamma[i * n + i]);
      for (size_t i = 0; i < n * n; ++i) {
        if (i / n < i % n) add(of(of("cross-gamma", i / n), i % n), greeks->gamma[i]);
      }
      for (size_t i = 0; i < n; ++i) add(of("vega", i), greeks->vega[i]);
      add("theta", greeks->theta);
      add("rho", greeks->rho);
    }
    const kernels::Stats& stats = result.stats;
    rows.push_back({"time", fmt::format("{:.4g} ms ({})", stats.seconds * 1e3,
                                        stats.report ? "modelled" : "measured")});
    rows.push_back({"rate", fmt::format("{:.1f} million path-steps a second",
                                        stats.points / stats.seconds / 1e6)});
    if (const std::optional<double> joules = joules_of(stats))
      rows.push_back({"energy", fmt::format("{:.4g} J (modelled)", *joules)});
    print_table(rows, "ll");
    if (stats.report)
      fmt::print("\nThe pass that prices:\n{}", printable(to_string(*stats.report)));
  }

  AssetOption assets_[7] = {
      {"--spot", &HestonAsset::spot, "The price now; a list makes a basket", "100"},
      {"--v0", &HestonAsset::v0, "The variance now", "0.04"},
      {"--kappa", &HestonAsset::kappa, "How fast the variance reverts", "1.5"},
      {"--theta", &HestonAsset::theta, "The variance that it reverts to", "0.04"},
      {"--xi", &HestonAsset::xi, "The volatility of the variance", "0.5"},
      {"--rho", &HestonAsset::rho, "The correlation of price and variance", "-0.7"},
      {"--dividend", &HestonAsset::dividend, "The continuous yield", "0"}};
  std::string weights_;
  std::string correlation_;
  std::optional<double> strike_;
  std::optional<double> maturity_;
  std::optional<double> rate_;
  std::string option_ = "call";
  std::string exercise_ = "european";
  std::string store_ = "float64";
  OverflowOption overflow_;
  DeviceOptions device_;
  bool json_ = false;

  kernels::HestonProblem problem_;
  kernels::Options options_;
};

}  // namespace

std::unique_ptr<Command> make_heston_command() { return std::make_unique<HestonCommand>(); }

}  // namespace narrowcast::cli
