// The CUDA header of a schema file: for each array field, the types that kernels take it as.
#include <fmt/format.h>

#include "narrowcast/gen/cpp_names.h"
#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/gen/generate.h"

namespace narrowcast {

TextFile generate_cuda(const Schema& schema) {
  const gen::Names names(schema.file());
  std::string types;
  for (const Layout* layout : schema.messages()) {
    const google::protobuf::Descriptor& message = schema.descriptor(*layout);
    const std::string type = names.qualified(message);
    std::string members;
    for (const Field& field : layout->fields) {
      if (!field.is_array()) continue;
      members += fmt::format(
          "  using {1} = ::narrowcast::cuda::ArrayTypes<::narrowcast::Fields<{0}>::{1}.format>;\n",
          type, names.member(*message.FindFieldByNumber(static_cast<int>(field.number))));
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
