// Run: one job, as a device's back end sees it.
#pragma once

#include <condition_variable>
#include <future>
#include <mutex>

#include "narrowcast/link/accelerator.h"
#include "narrowcast/link/input.h"
#include "narrowcast/link/job.h"

namespace narrowcast::link {

// No kernel can be stopped from outside, so a job that times out is left to run on by itself, and
// its caller goes on and may free what it lent. A back end therefore reads the input's arrays and
// the Layouts only while it holds a Loan, and holds none while it waits for a kernel.
class Run {
 public:
  class [[nodiscard]] Loan {
   public:
    // Throws Error if the job was cancelled or has timed out.
    explicit Loan(Run& run);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

   private:
    Run& run_;
  };

  // Throws Error for an input of the wrong type or a bad option. The references must outlive it.
  Run(const Accelerator& accelerator, const Input& input, const JobOptions& options);

  const Accelerator& accelerator() const { return accelerator_; }
  const Input& input() const { return input_; }
  const JobOptions& options() const { return options_; }
  const Layout& output_layout() const;

  // Refuses further Loans.
  void cancel();
  // The same, and waits until none is held.
  void recall_loans();
  bool is_cancelled() const;

  // Adds to the job's figures, from any thread.
  void count(const JobStats& more);
  JobStats stats() const;

 private:
  const Accelerator& accelerator_;
  const Input& input_;
  JobOptions options_;

  mutable std::mutex mutex_;
  std::condition_variable loan_returned_;
  int loans_ = 0;
  bool cancelled_ = false;
  JobStats stats_;
};

// Whether `output` became ready in time. An infinite time is allowed.
bool wait_for(const std::future<Message>& output, Seconds time);

}  // namespace narrowcast::link
