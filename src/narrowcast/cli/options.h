// Arguments that several commands share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/cli/command.h"
#include "narrowcast/schema/schema.h"

namespace narrowcast::cli {

// What `parse` makes of the command line. Its Error is the user's slip, not the data's.
template <class Parse>
auto from_argument(const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

// An Error from `action` names `path`, unless it has a file already.
template <class Action>
auto reading(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    if (error.file().empty()) error.in_file(path);
    throw;
  }
}

struct MessageType {
  Schema schema;
  const Layout* layout;
};

// What the commands that read packed data, or that report, have in common.
Argument packed_file_argument(std::string& path);
Argument recover_argument(bool& recover);
Argument threads_argument(int& threads);
Argument json_argument(bool& as_json);

// --schema, --message and -I.
struct SchemaOptions {
  std::string path;
  std::string message;
  std::vector<std::string> include_dirs;

  void declare(std::vector<Argument>& arguments);
  // Nothing without --schema.
  std::optional<MessageType> load() const;
};

struct OverflowOption {
  std::string name;

  Argument argument();
  std::optional<Overflow> value() const;
};

// A type on the command line. Throws UsageError.
Format parse_type(const std::string& text);

// In lower case and without the dot; empty if there is none. Protobuf's "binpb" is "pb".
std::string extension_of(std::string_view path);

// -o, and --to for a name that does not tell the format.
struct OutputOptions {
  std::string path;
  std::string to;

  void declare(std::vector<Argument>& arguments, const std::vector<std::string>& formats);
  // One of `formats`; empty if the name has no extension, as a pipe's has none.
  std::string format(const std::vector<std::string>& formats) const;
};

}  // namespace narrowcast::cli
