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

enum ExitCode { kSuccess, kBadData, kBadUsage };

ExitCode fail(ExitCode code, const char* message) {
  std::fprintf(stderr, "ncast: %s\n", printable(message).c_str());
  return code;
}

ExitCode run(int argc, char** argv) {
  try {
    if (const auto command = parse_command_line(program_commands(), argc, argv)) command->run();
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
