#include "narrowcast/pack/cuda/codec.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/pack/cuda/kernels/launch.h"
#include "narrowcast/pack/cuda/parts.h"

namespace narrowcast::cuda {
namespace {

using namespace detail;

constexpr size_t kMostChunks = 64;
constexpr uint64_t kChunkAlignment = kLongestFusedBlock;  // values

// The CPU's checks of the arguments, and its choice of scale type.
Format checked_format(const Format& format, DType dtype, const PackOptions& options) {
  return Packer({nullptr, dtype, 0}, format, options).format();
}

MutableBytes take(MutableBytes buffer, size_t size, const char* what) {
  if (buffer.size() >= size) return buffer.first(size);
  throw Error(fmt::format("{} bytes are needed for the {}, but the buffer has {}", size, what,
                          buffer.size()));
}

// What an array uses of `buffers`. Only the GPU learns how much varints do.
PackedBuffers take(const PackedBuffers& buffers, const PackedSizes& sizes, Encoding encoding) {
  const MutableBytes scales = take(buffers.scales, sizes.scales, "scales");
  const MutableBytes offsets = take(buffers.offsets, sizes.offsets, "offsets");
  return {encoding == Encoding::kDense ? take(buffers.payload, sizes.payload, "payload")
                                       : buffers.payload,
          scales, offsets};
}

PackedBuffers take_staging(MutableBytes staging, const PackedSizes& sizes) {
  return sizes.within(take(staging, sizes.total(), "staging"));
}

PackJob pack_job(const ArrayRef& values, const Format& format, const PackedBuffers& buffers,
                 const PackOptions& options) {
  const Format stored = checked_format(format, values.dtype, options);
  const PackedSizes sizes = max_packed_sizes(format, values.dtype, values.shape, options.encoding);
  const PackedParts parts = parts_of(take(buffers, sizes, options.encoding), options.encoding);
  return {values.data, values.dtype, options.overflow, {stored, values.shape, parts}};
}

UnpackJob unpack_job(const PackedView& packed, const MutableArrayRef& out,
                     const UnpackOptions& options) {
  if (out.count != packed.count()) {
    throw Error(fmt::format("the array has {} values, but the output has room for {}",
                            packed.count(), out.count));
  }
  return {packed, out.data, out.dtype, options.overflow};
}

// Packs the parts of a dense array in order, with any scales chosen on the way.
class PartPacker {
 public:
  PartPacker(const PackJob& job, const Call& call) : job_(job), call_(call) {}

  void pack(const Interval& part) {
    if (lacks_scales_) {
      if (try_scale_and_pack_strips(job_, part, call_)) return;
      choose_scales(job_, call_);
      lacks_scales_ = false;
    }
    pack_dense(job_, part, call_);
  }

 private:
  const PackJob& job_;
  const Call& call_;
  bool lacks_scales_ = job_.packed.format().is_scaled();
};

// Cuts an array for a transfer, and calls use(values, bytes of the payload) for each chunk.
// Converting the first chunk of a download, or the last of an upload, overlaps nothing, so that one
// is small. Each copy has a fixed cost, so the others grow as fast as the GPU can keep ahead.
template <class Use>
void for_each_chunk(const PackedView& packed, DType dtype, bool small_first, const Use& use) {
  constexpr uint64_t kSmallest = 2 << 20;  // values: a few microseconds of the GPU
  constexpr double kMemoryOverLink = 45;   // in bytes per second
  const uint64_t count = packed.count();
  const uint64_t width = packed.format().width;
  const double growth = std::max(1.0, kMemoryOverLink * width / (width + 8 * size_of(dtype)));

  uint64_t cuts[kMostChunks + 1] = {};  // from the end that has the small chunk
  size_t chunks = 0;
  for (double size = std::max(kSmallest, count / kMostChunks); cuts[chunks] != count;
       size *= growth) {
    const bool is_last = chunks + 1 == kMostChunks || 2 * size > count - cuts[chunks];
    cuts[chunks + 1] = is_last ? count : cuts[chunks] + static_cast<uint64_t>(size);
    ++chunks;
  }
  Interval values;
  Interval bytes;
  for (size_t i = 1; i <= chunks; ++i) {
    const uint64_t cut = small_first ? cuts[i] : count - cuts[chunks - i];
    values = {values.end, i == chunks ? count : cut / kChunkAlignment * kChunkAlignment};
    bytes = {bytes.end, divide_up(packed.first_bit() + values.end * width, 8)};
    use(values, bytes);
  }
}

}  // namespace

struct Codec::State {
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  State() = default;
  ~State() {
    if (event != nullptr) cudaEventDestroy(event);
    if (copies != nullptr) cudaStreamDestroy(copies);
  }

  Workspace* workspace() const { return reinterpret_cast<Workspace*>(memory.get()); }

  Call next_call(Stream stream) {
    return {stream, {&workspace()->outcome.failure, ++calls}, workspace()};
  }

  // Makes `later` wait for the work that `earlier` has now.
  void order(Stream earlier, Stream later) const {
    cuda::check(cudaEventRecord(event, earlier), "ordering two streams");
    cuda::check(cudaStreamWaitEvent(later, event), "ordering two streams");
  }

  void clear(Stream stream) const {
    cuda::check(cudaMemsetAsync(&workspace()->outcome.failure, 0, sizeof(Failure), stream),
                "clearing a status");
  }

  // In a call of its own, so that a value that does not fit at all is reported first.
  void check_error(const PackJob& job, const PackOptions& options, Stream stream) {
    if (options.max_error) check_max_error(job, *options.max_error, next_call(stream));
  }

  std::shared_ptr<std::byte[]> memory = allocate_device(sizeof(Workspace));
  std::shared_ptr<std::byte[]> readback = allocate_pinned(sizeof(Outcome));
  Stream copies = nullptr;
  cudaEvent_t event = nullptr;
  uint64_t calls = 0;
};

PackedSizes max_packed_sizes(const Format& format, DType dtype, const Shape& shape,
                             Encoding encoding) {
  const Format stored = checked_format(format, dtype, {encoding});
  const uint64_t count = shape.count();
  PackedSizes sizes =
      dense_sizes(stored, BlockGrid::of(stored, count, shape.row_length()), 0, count);
  if (encoding == Encoding::kVarint) sizes.payload = count * varint_size(stored.code_mask());
  return sizes;
}

Codec::Codec(Stream stream)
    : stream_(stream), state_(new State, [](State* state) { delete state; }) {
  cuda::check(cudaStreamCreateWithFlags(&state_->copies, cudaStreamNonBlocking),
              "creating a stream");
  cuda::check(cudaEventCreateWithFlags(&state_->event, cudaEventDisableTiming),
              "creating an event");
  cuda::check(cudaMemsetAsync(state_->workspace(), 0, sizeof(Outcome), stream),
              "clearing a status");
  synchronize(stream);
}

PackedView Codec::pack_into(const ArrayRef& values, const Format& format,
                            const PackedBuffers& buffers, const PackOptions& options) {
  const PackJob job = pack_job(values, format, buffers, options);
  const Call call = state_->next_call(stream_);
  if (options.encoding == Encoding::kVarint) {
    measure_varints(job, call);
    write_varints(job, call);
  } else {
    PartPacker(job, call).pack({0, values.count()});
  }
  state_->check_error(job, options, stream_);
  return job.packed;
}

DeviceArray Codec::pack(const ArrayRef& values, const Format& format, const PackOptions& options) {
  PackedSizes sizes = max_packed_sizes(format, values.dtype, values.shape, options.encoding);
  if (options.encoding == Encoding::kVarint) {
    const PartsMemory scales({0, sizes.scales, sizes.offsets}, allocate_device);
    measure_varints(pack_job(values, format, scales.buffers, options), state_->next_call(stream_));
    sizes.payload = varint_bytes();
  }
  const PartsMemory memory(sizes, allocate_device);
  const PackedView view = pack_into(values, format, memory.buffers, options);
  check();
  return {view, values.shape, memory.owner};
}

void Codec::unpack(const PackedView& packed, const MutableArrayRef& out,
                   const UnpackOptions& options) {
  const UnpackJob job = unpack_job(packed, out, options);
  const Call call = state_->next_call(stream_);
  if (packed.encoding() == Encoding::kVarint) return unpack_varints(job, call);
  unpack_dense(job, {0, out.count}, call);
}

void Codec::upload_and_unpack(const narrowcast::PackedView& packed, MutableBytes staging,
                              const MutableArrayRef& out, const UnpackOptions& options) {
  const PackedBuffers staged = take_staging(staging, sizes_of(packed.parts()));
  const UnpackJob job = unpack_job({packed, staged}, out, options);
  const Call call = state_->next_call(stream_);
  if (packed.encoding() == Encoding::kVarint) {
    copy_parts(staged, packed.parts(), stream_);
    return unpack_varints(job, call);
  }
  state_->order(stream_, state_->copies);
  copy_scales(staged, packed.parts(), state_->copies);
  for_each_chunk(job.packed, out.dtype, false, [&](const Interval& part, const Interval& bytes) {
    copy_async(&staged.payload[bytes.begin], &packed.payload()[bytes.begin],
               bytes.end - bytes.begin, state_->copies);
    state_->order(state_->copies, stream_);
    unpack_dense(job, part, call);
  });
}

narrowcast::PackedView Codec::pack_and_download(const ArrayRef& values, const Format& format,
                                                MutableBytes staging, const PackedBuffers& buffers,
                                                const PackOptions& options) {
  if (options.encoding == Encoding::kVarint) {
    throw Error(
        "a download of varints must wait for their size; use Codec::pack and "
        "DeviceArray::download");
  }
  const PackedSizes sizes = max_packed_sizes(format, values.dtype, values.shape);
  const PackedBuffers out = take(buffers, sizes, Encoding::kDense);
  const PackJob job = pack_job(values, format, take_staging(staging, sizes), options);
  const Call call = state_->next_call(stream_);
  PartPacker packer(job, call);
  for_each_chunk(job.packed, values.dtype, true, [&](const Interval& part, const Interval& bytes) {
    packer.pack(part);
    state_->order(stream_, state_->copies);
    copy_async(&out.payload[bytes.begin], job.packed.payload() + bytes.begin,
               bytes.end - bytes.begin, state_->copies);
  });
  copy_scales(out, job.packed.parts(), state_->copies);
  state_->check_error(job, options, stream_);
  state_->order(state_->copies, stream_);
  return {job.packed.format(), values.shape, parts_of(out, Encoding::kDense)};
}

Status Codec::status() { return state_->next_call(stream_).status; }

void Codec::check() {
  copy_async(state_->readback.get(), state_->workspace(), sizeof(Outcome), stream_);
  synchronize(stream_);
  const Failure& failure = reinterpret_cast<const Outcome*>(state_->readback.get())->failure;
  if (failure.call == 0) return;
  state_->clear(stream_);
  throw_error(failure.finding);
}

uint64_t Codec::varint_bytes() {
  check();
  return reinterpret_cast<const Outcome*>(state_->readback.get())->varint_bytes;
}

}  // namespace narrowcast::cuda
