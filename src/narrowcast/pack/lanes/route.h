// Route: how values get from one format to another, decided once per array and alike on every
// device.
//
//   codes of `from` -> decoder -> carrier -> [scaling] -> encoder -> codes of `to`
//
// The carrier is a 32- or 64-bit integer or float that holds each value exactly. An ordinary array
// is a dense array of its dtype's format, so packing and unpacking are the same journey.
#pragma once

#include <cstdint>

#include "narrowcast/number/convert.h"
#include "narrowcast/number/dtype.h"

namespace narrowcast {

// The classes of encode-inl.h and decode-inl.h. kNone: that end is the carrier itself.
enum class Converter : uint8_t { kNone, kInteger, kFixed, kFloat, kExponent, kPosit };

struct Route {
  Format from;
  Format to;  // at most one of the two is scaled
  Overflow overflow = Overflow::kError;
  DType carrier = DType::kFloat32;
  Converter decoder = Converter::kNone;
  Converter encoder = Converter::kNone;

  NARROWCAST_HD constexpr bool is_wide() const { return size_of(carrier) == 8; }
  NARROWCAST_HD constexpr bool is_scaled() const { return from.is_scaled() || to.is_scaled(); }
};

// `stored` is a result of stored_format(). A scaled route clamps, whatever `overflow` and the
// type's own mode say, since its scales make every value fit but for rounding.
Route pack_route(DType source, const Format& stored, Overflow overflow);
Route unpack_route(const Format& stored, DType destination, Overflow overflow);

// Whether 32-bit lanes can encode floats into `format`.
bool encodes_from_float32(const Format& format, Overflow overflow);

}  // namespace narrowcast
