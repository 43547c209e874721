#include "narrowcast/kernels/stencil/across.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "narrowcast/channel/channel.h"
#include "narrowcast/channel/collectives.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels {
namespace {

enum PortOffset { kHaloPort, kGatherPort, kReducePort };

std::span<uint8_t> as_numbers(MutableBytes bytes) {
  return {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()};
}

void copy_bytes(MutableBytes from, MutableBytes to, [[maybe_unused]] Device device) {
#ifdef NARROWCAST_KERNELS_CUDA
  if (device == Device::kCuda) {
    cuda::copy_async(to.data(), from.data(), from.size());
    return cuda::synchronize();
  }
#endif
  std::ranges::copy(from, to.begin());
}

// Some values of an output as bare codes on the host, since they may begin and end within a byte,
// or be on the GPU.
class Codes {
 public:
  Codes(const Output& values, Device device) : device_(device) {
    const int width = values.format().width;
    const uint64_t before = values.first() % 8;
    there_ = values.payload().subspan((values.first() - before) * width / 8,
                                      dense_bytes(before + values.count(), width));
    if (device == Device::kCuda) {
      copy_.resize(there_.size());
      copy_bytes(there_, copy_, device);
    }
    here_ = Output(Format::integer(width, false), before + values.count(),
                   device == Device::kCuda ? MutableBytes(copy_) : there_)
                .rows(before, values.count());
  }

  const Output& here() const { return here_; }
  void write_back() {
    if (device_ == Device::kCuda) copy_bytes(copy_, there_, device_);
  }

 private:
  Device device_;
  MutableBytes there_;
  std::vector<std::byte> copy_;
  Output here_;
};

void send_codes(channel::Communicator world, const Input& values, int peer, int port) {
  const PackedArray realigned = values.first_bit() == 0 ? PackedArray() : PackedArray(values);
  const Bytes bytes = values.first_bit() == 0 ? values.payload() : realigned.payload();
  channel::send(world, std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()),
                peer, port);
}

void receive_codes(channel::Communicator world, const Output& codes, int peer, int port) {
  const uint64_t width = codes.format().width;
  if (codes.first() * width % 8 == 0 && codes.count() * width % 8 == 0) {
    const MutableBytes room = codes.payload().subspan(codes.first() * width / 8);
    return channel::receive(world, as_numbers(room.first(codes.count() * width / 8)), peer, port);
  }
  const Array arrived(codes.format(), codes.shape());
  channel::receive(world, as_numbers(arrived.payload()), peer, port);
  copy_values(arrived.as_input(), codes);
}

}  // namespace

Slab::Slab(channel::Communicator world, uint64_t planes, uint64_t halo, int port)
    : world_(world), planes_(planes), halo_(halo), port_(port) {
  const uint64_t most = std::max<uint64_t>(planes / std::max<uint64_t>(halo, 1), 1);
  if (static_cast<uint64_t>(world.size()) <= most) return;
  throw Error(fmt::format("{} ranks are too many: a first axis of {} has room for {}", world.size(),
                          planes, most));
}

Planes Slab::owned_by(int rank) const {
  const uint64_t each = planes_ / world_.size();
  const uint64_t spare = planes_ % world_.size();
  const auto before = static_cast<uint64_t>(rank);
  return {before * each + std::min(before, spare), each + (before < spare ? 1 : 0)};
}

Planes Slab::held() const {
  const Planes own = owned();
  const uint64_t first = own.first - std::min(own.first, halo_);
  return {first, std::min(own.end() + halo_, planes_) - first};
}

void Slab::check(const Input& field, uint64_t radius) const {
  if (halo_ != radius) {
    throw Error(fmt::format("the slab's halo is {}, but must be {}", halo_, radius));
  }
  if (field.shape().rank() != 0 && field.shape()[0] == held().count) return;
  throw Error(fmt::format("the shape is {}, but rank {} holds {} planes", to_string(field.shape()),
                          world_.rank(), held().count))
      .in_field(field.name());
}

void Slab::exchange(std::span<const Output> fields, Device device) const {
  const int rank = world_.rank();
  const int port = port_ + kHaloPort;
  const Planes own = owned_within();
  for (const Output& field : fields) {
    check(field.as_input(), halo_);
    const auto send = [&](int peer) {
      const Codes edge(field.rows(peer < rank ? own.first : own.end() - halo_, halo_), device);
      send_codes(world_, edge.here().as_input(), peer, port);
    };
    const auto receive = [&](int peer) {
      Codes halo(field.rows(peer < rank ? 0 : own.end(), halo_), device);
      receive_codes(world_, halo.here(), peer, port);
      halo.write_back();
    };
    // Ranks meet in pairs, and the lower speaks first, so that no size of plane can deadlock.
    const int side = rank % 2 == 0 ? 1 : -1;
    for (const int peer : {rank + side, rank - side}) {
      if (peer < 0 || peer >= world_.size()) continue;
      if (peer > rank) send(peer);
      receive(peer);
      if (peer < rank) send(peer);
    }
  }
}

void Slab::gather(const Input& field, const Output& whole) const {
  check(field, halo_);
  const Input own = field.rows(owned_within().first, owned().count);
  if (world_.rank() != 0) return send_codes(world_, own, 0, port_ + kGatherPort);
  if (whole.format() != field.format()) throw Error("the whole array must have its slabs' type");
  copy_values(own, whole.rows(0, owned().count), Overflow::kNative);
  for (int peer = 1; peer < world_.size(); ++peer) {
    const Codes room(whole.rows(owned_by(peer).first, owned_by(peer).count), Device::kCpu);
    receive_codes(world_, room.here(), peer, port_ + kGatherPort);
  }
}

double Slab::least(double value) const {
  const std::span one(&value, 1);
  channel::all_reduce(world_, one, one, channel::Reduction::kMin, port_ + kReducePort);
  return value;
}

Stats Slab::total(Stats stats) const {
  std::array work = {stats.points, stats.flops, stats.least_bytes};
  channel::all_reduce(world_, work, work, channel::Reduction::kSum, port_ + kReducePort);
  stats.points = work[0];
  stats.flops = work[1];
  stats.least_bytes = work[2];
  stats.seconds = -least(-stats.seconds);
  stats.copy_seconds = -least(-stats.copy_seconds);
  return stats;
}

Stats Slab::own_share(Stats stats) const {
  if (held().count == 0) return stats;
  for (double* work : {&stats.points, &stats.flops, &stats.least_bytes}) {
    *work = *work / static_cast<double>(held().count) * static_cast<double>(owned().count);
  }
  return stats;
}

void Slab::place(Error& error, const Input& field) const {
  if (held().count != 0) error.shift(field.count() / held().count * held().first, 0);
}

}  // namespace narrowcast::kernels
