#include "narrowcast/flow/engine/process.h"

#include <fmt/format.h>

#include <tuple>

#include "narrowcast/flow/engine/scheduler.h"
#include "narrowcast/number/error.h"
#include "narrowcast/pack/interrupt.h"

namespace narrowcast::flow::engine {
namespace {

// Which use of this end it is within `iteration`, from 0. An end serves one a cycle.
Cycle next_use(const Fifo::Uses& uses, uint64_t iteration) {
  return uses.iteration == iteration ? uses.repeats + 1 : 0;
}

[[noreturn]] void refuse_loop(LoopSite site, Cycle interval, Cycle latency) {
  throw Error(fmt::format("{}:{}: a loop's interval and latency must be at least 1, not {} and {}",
                          site.file, site.line, interval, latency));
}

}  // namespace

constinit thread_local Process* running = nullptr;

void refuse_outside_stage() {
  throw Error("streams, loops and ports work only within a stage of a running Design");
}

Process::Process(std::string name, bool is_service, size_t index, Scheduler& scheduler)
    : scheduler_(scheduler), index_(index), name_(std::move(name)), is_service_(is_service) {}

void Process::attach(Fifo& fifo, Process*& end, const char* verb) {
  if (!fifo.written_at) {
    throw Error(fmt::format("stream {} is not of the design that runs {}", fifo.name, name_));
  }
  if (end != nullptr) {
    throw Error(
        fmt::format("stream {} is {} by both {} and {}", fifo.name, verb, end->name_, name_));
  }
  end = this;
}

[[gnu::noinline]] void Process::pass_checkpoint() {
  constexpr Cycle kCyclesBetween = 1024;
  if (now() > scheduler_.deadline()) scheduler_.pass_deadline();
  check_interrupt();
  checkpoint_ = now() + std::min(kCyclesBetween, scheduler_.deadline() - now());
}

void Process::begin_slowly(LoopSite site, Cycle interval, Cycle latency) {
  if (nesting_ != 0) {
    ++nesting_;
    return;
  }
  if (interval < 1 || latency < 1) refuse_loop(site, interval, latency);
  if (site != site_) {
    drain();
    site_ = site;
  }
  retire_writes(schedule_);
  if (now() > checkpoint_) pass_checkpoint();
  if (idle_polls_ != 0) scheduler_.check_polling(idle_polls_);
  open_iteration(interval, latency);
}

void Process::end_iteration() {
  if (--nesting_ != 0) return;
  free_slots();
  tally_.conflicts += needed_ - interval_;
  if (failed_poll_ != nullptr && !has_moved_) [[unlikely]] {
    return count_idle_poll();
  }
  drained_at_ = std::max(drained_at_, schedule_ + latency_);
  idle_polls_ = 0;
  schedule_ += needed_;
  seal_writes();
}

// An iteration that only found a stream empty or full was a wait.
void Process::count_idle_poll() {
  ++idle_polls_;
  lose(poll_kind_, *failed_poll_, needed_);
}

void Process::drain() {
  if (site_.file == nullptr || nesting_ != 0) return;
  retire_writes(kNever);
  if (drained_at_ > schedule_) {
    note({Lost::kDraining, nullptr, now(), drained_at_ - schedule_});
    tally_.draining += drained_at_ - schedule_;
    schedule_ = drained_at_;
  }
  site_ = {};
}

void Process::count_work(double amount) {
  tally_.work += amount;
  if (nesting_ == 0) return;
  work_ += amount;
  has_moved_ = true;
  tally_.most_work = std::max(tally_.most_work, work_);
}

template <class Operation>
void Process::alone(const Operation& operation) {
  begin_iteration({__FILE__, __LINE__}, 1, 1);
  operation();
  end_iteration();
  drain();
}

[[gnu::noinline]] void Process::read_slowly(Fifo& fifo) {
  if (nesting_ == 0) return alone([&] { read(fifo); });
  become_reader(fifo);
  seal_writes();
  const Cycle use = next_use(fifo.reads, iteration());
  if (use != 0) {
    free_slots();
    need_interval(use + 1);
    latency_ = std::max(latency_, use + 1);
  }
  if (!fifo.has_token_yet()) await_token(fifo);
  pop(fifo, use);
}

inline void Process::await_token(Fifo& fifo) {
  Fifo* const wanted = &fifo;
  wants_.tokens = {&wanted, 1};
  do {
    fifo.reader_waits = true;
    scheduler_.block();
  } while (!fifo.has_token_yet());
  wants_.tokens = {};
}

[[gnu::always_inline]] inline void Process::free_slots() {
  for (Fifo* fifo = std::exchange(popped_, nullptr); fifo != nullptr; fifo = fifo->next_popped) {
    fifo->free_slot(now() + fifo->reads.repeats);
    if (fifo->writer_waits) fifo->writer->notice_slot(*fifo);
  }
}

[[gnu::noinline]] void Process::notice_slot(Fifo& fifo) {
  fifo.writer_waits = false;
  if (!wants_.slots.empty()) scheduler_.wake(index_);
  deliver();
}

void Process::write(Fifo& fifo) {
  if (nesting_ == 0 || fifo.writer != this || fifo.writes.iteration == iteration()) [[unlikely]] {
    return write_slowly(fifo);
  }
  push(fifo, 0);
  free_slots();
}

[[gnu::noinline]] void Process::write_slowly(Fifo& fifo) {
  if (nesting_ == 0) return alone([&] { write(fifo); });
  become_writer(fifo);
  free_slots();
  const Cycle use = next_use(fifo.writes, iteration());
  if (use != 0) {
    seal_writes();
    need_interval(use + 1);
    drained_at_ = std::max(drained_at_, schedule_ + latency_ + use);
  }
  push(fifo, use);
}

[[gnu::always_inline]] inline void Process::push(Fifo& fifo, Cycle use) {
  fifo.writes = {iteration(), use};
  ++fifo.pushed;
  has_moved_ = true;
  writes_.push() = {&fifo, schedule_ + latency_ - 1 + use, slip_, nullptr, false};
}

[[gnu::always_inline]] inline void Process::seal_writes() {
  const uint64_t first = sealed_;
  if (first == writes_.tail()) return;
  Write& last = writes_.back();
  last.ends_group = true;
  sealed_ = writes_.tail();
  if (delivered_ != first) return;  // jammed
  if (first + 1 != sealed_) return deliver();
  if (!find_slot(last)) return;
  land(last);
  // The front need not pass a write that cannot hold it up.
  if (writes_.head() == first && back_slip_ <= slip_) writes_.pop();
}

// Holds the end of the pipeline back until this write's stream has room, if that is known yet.
[[gnu::always_inline]] inline bool Process::find_slot(const Write& write) {
  Fifo& fifo = *write.fifo;
  if (!fifo.has_slot_yet(fifo.written)) {
    fifo.writer_waits = true;
    jam_ = &fifo;
    return false;
  }
  back_slip_ = std::max(back_slip_, write.slip);
  const Cycle slip = fifo.slot_time(fifo.written) - write.schedule;
  if (slip > back_slip_) {
    back_slip_ = slip;
    slipped_by_ = &fifo;
  }
  return true;
}

[[gnu::always_inline]] inline void Process::land(Write& write) {
  ++delivered_;
  write.slip = back_slip_;
  write.slipped_by = slipped_by_;
  Fifo& fifo = *write.fifo;
  fifo.written_at[fifo.written++ & fifo.mask] = write.schedule + write.slip;
  if (fifo.reader_waits) {
    fifo.reader_waits = false;
    scheduler_.wake(fifo.reader->index_);
  }
}

// Readers call this too, so a pipeline empties while its stage is suspended.
void Process::deliver() {
  while (delivered_ != sealed_) {
    uint64_t end = delivered_;
    do {
      if (!find_slot(writes_[end])) return;
    } while (!writes_[end++].ends_group);
    while (delivered_ != end) land(writes_[delivered_]);
    if (std::exchange(awaits_delivery_, false)) scheduler_.wake(index_);
  }
}

[[gnu::always_inline]] inline void Process::retire_writes(Cycle schedule) {
  while (!retire_delivered(schedule)) {
    if (writes_.head() == delivered_) {
      awaits_delivery_ = true;
      scheduler_.block();
    } else {
      lose(Lost::kBlocked, *writes_.front().slipped_by, writes_.front().slip - slip_);
    }
  }
}

bool Process::can_read(Fifo& fifo) {
  become_reader(fifo);
  drain();
  seal_writes();
  const Cycle when = now() + (nesting_ == 0 ? 0 : next_use(fifo.reads, iteration()));
  if (!fifo.has_token_yet()) scheduler_.sleep_until(when - fifo.options.latency);
  if (fifo.has_token_yet() && fifo.token_time() <= when) return true;
  fail_poll(fifo, Lost::kStarved);
  return false;
}

// Tokens that are still in the pipeline count as in the FIFO, so that a write cannot stall.
bool Process::can_write(Fifo& fifo) {
  become_writer(fifo);
  drain();
  if (!fifo.has_slot_yet(fifo.pushed)) take_turn();
  if (fifo.has_slot_yet(fifo.pushed) && fifo.slot_time(fifo.pushed) <= now()) return true;
  fail_poll(fifo, Lost::kBlocked);
  return false;
}

void Process::fail_poll(Fifo& fifo, Lost kind) {
  if (nesting_ == 0) return alone([&] { fail_poll(fifo, kind); });
  failed_poll_ = &fifo;
  poll_kind_ = kind;
}

void Process::settle() {
  drain();
  free_slots();
  seal_writes();
}

void Process::await(Wants wants, Cycle deadline) {
  settle();
  for (Fifo* fifo : wants.tokens) become_reader(*fifo);
  for (Fifo* fifo : wants.slots) become_writer(*fifo);
  for (;;) {
    Cycle first = deadline;
    Fifo* cause = nullptr;
    Lost kind = Lost::kStarved;
    bool is_all_known = true;
    const auto consider = [&](Fifo* fifo, Lost as, Cycle time) {
      if (time < first) std::tie(first, cause, kind) = std::tuple(time, fifo, as);
    };
    for (Fifo* fifo : wants.tokens) {
      if (fifo->has_token_yet()) {
        consider(fifo, Lost::kStarved, fifo->token_time());
      } else {
        fifo->reader_waits = true;
        is_all_known = false;
      }
    }
    for (Fifo* fifo : wants.slots) {
      if (fifo->has_slot_yet(fifo->pushed)) {
        consider(fifo, Lost::kBlocked, fifo->slot_time(fifo->pushed));
      } else {
        fifo->writer_waits = true;
        is_all_known = false;
      }
    }
    if (first <= now()) return;
    if (first != kNever && (is_all_known || first <= scheduler_.now())) {
      static const std::string kTimer = "a timer";
      return cause ? lose(kind, *cause, first - now()) : wait_for_port(first, kind, kTimer);
    }
    wants_ = wants;
    scheduler_.block_until(first);
    wants_ = {};
  }
}

void Process::await_between_uses(std::span<Fifo* const> used, Wants wants) {
  const Cycle start = now();
  await(wants, kNever);
  const auto catch_up = [waited = now() - start](Fifo::Uses& uses) {
    uses.repeats -= waited;
    if (uses.repeats < 0) uses = {};
  };
  for (Fifo* fifo : used) {
    if (fifo->reader == this) catch_up(fifo->reads);
    if (fifo->writer == this) catch_up(fifo->writes);
  }
}

void Process::spend(Cycle cycles) {
  if (cycles < 0) throw Error(fmt::format("{} cannot spend {} cycles", name_, cycles));
  drain();
  if (nesting_ == 0) {
    schedule_ += cycles;
    idle_polls_ = 0;
    if (now() > checkpoint_) pass_checkpoint();
  } else {
    needed_ += cycles;
    interval_ += cycles;
    latency_ += cycles;
    has_moved_ = true;
  }
}

void Process::wait_for_port(Cycle until, Lost kind, const std::string& port) {
  drain();
  has_moved_ = true;
  const Cycle cycles = until - now();
  if (cycles <= 0) return;
  seal_writes();  // they are from before the wait, and others may look for them during it
  auto& waits = tally_.port_waits;
  auto total = std::ranges::find_if(
      waits, [&](const Pause& wait) { return wait.cause == &port && wait.kind == kind; });
  if (total == waits.end()) total = waits.insert(total, {kind, &port, 0, 0});
  total->cycles += cycles;
  (kind == Lost::kStarved ? tally_.starved : tally_.blocked) += cycles;
  note({kind, &port, now(), cycles});
  slip_ += cycles;
}

void Process::take_turn() {
  drain();
  scheduler_.sleep_until(now());
}

[[gnu::noinline]] void Process::note(const Pause& pause) {
  if (!tally_.pauses) return;
  if (!tally_.pauses->empty()) {
    Pause& last = tally_.pauses->back();
    if (last.cause == pause.cause && last.kind == pause.kind &&
        last.start + last.cycles == pause.start) {
      last.cycles += pause.cycles;
      return;
    }
  }
  tally_.pauses->push_back(pause);
}

}  // namespace narrowcast::flow::engine
