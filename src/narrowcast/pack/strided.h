// Packs and unpacks arrays with any strides, a window at a time.
#pragma once

#include "narrowcast/pack/pack.h"
#include "narrowcast/pack/strides.h"

namespace narrowcast {

// Where the windows may be. Arrays in Fortran's order are faster with up to 8 MiB for each thread.
enum class Scratch { kStack, kHeap };

// What a dense array of `format`, as stored, takes.
PackedSizes dense_sizes(const Format& format, const Shape& shape);

// The bits that pack_into gives a contiguous copy, dense. `buffers` must have the dense_sizes.
void pack_strided(const void* array, const Strides& strides, const Format& format,
                  const PackedBuffers& buffers, Overflow overflow, int threads, Scratch scratch);

// `packed` is dense.
void unpack_strided(const PackedView& packed, void* array, const Strides& strides,
                    const UnpackOptions& options, Scratch scratch);

}  // namespace narrowcast
