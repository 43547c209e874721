// A DMA engine on the stream shell's two AXI4-Streams: one packet each way for a job.
#include <algorithm>

#include "narrowcast/link/rtl/data_port.h"

namespace narrowcast::rtl {
namespace {

class Streams : public DataPort {
 public:
  Streams(const Model& model, const Buffers& buffers, Dice& dice)
      : buffers_(buffers),
        dice_(dice),
        in_(model, "s_axis_t", dice),
        out_(model, "m_axis_t", {"data", "keep", "last", "user"}, dice),
        in_data_(model.pin("s_axis_tdata")),
        in_keep_(model.pin("s_axis_tkeep")),
        in_last_(model.pin("s_axis_tlast")),
        out_data_(model.pin("m_axis_tdata")),
        out_keep_(model.pin("m_axis_tkeep")),
        out_last_(model.pin("m_axis_tlast")),
        out_failed_(model.pin("m_axis_tuser")) {}

  size_t word_bytes() const override { return in_data_.bytes.size(); }

  void begin_job() override {
    unsent_ = buffers_.input;
    packet_.clear();
    is_sending_ = is_receiving_ = true;
  }

  void drive() override {
    out_.drive(true);
    if (!in_.drive(is_sending_)) return;
    const size_t size = std::min(unsent_.size(), word_bytes());
    std::ranges::copy(unsent_.first(size), in_data_.bytes.begin());
    dice_.fill(in_data_.bytes.subspan(size));
    std::ranges::fill(in_keep_.bytes, std::byte{0});
    for (size_t i = 0; i < size; ++i) in_keep_.bytes[i / 8] |= std::byte{1} << i % 8;
    unsent_ = unsent_.subspan(size);
    in_last_.set(unsent_.empty());
  }

  void observe() override {
    if (in_.observe() && unsent_.empty()) is_sending_ = false;
    if (out_.observe()) receive_beat();
  }

  void reset() override {
    is_sending_ = is_receiving_ = false;
    in_.reset();
    out_.reset();
  }

  void check_is_quiet() const override {
    if (is_sending_ || is_receiving_) violation("the unit is idle while a packet is under way");
  }

  Bytes output(size_t size) const override {
    if (failed_ || size != packet_.size()) violation("the packet and the registers disagree");
    return packet_;
  }

 private:
  void receive_beat() {
    if (!is_receiving_) violation("a beat came after the packet's end");
    is_receiving_ = out_last_.get() == 0;
    failed_ = out_failed_.get() != 0;
    size_t size = 0;
    for (size_t i = 0; i < word_bytes(); ++i) {
      if (out_keep_.bit(i) && i != size++) violation("tkeep has a hole");
    }
    if (is_receiving_ && size != word_bytes()) violation("a beat before the last is not full");
    if (size == 0 && !packet_.empty()) violation("a packet with bytes ends in a beat without any");
    packet_.insert(packet_.end(), out_data_.bytes.data(), out_data_.bytes.data() + size);
  }

  const Buffers& buffers_;
  Dice& dice_;
  Sender in_;
  Receiver out_;
  Pin in_data_, in_keep_, in_last_, out_data_, out_keep_, out_last_, out_failed_;

  Bytes unsent_;
  std::vector<std::byte> packet_;
  bool is_sending_ = false;
  bool is_receiving_ = false;
  bool failed_ = false;
};

}  // namespace

std::unique_ptr<DataPort> attach_streams(const Model& model, const Buffers& buffers, Dice& dice) {
  return std::make_unique<Streams>(model, buffers, dice);
}

}  // namespace narrowcast::rtl
