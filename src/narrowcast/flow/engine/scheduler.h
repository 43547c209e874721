// Runs the stages as fibers on one thread.
//
// Blocking reads and writes give the same cycles in any order, so a stage runs until it blocks.
// Only a question about a moment (is this empty now? who reached the port first?) needs the others
// to have caught up. The asker sleeps, and the earliest sleeper wakes when nobody else can run.
#pragma once

#include <boost/context/fiber.hpp>
#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "narrowcast/flow/engine/process.h"

namespace narrowcast::flow::engine {

class Scheduler {
 public:
  struct Limits {
    Cycle max_cycles;
    uint64_t max_idle_polls;
    size_t stack_bytes;
  };

  enum class End { kFinished, kStuck, kOutOfTime };

  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { unwind(); }

  void add(std::string name, bool is_service, std::function<void()> body);
  std::deque<Process>& processes() { return processes_; }
  const std::deque<Process>& processes() const { return processes_; }
  bool has_finished(const Process& process) const {
    return tasks_[process.index()].state == State::kFinished;
  }

  // Rethrows a stage's exception. Stages that have not finished stay as they are, until unwind().
  End run(const Limits& limits);
  void unwind();

  // Nothing more happens before this cycle.
  Cycle now() const { return now_; }
  Cycle deadline() const { return deadline_; }
  // When the last stage that is no service finished.
  Cycle end() const { return end_; }

  // These suspend the running stage: until wake(); until that or now() >= time; until the latter.
  void block() { suspend(State::kBlocked); }
  void block_until(Cycle time);
  void sleep_until(Cycle time);

  void wake(size_t index) {
    Task& task = tasks_[index];
    if (task.state != State::kBlocked) return;
    task.state = State::kReady;
    task.alarm = kNever;
    ready_.push() = &task;
  }

  // These may never resume it.
  void pass_deadline();
  void check_polling(uint64_t idle_polls) {
    if (idle_polls >= limits_.max_idle_polls && idle_polls % limits_.max_idle_polls == 0) {
      stop_if_all_poll();
    }
  }

 private:
  enum class State { kReady, kBlocked, kAsleep, kFinished };

  struct Task {
    Process* process = nullptr;
    State state = State::kReady;
    bool has_started = false;
    Cycle alarm = kNever;
    boost::context::fiber fiber;
    std::function<void()> body;
    const void* stack = nullptr;  // as AddressSanitizer knows it
    size_t stack_bytes = 0;
  };

  struct Alarm {
    Cycle time;
    size_t task;

    auto operator<=>(const Alarm&) const = default;
  };

  // The Itanium ABI's record of the exceptions in hand. It is one to a thread, so stages that wait
  // within their handlers would otherwise destroy each other's.
  struct Exceptions {
    void* caught = nullptr;
    unsigned int uncaught = 0;
  };

  void start(Task& task);
  void work(Task& task);
  void set_alarm(Cycle time);
  void stop_if_all_poll();
  Task& next();
  void suspend(State state);
  void switch_to(Task& task);
  void leave_for(Task& task, void** fake_stack);
  void arrive(boost::context::fiber&& from, void* fake_stack);

  std::deque<Process> processes_;
  std::vector<Task> tasks_;
  Task caller_;
  Task* current_ = &caller_;
  Task* previous_ = nullptr;
  Exceptions* exceptions_ = nullptr;
  Ring<Task*> ready_;
  std::vector<Alarm> alarms_;  // a heap, with stale entries

  Limits limits_ = {};
  Cycle now_ = -1;
  Cycle deadline_ = kNever;
  Cycle end_ = 0;
  size_t unfinished_ = 0;  // services aside
  bool is_stopping_ = false;
  bool is_out_of_time_ = false;
  std::exception_ptr error_;
};

}  // namespace narrowcast::flow::engine
