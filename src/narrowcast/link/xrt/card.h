// An Alveo card through XRT's native API.
#pragma once

#include <memory>
#include <string_view>

#include "narrowcast/link/hardware/card.h"

namespace narrowcast::hardware {

// Loads a bitstream with the kernel narrowcast_kernel. `unit` is "FILE.xclbin", or "N:FILE.xclbin"
// for another card than the first.
std::unique_ptr<Card> open_xrt_card(std::string_view unit);

}  // namespace narrowcast::hardware
