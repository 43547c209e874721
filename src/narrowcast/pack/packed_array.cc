#include "narrowcast/pack/packed_array.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <numeric>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/cpu/share_reader.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/parts.h"

namespace narrowcast {
namespace {

// Calls use(part) with the codes of `piece` in `encoding`, a stretch at a time.
template <class Use>
void reencode(const PackedView& piece, Encoding encoding, const Use& use) {
  constexpr uint64_t kStretch = 1 << 12;
  piece.validate();
  const PackedView integers = piece.as_integers();
  const Format& format = integers.format();
  const DType dtype = integer_dtype(std::max<int>(format.width, 32), format.is_signed);
  cpu::ShareReader reader(integers, {0, 0, piece.count(), piece.payload()}, dtype,
                          Overflow::kError);
  for (uint64_t done = 0; done < piece.count(); done += kStretch) {
    const uint64_t count = std::min(kStretch, piece.count() - done);
    std::byte values[kStretch * sizeof(uint64_t)];
    std::byte packed[kStretch * kMaxVarintBytes];
    reader.read(count, values);
    use(pack_into({values, dtype, count}, format, {packed}, {.encoding = encoding, .threads = 1}));
  }
}

// Calls use(part) with all codes in turn, in `encoding`.
template <class Use>
void for_each_part(std::span<const PackedView> pieces, Encoding encoding, const Use& use) {
  for (const PackedView& piece : pieces) {
    if (piece.encoding() == encoding) {
      use(piece);
    } else {
      reencode(piece, encoding, use);
    }
  }
}

// Calls use(first, count, scale) for each block of each piece, with indices in the joined array.
template <class Use>
void for_each_block(std::span<const PackedView> pieces, const Use& use) {
  uint64_t joined = 0;
  for (const PackedView& piece : pieces) {
    const Format& format = piece.format();
    const uint64_t first_block = piece.grid().block_of(piece.origin());
    for (uint64_t slot = 0, done = 0; done < piece.count(); ++slot) {
      const uint64_t end =
          std::min(piece.count(), piece.grid().start_of(first_block + slot + 1) - piece.origin());
      use(joined + done, end - done,
          BlockScale{
              load_scale(piece.scales().data(), format.scale_type, slot),
              format.has_offset ? load_scale(piece.offsets().data(), format.scale_type, slot) : 0});
      done = end;
    }
    joined += piece.count();
  }
}

// The pieces' type, with the widest of their scale types and the longest block that keeps every
// change of scale at the start of one.
Format joined_format(std::span<const PackedView> pieces, const Shape& shape) {
  Format format = pieces.front().format();
  for (const PackedView& piece : pieces) {
    if (!accepts_id(format, format_id(piece.format()))) {
      throw Error(
          fmt::format("{} cannot be joined with {}", describe(format), describe(piece.format())));
    }
    format.scale_type = std::max(format.scale_type, piece.format().scale_type);
  }
  if (!format.is_scaled()) return format;
  const uint64_t row = BlockGrid::of(format, shape.count(), shape.row_length()).row;
  BlockScale last;
  for_each_block(pieces, [&](uint64_t first, uint64_t /*count*/, const BlockScale& block) {
    if (bits_as<uint64_t>(block.scale) != bits_as<uint64_t>(last.scale) ||
        bits_as<uint64_t>(block.offset) != bits_as<uint64_t>(last.offset)) {
      format.block = std::gcd(format.block, first % row);
    }
    last = block;
  });
  return format;
}

PackedArray as_whole(const PackedView& view, Encoding encoding) {
  if (view.is_whole() && view.encoding() == encoding) return {view, nullptr};
  return concatenate({&view, 1}, view.shape(), encoding);
}

}  // namespace

PackedArray::PackedArray(const PackedView& view)
    : PackedArray(concatenate({&view, 1}, view.shape(), view.encoding())) {}

PackedArray PackedArray::from_codes(const ArrayRef& codes, const Format& format,
                                    Encoding encoding) {
  narrowcast::validate(format);
  if (format.is_scaled()) {
    throw Error(fmt::format("codes alone do not make {}, which has scales too", describe(format)));
  }
  const Format holder = format_of(codes.dtype);
  if (!holder.is_linear()) {
    throw Error(fmt::format("codes are integers, not {}", to_string(codes.dtype)));
  }
  const PackedArray bits = pack(codes, Format::integer(format.width, false));
  const PackedView dense(format, codes.shape, bits.parts());
  return encoding == Encoding::kDense ? PackedArray(dense, bits.owner())
                                      : as_whole(dense, encoding);
}

PackedArray concatenate(std::span<const PackedView> pieces, const Shape& shape, Encoding encoding) {
  if (pieces.empty()) throw Error("there are no arrays to join");
  uint64_t count = 0;
  for (const PackedView& piece : pieces) count += piece.count();
  if (count != shape.count()) {
    throw Error(fmt::format("the shape {} has {} values, but the array has {}", to_string(shape),
                            shape.count(), count));
  }
  const Format format = joined_format(pieces, shape);
  const BlockGrid grid = BlockGrid::of(format, count, shape.row_length());
  PackedSizes sizes = dense_sizes(format, grid, 0, count);
  if (encoding == Encoding::kVarint) {
    sizes.payload = 0;
    for_each_part(pieces, encoding, [&](const PackedView& part) {
      // A wrong count in one piece could hide behind one in the next.
      if (pieces.size() > 1) part.validate();
      sizes.payload += part.payload().size();
    });
  }

  const std::shared_ptr<std::byte[]> memory = allocate_bytes(sizes.total());
  const PackedBuffers out = sizes.within({memory.get(), sizes.total()});
  BitWriter writer(out.payload.data());
  for_each_part(pieces, encoding, [&](const PackedView& part) {
    const bool is_dense = encoding == Encoding::kDense;
    writer.copy(part.payload().data(), part.first_bit(),
                is_dense ? part.count() * format.width : 8 * part.payload().size());
  });
  writer.finish();

  if (format.is_scaled()) {
    uint64_t next = 0;
    for_each_block(pieces, [&](uint64_t first, uint64_t length, const BlockScale& block) {
      for (; grid.start_of(next) < first + length; ++next) {
        store_scale(block.scale, out.scales.data(), format.scale_type, next);
        if (format.has_offset)
          store_scale(block.offset, out.offsets.data(), format.scale_type, next);
      }
    });
  }
  return {PackedView(format, shape, {encoding, out.payload, out.scales, out.offsets}), memory};
}

bool operator==(const PackedView& a, const PackedView& b) {
  if (format_id(a.format()) != format_id(b.format()) || a.shape() != b.shape()) return false;
  const PackedArray x = as_whole(a, Encoding::kDense);
  const PackedArray y = as_whole(b, Encoding::kDense);
  const auto same = [](Bytes p, Bytes q) {
    return p.size() == q.size() && (p.empty() || std::memcmp(p.data(), q.data(), p.size()) == 0);
  };
  return (x.scales().empty() || x.grid() == y.grid()) && same(x.payload(), y.payload()) &&
         same(x.scales(), y.scales()) && same(x.offsets(), y.offsets());
}

std::shared_ptr<std::byte[]> allocate_bytes(size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  // Below this, glibc reuses freed memory, unless a large alignment makes it map new pages.
  constexpr size_t kNeverReused = 32 << 20;
  const auto alignment =
      static_cast<std::align_val_t>(size >= kNeverReused ? kHugePage : simd::kLine);
  auto* const memory = static_cast<std::byte*>(::operator new(size, alignment));
#ifdef MADV_HUGEPAGE
  const size_t lead = (0 - reinterpret_cast<uintptr_t>(memory)) % kHugePage;
  // Advice: failing changes only the speed.
  if (size >= 2 * kHugePage) madvise(memory + lead, size - lead, MADV_HUGEPAGE);
#endif
  return {memory, [alignment](std::byte* block) { ::operator delete(block, alignment); }};
}

}  // namespace narrowcast
