// A grid across ranks: each has a slab along x, with copies of its neighbours' nearest planes.
#pragma once

#include <span>

#include "narrowcast/channel/communicator.h"
#include "narrowcast/kernels/run.h"
#include "narrowcast/kernels/stencil/stencil.h"

namespace narrowcast::kernels {

// All ranks make the calls that communicate together. Those use the ports from `port` to
// `port` + 2.
class Slab {
 public:
  static constexpr int kDefaultPort = channel::kPorts - 16;

  // This rank's share of `planes`. Throws Error unless each rank gets one, and `halo` at least.
  Slab(channel::Communicator world, uint64_t planes, uint64_t halo, int port = kDefaultPort);

  channel::Communicator world() const { return world_; }
  uint64_t halo() const { return halo_; }
  // Of the whole grid: the planes whose results are this rank's, and those that its arrays have.
  Planes owned() const { return owned_by(world_.rank()); }
  Planes held() const;
  // The owned planes, counted from the first held one.
  Planes owned_within() const { return {owned().first - held().first, owned().count}; }

  // Throws Error unless `field` has the held planes as its first axis, and the halo is `radius`.
  void check(const Input& field, uint64_t radius) const;

  // Fills each field's halo from the neighbours, bit for bit at its stored width.
  void exchange(std::span<const Output> fields, Device device = Device::kCpu) const;
  // Brings each rank's own planes into `whole`, which only rank 0 needs. Both are on the host.
  void gather(const Input& field, const Output& whole) const;

  // The least of all ranks' values.
  double least(double value) const;
  // All ranks' work, in the time of the slowest. The report stays this rank's.
  Stats total(Stats stats) const;
  // The work of a sweep over the held planes, without that in the halo.
  Stats own_share(Stats stats) const;
  // Makes an index within the held planes of `field` one within the whole grid.
  void place(Error& error, const Input& field) const;

 private:
  Planes owned_by(int rank) const;

  channel::Communicator world_;
  uint64_t planes_;
  uint64_t halo_;
  int port_;
};

}  // namespace narrowcast::kernels
