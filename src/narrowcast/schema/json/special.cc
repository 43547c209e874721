#include "narrowcast/schema/json/special.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <set>
#include <tuple>

#include "narrowcast/schema/protobuf_versions.h"
#include "narrowcast/text/json.h"

namespace narrowcast::detail {
namespace {

namespace util = google::protobuf::util;

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr std::array<int8_t, 256> kSextets = [] {
  std::array<int8_t, 256> sextets{};
  sextets.fill(-1);
  for (int8_t i = 0; i < 64; ++i) sextets[static_cast<uint8_t>(kAlphabet[i])] = i;
  sextets['-'] = sextets['+'];
  sextets['_'] = sextets['/'];
  return sextets;
}();

constexpr std::string_view kDurationType = "google.protobuf.Duration";
constexpr std::string_view kTimestampType = "google.protobuf.Timestamp";
constexpr std::string_view kFieldMaskType = "google.protobuf.FieldMask";

// libprotobuf knows its own types under no other.
constexpr const char* kUrlPrefix = "type.googleapis.com";

// A schema may give these names to other messages, on which libprotobuf's converters hang or crash.
bool has_the_usual_fields(const pb::Descriptor& type, std::set<const pb::Descriptor*>& seen) {
  if (!seen.insert(&type).second) return true;
  const auto* usual = pb::DescriptorPool::generated_pool()->FindMessageTypeByName(type.full_name());
  if (usual == nullptr || usual->field_count() != type.field_count()) return false;
  const auto outline = [](const pb::FieldDescriptor& field) {
    const pb::Descriptor* inner = field.message_type();
    return std::tuple(text_view(field.name()), field.number(), field.type(), field.is_repeated(),
                      field.is_map(), inner != nullptr ? text_view(inner->full_name()) : "");
  };
  for (int i = 0; i < type.field_count(); ++i) {
    if (outline(*type.field(i)) != outline(*usual->field(i))) return false;
    const pb::Descriptor* inner = type.field(i)->message_type();
    if (inner != nullptr && !has_the_usual_fields(*inner, seen)) return false;
  }
  return true;
}

template <class Convert>
std::string convert(const Schema& schema, const Layout& layout, const Convert& call) {
  if (std::set<const pb::Descriptor*> seen;
      !has_the_usual_fields(schema.descriptor(layout), seen)) {
    throw Error(fmt::format("the schema's {} is not protobuf's own, so it has no form in JSON",
                            layout.name));
  }
  const std::unique_ptr<util::TypeResolver> resolver(
      util::NewTypeResolverForDescriptorPool(kUrlPrefix, schema.file().pool()));
  std::string out;
  const auto status = call(resolver.get(), fmt::format("{}/{}", kUrlPrefix, layout.name), &out);
  if (status.ok()) return out;
  const std::string cause(status.message().data(), status.message().size());
  throw Error(
      fmt::format("this is no {}: {:.200}", layout.name, cause.substr(0, cause.find('\n'))));
}

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

// In JSON, "_a" is "A", so a path can have no other underscore and no capital.
bool has_camel_case(std::string_view path) {
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i] >= 'A' && path[i] <= 'Z') return false;
    if (path[i] == '_' && (i + 1 == path.size() || !is_lower(path[i + 1]))) return false;
  }
  return true;
}

// Some versions of libprotobuf let a Duration's seconds wrap around.
void check_duration_digits(std::string_view text) {
  constexpr size_t kMostDigits = 12;
  const size_t first = text.find_first_of("123456789"), end = text.find_first_of(".s");
  if (first < end && end != std::string_view::npos && end - first > kMostDigits) {
    throw Error("a Duration has at most 315576000000 seconds");
  }
}

// They also let an offset from UTC take a time out of the range that they can print.
void check_years(const Message& timestamp) {
  constexpr double kFirstSecond = -62'135'596'800, kLastSecond = 253'402'300'799;
  const double seconds = to_double(timestamp.number(timestamp.field("seconds")));
  if (seconds < kFirstSecond || seconds > kLastSecond) {
    throw Error("a Timestamp lies in the years 1 to 9999, in UTC");
  }
}

// Some versions of libprotobuf print these as JSON that reads back as something else.
void check_printable(const Message& message) {
  const Layout& layout = message.layout();
  const auto number = [&](std::string_view name) {
    return to_double(message.number(message.field(name)));
  };
  if (layout.name == kDurationType && number("seconds") * number("nanos") < 0) {
    throw Error("a Duration's seconds and nanos must have the same sign");
  }
  if (layout.name == kValueType && !std::isfinite(number("number_value"))) {
    throw Error("JSON has no form for NaN or infinity in a Value");
  }
  if (layout.name == kFieldMaskType) {
    for (const std::string& path : message.texts(message.field("paths"))) {
      if (has_camel_case(path)) continue;
      throw Error(fmt::format("the path {:.200} has no form in camel case", json_string(path)));
    }
  }
  for (const Field& field : layout.fields) {
    if (field.type != FieldType::kMessage) continue;
    if (field.is_repeated()) {
      for (const Message& inner : message.messages(field)) check_printable(inner);
    } else if (const Message* inner = message.message(field)) {
      check_printable(*inner);
    }
  }
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text;
  uint32_t window = 0;
  int bits = 0;
  for (const char byte : bytes) {
    window = window << 8 | static_cast<uint8_t>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += kAlphabet[(window >> (bits - 6)) & 63];
  }
  if (bits != 0) text += kAlphabet[(window << (6 - bits)) & 63];
  text.resize(divide_up(text.size(), 4) * 4, '=');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  uint32_t window = 0;
  int bits = 0;
  for (const char c : text) {
    if (kSextets[static_cast<uint8_t>(c)] < 0) return std::nullopt;
    window = window << 6 | static_cast<uint32_t>(kSextets[static_cast<uint8_t>(c)]);
    bits += 6;
    if (bits >= 8) bytes += static_cast<char>(window >> (bits -= 8));
  }
  return bytes;
}

const Field& field_of_key(const Layout& layout, std::string_view key) {
  const Field* field = layout.find_json(key);
  return field != nullptr ? *field : layout.field(key);
}

std::string_view key_of_field(const Layout& layout, const Field& field) {
  // Proto2 lets fields share a JSON name.
  if (layout.find_json(field.json_name) == &field) return field.json_name;
  const Field& other = field_of_key(layout, field.name);
  if (&other == &field) return field.name;
  throw Error(
      fmt::format("JSON would give its value to {}; give one of the two a json_name", other.name));
}

bool has_special_form(const Layout& layout) {
  return is_well_known(layout) || layout.name == kAnyType;
}

const Layout& layout_of_url(const Schema& schema, std::string_view type_url) {
  const size_t slash = type_url.rfind('/');
  const Layout* layout =
      slash != std::string_view::npos ? schema.find(type_url.substr(slash + 1)) : nullptr;
  if (layout != nullptr) return *layout;
  throw Error(fmt::format("the schema has no type for \"{}\"; import its file", type_url));
}

bool is_well_known(const Layout& layout) {
  constexpr std::string_view kPackage = "google.protobuf.";
  constexpr std::string_view kNames[] = {"Timestamp",   "Duration",    "FieldMask",   "Struct",
                                         "Value",       "ListValue",   "BoolValue",   "Int32Value",
                                         "Int64Value",  "UInt32Value", "UInt64Value", "FloatValue",
                                         "DoubleValue", "BytesValue",  "StringValue"};
  return layout.name.starts_with(kPackage) &&
         std::ranges::count(kNames, layout.name.substr(kPackage.size())) != 0;
}

Message well_known_from_json(const Schema& schema, const Layout& layout, std::string_view text) {
  if (layout.name == kFieldMaskType && text.find('_') != std::string_view::npos) {
    throw Error("a FieldMask's paths are in camel case, with no underscore");
  }
  if (layout.name == kDurationType) check_duration_digits(text);
  const auto call = [&](util::TypeResolver* resolver, const std::string& url, std::string* out) {
    return util::JsonToBinaryString(resolver, url, {text.data(), text.size()}, out);
  };
  Message message = decode(layout, bytes_of(convert(schema, layout, call)));
  if (layout.name == kTimestampType) check_years(message);
  return message;
}

std::string well_known_to_json(const Schema& schema, const Message& message) {
  check_printable(message);
  const auto call = [&](util::TypeResolver* resolver, const std::string& url, std::string* out) {
    return util::BinaryToJsonString(resolver, url, std::string(text_of(encode(message))), out);
  };
  std::string text = convert(schema, message.layout(), call);
  if (text.empty()) throw Error(fmt::format("this {} holds no value", message.layout().name));
  return text;
}

}  // namespace narrowcast::detail
