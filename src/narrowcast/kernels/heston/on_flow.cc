// Heston's paths as a dataflow design. Each unit takes a step of one asset on one path in every
// cycle, since a block's paths take turns in its pipeline. Batches go to the units in turn, and
// cross to the host from double buffers.
#include <vector>

#include "narrowcast/flow/batches.h"
#include "narrowcast/flow/on_chip.h"
#include "narrowcast/flow/stage.h"
#include "narrowcast/kernels/flow_units.h"
#include "narrowcast/kernels/heston/job.h"

namespace narrowcast::kernels::detail {
namespace {

using Buffers = flow::DeviceBuffers<double>;

constexpr std::string_view kDesigns[] = {"overlapped", "serial"};
// Assumed. A path's next step can enter as soon as its last has left.
constexpr int kLatency = kBlockPaths;
// A logarithm, a variance, and the random words of the next step.
constexpr uint64_t kStateBytes = 24;

void time_block(const PathJob& job, flow::engine::BurstWrites& writes) {
  const uint64_t iterations = kBlockPaths * job.steps * job.assets;
  const uint64_t values = kBlockPaths * job.rows();
  // States leave as they come, and payoffs after the last step.
  const uint64_t quiet = job.is_training ? 0 : iterations - kBlockPaths;
  uint64_t owed = 0;
  for (uint64_t i = 0; i < iterations; ++i) {
    NARROWCAST_PIPELINE(1, kLatency);
    flow::count_work(kFlopsOfPathStep);
    if (i < quiet) continue;
    for (owed += values; owed >= iterations - quiet; owed -= iterations - quiet) writes.put();
  }
}

void simulate(const PathStream* stream, uint64_t unit, uint64_t units, Buffers& buffers) {
  const flow::OnChip states(kBlockPaths * stream->jobs[0].assets * kStateBytes);
  flow::BlocksOut<double> out(buffers);
  uint64_t turn = 0;
  for (uint64_t first = unit * stream->batch; first < stream->paths;
       first += units * stream->batch) {
    const uint64_t count = std::min(stream->batch, stream->paths - first);
    const std::span<double> batch = out.acquire().first(count * stream->rows());
    flow::engine::BurstWrites writes(buffers.placement(), buffers.walk(turn++, batch.size()), {});
    for (uint64_t offset = 0; offset < count; offset += kBlockPaths) {
      simulate_block(stream->jobs, first + offset, batch.data() + offset, count);
      for (const PathJob& job : stream->jobs) time_block(job, writes);
    }
    writes.finish();
    out.release(batch.size());
  }
}

}  // namespace

Stats stream_on_flow(const PathStream& stream, const Options& options) {
  const FlowOptions& chosen = options.flow;
  const bool is_serial = !chosen.design.empty() && find_design(chosen.design, kDesigns) == 1;
  flow::Design design(board_of(chosen, "u280"));
  const uint64_t batches = divide_up(stream.paths, stream.batch);
  const std::vector<Unit> units = Unit::deal(design, chosen, batches);
  std::vector<Buffers*> buffers;
  for (const Unit& unit : units) {
    buffers.push_back(
        &flow::device_buffers<double>(design, unit.name("batches"), unit.first_bank(),
                                      {.batch_values = stream.batch * stream.rows(),
                                       .buffers = is_serial ? 1U : 2U,
                                       .bits_per_value = static_cast<double>(stream.value_bits)}));
    design.stage(unit.name("simulate"), simulate, &stream, buffers.size() - 1, units.size(),
                 *buffers.back());
  }
  flow::Port& link = design.host_link().to_host;
  design.stage("receive", [&] {
    std::vector<std::unique_ptr<flow::BlocksIn<double>>> ends(buffers.size());
    for (size_t i = 0; i < ends.size(); ++i)
      ends[i] = std::make_unique<flow::BlocksIn<double>>(*buffers[i]);
    for (uint64_t turn = 0; turn < batches; ++turn) {
      const size_t unit = turn % ends.size();
      const std::span<double> batch = ends[unit]->acquire();
      buffers[unit]->transfer_over(link, batch.size());
      stream.use(turn * stream.batch, batch.size() / stream.rows(), batch.data());
      ends[unit]->release();
      if (options.on_step) options.on_step();
    }
  });
  return run_design(design, chosen);
}

}  // namespace narrowcast::kernels::detail
