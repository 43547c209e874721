#include "narrowcast/link/cuda/slot.h"

#include <cuda_runtime_api.h>

#include <utility>

#include "narrowcast/pack/cuda/parts.h"

namespace narrowcast::link {
namespace {

cuda::Stream create_stream() {
  cuda::Stream stream = nullptr;
  cuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

}  // namespace

Slot::Slot(BufferPool& pinned_memory, BufferPool& device_memory)
    : pinned_memory_(pinned_memory),
      device_memory_(device_memory),
      stream_(create_stream(), [](cuda::Stream stream) { cudaStreamDestroy(stream); }) {}

PackedBuffers Slot::device_buffer(const PackedSizes& sizes) {
  ArrayBuffer buffer = device_memory_.take(sizes);
  buffers_.push_back(std::move(buffer.owner));
  return buffer.parts;
}

cuda::Codec& Slot::codec_for(std::string_view path, uint64_t first) {
  for (size_t i = 0; i < codecs_in_use_; ++i) {
    if (codecs_[i].path == path && codecs_[i].first == first) return codecs_[i].codec;
  }
  if (codecs_in_use_ == codecs_.size()) codecs_.push_back({cuda::Codec(stream())});
  NamedCodec& named = codecs_[codecs_in_use_++];
  named.path = path;
  named.first = first;
  return named.codec;
}

void Slot::copy(const PackedParts& from, const PackedBuffers& to) const {
  cuda::detail::copy_parts(to, from, stream());
}

void Slot::upload(const Source& source, uint64_t slice, bool is_pinned, const PackedBuffers& to) {
  PackedParts parts;
  if (is_pinned) {
    parts = source.send_in_place(slice);
  } else {
    const ArrayBuffer staging = pinned_memory_.take(source.max_sizes(slice));
    buffers_.push_back(staging.owner);
    parts = source.send_through(slice, staging.parts);
  }
  if (parts.encoding == Encoding::kDense) return copy(parts, to);

  const MutableBytes varints = device_buffer({parts.payload.size()}).payload;
  copy(parts, {varints, to.scales, to.offsets});
  source.decoding(slice, [&] {
    recode(source.format(), source.range(slice).count, {Encoding::kVarint, varints},
           Encoding::kDense, to.payload);
  });
}

MutableBytes Slot::recode(const Format& format, uint64_t count, const PackedParts& from,
                          Encoding encoding, MutableBytes to) {
  cuda::Codec& codec = codec_for({}, 0);
  const DType dtype = code_dtype(format);
  std::byte* const codes = device_buffer({count * size_of(dtype)}).payload.data();
  codec.unpack({code_format(format), count, {from.encoding, from.payload}}, {codes, dtype, count});
  codec.pack_into({codes, dtype, count}, code_format(format), {to}, {.encoding = encoding});
  if (encoding == Encoding::kVarint) return to.first(codec.varint_bytes());
  codec.check();
  return to;
}

void Slot::send_back_later(Output output, const PackedParts& dense) {
  pending_.push_back({std::move(output), dense});
}

PackedBuffers Slot::reserve(Collector& collector, const ChunkPlan& chunk, const Output& output,
                            const PackedSizes& sizes) {
  const ArrayBuffer room = collector.reserve(chunk, output, sizes);
  buffers_.push_back(room.owner);
  return room.parts;
}

PackedBuffers Slot::send_back_now(Collector& collector, const ChunkPlan& chunk, Output output) {
  const PackedBuffers room =
      reserve(collector, chunk, output, dense_sizes(output.format, output.shape));
  pending_.push_back({std::move(output), std::nullopt});
  return room;
}

void Slot::send_back(Collector& collector, const ChunkPlan& chunk) {
  for (const auto& [output, dense] : pending_) {
    if (!dense) continue;
    PackedParts parts = *dense;
    if (output.encoding == Encoding::kVarint) {
      const uint64_t count = output.shape.count();
      const PackedSizes most = cuda::max_packed_sizes(
          code_format(output.format), code_dtype(output.format), count, Encoding::kVarint);
      parts.payload =
          recode(output.format, count, *dense, Encoding::kVarint, device_buffer(most).payload);
    }
    copy(parts, reserve(collector, chunk, output, sizes_of(parts)));
  }
  collector_ = &collector;
  chunk_ = &chunk;
}

void Slot::check_codecs() {
  for (size_t i = 0; i < codecs_in_use_; ++i) {
    NamedCodec& named = codecs_[i];
    if (named.path.empty()) {
      named.codec.check();
    } else {
      naming(named.path, named.first, [&] { named.codec.check(); });
    }
  }
}

void Slot::finish() {
  try {
    if (codecs_in_use_ == 0) cuda::synchronize(stream());
    check_codecs();  // each waits for the stream
    if (collector_ != nullptr) {
      for (const Pending& sent : pending_) collector_->settle(*chunk_, sent.output.path);
    }
  } catch (...) {
    discard();
    throw;
  }
  release();
}

void Slot::discard() noexcept {
  cudaStreamSynchronize(stream());
  for (size_t i = 0; i < codecs_in_use_; ++i) {
    try {
      codecs_[i].codec.check();
    } catch (const std::exception&) {
      // The job has its failure. This one must only not be found by the next job.
    }
  }
  cudaGetLastError();
  release();
}

void Slot::release() {
  codecs_in_use_ = 0;
  buffers_.clear();
  pending_.clear();
  collector_ = nullptr;
}

}  // namespace narrowcast::link
