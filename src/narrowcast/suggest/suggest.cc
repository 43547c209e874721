// Types are taken from the smallest up. Nearly all fail on one run of values; the first that does
// not is measured on all of them, and if it fails there, the run to blame refutes its like.
#include "narrowcast/suggest/suggest.h"
#include "narrowcast/pack/strided.h"

#include <map>

#include "narrowcast/pack/cpu/shares.h"
#include "narrowcast/suggest/evidence.h"
#include "narrowcast/suggest/ladders.h"

namespace narrowcast {
namespace search {
namespace {

PackedSizes dense_sizes(const Format& format, const ArrayRef& values) {
  return narrowcast::dense_sizes(stored_format(format, values.dtype), values.shape);
}

uint64_t scale_bytes(const PackedSizes& sizes) { return sizes.scales + sizes.offsets; }

// Bits rank types as bytes do, and also tell the widths of a very short array apart.
uint64_t dense_bits(const Format& format, const ArrayRef& values) {
  return values.count() * format.width + 8 * scale_bytes(dense_sizes(format, values));
}

// The lowest rung of a ladder that is not refuted, and what is known of it.
struct Climber {
  static constexpr uint64_t kAtTop = ~uint64_t{0};

  std::span<const Format> rungs;
  uint64_t dense_bits = kAtTop;
  bool is_screened = false;
  std::optional<Outcome> measured;

  const Format& format() const { return rungs.front(); }
};

class Search {
 public:
  Search(const Survey& survey, std::span<const Ladder> ladders, Evidence& evidence)
      : survey_(survey), evidence_(evidence) {
    for (const Ladder& ladder : ladders) climbers_.push_back(climber_on(ladder));
  }

  Suggestion run() {
    while (true) {
      Choice best = narrowest_dense();
      for (Climber& climber : climbers_) try_varints(climber, best);
      Climber& climber = *best.climber;
      if (climber.measured) return suggestion(best);
      climber.measured = evidence_.measure(climber.format(), best.encoding);
      // Varints had only an estimate of their size, so they compete again with the true one.
      if (climber.measured && best.encoding == Encoding::kDense) return suggestion(best);
      if (climber.measured) continue;
      step_up(climber);
      for (Climber& other : climbers_) other.is_screened = false;
    }
  }

 private:
  struct Choice {
    Climber* climber;
    Encoding encoding;
    uint64_t bits;
  };

  Climber climber_on(std::span<const Format> rungs) const {
    return {rungs, rungs.empty() ? Climber::kAtTop : dense_bits(rungs.front(), survey_.values)};
  }

  void step_up(Climber& climber) const { climber = climber_on(climber.rungs.subspan(1)); }

  bool stands(Climber& climber) {
    if (climber.measured || climber.is_screened) return true;
    return climber.is_screened = evidence_.may_admit(climber.format());
  }

  Choice narrowest_dense() {
    while (true) {
      Climber& lowest = *std::ranges::min_element(climbers_, {}, &Climber::dense_bits);
      if (stands(lowest)) return {&lowest, Encoding::kDense, lowest.dense_bits};
      step_up(lowest);
    }
  }

  // Nothing unless they are fewer than `limit`.
  std::optional<uint64_t> varint_bits(const Climber& climber, uint64_t limit) const {
    if (climber.rungs.empty() || climber.format().is_mx()) return std::nullopt;
    const uint64_t scales = scale_bytes(dense_sizes(climber.format(), survey_.values));
    if (8 * (survey_.values.count() + scales) >= limit) return std::nullopt;
    const std::optional<uint64_t> payload =
        climber.measured ? climber.measured->varint_bytes
                         : evidence_.varint_bytes(climber.format(), divide_up(limit, 8) - scales);
    if (!payload || 8 * (*payload + scales) >= limit) return std::nullopt;
    return 8 * (*payload + scales);
  }

  void try_varints(Climber& climber, Choice& best) {
    std::optional<uint64_t> bits = varint_bits(climber, best.bits);
    if (bits && !stands(climber)) {
      do {
        step_up(climber);
      } while (!climber.rungs.empty() && !stands(climber));
      bits = varint_bits(climber, best.bits);
    }
    if (bits) best = {&climber, Encoding::kVarint, *bits};
  }

  Suggestion suggestion(const Choice& choice) const {
    const Climber& climber = *choice.climber;
    PackedSizes sizes = dense_sizes(climber.format(), survey_.values);
    if (choice.encoding == Encoding::kVarint) sizes.payload = climber.measured->varint_bytes;
    return {climber.format(), choice.encoding, sizes, survey_.errors_of(climber.measured->loss)};
  }

  const Survey& survey_;
  Evidence& evidence_;
  std::vector<Climber> climbers_;
};

// A few runs pick each group's best type for each whole number of bits, and the sample rates it.
std::vector<TradeOff> find_trade_offs(const Survey& survey, std::span<const Ladder> ladders,
                                      const Evidence& evidence, Measure measure, double most_bits) {
  constexpr uint64_t kFewRuns = 3;
  // One bit is worth 6 dB, so this is how well a type spends its bits.
  const auto waste = [&](const TradeOff& point) {
    return level_db(point.errors, measure) + 20 * std::log10(2) * point.bits_per_value;
  };
  const auto count = static_cast<double>(survey.values.count());
  std::map<std::pair<TypeGroup, int>, TradeOff> picks;
  for (const Ladder& ladder : ladders) {
    for (const Format& format : ladder) {
      const double bits = static_cast<double>(dense_bits(format, survey.values)) / count;
      if (bits > most_bits) break;
      const std::optional<Errors> errors = evidence.estimate_errors(format, kFewRuns);
      if (!errors) continue;
      const TradeOff point = {format, bits, *errors};
      TradeOff& pick = picks.try_emplace({group_of(format), bits}, point).first->second;
      if (waste(point) < waste(pick)) pick = point;
    }
  }
  std::vector<TradeOff> front;
  for (const auto& [place, pick] : picks) {
    const std::optional<Errors> errors = evidence.estimate_errors(pick.format, kSampleRuns);
    if (!errors || errors->snr_db < 0) continue;  // worse than storing nothing
    const bool is_first = front.empty() || group_of(front.back().format) != place.first;
    if (is_first || level_db(*errors, measure) < level_db(front.back().errors, measure))
      front.push_back({pick.format, pick.bits_per_value, *errors});
  }
  return front;
}

}  // namespace
}  // namespace search

TypeGroup group_of(const Format& format) {
  if (format.is_scaled()) return format.is_mx() ? TypeGroup::kMx : TypeGroup::kScaled;
  if (format.is_linear()) return TypeGroup::kLinear;
  return format.family == Family::kPosit ? TypeGroup::kPosit : TypeGroup::kFloat;
}

Measure measure_of(const Bound& bound) {
  if (bound.max_error) return Measure::kAbsolute;
  return bound.max_relative_error ? Measure::kRelative : Measure::kNoise;
}

double level_db(const Errors& errors, Measure measure) {
  if (measure == Measure::kNoise) return -errors.snr_db;
  return 20 *
         std::log10(measure == Measure::kAbsolute ? errors.max_error : errors.max_relative_error);
}

Suggestion suggest(const ArrayRef& values, const Bound& bound, const SuggestOptions& options) {
  validate(bound);
  if (values.count() == 0) return {format_of(values.dtype)};
  const cpu::FloatMode mode;
  const search::Survey survey(values, options.threads);
  const std::vector<search::Ladder> ladders = search::make_ladders(survey, options.is_from_text);
  search::Evidence evidence(survey, bound, options.threads);
  Suggestion best = search::Search(survey, ladders, evidence).run();
  if (options.with_trade_offs) {
    const double bits =
        8 * static_cast<double>(best.sizes.total()) / static_cast<double>(values.count());
    const double most_bits = std::min<double>(bits + 5, format_of(values.dtype).width);
    best.trade_offs =
        search::find_trade_offs(survey, ladders, evidence, measure_of(bound), most_bits);
  }
  return best;
}

}  // namespace narrowcast
