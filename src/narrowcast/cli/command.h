// What a command of ncast is, and how it declares its arguments.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace narrowcast::cli {

// A mistake on the command line, which exits with 2. Bad data throws Error, which exits with 1.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An option ("-o,--output") or, without dashes, a positional argument ("INPUT").
struct Argument {
  // A bool is a flag. A vector is an option that repeats, or the remaining positional arguments.
  using Target = std::variant<bool*, int*, uint64_t*, std::optional<uint64_t>*,
                              std::optional<double>*, std::string*, std::vector<std::string>*>;

  std::string names;
  Target target;
  std::string help;
  std::string value_name;  // as in "--schema FILE"
  bool required = false;
  std::vector<std::string> choices;
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are members of the command, and are set before it runs.
  virtual std::vector<Argument> arguments() = 0;
  virtual void run() = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
  // In place of `make`: commands of its own, of which the line names one.
  std::span<const CommandEntry> (*subcommands)() = nullptr;
};

// The command that the line names, with its arguments set; null if it only asked for help or the
// version. Throws UsageError.
std::unique_ptr<Command> parse_command_line(std::span<const CommandEntry> commands, int argc,
                                            char** argv);

// Those of the program that main.cc is linked into.
std::span<const CommandEntry> program_commands();

// One file each.
std::unique_ptr<Command> make_type_command();
std::unique_ptr<Command> make_compile_command();
std::unique_ptr<Command> make_pack_command();
std::unique_ptr<Command> make_unpack_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_suggest_command();
std::unique_ptr<Command> make_send_command();
std::unique_ptr<Command> make_board_command();
std::unique_ptr<Command> make_route_command();
std::span<const CommandEntry> kernel_commands();

}  // namespace narrowcast::cli
