// A kernel's ports: beats as the AXI4-Streams of narrowcast_accelerator carry them.
#ifndef NC_HLS_PORT_H
#define NC_HLS_PORT_H

#include "nc_beat.h"
#include "nc_float.h"

// After ours, which set AP_INT_MAX_W.
#include <hls_stream.h>

#if defined(__SYNTHESIS__) || __has_include(<ap_axi_sdata.h>)
#include <ap_axi_sdata.h>

namespace nc_hls {

template <int DataBits, int UserBits>
using Axi = ap_axiu<DataBits, UserBits, 0, 0>;

}  // namespace nc_hls
#else
namespace nc_hls {

// For C simulation with the open headers, which have no ap_axiu.
template <int DataBits, int UserBits>
struct Axi {
  ap_uint<DataBits> data;
  ap_uint<DataBits / 8> keep;
  ap_uint<DataBits / 8> strb;
  ap_uint<UserBits> user;
  ap_uint<1> last;
};

}  // namespace nc_hls
#endif

namespace nc_hls {

// A Beat that converts to and from what its Stream holds. TDATA is the lanes, padded to bytes, and
// TUSER is {ends, mask}. TKEEP and TSTRB say nothing.
template <class Value, int Lanes>
struct Port : Beat<Value, Lanes> {
  using Signals = Axi<(Beat<Value, Lanes>::kDataBits + 7) / 8 * 8, Lanes + 1>;
  using Stream = hls::stream<Signals>;

  Port() = default;
  Port(const Beat<Value, Lanes>& beat) : Beat<Value, Lanes>(beat) {}

  Port(const Signals& signals) {
#pragma HLS INLINE
    this->data = signals.data;
    this->mask = signals.user;
    this->ends = signals.user[Lanes];
    this->last = signals.last != 0;
  }

  operator Signals() const {
#pragma HLS INLINE
    Signals signals;
    signals.data = this->data;
    signals.keep = -1;
    signals.strb = -1;
    signals.user = this->mask;
    signals.user[Lanes] = this->ends;
    signals.last = this->last;
    return signals;
  }

  // Ends a packet and adds nothing to it. Alone, it is an absent or an empty field.
  static Port end() {
#pragma HLS INLINE
    Port beat;
    beat.last = true;
    return beat;
  }

  // The whole packet of a single number.
  static Port only(const Value& value) {
#pragma HLS INLINE
    Port beat = end();
    beat.set(0, value);
    return beat;
  }
};

// Takes one message's packets from a port without waiting, so that one loop can serve many ports.
template <class PortBeat>
class Reader {
 public:
  explicit Reader(unsigned packets) : packets_(packets) {}

  bool is_open() const { return packets_ != 0; }

  // For a field of a nested message, as each one begins.
  void expect_packet() { ++packets_; }

  // Whether `beat` is new.
  bool poll(typename PortBeat::Stream& stream) {
#pragma HLS INLINE
    typename PortBeat::Signals signals;
    if (!is_open() || !stream.read_nb(signals)) return false;
    beat = signals;
    if (beat.last) --packets_;
    return true;
  }

  PortBeat beat;

 private:
  unsigned packets_;
};

}  // namespace nc_hls

#endif
