#include "ranks.h"

#include <fmt/format.h>

#include <utility>

#include "narrowcast/channel/fabric/fabric.h"
#include "narrowcast/channel/mpi/plugin.h"
#include "narrowcast/channel/threads/threads.h"

namespace narrowcast::python {
namespace {

struct MpiSeat final : Seat {
  MpiSeat(int fortran_handle, const channel::Options& options)
      : world(channel::load_mpi_endpoint(fortran_handle, options), options) {}

  void call(const channel::Program& work) override { work(world.communicator()); }
  void leave(const std::optional<std::string>& failure) override {
    if (!failure) return world.close();
    world.fail(fmt::format("rank {} failed: {}", world.communicator().rank(), *failure));
  }

  channel::ProcessWorld world;
};

}  // namespace

std::shared_ptr<Seat> seat_on_mpi(int fortran_handle, const channel::Options& options, int& rank,
                                  int& size) {
  const auto seat = std::make_shared<MpiSeat>(fortran_handle, options);
  rank = seat->world.communicator().rank();
  size = seat->world.communicator().size();
  return seat;
}

LocalRanks::LocalRanks(int threads, const channel::Options& options) {
  for (int rank = 0; rank < threads; ++rank) seats_.emplace_back(*this, false);
  channel::Options watched = options;
  watched.check_interrupt = [this] { check_interrupt(); };
  run_ = [threads, watched](const channel::Program& program) {
    channel::run_on_threads(threads, program, watched);
  };
}

LocalRanks::LocalRanks(std::string_view topology, const channel::Options& options) {
  channel::Routes routes = channel::load_routes(topology);
  for (int rank = 0; rank < routes.topology.ranks(); ++rank) seats_.emplace_back(*this, true);
  run_ = [routes = std::move(routes), options](const channel::Program& program) {
    channel::run_on_fabric(routes, program, {.channels = options});
  };
}

void LocalRanks::host() try {
  run_([this](channel::Communicator rank) { seats_[rank.rank()].serve(rank); });
} catch (const std::exception& error) {
  for (LocalSeat& seat : seats_) seat.abandon(error.what());
  throw;
}

void LocalRanks::check_interrupt() const {
  if (is_interrupted_) throw channel::PeerFailure("the run was interrupted");
}

void LocalRanks::LocalSeat::call(const channel::Program& work) {
  ranks_.check_interrupt();
  std::unique_lock lock(mutex_);
  if (relays_) {
    work_ = &work;
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return abandoned_ || (communicator_ && !work_); });
  if (abandoned_) throw channel::PeerFailure(*abandoned_);
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  lock.unlock();
  if (!relays_) work(*communicator_);
}

void LocalRanks::LocalSeat::serve(channel::Communicator communicator) {
  std::unique_lock lock(mutex_);
  communicator_ = communicator;
  for (;; work_ = nullptr) {
    changed_.notify_all();
    changed_.wait(lock, [&] { return work_ || has_left_; });
    if (has_left_) break;
    lock.unlock();
    try {
      (*work_)(communicator);
    } catch (const std::exception&) {
      thrown_ = std::current_exception();
    }
    lock.lock();
  }
  if (failure_) throw Error(*failure_);
}

void LocalRanks::LocalSeat::leave(const std::optional<std::string>& failure) {
  const std::lock_guard lock(mutex_);
  has_left_ = true;
  failure_ = failure;
  changed_.notify_all();
}

void LocalRanks::LocalSeat::abandon(const std::string& why) {
  const std::lock_guard lock(mutex_);
  abandoned_ = why;
  changed_.notify_all();
}

}  // namespace narrowcast::python
