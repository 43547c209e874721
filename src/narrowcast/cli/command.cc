// The only file that includes CLI11, which is slow to compile.
#include "narrowcast/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <type_traits>

#if __has_include(<CLI/ExtraValidators.hpp>)  // IsMember, since version 2.6
#include <CLI/ExtraValidators.hpp>
#endif

namespace narrowcast::cli {
namespace {

CLI::Option* bind(CLI::App& app, const Argument& argument, bool* flag) {
  return app.add_flag(argument.names, *flag, argument.help);
}

// CLI11 would let a negative count wrap.
template <class T>
CLI::Option* refuse_negative(CLI::Option* option) {
  if (!std::is_integral_v<T>) return option;
  return option->check([](const std::string& text) {
    return text.starts_with('-') ? text + " is negative" : std::string();
  });
}

template <class T>
CLI::Option* bind(CLI::App& app, const Argument& argument, std::optional<T>* number) {
  return refuse_negative<T>(app.add_option_function<T>(
      argument.names, [number](T value) { *number = value; }, argument.help));
}

template <class T>
CLI::Option* bind(CLI::App& app, const Argument& argument, T* value) {
  CLI::Option* option = refuse_negative<T>(app.add_option(argument.names, *value, argument.help));
  // "-I dir schema.proto" must leave the schema to the positional argument.
  if (!option->get_positional()) option->allow_extra_args(false);
  return option;
}

void declare(CLI::App& app, const Argument& argument) {
  CLI::Option* option =
      std::visit([&](auto* target) { return bind(app, argument, target); }, argument.target);
  option->required(argument.required)->type_name(argument.value_name);
  if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
}

using Made = std::map<const CLI::App*, std::unique_ptr<Command>>;

void declare(CLI::App& app, std::span<const CommandEntry> commands, Made& made) {
  app.require_subcommand(0, 1);
  for (const CommandEntry& entry : commands) {
    CLI::App* parser = app.add_subcommand(entry.name, entry.summary);
    if (entry.subcommands != nullptr) {
      declare(*parser, entry.subcommands(), made);
      continue;
    }
    // Declaring every command's arguments would take a twentieth of a short run.
    parser->preparse_callback([parser, &entry, &made](size_t /*remaining*/) {
      made[parser] = entry.make();
      for (const Argument& argument : made[parser]->arguments()) declare(*parser, argument);
    });
  }
}

}  // namespace

std::unique_ptr<Command> parse_command_line(std::span<const CommandEntry> commands, int argc,
                                            char** argv) {
  CLI::App app("Narrowcast: send only the bits that matter.", "ncast");
  app.set_version_flag("--version", "ncast " NARROWCAST_VERSION);
  Made made;
  declare(app, commands, made);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  const CLI::App* named = &app;
  while (!named->get_subcommands().empty()) named = named->get_subcommands().front();
  if (made.contains(named)) return std::move(made[named]);
  throw UsageError("name a command\n\n" + app.help());
}

}  // namespace narrowcast::cli
