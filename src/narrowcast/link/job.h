// Job: an output message to come, and the options and figures of its run.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "narrowcast/wire/message.h"

namespace narrowcast {
namespace link {
class Run;
}

using Seconds = std::chrono::duration<double>;

struct JobOptions {
  std::optional<Seconds> timeout;  // from the job's start, not from its place in the queue
  int threads = 0;                 // on the host; 0: as many as the job is worth
  uint64_t chunk_values = 0;       // about so many input values to a chunk; 0: the device's choice
  std::string trace;  // a VCD file for the rtl device to write; its model must have TRACE
};

// The arrays that crossed the link in one direction.
struct Traffic {
  uint64_t values = 0;
  uint64_t useful_bits = 0;  // each value at the width of its type
  uint64_t bytes = 0;        // payloads, scales and offsets

  Traffic& operator+=(const Traffic& more);
};

// What the counters of a hardware device saw, in cycles of its clock.
struct CycleCounts {
  uint64_t total = 0;           // from the start until memory has answered the last write
  uint64_t input_end = 0;       // until the core took the last word of the input
  uint64_t output_start = 0;    // until it gave the first word of the output
  uint64_t input_starved = 0;   // the core waited for the bus's next word
  uint64_t input_blocked = 0;   // a word waited for the core
  uint64_t output_starved = 0;  // the bus waited for the core's next word
  uint64_t output_blocked = 0;  // a word waited for the bus

  CycleCounts& operator+=(const CycleCounts& more);
};

struct JobStats {
  Traffic sent;
  Traffic received;
  uint64_t chunks = 0;
  Seconds time{};
  CycleCounts cycles;  // these two are 0 on the cpu and cuda devices
  int bus_bits = 0;

  JobStats& operator+=(const JobStats& more);
};

class TimeoutError : public Error {
 public:
  using Error::Error;
};

// Like the future of std::async, it waits when it is destroyed or assigned to, so that no job
// outlives the arrays that it borrowed.
class Job {
 public:
  Job(Job&& other) noexcept = default;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  // Waits, and returns the output message or throws the job's failure. Call it once.
  Message get();

  void wait() const;
  // Whether the job is over.
  bool wait_for(Seconds time) const;

  // Starts no further chunk, or aborts the hardware. Unless that came too late, get() throws Error.
  void cancel();

  // Waits.
  JobStats stats() const;

 private:
  friend class Device;

  Job(std::shared_ptr<link::Run> run, std::future<Message> output)
      : run_(std::move(run)), output_(std::move(output)) {}

  std::shared_ptr<link::Run> run_;
  std::future<Message> output_;
};

}  // namespace narrowcast
