// Ending a long call early, as Ctrl-C does in Python.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>

namespace narrowcast {

// While it lives, this thread's long calls run `check` about ten times a second, on this thread.
// If that throws, the call and the threads that help it stop, and the call throws the same. What
// it was writing into is then partly written.
class InterruptWatch {
 public:
  explicit InterruptWatch(std::function<void()> check);
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

  // The rest is for code that hands its work to other threads.
  static InterruptWatch* current();
  // This thread now stops with `watch`, or with none, but never runs its check.
  static void follow(InterruptWatch* watch);
  // Runs the check if this is the watch's own thread, and it is due or `is_urgent`.
  void poll(bool is_urgent = false) noexcept;
  void throw_if_stopped() const;

 private:
  std::function<void()> check_;
  InterruptWatch* outer_;
  const void* thread_;
  int64_t next_check_ms_ = 0;
  std::exception_ptr reason_;
  std::atomic<bool> is_stopped_ = false;
};

// For long loops; it takes a few nanoseconds. `is_urgent` is for when a signal is known to be
// there.
void check_interrupt(bool is_urgent = false);

// For a loop over values: checks only if [first, first + count) passes a multiple of 2^20.
inline void check_interrupt_within(uint64_t first, uint64_t count) {
  if ((first ^ (first + count)) >> 20 != 0) check_interrupt();
}

}  // namespace narrowcast
