// Pipeline: the parts of a running job that devices share, if they work chunk by chunk.
#pragma once

#include <utility>
#include <vector>

#include "narrowcast/link/collector.h"
#include "narrowcast/link/plan.h"

namespace narrowcast::link {

struct Pipeline {
  // Outputs come from `host_memory`.
  Pipeline(Run& job, std::vector<Source> sources, const PlanSizes& sizes, BufferPool& host_memory)
      : run(job), plan(job, std::move(sources), sizes), collector(job, host_memory) {
    run.count({.chunks = plan.chunks().size()});
  }

  Run& run;
  Plan plan;
  Collector collector;
  std::vector<PackedArray> residents;  // those of the plan, on the device
};

}  // namespace narrowcast::link
