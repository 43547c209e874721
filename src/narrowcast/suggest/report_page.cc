#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/number/printable.h"
#include "narrowcast/number/text.h"
#include "narrowcast/suggest/proposal.h"

namespace narrowcast {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --dim: #59636e; --rule: #dde1e6;
  --g0: #0072b2; --g1: #d55e00; --g2: #b0569a; --g3: #a67c00; --g4: #009e73 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14181d; --ink: #e6edf3; --dim: #9aa5b1; --rule: #2f3741;
    --g0: #56b4e9; --g1: #ff8c42; --g2: #e39ad0; --g3: #f0d442; --g4: #2fcf9f } }
body { margin: 2rem auto; padding: 0 1rem; max-width: 96rem; background: var(--paper);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif }
h1, h3, .name { overflow-wrap: anywhere; unicode-bidi: isolate }
h1 { font-size: 1.5rem } h2 { margin-top: 2rem } h3 { font-size: 1em; margin: 0 }
a { color: inherit } p, figcaption, th { color: var(--dim) } b { color: var(--ink) }
table { border-collapse: collapse; width: 100%; font-size: 13px;
  font-variant-numeric: tabular-nums }
th, td { padding: .2rem .5rem; border-bottom: 1px solid var(--rule); text-align: left }
th, .legend { position: sticky; top: 0; background: var(--paper) }
.number { text-align: right } td.number, .source { white-space: nowrap }
.name { width: max-content; max-width: min(24rem, 30vw) }
.bar { display: flex; width: 9rem; height: .7rem } .bar i { flex: none }
.codes { background: var(--g0) } .scales { background: var(--g1) } .saved { background: var(--rule) }
.legend { padding: .4rem 0; margin: 0 } .legend span { margin-right: 1.2rem; white-space: nowrap }
.legend i { display: inline-block; width: .8rem; height: .8rem; margin-right: .35rem }
.charts { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)) }
figure { margin: 0; display: flex; flex-direction: column; justify-content: space-between;
  scroll-margin-top: 3rem }
figure:target { outline: 2px solid var(--ink); outline-offset: .4rem }
svg { font-size: 10px; fill: var(--dim) } svg line { stroke: var(--rule) }
svg g { fill: currentColor } polyline { fill: none; stroke: currentColor; stroke-width: 1.3 }
svg .bound { stroke: var(--ink); stroke-dasharray: 4 3 }
svg .chosen { fill: transparent; stroke: var(--ink); stroke-width: 2 }
</style>
)";

constexpr const char* kGroupNames[kTypeGroupCount] = {"integer and fixed point", "floating point",
                                                      "posit", "MX", "scaled"};

std::string grouped(uint64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

double percent_of(uint64_t part, uint64_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

std::string error_text(const Errors& errors, Measure measure) {
  if (errors.max_error == 0) return "exact";
  if (measure == Measure::kNoise) return fmt::format("{:.1f} dB", errors.snr_db);
  return fmt::format("{:.3g}",
                     measure == Measure::kAbsolute ? errors.max_error : errors.max_relative_error);
}

// One field's error against its bits. Exact types lie on a line of their own at the bottom.
class Chart {
 public:
  Chart(const ProposedField& field, Measure measure) : field_(field), measure_(measure) {
    const Bound& bound = field.bound;
    if (!bound.is_lossless()) {
      bound_level_ = level_db({bound.max_error.value_or(0), bound.max_relative_error.value_or(0),
                               bound.min_snr_db.value_or(0)},
                              measure);
    }
    include(field.bits_per_value(), level_db(field.suggestion.errors, measure));
    include(0, bound_level_);
    for (const TradeOff& point : field.suggestion.trade_offs)
      include(point.bits_per_value, level_db(point.errors, measure));
    if (high_ < low_) low_ = high_ = 0;
    level_step_ = 20 * std::ceil(std::max(high_ - low_, 1.0) / 100);
    low_ = std::floor(low_ / level_step_) * level_step_;
    high_ = std::max(std::ceil(high_ / level_step_) * level_step_, low_ + level_step_);
  }

  std::string svg() const {
    std::string svg = R"(<svg viewBox="0 0 320 200" role="img" aria-label="Error against bits">)";
    svg += axes();
    if (std::isfinite(bound_level_)) svg += rule(bound_level_, " class=\"bound\"");
    for (int group = 0; group < kTypeGroupCount; ++group) svg += curve(group);
    const Errors& errors = field_.suggestion.errors;
    return svg + dot(field_.describe_type(), field_.bits_per_value(), errors, true) + "</svg>";
  }

 private:
  static constexpr double kLeft = 44, kRight = 310, kTop = 10, kBottom = 152, kExact = 170;

  void include(double bits, double level) {
    most_bits_ = std::max(most_bits_, std::ceil(bits));
    if (!std::isfinite(level)) return;
    low_ = std::min(low_, level);
    high_ = std::max(high_, level);
  }

  double x(double bits) const { return kLeft + (kRight - kLeft) * bits / most_bits_; }
  double y(double level) const {
    if (std::isinf(level)) return level < 0 ? kExact : kTop;
    return kTop + (kBottom - kTop) * (high_ - level) / (high_ - low_);
  }

  std::string rule(double level, std::string_view attributes = "") const {
    return fmt::format(R"(<line x1="{}" x2="{}" y1="{:.1f}" y2="{:.1f}"{}/>)", kLeft, kRight,
                       y(level), y(level), attributes);
  }

  static std::string label(double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       text);
  }

  std::string axes() const {
    std::string svg = rule(-INFINITY) + label(kLeft - 5, kExact + 3, "end", "exact");
    for (double level = low_; level <= high_; level += level_step_) {
      const std::string text = measure_ == Measure::kNoise
                                   ? fmt::format("{} dB", std::lround(-level))
                                   : fmt::format("1e{}", std::lround(level / 20));
      svg += rule(level) + label(kLeft - 5, y(level) + 3, "end", text);
    }
    const int step = most_bits_ <= 8 ? 1 : most_bits_ <= 16 ? 2 : most_bits_ <= 32 ? 4 : 8;
    for (int bits = 0; bits <= most_bits_; bits += step)
      svg += label(x(bits), kExact + 16, "middle", std::to_string(bits));
    return svg + label((kLeft + kRight) / 2, kExact + 28, "middle", "bits per value");
  }

  std::string dot(const std::string& type, double bits, const Errors& errors,
                  bool is_chosen) const {
    return fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" {}><title>{}: {:.2f} bits, {}</title></circle>)",
        x(bits), y(level_db(errors, measure_)), is_chosen ? R"(r="5" class="chosen")" : R"(r="2")",
        markup_text(type), bits, error_text(errors, measure_));
  }

  std::string curve(int group) const {
    std::string points, dots;
    for (const auto& [format, bits, errors] : field_.suggestion.trade_offs) {
      if (group_of(format) != static_cast<TypeGroup>(group)) continue;
      points += fmt::format("{:.1f},{:.1f} ", x(bits), y(level_db(errors, measure_)));
      dots += dot(describe(format), bits, errors, false);
    }
    return fmt::format(R"svg(<g style="color:var(--g{})"><polyline points="{}"/>{}</g>)svg", group,
                       points, dots);
  }

  const ProposedField& field_;
  Measure measure_;
  double bound_level_ = -INFINITY;
  double most_bits_ = 1;
  double low_ = INFINITY;
  double high_ = -INFINITY;
  double level_step_ = 0;
};

bool has_chart(const ProposedField& field) { return !field.suggestion.trade_offs.empty(); }

std::string bar(const ProposedField& field, uint64_t full_bytes) {
  const uint64_t codes = field.suggestion.sizes.payload;
  const uint64_t saved = std::max(field.source_bytes, field.size_bytes()) - field.size_bytes();
  const auto part = [&](const char* kind, uint64_t bytes) {
    return fmt::format(R"(<i class="{0}" style="width:{1:.2f}%" title="{0}: {2} bytes"></i>)", kind,
                       percent_of(bytes, full_bytes), grouped(bytes));
  };
  return "<div class=\"bar\">" + part("codes", codes) + part("scales", field.size_bytes() - codes) +
         part("saved", saved) + "</div>";
}

using Fields = std::vector<const ProposedField*>;

std::string byte_table(const Fields& fields, uint64_t total_bytes) {
  uint64_t full_bytes = 0;
  for (const ProposedField* field : fields)
    full_bytes = std::max({full_bytes, field->source_bytes, field->size_bytes()});
  std::string html = R"(<h2 id="bytes">Where the bytes go</h2>
<p class="legend" style="position:static"><span><i class="codes"></i>codes</span>
<span><i class="scales"></i>scales and offsets</span> <span><i class="saved"></i>saved</span></p>
<table><tr><th>field<th>source<th>type<th class="number">bits per value
<th class="number">largest error<th class="number">signal to noise<th class="number">bytes
<th class="number">share<th>
)";
  for (size_t i = 0; i < fields.size(); ++i) {
    const ProposedField& field = *fields[i];
    const Errors& errors = field.suggestion.errors;
    std::string name = markup_text(field.name);
    if (has_chart(field)) name = fmt::format(R"(<a href="#field{}">{}</a>)", i, name);
    html += fmt::format(R"(<tr><td><div class="name">{}</div><td class="source">{}, {}<td>{})",
                        name, markup_text(field.source_type), to_string(field.shape),
                        markup_text(field.describe_type()));
    for (const std::string& cell :
         {fmt::format("{:.2f}", field.bits_per_value()), fmt::format("{:.3g}", errors.max_error),
          error_text(errors, Measure::kNoise), grouped(field.size_bytes()),
          fmt::format("{:.1f}%", percent_of(field.size_bytes(), total_bytes))}) {
      html += "<td class=\"number\">" + cell;
    }
    html += "<td>" + bar(field, full_bytes) + "\n";
  }
  return html + "</table>\n";
}

std::string charts(const Fields& fields, const Bound& bound) {
  constexpr const char* kMeasureNames[] = {"largest error", "largest relative error",
                                           "signal to noise"};
  std::string html = fmt::format(
      "<h2 id=\"charts\">Bits against error</h2>\n<p>Each line joins the best dense types of one "
      "kind, by their {} as estimated from a sample. The ring is the choice, measured on all "
      "values.{} Point at a dot for its type.</p>\n<section><p class=\"legend\">",
      kMeasureNames[static_cast<int>(measure_of(bound))],
      bound.is_lossless() ? "" : " The dashed line is the bound.");
  for (int group = 0; group < kTypeGroupCount; ++group) {
    html += fmt::format("<span><i style=\"background:var(--g{})\"></i>{}</span> ", group,
                        kGroupNames[group]);
  }
  html += "</p>\n<div class=\"charts\">\n";
  for (size_t i = 0; i < fields.size(); ++i) {
    const ProposedField& field = *fields[i];
    if (!has_chart(field)) continue;
    html += fmt::format("<figure id=\"field{}\"><figcaption><h3><b>{}</b></h3>{}</figcaption>{}", i,
                        markup_text(field.name), markup_text(field.describe_type()),
                        Chart(field, measure_of(field.bound)).svg());
    html += "</figure>\n";
  }
  return html + "</div></section>\n";
}

}  // namespace

std::string report_page(const Proposal& proposal, std::string_view title) {
  Fields fields;
  for (const ProposedField& field : proposal.fields) fields.push_back(&field);
  std::ranges::stable_sort(fields, std::greater(), &ProposedField::size_bytes);
  const uint64_t bytes = proposal.size_bytes();
  return std::string(kHead) +
         fmt::format(
             "<title>Types for {0}</title>\n<h1>Types for {0}</h1>\n<p><b>{1} bytes</b> from {2} "
             "({3:.1f}%); {4}. The largest fields come first.\n<a href=\"#charts\">Go to the "
             "charts</a>.</p>\n",
             markup_text(title), grouped(bytes), grouped(proposal.source_bytes()),
             percent_of(bytes, proposal.source_bytes()), describe(proposal.bound)) +
         byte_table(fields, bytes) + charts(fields, proposal.bound) + "</html>\n";
}

}  // namespace narrowcast
