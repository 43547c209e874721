// Python's spellings of the library's options. None is always "not given".
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "module.h"
#include "narrowcast/pack/bare_layout.h"

namespace narrowcast::python {

// Throws TypeError, naming the argument, for anything but a str.
std::string_view text_of(nb::handle text, const char* name);
// The same for a whole number from `least` to `most`.
uint64_t count_of(nb::handle number, const char* name, uint64_t least, uint64_t most);

// `scale` is "array", "row" or the length of a block. An offset alone asks for a scale per array.
Format format_from(nb::handle type, nb::handle scale = nb::none(), bool offset = false);
// The `scale` that gives this format.
nb::object scale_of(const Format& format);
std::optional<Overflow> overflow_from(nb::handle name);
std::optional<Encoding> encoding_from(nb::handle name);
int threads_from(nb::handle threads);  // 0 for None
BareLayout layout_from(nb::handle lane_bits, nb::handle word_bits, nb::handle row_bits);
Shape shape_from(nb::handle shape);
nb::tuple tuple_of(const Shape& shape);

// Keeps `object` alive, and may be dropped without the GIL.
std::shared_ptr<const void> owner_of(nb::object object);

// The memory of any contiguous buffer or CPU tensor. Its owner may be dropped without the GIL.
struct Memory {
  MutableBytes bytes;  // to be written only if that was asked for
  std::shared_ptr<const void> owner;
};
Memory memory_of(nb::handle buffer, bool writable = false);
Memory new_memory(size_t size);  // needs no GIL

bool share_memory(Bytes a, Bytes b);
// Throws Error if writing `out` would change `in`.
void check_apart(Bytes in, Bytes out);

// An owner for Python of what `owner` keeps alive.
nb::capsule capsule_of(std::shared_ptr<const void> owner);

}  // namespace narrowcast::python
