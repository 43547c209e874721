#include "narrowcast/gen/rtl/model_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "narrowcast/gen/generate.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/wire/record.h"

namespace narrowcast {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && cache[0] == '/') {
    return fs::path(cache) / "narrowcast";
  }
  const char* const home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') throw Error("set XDG_CACHE_HOME to a folder for models");
  return fs::absolute(home) / ".cache" / "narrowcast";
}

// The tools are those that build_model.sh chooses.
std::string tool_versions() {
  constexpr const char* kCommand =
      R"(exec 2>/dev/null; "${VERILATOR:-verilator}" --version && ${CXX:-c++} -v 2>&1)";
  std::FILE* const pipe = popen(kCommand, "r");  // NOLINT(bugprone-command-processor): a constant
  std::string versions(4096, '\0');
  if (pipe != nullptr) versions.resize(std::fread(versions.data(), 1, versions.size(), pipe));
  if (pipe == nullptr || pclose(pipe) != 0) {
    throw Error(
        "the rtl device needs Verilator 5 and a C++ compiler; on Debian, install verilator and "
        "g++");
  }
  return versions;
}

void write_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  OutputFile file(path.string());
  file.write(bytes_of(text));
  file.commit();
}

File open_file(const fs::path& path) {
  File file(std::fopen(path.c_str(), "a"), std::fclose);
  if (file == nullptr) throw fs::filesystem_error("", path, {errno, std::generic_category()});
  return file;
}

// Whether the command, run in `folder` with its output in `log`, succeeded.
bool run(std::vector<std::string> command, const fs::path& folder, const fs::path& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, 1, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error(fmt::format("cannot run {}: {}", words[0], std::strerror(failure)));
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

void build(const fs::path& model, const std::vector<TextFile>& sources,
           const std::vector<std::string>& command) {
  // The build inherits the lock, so it still holds if this program alone is killed.
  fs::create_directories(model.parent_path());
  const File lock = open_file(fs::path(model).replace_extension("lock"));
  if (TEMP_FAILURE_RETRY(flock(fileno(lock.get()), LOCK_EX)) != 0) {
    throw Error(std::strerror(errno)).in_file(model.parent_path().string());
  }
  if (fs::exists(model)) return;

  fmt::print(stderr, "ncast: building the hardware's model, once for this type of message\n");
  const fs::path work = fs::path(model).replace_extension("build");
  fs::remove_all(work);
  for (const TextFile& source : sources) write_file(work / source.name, source.text);
  if (!run(command, work, work / "log")) {
    throw Error(fmt::format("the model did not build; see {}", (work / "log").string()));
  }
  fsync(fileno(open_file(work / "model.so").get()));
  fs::rename(work / "model.so", model);
  fs::remove_all(work);
}

}  // namespace

ModelCache::ModelCache() : folder_(cache_folder()), tools_(tool_versions()) {}

std::string ModelCache::get(const HardwareDesign& design, bool with_trace) const {
  const std::vector<TextFile> sources = generate_rtl(design);
  std::vector<std::string> command = {"sh",         "sim/build_model.sh",
                                      "model.so",   "../runtime",
                                      "-Wno-fatal", "-F",
                                      "files.f",    "--top-module",
                                      "nc_unit",    fmt::format("-GBusBits={}", design.bus_bits)};
  if (with_trace) command.emplace_back("--trace");

  std::string all = tools_;
  for (const std::string& word : command) all += word + '\0';
  for (const TextFile& source : sources) all += source.name + '\0' + source.text + '\0';
  const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
  const fs::path model = folder_ / fmt::format("{:016x}{:016x}.so", hash.high64, hash.low64);
  try {
    if (!fs::exists(model)) build(model, sources, command);
  } catch (const fs::filesystem_error& error) {
    throw Error(error.code().message() + "; set XDG_CACHE_HOME to a folder that you may write")
        .in_file(error.path1().string());
  }
  return model.string();
}

}  // namespace narrowcast
