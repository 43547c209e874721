// C++ reads what version 1 wrote. docs/file-format.md describes the files.
#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "narrowcast/schema/json/json.h"
#include "narrowcast/wire/file/reader.h"
#include "run.nc.h"
#include "wire/message_support.h"

namespace narrowcast {
namespace {

using detail::JsonDocument;
using detail::JsonKind;
using detail::JsonValue;
using Members = std::map<std::string, JsonValue>;
using Texts = std::vector<std::string>;

Members members_of(JsonValue object) {
  Members members;
  object.for_each_member([&](JsonValue key, JsonValue item) { members.emplace(key.text(), item); });
  return members;
}

// By file, those that have `kind`.
std::map<std::string, Members> expected(const std::string& kind) {
  static const Mapping text = Mapping::open(STORED_DIR "expected.json");
  static const JsonDocument document(text_of(text.bytes()), 0);
  std::map<std::string, Members> files;
  for (const auto& [file, entry] : members_of(document.root())) {
    if (members_of(entry).contains(kind)) files.emplace(file, members_of(entry));
  }
  EXPECT_FALSE(files.empty());
  return files;
}

// The same for JSON that differs only in layout and in the order of members.
std::string canonical(JsonValue value) {
  std::string text;
  if (value.kind() == JsonKind::kObject) {
    for (const auto& [key, item] : members_of(value)) text += key + ":" + canonical(item) + ",";
    return "{" + text + "}";
  }
  if (value.kind() != JsonKind::kList) return std::string(value.text());
  value.for_each_item([&](JsonValue item) { text += canonical(item) + ","; });
  return "[" + text + "]";
}

std::string canonical(const Schema& schema, const Message& message) {
  const std::string text = to_json(schema, message);
  return canonical(JsonDocument(text, 0).root());
}

// Compares them as text, in which NaN equals NaN and zero has a sign.
template <class T>
void expect_values(const PackedArray& array, JsonValue list) {
  Texts found;
  Texts wanted;
  for (const T value : array.unpack<T>()) found.push_back(fmt::to_string(value));
  list.for_each_item([&](JsonValue item) {
    const std::string text(item.text());
    wanted.push_back(std::integral<T> ? text : fmt::to_string(std::strtod(text.c_str(), nullptr)));
  });
  EXPECT_EQ(found, wanted);
}

TEST(Stored, NamedArraysHaveTheirValues) {
  for (const auto& [file, entry] : expected("arrays")) {
    const FileReader reader(STORED_DIR + file);
    const Members arrays = members_of(entry.at("arrays"));
    EXPECT_EQ(reader.arrays().size(), arrays.size());
    for (const auto& [name, facts] : arrays) {
      SCOPED_TRACE(name);
      const Members wanted = members_of(facts);
      const PackedArray array = reader.array(name).packed();
      std::string shape;
      for (const uint64_t extent : array.shape().extents()) shape += fmt::format("{},", extent);
      EXPECT_EQ("[" + shape + "]", canonical(wanted.at("shape")));
      switch (wanted.at("dtype").text()[0]) {
        case 'i': expect_values<int64_t>(array, wanted.at("values")); break;
        case 'u': expect_values<uint64_t>(array, wanted.at("values")); break;
        default: expect_values<double>(array, wanted.at("values"));
      }
    }
  }
}

TEST(Stored, RecordsHaveTheirValues) {
  for (const auto& [file, entry] : expected("records")) {
    SCOPED_TRACE(file);
    std::string found;
    if (entry.contains("schema")) {
      const Schema schema = Schema::load(STORED_DIR + std::string(entry.at("schema").text()));
      const Layout& layout = schema.layout(entry.at("message").text());
      const Mapping bytes = Mapping::open(STORED_DIR + file);
      const Message message = decode(layout, bytes.bytes());
      found = canonical(schema, message) + ",";
      if (layout.name == layout_of<stored::nc::Run>().name) {
        const Buffer generated = encode(decode<stored::nc::Run>(bytes.bytes()));
        EXPECT_EQ(decode(layout, generated), message);
      }
    } else {
      const FileReader reader = FileReader::recover(STORED_DIR + file);
      EXPECT_EQ(reader.fault().has_value(), entry.contains("is_cut"));
      const FileSchema own = reader.schema().value_or(FileSchema());
      const Schema schema = Schema::from_bytes(own.descriptors);
      reader.for_each_record([&](const FileRecord& record) {
        found += canonical(schema, record.decode(schema.layout(own.message))) + ",";
      });
    }
    EXPECT_EQ("[" + found + "]", canonical(entry.at("records")));
  }
}

}  // namespace
}  // namespace narrowcast
