// Converts the numbers of a JSON document for one field.
#pragma once

#include <cstdint>

#include "narrowcast/pack/loss.h"
#include "narrowcast/schema/json/document.h"
#include "narrowcast/wire/options.h"

namespace narrowcast::detail {

// Errors give the byte, and within an array the index, but not the field.
class JsonNumbers {
 public:
  JsonNumbers(const Field& field, const EncodeOptions& options);

  // A number, bool or enum, as a code of the field's format.
  uint64_t code(JsonValue value);
  PackedArray array(JsonValue lists);

  // Of the numbers so far.
  const Loss& loss() const { return loss_; }

 private:
  Exact parse(JsonValue value, const Format& format) const;
  uint64_t enum_code(JsonValue value);
  uint64_t number_code(JsonValue value);
  void account(const Exact& number, const Exact& stored);
  PackedArray scaled_array(JsonValue lists, const Shape& shape);

  const Field& field_;
  PackOptions options_;
  Loss loss_;
};

}  // namespace narrowcast::detail
