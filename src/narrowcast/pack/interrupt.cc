#include "narrowcast/pack/interrupt.h"

#include <ctime>
#include <utility>

namespace narrowcast {
namespace {

constexpr int64_t kIntervalMs = 100;

// Its address also tells the threads apart.
thread_local InterruptWatch* watch_of_thread = nullptr;

int64_t coarse_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

}  // namespace

InterruptWatch::InterruptWatch(std::function<void()> check)
    : check_(std::move(check)),
      outer_(std::exchange(watch_of_thread, this)),
      thread_(static_cast<const void*>(&watch_of_thread)),
      next_check_ms_(coarse_ms() + kIntervalMs) {}

InterruptWatch::~InterruptWatch() { watch_of_thread = outer_; }

InterruptWatch* InterruptWatch::current() { return watch_of_thread; }

void InterruptWatch::follow(InterruptWatch* watch) { watch_of_thread = watch; }

void InterruptWatch::poll(bool is_urgent) noexcept try {
  if (thread_ != static_cast<const void*>(&watch_of_thread) || is_stopped_) return;
  const int64_t now = coarse_ms();
  if (now < next_check_ms_ && !is_urgent) return;
  next_check_ms_ = now + kIntervalMs;
  check_();
} catch (...) {
  reason_ = std::current_exception();
  is_stopped_ = true;
}

void InterruptWatch::throw_if_stopped() const {
  if (is_stopped_) std::rethrow_exception(reason_);
}

void check_interrupt(bool is_urgent) {
  InterruptWatch* const watch = watch_of_thread;
  if (watch == nullptr) return;
  watch->poll(is_urgent);
  watch->throw_if_stopped();
}

}  // namespace narrowcast
