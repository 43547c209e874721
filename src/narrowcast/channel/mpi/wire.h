// Packets as MPI messages, on a communicator of their own.
#pragma once

#include <mpi.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "narrowcast/channel/communicator.h"
#include "narrowcast/channel/core/endpoint.h"
#include "narrowcast/channel/mpi/calls.h"

namespace narrowcast::channel::mpi {

// How long a rank that has failed stays for its peers, before it leaves them to MPI_Finalize.
inline constexpr core::Seconds kGrace = std::chrono::seconds(2);

class Wire final : public core::Lender {
 public:
  // The most payload that one message has. A longer one follows in messages of its own.
  static constexpr size_t kInlineBytes = 32 << 10;

  // Throws Timeout if another rank does not come.
  Wire(MPI_Comm communicator, const Options& options);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(core::Packet packet);
  bool has_packet();
  core::Packet take_packet();

  size_t least_bytes() const override;
  void lend(int peer, Bytes bytes) override;
  bool has_loan() const { return loan_ != MPI_REQUEST_NULL; }
  bool is_lending() override { return has_loan() && !is_done(loan_); }
  void recall() override;
  bool borrow(int peer, MutableBytes bytes, core::Seconds timeout) override;

  // Says goodbye if the rank has not, and discards packets up to each peer's last. Returns whether
  // all of that was done in time, so that nothing is on its way.
  bool drain(core::Seconds patience);
  bool has_heard_of_failure() const { return has_heard_of_failure_; }
  // All ranks call this together, and get the lowest rank's text.
  std::optional<std::string> agree(const std::optional<std::string>& text);
  // The last call to MPI. Buffers that it may still use are held until this is destroyed.
  void close();
  bool is_open() const { return communicator_ != MPI_COMM_NULL; }

 private:
  struct Transfer {
    MPI_Request request;
    core::Payload holds;
  };

  void check_is_open() const;
  void start_send(Bytes bytes, int peer, int tag, core::Payload holds);
  MPI_Request start_receive(MutableBytes bytes, int peer, int tag);
  void accept(int peer, size_t message_bytes);
  bool discard_loan();
  void end_loan(MPI_Request& request, int peer) const;
  static bool are_done(std::deque<Transfer>& transfers);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::deque<Transfer> sends_;
  std::deque<Transfer> receives_;  // of arrived_'s payload
  MPI_Request listener_ = MPI_REQUEST_NULL;
  MPI_Request loan_ = MPI_REQUEST_NULL;
  int borrower_ = 0;
  core::Payload inbox_;
  std::optional<core::Packet> arrived_;
  int ended_peers_ = 0;
  bool has_ended_ = false;
  bool has_heard_of_failure_ = false;
};

}  // namespace narrowcast::channel::mpi
