// The fields of a message as a job sees them: named by paths, and with every bulk field an array.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "narrowcast/wire/message.h"

namespace narrowcast::link {

// The field at the end of a path such as "layers[3].weights". These throw Error if there is none.
const Field& find_field(const Layout& layout, std::string_view path);
const Field& find_array_field(const Layout& layout, std::string_view path);

// Likewise, the type of the dense records there.
const Layout& find_record_type(const Layout& layout, std::string_view path);

// The message that has the field at `path`; it and those above it are added if they are absent.
Message& owner_of(Message& root, std::string_view path);

// Visits each array that is present, at any depth.
void for_each_array(const Message& root,
                    const std::function<void(const std::string& path, const Message& owner,
                                             const Field& field)>& visit);

// The values of an array that is neither a narrow one nor dense records.
ArrayRef ordinary_values(const Message& owner, const Field& field);

// Sets any kind of array. `array` has the format of its ArrayType.
void store_array(Message& root, std::string_view path, const PackedArray& array);

// How an array crosses the link. Ordinary numbers and bytes go dense, at their full width.
struct ArrayType {
  explicit ArrayType(const Field& field, const EncodeOptions& choices = {});

  // Whether values of `dtype` are the payload as they stand.
  bool is_verbatim(DType dtype) const;

  Format format;
  PackOptions options;
  bool is_narrow;
  // Dense records cross as their bits(), so that each is this many values of `format`.
  int values_per_item = 1;
};

// Calls `work` on the values from index `first` of an array, and gives any Error that place.
template <class Work>
auto naming(std::string_view path, uint64_t first, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.in_field(path).shift(first, 0);
    throw;
  }
}

}  // namespace narrowcast::link
