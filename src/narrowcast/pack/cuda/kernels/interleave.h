// Builds records of bits that lie elsewhere: of several dense arrays, or of one member of others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::cuda::detail {

// Code i has `width` bits, from bit offset + i * stride of `data`.
struct BitColumn {
  const std::byte* data;
  uint16_t offset;
  uint16_t stride;
  uint16_t width;
};

// Record i of `out` gets code i of each column, the first lowest.
void interleave(std::span<const BitColumn> columns, uint64_t count, std::byte* out, Stream stream);

}  // namespace narrowcast::cuda::detail
