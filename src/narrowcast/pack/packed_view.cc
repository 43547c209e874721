#include "narrowcast/pack/packed_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/cpu/share_reader.h"

namespace narrowcast {
namespace {

template <class Word>
void keep_low_bits(const MutableArrayRef& codes, int width) {
  for (uint64_t i = 0; i < codes.count; ++i) {
    Word code;
    std::memcpy(&code, static_cast<std::byte*>(codes.data) + i * sizeof code, sizeof code);
    code &= static_cast<Word>(low_mask(width));
    std::memcpy(static_cast<std::byte*>(codes.data) + i * sizeof code, &code, sizeof code);
  }
}

}  // namespace

PackedView::PackedView(const Format& format, const Shape& shape, const PackedParts& parts)
    : format_(format),
      parts_(parts),
      grid_(BlockGrid::of(format, shape.count(), shape.row_length())),
      shape_(shape) {
  check_sizes();
}

PackedView::PackedView(const Format& format, const BlockGrid& grid, uint64_t first, uint64_t count,
                       const PackedParts& parts)
    : format_(format), parts_(parts), grid_(grid), shape_(count) {
  if (grid.block == 0 || grid.block > grid.row || grid.row > kMaxCount) {
    throw Error(fmt::format("rows of {} cannot have blocks of {}", grid.row, grid.block));
  }
  origin_ = first % grid.row;
  check_sizes();
}

void PackedView::check_sizes() const {
  narrowcast::validate(format_);
  if (count() > kMaxCount) throw Error(fmt::format("the count {} is past 2^56", count()));
  const auto expect = [this](Bytes part, uint64_t size, const char* what) {
    if (part.size() == size) return;
    throw Error(fmt::format("{} values of {} need {} bytes{}, but there are {}", count(),
                            describe(format_), size, what, part.size()));
  };
  if (encoding() == Encoding::kDense) {
    expect(payload(), dense_bytes(count(), format_.width), "");
  } else if (payload().size() < count() || payload().size() > count() * kMaxVarintBytes) {
    cpu::throw_varint_fault(payload(), count(), format_);
  }
  const uint64_t blocks = format_.is_scaled() ? grid_.blocks_in(origin_, count()) : 0;
  expect(scales(), blocks * format_.scale_bytes(), " of scales");
  expect(offsets(), blocks * format_.offset_bytes(), " of offsets");
}

void PackedView::check_range(uint64_t first, uint64_t length) const {
  if (first <= count() && length <= count() - first) return;
  throw Error(length == 1
                  ? fmt::format("the array has only {} values", count())
                  : fmt::format("{} values from here run past an array of {}", length, count()))
      .at_index(first);
}

bool PackedView::is_whole() const {
  if (format_.is_scaled() &&
      (origin_ != 0 || grid_ != BlockGrid::of(format_, count(), shape_.row_length()))) {
    return false;
  }
  const int last_bits = static_cast<int>(count() * format_.width % 8);
  return encoding() == Encoding::kVarint ||
         (first_bit_ == 0 && (last_bits == 0 || payload().back() >> last_bits == std::byte{0}));
}

uint64_t PackedView::code(uint64_t index) const {
  check_range(index, 1);
  if (encoding() == Encoding::kDense) {
    return read_bits(payload().data(), first_bit_ + index * format_.width, format_.width);
  }
  const Bytes bytes = slice(index, 1).payload();
  uint64_t number = 0;
  const std::byte* const end = bytes.data() + bytes.size();
  if (read_varint(bytes.data(), end, number) != end || number > format_.code_mask()) {
    cpu::throw_varint_fault(payload(), count(), format_);
  }
  return varint_to_code(format_, number);
}

PackedView PackedView::slice(uint64_t first, uint64_t length) const {
  check_range(first, length);
  PackedView part = *this;
  part.shape_ = length;
  if (encoding() == Encoding::kDense) {
    const uint64_t bit = first_bit_ + first * format_.width;
    part.first_bit_ = length == 0 ? 0 : static_cast<int>(bit % 8);
    part.parts_.payload =
        payload().subspan(bit / 8, divide_up(part.first_bit_ + length * format_.width, 8));
  } else {
    const auto skip = [this](Bytes bytes, uint64_t varints) {
      const size_t size = cpu::skip_varints(bytes, varints);
      if (size > bytes.size()) cpu::throw_varint_fault(payload(), count(), format_);
      return size;
    };
    const Bytes rest = payload().subspan(skip(payload(), first));
    part.parts_.payload = first + length == count() ? rest : rest.first(skip(rest, length));
  }
  if (format_.is_scaled()) {
    const uint64_t skipped = grid_.block_of(origin_ + first) - grid_.block_of(origin_);
    const uint64_t blocks = grid_.blocks_in(origin_ + first, length);
    const auto narrow = [&](Bytes all, size_t size) {
      return blocks == 0 ? Bytes() : all.subspan(skipped * size, blocks * size);
    };
    part.origin_ = (origin_ + first) % grid_.row;
    part.parts_.scales = narrow(scales(), format_.scale_bytes());
    part.parts_.offsets = narrow(offsets(), format_.offset_bytes());
  }
  return part;
}

PackedView PackedView::rows(uint64_t first, uint64_t length) const {
  if (shape_.rank() == 0 || first > shape_[0] || length > shape_[0] - first) {
    throw Error(
        fmt::format("{} rows from row {} run past the shape {}", length, first, to_string(shape_)));
  }
  uint64_t extents[kMaxRank];
  std::ranges::copy(shape_.extents(), extents);
  extents[0] = length;
  const uint64_t row = shape_[0] == 0 ? 0 : count() / shape_[0];
  PackedView part = slice(first * row, length * row);
  part.shape_ = Shape(std::span<const uint64_t>(extents, shape_.rank()));
  return part;
}

PackedView PackedView::reshaped(const Shape& shape) const {
  if (shape.count() != count()) {
    throw Error(fmt::format("{} values cannot have the shape {}", count(), to_string(shape)));
  }
  PackedView same = *this;
  same.shape_ = shape;
  return same;
}

void PackedView::unpack(const MutableArrayRef& out, const UnpackOptions& options) const {
  if (out.count != count()) {
    throw Error(
        fmt::format("the array has {} values, but the output has room for {}", count(), out.count));
  }
  const bool stream = count() * size_of(out.dtype) >= cpu::kStreamingBytes;
  cpu::for_each_share(*this, cpu::shares_of(*this, options.threads),
                      [&](const cpu::ViewShare& share) {
                        cpu::ShareReader reader(*this, share, out.dtype, options.overflow);
                        reader.read(share.count, out.bytes_at(share.first), stream);
                        reader.finish();
                      });
}

void PackedView::unpack_range(uint64_t first, const MutableArrayRef& out,
                              const UnpackOptions& options) const {
  const PackedView part = slice(first, out.count);
  try {
    part.unpack(out, options);
  } catch (Error& error) {
    if (error.byte_offset()) cpu::throw_varint_fault(payload(), count(), format_);
    error.shift(first, 0);
    throw;
  }
}

PackedView PackedView::as_integers() const {
  PackedView integers = *this;
  integers.format_ = Format::integer(format_.width, format_.is_signed_linear());
  integers.parts_ = {encoding(), payload(), {}, {}};
  return integers;
}

void PackedView::unpack_codes(const MutableArrayRef& out, int threads) const {
  const Format holder = format_of(out.dtype);
  if (!holder.is_linear() || holder.is_signed || holder.width < format_.width) {
    throw Error(fmt::format("the codes of {} need an unsigned integer of at least {} bits, not {}",
                            to_string(format_), format_.width, to_string(out.dtype)));
  }
  PackedView integers = as_integers();
  if (encoding() == Encoding::kDense) integers.format_.is_signed = false;
  try {
    integers.unpack(out, {Overflow::kNative, threads});
  } catch (const Error& error) {
    // Again, to name the array's own type.
    if (error.byte_offset()) cpu::throw_varint_fault(payload(), count(), format_);
    throw;
  }
  if (!integers.format_.is_signed) return;
  switch (out.dtype) {
    case DType::kUint8: return keep_low_bits<uint8_t>(out, format_.width);
    case DType::kUint16: return keep_low_bits<uint16_t>(out, format_.width);
    case DType::kUint32: return keep_low_bits<uint32_t>(out, format_.width);
    default: return keep_low_bits<uint64_t>(out, format_.width);
  }
}

void PackedView::validate() const {
  if (encoding() == Encoding::kDense) return;
  cpu::VarintReader reader(cpu::varint_rule(format_), format_.code_mask(), payload());
  bool is_sound = true;
  for (uint64_t done = 0; is_sound && done < count(); done += cpu::kTile) {
    cpu::Tile codes;
    is_sound = reader.read(std::min<uint64_t>(cpu::kTile, count() - done), codes.bytes);
  }
  if (!is_sound || !reader.at_end()) cpu::throw_varint_fault(payload(), count(), format_);
}

}  // namespace narrowcast
