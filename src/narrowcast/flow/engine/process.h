// The timing of a stage. Each has its own clock, and runs ahead until it needs another's tokens.
//
// A stage's cycle is `schedule + slip`: where it would be if nothing had ever held it up, and what
// it has lost. An iteration's reads happen together, at its start. Its writes happen together, at
// the end of the pipeline, which has a slip of its own. That slip reaches the front only when an
// iteration is due to start that the late write's schedule does not precede, so a pipeline fills
// while it is blocked and empties while it is starved.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "narrowcast/flow/engine/fifo.h"
#include "narrowcast/flow/engine/ring.h"

namespace narrowcast::flow::engine {

class Scheduler;
class Process;

extern constinit thread_local Process* running;

[[noreturn]] void refuse_outside_stage();

inline Process& this_process() {
  if (running == nullptr) [[unlikely]] {
    refuse_outside_stage();
  }
  return *running;
}

struct LoopSite {
  const char* file = nullptr;
  int line = 0;

  bool operator==(const LoopSite&) const = default;
};

enum class Lost : uint8_t { kStarved, kBlocked, kDraining };

struct Pause {
  Lost kind;
  const std::string* cause;  // the name of a stream or a port, or null
  Cycle start;
  Cycle cycles;
};

struct Tally {
  uint64_t iterations = 0;
  Cycle conflicts = 0;
  Cycle draining = 0;
  Cycle starved = 0;
  Cycle blocked = 0;
  double work = 0;
  double most_work = 0;  // of one iteration
  uint64_t on_chip_bytes = 0;
  uint64_t most_on_chip_bytes = 0;
  std::vector<Pause> port_waits;               // a total for each port and kind
  std::unique_ptr<std::vector<Pause>> pauses;  // only for a trace
};

class Process {
 public:
  // What a stage that is not running waits for.
  struct Wants {
    std::span<Fifo* const> tokens;
    std::span<Fifo* const> slots;
  };

  Process(std::string name, bool is_service, size_t index, Scheduler& scheduler);

  const std::string& name() const { return name_; }
  bool is_service() const { return is_service_; }
  size_t index() const { return index_; }
  Cycle now() const { return schedule_ + slip_; }
  Tally& tally() { return tally_; }
  const Tally& tally() const { return tally_; }

  // A loop within an iteration is unrolled, and so is part of it.
  void begin_iteration(LoopSite site, Cycle interval, Cycle latency);
  // Never suspends or throws.
  void end_iteration();
  // Lets the last loop's pipeline run empty.
  void drain();

  bool is_in_iteration() const { return nesting_ != 0; }
  uint64_t iteration() const { return tally_.iterations; }
  void need_interval(Cycle cycles) { needed_ = std::max(needed_, cycles); }
  void count_work(double amount);

  void become_reader(Fifo& fifo) {
    if (fifo.reader != this) attach(fifo, fifo.reader, "read");
  }
  void become_writer(Fifo& fifo) {
    if (fifo.writer != this) attach(fifo, fifo.writer, "written");
  }

  // Outside a loop, each of these takes a cycle.
  void read(Fifo& fifo);
  void write(Fifo& fifo);
  bool can_read(Fifo& fifo);
  bool can_write(Fifo& fifo);

  void await(Wants wants, Cycle deadline);
  void await_between_uses(std::span<Fifo* const> used, Wants wants);
  void spend(Cycle cycles);
  void wait_for_port(Cycle until, Lost kind, const std::string& port);
  // Returns once nothing else can happen before now().
  void take_turn();

  void note_new_deadline() { checkpoint_ = -1; }

  Wants wants() const { return wants_; }
  // The full stream that holds up the pipeline, if one does.
  const Fifo* jam() const { return delivered_ == sealed_ ? nullptr : jam_; }
  uint64_t idle_polls() const { return idle_polls_; }

 private:
  struct Write {
    Fifo* fifo;
    Cycle schedule;
    Cycle slip;
    Fifo* slipped_by;
    bool ends_group;
  };

  void attach(Fifo& fifo, Process*& end, const char* verb);
  template <class Operation>
  void alone(const Operation& operation);
  void settle();
  void pass_checkpoint();
  void fail_poll(Fifo& fifo, Lost kind);

  void begin_slowly(LoopSite site, Cycle interval, Cycle latency);
  void open_iteration(Cycle interval, Cycle latency);

  void read_slowly(Fifo& fifo);
  void await_token(Fifo& fifo);
  void pop(Fifo& fifo, Cycle use);
  void free_slots();

  void write_slowly(Fifo& fifo);
  void push(Fifo& fifo, Cycle use);
  void seal_writes();
  void notice_slot(Fifo& fifo);
  void deliver();
  bool find_slot(const Write& write);
  void land(Write& write);
  bool retire_delivered(Cycle schedule);
  void retire_writes(Cycle schedule);

  void lose(Lost kind, Fifo& cause, Cycle cycles);
  void note(const Pause& pause);
  void count_idle_poll();

  Cycle schedule_ = 0;
  Cycle slip_ = 0;

  // The current or last iteration.
  LoopSite site_;
  int nesting_ = 0;
  Cycle interval_ = 0;
  Cycle needed_ = 0;
  Cycle latency_ = 0;
  Cycle drained_at_ = 0;
  double work_ = 0;
  bool has_moved_ = false;
  Lost poll_kind_ = Lost::kStarved;
  Fifo* failed_poll_ = nullptr;
  Fifo* popped_ = nullptr;
  uint64_t idle_polls_ = 0;  // iterations in a row

  // Writes that the front has not passed. Those before `sealed_` are in whole groups, and those
  // before `delivered_` are in their FIFOs.
  Ring<Write> writes_;
  uint64_t delivered_ = 0;
  uint64_t sealed_ = 0;
  Cycle back_slip_ = 0;
  Fifo* slipped_by_ = nullptr;
  Fifo* jam_ = nullptr;
  bool awaits_delivery_ = false;

  Wants wants_;
  Cycle checkpoint_ = -1;  // past this cycle it looks for the deadline and for an interrupt
  Scheduler& scheduler_;
  size_t index_;
  Tally tally_;
  std::string name_;
  bool is_service_;
};

// Each operation does its common case in line, and leaves the rest to a call.
inline void Process::begin_iteration(LoopSite site, Cycle interval, Cycle latency) {
  if (nesting_ != 0 || site != site_ || interval < 1 || latency < 1 || idle_polls_ != 0 ||
      !retire_delivered(schedule_) || now() > checkpoint_) [[unlikely]] {
    return begin_slowly(site, interval, latency);
  }
  open_iteration(interval, latency);
}

inline void Process::open_iteration(Cycle interval, Cycle latency) {
  nesting_ = 1;
  ++tally_.iterations;
  needed_ = interval_ = interval;
  latency_ = latency;
  work_ = 0;
  has_moved_ = false;
  failed_poll_ = nullptr;
}

// Passes the writes that are due by `schedule`, as far as that takes no waiting and loses no time.
inline bool Process::retire_delivered(Cycle schedule) {
  for (; !writes_.empty() && writes_.front().schedule <= schedule; writes_.pop()) {
    if (writes_.head() == delivered_ || writes_.front().slip > slip_) return false;
  }
  return true;
}

inline void Process::read(Fifo& fifo) {
  if (nesting_ == 0 || fifo.reader != this || sealed_ != writes_.tail() ||
      fifo.reads.iteration == iteration() || !fifo.has_token_yet()) [[unlikely]] {
    return read_slowly(fifo);
  }
  pop(fifo, 0);
}

inline void Process::pop(Fifo& fifo, Cycle use) {
  const Cycle late = fifo.token_time() - use - now();
  if (late > 0) lose(Lost::kStarved, fifo, late);
  fifo.reads = {iteration(), use};
  ++fifo.popped;
  fifo.next_popped = std::exchange(popped_, &fifo);
  has_moved_ = true;
}

inline void Process::lose(Lost kind, Fifo& cause, Cycle cycles) {
  (kind == Lost::kStarved ? cause.starved : cause.blocked) += cycles;
  if (cause.popped == 0) cause.starved_at_first = cause.starved;
  (kind == Lost::kStarved ? tally_.starved : tally_.blocked) += cycles;
  slip_ += cycles;
  if (tally_.pauses) [[unlikely]] {
    note({kind, &cause.name, now() - cycles, cycles});
  }
}

}  // namespace narrowcast::flow::engine
