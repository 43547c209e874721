// An hls::stream that never gives a made-up item, and can clock a model while it waits.
#pragma once

#include <deque>
#include <functional>
#include <stdexcept>

namespace hls {

// Called whenever a stream is found empty.
inline std::function<void()>& on_wait() {
  static std::function<void()> wait;
  return wait;
}

template <class Item>
class stream {
 public:
  stream() = default;
  stream(const stream&) = delete;

  bool empty() const { return items_.empty(); }
  size_t size() const { return items_.size(); }
  void write(const Item& item) { items_.push_back(item); }

  Item read() {
    while (empty()) wait();
    const Item item = items_.front();
    items_.pop_front();
    return item;
  }

  bool read_nb(Item& item) {
    if (empty()) wait();
    if (empty()) return false;
    item = read();
    return true;
  }

 private:
  static void wait() {
    if (!on_wait()) throw std::runtime_error("a stream was read while empty");
    on_wait()();
  }

  std::deque<Item> items_;
};

}  // namespace hls
