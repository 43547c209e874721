#include "narrowcast/wire/record.h"

#include <fmt/format.h>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/codec/cursor.h"
#include "narrowcast/wire/occurrences.h"

namespace narrowcast {
namespace detail {
namespace {

constexpr size_t kMaxTagOrLengthBytes = 5;

[[noreturn]] void fail(const Field* field, uint64_t offset, std::string cause) {
  Error error(std::move(cause));
  if (field != nullptr) error.in_field(field->name);
  throw Error(error.at_byte(offset));
}

Parsed parse_short_varint(const char* what, const Field* field, const std::byte* at,
                          const std::byte* end, const std::byte* origin) {
  const auto left = static_cast<size_t>(end - at);
  Parsed parsed{};
  parsed.next = read_varint(at, at + std::min(left, kMaxTagOrLengthBytes), parsed.value);
  if (parsed.next != nullptr) return parsed;
  fail(field, at - origin,
       left < kMaxTagOrLengthBytes ? fmt::format("the message ends within a {}", what)
                                   : fmt::format("a {} has over 5 bytes", what));
}

// Reads up to and including the record that ends the group, and returns what lies between.
Bytes take_group(Cursor& cursor, uint32_t number, int depth) {
  const std::byte* first = cursor.at;
  if (depth > kMaxNesting) {
    fail(nullptr, first - cursor.origin,
         fmt::format("groups and messages are nested more than {} deep", kMaxNesting));
  }
  for (;;) {
    Bytes rest(cursor.at, cursor.end);
    const uint64_t tag = cursor.tag();
    if (tag == make_tag(number, WireType::kEndGroup)) return {first, rest.data()};
    if (tag == Cursor::kEnd) {
      fail(nullptr, first - cursor.origin, fmt::format("group {} has no end", number));
    }
    take_record(rest, cursor.origin, depth);
    cursor.at = rest.data();
  }
}

}  // namespace

Parsed parse_long_tag(const std::byte* at, const std::byte* end, const std::byte* origin) {
  if (end - at >= 2 && at[1] < std::byte{0x80}) {
    return {at + 2, (static_cast<uint64_t>(at[0]) & 0x7f) | static_cast<uint64_t>(at[1]) << 7};
  }
  const Parsed parsed = parse_short_varint("tag", nullptr, at, end, origin);
  // As the conformance suite requires. libprotobuf drops these bits, and so reads another field.
  if (parsed.value >> 32 != 0) fail(nullptr, at - origin, "a tag has over 32 bits");
  return parsed;
}

Parsed parse_length(const Field* field, const std::byte* at, const std::byte* end,
                    const std::byte* origin) {
  const Parsed parsed = parse_short_varint("length", field, at, end, origin);
  if (parsed.value > static_cast<size_t>(end - parsed.next)) {
    throw_cut_off(field, parsed.value, parsed.next, end, origin);
  }
  return parsed;
}

void throw_varint(const Field* field, const std::byte* at, const std::byte* end,
                  const std::byte* origin) {
  try {
    throw_bad_varint({origin, end}, at - origin);
  } catch (Error& error) {
    if (field != nullptr) error.in_field(field->name);
    throw;
  }
}

void throw_cut_off(const Field* field, uint64_t needed, const std::byte* at, const std::byte* end,
                   const std::byte* origin) {
  fail(field, at - origin,
       fmt::format("the value needs {} bytes, but the message has only {} more", needed, end - at));
}

void Occurrences::add(const Field& field, Bytes record, const std::byte* enclosing_end,
                      const std::byte* origin) {
  if (field_ == nullptr) {
    first_ = record;
  } else if (enclosing_end != enclosing_end_) {
    later_.push_back(record);
  } else {
    Bytes& run = later_.empty() ? first_ : later_.back();
    run = {run.data(), record.data() + record.size()};
  }
  ++size_;
  field_ = &field;
  origin_ = origin;
  enclosing_end_ = enclosing_end;
}

bool Occurrences::Cursor::next(Record& record) {
  for (;;) {
    if (rest_.empty()) {
      if (all_ == nullptr || later_taken_ == all_->later_.size()) return false;
      rest_ = all_->later_[later_taken_++];
    }
    record = take_record(rest_, all_->origin_);
    const Field& field = *all_->field_;
    const bool has_its_type = record.type == field.wire_type() || record.type == WireType::kLength;
    if (record.number == field.number && has_its_type) return true;
  }
}

}  // namespace detail

Record take_record(Bytes& rest, const std::byte* origin, int depth) {
  using detail::fail;
  detail::Cursor cursor(rest, origin);
  const uint64_t offset = rest.data() - origin;
  const uint64_t tag = cursor.tag();
  Record record{static_cast<uint32_t>(tag >> 3), static_cast<WireType>(tag & 7)};
  if (record.number == 0) fail(nullptr, offset, "a tag has the field number 0");

  const std::byte* value = cursor.at;
  switch (record.type) {
    case WireType::kVarint: record.value = cursor.varint(nullptr); break;
    case WireType::kFixed32: record.value = cursor.fixed<uint32_t>(nullptr); break;
    case WireType::kFixed64: record.value = cursor.fixed<uint64_t>(nullptr); break;
    case WireType::kLength: record.payload = cursor.delimited(nullptr); break;
    case WireType::kStartGroup:
      record.payload = detail::take_group(cursor, record.number, depth + 1);
      break;
    case WireType::kEndGroup:
      fail(nullptr, offset, fmt::format("group {} ends here, but is not open", record.number));
    default:
      fail(nullptr, offset,
           fmt::format("field number {} has the wire type {}, which does not exist", record.number,
                       tag & 7));
  }
  if (record.payload.data() == nullptr) record.payload = {value, cursor.at};
  record.whole = {rest.data(), cursor.at};
  rest = rest.subspan(record.whole.size());
  return record;
}

}  // namespace narrowcast
