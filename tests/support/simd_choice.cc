// Starts a suite on the SIMD target that NARROWCAST_TEST_SIMD names. If that one does not run here,
// the program ends with the Error.
#include <cstdlib>

#include "narrowcast/pack/simd_target.h"

namespace {

[[gnu::constructor]] void choose_simd_target() {
  if (const char* name = std::getenv("NARROWCAST_TEST_SIMD")) narrowcast::use_simd_target(name);
}

}  // namespace
