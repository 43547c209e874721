// The CUDA header of a schema file: the types that kernels take its arrays and dense records as.
#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/gen/cpp_names.h"
#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/wire/dense_record.h"

namespace narrowcast {
namespace {

// A nested member "place.x" is place_x.
std::string record_members_of(const std::string& message_type, const Field& field) {
  const RecordFormat record = record_format(*field.message);
  std::set<std::string> taken = {"RecordMembers", "narrowcast"};
  std::string members;
  for (const RecordFormat::Member& member : record.members) {
    std::string name = member.name;
    std::ranges::replace(name, '.', '_');
    if (gen::is_reserved(name)) name += '_';
    while (!taken.insert(name).second) name += '_';
    members += fmt::format("  using {} = ::narrowcast::cuda::Member<{}U, {}, {}, {}>;\n", name,
                           record.id, gen::format_expression(member.format), member.offset,
                           gen::overflow_expression(member.overflow));
  }
  return fmt::format("\ntemplate <>\nstruct RecordMembers<{}, {}> {{\n{}}};\n", message_type,
                     field.number, members);
}

}  // namespace

TextFile generate_cuda(const Schema& schema) {
  const gen::Names names(schema.file());
  std::string types;
  for (const Layout* layout : schema.messages()) {
    const google::protobuf::Descriptor& message = schema.descriptor(*layout);
    const std::string type = names.qualified(message);
    std::string members;
    for (const Field& field : layout->fields) {
      if (!field.has_pieces()) continue;
      const std::string& name =
          names.member(*message.FindFieldByNumber(static_cast<int>(field.number)));
      if (field.is_records()) {
        types += record_members_of(type, field);
        members += fmt::format("  using {} = ::narrowcast::cuda::RecordTypes<{}, {}, {}U, {}>;\n",
                               name, type, field.number, record_format_id(*field.message),
                               record_width(*field.message));
        continue;
      }
      members += fmt::format(
          "  using {1} = ::narrowcast::cuda::ArrayTypes<::narrowcast::Fields<{0}>::{1}.format>;\n",
          type, name);
    }
    if (!members.empty()) {
      types += fmt::format("\ntemplate <>\nstruct Kernel<{}> {{\n{}}};\n", type, members);
    }
  }
  const std::string schema_name = schema.name();
  const std::string name = gen::generated_name(schema_name, ".nc.cuh");
  const std::string body = fmt::format(
      "#include \"narrowcast/wire/generated_cuda.h\"\n#include \"{}\"\n\n{}",
      gen::generated_name(schema_name, ".nc.h"),
      names.without_macros(fmt::format(
          "namespace narrowcast::cuda {{\n{}\n}}  // namespace narrowcast::cuda\n", types)));
  return {name, gen::whole_header(name, schema_name, body)};
}

}  // namespace narrowcast
