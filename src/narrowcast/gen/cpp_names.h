// The C++ names of a schema's packages, types, fields and enum values. Each is as the schema has
// it, with underscores added if it is reserved or taken.
#pragma once

#include <google/protobuf/descriptor.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "narrowcast/gen/cpp_text.h"

namespace narrowcast::gen {

namespace pb = google::protobuf;

// "survey::nc"
std::string namespace_of(const pb::FileDescriptor& file);

// What the schema says beside a type, a field or a value.
template <class Descriptor>
std::string comments_of(const Descriptor& descriptor, std::string_view indent) {
  pb::SourceLocation place;
  if (!descriptor.GetSourceLocation(&place)) return "";
  return comment_lines(place.leading_comments, indent) +
         comment_lines(place.trailing_comments, indent);
}

class Names {
 public:
  // Of `file` and all that it imports. A name depends only on the file that declares it.
  explicit Names(const pb::FileDescriptor& file);

  // Within its namespace: "Tile", or "Tile_Hit" if it is nested.
  template <class Type>
  const std::string& type(const Type& descriptor) const {
    return types_.at(&descriptor);
  }
  template <class Type>
  std::string qualified(const Type& descriptor) const {
    return "::" + namespace_of(*descriptor.file()) + "::" + type(descriptor);
  }

  // Within its message or enum: of a field, an enum's value, or the alias of a nested type.
  template <class Member>
  const std::string& member(const Member& descriptor) const {
    return members_.at(&descriptor);
  }
  const std::string& default_of(const pb::FieldDescriptor& field) const {
    return defaults_.at(&field);
  }

  // Puts `body` between pragmas that suspend any macro with one of the file's upper-case names.
  std::string without_macros(const std::string& body) const;

 private:
  void name_types(const pb::FileDescriptor& file);
  void name_members(const pb::Descriptor& message);

  std::set<const pb::FileDescriptor*> named_files_;
  std::map<const void*, std::string> types_;
  std::map<const void*, std::string> members_;
  std::map<const void*, std::string> defaults_;
  std::set<std::string> upper_case_;
};

}  // namespace narrowcast::gen
