#include "narrowcast/cli/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "narrowcast/number/text.h"
#include "narrowcast/text/spelling.h"

namespace narrowcast::cli {

Argument packed_file_argument(std::string& path) {
  return {.names = "FILE",
          .target = &path,
          .help = "A .ncast or .pb file, or - for standard input",
          .required = true};
}

Argument recover_argument(bool& recover) {
  return {"--recover", &recover, "Read what is complete of a file that was cut off"};
}

Argument threads_argument(int& threads) {
  return {"--threads", &threads, "Use at most this many (default: all)", "N"};
}

Argument json_argument(bool& as_json) { return {"--json", &as_json, "Report as JSON"}; }

void SchemaOptions::declare(std::vector<Argument>& arguments) {
  arguments.push_back({"--schema", &path, "The .proto file that describes the message", "FILE"});
  arguments.push_back({"--message", &message, "Its type, if the schema has several", "NAME"});
  arguments.push_back({"-I", &include_dirs, "Where to look for the schema's imports", "DIR"});
}

std::optional<MessageType> SchemaOptions::load() const {
  if (path.empty()) {
    if (!message.empty() || !include_dirs.empty())
      throw UsageError("--message and -I need --schema");
    return std::nullopt;
  }
  const Schema schema = Schema::load(path, include_dirs);
  if (!message.empty()) {
    return MessageType{schema, from_argument([&] { return &schema.layout(message); })};
  }
  const std::vector<const Layout*> layouts = schema.messages();
  // Messages that are declared within the only other one are its parts.
  const auto is_part = [&](const Layout* layout) {
    return layout->name.starts_with(std::string(layouts[0]->name) + ".");
  };
  if (!layouts.empty() && std::all_of(layouts.begin() + 1, layouts.end(), is_part)) {
    return MessageType{schema, layouts[0]};
  }
  if (layouts.empty()) throw UsageError(path + " declares no message");
  std::vector<std::string_view> names;
  names.reserve(layouts.size());
  for (const Layout* layout : layouts) names.push_back(layout->name);
  throw UsageError(fmt::format("{} has {} messages; choose one with --message: {}", path,
                               names.size(), fmt::join(names, ", ")));
}

Argument OverflowOption::argument() {
  return {.names = "--overflow",
          .target = &name,
          .help =
              "For a value that does not fit: fail (the default), clamp, or do as the "
              "format's own reference does",
          .choices = {"error", "saturate", "native"}};
}

std::optional<Overflow> OverflowOption::value() const {
  if (name.empty()) return std::nullopt;
  if (name == "error") return Overflow::kError;
  return name == "saturate" ? Overflow::kSaturate : Overflow::kNative;
}

Format parse_type(const std::string& text) try {
  return parse_format(text);
} catch (const Error& error) {
  const size_t digits = text.find_last_not_of("0123456789") + 1;
  const std::string stem = text.substr(0, digits);
  if (digits == text.size() || (stem != "int" && stem != "uint")) throw UsageError(error.what());
  throw UsageError(fmt::format("\"{}\" is not a narrow type; did you mean 'ap_{}<{}>'?", text, stem,
                               text.substr(digits)));
}

std::string extension_of(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] != '.') return "";
  const std::string extension = detail::lower_case(path.substr(dot + 1));
  return extension == "binpb" ? "pb" : extension;
}

void OutputOptions::declare(std::vector<Argument>& arguments,
                            const std::vector<std::string>& formats) {
  arguments.push_back(
      {"-o,--output", &path,
       fmt::format("A .{} file, or - for standard output", fmt::join(formats, ", .")), "FILE",
       true});
  arguments.push_back({.names = "--to",
                       .target = &to,
                       .help = "The output's format, if its name does not tell",
                       .choices = formats});
}

std::string OutputOptions::format(const std::vector<std::string>& formats) const {
  if (path.empty()) throw UsageError("--output needs a name");
  if (!to.empty()) return to;
  std::string extension = extension_of(path);
  if (extension == "bin") extension = "raw";
  if (extension.empty() || std::ranges::count(formats, extension) != 0) return extension;
  throw UsageError(fmt::format("cannot tell what to write to {}; end its name in .{}, or give --to",
                               path, fmt::join(formats, ", .")));
}

}  // namespace narrowcast::cli
