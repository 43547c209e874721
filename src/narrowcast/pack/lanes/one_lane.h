// The lane converters for one value at a time, on the host and in CUDA kernels.
#pragma once

#include "narrowcast/number/portable.h"

#pragma push_macro("NARROWCAST_LANES")
#pragma push_macro("NARROWCAST_LANE_OP")
#undef NARROWCAST_LANES
#undef NARROWCAST_LANE_OP
#define NARROWCAST_LANES one_lane
#define NARROWCAST_LANE_OP NARROWCAST_HD inline __attribute__((always_inline))

#include "narrowcast/pack/lanes/one_lane-inl.h"
// The converters are written in the words above.
#include "narrowcast/pack/lanes/decode-inl.h"
#include "narrowcast/pack/lanes/encode-inl.h"

#pragma pop_macro("NARROWCAST_LANES")
#pragma pop_macro("NARROWCAST_LANE_OP")
