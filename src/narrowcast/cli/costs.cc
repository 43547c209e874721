#include "narrowcast/cli/costs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "narrowcast/cli/report.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/flushed.h"

namespace narrowcast::cli {
namespace {

double flushed_share(const Loss& loss) {
  return static_cast<double>(loss.flushed) /
         static_cast<double>(std::max<uint64_t>(loss.nonzero, 1));
}

void warn_of_ruin(const Cost& cost) {
  const Loss& loss = cost.loss;
  if (loss.nonzero != 0 && loss.flushed == loss.nonzero) {
    // Each value is its own error.
    warn(fmt::format("{}: {}", cost.name, describe_flushed(cost.format, loss.max_error)));
  } else if (loss.noise > loss.signal && std::isfinite(loss.noise)) {
    warn(fmt::format("{}: in {} the errors are larger than the values; try a scaled type",
                     cost.name, describe(cost.format)));
  }
}

void print_json(const PackSummary& summary, std::FILE* out) {
  std::vector<Json> fields;
  fields.reserve(summary.costs.size());
  for (const auto& [name, format, loss, shape, is_ordinary] : summary.costs) {
    fields.push_back(Json::object({{"name", name},
                                   {"type", describe(format)},
                                   {"count", loss.count},
                                   {"shape", shape ? Json(*shape) : Json()},
                                   {"max_error", loss.max_error},
                                   {"snr_db", loss.signal_to_noise_db()},
                                   {"flushed_share", flushed_share(loss)}}));
  }
  print(Json::object({{"output", summary.output},
                      {"input_bytes", summary.input_bytes},
                      {"output_bytes", summary.output_bytes},
                      {"fields", Json::array(fields)}}),
        out);
}

void print_text(const PackSummary& summary, std::FILE* out) {
  std::vector<Row> rows = {
      {"field", "type", "values", "largest error", "signal to noise", "flushed to zero"}};
  for (const auto& [name, format, loss, shape, is_ordinary] : summary.costs) {
    rows.push_back(
        {name, describe(format), shape ? to_string(*shape) : std::to_string(loss.count),
         fmt::format("{:.3g}", loss.max_error),
         loss.max_error == 0 ? "exact" : fmt::format("{:.1f} dB", loss.signal_to_noise_db()),
         percent(flushed_share(loss))});
  }
  if (!summary.costs.empty()) print_table(rows, "llrrrr", out);
  fmt::print(out, "wrote {}: {}, from {}\n", printable_line(summary.output),
             byte_size(summary.output_bytes), byte_size(summary.input_bytes));
}

}  // namespace

Cost Cost::of(std::string name, const Field& field) {
  return {.name = std::move(name),
          .format = field.format,
          .is_ordinary = field.type != FieldType::kNarrow && !field.is_array()};
}

void report(PackSummary summary, bool as_json, std::FILE* out) {
  std::erase_if(summary.costs,
                [](const Cost& cost) { return cost.is_ordinary && cost.loss.max_error == 0; });
  as_json ? print_json(summary, out) : print_text(summary, out);
  for (const Cost& cost : summary.costs) warn_of_ruin(cost);
}

}  // namespace narrowcast::cli
