// Evidence: judges types on as few of an array's values as it can.
#pragma once

#include <optional>
#include <vector>

#include "narrowcast/suggest/trial.h"

namespace narrowcast::search {

// Runs in the ordinary sample. An array that has no more is never judged by an estimate.
inline constexpr uint64_t kSampleRuns = 128;

class Evidence {
 public:
  Evidence(const Survey& survey, const Bound& bound, int threads);

  // False if the hard runs and a sample break the bound, or their noise says that all values would.
  bool may_admit(const Format& format);

  // An estimate of the payload. Nothing if that is `limit` or more.
  std::optional<uint64_t> varint_bytes(const Format& format, uint64_t limit) const;

  // On all values. Nothing if they break the bound; the run most to blame is then a hard one.
  std::optional<Outcome> measure(const Format& format, Encoding encoding);

  // An estimate from at most `runs` hard runs and as many others. Nothing if the packer refuses.
  std::optional<Errors> estimate_errors(const Format& format, uint64_t runs) const;

 private:
  bool admits(const Outcome& outcome) const;
  double blame(const Outcome& outcome) const;
  void learn_from(const Trial& trial, uint64_t first, uint64_t count);

  // However many of these are taken, they are spread evenly, and none comes twice.
  uint64_t sample_run(uint64_t index) const { return index * stride_ % runs_; }
  bool is_small() const { return runs_ <= kSampleRuns; }

  const Survey& survey_;
  Bound bound_;
  int threads_;
  uint64_t runs_;
  uint64_t stride_;
  double noise_limit_;
  std::vector<uint64_t> hard_runs_;  // the last to refute a type is first
};

}  // namespace narrowcast::search
