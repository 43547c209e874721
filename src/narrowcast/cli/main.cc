#include <cerrno>
#include <cstdio>
#include <exception>
#include <new>
#include <system_error>

#include "narrowcast/cli/command.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/pack/file/signals.h"

namespace narrowcast::cli {
namespace {

constexpr CommandEntry kCommands[] = {
    {"type", "Show a type's range, step and layout, and how it stores values", make_type_command},
    {"compile", "Generate C++, CUDA or plain protobuf from a schema", make_compile_command},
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

enum ExitCode { kSuccess, kBadData, kBadUsage };

ExitCode fail(ExitCode code, const char* message) {
  std::fprintf(stderr, "ncast: %s\n", printable(message).c_str());
  return code;
}

ExitCode run(int argc, char** argv) {
  try {
    if (const auto command = parse_command_line(kCommands, argc, argv)) command->run();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the report");
    }
    return kSuccess;
  } catch (const UsageError& error) {
    return fail(kBadUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kBadData, "out of memory");
  } catch (const std::exception& error) {
    return fail(kBadData, error.what());
  }
}

}  // namespace
}  // namespace narrowcast::cli

int main(int argc, char** argv) {
  narrowcast::end_cleanly_on_signals("ncast");
  return narrowcast::cli::run(argc, argv);
}
