// Schema: a .proto file and all that it imports, resolved to Layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/number/error.h"
#include "narrowcast/wire/layout.h"

namespace google::protobuf {
class Descriptor;
class EnumDescriptor;
class FileDescriptor;
}  // namespace google::protobuf

namespace narrowcast {

inline constexpr size_t kMaxSchemaBytes = size_t{16} << 20;

struct Diagnostic {
  std::string file;
  int line = 0;  // from 1, as is the column; 0 if there is no place
  int column = 0;
  std::string message;  // ends with a likely fix, if one is known
};

// what() has a line for each fault: "tile.proto:7:3: <message>".
class SchemaError : public Error {
 public:
  explicit SchemaError(std::vector<Diagnostic> diagnostics);
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

struct TextFile {
  std::string name;  // a relative path
  std::string text;
};

// It never changes. Copies share their Layouts, which last as long as any copy does.
class Schema {
 public:
  // Reads the short or the plain form. The file is named by its path below the first of
  // `include_dirs` that holds it; if none does, its own folder is searched first. Narrowcast's and
  // protobuf's own files are built in. These throw SchemaError.
  static Schema load(const std::string& path, std::span<const std::string> include_dirs = {});
  static Schema parse(std::string_view text, const std::string& name = "schema.proto",
                      std::span<const std::string> include_dirs = {});

  // A FileDescriptorSet of the plain form, imports first and this file last. It has them all but
  // descriptor.proto, which every protobuf library brings in its own version.
  std::vector<std::byte> to_bytes() const;
  static Schema from_bytes(Bytes bytes);

  // By its full name, or by any end of it that only one message has: "Tile" for "survey.Tile".
  // Throws an Error that lists the messages.
  const Layout& layout(std::string_view name) const;
  // By its full name; null if there is none.
  const Layout* find(std::string_view full_name) const;
  // This file's own, nested ones too, as declared; not map entries.
  std::vector<const Layout*> messages() const;

  // As it is imported: "survey/tile.proto".
  std::string name() const;

  // The plain form as libprotobuf has it. file().pool() holds the imports.
  const google::protobuf::FileDescriptor& file() const;
  const google::protobuf::Descriptor& descriptor(const Layout& layout) const;
  const Layout& layout(const google::protobuf::Descriptor& descriptor) const;
  const EnumLayout& layout(const google::protobuf::EnumDescriptor& descriptor) const;

  // The same schema, with one of its imports for "this file".
  Schema imported(const std::string& name) const;

  // The text of the plain form of each file that is not protobuf's own, with comments and layout
  // kept. A schema that came from bytes has only narrowcast.proto, if that.
  std::vector<TextFile> plain_files() const;
  // The files on disk that it was read from.
  const std::vector<std::string>& paths() const;

 private:
  struct State;
  Schema(std::shared_ptr<const State> state, const google::protobuf::FileDescriptor* file);

  std::shared_ptr<const State> state_;
  const google::protobuf::FileDescriptor* file_;
};

}  // namespace narrowcast
