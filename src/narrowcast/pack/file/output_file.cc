#include "narrowcast/pack/file/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

namespace narrowcast {
namespace {

constexpr mode_t kNewFileMode = 0666;  // less the umask

// With its slash, or empty.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Unlike realpath, this follows a link to a file that is yet to be made.
std::string follow_links(std::string path) {
  std::array<char, PATH_MAX> link{};
  for (ssize_t size = 0; (size = readlink(path.c_str(), link.data(), link.size())) > 0;) {
    path = link[0] == '/' ? "" : folder_of(path);
    path.append(link.data(), size);
  }
  return path;
}

std::string name_beside(const std::string& path) {
  uint64_t random = 0;
  if (getentropy(&random, sizeof random) != 0) throw system_error("write");
  return fmt::format("{}.narrowcast-{:016x}", folder_of(path), random);
}

}  // namespace

bool is_standard_output(const std::string& path) {
  struct stat named{};
  struct stat output{};
  return path == "-" || (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
                         named.st_dev == output.st_dev && named.st_ino == output.st_ino);
}

template <class Action>
void OutputFile::naming_path(const Action& action) {
  try {
    // What a failed or interrupted write left is not known, so nothing may follow it.
    if (std::exchange(has_failed_, true)) throw Error("an earlier write has failed");
    action();
    has_failed_ = false;
  } catch (Error& error) {
    error.in_file(path_);
    throw;
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  naming_path([&] { open(); });
}

OutputFile::OutputFile(std::string path, Descriptor file, uint64_t size)
    : path_(std::move(path)), file_(std::move(file)), size_(size) {}

OutputFile::~OutputFile() {
  if (temporary_) unlink(temporary_->path().c_str());
}

void OutputFile::open() {
  struct stat old{};
  replaces_ = stat(path_.c_str(), &old) == 0;
  if (!replaces_ && errno != ENOENT && path_ != "-") throw system_error("write");
  if (is_standard_output(path_)) {
    file_ = Descriptor(dup(STDOUT_FILENO));
  } else if (replaces_ && !S_ISREG(old.st_mode)) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (!replaces_ || access(path_.c_str(), W_OK) == 0) {
    // A file with no name leaves nothing behind even after a kill, but NFS cannot make one.
    target_ = follow_links(path_);
    const mode_t mode = replaces_ ? old.st_mode & ACCESSPERMS : kNewFileMode;
    file_ = Descriptor(
        ::open((folder_of(target_) + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (!file_ && errno == EOPNOTSUPP) {
      const std::string& name = temporary_.emplace(name_beside(target_)).path();
      file_ = Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    }
    if (file_ && replaces_) {
      // If the old group cannot be kept, its rights must not pass to ours.
      const bool same_group = fchown(file_.number(), old.st_uid, old.st_gid) == 0 ||
                              fchown(file_.number(), static_cast<uid_t>(-1), old.st_gid) == 0;
      fchmod(file_.number(), same_group ? mode : mode & ~S_IRWXG);
    }
  }
  if (!file_) throw system_error("write");
}

void OutputFile::write(Bytes bytes) {
  size_ += bytes.size();
  // The end of a long run need not wait for the few bytes that may follow it.
  const size_t past_block = size_ == expected_size_ ? 0 : size_ % kBlockBytes;
  if (past_block < bytes.size()) {
    naming_path([&] { file_.write(buffer_, bytes.first(bytes.size() - past_block)); });
    buffer_.clear();
    bytes = bytes.last(past_block);
  }
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void OutputFile::expect(uint64_t bytes) {
  if (target_.empty() || bytes < 2 * kBlockBytes) return;
  expected_size_ = size_ + bytes;
  // Advice: if there is no room, the write says so. Until then the file need not keep all there
  // was.
  if (fallocate(file_.number(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_),
                static_cast<off_t>(bytes)) != 0) {
    std::ignore = ftruncate(file_.number(), static_cast<off_t>(size_ - buffer_.size()));
  }
}

void OutputFile::flush() {
  naming_path([&] { file_.write(buffer_); });
  buffer_.clear();
}

void OutputFile::allow_overwrite() {
  if (target_.empty()) held_back_ = std::exchange(file_, Descriptor::scratch());
}

void OutputFile::overwrite(uint64_t offset, Bytes bytes) {
  flush();
  naming_path([&] { file_.write_at(offset, bytes); });
}

void OutputFile::prepare() {
  if (!file_ && !has_failed_) return;
  flush();
  naming_path([&] {
    if (held_back_) {
      lseek(file_.number(), 0, SEEK_SET);
      buffer_.resize(kBlockBytes);
      while (const size_t size = file_.read_some(buffer_)) held_back_.write({buffer_.data(), size});
      held_back_.close();
    }
    if (!target_.empty()) name_temporary();
    file_.close();
  });
}

void OutputFile::name_temporary() {
  // A power cut must not leave an empty file where a good one was.
  if (replaces_ && fsync(file_.number()) != 0) throw system_error("write");
  if (temporary_) return;
  const std::string self = fmt::format("/proc/self/fd/{}", file_.number());
  const std::string& name = temporary_.emplace(name_beside(target_)).path();
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    throw system_error("write");
  }
}

void OutputFile::commit() {
  prepare();
  if (temporary_ && std::rename(temporary_->path().c_str(), target_.c_str()) != 0) {
    throw system_error("write").in_file(path_);
  }
  temporary_.reset();
}

void OutputFile::commit_and_go_on() {
  if (target_.empty()) return flush();
  Descriptor same(fcntl(file_.number(), F_DUPFD_CLOEXEC, 0));
  if (!same) throw system_error("write").in_file(path_);
  commit();
  file_ = std::move(same);
  target_.clear();
}

}  // namespace narrowcast
