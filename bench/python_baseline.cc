// The library's own time for the calls that python_bench.py makes, on the same memory.
#include <chrono>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/pack.h"

using namespace narrowcast;

// Packs `values` into `payload`, or unpacks the other way, on one thread. Returns the seconds.
extern "C" double time_codec(const char* type, float* values, uint64_t count, std::byte* payload,
                             bool unpacks) {
  const Format format = parse_format(type);
  const MutableBytes bytes(payload, dense_bytes(count, format.width));
  const auto start = std::chrono::steady_clock::now();
  if (unpacks) {
    PackedView(format, count, {.payload = bytes}).unpack(std::span(values, count), {.threads = 1});
  } else {
    pack_into(std::span(values, count), format, {bytes}, {.threads = 1});
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
