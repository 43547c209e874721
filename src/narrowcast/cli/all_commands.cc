// The commands of ncast.
#include "narrowcast/cli/command.h"

namespace narrowcast::cli {

std::span<const CommandEntry> program_commands() {
  static constexpr CommandEntry kCommands[] = {
      {"type", "Show a type's range, step and layout, and how it stores values", make_type_command},
      {"compile", "Generate C++, CUDA, hardware or plain protobuf from a schema",
       make_compile_command},
      {"pack", "Convert arrays or JSON to a .ncast or .pb file", make_pack_command},
      {"unpack", "Convert a .ncast or .pb file to arrays or JSON", make_unpack_command},
      {"inspect", "Check a .ncast or .pb file, and show where its bytes go", make_inspect_command},
      {"suggest", "Find the narrowest types for arrays, and write them as a schema",
       make_suggest_command},
      {"send", "Send a file through a device and back, and report the goodput", make_send_command},
      {"board", "List the modelled boards, or show one with its sources", make_board_command},
      {"route", "Make and prove the routing tables of a network of FPGAs", make_route_command},
#ifdef NARROWCAST_KERNELS
      {"run", "Run a kernel, and report its rate and what narrow storage costs", nullptr,
       kernel_commands},
#endif
  };
  return kCommands;
}

}  // namespace narrowcast::cli
