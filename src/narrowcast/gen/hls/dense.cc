#include "narrowcast/gen/hls/dense.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/gen/cpp_text.h"
#include "narrowcast/gen/generate.h"
#include "narrowcast/gen/hls/library.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/dense_record.h"

namespace narrowcast {
namespace gen {
namespace {

constexpr std::string_view kExtension = ".nc_hls.h";

// "survey::nc_dense"
std::string dense_namespace(const pb::FileDescriptor& file) {
  return namespace_of(file) + "_dense";
}

// C++14 opens namespaces one at a time.
std::string in_namespace(std::string_view path, const std::string& body) {
  const size_t end = path.find("::");
  return fmt::format("namespace {0} {{\n{1}}}  // namespace {0}\n", path.substr(0, end),
                     end == path.npos ? body + '\n' : in_namespace(path.substr(end + 2), body));
}

std::string float_type(const Format& format) {
  if (format == kFloat32) return "float";
  if (format == kFloat64) return "double";
  constexpr std::string_view kSpecials[] = {"", "kFn", "kFnuz", "kNone"};
  return fmt::format("::nc_hls::Float<{}, {}{}{}>", format.exponent_bits, format.fraction_bits,
                     format.has_infinity() ? "" : ", ::nc_hls::Specials::",
                     kSpecials[static_cast<int>(format.specials)]);
}

// Any such message gets a struct, since a file that imports this one may make records of it.
bool can_be_record(const Layout& layout) {
  try {
    check_record(layout);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_dense(const Field& field) {
  return field.is_records() || (field.is_array() && field.encoding == Encoding::kDense);
}

class DensePrinter {
 public:
  explicit DensePrinter(const Schema& schema) : schema_(schema), types_(schema) {
    for (const Layout* layout : schema.messages()) {
      if (can_be_record(*layout)) add_record(*layout);
    }
    for (const Layout* layout : schema.messages()) {
      if (std::ranges::any_of(layout->fields, is_dense)) add_arrays(*layout);
    }
  }

  std::set<std::string> imports() const {
    std::set<std::string> files = types_.schema_files();
    files.erase(schema_.name());
    return files;
  }

  TextFile print() const {
    std::string includes = "#include \"nc_dense.h\"\n";
    for (const std::string& import : imports()) includes += dense_include(import);
    std::string body = in_namespace(dense_namespace(schema_.file()), structs_);
    if (!codes_.empty()) body += '\n' + in_namespace("nc_hls", codes_);
    const std::string name = generated_name(schema_.name(), kExtension);
    return {name, whole_header(name, schema_.name(),
                               includes + '\n' + types_.names().without_macros(body))};
  }

 private:
  void add_record(const Layout& layout) {
    if (schema_.descriptor(layout).file() != &schema_.file() || !records_.insert(&layout).second)
      return;
    const std::vector<RecordMember> scalars = record_members(layout);
    std::string members;
    std::string visits;
    for (const Field& field : layout.fields) {
      if (!field.is_number()) add_record(*field.message);
      const pb::FieldDescriptor& descriptor = descriptor_of(layout, field);
      const std::string& name = types_.names().member(descriptor);
      members += fmt::format("{}  {} {};\n", comments_of(descriptor, "  "), type_of(field), name);
      const auto lowest = std::ranges::find_if(scalars, [&](const RecordMember& scalar) {
        return scalar.path.substr(0, scalar.path.find('.')) == field.name;
      });
      visits += fmt::format("    visit(record.{}, {});\n", name, lowest->offset);
    }
    add_struct(layout, members);
    codes_ += fmt::format(R"(
template <>
struct Code<{0}> : RecordCode<{0}, {1}> {{
  template <class Record, class Visit>
  static void members(Record& record, Visit visit) {{
#pragma HLS INLINE
{2}  }}
}};
)",
                          types_.record(layout), record_width(layout), visits);
  }

  void add_arrays(const Layout& layout) {
    std::string aliases;
    for (const Field& field : layout.fields) {
      if (!is_dense(field)) continue;
      const pb::FieldDescriptor& descriptor = descriptor_of(layout, field);
      aliases += fmt::format("{}  using {} = ::nc_hls::Dense<{}>;{}\n",
                             comments_of(descriptor, "  "), types_.names().member(descriptor),
                             type_of(field), field.format.is_scaled() ? "  // the codes only" : "");
    }
    add_struct(layout, aliases);
  }

  void add_struct(const Layout& layout, const std::string& body) {
    const pb::Descriptor& message = schema_.descriptor(layout);
    structs_ += fmt::format("\n{}struct {} {{\n{}}};\n", comments_of(message, ""),
                            types_.names().type(message), body);
  }

  const pb::FieldDescriptor& descriptor_of(const Layout& layout, const Field& field) const {
    return *schema_.descriptor(layout).FindFieldByNumber(field.number);
  }

  std::string type_of(const Field& field) {
    return field.message != nullptr ? types_.record(*field.message)
                                    : HlsTypes::number(field.format.element());
  }

  const Schema& schema_;
  HlsTypes types_;
  std::set<const Layout*> records_;
  std::string structs_;
  std::string codes_;
};

}  // namespace

std::string HlsTypes::number(const Format& format) {
  switch (format.family) {
    case Family::kFloat: return float_type(format);
    case Family::kExponent: return "::nc_hls::PowerOfTwo";
    case Family::kPosit:
      return fmt::format("::nc_hls::Posit<{}, {}>", format.width, format.exponent_bits);
    default: return scoped_type(format.element(), "");
  }
}

std::string HlsTypes::record(const Layout& layout) {
  const pb::Descriptor& message = schema_.descriptor(layout);
  schema_files_.emplace(message.file()->name());
  return fmt::format("::{}::{}", dense_namespace(*message.file()), names_.type(message));
}

std::string dense_include(const std::string& schema_file) {
  return fmt::format("#include \"{}\"\n", generated_name(schema_file, kExtension));
}

std::vector<TextFile> dense_headers(const Schema& schema, const std::set<std::string>& files) {
  std::vector<TextFile> headers;
  std::set<std::string> seen = files;
  for (std::vector pending(files.begin(), files.end()); !pending.empty();) {
    const Schema file = schema.imported(pending.back());
    pending.pop_back();
    const DensePrinter printer(file);
    headers.push_back(printer.print());
    for (const std::string& import : printer.imports()) {
      if (seen.insert(import).second) pending.push_back(import);
    }
  }
  return headers;
}

}  // namespace gen

std::vector<TextFile> generate_hls_dense(const Schema& schema) {
  std::vector<TextFile> files = gen::dense_headers(schema, {schema.name()});
  for (const LibraryFile& file : gen::hls_library()) {
    if (file.name.ends_with(".h"))
      files.push_back({std::string(file.name), std::string(file.text)});
  }
  return files;
}

}  // namespace narrowcast
