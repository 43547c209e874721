#include "narrowcast/wire/in_place.h"

#include "narrowcast/wire/codec/arrays.h"
#include "narrowcast/wire/codec/slot.h"

namespace narrowcast {
namespace {

template <class T>
void unpack_numbers(const Field& field, const Repeated<T>& numbers, const MutableArrayRef& out,
                    const UnpackOptions& options) {
  if (out.count != numbers.size()) detail::throw_wrong_room(&field, numbers.size(), out.count);
  if (out.dtype == dtype_of<T>() && reinterpret_cast<uintptr_t>(out.data) % alignof(T) == 0) {
    return numbers.unpack({static_cast<T*>(out.data), out.count});
  }
  const std::vector<T> values = numbers.unpack();
  const PackedView packed(field.format, out.count, {.payload = std::as_bytes(std::span(values))});
  detail::in_field(field, [&] { packed.unpack(out, options); });
}

}  // namespace

bool can_stay_in_place(const Field& field) {
  return field.is_array() || (field.is_number() && field.is_repeated() &&
                              field.type != FieldType::kBool && !detail::is_closed_enum(field));
}

FoundArray::FoundArray(const Field& field) : field_(&field) {
  if (!can_stay_in_place(field))
    throw Error("this field cannot stay in place").in_field(field.name);
  if (field.is_array()) return;
  detail::with_number_type(field, [&]<class T>(T) {
    if constexpr (sizeof(T) > 1) view_.emplace<Repeated<T>>();
  });
}

Shape FoundArray::shape() const {
  const auto shape_of = []<class View>(const View& view) -> Shape {
    if constexpr (std::same_as<View, ArrayView>) {
      return view.shape();
    } else {
      return view.size();
    }
  };
  return std::visit(shape_of, view_);
}

void FoundArray::unpack(const MutableArrayRef& out, const UnpackOptions& options) const {
  const auto unpack_view = [&]<class View>(const View& view) {
    if constexpr (std::same_as<View, ArrayView>) {
      view.unpack(out, options);
    } else {
      unpack_numbers(*field_, view, out, options);
    }
  };
  std::visit(unpack_view, view_);
}

}  // namespace narrowcast
