#include "narrowcast/gen/cpp_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/schema/descriptors.h"

namespace narrowcast::gen {
namespace {

// Hands out the names of one C++ scope.
class Scope {
 public:
  explicit Scope(std::set<std::string> taken) : taken_(std::move(taken)) {}

  void request(std::string wanted, std::string& name) {
    requests_.emplace_back(std::move(wanted), &name);
  }

  // Names that can stay as they are go first, so that "class" never displaces "class_".
  void grant() {
    for (const auto& [wanted, name] : requests_) {
      if (!is_reserved(wanted) && taken_.insert(wanted).second) *name = wanted;
    }
    for (const auto& [wanted, name] : requests_) {
      if (!name->empty()) continue;
      *name = wanted + '_';
      // The compiler's own words start with an underscore, and end with none or two.
      while ((name->starts_with('_') && name->ends_with("__") && !name->ends_with("___")) ||
             !taken_.insert(*name).second) {
        *name += '_';
      }
    }
    requests_.clear();
  }

 private:
  std::set<std::string> taken_;
  std::vector<std::pair<std::string, std::string*>> requests_;
};

// Generated code says "std::" and "narrowcast::" within the user's namespaces and types.
const std::set<std::string> kOurNamespaces = {"std", "narrowcast"};

}  // namespace

std::string namespace_of(const pb::FileDescriptor& file) {
  const std::string_view package = file.package();
  std::string path;
  for (size_t begin = 0, end = 0; begin < package.size(); begin = end + 1) {
    end = std::min(package.size(), package.find('.', begin));
    const std::string part(package.substr(begin, end - begin));
    const bool is_taken = begin == 0 ? is_global_name(part) : kOurNamespaces.contains(part);
    path += part + (is_taken || is_reserved(part) ? "_::" : "::");
  }
  return path + "nc";
}

Names::Names(const pb::FileDescriptor& file) {
  name_types(file);
  const detail::FileTypes types(file);
  for (const pb::Descriptor* message : types.messages) {
    if (types_.contains(message)) name_members(*message);
  }
  for (const pb::EnumDescriptor* type : types.enums) {
    Scope scope({});
    for (int i = 0; i < type->value_count(); ++i) {
      scope.request(std::string(type->value(i)->name()), members_[type->value(i)]);
    }
    scope.grant();
  }

  const auto note = [this](const std::string& name) {
    const bool has_lower = std::ranges::any_of(name, [](uint8_t c) { return std::islower(c); });
    if (!has_lower) upper_case_.insert(name);
  };
  for (const auto& [descriptor, name] : members_) note(name);
  for (const auto& [descriptor, name] : types_) note(name);
}

void Names::name_types(const pb::FileDescriptor& file) {
  if (!named_files_.insert(&file).second) return;
  for (int i = 0; i < file.dependency_count(); ++i) name_types(*file.dependency(i));

  std::set<std::string> taken = kOurNamespaces;
  for (const pb::FileDescriptor* import : detail::with_imports(file)) {
    if (import == &file || import->package() != file.package()) continue;
    const detail::FileTypes types(*import);
    for (const pb::EnumDescriptor* type : types.enums) taken.insert(types_.at(type));
    for (const pb::Descriptor* type : types.messages) {
      if (types_.contains(type)) taken.insert(types_.at(type));
    }
  }

  // A type that is declared as Outer_Inner keeps that name before Outer.Inner gets it.
  Scope scope(std::move(taken));
  const detail::FileTypes types(file);
  for (const bool nested : {false, true}) {
    const auto request = [&](const auto* type) {
      if ((type->containing_type() != nullptr) != nested) return;
      std::string name(
          type->full_name().substr(file.package().empty() ? 0 : file.package().size() + 1));
      std::ranges::replace(name, '.', '_');
      scope.request(name, types_[type]);
    };
    for (const pb::EnumDescriptor* type : types.enums) request(type);
    for (const pb::Descriptor* type : types.messages) {
      if (!detail::is_map_entry(*type)) request(type);
    }
    scope.grant();
  }
}

void Names::name_members(const pb::Descriptor& message) {
  // No member may have the name of a struct that it is in.
  Scope scope({"unknown_fields", "View", "Writer", "Fields", "Kernel", type(message)});
  for (int i = 0; i < message.field_count(); ++i) {
    scope.request(std::string(message.field(i)->name()), members_[message.field(i)]);
  }
  const auto request_alias = [&](const auto* nested) {
    std::string name(nested->name());
    if (kOurNamespaces.contains(name)) name += '_';
    scope.request(name, members_[nested]);
  };
  for (int i = 0; i < message.enum_type_count(); ++i) request_alias(message.enum_type(i));
  for (int i = 0; i < message.nested_type_count(); ++i) request_alias(message.nested_type(i));
  scope.grant();
  for (int i = 0; i < message.field_count(); ++i) {
    scope.request("default_" + std::string(message.field(i)->name()), defaults_[message.field(i)]);
  }
  scope.grant();
}

std::string Names::without_macros(const std::string& body) const {
  if (upper_case_.empty()) return body;
  std::string before;
  std::string after;
  for (const std::string& name : upper_case_) {
    before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    after += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  return fmt::format("{}\n{}\n{}", before, body, after);
}

}  // namespace narrowcast::gen
