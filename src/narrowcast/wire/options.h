// A caller's choices when a message is written or read.
#pragma once

#include <memory>
#include <optional>

#include "narrowcast/pack/pack.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast {

// For arrays that are not packed yet. What is left unset is as the schema says for each field.
struct EncodeOptions {
  std::optional<Encoding> encoding{};
  std::optional<Overflow> overflow{};
  std::optional<double> max_error{};
  int threads = 0;  // 0: as many as an array is worth
};

struct DecodeOptions {
  // What keeps the message's bytes alive. If set, arrays share those bytes and are not copied.
  std::shared_ptr<const void> owner;
};

PackOptions pack_options(const Field& field, const EncodeOptions& options = {});

// Packs `values` as an array field's type and options say. An Error names the field.
PackedArray pack(const ArrayRef& values, const Field& field, const EncodeOptions& options = {});

}  // namespace narrowcast
