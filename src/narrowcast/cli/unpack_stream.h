// Unpacks an array of any size as a file asks for its values, verifying each part before use.
#pragma once

#include <functional>
#include <optional>

#include "narrowcast/cli/packed_input.h"
#include "narrowcast/io/array.h"

namespace narrowcast::cli {

struct StreamOptions {
  std::optional<io::ItemType> type;  // else the one that the file notes, else the natural one
  // Whether the output has a type that NumPy lacks. If not, the values are widened.
  std::function<bool(const io::ItemType&)> allows = [](const io::ItemType&) { return false; };
  UnpackOptions unpack;
  std::function<void(uint64_t packed_bytes)> on_progress;
};

// `file` and `options` must outlive the stream.
io::ArrayStream unpack_stream(const InputArray& array, const Mapping& file,
                              const StreamOptions& options);

}  // namespace narrowcast::cli
