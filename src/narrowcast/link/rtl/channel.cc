#include "narrowcast/link/rtl/channel.h"

#include <algorithm>

#include "narrowcast/number/error.h"

namespace narrowcast::rtl {

void violation(std::string_view what) {
  throw Error("the model broke a rule of its bus: " + std::string(what));
}

void Dice::fill(MutableBytes bytes) {
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(engine() >> 8);
}

bool Stalls::now() {
  if (dice_.stalls <= 0) return false;
  if (dice_.below(32) == 0) {
    const auto mean = static_cast<uint32_t>(std::min(dice_.stalls, 0.99) * 1000);
    const uint32_t spread = std::min(mean, 1000 - mean);
    per_mille_ = mean - spread + dice_.below(2 * spread + 1);
  }
  return dice_.below(1000) < per_mille_;
}

Receiver::Receiver(const Model& model, const std::string& prefix,
                   std::initializer_list<std::string_view> payload, Dice& dice)
    : prefix_(prefix),
      valid_(model.pin(prefix + "valid")),
      ready_(model.pin(prefix + "ready")),
      stalls_(dice) {
  for (const std::string_view name : payload) {
    payload_.push_back(model.pin(prefix + std::string(name)));
    held_.resize(held_.size() + payload_.back().bytes.size());
  }
}

bool Receiver::observe() {
  if (is_held_ && !is_offered()) violation(prefix_ + "valid fell before its beat was taken");
  if (!is_offered()) return false;
  const bool passes = ready_.get() != 0;
  if (passes && !is_held_) return true;
  std::byte* held = held_.data();
  for (const Pin& pin : payload_) {
    if (is_held_ && std::memcmp(held, pin.bytes.data(), pin.bytes.size()) != 0) {
      violation("the beat of " + prefix_ + "valid changed while it was stalled");
    }
    held = std::ranges::copy(pin.bytes, held).out;
  }
  is_held_ = !passes;
  return passes;
}

Sender::Sender(const Model& model, const std::string& prefix, Dice& dice)
    : valid_(model.pin(prefix + "valid")), ready_(model.pin(prefix + "ready")), stalls_(dice) {}

bool Sender::drive(bool has_beat) {
  const bool is_new = !is_offering_ && has_beat && !stalls_.now();
  is_offering_ |= is_new;
  valid_.set(is_offering_);
  return is_new;
}

bool Sender::observe() {
  if (!is_offering_ || ready_.get() == 0) return false;
  is_offering_ = false;
  return true;
}

}  // namespace narrowcast::rtl
