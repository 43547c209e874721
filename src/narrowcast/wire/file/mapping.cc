#include "narrowcast/wire/file/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>

#include "narrowcast/pack/file/signals.h"
#include "narrowcast/pack/packed_array.h"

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
    path = std::filesystem::absolute(name == "-" ? "/dev/stdin" : name, no_folder);
  }

  bool is(const struct stat& status) const {
    return status.st_dev == opened.st_dev && status.st_ino == opened.st_ino;
  }

  // As it was opened, if it has been moved or replaced since.
  struct stat now() const {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && is(status) ? status : opened;
  }

  Error cut_at(uint64_t size) const {
    return Error("the file was cut short after it was opened").in_file(in_use.path()).at_byte(size);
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
    const std::shared_ptr<std::byte[]> memory = allocate_bytes(size);
    mapping.bytes_ = {memory.get(), size};
    mapping.owner_ = memory;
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
  throw source_->cut_at(status.st_size);
}

void Mapping::check_is_unchanged(bool may_grow) const {
  if (source_ == nullptr || revision(bytes_) == revision_of(source_->opened)) return;
  if (may_grow && source_->now().st_size > source_->opened.st_size) return;
  throw Error("the file changed while it was read").in_file(source_->in_use.path());
}

void Mapping::evict(Bytes part) const {
  // Linux may map this much as one page, and would then take all of it out for each small part.
  constexpr uintptr_t kStep = uintptr_t{2} << 20;
  const uintptr_t start =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes_.data());
  // Ordinary memory would lose its contents.
  if (!is_file_ || start >= bytes_.size()) return;
  const uintptr_t first = start / kStep * kStep;
  const uintptr_t end = (start + part.size()) / kStep * kStep;
  if (end > first) madvise(const_cast<std::byte*>(&bytes_[first]), end - first, MADV_DONTNEED);
}

MappingReader::MappingReader(const Mapping& mapping) : mapping_(mapping) {
  if (mapping.source_ == nullptr) return;
  // A pipe may have the name by now, and must not make this wait.
  Descriptor file(::open(mapping.source_->path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file && fstat(file.number(), &status) == 0 && mapping.source_->is(status)) {
    file_ = std::move(file);
  }
}

Bytes MappingReader::copy(Bytes part, std::byte* room) const {
  if (!file_ || part.empty()) return {room, std::ranges::copy(part, room).out};
  const uint64_t offset = part.data() - mapping_.bytes_.data();
  size_t size = 0;
  try {
    size = file_.read_at(offset, {room, part.size()});
  } catch (Error& error) {
    error.in_file(mapping_.source_->in_use.path());
    throw;
  }
  if (size == part.size()) return {room, size};
  mapping_.revision(part);  // which knows where the file ends
  throw mapping_.source_->cut_at(offset + size);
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
