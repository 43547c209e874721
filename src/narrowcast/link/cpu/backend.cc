// The cpu device. A thread takes a chunk from the packer through the kernel to its place in the
// output, so that the chunk never leaves that core's cache.
#include "narrowcast/link/backend.h"

#include <fmt/format.h>

#include "narrowcast/link/cpu/chunk.h"
#include "narrowcast/link/pipeline.h"
#include "narrowcast/pack/simd_target.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::link {
namespace {

constexpr uint64_t kChunkValues = uint64_t{1} << 15;

class CpuBackend : public Backend {
 public:
  std::string description() const override {
    const int threads = available_threads();
    return fmt::format("cpu ({} thread{}, {})", threads, threads == 1 ? "" : "s", simd_target());
  }

  Message execute(Run& run) override {
    if (!run.accelerator().cpu) throw Error("the accelerator has no kernel for the cpu device");
    const JobOptions& options = run.options();
    // Resident arrays are one slice each, which the packer shares among threads.
    const PlanSizes sizes{options.chunk_values != 0 ? options.chunk_values : kChunkValues,
                          kMaxCount};
    Pipeline pipeline(run, Source::all_of(run), sizes, memory_);

    for (const Source* source : pipeline.plan.residents()) {
      pipeline.residents.push_back(receive(run, *source, 0, source->shape()));
    }
    const std::vector<ChunkPlan>& chunks = pipeline.plan.chunks();
    parallel_for(chunks.size(), options.threads,
                 [&](size_t index) { compute(pipeline, chunks[index]); });
    return pipeline.collector.finish();
  }

 private:
  void compute(Pipeline& pipeline, const ChunkPlan& plan) {
    std::vector<PackedArray> inputs;
    if (!plan.group->is_resident) {
      for (const Source* source : plan.group->sources) {
        inputs.push_back(receive(pipeline.run, *source, plan.slice, plan.shape_of(*source)));
      }
    }
    CpuChunk chunk(pipeline, plan, std::move(inputs));
    pipeline.run.accelerator().cpu(chunk);
  }

  // A slice as the kernel sees it.
  PackedArray receive(const Run& run, const Source& source, uint64_t slice, const Shape& shape) {
    // A kernel that runs on past a timeout must have nothing of the caller's to read.
    const bool in_place =
        source.packed() != nullptr && !(source.is_borrowed() && run.options().timeout.has_value());
    const ArrayBuffer staging = in_place ? ArrayBuffer() : memory_.take(source.max_sizes(slice));
    const PackedParts parts =
        in_place ? source.send_in_place(slice) : source.send_through(slice, staging.parts);

    PackedArray array;
    source.decoding(slice, [&] {
      const PackedView sent(source.format(), shape, parts);
      array = sent.encoding() == Encoding::kDense
                  ? PackedArray(sent, staging.owner)
                  : concatenate({&sent, 1}, shape, Encoding::kDense);
    });
    return array;
  }

  BufferPool memory_{allocate_bytes};
};

}  // namespace

std::unique_ptr<Backend> open_cpu(std::string_view unit) {
  if (!unit.empty()) throw Error(fmt::format("there is no device 'cpu:{}', only 'cpu'", unit));
  return std::make_unique<CpuBackend>();
}

}  // namespace narrowcast::link
