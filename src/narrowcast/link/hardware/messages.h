// A job's messages as the bytes that hardware takes and gives.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "narrowcast/link/accelerator.h"
#include "narrowcast/link/input.h"

namespace narrowcast::link {

// Each array gets its schema's encoding. Those that the accelerator cuts by rows come last, and in
// pieces that take turns; for a cluster they are dealt out among several messages.
std::vector<std::byte> encode_for_hardware(const Accelerator& accelerator, const Input& input,
                                           int bus_bits, int cluster);

// A cluster's answers are merged.
Message decode_from_hardware(const Layout& output, Bytes bytes, int cluster);

// The path of the field that has the byte at `offset`, as far as `bytes` can be read.
std::string field_at(const Layout& input, Bytes bytes, uint64_t offset, int cluster);

}  // namespace narrowcast::link
