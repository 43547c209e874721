// .npy, .npz and .safetensors files.
#include "fuzz/support.h"
#include "narrowcast/io/array_file.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/io/stored_array.h"
#include "narrowcast/io/structured.h"
#include "narrowcast/io/text_array.h"

namespace narrowcast::fuzz {
namespace {

using Kind = io::ItemType::Kind;

void check(const io::Array& array) {
  const std::string values(static_cast<const char*>(array.values.data),
                           array.values.count() * size_of(array.values.dtype));
  require(array.kind != Kind::kBool || values.find_first_not_of("\1", 0, 2) == std::string::npos,
          "bools are 0 or 1");
  if (array.kind == Kind::kText) succeeds([&] { strings_of(array); });
  for (const io::ItemField& field : array.fields) {
    if (const auto member = attempt([&] { return field_of(array, field); })) check(*member);
  }
}

void check_ranges(const io::Array& opened, const ArrayRef& whole) {
  if (!opened.unordered) return;
  const uint64_t first = whole.count() / 3;
  std::vector<std::byte> room((whole.count() - first) * size_of(whole.dtype));
  opened.unordered->copy(first, whole.count() - first, room.data());
  require(std::equal(room.begin(), room.end(), whole.bytes_at(first)), "a range is as the whole");
  require(opened.unordered->range_length().value_or(0) % 8 == 0, "ranges end at a byte");
}

std::string sized(const std::string& header, size_t length_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + header;
}

std::string npy(const std::string& descr, const std::string& order, const std::string& shape,
                size_t size) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + sized(header, 2) + std::string(size, '\1');
}

}  // namespace

void run(std::string_view input) {
  const Bytes bytes = bytes_of(input);
  if (!io::is_array_file(bytes)) return;
  const Mapping file(std::vector(bytes.begin(), bytes.end()));
  const char* const opaque[] = {"bfloat16", "float8_e5m2", "int4", "float6_e2m3fn"};
  const io::ReadOptions options{io::parse_item_type(opaque[input.size() % std::size(opaque)])};
  const auto entries = attempt([&] { return list_arrays(file, options); });
  if (!entries) return;
  if (io::is_safetensors(bytes) && !entries->empty())
    succeeds([&] { io::safetensors_metadata(file); });
  for (const io::ArrayEntry& entry : *entries) {
    const auto array = attempt([&] { return entry.read(); });
    if (!array) continue;
    check(*array);
    check_ranges(entry.open([](uint64_t) {}), array->values);
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> files = files_below("tests/fuzz", ".npz");
  files.insert(
      files.end(),
      {npy("'<f4'", "False", "(3,)", 12), npy("'>i2'", "True", "(2, 3L, 2)", 24),
       npy("'|b1'", "True", "(9, 2)", 18), npy("'>c8'", "True", "(2, 2)", 32),
       npy("'<U2'", "False", "()", 8), npy("'|S3'", "True", "(2, 2)", 12),
       npy("'|V1'", "False", "(5,)", 5), npy("'|V2'", "True", "(0, 4)", 0),
       npy("[('x', '>f4'), ('', '|V2'), ('p', [('y', '|b1'), ('z', '|S1')])]", "False", "(2,)", 16),
       sized(R"({"__metadata__":{"a":"b"},"w":{"dtype":"F4","shape":[2,2],"data_offsets":[0,2]},)"
             R"("b":{"dtype":"BOOL","shape":[],"data_offsets":[2,3]}} )",
             8) +
           "abc",
       sized(R"({"c":{"dtype":"F8_E8M0","shape":[8],"data_offsets":[0,8]}})", 8) + "abcdefgh",
       sized(R"({"c":{"dtype":"C64","shape":[1],"data_offsets":[0,8]}})", 8) + "abcdefgh"});
  return files;
}

}  // namespace narrowcast::fuzz
