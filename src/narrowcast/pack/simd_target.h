// Which instruction set the codecs run on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace narrowcast {

// Highway's name for the target in use, such as "AVX2" or "AVX3_DL" (AVX-512 with VBMI2).
std::string simd_target();

// The targets that this build has and this processor runs, best first.
std::vector<std::string> simd_targets();

// Makes the whole process use one of simd_targets(), for tests and benchmarks. No other thread may
// be packing meanwhile.
void use_simd_target(std::string_view name);

}  // namespace narrowcast
