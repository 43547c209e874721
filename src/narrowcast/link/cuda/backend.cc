// The cuda device. Each host thread has two streams: it packs one chunk into pinned memory while
// the GPU fetches, computes and returns its last. Chunks are small enough that the link reads them
// from the packing core's cache, so the host's memory serves only the caller's values.
#include "narrowcast/link/backend.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <exception>
#include <map>

#include "narrowcast/link/cuda/chunk.h"
#include "narrowcast/link/cuda/slot.h"
#include "narrowcast/pack/cuda/current_gpu.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::link {
namespace {

constexpr uint64_t kStagedChunkValues = uint64_t{1} << 20;
// Pinned arrays need no host work, and long copies keep the link's idle gaps rare.
constexpr uint64_t kLeastPinnedChunkBytes = uint64_t{4} << 20;
constexpr uint64_t kMostPinnedChunkBytes = uint64_t{64} << 20;
constexpr uint64_t kPinnedChunks = 32;
constexpr int kPinnedThreads = 2;

bool is_pinned(const std::byte* byte) {
  cudaPointerAttributes attributes{};
  cuda::check(cudaPointerGetAttributes(&attributes, byte), "looking up an array's memory");
  return attributes.type == cudaMemoryTypeHost;
}

// Whether the GPU can fetch the array from where the caller has it.
bool is_pinned(const Source& source) {
  if (source.packed() == nullptr) return false;
  const Bytes payload = source.packed()->payload();
  return payload.empty() || (is_pinned(&payload.front()) && is_pinned(&payload.back()));
}

struct Pace {
  uint64_t chunk_values = kStagedChunkValues;
  int threads = 0;
};

Pace choose_pace(const std::vector<Source>& sources, const JobOptions& options) {
  uint64_t values = 0;
  uint64_t bytes = 0;
  uint64_t staged_values = 0;
  for (const Source& source : sources) {
    values += source.item_count();
    bytes += dense_bytes(source.shape().count(), source.format().width);
    if (!is_pinned(source)) staged_values += source.item_count();
  }
  Pace pace{.threads = available_threads()};
  if (staged_values <= kStagedChunkValues && bytes > kLeastPinnedChunkBytes &&
      values > 2 * staged_values) {
    const uint64_t chunk_bytes =
        std::clamp(bytes / kPinnedChunks, kLeastPinnedChunkBytes, kMostPinnedChunkBytes);
    pace = {divide_up(values, bytes / chunk_bytes), kPinnedThreads};
  }
  if (options.chunk_values != 0) pace.chunk_values = std::min(options.chunk_values, kMaxCount);
  if (options.threads != 0) pace.threads = options.threads;
  return pace;
}

// Of the tasks that failed, the lowest, so that the error is the same however threads interleave.
class FirstFailure {
 public:
  template <class Work>
  bool attempt(size_t task, const Work& work) {
    try {
      work();
      return true;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failures_.emplace(task, std::current_exception());
      happened_ = true;
      return false;
    }
  }

  bool happened() const { return happened_; }
  void rethrow() const {
    if (happened_) std::rethrow_exception(failures_.begin()->second);
  }

 private:
  std::mutex mutex_;
  std::map<size_t, std::exception_ptr> failures_;
  std::atomic<bool> happened_ = false;
};

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(int gpu) : gpu_(gpu) {
    cudaDeviceProp properties{};
    cuda::check(cudaGetDeviceProperties(&properties, gpu), "opening the GPU");
    cuda::check(cudaInitDevice(gpu, 0, 0), "opening the GPU");
    description_ = fmt::format("cuda:{} ({})", gpu, properties.name);
  }

  std::string description() const override { return description_; }

  std::shared_ptr<std::byte[]> allocate(size_t size) override {
    const cuda::CurrentGpu current(gpu_);
    return cuda::allocate_pinned(size);
  }

  PackedArray pin(const PackedView& array) override {
    const cuda::CurrentGpu current(gpu_);
    return cuda::pin(array);
  }

  Message execute(Run& run) override {
    if (!run.accelerator().cuda) throw Error("the accelerator has no kernel for the cuda device");
    const cuda::CurrentGpu current(gpu_);
    std::vector<Source> sources = Source::all_of(run);
    const Pace pace = choose_pace(sources, run.options());
    Pipeline pipeline(run, std::move(sources),
                      {pace.chunk_values, divide_up(pace.chunk_values, 8) * 8}, pinned_memory_);

    send_residents(pipeline, pace.threads);
    const std::vector<ChunkPlan>& chunks = pipeline.plan.chunks();
    overlap(chunks.size(), pace.threads,
            [&](size_t index, Slot& slot) { compute(pipeline, chunks[index], slot); });
    return pipeline.collector.finish();
  }

 private:
  void send_residents(Pipeline& pipeline, int threads) {
    struct Transfer {
      const Source* source;
      uint64_t slice;
      PackedBuffers to;
    };
    std::vector<Transfer> transfers;
    for (const Source* source : pipeline.plan.residents()) {
      const Format& format = source->format();
      const ArrayBuffer whole = device_memory_.take(dense_sizes(format, source->shape()));
      pipeline.residents.emplace_back(PackedView(format, source->shape(), parts_of(whole.parts)),
                                      whole.owner);
      for (uint64_t slice = 0; slice < source->slice_count(); ++slice) {
        transfers.push_back(
            {source, slice, window(whole.parts, format, source->grid(), source->range(slice))});
      }
    }
    overlap(transfers.size(), threads, [&](size_t index, Slot& slot) {
      const Transfer& transfer = transfers[index];
      slot.upload(*transfer.source, transfer.slice, is_pinned(*transfer.source), transfer.to);
    });
  }

  static void compute(Pipeline& pipeline, const ChunkPlan& plan, Slot& slot) {
    std::vector<PackedArray> inputs;
    if (!plan.group->is_resident) {
      for (const Source* source : plan.group->sources) {
        const Shape shape = plan.shape_of(*source);
        const PackedBuffers dense = slot.device_buffer(dense_sizes(source->format(), shape));
        slot.upload(*source, plan.slice, is_pinned(*source), dense);
        inputs.emplace_back(PackedView(source->format(), shape, parts_of(dense)), nullptr);
      }
    }
    CudaChunk chunk(pipeline, plan, std::move(inputs), slot);
    pipeline.run.accelerator().cuda(chunk);
    cuda::check(cudaGetLastError(), "launching the accelerator's kernel");
    slot.send_back(pipeline.collector, plan);
  }

  // Has each task queue its work on a slot, and returns when no slot is busy.
  void overlap(size_t tasks, int threads, const std::function<void(size_t, Slot&)>& start) {
    if (tasks == 0) return;
    std::atomic<size_t> next = 0;
    FirstFailure failure;
    parallel_for(std::min<size_t>(tasks, threads), threads, [&](size_t) {
      const cuda::CurrentGpu current(gpu_);
      cudaGetLastError();  // whatever this thread left unchecked is not the job's
      struct Turn {
        std::unique_ptr<Slot> slot;
        std::optional<size_t> task;
      } turns[2];
      const auto finish = [&](Turn& turn) {
        if (turn.task) failure.attempt(*turn.task, [&] { turn.slot->finish(); });
        turn.task.reset();
      };
      for (size_t count = 0; next < tasks; ++count) {
        Turn& turn = turns[count % 2];
        finish(turn);
        if (failure.happened()) break;
        const size_t task = next++;
        if (task >= tasks) break;
        const bool started = failure.attempt(task, [&] {
          if (!turn.slot) turn.slot = take_slot();
          start(task, *turn.slot);
        });
        if (started) {
          turn.task = task;
        } else if (turn.slot) {
          turn.slot->discard();
        }
      }
      for (Turn& turn : turns) finish(turn);
      for (Turn& turn : turns) give_back(std::move(turn.slot));
    });
    failure.rethrow();
  }

  std::unique_ptr<Slot> take_slot() {
    std::unique_lock lock(mutex_);
    if (idle_slots_.empty()) {
      lock.unlock();
      return std::make_unique<Slot>(pinned_memory_, device_memory_);
    }
    std::unique_ptr<Slot> slot = std::move(idle_slots_.back());
    idle_slots_.pop_back();
    return slot;
  }

  void give_back(std::unique_ptr<Slot> slot) {
    const std::lock_guard lock(mutex_);
    if (slot) idle_slots_.push_back(std::move(slot));
  }

  int gpu_;
  std::string description_;
  BufferPool pinned_memory_{cuda::allocate_pinned};
  BufferPool device_memory_{cuda::allocate_device};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> idle_slots_;
};

}  // namespace

std::unique_ptr<Backend> open_cuda(std::string_view unit) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    cudaGetLastError();
    throw Error(fmt::format(
        "the cuda device needs an NVIDIA GPU and a driver for CUDA {}; install one, and check "
        "that nvidia-smi lists the GPU (CUDA says: {})",
        CUDART_VERSION / 1000, cudaGetErrorString(error)));
  }
  int gpu = 0;
  std::from_chars(unit.data(), unit.data() + unit.size(), gpu);
  if (gpu < 0 || gpu >= count || (!unit.empty() && unit != std::to_string(gpu))) {
    throw Error(fmt::format(
        "there is no device 'cuda:{}'; this machine's GPUs are numbered 0 to {}", unit, count - 1));
  }
  return std::make_unique<CudaBackend>(gpu);
}

}  // namespace narrowcast::link
