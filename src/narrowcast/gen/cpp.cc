// The C++ header of a schema file: its types, their Layouts as constants, and a list of each
// message's members for the codec to visit.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>

#include "narrowcast/gen/cpp_names.h"
#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/gen/message_order.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/descriptors.h"
#include "narrowcast/wire/version.h"

namespace narrowcast {
namespace gen {
namespace {

enum class Form { kOwning, kView, kWriter };

// In the order of their enumerators.
constexpr std::string_view kTypeNames[] = {
    "kInt32",  "kInt64",  "kUint32",  "kUint64",   "kSint32", "kSint64",  "kBool",
    "kEnum",   "kNarrow", "kFixed32", "kSfixed32", "kFloat",  "kFixed64", "kSfixed64",
    "kDouble", "kString", "kBytes",   "kMessage",  "kArray",  "kRecords"};
constexpr std::string_view kCastNames[] = {"kNone", "kFloat32", "kInt32"};
constexpr std::string_view kLabelNames[] = {"kImplicit", "kOptional", "kRequired", "kRepeated"};

template <class Enum>
std::string_view name_of(std::span<const std::string_view> names, Enum value) {
  return names[static_cast<size_t>(value)];
}

std::set<std::string> used_imports(const Schema& schema) {
  std::set<std::string> names;
  for (const pb::Descriptor* message : detail::FileTypes(schema.file()).messages) {
    for (const Field& field : schema.layout(*message).fields) {
      const pb::FieldDescriptor& descriptor = *message->FindFieldByNumber(field.number);
      if (field.message != nullptr) {
        names.emplace(schema.descriptor(*field.message).file()->name());
      }
      if (field.enumeration != nullptr) names.emplace(descriptor.enum_type()->file()->name());
    }
  }
  names.erase(schema.name());
  return names;
}

class HeaderPrinter {
 public:
  explicit HeaderPrinter(const Schema& schema)
      : schema_(schema), types_(schema.file()), names_(schema.file()), order_(schema.messages()) {}

  std::string print() {
    const std::string user_namespace = namespace_of(schema_.file());
    line("namespace {} {{\n\nusing narrowcast::operator==;", user_namespace);
    for (const pb::EnumDescriptor* type : types_.enums) print_enum(*type);
    if (!order_.in_order().empty()) line("");
    for_each_message([&](const pb::Descriptor& type) { line("struct {};", names_.type(type)); });
    for_each_message([&](const pb::Descriptor& type) { print_owning(type); });
    line("\n}}  // namespace {}\n\nnamespace narrowcast {{", user_namespace);
    for (const pb::EnumDescriptor* type : types_.enums) print_enum_layout(*type);
    for_each_message([&](const pb::Descriptor& type) { print_declarations(type); });
    for_each_message([&](const pb::Descriptor& type) {
      print_borrowing(type, Form::kView);
      print_borrowing(type, Form::kWriter);
      print_fields(type);
    });
    for_each_message([&](const pb::Descriptor& type) { print_layout(type); });
    line("\n}}  // namespace narrowcast");
    return names_.without_macros(text_);
  }

 private:
  // A field as the Layout has it and as the schema declared it.
  struct Member {
    const Field& field;
    const pb::FieldDescriptor& descriptor;
  };

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  template <class Print>
  void for_each_message(const Print& print) {
    for (const Layout* layout : order_.in_order()) print(schema_.descriptor(*layout));
  }

  std::vector<Member> by_number(const pb::Descriptor& message) const {
    std::vector<Member> members;
    for (const Field& field : schema_.layout(message).fields) {
      members.push_back({field, *message.FindFieldByNumber(static_cast<int>(field.number))});
    }
    return members;
  }

  // Designated initialisers must follow this order.
  std::vector<Member> as_declared(const pb::Descriptor& message) const {
    std::vector<Member> members;
    for (int i = 0; i < message.field_count(); ++i) {
      const Field* field = schema_.layout(message).find(message.field(i)->number());
      if (field != nullptr) members.push_back({*field, *message.field(i)});
    }
    return members;
  }

  bool is_recursive(const Member& member) const {
    return order_.is_recursive(schema_.layout(*member.descriptor.containing_type()), member.field);
  }

  std::string message_type(const Field& field) const {
    return names_.qualified(schema_.descriptor(*field.message));
  }

  std::string element_type(const Member& member, Form form) const {
    const Field& field = member.field;
    switch (field.type) {
      case FieldType::kBool: return "bool";
      case FieldType::kFloat: return "float";
      case FieldType::kDouble: return "double";
      case FieldType::kEnum: return names_.qualified(*member.descriptor.enum_type());
      case FieldType::kString:
      case FieldType::kBytes: return form == Form::kOwning ? "std::string" : "std::string_view";
      case FieldType::kNarrow:
        if (field.overflow == Overflow::kError) return value_type(field.format);
        return fmt::format("narrowcast::WithOverflow<{}, {}>", value_type(field.format),
                           overflow_expression(field.overflow));
      case FieldType::kMessage: {
        const pb::Descriptor& type = *member.descriptor.message_type();
        if (field.is_map()) {
          const std::vector<Member> entry = by_number(type);
          return fmt::format("{}<{}, {}>",
                             form == Form::kOwning ? "std::map" : "narrowcast::MapEntry",
                             element_type(entry[0], form), element_type(entry[1], form));
        }
        if (form == Form::kOwning) return names_.qualified(type);
        return fmt::format("narrowcast::{}<{}>", form == Form::kView ? "View" : "Writer",
                           names_.qualified(type));
      }
      default:
        return fmt::format("std::{}int{}_t", field.format.is_signed ? "" : "u", field.format.width);
    }
  }

  std::string member_type(const Member& member, Form form) const {
    constexpr std::string_view kArrays[] = {"PackedArray", "ArrayView", "ArraySource"};
    constexpr std::string_view kRecords[] = {"Records", "RecordsView", "RecordsSource"};
    constexpr std::string_view kLists[] = {"std::vector<", "narrowcast::Repeated<",
                                           "std::span<const "};
    const Field& field = member.field;
    if (field.is_array()) return fmt::format("narrowcast::{}", name_of(kArrays, form));
    if (field.is_records()) {
      return fmt::format("narrowcast::{}<{}>", name_of(kRecords, form), message_type(field));
    }
    std::string element = element_type(member, form);
    if (field.label == Label::kImplicit || (field.is_map() && form == Form::kOwning))
      return element;
    if (field.is_repeated()) return fmt::format("{}{}>", name_of(kLists, form), element);
    return fmt::format("{}<{}>", is_recursive(member) ? "narrowcast::Box" : "std::optional",
                       element);
  }

  // The braces spare a designated initialiser that skips the member a warning, but they would make
  // the compiler want a complete type.
  void print_member(const Member& member, Form form) {
    line("  {} {}{};", member_type(member, form), names_.member(member.descriptor),
         is_recursive(member) ? "" : "{}");
  }

  void print_enum(const pb::EnumDescriptor& type) {
    line("\n{}enum class {} : std::int32_t {{", comments_of(type, ""), names_.type(type));
    for (int i = 0; i < type.value_count(); ++i) {
      const pb::EnumValueDescriptor& value = *type.value(i);
      line("{}  {} = {},", comments_of(value, "  "), names_.member(value), value.number());
    }
    line("}};");
  }

  void print_default(const Member& member) {
    const Field& field = member.field;
    if (!member.descriptor.has_default_value() && field.default_code == 0) return;
    const std::string type = element_type(member, Form::kView);
    const std::string value = field.is_text() ? string_literal(field.default_text)
                                              : fmt::format("narrowcast::from_code<{}>({:#x}U)",
                                                            type, field.default_code);
    line("  static constexpr {} {} = {};{}", type, names_.default_of(member.descriptor), value,
         field.is_text() ? "" : "  // " + to_string(decode(field.format, field.default_code)));
  }

  void print_owning(const pb::Descriptor& message) {
    line("\n{}struct {} {{", comments_of(message, ""), names_.type(message));
    const size_t start = text_.size();
    const auto print_alias = [&](const auto& nested) {
      line("  using {} = {};", names_.member(nested), names_.qualified(nested));
    };
    for (int i = 0; i < message.enum_type_count(); ++i) print_alias(*message.enum_type(i));
    for (int i = 0; i < message.nested_type_count(); ++i) {
      if (!detail::is_map_entry(*message.nested_type(i))) print_alias(*message.nested_type(i));
    }
    for (const Member& member : as_declared(message)) print_default(member);
    if (text_.size() != start) line("");

    for (const Member& member : as_declared(message)) {
      text_ += comments_of(member.descriptor, "  ");
      print_member(member, Form::kOwning);
      const Field& field = member.field;
      if (!field.is_array() && field.oneof < 0) continue;
      text_.pop_back();
      line("  // {}", field.is_array()
                          ? describe(field.format)
                          : fmt::format("oneof {}", schema_.layout(message).oneofs[field.oneof]));
    }
    line("  std::string unknown_fields{{}};\n}};");
  }

  void print_enum_layout(const pb::EnumDescriptor& type) {
    const EnumLayout& layout = schema_.layout(type);
    line("\ntemplate <>\nstruct EnumTraits<{}> {{", names_.qualified(type));
    line("  static constexpr EnumValue values[] = {{");
    for (const EnumValue& value : layout.values) {
      line("      {{{}, {}}},", string_literal(value.name), value.number);
    }
    line("  }};\n  static constexpr EnumLayout layout{{{}, values, {}}};\n}};",
         string_literal(layout.name), layout.is_closed);
  }

  // What the messages of a cycle need of each other before they are defined.
  void print_declarations(const pb::Descriptor& message) {
    const std::string type = names_.qualified(message);
    line("\ntemplate <>\nstruct View<{0}>;\ntemplate <>\nstruct Writer<{0}>;", type);
    line("template <>\nstruct Traits<{}> {{\n  static const Layout layout;", type);
    const Layout& layout = schema_.layout(message);
    if (!layout.fields.empty()) line("  static const Field fields[{}];", layout.fields.size());
    if (!layout.oneofs.empty()) {
      std::vector<std::string> oneofs;
      for (const std::string_view name : layout.oneofs) oneofs.push_back(string_literal(name));
      line("  static constexpr std::string_view oneofs[] = {{{}}};", fmt::join(oneofs, ", "));
    }
    for (const Field& field : layout.fields) {
      if (!field.is_map()) continue;
      line("  static const Field entry_fields_{0}[2];\n  static const Layout entry_{0};",
           field.number);
    }
    line("  template <class Visit, class... Messages>");
    line("  static void for_each(const Layout&, Visit&& visit, Messages&... messages);\n}};");
  }

  void print_borrowing(const pb::Descriptor& message, Form form) {
    line("\ntemplate <>\nstruct {}<{}> {{", form == Form::kView ? "View" : "Writer",
         names_.qualified(message));
    for (const Member& member : as_declared(message)) print_member(member, form);
    line("}};");
  }

  // Only what differs from a Field's defaults.
  std::string field_initializer(const Member& member) const {
    const Field& field = member.field;
    std::vector<std::string> parts;
    const auto add = [&parts](bool is_needed, std::string_view name, const auto& value) {
      if (is_needed) parts.push_back(fmt::format(".{} = {}", name, value));
    };
    const auto enumerator = [](std::string_view type, std::string_view name) {
      return fmt::format("narrowcast::{}::{}", type, name);
    };
    const std::string type = enumerator("FieldType", name_of(kTypeNames, field.type));
    const bool is_narrow = field.type == FieldType::kNarrow || field.is_array();
    add(true, "name", string_literal(field.name));
    add(true, "json_name", string_literal(field.json_name));
    add(true, "number", field.number);
    add(true, "type", type);
    add(field.label != Label::kImplicit, "label",
        enumerator("Label", name_of(kLabelNames, field.label)));
    add(field.format != Format(), "format",
        is_narrow ? format_expression(field.format)
                  : fmt::format("narrowcast::format_of({})", type));
    add(field.is_packed, "is_packed", true);
    add(field.checks_utf8, "checks_utf8", true);
    add(field.oneof >= 0, "oneof", field.oneof);
    if (field.is_map()) {
      add(true, "message",
          fmt::format("&narrowcast::Traits<{}>::entry_{}",
                      names_.qualified(*member.descriptor.containing_type()), field.number));
    } else if (field.message != nullptr) {
      add(true, "message", fmt::format("&narrowcast::Traits<{}>::layout", message_type(field)));
    } else if (field.enumeration != nullptr) {
      add(true, "enumeration",
          fmt::format("&narrowcast::EnumTraits<{}>::layout",
                      names_.qualified(*member.descriptor.enum_type())));
    }
    add(field.default_code != 0, "default_code", fmt::format("{:#x}U", field.default_code));
    add(!field.default_text.empty(), "default_text", string_literal(field.default_text));
    add(field.encoding != Encoding::kDense, "encoding", enumerator("Encoding", "kVarint"));
    add(field.overflow != Overflow::kError, "overflow", overflow_expression(field.overflow));
    if (field.max_error) {
      add(true, "max_error",
          fmt::format("narrowcast::from_code<double>({:#x}U) /* {} */",
                      bits_as<uint64_t>(*field.max_error), *field.max_error));
    }
    const Port& port = field.port;
    add(port != Port(), "port",
        fmt::format("{{.lanes = {}, .depth = {}, .has_shape = {}, .is_ram = {}, .cast = {}}}",
                    port.lanes, port.depth ? fmt::format("{}U", *port.depth) : "std::nullopt",
                    port.has_shape, port.is_ram,
                    enumerator("Cast", name_of(kCastNames, port.cast))));
    return fmt::format("{{\n      {}, {}, {},\n      {}}}", parts[0], parts[1], parts[2],
                       fmt::join(parts.begin() + 3, parts.end(), ",\n      "));
  }

  void print_fields(const pb::Descriptor& message) {
    line("\ntemplate <>\nstruct Fields<{}> {{", names_.qualified(message));
    for (const Member& member : as_declared(message)) {
      line("  static constexpr narrowcast::Field {}{};", names_.member(member.descriptor),
           field_initializer(member));
    }
    line("}};");
  }

  void print_layout(const pb::Descriptor& message) {
    const Layout& layout = schema_.layout(message);
    const std::string type = names_.qualified(message);
    const std::vector<Member> members = by_number(message);
    line("");
    for (const auto& [field, descriptor] : members) {
      if (!field.is_map()) continue;
      const std::vector<Member> entry = by_number(*descriptor.message_type());
      line("inline constexpr Field Traits<{}>::entry_fields_{}[2] = {{{}, {}}};", type,
           field.number, field_initializer(entry[0]), field_initializer(entry[1]));
      line(
          "inline constexpr Layout Traits<{0}>::entry_{1}{{{2}, entry_fields_{1}, {{}}, true, "
          "{3}}};",
          type, field.number, string_literal(field.message->name), field.message->needs_finish);
    }
    if (!members.empty()) {
      line("inline constexpr Field Traits<{}>::fields[{}] = {{", type, members.size());
      for (const Member& member : members) {
        line("    Fields<{}>::{},", type, names_.member(member.descriptor));
      }
      line("}};");
    }
    line("inline constexpr Layout Traits<{}>::layout{{{}, {}, {}, false, {}}};", type,
         string_literal(layout.name), members.empty() ? "{}" : "fields",
         layout.oneofs.empty() ? "{}" : "oneofs", layout.needs_finish);

    line("\ntemplate <class Visit, class... Messages>");
    line(
        "NARROWCAST_INLINE void Traits<{}>::for_each(\n    const Layout&, Visit&&{}, "
        "Messages&...{}) {{",
        type, members.empty() ? "" : " visit", members.empty() ? "" : " messages");
    for (const Member& member : members) {
      line("  visit(Fields<{0}>::{1}, messages.{1}...);", type, names_.member(member.descriptor));
    }
    line("}}");
  }

  const Schema& schema_;
  detail::FileTypes types_;
  Names names_;
  MessageOrder order_;
  std::string text_;
};

}  // namespace
}  // namespace gen

TextFile generate_cpp(const Schema& schema) {
  constexpr std::string_view kExtension = ".nc.h";
  std::string body = "#include \"narrowcast/wire/generated.h\"\n";
  for (const std::string& import : gen::used_imports(schema)) {
    body += fmt::format("#include \"{}\"\n", gen::generated_name(import, kExtension));
  }
  body += fmt::format(
      "\nstatic_assert(narrowcast::kGeneratedVersion == {},\n"
      "              \"this header is of another Narrowcast; generate it again\");\n\n",
      kGeneratedVersion);
  body += gen::HeaderPrinter(schema).print();
  const std::string schema_name = schema.name();
  const std::string name = gen::generated_name(schema_name, kExtension);
  return {name, gen::whole_header(name, schema_name, body)};
}

std::vector<Schema> with_used_imports(const Schema& schema) {
  std::vector<Schema> files = {schema};
  std::set<std::string> seen;
  for (size_t i = 0; i < files.size(); ++i) {
    for (const std::string& import : gen::used_imports(files[i])) {
      if (seen.insert(import).second) files.push_back(schema.imported(import));
    }
  }
  return files;
}

}  // namespace narrowcast
