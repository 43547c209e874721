#include "narrowcast/pack/bits.h"

namespace narrowcast {

void BitWriter::copy(const std::byte* in, uint64_t position, uint64_t count) {
  if (filled_ % 8 == 0 && position % 8 == 0 && count >= 8) {
    finish();
    std::memcpy(out_ + filled_ / 8, in + position / 8, count / 8);
    *this = BitWriter(out_ + filled_ / 8 + count / 8);
    position += count / 8 * 8;
    count %= 8;
  }
  for (; count >= 64; position += 56, count -= 56) {
    uint64_t word = 0;
    std::memcpy(&word, in + position / 8, sizeof word);
    put(word >> position % 8, 56);
  }
  if (count != 0) put(read_bits(in, position, static_cast<int>(count)), static_cast<int>(count));
}

}  // namespace narrowcast
