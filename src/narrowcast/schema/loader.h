// Loader: brings schema files and their imports into a DescriptorPool, in their plain form.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "narrowcast/schema/outline.h"
#include "narrowcast/schema/source.h"

namespace google::protobuf {
class DescriptorPool;
class FileDescriptorProto;
}  // namespace google::protobuf

namespace narrowcast::detail {

// Each method returns the file that it was asked for, or null after a fault.
class Loader {
 public:
  using File = google::protobuf::FileDescriptor;

  Loader(google::protobuf::DescriptorPool& pool, Diagnostics& diagnostics,
         std::span<const std::string> include_dirs)
      : pool_(pool),
        diagnostics_(diagnostics),
        include_dirs_(include_dirs.begin(), include_dirs.end()) {}

  const File* load_path(const std::string& path);
  const File* load_text(const std::string& name, const std::string& path, std::string text);
  const File* load_descriptor_set(Bytes bytes);

  // All that were built, imports first.
  const std::vector<const File*>& files() const { return files_; }
  // Null for a file that was not text.
  const Source* source_of(const std::string& name) const;
  const std::vector<std::string>& paths_read() const { return paths_read_; }

 private:
  const File* load_file(const std::string& name, const std::string& path);
  const File* load_built_in(const std::string& name);
  const File* load_import(const Source& importer, const Phrase& import);
  const File* parse_and_build(const std::string& name, const Source& source, const Outline& outline,
                              bool has_its_imports);
  const File* build(const google::protobuf::FileDescriptorProto& proto);
  const File* keep(const File& file, const std::string& path);
  const File* refuse(const std::string& path, const std::string& message);

  google::protobuf::DescriptorPool& pool_;
  Diagnostics& diagnostics_;
  std::vector<std::string> include_dirs_;
  std::map<std::string, Source> sources_;
  std::vector<std::string> importing_;  // the chain of files that are being loaded
  std::vector<const File*> files_;
  std::vector<std::string> paths_read_;
};

}  // namespace narrowcast::detail
