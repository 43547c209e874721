#include "narrowcast/schema/loader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "narrowcast/schema/built_in.h"
#include "narrowcast/schema/descriptors.h"
#include "narrowcast/schema/hints.h"
#include "narrowcast/schema/plain_form.h"
#include "narrowcast/schema/protobuf_versions.h"
#include "narrowcast/text/small_file.h"

namespace narrowcast::detail {
namespace {

namespace fs = std::filesystem;
using File = Loader::File;

// Generated files take their names from a schema's, so it must stay below their folder.
bool is_plain_relative(const std::string& name) {
  const fs::path path(name);
  const auto is_odd = [](uint8_t c) { return c < ' ' || c == '"' || c == '\\'; };
  return path.has_filename() && path.is_relative() && path.lexically_normal().string() == name &&
         *path.begin() != ".." && std::ranges::none_of(name, is_odd);
}

// The files whose types an importer of `file` sees.
void add_visible(const File* file, std::set<const File*>& visible) {
  if (file == nullptr || !visible.insert(file).second) return;
  for (int i = 0; i < file->public_dependency_count(); ++i) {
    add_visible(file->public_dependency(i), visible);
  }
}

std::vector<std::string_view> type_names(const Outline& outline,
                                         std::span<const File* const> files) {
  std::vector<std::string_view> names;
  for (const Outline::Scope& scope : outline.scopes) {
    names.insert(names.end(), scope.types.begin(), scope.types.end());
  }
  for (const File* file : files) {
    if (text_view(file->name()) == kDescriptorProto) continue;
    for (int i = 0; i < file->message_type_count(); ++i) {
      names.push_back(text_view(file->message_type(i)->full_name()));
    }
  }
  return names;
}

// The parser makes up the fields of a map's entry, and records no place for them.
const Phrase* map_value_named_in(std::string_view message, const Outline& outline) {
  for (const FieldOutline& field : outline.fields) {
    if (field.map_key && message.starts_with('"' + field.type.text + '"')) return &field.type;
  }
  return nullptr;
}

// A compiler leaves none, and building would parse their text with no limit on its nesting.
bool has_uninterpreted_option(const pb::Message& message) {
  if (message.GetDescriptor() == pb::UninterpretedOption::descriptor()) return true;
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    for (int i = 0; i < (field->is_repeated() ? reflection.FieldSize(message, field) : 1); ++i) {
      if (has_uninterpreted_option(field->is_repeated()
                                       ? reflection.GetRepeatedMessage(message, field, i)
                                       : reflection.GetMessage(message, field))) {
        return true;
      }
    }
  }
  return false;
}

// libprotobuf checks a map's entry only through the map, and lets its value be a group.
const pb::Descriptor* find_false_map_entry(const File& file) {
  std::set<const pb::Descriptor*> entries;
  for (const pb::Descriptor* message : FileTypes(file).messages) {  // outer ones come first
    if (message->options().map_entry() &&
        (!entries.contains(message) ||
         message->field(1)->type() == pb::FieldDescriptor::TYPE_GROUP)) {
      return message;
    }
    for (int i = 0; i < message->field_count(); ++i) {
      if (message->field(i)->is_map()) entries.insert(message->field(i)->message_type());
    }
  }
  return nullptr;
}

}  // namespace

const Source* Loader::source_of(const std::string& name) const {
  const auto found = sources_.find(name);
  return found != sources_.end() ? &found->second : nullptr;
}

const File* Loader::refuse(const std::string& path, const std::string& message) {
  diagnostics_.add([&] { return Diagnostic{path, 0, 0, message}; });
  return nullptr;
}

const File* Loader::load_path(const std::string& path) {
  const auto normal = [](const std::string& relative) {
    return (fs::current_path() / relative).lexically_normal();
  };
  for (const std::string& dir : include_dirs_) {
    const std::string name = normal(path).lexically_relative(normal(dir)).string();
    if (is_plain_relative(name)) return load_file(name, path);
  }
  include_dirs_.insert(include_dirs_.begin(), fs::path(path).parent_path().string());
  return load_file(fs::path(path).filename().string(), path);
}

const File* Loader::load_file(const std::string& name, const std::string& path) {
  std::optional<std::string> text;
  try {
    text = read_small_file(path, kMaxSchemaBytes);
  } catch (const Error& error) {
    return refuse(path, error.cause());
  }
  if (!text) return refuse(path, fmt::format("cannot read the schema: {}", std::strerror(ENOENT)));
  paths_read_.push_back(path);
  return load_text(name, path, *std::move(text));
}

const File* Loader::load_text(const std::string& name, const std::string& path, std::string text) {
  if (text.size() > kMaxSchemaBytes) return refuse(path, "a schema file may have at most 16 MiB");
  if (!is_plain_relative(name)) {
    return refuse(path, "a schema's name must be a plain relative path, without quotes");
  }
  if (name == kNarrowcastProto && text != narrowcast_proto_text()) {
    return refuse(path, "this is the name of Narrowcast's own file; rename the schema");
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  Source& source = sources_.try_emplace(name, path, std::move(text)).first->second;
  const Outline outline = outline_of(source.text());
  const auto fail = [&](size_t offset, const std::string& message) {
    diagnostics_.add([&] { return source.at(offset, message); });
    return nullptr;
  };
  if (outline.too_deep) {
    return fail(*outline.too_deep,
                fmt::format("brackets are nested more than {} deep", kMaxNesting));
  }
  if (outline.edition) {
    return fail(*outline.edition,
                R"(editions are not supported; use syntax = "proto3" or "proto2")");
  }

  bool has_its_imports = true;
  std::set<const File*> visible;
  importing_.push_back(name);
  for (const Phrase& import : outline.imports) {
    const File* imported = load_import(source, import);
    has_its_imports = has_its_imports && imported != nullptr;
    add_visible(imported, visible);
  }
  importing_.pop_back();

  const auto is_imported = [&](std::string_view type) {
    for (const std::string& full_name : full_names_of(type, outline.package)) {
      const pb::Descriptor* message = pool_.FindMessageTypeByName(full_name);
      const pb::EnumDescriptor* enumeration = pool_.FindEnumTypeByName(full_name);
      if (message != nullptr && visible.contains(message->file())) return true;
      if (enumeration != nullptr && visible.contains(enumeration->file())) return true;
      const bool hides_ours = type == "narrowcast" && full_name != type;
      if (hides_ours && pool_.FindFileContainingSymbol(full_name) != nullptr) return true;
    }
    return false;
  };
  if (rewrite_to_plain(outline, is_imported, source, diagnostics_)) {
    load_built_in(std::string(kNarrowcastProto));
  }
  return parse_and_build(name, source, outline, has_its_imports);
}

const File* Loader::load_built_in(const std::string& name) {
  if (const File* loaded = pool_.FindFileByName(name)) return loaded;
  if (name == kNarrowcastProto) return load_text(name, name, std::string(narrowcast_proto_text()));
  const File* known = well_known_file(name);
  if (known == nullptr) return nullptr;
  pb::FileDescriptorProto proto;
  known->CopyTo(&proto);
  return build(proto);
}

const File* Loader::load_import(const Source& importer, const Phrase& import) {
  const std::string& name = import.text;
  const auto fail = [&](const std::string& message) {
    diagnostics_.add([&] { return importer.at(import.begin, message); });
    return nullptr;
  };
  const auto cycle = std::ranges::find(importing_, name);
  if (cycle != importing_.end()) {
    return fail(
        fmt::format("the imports form a cycle, {} -> {}; move what they share to a new file",
                    fmt::join(cycle, importing_.end(), " -> "), name));
  }
  if (const File* known = load_built_in(name)) return known;
  if (sources_.contains(name)) return nullptr;  // its faults have been reported
  if (importing_.size() > kMaxNesting) {
    return fail(fmt::format("imports are nested more than {} deep", kMaxNesting));
  }
  if (!is_plain_relative(name)) {
    return fail(
        "an import names a file below an include folder, without \"..\"; add the folder "
        "with -I");
  }
  for (const std::string& dir : include_dirs_) {
    std::error_code ignored;
    const fs::path path = fs::path(dir) / name;
    if (fs::is_regular_file(path, ignored)) return load_file(name, path.string());
  }
  return fail(fmt::format("\"{}\" was not found; add its folder with -I", name));
}

const File* Loader::parse_and_build(const std::string& name, const Source& source,
                                    const Outline& outline, bool has_its_imports) {
  const auto report = [&](int line, int column, std::string_view message) {
    diagnostics_.add([&] {
      return source.at_plain({line, column}, explain(message, type_names(outline, files_)));
    });
  };
  const std::string plain = source.plain_text();
  pb::io::ArrayInputStream stream(plain.data(), static_cast<int>(plain.size()));
  // The parser loses its way in the braces of an option, so one fault a line is enough.
  int faulty_line = -1;
  SyntaxErrors syntax_errors([&](int line, int column, std::string_view message) {
    if (std::exchange(faulty_line, line) != line) report(line, column, message);
  });
  pb::io::Tokenizer tokenizer(&stream, &syntax_errors);
  pb::compiler::SourceLocationTable places;
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&syntax_errors);
  parser.RecordSourceLocationsTo(&places);
  pb::FileDescriptorProto proto;
  proto.set_name(name);
  const size_t faults_before = diagnostics_.count();
  const bool parsed = parser.Parse(&tokenizer, &proto);
  if (!parsed || diagnostics_.count() != faults_before || !has_its_imports) return nullptr;

  BuildErrors build_errors([&](const pb::Message* element, auto part, std::string_view message) {
    Position place;
    if (places.Find(element, part, &place.line, &place.column)) {
      return report(place.line, place.column, message);
    }
    diagnostics_.add([&] {
      std::string text = explain(message, type_names(outline, files_));
      const Phrase* type = map_value_named_in(message, outline);
      return type != nullptr ? source.at(type->begin, text) : source.at_plain({-1, 0}, text);
    });
  });
  const File* file = pool_.BuildFileCollectingErrors(proto, &build_errors);
  return file != nullptr ? keep(*file, source.path()) : nullptr;
}

const File* Loader::keep(const File& file, const std::string& path) {
  if (const pb::Descriptor* message = find_false_map_entry(file)) {
    refuse(path, fmt::format("{} has the option map_entry, but is no map's entry; write "
                             "map<KEY, VALUE>, or leave the option out",
                             text_view(message->full_name())));
    diagnostics_.throw_if_any();  // now, since the pool would give the file to its next importer
  }
  return files_.emplace_back(&file);
}

const File* Loader::build(const pb::FileDescriptorProto& proto) {
  for (const std::string& import : proto.dependency()) load_built_in(import);
  BuildErrors errors([&](const pb::Message*, auto, std::string_view message) {
    refuse(proto.name(), explain(message, {}));
  });
  const bool is_new = pool_.FindFileByName(proto.name()) == nullptr;
  const File* file = pool_.BuildFileCollectingErrors(proto, &errors);
  return file != nullptr && is_new ? keep(*file, proto.name()) : file;
}

const File* Loader::load_descriptor_set(Bytes bytes) {
  pb::FileDescriptorSet set;
  if (bytes.size() > kMaxMessageBytes ||
      !set.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || set.file().empty() ||
      has_uninterpreted_option(set)) {
    return refuse("schema", "the bytes are not a compiled FileDescriptorSet");
  }
  const File* last = nullptr;
  for (const pb::FileDescriptorProto& proto : set.file()) {
    if (!is_plain_relative(proto.name())) return refuse("schema", "a file has a malformed name");
    // Another version's descriptor.proto may use what this libprotobuf lacks.
    last = proto.name() == kDescriptorProto ? load_built_in(proto.name()) : build(proto);
    if (last == nullptr) return nullptr;
  }
  return last;
}

}  // namespace narrowcast::detail
