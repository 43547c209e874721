#include "narrowcast/channel/mpi/wire.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "narrowcast/number/error.h"

namespace narrowcast::channel::mpi {
namespace {

using core::Header;
using core::Packet;
using core::Payload;

enum Tag : uint8_t { kPacketTag, kPayloadTag, kLoanTag };

constexpr size_t kMostMessageBytes = 1 << 30;  // MPI counts in an int
constexpr size_t kEagerBytes = 4000;           // Open MPI's limit is 4 KiB with its header and ours
constexpr size_t kMostEagerPartsBytes = 6 * kEagerBytes;
constexpr size_t kMostTextBytes = 16 << 10;

// A packet starts with this, in its payload's headroom. Then comes the payload or, if it is split
// off into messages of its own, its size.
struct Prefix {
  Header header;
  core::Envelope envelope;
};

static_assert(sizeof(Prefix) <= Payload::kHeadroom);

MutableBytes with_prefix(const Payload& payload) {
  return {payload.bytes().data() - sizeof(Prefix), sizeof(Prefix) + payload.bytes().size()};
}

Payload copy_of(Bytes bytes) {
  Payload copy(bytes.size());
  if (!bytes.empty()) std::memcpy(copy.bytes().data(), bytes.data(), bytes.size());
  return copy;
}

size_t size_of(const MPI_Status& status) {
  int count = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &count));
  return count;
}

bool is_last(const Header& header) {
  return header.kind == Header::Kind::kGoodbye || header.kind == Header::Kind::kFailure;
}

uint64_t most_payload_bytes(const Header& header) {
  constexpr uint64_t kMostValueBytes = 1 << 10;  // far above any code with its scale, or exact sum
  return kMostTextBytes + header.values * kMostValueBytes;
}

// A few messages that shared memory takes at once are quicker than one that needs a handshake.
bool goes_in_eager_parts(size_t bytes) {
  return bytes > kEagerBytes && bytes <= kMostEagerPartsBytes;
}

bool fits_one_message(size_t bytes) {
  return bytes <= Wire::kInlineBytes && !goes_in_eager_parts(bytes);
}

template <class Span, class Start>
void in_messages(Span bytes, const Start& start) {
  const size_t most = goes_in_eager_parts(bytes.size()) ? kEagerBytes : kMostMessageBytes;
  for (size_t first = 0; first < bytes.size(); first += most) {
    start(bytes.subspan(first, std::min(most, bytes.size() - first)));
  }
}

}  // namespace

// The analyser cannot follow a request into a container.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

namespace {

MPI_Comm duplicate(MPI_Comm communicator, const Options& options) {
  // MPI cannot take this back, and may write the handle whenever the last rank comes.
  auto* const copy = new MPI_Comm(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Comm_idup(communicator, copy, &request));
  constexpr core::Seconds kBetweenInterrupts{0.1};
  for (core::Seconds left = options.timeout;
       !poll_until([&] { return is_done(request); }, std::min(left, kBetweenInterrupts));) {
    if (options.check_interrupt) options.check_interrupt();
    left -= kBetweenInterrupts;
    if (left.count() > 0) continue;
    int rank = 0;
    check(MPI_Comm_rank(communicator, &rank));
    throw Timeout(fmt::format(
        "rank {} waits for the other ranks to open the world, and timed out after {:g} s", rank,
        options.timeout.count()));
  }
  return *std::unique_ptr<MPI_Comm>(copy);
}

}  // namespace

Wire::Wire(MPI_Comm communicator, const Options& options) : inbox_(kInlineBytes) {
  if (communicator == MPI_COMM_NULL) throw Error("the MPI communicator is null");
  int is_inter = 0;
  check(MPI_Comm_test_inter(communicator, &is_inter));
  if (is_inter != 0) throw Error("channels need an MPI intra-communicator");
  if (!(options.timeout.count() > 0)) throw Error("the timeout must be positive");
  communicator_ = duplicate(communicator, options);
  check(MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_RETURN));
  check(MPI_Comm_rank(communicator_, &rank_));
  check(MPI_Comm_size(communicator_, &size_));
}

void Wire::check_is_open() const {
  if (!is_open()) throw Error("the communicator is closed, or MPI has been finalised");
}

void Wire::start_send(Bytes bytes, int peer, int tag, Payload holds) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, tag, communicator_,
                  &request));
  sends_.push_back({request, std::move(holds)});
}

MPI_Request Wire::start_receive(MutableBytes bytes, int peer, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, tag, communicator_,
                  &request));
  return request;
}

bool Wire::are_done(std::deque<Transfer>& transfers) {
  while (!transfers.empty() && is_done(transfers.front().request)) transfers.pop_front();
  return transfers.empty();
}

void Wire::send(Packet packet) {
  check_is_open();
  if (is_last(packet.header)) {
    has_ended_ = true;
    packet.payload.shrink(std::min(packet.payload.bytes().size(), kMostTextBytes));
  }
  const Bytes bytes = packet.payload.bytes();
  const uint64_t size = bytes.size();
  Prefix prefix = {packet.header, packet.envelope};
  prefix.header.is_split = !fits_one_message(size);
  Payload first = prefix.header.is_split ? copy_of(std::as_bytes(std::span(&size, 1)))
                  : size == 0 || packet.payload.is_shared() ? copy_of(bytes)
                                                            : std::move(packet.payload);
  const MutableBytes message = with_prefix(first);
  std::memcpy(message.data(), &prefix, sizeof prefix);
  start_send(message, packet.peer, kPacketTag, std::move(first));
  if (prefix.header.is_split) {
    in_messages(bytes,
                [&](Bytes part) { start_send(part, packet.peer, kPayloadTag, packet.payload); });
  }
  are_done(sends_);
}

bool Wire::has_packet() {
  check_is_open();
  if (!arrived_) {
    if (listener_ == MPI_REQUEST_NULL) {
      listener_ = start_receive(with_prefix(inbox_), MPI_ANY_SOURCE, kPacketTag);
    }
    MPI_Status status;
    if (!is_done(listener_, &status)) return false;
    accept(status.MPI_SOURCE, size_of(status));
  }
  return are_done(receives_);
}

void Wire::accept(int peer, size_t message_bytes) {
  Prefix prefix;
  std::memcpy(&prefix, with_prefix(inbox_).data(), sizeof prefix);
  uint64_t size = message_bytes - sizeof prefix;
  const bool is_split = prefix.header.is_split;
  const bool is_whole = message_bytes >= sizeof prefix && (!is_split || size == sizeof size);
  if (is_split) std::memcpy(&size, inbox_.bytes().data(), sizeof size);
  if (!is_whole || size > most_payload_bytes(prefix.header)) {
    throw Error(fmt::format("rank {}: a damaged packet came from rank {}", rank_, peer));
  }
  Payload payload;
  if (is_split) {
    payload = Payload(size);
    in_messages(payload.bytes(), [&](MutableBytes part) {
      receives_.push_back({start_receive(part, peer, kPayloadTag), payload});
    });
  } else if (size > kInlineBytes / 2) {
    payload = std::exchange(inbox_, Payload(kInlineBytes));
    payload.shrink(size);
  } else if (size != 0) {
    payload = copy_of(inbox_.bytes().first(size));
  }
  ended_peers_ += is_last(prefix.header);
  has_heard_of_failure_ |= prefix.header.kind == Header::Kind::kFailure;
  arrived_ = {peer, prefix.header, prefix.envelope, std::move(payload)};
}

Packet Wire::take_packet() { return std::exchange(arrived_, std::nullopt).value(); }

size_t Wire::least_bytes() const { return kMostEagerPartsBytes + 1; }

void Wire::lend(int peer, Bytes bytes) {
  borrower_ = peer;
  check(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, kLoanTag,
                  communicator_, &loan_));
}

// MPI cannot take back a transfer that has begun. Were we to throw, it might later read or write
// memory that the caller has freed.
void Wire::end_loan(MPI_Request& request, int peer) const {
  if (poll_until([&] { return is_done(request); }, kGrace, true)) return;
  std::fprintf(stderr,
               "narrowcast: rank %d: rank %d stopped in the middle of a transfer that MPI cannot "
               "take back, so the job ends\n",
               rank_, peer);
  MPI_Abort(communicator_, EXIT_FAILURE);
  std::abort();
}

// A peer that has failed still drains it.
void Wire::recall() { end_loan(loan_, borrower_); }

bool Wire::borrow(int peer, MutableBytes bytes, core::Seconds timeout) {
  MPI_Request request = start_receive(bytes, peer, kLoanTag);
  MPI_Status status;
  if (poll_until([&] { return is_done(request, &status); }, timeout, true)) {
    return size_of(status) == bytes.size();
  }
  check(MPI_Cancel(&request));
  end_loan(request, peer);
  return false;
}

bool Wire::discard_loan() {
  int has_loan = 0;
  MPI_Status status;
  check(MPI_Iprobe(MPI_ANY_SOURCE, kLoanTag, communicator_, &has_loan, &status));
  if (has_loan == 0) return false;
  const Payload scrap(size_of(status));
  receives_.push_back({start_receive(scrap.bytes(), status.MPI_SOURCE, kLoanTag), scrap});
  return true;
}

bool Wire::drain(core::Seconds patience) {
  if (!has_ended_) {
    for (int peer = 0; peer < size_; ++peer) send({peer, {Header::Kind::kGoodbye}});
  }
  return poll_until(
      [&] {
        while (has_packet()) take_packet();
        return !discard_loan() && are_done(receives_) && are_done(sends_) && ended_peers_ == size_;
      },
      patience);
}

std::optional<std::string> Wire::agree(const std::optional<std::string>& text) {
  MPI_Request request = MPI_REQUEST_NULL;
  const auto wait = [&] { poll_until([&] { return is_done(request); }, core::Seconds::max()); };
  int speaker = text ? rank_ : size_;
  check(MPI_Iallreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, communicator_, &request));
  wait();
  if (speaker == size_) return std::nullopt;
  std::string agreed = text.value_or("");
  agreed.resize(kMostTextBytes);
  check(MPI_Ibcast(agreed.data(), kMostTextBytes, MPI_CHAR, speaker, communicator_, &request));
  wait();
  return agreed.substr(0, agreed.find('\0'));
}

void Wire::close() {
  if (!is_open()) return;
  if (listener_ != MPI_REQUEST_NULL) {
    check(MPI_Cancel(&listener_));
    if (!is_done(listener_)) check(MPI_Request_free(&listener_));
  }
  for (Transfer& transfer : sends_) check(MPI_Request_free(&transfer.request));
  for (Transfer& transfer : receives_) check(MPI_Request_free(&transfer.request));
  check(MPI_Comm_free(&communicator_));
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace narrowcast::channel::mpi
