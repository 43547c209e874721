#include "narrowcast/link/device.h"

#include <fmt/format.h>

#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "narrowcast/link/backend.h"

namespace narrowcast {
namespace {

using link::Backend;
using link::Run;

struct DeviceKind {
  std::string_view name;
  std::unique_ptr<Backend> (*open)(std::string_view unit);  // null if this build lacks it
  std::string_view how_to_build;
};

constexpr DeviceKind kDeviceKinds[] = {
    {"cpu", link::open_cpu},
#ifdef NARROWCAST_HAS_CUDA
    {"cuda", link::open_cuda},
#else
    {"cuda", nullptr,
     "install the CUDA toolkit, put nvcc on PATH, and build again in a new folder with "
     "NARROWCAST_CUDA on"},
#endif
    {"rtl", link::open_rtl},   {"ocaccel", link::open_ocaccel},
#ifdef NARROWCAST_HAS_XRT
    {"xrt", link::open_xrt},
#else
    {"xrt", nullptr,
     "install XRT (on Debian, libxrt-dev and uuid-dev), and build again with NARROWCAST_XRT on"},
#endif
};

std::unique_ptr<Backend> open_backend(std::string_view name) {
  const size_t colon = name.find(':');
  std::string known;
  for (const DeviceKind& kind : kDeviceKinds) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", kind.name);
    if (kind.name != name.substr(0, colon)) continue;
    if (kind.open == nullptr) {
      throw Error(fmt::format("this build has no {} device: {}", kind.name, kind.how_to_build));
    }
    return kind.open(colon == std::string_view::npos ? "" : name.substr(colon + 1));
  }
  throw Error(fmt::format("there is no device '{}'; the devices are {}", name, known));
}

// A Run that owns its accelerator and input, for a job that may outlast the call.
std::shared_ptr<Run> make_run(Accelerator accelerator, Input input, const JobOptions& options) {
  struct Owned {
    Owned(Accelerator&& kept_accelerator, Input&& kept_input, const JobOptions& options)
        : accelerator(std::move(kept_accelerator)),
          input(std::move(kept_input)),
          run(accelerator, input, options) {}

    Accelerator accelerator;
    Input input;
    Run run;
  };
  const auto owned = std::make_shared<Owned>(std::move(accelerator), std::move(input), options);
  return {owned, &owned->run};
}

}  // namespace

class Device::State {
 public:
  explicit State(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  ~State() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    queue_changed_.notify_one();
    if (worker_.joinable()) worker_.join();
  }

  Backend& backend() { return *backend_; }

  Message execute(const std::shared_ptr<Run>& run) {
    const auto start = std::chrono::steady_clock::now();
    Message output = run->options().timeout ? execute_in_time(run) : backend_->execute(*run);
    run->count({.time = std::chrono::steady_clock::now() - start});
    return output;
  }

  std::future<Message> enqueue(const std::shared_ptr<Run>& run) {
    std::packaged_task<Message()> task([this, run] { return execute(run); });
    std::future<Message> output = task.get_future();
    {
      const std::lock_guard lock(mutex_);
      if (!worker_.joinable()) worker_ = std::thread(&State::serve_queue, this);
      queue_.push_back(std::move(task));
    }
    queue_changed_.notify_one();
    return output;
  }

 private:
  Message execute_in_time(const std::shared_ptr<Run>& run) {
    const Seconds timeout = *run->options().timeout;
    auto output = std::async(std::launch::async, [this, run] { return backend_->execute(*run); });
    if (link::wait_for(output, timeout)) return output.get();
    run->recall_loans();
    const std::lock_guard lock(mutex_);
    std::erase_if(overrunning_, [](const auto& job) { return link::wait_for(job, Seconds(0)); });
    overrunning_.push_back(std::move(output));
    throw TimeoutError(fmt::format("the job timed out after {:g} s on {}", timeout.count(),
                                   backend_->description()));
  }

  void serve_queue() {
    while (true) {
      std::unique_lock lock(mutex_);
      queue_changed_.wait(lock, [this] { return closing_ || !queue_.empty(); });
      if (queue_.empty()) return;
      std::packaged_task<Message()> task = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  std::condition_variable queue_changed_;
  std::deque<std::packaged_task<Message()>> queue_;
  bool closing_ = false;
  std::thread worker_;
  std::vector<std::future<Message>> overrunning_;  // each waits for its job when it is destroyed
};

Device::Device(std::string_view name) : Device(open_backend(name)) {}
Device::Device(std::unique_ptr<Backend> backend)
    : state_(std::make_unique<State>(std::move(backend))) {}
Device::Device(Device&& other) noexcept = default;
Device& Device::operator=(Device&& other) noexcept = default;
Device::~Device() = default;

std::string Device::description() const { return state_->backend().description(); }

Message Device::run(const Accelerator& accelerator, const Input& input, const JobOptions& options,
                    JobStats* stats) {
  const std::shared_ptr<Run> run = options.timeout
                                       ? make_run(accelerator, input, options)
                                       : std::make_shared<Run>(accelerator, input, options);
  Message output = state_->execute(run);
  if (stats != nullptr) *stats = run->stats();
  return output;
}

Job Device::submit(Accelerator accelerator, Input input, const JobOptions& options) {
  const std::shared_ptr<Run> run = make_run(std::move(accelerator), std::move(input), options);
  return {run, state_->enqueue(run)};
}

std::shared_ptr<std::byte[]> Device::allocate(size_t size) {
  return state_->backend().allocate(size);
}

PackedArray Device::pin(const PackedView& array) { return state_->backend().pin(array); }

}  // namespace narrowcast
