// Bytes of any size in one piece of address space, backed by a file rather than by the heap.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "narrowcast/pack/file/descriptor.h"
#include "narrowcast/pack/packed_view.h"
#include "narrowcast/wire/record.h"

namespace narrowcast {

// Copies share the bytes.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(std::vector<std::byte> bytes);

  // A whole file; "-" is standard input. What cannot be mapped, such as a pipe, is spooled first.
  static Mapping open(const std::string& path);

  // Room that the caller fills through `room`.
  static Mapping scratch(size_t size, MutableBytes& room);

  Bytes bytes() const { return bytes_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // A number, never 0, that changes when someone writes to the file. Throws Error if they have
  // cut off any of `part`, which it would then be fatal to read.
  uint64_t revision(Bytes part) const;
  // Throws Error if the file is no longer as it was opened. A log `may_grow`.
  void check_is_unchanged(bool may_grow = true) const;

  // Takes what has been read up to the end of `part` out of the resident set, 2 MiB at a time, if
  // it lies in a mapped file. It can still be read.
  void evict(Bytes part) const;

 private:
  friend class MappingReader;
  friend class Spool;

  struct Source;

  Mapping(const Descriptor& file, size_t size, int protection);

  Bytes bytes_;
  std::shared_ptr<const void> owner_;
  const Source* source_ = nullptr;  // of a file with a name; owner_ holds it
  bool is_file_ = false;
};

// Copies parts of a mapping by reading its file, so that a cut is an Error and no signal. A file
// that has been moved or replaced is read through the mapping. Threads may share one.
class MappingReader {
 public:
  explicit MappingReader(const Mapping& mapping);

  Bytes copy(Bytes part, std::byte* room) const;

 private:
  const Mapping& mapping_;
  Descriptor file_;
};

// Collects bytes whose size is not known or not trusted: in memory at first, then in a scratch
// file.
class Spool {
 public:
  static constexpr size_t kDefaultMemory = size_t{16} << 20;

  explicit Spool(size_t most_memory = kDefaultMemory) : most_memory_(most_memory) {}

  void append(Bytes bytes);
  size_t size() const { return size_; }
  Mapping finish() &&;

 private:
  void spill(Bytes bytes);

  size_t most_memory_;
  size_t size_ = 0;
  std::vector<std::byte> pending_;
  Descriptor file_;
};

}  // namespace narrowcast
