#include "narrowcast/pack/cpu/varint_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast::cpu {
namespace {

using simd::kSlack;
using simd::kStep;

// A last step of fewer than kStep values, filled up with zeros, which take a byte each.
struct PaddedStep {
  PaddedStep(const std::byte* in, size_t count, size_t word) : padding(kStep - count) {
    std::memcpy(values, in, count * word);
    std::memset(values + count * word, 0, padding * word);
  }

  std::byte values[kStep * sizeof(uint64_t)];
  size_t padding;
};

}  // namespace

size_t measure_varints(const std::byte* in, size_t count, const simd::VarintRule& rule) {
  constexpr size_t kMostAtOnce = 1 << 28;
  size_t size = 0;
  while (count >= kStep) {
    const size_t length = std::min(kMostAtOnce, count / kStep * kStep);
    size += simd::measure_varints(in, length, rule);
    in += length * rule.word_bytes();
    count -= length;
  }
  if (count == 0) return size;
  const PaddedStep last(in, count, rule.word_bytes());
  return size + simd::measure_varints(last.values, kStep, rule) - last.padding;
}

uint64_t VarintWriter::write(const std::byte* in, size_t count, const simd::VarintRule& rule) {
  constexpr size_t kStaged = 8 * kStep;
  const size_t most_bytes = rule.is_wide || rule.extends_sign ? kMaxVarintBytes : 5;
  uint64_t seen = 0;
  while (count != 0) {
    // The kernel may write in place if its slack is sure to be overwritten by later values.
    const size_t room = out_.size() - std::min(out_.size(), size_ + kSlack);
    const uint64_t followed = unwritten_ - std::min<uint64_t>(unwritten_, kSlack);
    size_t length = std::min<uint64_t>({count, room / most_bytes, followed}) / kStep * kStep;
    if (length >= kStaged) {
      size_ = simd::write_varints(in, length, rule, &out_[size_], seen) - out_.data();
    } else {
      std::byte staged[kStaged * kMaxVarintBytes + kSlack];
      std::byte* end = nullptr;
      if (count >= kStep) {
        length = std::min(kStaged, count / kStep * kStep);
        end = simd::write_varints(in, length, rule, staged, seen);
      } else {
        length = count;
        const PaddedStep last(in, count, rule.word_bytes());
        end = simd::write_varints(last.values, kStep, rule, staged, seen) - last.padding;
      }
      const size_t size = end - staged;
      if (size_ + size <= out_.size()) std::memcpy(&out_[size_], staged, size);
      size_ += size;
    }
    in += length * rule.word_bytes();
    count -= length;
    unwritten_ -= length;
  }
  return seen;
}

size_t VarintWriter::finish() const {
  if (size_ > out_.size()) {
    throw Error(
        fmt::format("the varints need {} bytes, but the buffer has {}", size_, out_.size()));
  }
  return size_;
}

bool VarintReader::read_short(size_t count, std::byte* out) {
  const Bytes unread = in_;
  const bool was_in_last = is_in_last_;
  if (read(count, out, {.zigzag = rule_.zigzag}, limit_ & low_mask(32))) return true;
  in_ = unread;
  is_in_last_ = was_in_last;
  return false;
}

bool VarintReader::read(size_t count, std::byte* out, const simd::VarintRule& rule,
                        uint64_t limit) {
  while (count != 0) {
    if (in_.empty()) return false;
    if (!is_in_last_ && in_.size() <= kLastBytes) {
      std::memcpy(last_, in_.data(), in_.size());
      std::memset(last_ + in_.size(), 0, kSlack);
      in_ = {last_, in_.size()};
      is_in_last_ = true;
    }
    const size_t size = is_in_last_ ? in_.size() : in_.size() - kSlack;
    const simd::VarintsRead read = simd::read_varints(in_.data(), size, count, rule, out);
    if (read.too_long || read.seen > limit || read.count == 0) return false;
    in_ = in_.subspan(read.bytes);
    out += read.count * rule.word_bytes();
    count -= read.count;
  }
  return true;
}

void throw_varint_fault(Bytes payload, uint64_t count, const Format& format) {
  const std::byte* const end = payload.data() + payload.size();
  size_t offset = 0;
  uint64_t index = 0;
  for (; offset < payload.size() && index < count; ++index) {
    uint64_t number = 0;
    const std::byte* next = read_varint(&payload[offset], end, number);
    try {
      if (next == nullptr) throw_bad_varint(payload, offset);
      if (number > format.code_mask()) {
        const std::string code =
            format.is_signed_linear() ? std::to_string(unzigzag(number)) : std::to_string(number);
        throw Error(fmt::format("the code {} does not fit the {} bits of {}", code, format.width,
                                to_string(format)));
      }
    } catch (Error& error) {
      error.at_index(index).at_byte(offset);
      throw;
    }
    offset = next - payload.data();
  }
  if (index < count) {
    throw Error(fmt::format("the count is {}, but the varints end after {}", count, index))
        .at_byte(offset);
  }
  throw Error(fmt::format("the count is {}, but more varints follow", count)).at_byte(offset);
}

size_t skip_varints(Bytes bytes, uint64_t count) {
  size_t offset = 0;
  // No more than one varint ends in a byte, so this never goes too far.
  while (const size_t lines =
             std::min<uint64_t>(count - (count != 0 ? 1 : 0), bytes.size() - offset) /
             simd::kLine) {
    count -= simd::count_varint_ends(&bytes[offset], lines);
    offset += lines * simd::kLine;
  }
  for (; count != 0 && offset < bytes.size(); ++offset) {
    count -= bytes[offset] < std::byte{0x80} ? 1 : 0;
  }
  return count == 0 ? offset : bytes.size() + 1;
}

}  // namespace narrowcast::cpu
