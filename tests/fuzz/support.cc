#include "fuzz/support.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace narrowcast::fuzz {
namespace {

namespace fs = std::filesystem;

// Of the processor, so that a busy machine makes no finding. Inputs have a few KiB.
constexpr std::clock_t kMostTicks = CLOCKS_PER_SEC;

// libFuzzer's own limit is by the clock. At this signal it prints its figures and ends.
void stop_after(int cpu_seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  timer_t timer{};
  const itimerspec limit{.it_value = {.tv_sec = cpu_seconds}};
  require(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 &&
              timer_settime(timer, 0, &limit, nullptr) == 0,
          "the timer starts");
}

void write_seeds(const fs::path& folder) {
  int number = 0;
  for (const std::string& seed : seeds()) {
    std::ofstream(folder / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
}

}  // namespace

void require(bool holds, std::string_view claim) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", std::string(claim).c_str());
  std::abort();
}

void require_same(std::string_view found, std::string_view expected, std::string_view what) {
  if (found == expected) return;
  require(false, std::string(what) + " is\n" + std::string(expected) + "\nsince it is\n" +
                     std::string(found));
}

uint64_t choose(std::string_view& input, uint64_t limit) {
  uint64_t number = 0;
  for (uint64_t rest = limit - 1; rest != 0 && !input.empty(); rest >>= 8) {
    number = number << 8 | static_cast<uint8_t>(input.front());
    input.remove_prefix(1);
  }
  return number % limit;
}

std::string unpacked(const PackedView& array) {
  const DType dtype = natural_dtype(array.format());
  std::string values(array.count() * size_of(dtype), '\0');
  array.unpack({values.data(), dtype, array.count()}, {Overflow::kNative, 1});
  return values;
}

void unpack_all(Message& message) {
  message.for_each_array(
      [](Message& owner, const Field& field, const std::string&) { unpacked(owner.array(field)); });
}

std::string source_path(std::string_view path) { return fs::path(SOURCE_DIR) / path; }

std::vector<std::string> files_below(std::string_view folder, std::string_view extension) {
  std::vector<std::string> texts;
  for (const fs::path& path : fs::recursive_directory_iterator(source_path(folder))) {
    if (path.extension() != extension) continue;
    std::ifstream file(path, std::ios::binary);
    texts.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return texts;
}

std::vector<std::string> manual_blocks(std::string_view language) {
  const std::string fence = "```" + std::string(language);
  std::vector<std::string> blocks;
  for (const std::string& page : files_below("docs", ".md")) {
    for (size_t at = 0; (at = page.find(fence, at)) != std::string::npos;) {
      at = page.find('\n', at) + 1;
      blocks.push_back(page.substr(at, page.find("```", at) - at));
    }
  }
  return blocks;
}

}  // namespace narrowcast::fuzz

// libFuzzer leaves flags with two dashes to the program.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view flag : std::span(*argv, *argc)) {
    const std::string value(flag.substr(flag.find('=') + 1));
    if (flag.starts_with("--cpu-seconds=")) narrowcast::fuzz::stop_after(std::stoi(value));
    if (flag.starts_with("--seeds=")) narrowcast::fuzz::write_seeds(value);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace narrowcast::fuzz;
  const std::clock_t start = std::clock();
  run({data, size});
  require(std::clock() - start < kMostTicks, "an input takes less than a second");
  return 0;
}
