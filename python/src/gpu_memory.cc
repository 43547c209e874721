#include "gpu_memory.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "gpu.h"
#include "narrowcast/number/error.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::python::gpu {
namespace {

// One wait for the GPU pays for this much dropped memory.
constexpr size_t kMostDroppedBytes = size_t{256} << 20;
constexpr size_t kMostDroppedBuffers = 64;

struct Dropped {
  std::vector<link::Buffer> buffers;
  size_t bytes = 0;
};

struct DeviceMemory {
  link::BufferPool pool{cuda::allocate_device};
  Dropped dropped;
};

struct Copy {
  std::shared_ptr<void> event;
  std::shared_ptr<const void> source;
};

// Whatever may be freed is moved out first: a source's owner can take the GIL.
struct State {
  std::mutex mutex;
  link::BufferPool pinned{cuda::allocate_pinned};
  std::map<int, DeviceMemory> devices;
  std::vector<Copy> copies;
  pid_t process = getpid();
};

// Never destroyed, since CUDA and Python may be gone by then.
State& state() {
  static State* const instance = new State;
  return *instance;
}

template <class Use>
auto locked(const Use& use) {
  const std::lock_guard lock(state().mutex);
  return use(state());
}

void drop_finished_copies() {
  const std::vector<Copy> finished = locked([](State& all) {
    const auto first = std::partition(all.copies.begin(), all.copies.end(), [](const Copy& copy) {
      return cudaEventQuery(static_cast<cudaEvent_t>(copy.event.get())) == cudaErrorNotReady;
    });
    std::vector<Copy> moved(std::make_move_iterator(first),
                            std::make_move_iterator(all.copies.end()));
    all.copies.erase(first, all.copies.end());
    return moved;
  });
}

void reclaim(int device, bool only_if_due) {
  const Dropped dropped = locked([&](State& all) {
    Dropped& waiting = all.devices[device].dropped;
    const bool is_due =
        waiting.bytes >= kMostDroppedBytes || waiting.buffers.size() >= kMostDroppedBuffers;
    return is_due || !only_if_due ? std::exchange(waiting, {}) : Dropped();
  });
  if (!dropped.buffers.empty()) cuda::check(cudaDeviceSynchronize(), "waiting for the GPU");
}

}  // namespace

link::Buffer take_pinned(size_t size) {
  drop_finished_copies();
  return locked([](State& all) { return all.pinned; }).take(size);
}

link::Buffer take_device(size_t size) {
  const int device = current_device();
  reclaim(device, true);
  link::BufferPool pool = locked([&](State& all) { return all.devices[device].pool; });
  link::Buffer buffer;
  try {
    buffer = pool.take(size);
  } catch (const Error&) {
    reclaim(device, false);
    buffer = pool.take(size);
  }
  std::byte* const memory = buffer.get();
  return {memory, [buffer = std::move(buffer), device, size](std::byte*) mutable {
            // In a forked child, a thread that is gone may hold the mutex.
            if (getpid() != state().process) return;
            locked([&](State& all) {
              Dropped& dropped = all.devices[device].dropped;
              dropped.buffers.push_back(std::move(buffer));
              dropped.bytes += size;
            });
          }};
}

void hold_until(std::shared_ptr<void> event, std::shared_ptr<const void> source) {
  drop_finished_copies();
  locked([&](State& all) { all.copies.push_back({std::move(event), std::move(source)}); });
}

void release_memory() {
  drop_finished_copies();
  // Freeing waits for the GPU. What is still in use is freed when it is dropped and reclaimed.
  const auto released = locked([](State& all) {
    return std::pair(std::exchange(all.devices, {}),
                     std::exchange(all.pinned, link::BufferPool(cuda::allocate_pinned)));
  });
}

}  // namespace narrowcast::python::gpu
