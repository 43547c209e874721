// How a Message stores a field.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "narrowcast/wire/codec/numbers.h"
#include "narrowcast/wire/message.h"

namespace narrowcast::detail {

// An absent field holds std::monostate. After the fields' slots comes one for each oneof, whose
// Number's code is the index of the member that was last set.
struct Slot {
  std::variant<std::monostate, Number, std::string, Box<Message>, Box<PackedArray>,
               std::vector<uint8_t>, std::vector<int32_t>, std::vector<uint32_t>,
               std::vector<int64_t>, std::vector<uint64_t>, std::vector<float>, std::vector<double>,
               std::vector<std::string>, std::vector<Message>>
      value;
};

// As std::visit, but inlined, so that the visitor's state can stay in registers.
template <size_t kIndex, class Visit, class Variant>
NARROWCAST_INLINE void visit_held(Visit& visit, const Field& field, Variant& value) {
  if (value.index() == kIndex) {
    visit(field, *std::get_if<kIndex>(&value));
  } else if constexpr (kIndex + 1 < std::variant_size_v<Variant>) {
    visit_held<kIndex + 1>(visit, field, value);
  }
}

struct DynamicAccess {
  static size_t index_of(const Message& message, const Field& field) {
    const std::span<const Field> fields = message.layout().fields;
    const size_t offset =
        reinterpret_cast<uintptr_t>(&field) - reinterpret_cast<uintptr_t>(fields.data());
    return offset < fields.size_bytes() ? offset / sizeof(Field) : index_of_copy(message, field);
  }

  // Null unless the field holds a T.
  template <class T>
  static const T* find(const Message& message, const Field& field) {
    const size_t index = index_of(message, field);
    return message.slots_.empty() ? nullptr : std::get_if<T>(&message.slots_[index].value);
  }

  // The field's T, which is empty if the field was absent.
  template <class T>
  static T& engage(Message& message, const Field& field) {
    return engage<T>(message, field, slot_of(message, field));
  }
  template <class T>
  NARROWCAST_INLINE static T& engage(Message& message, const Field& field, Slot& slot) {
    if (T* present = std::get_if<T>(&slot.value)) return *present;
    if (field.oneof >= 0) choose(message, field);
    return slot.value.emplace<T>();
  }

  static const Slot& slot_of(const Message& message, const Field& field);
  static Slot& slot_of(Message& message, const Field& field) {
    const size_t index = index_of(message, field);
    return slots_of(message)[index];
  }
  static bool has_slots(const Message& message) { return !message.slots_.empty(); }
  static Slot* slots_of(Message& message) {
    if (message.slots_.empty()) add_slots(message);
    return message.slots_.data();
  }

  // Null if none of the oneof's members is set.
  static const Field* chosen(const Message& message, int oneof);

  // Visits each field with what its slot holds.
  template <class Visit, class M>
  NARROWCAST_INLINE static void for_each(Visit&& visit, M& message) {
    const std::span<const Field> fields = message.layout().fields;
    if (message.slots_.empty()) {
      for (std::monostate absent; const Field& field : fields) visit(field, absent);
      return;
    }
    for (auto* slot = message.slots_.data(); const Field& field : fields) {
      // The commonest two are spared an indirect jump.
      auto& value = slot++->value;
      if (auto* number = std::get_if<Number>(&value); __builtin_expect(number != nullptr, 1)) {
        visit(field, *number);
      } else if (auto* absent = std::get_if<std::monostate>(&value)) {
        visit(field, *absent);
      } else {
        visit_held<2>(visit, field, value);
      }
    }
  }

 private:
  static size_t index_of_copy(const Message& message, const Field& field);
  static void add_slots(Message& message);
  static void choose(Message& message, const Field& member);
};

// Calls `use` with a value of the type that holds one of a field's repeated numbers.
template <class Use>
auto with_number_type(const Field& field, const Use& use) {
  const Format& format = field.format;
  if (format.family == Family::kFloat) return format.width == 32 ? use(float{}) : use(double{});
  if (format.width == 64) return format.is_signed ? use(int64_t{}) : use(uint64_t{});
  if (format.width == 32) return format.is_signed ? use(int32_t{}) : use(uint32_t{});
  return use(uint8_t{});
}

}  // namespace narrowcast::detail
