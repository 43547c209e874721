// FileArray: an array in a mapped .ncast file, whose data is verified as it is touched.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "narrowcast/pack/packed_array.h"
#include "narrowcast/wire/file/contents.h"
#include "narrowcast/wire/file/mapping.h"

namespace narrowcast {

// It keeps the mapping alive, as do the arrays that it gives. Threads may share one.
class FileArray {
 public:
  // For FileReader. `checksums` has one for each MiB of `data`.
  FileArray(const ArrayHeader& header, std::string dtype, Mapping file, Bytes data,
            Bytes checksums);

  const std::string& name() const { return name_; }
  const std::vector<uint32_t>& field_path() const { return field_path_; }
  // NumPy's name for what to unpack into by default; empty if the writer had no wish.
  const std::string& dtype() const { return dtype_; }

  // All values, or those of [first, first + count), in place. Each MiB is verified when it is first
  // asked for, and again if the file has been written to; an Error names the array and the byte.
  PackedArray packed(int threads = 0) const;
  PackedArray slice(uint64_t first, uint64_t count) const;

  // As packed().unpack(), but each MiB is read, verified and converted while it is in the cache.
  // A file that is cut short meanwhile is an Error, where reading it in place is SIGBUS.
  void unpack(const MutableArrayRef& out, const UnpackOptions& options = {}) const;

  // The array with no byte of its data read, and the check that a part of it needs before use.
  const PackedArray& unverified() const { return array_; }
  void verify(const PackedView& part, int threads = 1) const;
  // For many parts: `revision` is from one call of revision(), which asks the operating system.
  uint64_t revision() const { return file_.revision(data_); }
  void verify(const PackedView& part, int threads, uint64_t revision) const;

 private:
  class Unpacker;

  struct Span {
    uint64_t checksum;  // a copy, since the file may change
    std::atomic<uint64_t> verified_revision;
  };

  void verify(Bytes part, int threads, uint64_t revision) const;
  Bytes span(uint64_t index) const;
  uint64_t offset_of(uint64_t index) const;
  // Marks a span as verified, or throws Error if `sum` is not its checksum.
  void accept(uint64_t index, uint64_t sum, uint64_t revision) const;

  std::string name_;
  std::vector<uint32_t> field_path_;
  std::string dtype_;
  Mapping file_;
  Bytes data_;
  std::shared_ptr<Span[]> spans_;
  PackedArray array_;
};

}  // namespace narrowcast
