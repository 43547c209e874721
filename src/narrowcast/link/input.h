// Input: a job's message, whose arrays need not be packed yet.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/wire/message.h"

namespace narrowcast {

// A field is named by its path: "elevation" or "layers[3].weights". To a job, an array is a narrow
// array, a repeated ordinary number, dense records, or a bytes field.
class Input {
 public:
  explicit Input(const Layout& layout) : message_(layout) {}
  Input(Message message) : message_(std::move(message)) {}

  // The caller's own array, which is packed chunk by chunk on its way to the device. It is not
  // copied, so it must last, unchanged, until the job is over.
  Input& set(std::string_view path, const ArrayRef& values, const EncodeOptions& options = {});

  // The same, but the Input keeps the values.
  template <Element T>
  Input& set(std::string_view path, std::vector<T>&& values, const EncodeOptions& options = {}) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    return set_unpacked(path, {*kept, options, kept});
  }

  Input& set(std::string_view path, const PackedArray& array);
  // Dense records. Columns and structs are packed now, on threads, and packed ones are shared.
  Input& set_records(std::string_view path, const RecordSource& records,
                     const EncodeOptions& options = {});
  Input& set_number(std::string_view path, const Exact& value);
  template <Arithmetic T>
  Input& set_number(std::string_view path, T value) {
    return set_number(path, exact(value));
  }
  Input& set_text(std::string_view path, std::string text);

  const Layout& layout() const { return message_.layout(); }

  // The whole message, with every array packed now.
  Message to_message() const;

  struct Unpacked {
    ArrayRef values;
    EncodeOptions options;
    std::shared_ptr<const void> owner;  // null if the values are borrowed
  };

  // The two halves of the message: the arrays that are still to be packed, and all else.
  const std::map<std::string, Unpacked, std::less<>>& unpacked() const { return unpacked_; }
  const Message& message() const { return message_; }

 private:
  Input& set_unpacked(std::string_view path, Unpacked array);
  void forget(std::string_view path);

  Message message_;
  std::map<std::string, Unpacked, std::less<>> unpacked_;
};

}  // namespace narrowcast
