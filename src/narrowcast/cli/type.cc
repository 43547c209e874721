// ncast type: a type's range, step and layout, and what becomes of values in it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "narrowcast/cli/options.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/schema/json/decimal.h"

namespace narrowcast::cli {
namespace {

// From the most significant bit down.
std::string layout_of(const Format& format) {
  const int whole_bits = format.width - format.fraction_bits;
  const char* sign = format.is_signed ? "two's complement" : "unsigned";
  switch (format.family) {
    case Family::kInteger: return sign;
    case Family::kFixed:
      if (whole_bits < 0 || format.fraction_bits < 0) {
        return fmt::format("{}, times 2^{}", sign, -format.fraction_bits);
      }
      return fmt::format("{}; {} integer bits{}, {} fraction bits", sign, whole_bits,
                         format.is_signed && whole_bits > 0 ? " (sign included)" : "",
                         format.fraction_bits);
    case Family::kFloat:
      return fmt::format("sign, {} exponent bits (bias {}), {} mantissa bits", format.exponent_bits,
                         format.bias(), format.fraction_bits);
    case Family::kExponent: return fmt::format("8 exponent bits (bias {})", format.bias());
    default:
      return fmt::format("sign, regime, {} exponent bits, up to {} fraction bits",
                         format.exponent_bits,
                         std::max(0, format.width - 3 - format.exponent_bits));
  }
}

std::string_view rounding_of(const Format& format) {
  constexpr std::string_view kRoundings[] = {"down",
                                             "towards zero",
                                             "to nearest, ties up",
                                             "to nearest, ties down",
                                             "to nearest, ties towards zero",
                                             "to nearest, ties away from zero",
                                             "to nearest, ties to even"};
  if (format.family == Family::kInteger) return "none: a fraction is an error";
  return kRoundings[format.family == Family::kExponent ? AP_RND : format.rounding];
}

std::string_view specials_of(const Format& format) {
  if (format.family == Family::kPosit) return "NaR";
  if (format.has_infinity()) return "infinity, NaN";
  return format.has_nan() ? "NaN" : "none";
}

// The gap from 1 to the next value, for types whose step grows with the value.
std::optional<double> epsilon_of(const Format& format) {
  const uint64_t one = encode(format, exact(1)).code;
  if (format.is_linear() || one == format.max_code()) return std::nullopt;
  return to_double(decode(format, one + 1)) - 1;
}

struct Outcome {
  std::string text;
  Exact value;
  uint64_t code = 0;
  Exact stored;
  std::optional<Error> refusal;

  double error() const {
    const double distance = conversion_distance(value, stored);
    return to_double(stored) < to_double(value) ? -distance : distance;
  }
};

class TypeCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    return {
        {.names = "TYPE", .target = &type_, .help = "Such as 'ap_fixed<12,4>'", .required = true},
        {"VALUE", &values_, "Numbers to convert; put -- before one such as -inf"},
        overflow_.argument(),
        json_argument(json_),
    };
  }

  void run() override {
    format_ = parse_type(type_);
    const std::vector<Outcome> outcomes = format_.is_mx() ? convert_blocks() : convert_each();
    json_ ? print_json(outcomes) : print_text(outcomes);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].refusal) throw Error(*outcomes[i].refusal).at_index(i);
    }
  }

 private:
  Overflow overflow() const { return overflow_.value().value_or(Overflow::kError); }

  Outcome parse(const std::string& text, const Format& format) const {
    const auto value =
        parse_decimal(text.substr(text.starts_with('+') ? 1 : 0), format, overflow());
    if (!value) throw UsageError(fmt::format("\"{}\" is not a number", text));
    return {text, *value};
  }

  std::vector<Outcome> convert_each() const {
    std::vector<Outcome> outcomes;
    for (const std::string& text : values_) {
      Outcome& outcome = outcomes.emplace_back(parse(text, format_));
      const Encoded encoded = encode(format_, outcome.value, overflow());
      outcome.code = encoded.code;
      outcome.stored = decode(format_, encoded.code);
      if (encoded.fault == Fault::kNone) continue;
      outcome.refusal = conversion_error(encoded.fault, format_, outcome.value);
    }
    return outcomes;
  }

  // Values of an MX type share their scales, so they are converted as one array.
  std::vector<Outcome> convert_blocks() {
    std::vector<Outcome> outcomes;
    std::vector<double> numbers;
    numbers.reserve(values_.size());
    for (const std::string& text : values_) {
      numbers.push_back(to_double(outcomes.emplace_back(parse(text, kFloat64)).value));
    }
    const PackedArray packed = pack(numbers, format_, {.overflow = overflow()});
    for (size_t i = 0; i < outcomes.size(); ++i) {
      outcomes[i].code = packed.code(i);
      outcomes[i].stored = exact(packed[i]);
    }
    for (const std::byte scale : packed.scales()) {
      scales_.push_back(to_double(decode(Format::e8m0(), static_cast<uint64_t>(scale))));
    }
    return outcomes;
  }

  std::string hex(uint64_t code) const {
    return fmt::format("0x{:0{}x}", code, (format_.width + 3) / 4);
  }

  void print_text(const std::vector<Outcome>& outcomes) const {
    const std::optional<double> epsilon = epsilon_of(format_);
    std::vector<Row> facts = {
        {"type", to_string(format_)},
        {"bits", fmt::format("{}: {}", format_.width, layout_of(format_))},
        {"range", describe_range(format_)},
        {"step", epsilon ? fmt::format("{} above 1; the least value is {}", *epsilon,
                                       smallest_step(format_))
                         : fmt::format("{}", smallest_step(format_))},
        {"rounding", std::string(rounding_of(format_))},
    };
    if (!format_.is_linear()) facts.push_back({"specials", std::string(specials_of(format_))});
    if (format_.is_mx()) {
      facts.push_back(
          {"scale", fmt::format("a power of two in 8 bits for each {} values{}{}", kMxBlock,
                                scales_.empty() ? "" : "; here ", fmt::join(scales_, ", "))});
    }
    print_table(facts, "ll");
    if (outcomes.empty()) return;

    std::vector<Row> rows = {{}, {"value", "code", "bits", "decodes to", "error"}};
    for (const Outcome& outcome : outcomes) {
      rows.push_back(outcome.refusal
                         ? Row{outcome.text, "-", "-", "does not fit", "-"}
                         : Row{outcome.text, hex(outcome.code),
                               fmt::format("{:0{}b}", outcome.code, format_.width),
                               to_string(outcome.stored), fmt::format("{:.3g}", outcome.error())});
    }
    print_table(rows, "rrrrr");
  }

  void print_json(const std::vector<Outcome>& outcomes) const {
    std::vector<Json> values;
    values.reserve(outcomes.size());
    for (const Outcome& outcome : outcomes) {
      values.push_back(outcome.refusal ? Json::object({{"value", outcome.text},
                                                       {"refused", outcome.refusal->cause()}})
                                       : Json::object({{"value", outcome.text},
                                                       {"code", outcome.code},
                                                       {"hex", hex(outcome.code)},
                                                       {"decoded", outcome.stored},
                                                       {"error", outcome.error()}}));
    }
    Json::Members report = {{"type", to_string(format_)},
                            {"bits", format_.width},
                            {"layout", layout_of(format_)},
                            {"min", decode(format_, format_.lowest_code())},
                            {"max", decode(format_, format_.max_code())},
                            {"step", smallest_step(format_)},
                            {"epsilon", epsilon_of(format_).value_or(NAN)},
                            {"rounding", rounding_of(format_)},
                            {"has_infinity", format_.has_infinity()},
                            {"has_nan", format_.has_nan()},
                            {"values", Json::array(values)}};
    if (format_.is_mx())
      report.emplace_back("scales", Json::array({scales_.begin(), scales_.end()}));
    print(Json::object(report));
  }

  std::string type_;
  std::vector<std::string> values_;
  OverflowOption overflow_;
  bool json_ = false;

  Format format_;
  std::vector<double> scales_;
};

}  // namespace

std::unique_ptr<Command> make_type_command() { return std::make_unique<TypeCommand>(); }

}  // namespace narrowcast::cli
