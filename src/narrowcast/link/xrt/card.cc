// The kernel is user-managed: XRT gives its registers and buffers, and Unit runs the jobs.
#include "narrowcast/link/xrt/card.h"

#include <experimental/xrt_ip.h>
#include <experimental/xrt_xclbin.h>
#include <fmt/format.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>

#include <algorithm>
#include <charconv>

#include "narrowcast/link/hardware/backend.h"

namespace narrowcast::hardware {
namespace {

// XRT throws the standard library's exceptions.
template <class Call>
auto calling(std::string_view failure, const Call& call) {
  try {
    return call();
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} (XRT says: {})", failure, error.what()));
  }
}

// In the card's memory, with a copy on the host.
class CardBuffer {
 public:
  CardBuffer(const xrt::device& device, const xrt::xclbin::arg& argument)
      : device_(device), bank_(argument.get_mems().at(0).get_index()) {}

  uint64_t reserve(size_t size) {
    constexpr size_t kPageBytes = 4096;  // also room for the last bus word
    if (size >= size_) {
      buffer_ = {};
      size_ = 0;
      const size_t rounded = (size / kPageBytes + 1) * kPageBytes;
      buffer_ = calling(fmt::format("the card has no room for {} bytes", size),
                        [&] { return xrt::bo(device_, rounded, bank_); });
      size_ = rounded;
    }
    return buffer_.address();
  }

  std::byte* data() { return buffer_.map<std::byte*>(); }

  void copy(xclBOSyncDirection direction, size_t size) {
    if (size == 0) return;
    calling("cannot copy between host and card", [&] { buffer_.sync(direction, size, 0); });
  }

 private:
  xrt::device device_;
  xrt::memory_group bank_;
  xrt::bo buffer_;
  size_t size_ = 0;
};

class XrtCard : public Card {
 public:
  // The arguments' numbers are kernel.xml's.
  XrtCard(std::string name, const xrt::device& device, const xrt::xclbin& bitstream,
          const xrt::xclbin::ip& instance)
      : name_(std::move(name)),
        input_(device, instance.get_arg(0)),
        output_(device, instance.get_arg(2)),
        kernel_(device, bitstream.get_uuid(), braced(instance.get_name())) {}

  std::string description() const override { return name_; }

  uint32_t read(Register offset) override {
    return calling(kNoRegisters,
                   [&] { return kernel_.read_register(static_cast<uint32_t>(offset)); });
  }

  void write(Register offset, uint32_t value) override {
    calling(kNoRegisters, [&] { kernel_.write_register(static_cast<uint32_t>(offset), value); });
  }

  uint64_t send_input(Bytes input) override {
    const uint64_t address = input_.reserve(input.size());
    std::ranges::copy(input, input_.data());
    input_.copy(XCL_BO_SYNC_BO_TO_DEVICE, input.size());
    return address;
  }

  uint64_t reserve_output(size_t capacity) override { return output_.reserve(capacity); }

  Bytes receive_output(size_t size) override {
    output_.copy(XCL_BO_SYNC_BO_FROM_DEVICE, size);
    return {output_.data(), size};
  }

 private:
  static constexpr std::string_view kNoRegisters = "cannot reach the kernel's registers";

  // An xclbin lists "kernel:instance", and XRT opens "kernel:{instance}".
  static std::string braced(std::string name) { return name.insert(name.find(':') + 1, "{") + "}"; }

  std::string name_;
  CardBuffer input_;
  CardBuffer output_;
  xrt::ip kernel_;
};

}  // namespace

std::unique_ptr<Card> open_xrt_card(std::string_view unit) {
  unsigned index = 0;
  const auto [end, failure] = std::from_chars(unit.data(), unit.data() + unit.size(), index);
  const std::string_view rest = unit.substr(end - unit.data());
  const bool has_index = failure == std::errc() && rest.starts_with(':');
  const std::string path(has_index ? rest.substr(1) : unit);
  if (!has_index) index = 0;
  if (path.empty()) {
    throw Error("name the bitstream, as in xrt:FILE.xclbin, or xrt:1:FILE.xclbin for another card");
  }

  const auto bitstream = calling("cannot read " + path, [&] { return xrt::xclbin(path); });
  const xrt::xclbin::kernel kernel = bitstream.get_kernel("narrowcast_kernel");
  if (!kernel || kernel.get_cus().empty()) throw Error("it has no narrowcast_kernel").in_file(path);
  xrt::device device = calling(
      fmt::format("cannot open card {}; install XRT's driver and check with xbutil examine", index),
      [&] { return xrt::device(index); });
  return calling("cannot load " + path, [&] {
    device.load_xclbin(bitstream);
    return std::make_unique<XrtCard>(fmt::format("xrt:{} ({})", index, path), device, bitstream,
                                     kernel.get_cus().front());
  });
}

}  // namespace narrowcast::hardware

std::unique_ptr<narrowcast::link::Backend> narrowcast::link::open_xrt(std::string_view unit) {
  return hardware::make_backend(hardware::open_xrt_card(unit));
}
