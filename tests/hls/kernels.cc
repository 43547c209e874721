#include "hls/kernels.h"

#include <memory>
#include <utility>
#include <vector>

#include "kernel.cc"  // NOLINT(bugprone-suspicious-include): one file reads the slow headers once

namespace {

// Multiplies the weights by the gain, mirrors the hits, and adds the parts' sizes to the weights'
// extents. It fails if the gain is absent.
bool probe_kernel(nc_ports::in_gain::Stream& in_gain, nc_ports::in_name::Stream& in_name,
                  nc_ports::in_weights::Stream& in_weights,
                  nc_ports::in_weights_shape::Stream& in_weights_shape,
                  nc_ports::in_hits::Stream& in_hits, nc_ports::in_parts::Stream& in_parts,
                  nc_ports::in_parts_size::Stream& in_parts_size,
                  nc_ports::out_name::Stream& out_name,
                  nc_ports::out_products::Stream& out_products,
                  nc_ports::out_hits::Stream& out_hits, nc_ports::out_sum::Stream& out_sum,
                  nc_ports::out_sum_total::Stream& out_sum_total) {
  const nc_ports::in_gain gain = in_gain.read();
  if (!gain.has(0)) return false;

  for (nc_ports::in_name name; !name.last;) {
    name = in_name.read();
    out_name.write(name);
  }

  ap_uint<32> total = 0;
  for (nc_ports::in_weights_shape extent; !extent.last;) {
    extent = in_weights_shape.read();
    if (extent.has(0)) total += extent.get(0);
  }

  for (nc_ports::in_weights weights; !weights.last;) {
    weights = in_weights.read();
    nc_ports::out_products products;
    for (int lane = 0; lane < weights.kLanes; ++lane) {
      if (weights.has(lane)) products.set(lane, weights.get(lane) * gain.get(0));
    }
    products.last = weights.last;
    out_products.write(products);
  }

  for (nc_ports::in_hits hits; !hits.last;) {
    hits = in_hits.read();
    for (int lane = 0; lane < hits.count(); ++lane) {
      probe::parts::nc_dense::Hit hit = hits.get(lane);
      hit.place.x = ~hit.place.x;
      hit.is_real = hit.energy > 1000;
      hits.set(lane, hit);
    }
    out_hits.write(hits);
  }

  for (nc_ports::in_parts part; !part.last;) {
    part = in_parts.read();
    if (part.has(0)) total += nc_ports::in_parts_size(in_parts_size.read()).get(0);
  }
  out_sum.write(nc_ports::out_sum::only(0));
  out_sum_total.write(nc_ports::out_sum_total::only(total));
  return true;
}

// A stream as the stand-in module sees it: by its signals alone.
struct Wires {
  std::function<size_t()> size;
  std::function<void(uint64_t, int, bool)> give;
  std::function<void(long long&, int&, uint8_t&)> take;
};

std::vector<Wires> wires;
bool has_returned = false;
bool result = false;

template <class Signals>
Wires wires_of(const std::shared_ptr<hls::stream<Signals>>& stream) {
  return {[stream] { return stream->size(); },
          [stream](uint64_t data, int user, bool last) {
            Signals signals;
            signals.data = data;
            signals.user = user;
            signals.last = last;
            stream->write(signals);
          },
          [stream](long long& data, int& user, uint8_t& last) {
            const Signals signals = stream->read();
            data = signals.data.to_int64();
            user = signals.user.to_int();
            last = signals.last.to_int();
          }};
}

template <class... Streams>
bool call(bool (*kernel)(Streams&...), const std::shared_ptr<Streams>&... streams) {
  wires = {wires_of(streams)...};
  return kernel(*streams...);
}

template <class... Streams>
bool call_with_new_streams(bool (*kernel)(Streams&...)) {
  return call(kernel, std::make_shared<Streams>()...);
}

}  // namespace

void run_kernel(Kernel kernel, const std::function<void()>& wait) {
  hls::on_wait() = wait;
  result = call_with_new_streams(kernel == Kernel::kProbe ? probe_kernel : narrowcast_hls_kernel);
  has_returned = true;
  hls::on_wait() = nullptr;
}

size_t unread_beats() {
  size_t beats = 0;
  for (const Wires& port : wires) beats += port.size();
  return beats;
}

void reset_kernel() {
  wires.clear();
  has_returned = false;
}

// What stand_ins/narrowcast_hls_kernel.sv imports. A port holds two beats, as a register slice
// does.
extern "C" {

uint8_t kernel_has_room(int port) { return !wires.empty() && wires[port].size() < 2; }

void kernel_give(int port, long long data, int user, uint8_t last) {
  wires[port].give(data, user, last);
}

uint8_t kernel_take(int port, long long* data, int* user, uint8_t* last) {
  if (wires[port].size() == 0) return false;
  wires[port].take(*data, *user, *last);
  return true;
}

uint8_t kernel_has_returned(uint8_t* returned) {
  *returned = has_returned && result;
  return std::exchange(has_returned, false);
}
}
