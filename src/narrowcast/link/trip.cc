#include "narrowcast/link/trip.h"

#include <utility>

#include "narrowcast/link/fields.h"

namespace narrowcast {
namespace {

uint64_t bytes_in_containers(const Message& message) {
  uint64_t bytes = 0;
  link::for_each_array(message, [&](const std::string&, const Message& owner, const Field& field) {
    if (field.is_array()) {
      bytes += owner.size(field) * (field.format.width <= 32 ? 4 : 8);
    } else if (field.is_records()) {
      for (const RecordMember& member : record_members(*field.message)) {
        bytes += owner.size(field) * (member.field->format.width <= 32 ? 4 : 8);
      }
    } else {
      const ArrayRef values = link::ordinary_values(owner, field);
      bytes += values.count() * size_of(values.dtype);
    }
  });
  return bytes;
}

// Returns their bytes.
uint64_t drop_unknown_fields(Message& message) {
  uint64_t bytes = std::exchange(message.unknown_fields, {}).size();
  for (const Field& field : message.layout().fields) {
    if (field.type != FieldType::kMessage || !message.has(field)) continue;
    const std::span<Message> inner = field.is_repeated()
                                         ? message.mutable_messages(field)
                                         : std::span(&message.mutable_message(field), 1);
    for (Message& each : inner) bytes += drop_unknown_fields(each);
  }
  return bytes;
}

}  // namespace

bool Trip::add(const Message& sent, const Message& received, const JobStats& job) {
  stats += job;
  container_bytes += bytes_in_containers(sent);
  ++jobs;
  if (received == sent) return true;
  if (job.bus_bits == 0) return false;
  Message known = sent;
  dropped_bytes += drop_unknown_fields(known);
  return received == known;
}

LoneArray::LoneArray(const PackedArray& values)
    : field_{.name = "values",
             .number = 1,
             .type = FieldType::kArray,
             .label = Label::kRepeated,
             .format = values.format(),
             .encoding = values.encoding()},
      layout_{.name = "Array", .fields = {&field_, 1}, .needs_finish = true},
      message_(layout_) {
  message_.set_array(field_, values);
}

}  // namespace narrowcast
