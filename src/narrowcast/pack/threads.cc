#include "narrowcast/pack/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/spin.h"

namespace narrowcast {
namespace {

// One call of parallel_for, on its caller's stack.
class Batch {
 public:
  Batch(size_t tasks, const std::function<void(size_t)>& task) : task_(task), tasks_(tasks) {}

  void work() {
    for (size_t index = next_++; index < tasks_; index = next_++) {
      try {
        check_interrupt();
        task_(index);
      } catch (...) {
        next_ = tasks_;
        const std::lock_guard lock(error_mutex_);
        if (error_ && error_index_ < index) return;
        error_ = std::current_exception();
        error_index_ = index;
      }
    }
  }

  void rethrow() const {
    if (watch != nullptr) watch->throw_if_stopped();
    if (error_) std::rethrow_exception(error_);
  }

  InterruptWatch* const watch = InterruptWatch::current();  // the caller's
  // Changed only under the pool's mutex.
  int vacancies = 0;
  std::atomic<int> helpers = 0;

 private:
  const std::function<void(size_t)>& task_;
  size_t tasks_;
  std::atomic<size_t> next_ = 0;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  size_t error_index_ = 0;
};

// The caller always works on its own batch, so a call finishes even if no worker is free.
class Pool {
 public:
  void run(Batch& batch, int helpers) {
    std::unique_lock lock(mutex_, std::defer_lock);
    acquire(lock);
    for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
    batch.vacancies = helpers;
    open_.push_back(&batch);
    vacancies_ += helpers;
    const int to_wake = std::min(helpers, vacancies_ - polling_);
    lock.unlock();
    for (int i = 0; i < to_wake; ++i) has_work_.notify_one();
    batch.work();

    acquire(lock);
    std::erase(open_, &batch);
    vacancies_ -= batch.vacancies;
    lock.unlock();
    const auto is_alone = [&] { return batch.helpers == 0; };
    if (spin_until(is_alone, kPatience)) return;
    lock.lock();
    if (batch.watch == nullptr) return helper_left_.wait(lock, is_alone);
    while (!helper_left_.wait_for(lock, kBetweenPolls, is_alone)) {
      lock.unlock();
      batch.watch->poll();
      lock.lock();
    }
  }

 private:
  // Sleeping and waking take tens of microseconds, as long as a whole call on a million values.
  static constexpr std::chrono::microseconds kPatience{200};
  static constexpr std::chrono::milliseconds kBetweenPolls{50};

  static void acquire(std::unique_lock<std::mutex>& lock) {
    if (!spin_until([&] { return lock.try_lock(); }, kPatience)) lock.lock();
  }

  void await_vacancy(std::unique_lock<std::mutex>& lock) {
    const auto is_wanted = [this] { return vacancies_ > 0; };
    if (is_wanted()) return;
    ++polling_;
    lock.unlock();
    const bool has_lock = spin_until([&] { return is_wanted() && lock.try_lock(); }, kPatience);
    if (!has_lock) lock.lock();
    --polling_;
    has_work_.wait(lock, is_wanted);
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      await_vacancy(lock);
      Batch& batch = *open_.front();
      --vacancies_;
      if (--batch.vacancies == 0) open_.erase(open_.begin());
      ++batch.helpers;
      lock.unlock();
      InterruptWatch::follow(batch.watch);
      batch.work();
      acquire(lock);
      if (--batch.helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable helper_left_;
  std::vector<Batch*> open_;
  std::atomic<int> vacancies_ = 0;  // of all open batches
  int polling_ = 0;                 // workers that will see a vacancy without being woken
  int workers_ = 0;
};

// Never destroyed, since its workers outlive main. A forked child has none of them, and starts
// anew.
Pool& pool() {
  alignas(Pool) static std::byte storage[sizeof(Pool)];
  static Pool* const instance = [] {
    pthread_atfork(nullptr, nullptr, [] { new (storage) Pool; });
    return new (storage) Pool;
  }();
  return *instance;
}

}  // namespace

int available_threads() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(size_t tasks, int threads, const std::function<void(size_t)>& task) {
  constexpr size_t kMostThreads = 1024;
  const size_t wanted = tasks <= 1 ? 1 : threads > 0 ? threads : available_threads();
  const int helpers = static_cast<int>(std::min({wanted, tasks, kMostThreads})) - 1;
  if (helpers <= 0) {
    for (size_t index = 0; index < tasks; ++index) {
      if (index != 0) check_interrupt();
      task(index);
    }
    return;
  }
  Batch batch(tasks, task);
  pool().run(batch, helpers);
  batch.rethrow();
}

}  // namespace narrowcast
