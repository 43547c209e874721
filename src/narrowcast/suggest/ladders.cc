#include "narrowcast/suggest/ladders.h"

#include <optional>

#include "narrowcast/number/named_formats.h"

namespace narrowcast::search {
namespace {

constexpr int kDoubleDigits = 53;
constexpr uint64_t kShortestBlock = 8;
// A scale brings a block near 1, so its elements have no use for a wider range than these give.
constexpr int kMostScaledFloatExponentBits = 6;
constexpr int kMostScaledPositExponentBits = 3;

bool holds(const Format& format, const Exact& value) {
  return encode(format, value).fault == Fault::kNone;
}

bool holds_all(const Format& format, const Survey& survey) {
  return holds(format, survey.low) && holds(format, survey.high) &&
         (!survey.all.has_nan || format.has_nan()) &&
         (!survey.all.has_infinity || format.has_infinity());
}

// Such values would come back as doubles, and so be rounded again.
bool outgrows_source_and_double(const Format& format, const Survey& survey) {
  const Exact high = decode(format, encode(format, survey.high).code);
  return format.width > kDoubleDigits && !holds(format_of(survey.values.dtype), high);
}

std::optional<Format> narrowest_fixed(int fraction_bits, const Survey& survey) {
  for (int width = 1; width <= 64; ++width) {
    for (const bool is_signed : {false, true}) {
      const Format format = Format::fixed(width, width - fraction_bits, is_signed, AP_RND_CONV);
      if (defect(format) != nullptr || !holds_all(format, survey)) continue;
      return outgrows_source_and_double(format, survey) ? std::nullopt : std::optional(format);
    }
  }
  return std::nullopt;
}

// A rung for each step, from one that leaves nothing of the values.
Ladder linear_ladder(const Survey& survey, bool is_from_text) {
  if (survey.all.peak() == 0) return {Format::integer(1, false)};
  const bool has_integers = format_of(survey.values.dtype).is_linear();
  const int coarsest = -std::ilogb(survey.all.peak()) - 2;
  const int finest = has_integers ? 0 : coarsest + 66;
  Ladder ladder;
  for (int fraction_bits = coarsest; fraction_bits <= finest; ++fraction_bits) {
    const std::optional<Format> fixed = narrowest_fixed(fraction_bits, survey);
    if (!fixed) continue;
    // Such a type would round the digits, which are not quite the values that are judged here.
    if (is_from_text && !has_integers && fixed->width > kDoubleDigits) break;
    // Of two steps in one width, the coarser can win only by shorter varints.
    while (!ladder.empty() && ladder.back().width == fixed->width && fixed->width <= 8) {
      ladder.pop_back();
    }
    if (fraction_bits == 0) ladder.push_back(Format::integer(fixed->width, fixed->is_signed));
    if (fraction_bits != 0 || !has_integers) ladder.push_back(*fixed);
  }
  return ladder;
}

template <class Make>
Ladder ladder_of(int first, int last, const Make& make) {
  Ladder ladder;
  for (int i = first; i <= last; ++i) ladder.push_back(make(i));
  return ladder;
}

std::vector<Ladder> floating_ladders(int float_exponent_bits, int posit_exponent_bits) {
  std::vector<Ladder> ladders;
  for (const auto& [name, format] : kNamedFormats) {
    const bool is_floatx = format.has_infinity();
    if (!format.is_linear() && !format.is_scaled() && !is_floatx) ladders.push_back({format});
  }
  // Of two floats that tie, the one with more range is the safer for other data.
  for (int e = float_exponent_bits; e >= 2; --e) {
    ladders.push_back(ladder_of(1, 52, [&](int m) { return Format::floating(e, m); }));
  }
  for (int es = 0; es <= posit_exponent_bits; ++es) {
    ladders.push_back(ladder_of(2, 32, [&](int n) { return Format::posit(n, es); }));
  }
  return ladders;
}

void add_scaled_ladders(const Survey& survey, std::vector<Ladder>& ladders) {
  std::vector<Ladder> elements =
      floating_ladders(kMostScaledFloatExponentBits, kMostScaledPositExponentBits);
  for (const bool is_signed : {true, false}) {
    elements.insert(elements.begin(),
                    ladder_of(1, 64, [&](int width) { return Format::integer(width, is_signed); }));
  }
  const auto add = [&](Scale scale, uint64_t block) {
    for (const bool has_offset : {false, true}) {
      for (Ladder ladder : elements) {
        if (!has_offset && !ladder[0].is_signed && survey.all.low < 0) continue;
        for (Format& format : ladder) format = format.scaled(scale, block, has_offset);
        if (defect(ladder[0]) == nullptr) ladders.push_back(std::move(ladder));
      }
    }
  };
  const uint64_t row = survey.values.shape.row_length();
  add(Scale::kArray, 0);
  if (row != survey.values.count()) add(Scale::kRow, 0);
  for (uint64_t block = kLongRow; block >= kShortestBlock; block /= 2) {
    if (block < row) add(Scale::kBlock, block);
  }
}

}  // namespace

std::vector<Ladder> make_ladders(const Survey& survey, bool is_from_text) {
  std::vector<Ladder> ladders = floating_ladders(kFloat64.exponent_bits, kMaxPositExponentBits);
  for (Ladder& ladder : ladders) {
    std::erase_if(ladder, [&](const Format& format) { return !holds_all(format, survey); });
  }
  if (!survey.all.has_nan && !survey.all.has_infinity) {
    ladders.insert(ladders.begin(), linear_ladder(survey, is_from_text));
    for (const auto& [name, format] : kNamedFormats) {
      if (format.is_mx()) ladders.push_back({format});
    }
    add_scaled_ladders(survey, ladders);
  }
  std::erase_if(ladders, [](const Ladder& ladder) { return ladder.empty(); });
  return ladders;
}

}  // namespace narrowcast::search
