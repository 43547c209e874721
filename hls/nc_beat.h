// Beat: the values that a stream carries in one cycle.
#ifndef NC_HLS_BEAT_H
#define NC_HLS_BEAT_H

#include "nc_code.h"

namespace nc_hls {

// A new one has no valid lane.
template <class LaneValue, int Lanes>
struct Beat {
  using Value = LaneValue;
  // An enum, since in C++14 a constant that is passed by reference needs a definition.
  enum : int { kLanes = Lanes, kWidth = Code<Value>::kWidth, kDataBits = Lanes * kWidth };
  static_assert(kDataBits <= AP_INT_MAX_W,
                "include Narrowcast's headers before ap_int.h, define AP_INT_MAX_W as 4096, or "
                "take fewer lanes");

  ap_uint<kDataBits> data = 0;  // lane 0 lowest
  ap_uint<Lanes> mask = 0;      // the valid lanes, from lane 0 up
  bool ends = false;            // a string, or a scaled array's piece
  bool last = false;            // of the packet

  bool has(int lane) const {
#pragma HLS INLINE
    return mask[lane];
  }

  int count() const {
#pragma HLS INLINE
    int lanes = 0;
    for (int lane = 0; lane < Lanes; ++lane) {
#pragma HLS UNROLL
      if (has(lane)) lanes = lane + 1;
    }
    return lanes;
  }

  Value get(int lane) const {
#pragma HLS INLINE
    return value_at<Value>(data, lane * kWidth);
  }

  // Also marks the lane as valid.
  void set(int lane, const Value& value) {
#pragma HLS INLINE
    set_value_at(data, lane * kWidth, value);
    mask[lane] = true;
  }
};

}  // namespace nc_hls

#endif
