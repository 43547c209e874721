// The GPU as a Backend. Every buffer lies at a new alignment, between bytes that must not change.
#include <algorithm>
#include <stdexcept>

#include "narrowcast/pack/cuda/codec.h"
#include "support/backend.h"

namespace narrowcast::test {
namespace {

// Buffers on the GPU, with a copy on the host, so that one transfer moves them all.
class Arena {
 public:
  void reset(size_t most) {
    most += 8 * (kGuard + kLine);
    if (most > capacity_) {
      capacity_ = 2 * most;
      device_ = cuda::allocate_device(capacity_);
      host_ = cuda::allocate_pinned(capacity_);
    }
    std::fill_n(host_.get(), most, kPoison);
    used_ = 0;
    gaps_.clear();
  }

  // Half of the buffers are aligned, since those take other paths.
  MutableBytes reserve(size_t size) {
    seed_ = seed_ * 1664525 + 1013904223;
    const size_t start = divide_up(used_ + kGuard, kLine) * kLine + (seed_ >> 31 ? 0 : seed_ >> 27);
    gaps_.emplace_back(used_, start);
    used_ = start + size;
    return {device_.get() + start, size};
  }

  MutableBytes add(Bytes bytes) {
    const MutableBytes place = reserve(bytes.size());
    std::ranges::copy(bytes, on_host(place).begin());
    return place;
  }

  MutableBytes on_host(Bytes place) const {
    return {host_.get() + (place.data() - device_.get()), place.size()};
  }

  void upload() const { cuda::copy_async(device_.get(), host_.get(), used_ + kGuard); }

  void download() {
    cuda::copy_async(host_.get(), device_.get(), used_ + kGuard);
    cuda::synchronize();
    gaps_.emplace_back(used_, used_ + kGuard);
    for (const auto& [begin, end] : gaps_) require_untouched({&host_[begin], end - begin});
  }

  static void require_untouched(Bytes bytes) {
    if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != kPoison; })) {
      throw std::logic_error("the GPU wrote outside its buffers");
    }
  }

 private:
  static constexpr size_t kGuard = 32;
  static constexpr size_t kLine = 16;
  static constexpr std::byte kPoison{0xa5};

  std::shared_ptr<std::byte[]> device_;
  std::shared_ptr<std::byte[]> host_;
  size_t capacity_ = 0;
  size_t used_ = 0;
  std::vector<std::pair<size_t, size_t>> gaps_;
  uint32_t seed_ = 1;
};

class CudaBackend final : public Backend {
 public:
  std::string name() const override { return "cuda"; }

  PackedArray pack(const ArrayRef& values, const Format& format,
                   const PackOptions& options) const override {
    const PackedSizes most =
        cuda::max_packed_sizes(format, values.dtype, values.shape, options.encoding);
    const Bytes source(values.bytes_at(0), values.bytes_at(values.count()));
    arena_.reset(source.size() + most.total());
    const ArrayRef in(arena_.add(source).data(), values.dtype, values.shape);
    const PackedBuffers out{arena_.reserve(most.payload), arena_.reserve(most.scales),
                            arena_.reserve(most.offsets)};
    arena_.upload();
    const Format stored = codec_.pack_into(in, format, out, options).format();
    arena_.download();
    const uint64_t varint_bytes = codec_.varint_bytes();
    const size_t size = options.encoding == Encoding::kDense ? most.payload : varint_bytes;
    const Bytes payload = arena_.on_host(out.payload);
    Arena::require_untouched(payload.subspan(size));
    const PackedView view(stored, values.shape,
                          {options.encoding, payload.first(size), arena_.on_host(out.scales),
                           arena_.on_host(out.offsets)});
    // A copy would clear the padding, which is part of what is tested.
    if (!view.is_whole()) throw std::logic_error("the GPU left bits in the padding");
    return PackedArray(view);
  }

  void unpack(const PackedView& packed, const MutableArrayRef& out,
              Overflow overflow) const override {
    const size_t size = out.count * size_of(out.dtype);
    arena_.reset(packed.size_bytes() + size);
    const cuda::PackedView in(packed, {arena_.add(packed.payload()), arena_.add(packed.scales()),
                                       arena_.add(packed.offsets())});
    const MutableBytes values = arena_.reserve(size);
    arena_.upload();
    codec_.unpack(in, {values.data(), out.dtype, out.count}, {overflow});
    arena_.download();
    codec_.check();
    std::ranges::copy(arena_.on_host(values), out.bytes_at(0));
  }

 private:
  mutable Arena arena_;
  mutable cuda::Codec codec_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend() {
  return cuda::device_count() == 0 ? nullptr : std::make_unique<CudaBackend>();
}

}  // namespace narrowcast::test
