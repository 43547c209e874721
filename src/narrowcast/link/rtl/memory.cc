// Host memory behind an AXI4 slave. It answers in order, and checks every burst.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "narrowcast/link/rtl/data_port.h"

namespace narrowcast::rtl {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kIncrementing = 1;
constexpr uint64_t kSlaveError = 2;

struct Burst {
  uint64_t offset;  // of its next word, in the buffer
  uint64_t words;   // left
  uint64_t due = 0;
  bool failed = false;
};

// The channel AR or AW.
class AddressChannel : public Receiver {
 public:
  AddressChannel(const Model& model, const std::string& prefix, Dice& dice)
      : Receiver(model, prefix, {"addr", "len", "size", "burst"}, dice),
        address_(model.pin(prefix + "addr")),
        length_(model.pin(prefix + "len")),
        size_(model.pin(prefix + "size")),
        kind_(model.pin(prefix + "burst")) {}

  // Each of its words must hold a byte of the buffer.
  Burst burst(uint64_t word_bytes, uint64_t buffer_address, uint64_t buffer_size) const {
    const uint64_t address = address_.get();
    const Burst burst = {address - buffer_address, length_.get() + 1};
    const auto refuse = [&](std::string_view why) {
      violation(fmt::format("a burst of {} words at {:#x} {}", burst.words, address, why));
    };
    if (kind_.get() != kIncrementing || uint64_t{1} << size_.get() != word_bytes ||
        address % word_bytes != 0) {
      refuse("is not aligned, full-width and INCR");
    }
    if (address % kPageBytes + burst.words * word_bytes > kPageBytes) refuse("crosses 4 KiB");
    if (burst.offset >= buffer_size ||
        burst.offset + (burst.words - 1) * word_bytes >= buffer_size) {
      refuse("leaves the job's buffer");
    }
    return burst;
  }

 private:
  Pin address_, length_, size_, kind_;
};

class Memory : public DataPort {
 public:
  Memory(const Model& model, const std::string& prefix, const Buffers& buffers,
         const Conditions& conditions, Dice& dice)
      : buffers_(buffers),
        conditions_(conditions),
        dice_(dice),
        ar_(model, prefix + "ar", dice),
        aw_(model, prefix + "aw", dice),
        w_(model, prefix + "w", {"data", "strb", "last"}, dice),
        r_(model, prefix + "r", dice),
        b_(model, prefix + "b", dice),
        rdata_(model.pin(prefix + "rdata")),
        rresp_(model.pin(prefix + "rresp")),
        rlast_(model.pin(prefix + "rlast")),
        wdata_(model.pin(prefix + "wdata")),
        wstrb_(model.pin(prefix + "wstrb")),
        wlast_(model.pin(prefix + "wlast")),
        bresp_(model.pin(prefix + "bresp")) {}

  size_t word_bytes() const override { return rdata_.bytes.size(); }

  void begin_job() override { data_first_ = conditions_.stalls > 0 && dice_.below(2) == 0; }

  void drive() override {
    ++now_;
    ar_.drive(true);
    aw_.drive(!data_first_ || !early_words_.empty());
    w_.drive(data_first_ || !writes_.empty());
    if (r_.drive(is_due(reads_))) offer_word(reads_.front());
    if (b_.drive(is_due(answers_))) bresp_.set(answers_.front().failed ? kSlaveError : 0);
  }

  void observe() override {
    if (ar_.observe()) {
      reads_.push_back(ar_.burst(word_bytes(), buffers_.input_address, buffers_.input.size()));
      reads_.back().due = now_ + conditions_.latency;
    }
    if (r_.observe() && advance(reads_.front())) reads_.pop_front();
    if (b_.observe()) answers_.pop_front();
    if (aw_.observe()) {
      writes_.push_back(aw_.burst(word_bytes(), buffers_.output_address, buffers_.output.size()));
    }
    if (w_.observe()) {
      Word& word = early_words_.emplace_back();
      std::ranges::copy(wdata_.bytes, word.data);
      std::ranges::copy(wstrb_.bytes, word.strobes);
      word.is_last = wlast_.get() != 0;
    }
    for (; !writes_.empty() && !early_words_.empty(); early_words_.pop_front()) {
      store(early_words_.front());
    }
  }

  void reset() override {
    for (std::deque<Burst>* bursts : {&reads_, &writes_, &answers_}) bursts->clear();
    early_words_.clear();
    ar_.reset();
    aw_.reset();
    w_.reset();
    r_.reset();
    b_.reset();
  }

  void check_is_quiet() const override {
    if (!reads_.empty() || !writes_.empty() || !answers_.empty() || !early_words_.empty() ||
        ar_.is_offered() || aw_.is_offered() || w_.is_offered()) {
      violation("the unit is idle while a burst is under way");
    }
  }

  Bytes output(size_t size) const override {
    if (size > buffers_.output.size()) violation("the output's size is past its buffer");
    return buffers_.output.first(size);
  }

 private:
  struct Word {
    std::byte data[128];
    std::byte strobes[16];
    bool is_last;
  };

  bool is_due(const std::deque<Burst>& bursts) const {
    return !bursts.empty() && bursts.front().due <= now_;
  }

  bool fails(const Burst& burst, std::optional<uint64_t> error_at) const {
    return error_at && *error_at - burst.offset < word_bytes();
  }

  // Whether that was its last word.
  bool advance(Burst& burst) const {
    burst.offset += word_bytes();
    return --burst.words == 0;
  }

  void offer_word(const Burst& burst) {
    const bool failed = fails(burst, conditions_.read_error_at);
    const Bytes rest = buffers_.input.subspan(burst.offset);
    const size_t size = failed ? 0 : std::min(rest.size(), word_bytes());
    std::ranges::copy(rest.first(size), rdata_.bytes.begin());
    dice_.fill(rdata_.bytes.subspan(size));
    rresp_.set(failed ? kSlaveError : 0);
    rlast_.set(burst.words == 1);
  }

  void store(Word& word) {
    Burst& burst = writes_.front();
    if (word.is_last != (burst.words == 1)) violation("wlast is not on a burst's last word alone");
    burst.failed |= fails(burst, conditions_.write_error_at);
    const MutableBytes rest = buffers_.output.subspan(burst.offset);
    const Pin strobes = {word.strobes};
    for (size_t i = 0; i < word_bytes(); ++i) {
      if (!strobes.bit(i)) continue;
      if (i >= rest.size()) violation("a write's strobes reach past the output buffer");
      if (!burst.failed) rest[i] = word.data[i];
    }
    if (!advance(burst)) return;
    burst.due = now_ + conditions_.latency;
    answers_.push_back(burst);
    writes_.pop_front();
  }

  const Buffers& buffers_;
  const Conditions& conditions_;
  Dice& dice_;
  AddressChannel ar_, aw_;
  Receiver w_;
  Sender r_, b_;
  Pin rdata_, rresp_, rlast_, wdata_, wstrb_, wlast_, bresp_;

  uint64_t now_ = 0;
  // A slave may wait for a write's address before it takes the data, or the other way round.
  bool data_first_ = false;
  std::deque<Burst> reads_, writes_, answers_;
  std::deque<Word> early_words_;  // not yet matched with an address
};

}  // namespace

std::unique_ptr<DataPort> attach_memory(const Model& model, const std::string& prefix,
                                        const Buffers& buffers, const Conditions& conditions,
                                        Dice& dice) {
  return std::make_unique<Memory>(model, prefix, buffers, conditions, dice);
}

}  // namespace narrowcast::rtl
