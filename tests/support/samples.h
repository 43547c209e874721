// Seeded types and values, aimed at the places where conversions go wrong.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "narrowcast/number/dtype.h"
#include "narrowcast/number/format.h"

namespace narrowcast::test {

using Random = std::mt19937_64;

// From `least` to `most`, both included.
int64_t pick(Random& random, int64_t least, int64_t most);

// Any unscaled type, with narrow ones favoured.
Format random_format(Random& random);

// Every float, posit and integer of at most `width` bits, and fixed point at several places.
std::vector<Format> all_formats_up_to(int width);

// Codes of `source`: values of `target`, the ties between them, their neighbours, the ends of the
// range, zeros, infinities, NaNs and arbitrary bits.
std::vector<uint64_t> telling_codes(Random& random, const Format& source, const Format& target,
                                    size_t count);

// Codes side by side, least significant bit first, written one bit at a time.
std::vector<std::byte> dense_payload(const std::vector<uint64_t>& codes, int width);
// The same as varints, by protobuf's description of them.
std::vector<std::byte> varint_payload(const std::vector<uint64_t>& codes, const Format& format);

// "c1 0f f8"
std::string hex(const void* bytes, size_t size);
template <class Range>
std::string hex(const Range& bytes) {
  return hex(bytes.data(), bytes.size());
}

// what() of the Error that `call` throws, or "no error".
std::string error_of(const std::function<void()>& call);

// Memory that ends, or begins, at a page that cannot be touched.
class FencedBuffer {
 public:
  explicit FencedBuffer(size_t most);
  ~FencedBuffer();
  FencedBuffer(const FencedBuffer&) = delete;
  FencedBuffer& operator=(const FencedBuffer&) = delete;

  std::byte* first() const { return first_; }
  std::byte* last(size_t size) const { return first_ + size_ - size; }

 private:
  std::byte* first_;
  size_t size_;
};

}  // namespace narrowcast::test
