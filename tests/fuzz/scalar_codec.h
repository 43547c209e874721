// Whole arrays by the reference conversions, one value at a time, with the codecs' errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cpu/varint_stream.h"
#include "narrowcast/pack/lanes/reference.h"
#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/varint.h"

namespace narrowcast::fuzz {

struct ScalarArray {
  std::vector<uint64_t> codes;
  std::vector<std::byte> scales;
  std::vector<std::byte> offsets;
};

inline std::vector<uint64_t> dense_codes(Bytes payload, uint64_t count, int width) {
  std::vector<uint64_t> codes(count);
  for (uint64_t bit = 0; bit < count * width; ++bit) {
    codes[bit / width] |= (static_cast<uint64_t>(payload[bit / 8]) >> bit % 8 & 1) << bit % width;
  }
  return codes;
}

inline std::vector<uint64_t> varint_codes(Bytes payload, uint64_t count, const Format& format) {
  std::vector<uint64_t> codes(count);
  const std::byte* in = payload.data();
  const std::byte* const end = in + payload.size();
  for (uint64_t& code : codes) {
    in = read_varint(in, end, code);
    if (in == nullptr || code > format.code_mask()) cpu::throw_varint_fault(payload, count, format);
    code = varint_to_code(format, code);
  }
  if (in != end) cpu::throw_varint_fault(payload, count, format);
  return codes;
}

inline uint64_t converted(const Route& route, const Exact& value, const BlockScale& block,
                          uint64_t index) {
  const Encoded encoded = target_code(route, value, block);
  if (encoded.fault == Fault::kNone) return encoded.code;
  throw conversion_error(encoded.fault, route.to, value).at_index(index);
}

// For the values [first, end).
inline BlockScale scalar_scale(const ArrayRef& values, uint64_t first, uint64_t end,
                               const Format& stored, Overflow overflow) {
  const auto refuse = [&](Fault fault, uint64_t index) {
    throw conversion_error(fault, stored, values.exact_at(index)).at_index(index);
  };
  std::vector<double> block;
  for (uint64_t index = first; index < end; ++index) {
    if (!std::isfinite(block.emplace_back(to_double(values.exact_at(index))))) {
      refuse(Fault::kNotFinite, index);
    }
  }
  const auto [low, high] = std::ranges::minmax(block);
  const ScaleChooser chooser(stored, overflow);
  BlockScale chosen;
  const Fault fault = chooser.choose(low, high, chosen);
  for (size_t i = 0; fault != Fault::kNone; ++i) {
    if (chooser.is_to_blame(fault, block.at(i), std::max(-low, high))) refuse(fault, first + i);
  }
  return chosen;
}

inline ScalarArray scalar_pack(const ArrayRef& values, const Format& format, Overflow overflow) {
  const Route route = pack_route(values.dtype, stored_format(format, values.dtype), overflow);
  const Format& stored = route.to;
  const BlockGrid grid = BlockGrid::of(stored, values.count(), values.shape.row_length());
  const uint64_t blocks = grid.blocks_in(0, values.count());
  ScalarArray array{{},
                    std::vector<std::byte>(blocks * stored.scale_bytes()),
                    std::vector<std::byte>(blocks * stored.offset_bytes())};
  for (uint64_t block = 0; block < blocks; ++block) {
    const uint64_t end = grid.start_of(block + 1);
    BlockScale chosen;
    if (stored.is_scaled()) {
      chosen = scalar_scale(values, grid.start_of(block), end, stored, overflow);
      store_scale(chosen.scale, array.scales.data(), stored.scale_type, block);
    }
    if (stored.has_offset)
      store_scale(chosen.offset, array.offsets.data(), stored.scale_type, block);
    for (uint64_t index = grid.start_of(block); index < end; ++index) {
      array.codes.push_back(converted(route, values.exact_at(index), chosen, index));
    }
  }
  return array;
}

// The bytes of `count` values from `first` on. `view` gives only the format and the blocks.
inline std::string scalar_unpack(const ScalarArray& array, const PackedView& view, uint64_t first,
                                 uint64_t count, DType dtype, Overflow overflow) {
  const Format& format = view.format();
  const Route route = unpack_route(format, dtype, overflow);
  std::string bytes;
  for (uint64_t index = first; index < first + count; ++index) {
    const auto load = [&](const std::vector<std::byte>& all) {
      return all.empty() ? 0
                         : load_scale(all.data(), format.scale_type, view.grid().block_of(index));
    };
    const Exact value =
        source_value(route, array.codes[index], {load(array.scales), load(array.offsets)});
    const uint64_t code = converted(route, value, {}, index);
    bytes.append(reinterpret_cast<const char*>(&code), size_of(dtype));
  }
  return bytes;
}

}  // namespace narrowcast::fuzz
