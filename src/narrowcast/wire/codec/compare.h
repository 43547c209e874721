// Equality of slots: numbers by their bits, so that a message with a NaN equals its copy.
#pragma once

#include <algorithm>

#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/numbers.h"

namespace narrowcast::detail {

template <class Slot>
bool same(const Slot& a, const Slot& b) {
  if constexpr (NumberSlot<Slot>) {
    return to_code(a) == to_code(b);
  } else if constexpr (OptionalSlot<Slot>) {
    return a.has_value() == b.has_value() && (!a.has_value() || same(*a, *b));
  } else if constexpr (ListSlot<Slot>) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), same<typename Slot::value_type>);
  } else if constexpr (MapSlot<Slot>) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
      return x.first == y.first && same(x.second, y.second);
    });
  } else if constexpr (std::same_as<Slot, PackedArray>) {
    return (is_absent(a.shape()) && is_absent(b.shape())) || a.view() == b.view();
  } else {
    return a == b;
  }
}

}  // namespace narrowcast::detail
