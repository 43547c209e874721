// Libprotobuf's quickest calls: no check for required fields, and straight into an array.
#pragma once

#include <vector>

#include "narrowcast/pack/packed_view.h"

namespace narrowcast::bench {

using Buffer = std::vector<std::byte>;

template <class Stock>
size_t stock_encode(const Stock& message, Buffer& out) {
  const size_t size = message.ByteSizeLong();
  (void)message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(out.data()));
  return size;
}

template <class Stock>
bool stock_decode(Bytes bytes, Stock& message) {
  return message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace narrowcast::bench
