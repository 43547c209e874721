#include "narrowcast/io/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cstring>

#include "narrowcast/io/stored_array.h"
#include "narrowcast/io/text_array.h"

namespace narrowcast::io {
namespace {

using Kind = ItemType::Kind;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // after the version
constexpr size_t kHeaderAlignment = 64;
constexpr int kMostNesting = 100;
constexpr size_t kLongestName = 1024;

struct TypeCode {
  std::string_view code;
  ItemType type;
};

constexpr TypeCode kTypeCodes[] = {
    {"i1", {DType::kInt8}},
    {"u1", {DType::kUint8}},
    {"i2", {DType::kInt16}},
    {"u2", {DType::kUint16}},
    {"i4", {DType::kInt32}},
    {"u4", {DType::kUint32}},
    {"i8", {DType::kInt64}},
    {"u8", {DType::kUint64}},
    {"f2", {DType::kFloat16}},
    {"f4", {DType::kFloat32}},
    {"f8", {DType::kFloat64}},
    {"b1", {DType::kUint8, Kind::kBool}},
    {"c8", {DType::kFloat32, Kind::kComplex}},
    {"c16", {DType::kFloat64, Kind::kComplex}},
    {"U", {DType::kUint32, Kind::kText}},  // these two go on with the length
    {"S", {DType::kUint8, Kind::kText}},
};

// NumPy saves ml_dtypes' types as bytes with no meaning, or as a float of one byte.
bool is_opaque(std::string_view descr) {
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  return descr == "V1" || descr == "V2" || descr == "f1";
}

void set_type(std::string_view descr, StoredArray& array) {
  std::string_view code = descr;
  array.big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.starts_with('O')) {
    throw Error("the array holds pickled Python objects, which are never read; save numbers");
  }
  for (const TypeCode& known : kTypeCodes) {
    array.type = known.type;
    array.item_length = known.type.has_own_axis() ? 2 : 1;
    if (known.type.kind != Kind::kText) {
      if (code == known.code) return;
    } else if (code.starts_with(known.code)) {
      const char* end = code.data() + code.size();
      const auto parsed = std::from_chars(code.data() + 1, end, array.item_length);
      if (parsed.ec == std::errc() && parsed.ptr == end) return;
    }
  }
  throw Error(fmt::format(
      "the dtype '{:.40}' is not read; convert it with astype() to an integer, float16, float32 or "
      "float64",
      descr));
}

// Reads a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
class HeaderParser {
 public:
  HeaderParser(std::string_view header, size_t start) : text_(header), at_(start) {}

  // Of an opaque type, the array has only the size.
  bool found_opaque() const { return found_opaque_; }

  StoredArray parse() {
    StoredArray array;
    unsigned seen = 0;
    expect("{");
    for_each_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        array.fields.clear();  // the key may come twice
        found_opaque_ = false;
        if (take("[")) {
          array.type = {DType::kUint8, Kind::kStructured};
          array.item_length = 0;
          array.big_endian = false;
          add_fields("", 1, array);
        } else {
          std::string descr(string());
          found_opaque_ = is_opaque(descr);
          if (found_opaque_) descr[descr.size() - 2] = 'u';
          set_type(descr, array);
        }
        seen |= 1;
      } else if (key == "fortran_order") {
        array.fortran_order = take("True");
        if (!array.fortran_order) expect("False");
        seen |= 2;
      } else if (key == "shape") {
        array.extents = tuple();
        seen |= 4;
      } else {
        fail("no key but 'descr', 'fortran_order' and 'shape'");
      }
    });
    if (seen != 7) fail("the keys 'descr', 'fortran_order' and 'shape'");
    return array;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("the .npy header is malformed: expected {}", expected)).at_byte(at_);
  }

  bool take(std::string_view token) {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(token);
  }

  template <class ReadItem>
  void for_each_until(std::string_view end, const ReadItem& read_item) {
    while (!take(end)) {
      read_item();
      if (!take(",")) return expect(end);
    }
  }

  std::string_view string() {
    if (!take("'") && !take("\"")) fail("a string");
    const size_t end = text_.find(text_[at_ - 1], at_);
    if (end == std::string_view::npos) fail("the end of a string");
    const size_t start = std::exchange(at_, end + 1);
    return text_.substr(start, end - start);
  }

  // The rest of a list such as [('x', '<f4'), ('', '|V4'), ('place', [('y', '<i2')])].
  void add_fields(const std::string& prefix, int depth, StoredArray& array) {
    if (depth > kMostNesting) fail("fields that nest less deeply");
    for_each_until("]", [&] {
      expect("(");
      const std::string name = prefix + std::string(string());
      if (name.size() > kLongestName) fail("a shorter name");
      expect(",");
      take("[") ? add_fields(name + ".", depth + 1, array) : add_field(name, string(), array);
      if (take(",")) throw Error("a field with a shape of its own is not read").in_field(name);
      expect(")");
    });
  }

  void add_field(const std::string& name, std::string_view descr, StoredArray& array) const {
    // NumPy writes the gaps between fields as bytes without a name.
    const bool is_gap = (name.empty() || name.ends_with('.')) && descr.starts_with("|V");
    StoredArray item;
    try {
      set_type(is_gap ? "S" + std::string(descr.substr(2)) : std::string(descr), item);
    } catch (Error& error) {
      error.in_field(name);
      throw;
    }
    if (item.item_length > UINT32_MAX) fail("a shorter field");
    const ItemField field{name, item.type, item.item_length, array.item_length, item.big_endian};
    array.item_length += field.size_bytes();
    if (!is_gap) array.fields.push_back(field);
  }

  std::vector<uint64_t> tuple() {
    std::vector<uint64_t> numbers;
    expect("(");
    for_each_until(")", [&] {
      const auto parsed =
          std::from_chars(text_.data() + at_, text_.data() + text_.size(), numbers.emplace_back());
      if (parsed.ec != std::errc()) fail("the length of an axis");
      at_ = parsed.ptr - text_.data();
      take("L");  // as Python 2 wrote it
    });
    return numbers;
  }

  std::string_view text_;
  size_t at_;
  bool found_opaque_ = false;
};

struct Header {
  StoredArray array;
  size_t size = 0;
  bool is_opaque = false;
};

Header read_header(Bytes bytes) {
  const auto require = [&](size_t size) {
    if (bytes.size() < size) throw Error("the .npy header is cut off").at_byte(bytes.size());
  };
  if (!is_npy(bytes)) throw Error("this is not a .npy file").at_byte(0);
  require(kLengthOffset);
  const int version = static_cast<int>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    throw Error(fmt::format("version {} of .npy is not known", version)).at_byte(kMagic.size());
  }
  const size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  require(start);
  size_t length = 0;
  std::memcpy(&length, &bytes[kLengthOffset], start - kLengthOffset);
  const size_t size = start + length;
  if (size > kMaxNpyHeaderBytes)
    throw Error("the .npy header is over 1 MiB").at_byte(kLengthOffset);
  require(size);
  HeaderParser parser(text_of(bytes.first(size)), start);
  Header header{parser.parse(), size, parser.found_opaque()};
  if (version < 3) {
    for (ItemField& field : header.array.fields) field.name = utf8_of_latin1(field.name);
  }
  return header;
}

ItemType named_type(DType sized, const std::optional<ItemType>& given) {
  const bool is_wide = size_of(sized) == 2;
  if (given && (is_wide ? given->dtype == DType::kBfloat16 : given->narrow.has_value()))
    return *given;
  throw Error(
      fmt::format("the file says only that a value has {}, as NumPy does for ml_dtypes' types; "
                  "name the type, as in --dtype {}",
                  is_wide ? "2 bytes" : "1 byte", is_wide ? "bfloat16" : "float8_e4m3fn"));
}

// "'<f4'". `length` is in numbers.
std::string quoted_descr(const ItemType& type, uint64_t length) {
  const auto* known = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                   [&](const TypeCode& entry) { return entry.type == type; });
  if (known == std::end(kTypeCodes)) {
    throw Error(
        fmt::format("NumPy has no {}; write float32, .safetensors or raw values", to_string(type)));
  }
  return fmt::format("'{}{}{}'", size_of(type.dtype) == 1 ? '|' : '<', known->code,
                     type.kind == Kind::kText ? std::to_string(length) : "");
}

std::string descr_of(const ArrayStream& array) {
  if (array.type.kind != Kind::kStructured)
    return quoted_descr(array.type, array.shape.row_length());
  std::vector<std::string> fields;
  fields.reserve(array.fields.size());
  for (const ItemField& field : array.fields) {
    if (field.name.find_first_of("'\\\n") != std::string::npos) {
      throw Error("a field's name cannot have a quote, a backslash or a line break")
          .in_field(field.name);
    }
    fields.push_back(fmt::format("('{}', {})", field.name, quoted_descr(field.type, field.length)));
  }
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

}  // namespace

bool is_npy(Bytes bytes) { return text_of(bytes).starts_with(kMagic); }

uint64_t declared_npy_size(Bytes start) {
  const Header header = read_header(start);
  return header.size + header.array.size_bytes();
}

Array read_npy(const Mapping& storage, Bytes file, const std::optional<ItemType>& opaque,
               const ReadProgress& progress) {
  Header header = read_header(file);
  if (header.is_opaque) header.array.type = named_type(header.array.type.dtype, opaque);
  const Bytes data = file.subspan(header.size);
  const uint64_t needed = header.array.size_bytes();
  if (data.size() != needed) {
    // Repeated calls of np.save on one file leave further arrays, which must not vanish unseen.
    throw Error(fmt::format("{}: the shape {} of {} takes {} bytes, and {} follow the header",
                            data.size() < needed ? "the file is cut off" : "more follows the array",
                            to_string(Shape(header.array.extents)), to_string(header.array.type),
                            needed, data.size()))
        .at_byte(header.size + std::min<uint64_t>(needed, data.size()));
  }
  return open_stored(header.array, storage, data, progress);
}

std::string npy_header(const ArrayStream& array) {
  const auto extents = array.item_extents();
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", descr_of(array),
                  fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  const size_t start = kLengthOffset + 2;
  text.resize(divide_up(start + text.size() + 1, kHeaderAlignment) * kHeaderAlignment - start, ' ');
  if (text.size() > UINT16_MAX)
    throw Error("the fields' names do not fit a .npy header; write .npz");
  text.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size()),
                                     static_cast<char>(text.size() >> 8)};
  return std::string(kMagic).append(version_and_length, sizeof version_and_length) + text;
}

}  // namespace narrowcast::io
