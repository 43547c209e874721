#include "narrowcast/link/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/link/fields.h"

namespace narrowcast::link {
namespace {

constexpr Layout kNoOutput = {.name = "narrowcast.NoOutput"};

}  // namespace

Run::Loan::Loan(Run& run) : run_(run) {
  const std::lock_guard lock(run.mutex_);
  if (run.cancelled_) throw Error("the job was cancelled");
  ++run.loans_;
}

Run::Loan::~Loan() {
  const std::lock_guard lock(run_.mutex_);
  if (--run_.loans_ == 0) run_.loan_returned_.notify_all();
}

Run::Run(const Accelerator& accelerator, const Input& input, const JobOptions& options)
    : accelerator_(accelerator), input_(input), options_(options) {
  if (accelerator.input != nullptr && accelerator.input->name != input.layout().name) {
    throw Error(fmt::format("the accelerator takes a {}, but the input is a {}",
                            accelerator.input->name, input.layout().name));
  }
  for (const std::string& path : accelerator.uncut) find_array_field(input.layout(), path);
  if (options.timeout && !(options.timeout->count() > 0)) {
    throw Error("a job's timeout must be above 0");
  }
  if (options.threads < 0) throw Error("a job's threads must be 0 or more");
}

const Layout& Run::output_layout() const {
  return accelerator_.output != nullptr ? *accelerator_.output : kNoOutput;
}

void Run::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
}

void Run::recall_loans() {
  std::unique_lock lock(mutex_);
  cancelled_ = true;
  loan_returned_.wait(lock, [this] { return loans_ == 0; });
}

bool Run::is_cancelled() const {
  const std::lock_guard lock(mutex_);
  return cancelled_;
}

void Run::count(const JobStats& more) {
  const std::lock_guard lock(mutex_);
  stats_ += more;
}

JobStats Run::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

bool wait_for(const std::future<Message>& output, Seconds time) {
  constexpr Seconds kLongest(1e9);  // the clock's count of nanoseconds must not overflow
  return output.wait_for(std::clamp(time, Seconds(0), kLongest)) == std::future_status::ready;
}

}  // namespace narrowcast::link
