// Slot: a CUDA stream, and all that the one chunk or slice in flight on it holds.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/link/pipeline.h"
#include "narrowcast/pack/cuda/codec.h"

namespace narrowcast::link {

// One thread at a time uses it, with its GPU current. Methods only queue work unless they say so.
class Slot {
 public:
  Slot(BufferPool& pinned_memory, BufferPool& device_memory);

  cuda::Stream stream() const { return stream_.get(); }

  // Room that lasts until finish().
  PackedBuffers device_buffer(const PackedSizes& sizes);

  // A Codec whose errors finish() places at index `first` of the array `path`, if there is one.
  cuda::Codec& codec_for(std::string_view path, uint64_t first);

  void copy(const PackedParts& from, const PackedBuffers& to) const;

  // Sends a slice, and leaves it dense in `to`. Waits if it is varints.
  void upload(const Source& source, uint64_t slice, bool is_pinned, const PackedBuffers& to);

  // Notes a dense array on the GPU that the kernel writes, or has yet to.
  void send_back_later(Output output, const PackedParts& dense);
  // Or gives the host's room for a dense array, which the caller fills on stream().
  PackedBuffers send_back_now(Collector& collector, const ChunkPlan& chunk, Output output);
  // Sends the noted arrays back. Waits for any that go as varints.
  void send_back(Collector& collector, const ChunkPlan& chunk);

  // Waits for the stream, and throws the first failure. Either way the slot is ready for reuse.
  void finish();
  // The same for work that has failed already.
  void discard() noexcept;

 private:
  struct NamedCodec {
    cuda::Codec codec;
    std::string path;
    uint64_t first = 0;
  };
  struct Pending {
    Output output;
    std::optional<PackedParts> dense;  // unless it is on its way already
  };

  // Changes the encoding of `count` codes, and waits. Returns the bytes used of `to`.
  MutableBytes recode(const Format& format, uint64_t count, const PackedParts& from,
                      Encoding encoding, MutableBytes to);
  PackedBuffers reserve(Collector& collector, const ChunkPlan& chunk, const Output& output,
                        const PackedSizes& sizes);
  void check_codecs();
  void release();

  BufferPool& pinned_memory_;
  BufferPool& device_memory_;
  std::unique_ptr<CUstream_st, void (*)(cuda::Stream)> stream_;
  std::deque<NamedCodec> codecs_;
  size_t codecs_in_use_ = 0;
  std::vector<Buffer> buffers_;
  std::vector<Pending> pending_;
  Collector* collector_ = nullptr;  // with the chunk, once the pending arrays are on their way
  const ChunkPlan* chunk_ = nullptr;
};

}  // namespace narrowcast::link
