// How a Message stores a field.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "narrowcast/wire/codec/traits.h"
#include "narrowcast/wire/message.h"

namespace narrowcast::detail {

// An absent field holds std::monostate, and a single number its code.
struct Slot {
  std::variant<std::monostate, uint64_t, std::string, Box<Message>, Box<PackedArray>,
               std::vector<uint8_t>, std::vector<int32_t>, std::vector<uint32_t>,
               std::vector<int64_t>, std::vector<uint64_t>, std::vector<float>, std::vector<double>,
               std::vector<std::string>, std::vector<Message>>
      value;
};

struct DynamicAccess {
  static size_t index_of(const Message& message, const Field& field);

  // Null unless the field holds a T.
  template <class T>
  static const T* find(const Message& message, const Field& field) {
    const size_t index = index_of(message, field);
    return message.slots_.empty() ? nullptr : std::get_if<T>(&message.slots_[index].value);
  }

  // The field's T, made from `arguments` if the field was absent.
  template <class T, class... Arguments>
  static T& engage(Message& message, const Field& field, const Arguments&... arguments) {
    Slot& slot = slot_of(message, field);
    if (T* present = std::get_if<T>(&slot.value)) return *present;
    if (field.oneof >= 0) clear_oneof(message, field.oneof);
    return slot.value.emplace<T>(arguments...);
  }

  static const Slot& slot_of(const Message& message, const Field& field);
  static Slot& slot_of(Message& message, const Field& field);
  static void clear_oneof(Message& message, int oneof);

  // Visits each field with what its slot holds.
  template <class Visit, class M>
  static void for_each(Visit&& visit, M& message) {
    const std::span<const Field> fields = message.layout().fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      if (std::monostate absent; message.slots_.empty()) {
        visit(fields[i], absent);
      } else {
        std::visit([&](auto& held) { visit(fields[i], held); }, message.slots_[i].value);
      }
    }
  }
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
