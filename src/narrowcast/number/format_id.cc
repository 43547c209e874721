#include "narrowcast/number/format_id.h"

#include <algorithm>

#include "narrowcast/number/named_formats.h"

namespace narrowcast {
namespace {

using namespace detail;

int field(uint32_t id, int shift, int end) {
  return static_cast<int>((id >> shift) & low_mask(end - shift));
}

// A defect or a stray bit is left for the caller to find.
Format element_of(uint32_t id) {
  const int width = field(id, kIdWidthShift, kIdScaleShift) + 1;
  const int parameter = field(id, kIdParameterShift, 32);
  const int family = field(id, 0, kIdWidthShift);
  switch (family) {
    case kIdFloat: {
      const int exponent_bits = field(parameter, 0, kIdSpecialsShift);
      return Format::floating(exponent_bits, width - 1 - exponent_bits,
                              static_cast<Specials>((parameter >> kIdSpecialsShift) & 3));
    }
    case kIdExponent: return Format::e8m0();
    case kIdPosit: return Format::posit(width, parameter);
    default:
      if (parameter == 0) return Format::integer(width, family == kIdSigned);
      return Format::fixed(width, width - static_cast<int>(unzigzag(parameter)),
                           family == kIdSigned);
  }
}

}  // namespace

std::optional<Format> format_from_id(uint32_t id, uint64_t block) {
  const Format element = element_of(id);
  const auto scale = static_cast<Scale>(field(id, kIdScaleShift, kIdOffsetShift));
  const auto scale_type = static_cast<ScaleType>(field(id, kIdScaleTypeShift, kIdParameterShift));

  // MX types and floats other than IEEE's exist only under their names.
  Format format = element;
  const bool is_mx = scale_type == ScaleType::kE8m0;
  if (is_mx || (element.family == Family::kFloat && !element.has_infinity())) {
    const uint32_t wanted = is_mx ? id : format_id(element);
    const auto* named = std::ranges::find(
        kNamedFormats, wanted, [](const NamedFormat& entry) { return format_id(entry.format); });
    if (named == std::end(kNamedFormats)) return std::nullopt;
    format = named->format;
  }
  if (scale != Scale::kNone && scale_type <= ScaleType::kE8m0) {
    format = format.scaled(scale, 1, field(id, kIdOffsetShift, kIdScaleTypeShift) != 0);
    format.scale_type = scale_type;
  }
  if (defect(format) != nullptr || format_id(format) != id) return std::nullopt;
  if (format.is_scaled()) format.block = is_mx && block == 0 ? kMxBlock : block;
  return format;
}

}  // namespace narrowcast
