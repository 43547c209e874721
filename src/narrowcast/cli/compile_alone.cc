// The one command of ncast-compile.
#include "narrowcast/cli/command.h"

namespace narrowcast::cli {

std::span<const CommandEntry> program_commands() {
  static constexpr CommandEntry kCommands[] = {
      {"compile", "As ncast compile", make_compile_command}};
  return kCommands;
}

}  // namespace narrowcast::cli
