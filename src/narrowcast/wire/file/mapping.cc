#include "narrowcast/wire/file/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>

#include "narrowcast/pack/file/signals.h"

namespace narrowcast {
namespace {

// Once a spool has a file, it only gathers small writes.
constexpr size_t kSpillBytes = size_t{64} << 10;

Mapping spool_stream(const Descriptor& stream) {
  Spool spool;
  std::vector<std::byte> buffer(kSpillBytes);
  while (const size_t size = stream.read_some(buffer)) spool.append({buffer.data(), size});
  return std::move(spool).finish();
}

uint64_t revision_of(const struct stat& status) {
  return (status.st_mtim.tv_sec * uint64_t{1000000000} + status.st_mtim.tv_nsec) * 2 + 1;
}

}  // namespace

// It is found again by its path, since a program may map more files than it can hold open.
struct Mapping::Source {
  Source(const std::string& name, const struct stat& status, const Mapping& mapping)
      : memory(mapping.owner_), in_use(name, mapping.bytes_), opened(status) {
    std::error_code no_folder;
    path = std::filesystem::absolute(name, no_folder);
  }

  // As it was opened, if it has been moved or replaced since.
  struct stat now() const {
    struct stat status{};
    const bool is_same = stat(path.c_str(), &status) == 0 && status.st_dev == opened.st_dev &&
                         status.st_ino == opened.st_ino;
    return is_same ? status : opened;
  }

  std::shared_ptr<const void> memory;
  FileInUse in_use;
  struct stat opened;
  std::string path;
};

Mapping::Mapping(std::vector<std::byte> bytes) {
  const auto held = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  bytes_ = *held;
  owner_ = held;
}

Mapping::Mapping(const Descriptor& file, size_t size, int protection) : is_file_(true) {
  // Some file systems refuse a shared mapping even for reading.
  const int sharing = (protection & PROT_WRITE) != 0 ? MAP_SHARED : MAP_PRIVATE;
  void* data = mmap(nullptr, size, protection, sharing, file.number(), 0);
  if (data == MAP_FAILED) throw system_error("map the file");
  owner_.reset(data, [size](void* mapped) { munmap(mapped, size); });
  bytes_ = {static_cast<const std::byte*>(data), size};
}

Mapping Mapping::open(const std::string& path) {
  try {
    const Descriptor file(path == "-" ? dup(STDIN_FILENO)
                                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!file || fstat(file.number(), &status) != 0) throw system_error("open");
    const bool is_mappable =
        S_ISREG(status.st_mode) && status.st_size > 0 && lseek(file.number(), 0, SEEK_CUR) == 0;
    if (!is_mappable) return spool_stream(file);
    Mapping mapping(file, status.st_size, PROT_READ);
    const auto source = std::make_shared<const Source>(path, status, mapping);
    mapping.source_ = source.get();
    mapping.owner_ = source;
    return mapping;
  } catch (Error& error) {
    error.in_file(path);
    throw;
  }
}

Mapping Mapping::scratch(size_t size, MutableBytes& room) {
  Mapping mapping;
  if (size <= Spool::kDefaultMemory) {
    mapping = Mapping(std::vector<std::byte>(size));
  } else {
    // Without the reservation, a full disk would be a signal at some later store.
    const Descriptor file = Descriptor::scratch();
    errno = posix_fallocate(file.number(), 0, static_cast<off_t>(size));
    if (errno != 0) throw system_error("reserve a scratch file (TMPDIR chooses the folder)");
    mapping = Mapping(file, size, PROT_READ | PROT_WRITE);
  }
  room = {const_cast<std::byte*>(mapping.bytes_.data()), size};
  return mapping;
}

uint64_t Mapping::revision(Bytes part) const {
  if (source_ == nullptr) return 1;
  const struct stat status = source_->now();
  if (part.data() + part.size() - bytes_.data() <= status.st_size) return revision_of(status);
  throw Error("the file was cut short after it was opened")
      .in_file(source_->in_use.path())
      .at_byte(status.st_size);
}

void Mapping::check_is_unchanged() const {
  if (source_ == nullptr || revision(bytes_) == revision_of(source_->opened)) return;
  if (source_->now().st_size > source_->opened.st_size) return;
  throw Error("the file changed while it was read").in_file(source_->in_use.path());
}

void Mapping::evict(Bytes part) const {
  const auto start = reinterpret_cast<uintptr_t>(part.data());
  // Ordinary memory would lose its contents.
  if (!is_file_ || start - reinterpret_cast<uintptr_t>(bytes_.data()) >= bytes_.size()) return;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t first = start / page * page;
  const uintptr_t end = (start + part.size()) / page * page;
  if (end > first) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
}

void Spool::append(Bytes bytes) {
  size_ += bytes.size();
  if (pending_.size() + bytes.size() > (file_ ? kSpillBytes : most_memory_)) return spill(bytes);
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
}

void Spool::spill(Bytes bytes) {
  if (!file_) file_ = Descriptor::scratch();
  try {
    file_.write(std::exchange(pending_, {}));
    file_.write(bytes);
  } catch (const Error&) {
    throw system_error("write a scratch file (TMPDIR chooses the folder)");
  }
}

Mapping Spool::finish() && {
  if (!file_) return Mapping(std::move(pending_));
  spill({});
  return {file_, size_, PROT_READ};
}

}  // namespace narrowcast
