// Status: where a kernel reports bad data, for Codec::check() to throw later.
#pragma once

#include <cstdint>

#include "narrowcast/number/convert.h"

namespace narrowcast::cuda {

struct Failure;

// Made by Codec::status(), and passed to kernels by value. A default one traps on bad data.
struct Status {
  Failure* failure = nullptr;  // in device memory
  uint64_t call = 0;           // of two calls that fail, the earlier is reported
};

}  // namespace narrowcast::cuda
