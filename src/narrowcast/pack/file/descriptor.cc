#include "narrowcast/pack/file/descriptor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "narrowcast/pack/interrupt.h"

namespace narrowcast {
namespace {

template <class Call>
size_t transfer(std::string_view action, const Call& call) {
  for (;;) {
    const ssize_t size = call();
    if (size >= 0) return static_cast<size_t>(size);
    if (errno != EINTR) throw system_error(action);
    check_interrupt(/*is_urgent=*/true);
  }
}

}  // namespace

Error system_error(std::string_view action) {
  return Error(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::scratch() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string path = folder + "/narrowcast.XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file)
    throw system_error("make a scratch file in " + folder + " (TMPDIR chooses the folder)");
  unlink(path.c_str());
  return file;
}

size_t Descriptor::read_some(MutableBytes out) const {
  return transfer("read", [&] { return ::read(number_, out.data(), out.size()); });
}

size_t Descriptor::read_at(uint64_t offset, MutableBytes out) const {
  size_t done = 0;
  for (size_t size = 1; size != 0 && done < out.size(); done += size) {
    size = transfer("read", [&] {
      return pread(number_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
    });
  }
  return done;
}

void Descriptor::write(Bytes bytes, Bytes more) const {
  constexpr size_t kMostBytes = size_t{16} << 20;  // since no signal ends a write to a disk
  while (!bytes.empty() || !more.empty()) {
    const size_t first = std::min(bytes.size(), kMostBytes);
    const size_t second = std::min(more.size(), kMostBytes - first);
    const iovec parts[] = {{const_cast<std::byte*>(bytes.data()), first},
                           {const_cast<std::byte*>(more.data()), second}};
    const size_t written = transfer("write", [&] { return writev(number_, parts, 2); });
    bytes = bytes.subspan(std::min(written, first));
    more = more.subspan(written - std::min(written, first));
    check_interrupt(/*is_urgent=*/written < first + second);
  }
}

void Descriptor::write_at(uint64_t offset, Bytes bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    done += transfer("write", [&] {
      return pwrite(number_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    });
  }
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0) throw system_error("write");
}

}  // namespace narrowcast
