// One JSON value as a flat list of nodes that know their place, with numbers left as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/number/error.h"

namespace narrowcast::detail {

enum class JsonKind : uint8_t { kNull, kFalse, kTrue, kNumber, kString, kList, kObject, kEnd };

class JsonDocument;

class JsonValue {
 public:
  JsonValue(const JsonDocument& document, size_t node) : document_(&document), node_(node) {}

  JsonKind kind() const;
  size_t offset() const;
  // A string's characters, unescaped; anything else as it is written.
  std::string_view text() const;

  // Throws an Error that says what was wanted and what is here.
  [[noreturn]] void refuse(std::string_view wanted) const;

  // These refuse a value that is not a list, or not an object.
  template <class Visit>
  void for_each_item(const Visit& visit) const {
    if (kind() != JsonKind::kList) refuse("a list");
    for (JsonValue item = first(); item.kind() != JsonKind::kEnd; item = item.next()) visit(item);
  }
  template <class Visit>
  void for_each_member(const Visit& visit) const {
    if (kind() != JsonKind::kObject) refuse("an object");
    for (JsonValue key = first(); key.kind() != JsonKind::kEnd; key = key.next().next()) {
      visit(key, key.next());
    }
  }

  // Of a list.
  uint64_t length() const {
    uint64_t count = 0;
    for_each_item([&](JsonValue) { ++count; });
    return count;
  }

  // Within a list or an object; and after this value. Either may be a kEnd.
  JsonValue first() const { return {*document_, node_ + 1}; }
  JsonValue next() const;

 private:
  const JsonDocument* document_;
  size_t node_;
};

class JsonDocument {
 public:
  // Reads the value that comes first from `start` on. An Error gives the byte of `text`.
  JsonDocument(std::string_view text, size_t start);

  JsonValue root() const { return {*this, 0}; }
  // Where the next value begins, or the size of the text.
  size_t end() const { return end_; }

 private:
  friend class JsonValue;
  class Builder;

  struct Node {
    JsonKind kind : 8;
    bool is_escaped : 1;  // only such strings are copied
    uint64_t offset : 55;
    uint64_t link;  // that copy's index, a container's kEnd node, or else the length of the text
  };

  std::string_view text_;
  std::vector<Node> nodes_;
  std::vector<std::string> strings_;
  size_t end_ = 0;
};

inline JsonKind JsonValue::kind() const { return document_->nodes_[node_].kind; }
inline size_t JsonValue::offset() const { return document_->nodes_[node_].offset; }

inline JsonValue JsonValue::next() const {
  const bool is_container = kind() == JsonKind::kList || kind() == JsonKind::kObject;
  return {*document_, (is_container ? document_->nodes_[node_].link : node_) + 1};
}

// `error` with the line and column of its byte in `text`.
Error with_line(const Error& error, std::string_view text);

}  // namespace narrowcast::detail

namespace narrowcast {

// In quotes and escaped. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace narrowcast
