// A dense record to and from a Message.
#include <fmt/format.h>

#include "narrowcast/wire/codec/slot.h"

namespace narrowcast {
namespace {

using namespace detail;

void get(Message& record, RecordPlace& place) {
  for (const Field& field : record.layout().fields) {
    if (field.is_number()) {
      // Not set_code: a record keeps a number that its closed enum does not name.
      DynamicAccess::engage<Number>(record, field) =
          number_of(field, load_bits(place.payload, place.bit, field.format.width));
      place.bit += field.format.width;
    } else {
      get(record.mutable_message(field), place);
    }
  }
}

void put(const Message& record, BitWriter& out) {
  if (!record.unknown_fields.empty()) throw_unknown_in_record();
  for (const Field& field : record.layout().fields) {
    if (field.label == Label::kRequired && !record.has(field)) throw_missing(field);
    if (field.is_number()) {
      out.put(record.code(field), field.format.width);
    } else if (const Message* nested = record.message(field)) {
      put(*nested, out);
    } else {
      put(Message(*field.message), out);
    }
  }
}

void write_messages(const void* messages, uint64_t first, uint64_t count, std::byte* out) {
  write_each(first, count, out, [&](uint64_t index, BitWriter& bits) {
    put(static_cast<const Message*>(messages)[index], bits);
  });
}

}  // namespace

Message record_at(const RecordArray& records, uint64_t index) {
  RecordPlace place = records.locate(index);
  Message record(*records.layout());
  get(record, place);
  return record;
}

RecordArray pack_records(const Layout& record, std::span<const Message> messages,
                         const Shape& shape) {
  for (const Message& message : messages) {
    if (&message.layout() == &record) continue;
    throw Error(fmt::format("this {} is not of the Layout that was given for {}",
                            message.layout().name, record.name))
        .at_index(&message - messages.data());
  }
  return pack_records(record,
                      RecordSource(messages.data(), messages.size(), shape, write_messages));
}

}  // namespace narrowcast
