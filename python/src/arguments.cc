#include "arguments.h"

#include <fmt/format.h>

#include <string>

#include "arrays.h"
#include "narrowcast/number/text.h"

namespace narrowcast::python {
namespace {

// A loop names the same type again and again, and parsing costs as much as a small call's work.
Format parse_remembered(std::string_view text) {
  static std::string last_text = "float32";  // guarded by the GIL
  static Format last = parse_format(last_text);
  if (text != last_text) {
    last = parse_format(text);
    last_text = text;
  }
  return last;
}

[[noreturn]] void refuse_type(nb::handle value, const char* name, const char* wanted) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {}", name, wanted, Py_TYPE(value.ptr())->tp_name).c_str());
}

}  // namespace

std::string_view text_of(nb::handle text, const char* name) {
  if (!PyUnicode_Check(text.ptr())) refuse_type(text, name, "a str");
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

uint64_t count_of(nb::handle number, const char* name, uint64_t least, uint64_t most) {
  if (PyBool_Check(number.ptr()) || !PyIndex_Check(number.ptr())) {
    refuse_type(number, name, "an int");
  }
  const nb::object whole = nb::steal(PyNumber_Index(number.ptr()));
  if (!whole.is_valid()) throw nb::python_error();
  uint64_t value = 0;
  if (!nb::try_cast(whole, value) || value < least || value > most) {
    throw Error(fmt::format("{} must be from {} to {}, not {}", name, least, most,
                            nb::str(number).c_str()));
  }
  return value;
}

Format format_from(nb::handle type, nb::handle scale, bool offset) {
  const Format format = parse_remembered(text_of(type, "type"));
  if (scale.is_none() && !offset) return format;
  if (format.is_mx()) {
    throw Error(fmt::format("{} brings its own scales, and takes no others", to_string(format)));
  }
  if (scale.is_none()) return format.scaled(Scale::kArray, 0, offset);
  if (!PyUnicode_Check(scale.ptr())) {
    return format.scaled(Scale::kBlock, count_of(scale, "scale", 1, kMaxCount), offset);
  }
  const std::string_view name = text_of(scale, "scale");
  if (name == "array") return format.scaled(Scale::kArray, 0, offset);
  if (name == "row") return format.scaled(Scale::kRow, 0, offset);
  throw Error(fmt::format("scale must be 'array', 'row' or a block's length, not '{}'", name));
}

nb::object scale_of(const Format& format) {
  if (!format.is_scaled() || format.is_mx()) return nb::none();
  if (format.scale == Scale::kBlock) return nb::int_(format.block);
  return nb::str(format.scale == Scale::kRow ? "row" : "array");
}

std::optional<Overflow> overflow_from(nb::handle name) {
  if (name.is_none()) return std::nullopt;
  const std::string_view text = text_of(name, "overflow");
  if (text == "error") return Overflow::kError;
  if (text == "saturate") return Overflow::kSaturate;
  if (text == "native") return Overflow::kNative;
  throw Error(fmt::format("overflow must be 'error', 'saturate' or 'native', not '{}'", text));
}

std::optional<Encoding> encoding_from(nb::handle name) {
  if (name.is_none()) return std::nullopt;
  const std::string_view text = text_of(name, "encoding");
  if (text == "dense") return Encoding::kDense;
  if (text == "varint") return Encoding::kVarint;
  throw Error(fmt::format("encoding must be 'dense' or 'varint', not '{}'", text));
}

int threads_from(nb::handle threads) {
  return threads.is_none() ? 0 : static_cast<int>(count_of(threads, "threads", 1, 1 << 16));
}

BareLayout layout_from(nb::handle lane_bits, nb::handle word_bits, nb::handle row_bits) {
  const auto bits = [](nb::handle size, const char* name) {
    return size.is_none() ? 0 : static_cast<int>(count_of(size, name, 1, 1 << 20));
  };
  return {bits(lane_bits, "lane_bits"), bits(word_bits, "word_bits"), bits(row_bits, "row_bits")};
}

Shape shape_from(nb::handle shape) {
  if (!PySequence_Check(shape.ptr())) return count_of(shape, "shape", 0, kMaxCount);
  std::vector<uint64_t> extents;
  for (const nb::handle extent : shape) {
    extents.push_back(count_of(extent, "each axis of shape", 0, kMaxCount));
  }
  return Shape(extents);
}

nb::tuple tuple_of(const Shape& shape) {
  nb::list extents;
  for (const uint64_t extent : shape.extents()) extents.append(extent);
  return nb::tuple(extents);
}

std::shared_ptr<const void> owner_of(nb::object object) {
  return std::shared_ptr<PyObject>(object.release().ptr(), [](PyObject* held) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    Py_DECREF(held);
  });
}

Memory memory_of(nb::handle buffer, bool writable) {
  const nb::object array = bytes_of(buffer, writable);
  return {contents_of(array), owner_of(array)};
}

Memory new_memory(size_t size) {
  std::shared_ptr<std::byte[]> memory = allocate_bytes(size);
  return {{memory.get(), size}, std::move(memory)};
}

bool share_memory(Bytes a, Bytes b) {
  const std::less<const std::byte*> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

void check_apart(Bytes in, Bytes out) {
  if (share_memory(in, out)) throw Error("out shares memory with the input");
}

nb::capsule capsule_of(std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {new Owner(std::move(owner)),
          [](void* kept) noexcept { delete static_cast<Owner*>(kept); }};
}

}  // namespace narrowcast::python
