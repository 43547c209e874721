#include "narrowcast/cli/run/storage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "narrowcast/cli/options.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/loss.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/text/spelling.h"

namespace narrowcast::cli {
namespace {

PackedArray with_scales(const PackedArray& given, const Format& format, Overflow overflow) {
  const DType dtype = natural_dtype(given.format());
  const kernels::Array plain(format_of(dtype), given.shape());
  given.unpack({plain.payload().data(), dtype, given.count()});
  return pack({plain.payload().data(), dtype, given.shape()}, format, {.overflow = overflow});
}

Deviation deviation_of(const PackedView& found, const PackedView& expected) {
  constexpr uint64_t kChunk = 1 << 18;
  Loss loss;
  double peak = 0;
  for (uint64_t first = 0; first < found.count(); first += kChunk) {
    const uint64_t count = std::min(kChunk, found.count() - first);
    const std::vector<double> values = expected.slice(first, count).unpack<double>();
    loss.append(measure_loss(values, found.slice(first, count)));
    for (const double value : values) {
      if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
    }
  }
  if (loss.max_error == 0) return {};
  return {loss.max_error / peak, std::sqrt(loss.noise / loss.signal)};
}

}  // namespace

Storage::Storage(const std::vector<std::string>& choices) {
  for (const std::string& choice : choices) {
    const size_t equals = choice.find('=');
    if (equals == std::string::npos) {
      for_all_ = parse_type(choice);
    } else {
      by_name_[detail::lower_case(choice.substr(0, equals))] =
          parse_type(choice.substr(equals + 1));
    }
  }
}

void Storage::check_names(const std::vector<std::string>& names) const {
  for (const auto& [name, format] : by_name_) {
    if (std::ranges::count(names, name) != 0) continue;
    throw UsageError(
        fmt::format("--store names {}, but this run stores {}", name, fmt::join(names, ", ")));
  }
}

PackedArray Storage::stored(const std::string& name, const PackedArray& given,
                            Overflow overflow) const try {
  const Format format =
      by_name_.contains(name) ? by_name_.at(name) : for_all_.value_or(given.format());
  if (format == given.format()) return given;
  if (format.is_scaled()) return with_scales(given, format, overflow);
  return kernels::Array(given, format, overflow).packed();
} catch (Error& error) {
  if (error.field().empty()) error.in_field(name);
  throw;
}

Format Storage::format_of(const ResultSpec& result) const {
  const auto named = by_name_.find(result.name);
  if (named == by_name_.end())
    return for_all_ && !for_all_->is_scaled() ? *for_all_ : result.format;
  if (!named->second.is_scaled()) return named->second;
  throw UsageError(fmt::format("{} is written, and so cannot have the scales of {}", result.name,
                               describe(named->second)));
}

Deviation compare(const Results& found, const Results& expected) {
  Deviation worst;
  for (const auto& [name, array] : found) {
    const Deviation one = deviation_of(array.as_input(), expected.at(name).as_input());
    worst = {std::max(worst.largest, one.largest), std::max(worst.rms, one.rms)};
  }
  return worst;
}

}  // namespace narrowcast::cli
