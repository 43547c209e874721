// What a model, the shared library that build_model.sh makes, offers its host: pins and time.
#pragma once

#include <cstdint>

extern "C" {

struct NarrowcastPin {
  const char* name;  // null past the last pin
  void* data;        // little-endian
  uint32_t size;     // of data, in bytes
};

// Takes the text of a VCD file. Verilator's own writer would abort on a full disk.
struct NarrowcastTrace {
  void (*write)(void* file, const char* text, uint64_t size);
  void* file;
};

struct NarrowcastModel {
  // State starts as random bits from `seed`. Returns null if `trace` is not null, but the model was
  // built without --trace.
  void* (*open)(uint32_t seed, const NarrowcastTrace* trace);
  void (*close)(void* instance);
  const NarrowcastPin* (*pins)(void* instance);
  // Half a clock cycle: takes in the inputs, the clock among them, and settles the outputs.
  // Returns 0 once the design has called $finish or failed an assertion.
  int (*evaluate)(void* instance);
  void (*flush_trace)(void* instance);
};

// The library's one symbol. Its number changes whenever this file's layout does.
extern __attribute__((visibility("default"))) const NarrowcastModel narrowcast_model_2;
}
