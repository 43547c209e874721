// The files that a schema can import without their being on disk.
#pragma once

#include <cstdint>
#include <string_view>

namespace google::protobuf {
class FileDescriptor;
}

namespace narrowcast::detail {

inline constexpr std::string_view kNarrowcastProto = "narrowcast.proto";
inline constexpr std::string_view kDescriptorProto = "google/protobuf/descriptor.proto";
inline constexpr uint32_t kFieldOptionNumber = 73419;

std::string_view narrowcast_proto_text();

// One of protobuf's own files, such as "google/protobuf/timestamp.proto"; else null.
const google::protobuf::FileDescriptor* well_known_file(std::string_view name);

}  // namespace narrowcast::detail
