// What differs between libprotobuf 3.21 and its successors.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/common.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace narrowcast::detail {

namespace pb = google::protobuf;

// Names are std::string in some versions and absl::string_view in others.
template <class Text>
std::string_view text_view(const Text& text) {
  return {text.data(), text.size()};
}

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#define NARROWCAST_ON_ERROR RecordError
using ProtobufText = absl::string_view;
#else
#define NARROWCAST_ON_ERROR AddError
using ProtobufText = const std::string&;
#endif

#if GOOGLE_PROTOBUF_VERSION >= 4023000
inline bool is_closed(const pb::EnumDescriptor& type) { return type.is_closed(); }
inline bool checks_utf8(const pb::FieldDescriptor& field) {
  return field.requires_utf8_validation();
}
#else
inline bool is_closed(const pb::EnumDescriptor& type) {
  return type.file()->syntax() != pb::FileDescriptor::SYNTAX_PROTO3;
}
inline bool checks_utf8(const pb::FieldDescriptor& field) {
  return field.type() == pb::FieldDescriptor::TYPE_STRING &&
         field.file()->syntax() == pb::FileDescriptor::SYNTAX_PROTO3;
}
#endif

// Passes on the errors of the tokenizer and the parser.
class SyntaxErrors : public pb::io::ErrorCollector {
 public:
  using Report = std::function<void(int line, int column, std::string_view message)>;
  explicit SyntaxErrors(Report report) : report_(std::move(report)) {}

  void NARROWCAST_ON_ERROR(int line, int column, ProtobufText message) override {
    report_(line, column, text_view(message));
  }

 private:
  Report report_;
};

// Passes on the errors of a DescriptorPool.
class BuildErrors : public pb::DescriptorPool::ErrorCollector {
 public:
  using Report =
      std::function<void(const pb::Message* element, ErrorLocation part, std::string_view message)>;
  explicit BuildErrors(Report report) : report_(std::move(report)) {}

  void NARROWCAST_ON_ERROR(ProtobufText, ProtobufText, const pb::Message* element,
                           ErrorLocation part, ProtobufText message) override {
    report_(element, part, text_view(message));
  }

 private:
  Report report_;
};

#undef NARROWCAST_ON_ERROR

}  // namespace narrowcast::detail
