#include "narrowcast/channel/fabric/rank_port.h"

#include <array>
#include <utility>

namespace narrowcast::channel::fabric {

RankPort::RankPort(const Network& network, Node& node, double clock_mhz)
    : network_(network),
      node_(node),
      hertz_(clock_mhz * 1e6),
      streams_{node.doorbell, node.loopback} {
  for (const auto& [index, link] : node.links) streams_.push_back(link.from_rank);
}

void RankPort::send(core::Packet packet) {
  const int target = std::exchange(packet.peer, node_.rank);
  size_t rest = packet.wire_bytes();
  Token last = {.target = target, .whole = std::make_shared<core::Packet>(std::move(packet))};
  if (target == node_.rank) return flow::Out<Token>(*node_.loopback).write(std::move(last));

  const int link = network_.routes.tables[node_.rank].links[target];
  const flow::Out<Token> out(*node_.links.at(link).from_rank);
  // Without the wait, writes within one iteration of the program's loop would never be held up.
  const auto put = [&](Token token) {
    flow::await_between_uses(streams_, {}, std::array{out.stream()});
    out.write(std::move(token));
  };
  const size_t most = frame_bytes() + sizeof(core::Header);
  for (; rest > most; rest -= most) put({.flits = network_.packet_flits, .target = target});
  last.flits = static_cast<int>(divide_up(kRouteBytes + rest, kFlitBytes));
  put(std::move(last));
}

bool RankPort::poll(core::Packet& packet) {
  bool rang = false;
  if (has_ended_ ? node_.arrived.empty() : !flow::In<bool>(*node_.doorbell).read_nb(rang)) {
    return false;
  }
  packet = std::move(node_.arrived.front());
  node_.arrived.pop_front();
  return true;
}

// It sets no alarm, which would turn every deadlock into a time-out.
core::Endpoint::Wake RankPort::wait(core::Seconds timeout) {
  const core::Seconds start = now();
  flow::await_between_uses(streams_, std::array<flow::AnyStream*, 1>{node_.doorbell}, {});
  return now() - start > timeout ? Wake::kTimeout : Wake::kPacket;
}

size_t RankPort::frame_bytes() const {
  return static_cast<size_t>(network_.packet_flits) * kFlitBytes - kRouteBytes -
         sizeof(core::Header);
}

core::Seconds RankPort::now() const {
  return core::Seconds(static_cast<double>(flow::now()) / hertz_);
}

void RankPort::spend(int64_t cycles) { flow::spend(cycles); }

}  // namespace narrowcast::channel::fabric
