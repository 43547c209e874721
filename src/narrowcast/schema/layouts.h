// Layouts: the Layout of every message in some files, and the memory that they point to.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "narrowcast/schema/protobuf_versions.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast::detail {

// Names point into the descriptors, which must outlive it.
class Layouts {
 public:
  using Report = std::function<void(const pb::FieldDescriptor& field, const std::string& message)>;

  // `files` include their imports.
  void build(std::span<const pb::FileDescriptor* const> files, const Report& report);

  // These throw Error for a descriptor from other files.
  const Layout& of(const pb::Descriptor& message) const;
  const EnumLayout& of(const pb::EnumDescriptor& type) const;

 private:
  struct MessageStore {
    Layout layout;
    std::vector<Field> fields;
    std::vector<std::string_view> oneofs;
    std::vector<uint32_t> by_name, by_json_name;
  };
  struct EnumStore {
    EnumLayout layout;
    std::vector<EnumValue> values;
    std::vector<uint32_t> by_number, by_name;
  };

  void add_enum(const pb::EnumDescriptor& type);
  void add_fields(const pb::Descriptor& message, const Report& report);
  Field make_field(const pb::FieldDescriptor& descriptor) const;
  void apply_option(const pb::FieldDescriptor& descriptor, Field& field);
  void check_records(const pb::Descriptor& message, const Report& report) const;
  void mark_those_that_need_finish();

  std::unordered_map<const pb::Descriptor*, MessageStore> messages_;
  std::unordered_map<const pb::EnumDescriptor*, EnumStore> enums_;
};

}  // namespace narrowcast::detail
