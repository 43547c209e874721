#include "narrowcast/pack/file/signals.h"

#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstring>

#include "narrowcast/number/printable.h"

namespace narrowcast {

// A handler can take no lock, so entries are used again and never freed.
struct FileInUse::Entry {
  enum class State : uint8_t { kFree, kTaken, kReady };

  std::atomic<State> state = State::kTaken;
  std::string path;  // if mapped, as it is shown
  Bytes bytes;
  Entry* next = nullptr;
};

namespace {

using Entry = FileInUse::Entry;
using State = Entry::State;

std::atomic<Entry*> entries = nullptr;
const char* program_name = "narrowcast";
bool owns_program = false;
struct sigaction earlier_on_bus_error;
std::atomic<bool> has_spoken = false;

Entry* take_entry() {
  for (Entry* entry = entries; entry != nullptr; entry = entry->next) {
    State expected = State::kFree;
    if (entry->state == expected && entry->state.compare_exchange_strong(expected, State::kTaken))
      return entry;
  }
  auto* const entry = new Entry{.next = entries};
  while (!entries.compare_exchange_weak(entry->next, entry)) {
  }
  return entry;
}

void say(const char* subject, const char* rest) {
  const auto part = [](const char* text) {
    return iovec{const_cast<char*>(text), std::strlen(text)};
  };
  const iovec parts[] = {part(program_name), part(": "), part(subject), part(rest)};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, parts, std::size(parts));
}

void remove_temporary_files() {
  for (const Entry* entry = entries; entry != nullptr; entry = entry->next) {
    if (entry->state == State::kReady && entry->bytes.empty()) unlink(entry->path.c_str());
  }
}

const Entry* mapped_at(const void* address) {
  for (const Entry* entry = entries; entry != nullptr; entry = entry->next) {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(entry->bytes.data());
    if (entry->state == State::kReady && offset < entry->bytes.size()) return entry;
  }
  return nullptr;
}

void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const bool is_sent = info->si_code <= 0;
  if (const Entry* const file = is_sent ? nullptr : mapped_at(info->si_addr)) {
    // Several threads may be reading. The others come back here until the first has finished.
    if (has_spoken.exchange(true)) return;
    say(file->path.c_str(), ": the file was cut short, or its disk failed, while it was read\n");
    if (owns_program) {
      remove_temporary_files();
      _exit(1);
    }
  }
  sigaction(number, &earlier_on_bus_error, nullptr);
  if (is_sent) raise(number);  // a fault comes again by itself
}

void on_request_to_end(int number) {
  remove_temporary_files();
  say(number == SIGINT ? "interrupted" : "terminated", "\n");
  // Only a death by the signal tells a shell to stop its script too.
  std::signal(number, SIG_DFL);
  raise(number);
}

// Unlike SIG_IGN, it does not pass to the programs that this one starts.
void do_nothing(int /*number*/) {}

// What nohup or the like has turned off stays off.
void handle_unless_ignored(int number, void (*handler)(int)) {
  if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
}

}  // namespace

void report_cut_files() {
  static std::atomic<bool> is_installed = false;
  if (is_installed.exchange(true)) return;
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_on_bus_error);
}

void end_cleanly_on_signals(const char* program) {
  program_name = program;
  owns_program = true;
  report_cut_files();
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    handle_unless_ignored(number, on_request_to_end);
  for (const int number : {SIGPIPE, SIGXFSZ}) handle_unless_ignored(number, do_nothing);
}

FileInUse::FileInUse(const std::string& path, Bytes bytes) : entry_(take_entry()) {
  entry_->path = bytes.empty() ? path : printable_line(path);
  entry_->bytes = bytes;
  entry_->state = State::kReady;
}

FileInUse::~FileInUse() { entry_->state = State::kFree; }

const std::string& FileInUse::path() const { return entry_->path; }

}  // namespace narrowcast
