// Where a rank's stage meets its device's kernels.
#pragma once

#include "narrowcast/channel/core/endpoint.h"
#include "narrowcast/channel/fabric/kernels.h"

namespace narrowcast::channel::fabric {

class RankPort final : public core::Endpoint {
 public:
  RankPort(const Network& network, Node& node, double clock_mhz);

  // It may wait for the link, which drains whatever the ranks do.
  void send(core::Packet packet) override;
  bool poll(core::Packet& packet) override;
  Wake wait(core::Seconds timeout) override;
  size_t frame_bytes() const override;
  core::Seconds now() const override;
  void spend(int64_t cycles) override;

  // From the rank's end on, poll() is for outside the design, and finds all that arrived.
  void end() { has_ended_ = true; }
  bool has_ended() const { return has_ended_; }

 private:
  const Network& network_;
  Node& node_;
  double hertz_;
  std::vector<flow::AnyStream*> streams_;  // all that the rank reads or writes
  bool has_ended_ = false;
};

}  // namespace narrowcast::channel::fabric
