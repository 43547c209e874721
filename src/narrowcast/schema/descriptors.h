// Walks over libprotobuf's descriptors.
#pragma once

#include <google/protobuf/descriptor.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace narrowcast::detail {

// The messages and enums of a file, nested ones too, as declared.
struct FileTypes {
  std::vector<const google::protobuf::Descriptor*> messages;
  std::vector<const google::protobuf::EnumDescriptor*> enums;

  explicit FileTypes(const google::protobuf::FileDescriptor& file) {
    for (int i = 0; i < file.enum_type_count(); ++i) enums.push_back(file.enum_type(i));
    for (int i = 0; i < file.message_type_count(); ++i) add(*file.message_type(i));
  }

 private:
  void add(const google::protobuf::Descriptor& message) {
    messages.push_back(&message);
    for (int i = 0; i < message.enum_type_count(); ++i) enums.push_back(message.enum_type(i));
    for (int i = 0; i < message.nested_type_count(); ++i) add(*message.nested_type(i));
  }
};

inline bool is_map_entry(const google::protobuf::Descriptor& message) {
  return message.map_key() != nullptr;
}

// What `name` may stand for within `scope`, innermost first: "a.b.name", "a.name", "name".
inline std::vector<std::string> full_names_of(std::string_view name, std::string_view scope) {
  if (name.starts_with('.')) return {std::string(name.substr(1))};
  std::vector<std::string> names;
  for (size_t end = scope.size(); end != 0 && end != scope.npos; end = scope.rfind('.', end - 1)) {
    names.emplace_back(scope.substr(0, end)).append(".").append(name);
  }
  names.emplace_back(name);
  return names;
}

// `file` and all that it imports, however indirectly.
inline std::set<const google::protobuf::FileDescriptor*> with_imports(
    const google::protobuf::FileDescriptor& file) {
  std::set found = {&file};
  for (std::vector pending = {&file}; !pending.empty();) {
    const google::protobuf::FileDescriptor* importer = pending.back();
    pending.pop_back();
    for (int i = 0; i < importer->dependency_count(); ++i) {
      if (found.insert(importer->dependency(i)).second) pending.push_back(importer->dependency(i));
    }
  }
  return found;
}

}  // namespace narrowcast::detail
