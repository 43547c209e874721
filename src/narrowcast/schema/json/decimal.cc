#include "narrowcast/schema/json/decimal.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"

namespace narrowcast {
namespace {

using Uint128 = unsigned __int128;

constexpr int kDoubleDigits = std::numeric_limits<double>::digits;

// digits * 10^exponent: the slow and exact way, for ties and for types wider than a double.
class Decimal {
 public:
  // `text` is a well-formed finite number, whose sign is ignored.
  explicit Decimal(std::string_view text) {
    const size_t mark = std::min(text.find_first_of("eE"), text.size());
    if (mark < text.size()) {
      const std::string_view power = text.substr(mark + (text[mark + 1] == '+' ? 2 : 1));
      int32_t value = power.starts_with('-') ? INT32_MIN : INT32_MAX;  // stays if it is too long
      std::from_chars(power.data(), power.data() + power.size(), value);
      exponent_ = value;
    }
    bool in_fraction = false;
    for (const char c : text.substr(0, mark)) {
      in_fraction = in_fraction || c == '.';
      if (c < '0') continue;
      if (in_fraction) --exponent_;
      if (digits_.size() == kMostDigits) {
        ++exponent_;
        if (c != '0') digits_.back() = '1';
      } else if (c != '0' || !digits_.empty()) {
        digits_ += c;
      }
    }
  }

  bool is_large() const { return whole_digits() > 0; }

  void multiply_by_power_of_two(int power) {
    // Halving is multiplying by 5 and moving the point.
    exponent_ += std::min(power, 0);
    for (int left = std::abs(power); left > 0;) {
      uint64_t factor = 1;
      for (int i = 0; i < 24 && left > 0; ++i, --left) factor *= power > 0 ? 2 : 5;
      multiply(factor);
    }
  }

  // The whole part, with its last bit set if there is a fraction. Nothing if it is far too large.
  std::optional<Uint128> round_to_odd() const {
    if (whole_digits() > 38) return std::nullopt;
    const auto point = static_cast<size_t>(std::max<int64_t>(whole_digits(), 0));
    Uint128 whole = 0;
    for (size_t i = 0; i < point; ++i)
      whole = whole * 10 + (i < digits_.size() ? digits_[i] - '0' : 0);
    return whole | (digits_.find_first_not_of('0', point) != std::string::npos ? 1 : 0);
  }

  std::string text() const {
    std::string text = digits_ + std::string(std::max<int64_t>(exponent_, 0), '0');
    if (exponent_ >= 0) return text;
    text.insert(0, std::max<int64_t>(1 - whole_digits(), 0), '0');
    text.insert(text.size() + exponent_, ".");
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return text;
  }

 private:
  // More than any tie of any type has. Past them, only whether a digit is zero can matter.
  static constexpr size_t kMostDigits = 800;

  int64_t whole_digits() const {
    return digits_.empty() ? 0 : static_cast<int64_t>(digits_.size()) + exponent_;
  }

  void multiply(uint64_t factor) {
    uint64_t carry = 0;
    for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
      carry += factor * static_cast<uint64_t>(*digit - '0');
      *digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    if (carry != 0) digits_.insert(0, std::to_string(carry));
  }

  std::string digits_;
  int64_t exponent_ = 0;
};

template <class T>
std::errc parse_all(std::string_view text, T& value) {
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return end == text.data() + text.size() ? status : std::errc::invalid_argument;
}

bool same_value(const Exact& a, const Exact& b) { return to_double(a) == to_double(b); }

// Whether numbers that are all but `nearest` could convert differently.
bool is_doubtful(const Exact& nearest, const Format& format, Overflow overflow) {
  if (format.is_linear() && format.width > kDoubleDigits) return true;
  const Exact below{(nearest.magnitude << 1) - 1, nearest.exponent - 1, nearest.negative};
  const Exact above{(nearest.magnitude << 1) + 1, nearest.exponent - 1, nearest.negative};
  const Encoded encoded = encode(format, nearest, overflow);
  if (encoded.fault == Fault::kNone && same_value(decode(format, encoded.code), nearest)) {
    return false;
  }
  const Encoded low = encode(format, below, overflow);
  const Encoded high = encode(format, above, overflow);
  return low.code != high.code || low.fault != high.fault;
}

Exact parse_exactly(std::string_view text, const Exact& nearest, const Format& format,
                    Overflow overflow) {
  // Two bits below the last that the type keeps decide every rounding.
  int power = 62 - nearest.log2();
  if (format.is_linear()) power = std::max(power, format.fraction_bits + 2);
  Decimal decimal(text);
  decimal.multiply_by_power_of_two(power);
  const std::optional<Uint128> quarters = decimal.round_to_odd();
  if (!quarters) return nearest;
  if (*quarters <= UINT64_MAX) return {static_cast<uint64_t>(*quarters), -power, nearest.negative};

  // An Exact has no room for those bits beside a code of 63 or 64, so the rounding is done here.
  const Steps last = round_to_steps({static_cast<uint64_t>(*quarters & 7), -2, nearest.negative}, 0,
                                    rounding_in_effect(format, overflow));
  if (last.inexact && format.family == Family::kInteger && overflow == Overflow::kError) {
    throw Error(fmt::format("{:.60} is not a whole number, as {} needs", text, to_string(format)));
  }
  Uint128 steps = (*quarters >> 3 << 1) + last.count;
  if (mode_in_effect(format, overflow) == AP_WRAP) steps &= UINT64_MAX;
  int exponent = 2 - power;
  for (; steps > UINT64_MAX; ++exponent) steps >>= 1;
  return {static_cast<uint64_t>(steps), exponent, nearest.negative};
}

}  // namespace

std::optional<Exact> parse_decimal(std::string_view text, const Format& format, Overflow overflow) {
  const bool negative = text.starts_with('-');
  if (uint64_t whole = 0; parse_all(text.substr(negative ? 1 : 0), whole) == std::errc()) {
    return Exact{whole, 0, negative};
  }
  double value = 0;
  const std::errc status = parse_all(text, value);
  if (status == std::errc::result_out_of_range) {
    // Any value past every type's range, or below every type's step, converts alike.
    return Exact{1, Decimal(text).is_large() ? 2048 : -2048, negative};
  }
  if (status != std::errc()) return std::nullopt;
  const Exact nearest = exact(value);
  if (!std::isfinite(value) || value == 0 || !is_doubtful(nearest, format, overflow))
    return nearest;
  return parse_exactly(text, nearest, format, overflow);
}

std::string to_decimal(const Exact& value, const Format& format) {
  if (format == kFloat32) {
    std::array<char, 24> text;
    const auto single = static_cast<float>(to_double(value));
    return {text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), single)};
  }
  if (!format.is_linear() || format.width <= kDoubleDigits || value.magnitude == 0) {
    return to_string(value);
  }
  Decimal decimal(std::to_string(value.magnitude));
  decimal.multiply_by_power_of_two(value.exponent);
  return (value.negative ? "-" : "") + decimal.text();
}

double conversion_distance(const Exact& value, const Exact& stored) {
  if (value.kind != stored.kind) return std::numeric_limits<double>::infinity();
  if (value.kind != Exact::Kind::kFinite) return 0;
  const auto wide = [](const Exact& x) {
    const long double steps = static_cast<long double>(x.magnitude) * (x.negative ? -1 : 1);
    return x.exponent == 0 ? steps : std::ldexp(steps, x.exponent);
  };
  return static_cast<double>(std::abs(wide(value) - wide(stored)));
}

}  // namespace narrowcast
