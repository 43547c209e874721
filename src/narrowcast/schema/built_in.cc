#include "narrowcast/schema/built_in.h"

#include <google/protobuf/any.pb.h>
#include <google/protobuf/api.pb.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/empty.pb.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <utility>

#include "narrowcast_proto.h"

namespace narrowcast::detail {

namespace pb = google::protobuf;

std::string_view narrowcast_proto_text() { return kNarrowcastProtoText; }

const pb::FileDescriptor* well_known_file(std::string_view name) {
  // Each is reached through one of its messages, so that a static libprotobuf brings it along.
  const std::pair<std::string_view, const pb::Descriptor* (*)()> files[] = {
      {"google/protobuf/any.proto", pb::Any::descriptor},
      {"google/protobuf/api.proto", pb::Api::descriptor},
      {kDescriptorProto, pb::FieldOptions::descriptor},
      {"google/protobuf/duration.proto", pb::Duration::descriptor},
      {"google/protobuf/empty.proto", pb::Empty::descriptor},
      {"google/protobuf/field_mask.proto", pb::FieldMask::descriptor},
      {"google/protobuf/source_context.proto", pb::SourceContext::descriptor},
      {"google/protobuf/struct.proto", pb::Struct::descriptor},
      {"google/protobuf/timestamp.proto", pb::Timestamp::descriptor},
      {"google/protobuf/type.proto", pb::Type::descriptor},
      {"google/protobuf/wrappers.proto", pb::BoolValue::descriptor},
  };
  for (const auto& [file_name, descriptor] : files) {
    if (file_name == name) return descriptor()->file();
  }
  return nullptr;
}

}  // namespace narrowcast::detail
