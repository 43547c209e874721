#include "narrowcast/link/job.h"

#include "narrowcast/link/run.h"

namespace narrowcast {

Traffic& Traffic::operator+=(const Traffic& more) {
  values += more.values;
  useful_bits += more.useful_bits;
  bytes += more.bytes;
  return *this;
}

CycleCounts& CycleCounts::operator+=(const CycleCounts& more) {
  total += more.total;
  input_end += more.input_end;
  output_start += more.output_start;
  input_starved += more.input_starved;
  input_blocked += more.input_blocked;
  output_starved += more.output_starved;
  output_blocked += more.output_blocked;
  return *this;
}

JobStats& JobStats::operator+=(const JobStats& more) {
  sent += more.sent;
  received += more.received;
  chunks += more.chunks;
  time += more.time;
  cycles += more.cycles;
  if (more.bus_bits != 0) bus_bits = more.bus_bits;
  return *this;
}

Job& Job::operator=(Job&& other) noexcept {
  wait();
  run_ = std::move(other.run_);
  output_ = std::move(other.output_);
  return *this;
}

Job::~Job() { wait(); }

Message Job::get() {
  if (!output_.valid()) throw Error("the job's output was already taken");
  return output_.get();
}

void Job::wait() const {
  if (output_.valid()) output_.wait();
}

bool Job::wait_for(Seconds time) const { return !output_.valid() || link::wait_for(output_, time); }

void Job::cancel() {
  if (run_) run_->cancel();
}

JobStats Job::stats() const {
  wait();
  return run_ ? run_->stats() : JobStats();
}

}  // namespace narrowcast
