// Which of Highway's targets are compiled. Include this before any header of Highway's.
#pragma once

// Highway 1.0 leaves out AVX-512 with VBMI2 unless asked.
#define HWY_WANT_AVX3_DL

// Later x86 targets add nothing that the codecs use, and SSSE3 alone is too rare for its build
// time. The converters keep vectors in classes, which SVE and RVV do not allow; NEON serves those
// cores.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3_DL - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
