// Turns the type of an ordinary number, known only at run time, into a constant.
#pragma once

#include <cstdint>

#include "narrowcast/wire/codec/numbers.h"

namespace narrowcast::detail {

// kField stands in for any field whose codes go on the wire alike, and leaves no branch on a type.
template <FieldType kType, class T>
struct Kind {
  using Value = T;
  static constexpr Field kField{.type = kType, .format = format_of(kType)};
  static constexpr bool kHasLongVarints = kType < FieldType::kBool;
};

template <class Use>
NARROWCAST_INLINE auto with_kind(const Field& field, const Use& use) {
  using enum FieldType;
  switch (field.type) {
    case kInt32:
    case kEnum: return use(Kind<kInt32, int32_t>());
    case kUint32: return use(Kind<kUint32, uint32_t>());
    case kInt64:
    case kUint64: return use(Kind<kUint64, uint64_t>());
    case kSint32: return use(Kind<kSint32, int32_t>());
    case kSint64: return use(Kind<kSint64, int64_t>());
    case kBool: return use(Kind<kBool, uint8_t>());
    default:
      return fixed_size(field) == 4 ? use(Kind<kFixed32, uint32_t>())
                                    : use(Kind<kFixed64, uint64_t>());
  }
}

}  // namespace narrowcast::detail
