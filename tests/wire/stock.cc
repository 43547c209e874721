#include "wire/stock.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include <fstream>
#include <random>
#include <stdexcept>

#include "narrowcast/number/text.h"

namespace narrowcast::stock {
namespace {

namespace pb = google::protobuf;
using Type = pb::FieldDescriptor;

struct Library {
  Library() {
#if GOOGLE_PROTOBUF_VERSION < 4022000
    pb::SetLogHandler(nullptr);  // it logs each string that it refuses
#endif
    std::ifstream stream(STOCK_DESCRIPTORS, std::ios::binary);
    pb::FileDescriptorSet set;
    if (!set.ParseFromIstream(&stream)) throw std::runtime_error("no descriptors");
    for (const pb::FileDescriptorProto& file : set.file()) pool.BuildFile(file);
  }

  pb::DescriptorPool pool;
  pb::DynamicMessageFactory factory;
};

std::unique_ptr<pb::Message> make(std::string_view type) {
  static Library library;
  const pb::Descriptor* descriptor = library.pool.FindMessageTypeByName(std::string(type));
  if (descriptor == nullptr) throw std::runtime_error("no type " + std::string(type));
  return std::unique_ptr<pb::Message>(library.factory.GetPrototype(descriptor)->New());
}

std::unique_ptr<pb::Message> parse(std::string_view type, Bytes bytes) {
  std::unique_ptr<pb::Message> message = make(type);
  if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error("libprotobuf refuses the bytes");
  }
  return message;
}

Buffer serialize(const pb::Message& message) {
  Buffer bytes(message.ByteSizeLong());
  pb::io::ArrayOutputStream stream(bytes.data(), static_cast<int>(bytes.size()));
  pb::io::CodedOutputStream out(&stream);
  out.SetSerializationDeterministic(true);
  message.SerializeWithCachedSizes(&out);
  return bytes;
}

class Filler {
 public:
  explicit Filler(uint64_t seed) : random_(seed) {}

  void fill(pb::Message& message, int depth) {
    const pb::Descriptor& type = *message.GetDescriptor();
    for (int i = 0; i < type.field_count(); ++i) {
      const Type* field = type.field(i);
      const bool is_nested = field->message_type() != nullptr;
      const bool is_needed = field->is_required() || type.options().map_entry();
      if (!is_needed && (below(2) == 0 || (is_nested && depth >= 3))) continue;
      // Long enough for SIMD and for lengths of two bytes.
      const size_t longest = is_nested || field->cpp_type() == Type::CPPTYPE_STRING ? 3 : 70;
      const size_t count = field->is_map() || !field->is_repeated() ? 1 : below(longest);
      for (size_t n = 0; n < count; ++n) add(message, field, depth);
    }
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  // Of every length in bits.
  uint64_t bits() {
    const uint64_t value = random_() >> below(64) >> 1;
    return below(4) == 0 ? ~value : value;
  }

  std::string text(bool is_utf8) {
    const char* const letters[] = {"a", "Z", "0", "\n", "é", "€", "😀"};
    const size_t alphabet = below(2) == 0 ? 4 : 7;
    std::string text;
    for (size_t left = below(below(8) == 0 ? 200 : 20); left > 0; --left) {
      text += is_utf8 ? letters[below(alphabet)] : std::string(1, static_cast<char>(random_()));
    }
    return text;
  }

  void add(pb::Message& message, const Type* field, int depth) {
    using R = pb::Reflection;
    const R& reflection = *message.GetReflection();
    const auto put = [&]<class T>(void (R::*set)(pb::Message*, const Type*, T) const,
                                  void (R::*append)(pb::Message*, const Type*, T) const,
                                  auto value) {
      (reflection.*(field->is_repeated() ? append : set))(&message, field, static_cast<T>(value));
    };
    const auto real = static_cast<double>(static_cast<int64_t>(bits())) / 1024;
    switch (field->cpp_type()) {
      case Type::CPPTYPE_INT32: return put(&R::SetInt32, &R::AddInt32, bits());
      case Type::CPPTYPE_INT64: return put(&R::SetInt64, &R::AddInt64, bits());
      case Type::CPPTYPE_UINT32: return put(&R::SetUInt32, &R::AddUInt32, bits());
      case Type::CPPTYPE_UINT64: return put(&R::SetUInt64, &R::AddUInt64, bits());
      case Type::CPPTYPE_FLOAT: return put(&R::SetFloat, &R::AddFloat, real);
      case Type::CPPTYPE_DOUBLE: return put(&R::SetDouble, &R::AddDouble, real);
      case Type::CPPTYPE_BOOL: return put(&R::SetBool, &R::AddBool, below(2));
      case Type::CPPTYPE_ENUM: {
        const pb::EnumDescriptor& values = *field->enum_type();
        return put(&R::SetEnum, &R::AddEnum, values.value(below(values.value_count())));
      }
      case Type::CPPTYPE_STRING: {
        const std::string value = text(field->type() == Type::TYPE_STRING);
        if (field->is_repeated()) return reflection.AddString(&message, field, value);
        return reflection.SetString(&message, field, value);
      }
      case Type::CPPTYPE_MESSAGE:
        return fill(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                         : *reflection.MutableMessage(&message, field),
                    depth + 1);
    }
  }

  std::mt19937_64 random_;
};

// Element `index` of a repeated field, else its one value.
Exact number_of(const pb::Message& message, const Type* field, int index) {
  using R = pb::Reflection;
  const R& reflection = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return exact(field->is_repeated() ? (reflection.*repeated)(message, field, index)
                                      : (reflection.*single)(message, field));
  };
  switch (field->cpp_type()) {
    case Type::CPPTYPE_INT32: return get(&R::GetInt32, &R::GetRepeatedInt32);
    case Type::CPPTYPE_INT64: return get(&R::GetInt64, &R::GetRepeatedInt64);
    case Type::CPPTYPE_UINT32: return get(&R::GetUInt32, &R::GetRepeatedUInt32);
    case Type::CPPTYPE_UINT64: return get(&R::GetUInt64, &R::GetRepeatedUInt64);
    case Type::CPPTYPE_FLOAT: return get(&R::GetFloat, &R::GetRepeatedFloat);
    case Type::CPPTYPE_DOUBLE: return get(&R::GetDouble, &R::GetRepeatedDouble);
    case Type::CPPTYPE_BOOL: return get(&R::GetBool, &R::GetRepeatedBool);
    default: return get(&R::GetEnumValue, &R::GetRepeatedEnumValue);
  }
}

std::string first_misread(const Message& ours, const pb::Message& theirs);

bool reads_alike(const Message& ours, const Field& field, const pb::Message& theirs,
                 std::string& inner_path) {
  const pb::Reflection& reflection = *theirs.GetReflection();
  const Type* type = theirs.GetDescriptor()->FindFieldByNumber(static_cast<int>(field.number));
  const bool many = field.is_repeated();
  const int size = many ? reflection.FieldSize(theirs, type) : reflection.HasField(theirs, type);
  if (!ours.layout().is_map_entry && ours.size(field) != static_cast<uint64_t>(size)) return false;
  // Reading an absent number or string compares the defaults.
  for (int i = 0; i < (many || field.message != nullptr ? size : 1); ++i) {
    if (field.is_number()) {
      const Exact value = many ? ours.numbers(field).exact_at(i) : ours.number(field);
      if (to_string(value) != to_string(number_of(theirs, type, i))) return false;
    } else if (field.is_text()) {
      if (many ? ours.texts(field)[i] != reflection.GetRepeatedString(theirs, type, i)
               : ours.text(field) != reflection.GetString(theirs, type)) {
        return false;
      }
    } else {
      inner_path = many ? first_misread(ours.messages(field)[i],
                                        reflection.GetRepeatedMessage(theirs, type, i))
                        : first_misread(*ours.message(field), reflection.GetMessage(theirs, type));
      if (!inner_path.empty()) return false;
    }
  }
  return true;
}

std::string first_misread(const Message& ours, const pb::Message& theirs) {
  for (const Field& field : ours.layout().fields) {
    std::string inner_path;
    if (!reads_alike(ours, field, theirs, inner_path))
      return std::string(field.name) + '.' + inner_path;
  }
  return "";
}

}  // namespace

Buffer encode(std::string_view type, const std::string& text) {
  const std::unique_ptr<pb::Message> message = make(type);
  pb::TextFormat::Parser parser;
  parser.AllowPartialMessage(true);
  if (!parser.ParseFromString(text, message.get())) throw std::runtime_error("bad text: " + text);
  return serialize(*message);
}

std::string to_text(std::string_view type, Bytes bytes) {
  pb::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetHideUnknownFields(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  if (!printer.PrintToString(*parse(type, bytes), &text)) return "(unprintable)";
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

bool accepts(std::string_view type, Bytes bytes) {
  return make(type)->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

Buffer rewrite(std::string_view type, Bytes bytes) { return serialize(*parse(type, bytes)); }

std::string difference(std::string_view type, Bytes a, Bytes b) {
  std::string report;
  pb::util::DefaultFieldComparator numbers;
  numbers.set_treat_nan_as_equal(true);
  const auto first = parse(type, a);
  const auto second = parse(type, b);
  {
    pb::util::MessageDifferencer differencer;
    differencer.set_field_comparator(&numbers);
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(*first, *second);
  }
  return report;
}

std::string first_misread(const Message& ours, Bytes bytes) {
  return first_misread(ours, *parse(ours.layout().name, bytes));
}

Buffer random_message(std::string_view type, uint64_t seed) {
  const std::unique_ptr<pb::Message> message = make(type);
  Filler(seed).fill(*message, 0);
  return serialize(*message);
}

}  // namespace narrowcast::stock
