#include "gpu.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "copy.h"
#include "gpu_memory.h"
#include "narrowcast/pack/cuda/codec.h"
#include "narrowcast/pack/cuda/current_gpu.h"
#include "narrowcast/pack/cuda/parts.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::python::gpu {
namespace {

using cuda::detail::copy_parts;
using cuda::detail::PartsMemory;

cuda::Stream native(Stream stream) { return reinterpret_cast<cuda::Stream>(stream); }

cudaEvent_t event_of(const Array& array) { return static_cast<cudaEvent_t>(array.written.get()); }

PackedArray array_in(const PartsMemory& memory, const Format& format, const Shape& shape,
                     Encoding encoding) {
  return {{format, shape, parts_of(memory.buffers, encoding)}, memory.owner};
}

PackedArray array_like(const PackedView& model, const PartsMemory& memory) {
  return array_in(memory, model.format(), model.shape(), model.encoding());
}

// `packed` is written once the work that is queued now is done.
Array queued(const PackedArray& packed, Place place) {
  cudaEvent_t event = nullptr;
  cuda::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  Array array = {packed, place.device, {event, cudaEventDestroy}};
  cuda::check(cudaEventRecord(event, native(place.stream)), "recording an event");
  return array;
}

// Calls use(codec). Making one takes milliseconds, so the latest few are kept.
template <class Use>
auto with_codec(Place place, const Use& use) {
  constexpr size_t kMostIdle = 32;
  struct Kept {
    Place place;
    cuda::Codec codec;
  };
  static std::mutex mutex;
  static auto& idle = *new std::list<Kept>;

  std::list<Kept> mine;
  {
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find_if(idle, [&](const Kept& kept) {
      return kept.place.device == place.device && kept.place.stream == place.stream;
    });
    if (found != idle.end()) mine.splice(mine.end(), idle, found);
  }
  if (mine.empty()) mine.push_back({place, cuda::Codec(native(place.stream))});
  auto result = use(mine.front().codec);
  const std::lock_guard lock(mutex);
  idle.splice(idle.begin(), mine);
  if (idle.size() > kMostIdle) mine.splice(mine.end(), idle, std::prev(idle.end()));
  return result;
}

}  // namespace

int device_count() { return cuda::device_count(); }

int current_device() { return cuda::current_gpu(); }

PackedArray pin(const PackedView& array) {
  const PartsMemory memory(sizes_of(array.parts()), take_pinned);
  const Bytes parts[] = {array.payload(), array.scales(), array.offsets()};
  copy_in_turn(parts, memory.owner.get());
  return array_like(array, memory);
}

Array upload(const PackedArray& array, Place place) {
  const cuda::CurrentGpu on(place.device);
  const PartsMemory memory(sizes_of(array.parts()), take_device);
  copy_parts(memory.buffers, array.parts(), native(place.stream));
  Array sent = queued(array_like(array, memory), place);
  hold_until(sent.written, array.owner());
  return sent;
}

PackedArray download(const Array& array, Stream stream) {
  const cuda::CurrentGpu on(array.device);
  const PartsMemory memory(sizes_of(array.packed.parts()), take_pinned);
  wait_for(array, stream);
  copy_parts(memory.buffers, array.packed.parts(), native(stream));
  cuda::synchronize(native(stream));
  return array_like(array.packed, memory);
}

Array pack_and_upload(const ArrayRef& values, const Format& format, const PackOptions& options,
                      Place place, PackedArray& sent) {
  constexpr uint64_t kMostUncut = 1 << 23;  // threads that queue copies wait for each other
  constexpr uint64_t kLeastChunk = 1 << 17;
  constexpr uint64_t kMostChunk = 1 << 20;  // a copy's fixed cost is then a few per cent
  const cuda::CurrentGpu on(place.device);
  PackOptions staged = options;
  staged.for_dma = true;
  const Packer whole(values, format, staged);
  const PackedSizes sizes = whole.sizes();
  const PartsMemory staging(sizes, take_pinned);
  const int threads = options.threads != 0 ? options.threads : available_threads();
  const uint64_t chunk =
      std::clamp(std::bit_ceil(values.count() / threads), kLeastChunk, kMostChunk);
  if (format.is_scaled() || options.encoding != Encoding::kDense || values.count() <= kMostUncut ||
      place.stream == kThreadStream) {
    sent = {whole.pack(staging.buffers), staging.owner};
    return upload(sent, place);
  }

  PackOptions alone = staged;
  alone.threads = 1;
  const Packer packer(values, format, alone);
  const PartsMemory memory(sizes, take_device);
  parallel_for(divide_up(values.count(), chunk), threads, [&](size_t task) {
    const uint64_t first = task * chunk;
    const size_t at = dense_bytes(first, format.width);
    const Bytes part = packer
                           .pack_range(first, std::min(chunk, values.count() - first),
                                       {staging.buffers.payload.subspan(at)})
                           .payload();
    cuda::check(cudaSetDevice(place.device), "choosing a GPU");
    cuda::copy_async(&memory.buffers.payload[at], part.data(), part.size(), native(place.stream));
  });
  sent = array_in(staging, packer.format(), values.shape, Encoding::kDense);
  Array array = queued(array_like(sent, memory), place);
  hold_until(array.written, staging.owner);
  return array;
}

Array pack(const ArrayRef& values, const Format& format, const PackOptions& options, Place place) {
  const cuda::CurrentGpu on(place.device);
  return with_codec(place, [&](cuda::Codec& codec) -> Array {
    if (options.encoding == Encoding::kVarint) {
      const auto array = std::make_shared<cuda::DeviceArray>(codec.pack(values, format, options));
      return {{{array->format(), values.shape, array->view().parts()}, array}, place.device};
    }
    const PartsMemory memory(cuda::max_packed_sizes(format, values.dtype, values.shape),
                             take_device);
    const Format stored = codec.pack_into(values, format, memory.buffers, options).format();
    codec.check();
    return {array_in(memory, stored, values.shape, Encoding::kDense), place.device};
  });
}

Array unpack(const Array& array, DType dtype, void* out, Overflow overflow, Stream stream) {
  const PackedArray& packed = array.packed;
  const Place place = {array.device, stream};
  const cuda::CurrentGpu on(place.device);
  const size_t size = packed.count() * size_of(dtype);
  const link::Buffer memory = out == nullptr ? take_device(size) : nullptr;
  auto* const data = out == nullptr ? memory.get() : static_cast<std::byte*>(out);
  const PackedArray values({format_of(dtype), packed.shape(), {.payload = {data, size}}}, memory);
  const bool cannot_fail = packed.encoding() == Encoding::kDense && !packed.format().is_scaled() &&
                           holds_exactly(dtype, packed.format());
  wait_for(array, stream);
  return with_codec(place, [&](cuda::Codec& codec) -> Array {
    codec.unpack({packed.format(), packed.shape(), packed.parts()}, {data, dtype, packed.count()},
                 {overflow});
    if (cannot_fail && out == nullptr) return queued(values, place);
    codec.check();
    return {values, place.device};
  });
}

Array allocate(const Format& format, const Shape& shape, int device) {
  const cuda::CurrentGpu on(device);
  const size_t size = dense_bytes(shape.count(), format.width);
  const link::Buffer memory = take_device(size);
  // Nothing else writes the bits after the last value.
  if (size != 0) cuda::check(cudaMemsetAsync(&memory[size - 1], 0, 1), "clearing a byte");
  return {{{format, shape, {.payload = {memory.get(), size}}}, memory}, device};
}

void run_on(int device, const std::function<void()>& work) {
  const cuda::CurrentGpu on(device);
  cuda::synchronize();
  work();
  cuda::synchronize();
}

void copy(Bytes from, MutableBytes to) {
  cuda::copy_async(to.data(), from.data(), from.size());
  cuda::synchronize();
}

void wait_for(const Array& array, std::optional<Stream> stream) {
  if (!array.written) return;
  const cuda::CurrentGpu on(array.device);
  cuda::check(stream ? cudaStreamWaitEvent(native(*stream), event_of(array))
                     : cudaEventSynchronize(event_of(array)),
              "waiting for an array");
}

}  // namespace narrowcast::python::gpu
