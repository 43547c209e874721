#include "narrowcast/pack/bits.h"

namespace narrowcast {

void BitWriter::copy(const std::byte* in, uint64_t position, uint64_t count) {
  constexpr uint64_t kLeastForMemcpy = 2048;  // bits
  // A copy stays in registers, where stores of bytes might change *this.
  BitWriter writer = *this;
  if (filled_ % 8 == 0 && position % 8 == 0 && count >= kLeastForMemcpy) {
    finish();
    std::memcpy(out_ + filled_ / 8, in + position / 8, count / 8);
    writer = BitWriter(out_ + filled_ / 8 + count / 8);
    position += count / 8 * 8;
    count %= 8;
  }
  const int shift = static_cast<int>(position % 8);
  const bool is_long = count >= 64;
  uint64_t word = 0;
  for (in += position / 8; count > 64; in += sizeof word, count -= 64) {
    std::memcpy(&word, in, sizeof word);
    writer.put(word >> shift | static_cast<uint64_t>(in[sizeof word]) << 1 << (63 - shift), 64);
  }
  const int rest = static_cast<int>(count);
  if (const int bytes = (shift + rest + 7) / 8; is_long && bytes <= 8) {
    std::memcpy(&word, in + bytes - sizeof word, sizeof word);  // it ends with the last byte
    writer.put(word >> (64 - 8 * bytes + shift), rest);
  } else if (rest != 0) {
    writer.put(read_bits(in, shift, rest), rest);
  }
  *this = writer;
}

}  // namespace narrowcast
