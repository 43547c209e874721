#include "narrowcast/kernels/staging.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "narrowcast/kernels/cuda/gpu.h"
#include "narrowcast/pack/cuda/runtime.h"

namespace narrowcast::kernels {
namespace {

// Ahead of each copy: room for the 7 values, or their scales, that can precede one within a byte's
// period. It keeps the copy aligned.
constexpr size_t kLead = 256;

bool is_on_gpu(Bytes part, std::string_view name) {
  if (part.empty()) return true;
  cudaPointerAttributes place;
  cuda::check(cudaPointerGetAttributes(&place, part.data()), "locating an array");
  if (place.type != cudaMemoryTypeDevice) return place.type == cudaMemoryTypeManaged;
  const int current = detail::current_gpu();
  if (place.device == current) return true;
  throw Error(fmt::format("the array is on GPU {}, but GPU {} is current", place.device, current))
      .in_field(name);
}

// How many values lie between the start of `array` and the last one that starts a byte.
uint64_t values_before(const Input& array) {
  uint64_t count = 0;
  while (static_cast<int>(count * array.format().width % 8) != array.first_bit()) ++count;
  return count;
}

// Brings back the bits of `array` alone, since its first and last bytes may be shared.
void download(const Input& array, const std::byte* copy) {
  auto* const first = const_cast<std::byte*>(array.payload().data());
  std::byte* const last = first + array.payload().size() - 1;
  const uint64_t end_bit = (array.first_bit() + array.count() * array.format().width - 1) % 8 + 1;
  const auto below = static_cast<std::byte>(low_mask(array.first_bit()));
  const auto above = ~static_cast<std::byte>(low_mask(static_cast<int>(end_bit)));
  const std::byte kept_below = *first & below;
  const std::byte kept_above = *last & above;
  cuda::copy_async(first, copy, array.payload().size());
  cuda::synchronize();
  *first = (*first & ~below) | kept_below;
  *last = (*last & ~above) | kept_above;
}

}  // namespace

struct Staging::Copies {
  struct Copy {
    Input original;
    std::byte* payload;
  };

  std::byte* place(Bytes part, std::string_view name, bool is_read) {
    if (part.empty()) return nullptr;
    const double start = wall_seconds();
    try {
      memory.push_back(cuda::allocate_device(kLead + part.size()));
    } catch (Error& error) {
      error.in_field(name);
      throw;
    }
    std::byte* const copy = memory.back().get() + kLead;
    if (is_read) {
      cuda::copy_async(copy, part.data(), part.size());
      cuda::synchronize();
    }
    seconds += wall_seconds() - start;
    return copy;
  }

  Input input(const Input& array) {
    const Format& format = array.format();
    const uint64_t before = values_before(array);
    const BlockGrid& grid = array.grid();
    const uint64_t first = format.is_scaled() ? (array.origin() + 8 * grid.row - before) : 0;
    const uint64_t count = before + array.count();
    const uint64_t blocks = format.is_scaled() ? grid.blocks_in(first % grid.row, count) : 0;
    // A view can only be built from a value that starts a byte, so each part reaches into its lead.
    const auto with_lead = [&](Bytes part, size_t size) {
      return Bytes(place(part, array.name(), true) - (size - part.size()), size);
    };
    const PackedView longer(
        format, grid, first, count,
        {.payload = with_lead(array.payload(), dense_bytes(count, format.width)),
         .scales = with_lead(array.scales(), blocks * format.scale_bytes()),
         .offsets = with_lead(array.offsets(), blocks * format.offset_bytes())});
    const Input there = longer.slice(before, array.count()).reshaped(array.shape());
    inputs.push_back({array, const_cast<std::byte*>(there.payload().data())});
    return there.named(array.name());
  }

  Output output(const Output& array, bool is_read) {
    const Input bits = array.as_input();
    if (is_on_gpu(bits.payload(), array.name())) return array;
    const auto twin = std::ranges::find_if(inputs, [&](const Copy& copy) {
      return copy.original.payload().data() == bits.payload().data() &&
             copy.original.first_bit() == bits.first_bit() &&
             copy.original.count() == bits.count() && copy.original.format() == bits.format();
    });
    std::byte* const copy =
        twin != inputs.end() ? twin->payload : place(bits.payload(), array.name(), is_read);
    outputs.push_back({bits, copy});
    const uint64_t before = values_before(bits);
    return array.moved_to({copy - before * array.format().width / 8, copy + bits.payload().size()},
                          before);
  }

  std::vector<std::shared_ptr<std::byte[]>> memory;
  std::vector<Copy> inputs;
  std::vector<Copy> outputs;
  double seconds = 0;
};

Staging::Staging(const Options& options) {
  if (options.device != Device::kCuda) return;
  if (cuda::device_count() == 0) throw Error("the cuda device needs a GPU, and none was found");
  copies_ = std::make_unique<Copies>();
}

Staging::~Staging() = default;

Input Staging::read(const Input& array) {
  const auto is_there = [&](Bytes part) { return is_on_gpu(part, array.name()); };
  if (!copies_) return on_host(array);
  if (std::ranges::all_of(std::array{array.payload(), array.scales(), array.offsets()}, is_there)) {
    return array;
  }
  return copies_->input(array);
}

Output Staging::write(const Output& array) {
  return copies_ ? copies_->output(array, false) : on_host(array);
}

Output Staging::update(const Output& array) {
  return copies_ ? copies_->output(array, true) : on_host(array);
}

void Staging::finish(Stats& stats) {
  if (!copies_) return;
  cuda::synchronize();
  const double start = wall_seconds();
  for (const auto& [original, payload] : copies_->outputs) download(original, payload);
  if (!copies_->outputs.empty()) copies_->seconds += wall_seconds() - start;
  stats.copy_seconds += copies_->seconds;
  *copies_ = {};
}

}  // namespace narrowcast::kernels
