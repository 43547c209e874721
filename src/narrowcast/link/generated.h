// Gives jobs the messages of generated code, and takes them back.
//
//   const Message output = device.run(filter, input_from(Writer<Tile>{.elevation = heights}));
//   const Slopes slopes = output_as<Slopes>(output);
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "narrowcast/link/input.h"
#include "narrowcast/wire/generated.h"

namespace narrowcast {

// Takes a message or a Writer. The message's own narrow arrays are not copied: those of a Writer
// are borrowed as by Input::set, and packed on their way to the device.
template <Encodable M>
Input input_from(M message) {
  std::vector<std::pair<std::string_view, ArrayRef>> unpacked;
  std::vector<std::pair<std::string_view, PackedArray>> packed;
  std::vector<std::pair<std::string_view, RecordSource>> records;
  const auto take_array = [&]<class Slot>(const Field& field, Slot& slot) {
    if constexpr (std::same_as<Slot, PackedArray>) {
      packed.emplace_back(field.name, std::exchange(slot, {}));
    } else if constexpr (std::same_as<Slot, ArraySource>) {
      if (slot.packed() != nullptr) {
        packed.emplace_back(field.name, PackedArray(*slot.packed(), nullptr));
      } else if (slot.values()->shape != Shape()) {
        unpacked.emplace_back(field.name, *slot.values());
      }
      slot = {};
    } else if constexpr (std::convertible_to<Slot, RecordSource>) {
      records.emplace_back(field.name, std::exchange(slot, {}));
    }
  };
  Traits<M>::for_each(layout_of<M>(), take_array, message);

  Input input(decode(layout_of<M>(), encode(message)));
  for (const auto& [name, values] : unpacked) input.set(name, values);
  for (const auto& [name, array] : packed) input.set(name, array);
  for (const auto& [name, source] : records) input.set_records(name, source);
  return input;
}

// The result shares the narrow arrays that `output` has as its own fields. Throws Error if `output`
// is of another type.
template <Generated M>
  requires detail::KeepsUnknown<M>
M output_as(Message output) {
  const Layout& layout = output.layout();
  if (layout.name != layout_of<M>().name) {
    throw Error("the output is a " + std::string(layout.name) + ", not a " +
                std::string(layout_of<M>().name));
  }
  std::vector<PackedArray> arrays;
  for (const Field& own : layout_of<M>().fields) {
    if (!own.has_pieces()) continue;
    const Field& field = layout.field(own.name);
    if (own.is_records()) detail::check_record_type(*own.message, output.records(field));
    arrays.push_back(own.is_records() ? output.records(field).bits() : output.array(field));
    output.clear(field);
  }

  M message = decode<M>(encode(output));
  auto next = arrays.begin();
  const auto give_array = [&]<class Slot>(const Field& field, Slot& slot) {
    if constexpr (std::same_as<Slot, PackedArray>) {
      slot = *next++;
    } else if constexpr (detail::RecordsSlot<Slot>) {
      slot = Slot(RecordArray(*field.message, *next++));
    }
  };
  Traits<M>::for_each(layout_of<M>(), give_array, message);
  return message;
}

}  // namespace narrowcast
