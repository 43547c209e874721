// Codec: packs and unpacks on the GPU, with the CPU's bits and the CPU's errors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "narrowcast/pack/cuda/device_array.h"
#include "narrowcast/pack/cuda/packed_view.h"
#include "narrowcast/pack/cuda/runtime.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast::cuda {

// The buffers that pack_into() can need: exact, but for varints, which get their worst case.
PackedSizes max_packed_sizes(const Format& format, DType dtype, const Shape& shape,
                             Encoding encoding = Encoding::kDense);

// Queues work on one stream. A method neither allocates nor waits unless it says so. Bad arguments
// throw at once; bad data is remembered on the GPU until check(). Arrays and buffers are in device
// or pinned memory, at any alignment, and nothing outside them is touched.
//
// One thread at a time may use a Codec, with the GPU current that was when it was made.
class Codec {
 public:
  // Allocates a fixed workspace of a few hundred KiB, and waits for the stream.
  explicit Codec(Stream stream = nullptr);

  Stream stream() const { return stream_; }

  // The view has the stored format. For varints its payload is all of buffers.payload, of which
  // varint_bytes() are used.
  PackedView pack_into(const ArrayRef& values, const Format& format, const PackedBuffers& buffers,
                       const PackOptions& options = {});

  // Allocates an array of the exact size, packs, and calls check().
  DeviceArray pack(const ArrayRef& values, const Format& format, const PackOptions& options = {});

  // `out` must have room for exactly packed.count() values.
  void unpack(const PackedView& packed, const MutableArrayRef& out,
              const UnpackOptions& options = {});

  // These two join the above to a transfer, in chunks, so that converting costs no time beside the
  // link's. The packed array is on the host, best in pinned memory. `staging` is device memory for
  // all of its parts, and holds them afterwards. Varints go in one chunk, and only upwards.
  void upload_and_unpack(const narrowcast::PackedView& packed, MutableBytes staging,
                         const MutableArrayRef& out, const UnpackOptions& options = {});
  // The view's bytes are there once check() has returned.
  narrowcast::PackedView pack_and_download(const ArrayRef& values, const Format& format,
                                           MutableBytes staging, const PackedBuffers& buffers,
                                           const PackOptions& options = {});

  // For kernels of your own that write packed values. Take a new one for each launch.
  Status status();

  // Waits for the stream. If a call since the last check met bad data, throws the Error that the
  // CPU would have for the first such call. The Codec stays usable.
  void check();

  // Calls check(), and returns the size of the latest varint payload that was packed.
  uint64_t varint_bytes();

 private:
  struct State;

  Stream stream_;
  std::unique_ptr<State, void (*)(State*)> state_;
};

}  // namespace narrowcast::cuda
