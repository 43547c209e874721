// OutputFile: a file that appears whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/pack/file/descriptor.h"
#include "narrowcast/pack/file/signals.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// Whether `path` is "-", or another name of where standard output goes.
bool is_standard_output(const std::string& path);

// Until commit(), whatever has the path keeps it, and can still be read. A pipe or a device gets
// the bytes as they come. Errors name the path, and after one the file cannot be committed.
class OutputFile {
 public:
  // Bytes go out in blocks of this size, counted from the start of the file. Linux can then cache
  // each as one large page, which takes half the time to write and to map.
  static constexpr size_t kBlockBytes = size_t{256} << 10;

  explicit OutputFile(std::string path);
  // Writes straight on into `file`, which has `size` bytes so far.
  OutputFile(std::string path, Descriptor file, uint64_t size);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }

  void write(Bytes bytes);
  // Says that at least so many more bytes will come. The disk is quicker to find room at once.
  void expect(uint64_t bytes);
  // Hands what is buffered to the operating system.
  void flush();

  // Lets overwrite() be used, by holding a pipe's bytes back. Call it before the first write.
  void allow_overwrite();
  void overwrite(uint64_t offset, Bytes bytes);

  // For files that belong together: prepare each, and then commit each. All that needs room on the
  // disk is done here, and the descriptor is closed.
  void prepare();
  void commit();
  // Commits, and what is written later goes straight on into the same file.
  void commit_and_go_on();

 private:
  void open();
  void name_temporary();
  template <class Action>
  void naming_path(const Action& action);

  std::string path_;
  std::string target_;  // the path with links followed; empty when writing straight on
  std::optional<FileInUse> temporary_;  // the name that the file has meanwhile, if it needs one
  Descriptor file_;
  Descriptor held_back_;
  bool replaces_ = false;
  bool has_failed_ = false;
  uint64_t size_ = 0;
  uint64_t expected_size_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace narrowcast
