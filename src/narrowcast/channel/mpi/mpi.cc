#include "narrowcast/channel/mpi/mpi.h"

#include <utility>

#include "narrowcast/channel/mpi/calls.h"
#include "narrowcast/channel/mpi/wire.h"

namespace narrowcast::channel {
namespace {

using mpi::kGrace;

class MpiEndpoint final : public ProcessEndpoint {
 public:
  MpiEndpoint(MPI_Comm communicator, const Options& options)
      : wire_(std::make_shared<mpi::Wire>(communicator, options)), closing_([wire = wire_] {
          if (!wire->is_open()) return;
          const bool is_quiet = wire->drain(kGrace);
          wire->close();
          // MPI may use its buffers to the very end.
          if (!is_quiet) static_cast<void>(new std::shared_ptr<mpi::Wire>(wire));
        }) {}

  int rank() const override { return wire_->rank(); }
  int size() const override { return wire_->size(); }
  size_t frame_bytes() const override { return mpi::Wire::kInlineBytes; }
  core::Lender* lender() override { return wire_.get(); }

  void send(core::Packet packet) override { wire_->send(std::move(packet)); }

  bool poll(core::Packet& packet) override {
    if (!wire_->has_packet()) return false;
    packet = wire_->take_packet();
    return true;
  }

  Wake wait(core::Seconds timeout) override {
    const bool was_lending = wire_->has_loan();
    const auto has_news = [&] {
      return (was_lending && !wire_->is_lending()) || wire_->has_packet();
    };
    return mpi::poll_until(has_news, timeout, was_lending) ? Wake::kPacket : Wake::kTimeout;
  }

  std::optional<std::string> finish(const std::optional<std::string>& late_failure) override {
    if (!wire_->is_open()) return std::nullopt;
    while (!wire_->drain(kGrace)) {
      if (wire_->has_heard_of_failure()) return std::nullopt;
    }
    // All ranks have had the same last packets, so all or none of them do this.
    auto failure = wire_->has_heard_of_failure() ? std::nullopt : wire_->agree(late_failure);
    wire_->close();
    closing_.run_now();
    return failure;
  }

 private:
  std::shared_ptr<mpi::Wire> wire_;
  mpi::AtFinalize closing_;
};

}  // namespace

std::unique_ptr<ProcessEndpoint> make_mpi_endpoint(MPI_Comm communicator, const Options& options) {
  mpi::start();
  return std::make_unique<MpiEndpoint>(communicator, options);
}

}  // namespace narrowcast::channel
