#include "narrowcast/cli/run/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "narrowcast/cli/report.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/simd_target.h"

namespace narrowcast::cli {
namespace {

using kernels::Device;

// What `amount` comes to in a second, in `unit`s.
double rate(const RunSummary& summary, double amount, double unit) {
  return amount == 0 ? 0 : amount / summary.outcome.stats.seconds / unit;
}

double share_of_limit(const RunSummary& summary) {
  const kernels::Stats& stats = summary.outcome.stats;
  if (summary.device == Device::kFlow) return stats.report ? stats.report->share_of_peak() : 0;
  return rate(summary, stats.least_bytes, summary.copy_bytes_per_second);
}

Json json_of(const RunSummary& summary) {
  const kernels::Stats& stats = summary.outcome.stats;
  const bool is_modelled = summary.device == Device::kFlow;
  Json::Members stored;
  for (const auto& [name, format] : summary.stored) stored.emplace_back(name, to_string(format));
  Json::Members members = {
      {"problem", summary.problem},
      {"device", to_string(summary.device)},
      {"ranks", summary.ranks},
      {"threads", summary.threads},
      {"store", Json::object(stored)},
      {"compute", to_string(stats.compute)},
      {"modelled", is_modelled},
      {"timed_runs", summary.timed_runs},
      {"seconds", stats.seconds},
      {"copy_seconds", stats.copy_seconds},
      {"points", stats.points},
      {"flops", stats.flops},
      {"least_bytes", stats.least_bytes},
      {"gflops", rate(summary, stats.flops, 1e9)},
      {"mpoints_per_second", rate(summary, stats.points, 1e6)},
      {"gbytes_per_second", rate(summary, stats.least_bytes, 1e9)},
      {"copy_gbytes_per_second", is_modelled ? Json() : summary.copy_bytes_per_second / 1e9},
      {"share_of_limit", share_of_limit(summary)},
      {"error", summary.deviation.value_or(Deviation()).largest},
      {"rms_error", summary.deviation.value_or(Deviation()).rms}};
  for (const auto& [name, value] : summary.outcome.findings) members.emplace_back(name, value);
  if (stats.report) members.emplace_back("report", Json::from_text(to_json(*stats.report)));
  return Json::object(members);
}

std::string device_of(const RunSummary& summary) {
  std::string text(to_string(summary.device));
  if (summary.device == Device::kCpu)
    text += fmt::format(" ({}, {})", count_of(summary.threads, "thread"), simd_target());
  return summary.ranks == 1 ? text : fmt::format("{} ranks, each on {}", summary.ranks, text);
}

std::vector<Row> rows_of(const RunSummary& summary) {
  const kernels::Stats& stats = summary.outcome.stats;
  const bool is_modelled = summary.device == Device::kFlow;
  std::vector<std::string> stored;
  stored.reserve(summary.stored.size());
  for (const auto& [name, format] : summary.stored) stored.push_back(name + " " + describe(format));
  const std::string source =
      is_modelled ? "modelled"
      : summary.timed_runs == 1
          ? "measured"
          : fmt::format("measured; the median of {} runs", summary.timed_runs);
  std::vector<Row> rows = {
      {"problem", summary.problem},
      {"device", device_of(summary)},
      {"store", fmt::to_string(fmt::join(stored, ", "))},
      {"compute", std::string(to_string(stats.compute))},
      {"time", fmt::format("{:.3f} ms ({})", stats.seconds * 1e3, source)},
      {"rate", fmt::format("{:.2f} GFLOP/s, {:.1f} Mpoint/s, {:.2f} GB/s of least bytes",
                           rate(summary, stats.flops, 1e9), rate(summary, stats.points, 1e6),
                           rate(summary, stats.least_bytes, 1e9))},
      {"limit", is_modelled ? percent(share_of_limit(summary)) + " of the design's peak (modelled)"
                            : fmt::format("{:.1f}% of a copy at {:.2f} GB/s (measured now)",
                                          100 * share_of_limit(summary),
                                          summary.copy_bytes_per_second / 1e9)}};
  if (stats.copy_seconds > 0) {
    rows.push_back({"copies", fmt::format("{:.3f} ms more, to and from the device",
                                          stats.copy_seconds * 1e3)});
  }
  rows.push_back(
      {"error",
       summary.deviation
           ? fmt::format("{:.2e} of the largest result, and {:.2e} RMS, against full precision",
                         summary.deviation->largest, summary.deviation->rms)
           : "none: this is full precision"});
  for (auto [name, value] : summary.outcome.findings) {
    std::ranges::replace(name, '_', ' ');
    rows.push_back({name, fmt::format("{:.6g}", value)});
  }
  return rows;
}

}  // namespace

void print_summary(const RunSummary& summary, bool as_json, std::FILE* out) {
  if (as_json) return print(json_of(summary), out);
  print_table(rows_of(summary), "ll", out);
  if (const auto& report = summary.outcome.stats.report)
    fmt::print(out, "\n{}", printable(to_string(*report)));
}

}  // namespace narrowcast::cli
