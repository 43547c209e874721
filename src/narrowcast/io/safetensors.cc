#include "narrowcast/io/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>

#include "narrowcast/io/stored_array.h"
#include "narrowcast/pack/packed_array.h"
#include "narrowcast/schema/json/json.h"
#include "narrowcast/text/json.h"

namespace narrowcast::io {
namespace {

using detail::JsonKind;
using detail::JsonValue;

constexpr size_t kHeaderStart = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit
constexpr std::string_view kMetadataKey = "__metadata__";

struct TypeCode {
  std::string_view code;
  std::string_view name;
};

// The format also names two 6-bit types, but does not say in which order their bits lie.
constexpr TypeCode kTypeCodes[] = {
    {"BOOL", "bool"},
    {"I8", "int8"},
    {"U8", "uint8"},
    {"I16", "int16"},
    {"U16", "uint16"},
    {"I32", "int32"},
    {"U32", "uint32"},
    {"I64", "int64"},
    {"U64", "uint64"},
    {"F16", "float16"},
    {"BF16", "bfloat16"},
    {"F32", "float32"},
    {"F64", "float64"},
    {"C64", "complex64"},
    {"F8_E4M3", "float8_e4m3fn"},
    {"F8_E5M2", "float8_e5m2"},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz"},
    {"F8_E8M0", "float8_e8m0fnu"},
    {"F4", "float4_e2m1fn"},
};

const TypeCode* code_of(const ItemType& type) {
  const auto* known = std::ranges::find(kTypeCodes, to_string(type), &TypeCode::name);
  return known == std::end(kTypeCodes) ? nullptr : known;
}

int bits_of(const ItemType& type) {
  return type.narrow ? type.narrow->width : format_of(type.dtype).width;
}

uint64_t tensor_bytes(const ItemType& type, uint64_t count) {
  if (count * bits_of(type) % 8 != 0) {
    throw Error(fmt::format("{} values of {} do not fill whole bytes, as .safetensors needs", count,
                            to_string(type)));
  }
  return dense_bytes(count, bits_of(type));
}

struct Tensor {
  std::string name;
  std::string code;
  std::vector<uint64_t> extents;
  uint64_t begin = 0;  // from the end of the header
  uint64_t end = 0;
  std::optional<StoredArray> stored;  // unless the code is not known
};

std::vector<uint64_t> whole_numbers(JsonValue list) {
  std::vector<uint64_t> numbers;
  list.for_each_item([&](JsonValue item) {
    const std::string_view text = item.text();
    const auto parsed = std::from_chars(text.begin(), text.end(), numbers.emplace_back());
    if (item.kind() != JsonKind::kNumber || parsed.ec != std::errc() || parsed.ptr != text.end()) {
      item.refuse("a whole number");
    }
  });
  return numbers;
}

Tensor read_tensor(std::string_view name, JsonValue description) try {
  Tensor tensor{std::string(name)};
  unsigned seen = 0;
  description.for_each_member([&](JsonValue key, JsonValue value) {
    if (key.text() == "dtype") {
      if (value.kind() != JsonKind::kString) value.refuse("a dtype");
      tensor.code = value.text();
      seen |= 1;
    } else if (key.text() == "shape") {
      tensor.extents = whole_numbers(value);
      seen |= 2;
    } else if (key.text() == "data_offsets") {
      const std::vector<uint64_t> offsets = whole_numbers(value);
      if (offsets.size() != 2 || offsets[0] > offsets[1]) {
        throw Error("data_offsets must be a start and then an end").at_byte(value.offset());
      }
      tensor.begin = offsets[0];
      tensor.end = offsets[1];
      seen |= 4;
    }
  });
  if (seen != 7) {
    throw Error("a tensor needs a dtype, a shape and data_offsets").at_byte(description.offset());
  }
  const auto* known = std::ranges::find(kTypeCodes, tensor.code, &TypeCode::code);
  if (known == std::end(kTypeCodes)) return tensor;
  const ItemType type = parse_item_type(known->name);
  tensor.stored = {.type = type,
                   .extents = tensor.extents,
                   .item_length = type.has_own_axis() ? 2U : 1U,
                   .is_dense = true};
  const uint64_t needed = tensor_bytes(type, tensor.stored->shape().count());
  if (needed != tensor.end - tensor.begin) {
    throw Error(fmt::format("the shape {} of {} takes {} bytes, and data_offsets give {}",
                            to_string(Shape(tensor.extents)), tensor.code, needed,
                            tensor.end - tensor.begin))
        .at_byte(description.offset());
  }
  return tensor;
} catch (Error& error) {
  error.in_field(name);
  throw;
}

std::string read_metadata(JsonValue object) {
  object.for_each_member([](JsonValue, JsonValue value) {
    if (value.kind() != JsonKind::kString) value.refuse("a string in __metadata__");
  });
  return std::string(object.text());
}

struct Header {
  std::vector<Tensor> tensors;
  std::string metadata;
  size_t size = 0;
};

// The tensors must cover the data exactly, so that nothing is shared or hidden.
void check_cover(const Header& header, uint64_t data_bytes) {
  uint64_t covered = 0;
  for (const Tensor& tensor : header.tensors) {
    if (tensor.end > data_bytes) {
      throw Error(
          fmt::format("the file is cut off: the tensor ends at offset {}, and the data at {}",
                      tensor.end, data_bytes))
          .in_field(tensor.name);
    }
    if (tensor.begin != covered) {
      throw Error(tensor.begin < covered ? "the tensor overlaps the one before it"
                                         : "the bytes before the tensor belong to none")
          .in_field(tensor.name)
          .at_byte(header.size + tensor.begin);
    }
    covered = tensor.end;
  }
  if (covered != data_bytes)
    throw Error("more follows the last tensor").at_byte(header.size + covered);
}

Header read_header(Bytes bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  if (length > kMaxHeaderBytes) {
    throw Error(
        fmt::format("the .safetensors header declares {} bytes, and may have 100 MB", length))
        .at_byte(0);
  }
  Header header{.size = kHeaderStart + length};
  if (header.size > bytes.size()) {
    throw Error("the .safetensors header is cut off").at_byte(bytes.size());
  }
  const detail::JsonDocument document(text_of(bytes.first(header.size)), kHeaderStart);
  if (document.end() != header.size) {
    throw Error("more follows the JSON of the .safetensors header").at_byte(document.end());
  }
  std::set<std::string_view> names;
  document.root().for_each_member([&](JsonValue key, JsonValue value) {
    if (!names.insert(key.text()).second) {
      throw Error("two tensors have this name").in_field(key.text()).at_byte(key.offset());
    }
    if (key.text() == kMetadataKey) {
      if (value.kind() != JsonKind::kNull) header.metadata = read_metadata(value);
    } else {
      header.tensors.push_back(read_tensor(key.text(), value));
    }
  });
  std::ranges::stable_sort(
      header.tensors, {}, [](const Tensor& tensor) { return std::pair(tensor.begin, tensor.end); });
  check_cover(header, bytes.size() - header.size);
  return header;
}

std::string describe(const ArrayStream& array, uint64_t& offset) try {
  const TypeCode* known = code_of(array.type);
  if (known == nullptr) {
    throw Error(fmt::format(".safetensors has no {}; choose others with --field or --dtype",
                            to_string(array.type)));
  }
  if (array.name == kMetadataKey) throw Error(".safetensors keeps this name for itself");
  const uint64_t begin = offset;
  offset += tensor_bytes(array.type, array.shape.count());
  return fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                     json_string(array.name), known->code, fmt::join(array.item_extents(), ","),
                     begin, offset);
} catch (Error& error) {
  error.in_field(array.name);
  throw;
}

// Two codes share a byte, and a part of the stream may end between them.
void write_nibbles(const ArrayStream& array, OutputFile& file) {
  std::vector<uint8_t> codes;
  for (Bytes more = array.next(); !more.empty(); more = array.next()) {
    codes.insert(codes.end(), text_of(more).begin(), text_of(more).end());
    const size_t even = codes.size() / 2 * 2;
    file.write(
        PackedArray::from_codes(ArrayRef(codes).slice(0, even), *array.type.narrow).payload());
    codes.erase(codes.begin(), codes.begin() + static_cast<ptrdiff_t>(even));
  }
}

}  // namespace

// The format has no magic number, but no text has the zeros that end the header's size.
bool is_safetensors(Bytes bytes) {
  return bytes.size() > kHeaderStart && text_of(bytes).substr(6, 3) == std::string_view("\0\0{", 3);
}

bool safetensors_has(const ItemType& type) { return code_of(type) != nullptr; }

std::vector<ArrayEntry> list_safetensors(const Mapping& file) {
  const Header header = read_header(file.bytes());
  std::vector<ArrayEntry> entries;
  for (const Tensor& tensor : header.tensors) {
    const Bytes data = file.bytes().subspan(header.size + tensor.begin, tensor.end - tensor.begin);
    entries.push_back(
        {tensor.name, data.size(), [file, tensor, data](const ReadProgress& progress) {
           if (tensor.stored) return open_stored(*tensor.stored, file, data, progress);
           throw Error(fmt::format("the dtype {:.40} is not read", tensor.code))
               .in_field(tensor.name);
         }});
  }
  return entries;
}

std::string safetensors_metadata(const Mapping& file) { return read_header(file.bytes()).metadata; }

void write_safetensors(std::span<const ArrayStream> arrays, std::string_view metadata,
                       OutputFile& file) {
  // With the widest items first, each tensor is aligned though the format allows no gaps.
  std::vector<const ArrayStream*> order;
  for (const ArrayStream& array : arrays) order.push_back(&array);
  std::ranges::stable_sort(order, std::greater(), [](const ArrayStream* array) {
    return size_of(array->type.dtype) * (array->type.has_own_axis() ? 2 : 1);
  });
  std::vector<std::string> members;
  if (!metadata.empty()) {
    const detail::JsonDocument document(metadata, 0);
    members.push_back(fmt::format("\"{}\":{}", kMetadataKey, read_metadata(document.root())));
  }
  uint64_t offset = 0;
  for (const ArrayStream* array : order) members.push_back(describe(*array, offset));
  std::string header = fmt::format("{{{}}}", fmt::join(members, ","));
  header.resize(divide_up(header.size(), kHeaderStart) * kHeaderStart, ' ');
  const uint64_t length = header.size();
  if (length > kMaxHeaderBytes) throw Error("the names do not fit a .safetensors header");
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(bytes_of(header));
  file.expect(offset);
  for (const ArrayStream* array : order) {
    bits_of(array->type) < 8 ? write_nibbles(*array, file) : write_values(*array, file);
  }
}

}  // namespace narrowcast::io
