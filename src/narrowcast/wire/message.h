// Message: a message of any Layout, for programs that learn their schema at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/number/convert.h"
#include "narrowcast/number/error.h"
#include "narrowcast/wire/layout.h"
#include "narrowcast/wire/options.h"
#include "narrowcast/wire/record.h"
#include "narrowcast/wire/record_array.h"

namespace narrowcast {
namespace detail {
struct Slot;
struct DynamicAccess;
}  // namespace detail

// Its Layout must outlive it. Each method takes one of layout().fields, and throws Error for any
// other or for one of the wrong kind. Setting a member of a oneof clears the others. An absent
// field reads as its default.
class Message {
 public:
  explicit Message(const Layout& layout);
  Message(const Message& other);
  Message(Message&& other) noexcept;
  Message& operator=(const Message& other);
  Message& operator=(Message&& other) noexcept;
  ~Message();

  const Layout& layout() const { return *layout_; }
  const Field& field(std::string_view name) const { return layout_->field(name); }

  // Whether encoding would write the field.
  bool has(const Field& field) const;
  // The elements of a repeated field or the values of an array; else 1 if has(), or 0.
  uint64_t size(const Field& field) const;
  void clear(const Field& field);
  // The other member of `field`'s oneof that is set, if there is one.
  const Field* rival(const Field& field) const;

  // One number of any type, bools and enums too: as a code of field.format, or as its value.
  // Values are converted as arrays are, by the field's overflow unless another is given.
  uint64_t code(const Field& field) const;
  void set_code(const Field& field, uint64_t code);
  Exact number(const Field& field) const { return decode(field.format, code(field)); }
  void set_number(const Field& field, const Exact& value, std::optional<Overflow> overflow = {});
  template <Arithmetic T>
  void set_number(const Field& field, T value, std::optional<Overflow> overflow = {}) {
    set_number(field, exact(value), overflow);
  }

  // One string or bytes.
  std::string_view text(const Field& field) const;
  void set_text(const Field& field, std::string text);

  // One message; null if it is absent.
  const Message* message(const Field& field) const;
  Message& mutable_message(const Field& field);

  // Repeated ordinary numbers, in the field's own type: uint8 for bools, int32 for enums.
  ArrayRef numbers(const Field& field) const;
  MutableArrayRef resize_numbers(const Field& field, uint64_t count);

  std::span<const std::string> texts(const Field& field) const;
  void add_text(const Field& field, std::string text);

  // Repeated messages. A map's entries stay as they came, in order and with repeated keys.
  std::span<const Message> messages(const Field& field) const;
  std::span<Message> mutable_messages(const Field& field);
  Message& add_message(const Field& field);
  // A map as it reads: the last entry of each key, by rising key.
  std::vector<const Message*> map_entries(const Field& field) const;

  // A narrow array. One that is flat and empty is absent; another format is refused.
  PackedArray array(const Field& field) const;
  void set_array(const Field& field, const PackedArray& array);

  // Dense records, likewise. They are set from columns, or from records that are packed already.
  RecordArray records(const Field& field) const;
  void set_records(const Field& field, const RecordSource& records,
                   const EncodeOptions& options = {});

  // Converts `values` into a narrow array, or into repeated ordinary numbers, which have no shape.
  void set_values(const Field& field, const ArrayRef& values, const EncodeOptions& options = {});

  // Visits every array field, absent ones too, of this message and of all those within it, with a
  // path such as "layers[3].weights". Neither encoding nor changing arrays changes the order.
  void for_each_array(const std::function<void(Message& owner, const Field& field,
                                               const std::string& path)>& visit);

  // The records that the Layout does not know, which are written again after the others.
  std::string unknown_fields;

 private:
  friend struct detail::DynamicAccess;

  const Layout* layout_;
  std::vector<detail::Slot> slots_;  // none until a field is set
};

// Numbers compare by their bits, maps as they read, and unknown fields as bytes. If `b` has another
// Layout of the same name, it is encoded and read by that of `a`, which may throw as those do.
bool operator==(const Message& a, const Message& b);

// One dense record as a message, by flat index; and messages of the type `record` as records.
Message record_at(const RecordArray& records, uint64_t index);
RecordArray pack_records(const Layout& record, std::span<const Message> messages,
                         const Shape& shape);

// These throw Error for a missing required field, a bad string, or a message past the limits.
size_t encoded_size(const Message& message);
std::vector<std::byte> encode(const Message& message);
// Returns the bytes written. Throws Error, having written nothing, if `out` is too short.
size_t encode_into(const Message& message, MutableBytes out);

// An Error names the field's path and the offset in `bytes`.
Message decode(const Layout& layout, Bytes bytes, const DecodeOptions& options = {});
// Replaces `message` and reuses its memory. An Error leaves it partly read.
void decode_into(Bytes bytes, Message& message, const DecodeOptions& options = {});

}  // namespace narrowcast
