// Descriptor: an open file of the operating system, whose failures throw Error.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/packed_view.h"

namespace narrowcast {

// "cannot <action>: <what errno says>"
Error system_error(std::string_view action);

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  // A file with no name, in $TMPDIR or else /var/tmp, which unlike /tmp is seldom held in memory.
  static Descriptor scratch();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  // Returns 0 only at the end of the file.
  size_t read_some(MutableBytes out) const;
  // Fills less than `out` only at the end of the file.
  size_t read_at(uint64_t offset, MutableBytes out) const;
  void write(Bytes bytes, Bytes more = {}) const;
  void write_at(uint64_t offset, Bytes bytes) const;
  // Some file systems report a failed write only now.
  void close();

 private:
  int number_;
};

}  // namespace narrowcast
