#include "narrowcast/flow/engine/scheduler.h"

#include <cxxabi.h>

#include <algorithm>
#include <utility>

#include "narrowcast/flow/engine/stack.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace narrowcast::flow::engine {
namespace {

using boost::context::fiber;

// Thrown where a stage is suspended, to run its destructors. It is no std::exception, so that the
// stage's own handlers let it pass.
struct Stopped {};

}  // namespace

void Scheduler::add(std::string name, bool is_service, std::function<void()> body) {
  processes_.emplace_back(std::move(name), is_service, tasks_.size(), *this);
  tasks_.push_back({.process = &processes_.back(), .body = std::move(body)});
  if (!is_service) ++unfinished_;
}

Scheduler::End Scheduler::run(const Limits& limits) {
  limits_ = limits;
  exceptions_ = reinterpret_cast<Exceptions*>(abi::__cxa_get_globals());
  deadline_ = limits.max_cycles;
  for (Task& task : tasks_) start(task);
  caller_.process = running;
  if (!tasks_.empty()) switch_to(next());
  if (error_) std::rethrow_exception(error_);
  if (is_out_of_time_ || end_ > limits.max_cycles) return End::kOutOfTime;
  return unfinished_ == 0 ? End::kFinished : End::kStuck;
}

void Scheduler::start(Task& task) {
  const auto entry = [this, &task](fiber&& from) {
    arrive(std::move(from), nullptr);
    task.has_started = true;
    if (!is_stopping_) work(task);
    task.state = State::kFinished;
    Task& successor = next();
    leave_for(successor, nullptr);
    return std::move(successor.fiber);
  };
  const StackAllocator stacks(limits_.stack_bytes, task.process->index());
  const boost::context::stack_context stack = stacks.allocate();
  task.stack = static_cast<char*>(stack.sp) - stack.size;
  task.stack_bytes = stack.size;
  task.fiber = fiber(std::allocator_arg, {stack.sp, stack.size, stack}, stacks, entry);
  ready_.push() = &task;
}

void Scheduler::work(Task& task) try {
  Process& process = *task.process;
  task.body();
  process.drain();
  if (process.is_service()) return;
  end_ = std::max(end_, process.now());
  // Services get some time to pass on what they hold.
  const Cycle grace = static_cast<Cycle>(limits_.max_idle_polls);
  if (--unfinished_ != 0) return;
  deadline_ = end_ + grace;
  for (Process& service : processes_) service.note_new_deadline();
} catch (const Stopped&) {
} catch (...) {
  if (!is_stopping_) error_ = std::current_exception();
  is_stopping_ = true;
}

void Scheduler::unwind() {
  is_stopping_ = true;
  caller_.process = running;
  for (Task& task : tasks_) {
    if (task.fiber) switch_to(task);
  }
}

void Scheduler::set_alarm(Cycle time) {
  if (alarms_.size() > 4 * tasks_.size()) {
    alarms_.clear();
    for (const Task& task : tasks_) {
      if (task.alarm != kNever) alarms_.push_back({task.alarm, task.process->index()});
    }
    std::ranges::make_heap(alarms_, std::greater());
  }
  current_->alarm = time;
  alarms_.push_back({time, current_->process->index()});
  std::ranges::push_heap(alarms_, std::greater());
}

void Scheduler::block_until(Cycle time) {
  if (time != kNever) set_alarm(time);
  block();
}

void Scheduler::sleep_until(Cycle time) {
  if (time <= now_) return;
  set_alarm(time);
  suspend(State::kAsleep);
}

void Scheduler::pass_deadline() {
  if (!current_->process->is_service()) is_out_of_time_ = is_stopping_ = true;
  for (;;) block();
}

void Scheduler::stop_if_all_poll() {
  const auto is_stuck = [&](const Task& task) {
    return task.state == State::kFinished ||
           (task.state == State::kBlocked && task.alarm == kNever) ||
           task.process->idle_polls() >= limits_.max_idle_polls;
  };
  if (!std::ranges::all_of(tasks_, is_stuck)) return;
  is_stopping_ = true;
  block();
}

inline Scheduler::Task& Scheduler::next() {
  if (is_stopping_) return caller_;
  if (!ready_.empty()) return *ready_.pop();
  while (!alarms_.empty()) {
    std::ranges::pop_heap(alarms_, std::greater());
    const Alarm alarm = alarms_.back();
    alarms_.pop_back();
    Task& task = tasks_[alarm.task];
    if (task.alarm != alarm.time) continue;
    now_ = std::max(now_, alarm.time);
    task.alarm = kNever;
    task.state = State::kReady;
    return task;
  }
  return caller_;
}

void Scheduler::suspend(State state) {
  current_->state = state;
  Task& successor = next();
  if (&successor != current_) switch_to(successor);
  if (is_stopping_) throw Stopped();
}

// Plain resume() is called and never returns, which puts the processor's prediction of every later
// return out of step. resume_with() comes back by a return.
inline void Scheduler::switch_to(Task& task) {
  const Exceptions own = std::exchange(*exceptions_, {});
  void* fake_stack = nullptr;
  leave_for(task, &fake_stack);
  fiber from = task.has_started ? std::move(task.fiber).resume_with(std::identity())
                                : std::move(task.fiber).resume();
  arrive(std::move(from), fake_stack);
  *exceptions_ = own;
}

inline void Scheduler::leave_for(Task& task, [[maybe_unused]] void** fake_stack) {
  previous_ = std::exchange(current_, &task);
  running = task.process;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(fake_stack, task.stack, task.stack_bytes);
#endif
}

inline void Scheduler::arrive(fiber&& from, [[maybe_unused]] void* fake_stack) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &previous_->stack, &previous_->stack_bytes);
#endif
  previous_->fiber.swap(from);
}

}  // namespace narrowcast::flow::engine
