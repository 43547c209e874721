// What all files of the module share.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "narrowcast/pack/interrupt.h"

namespace narrowcast::python {

namespace nb = nanobind;

// Each adds its names to the module. The stub is made of their signatures, so one that takes a bare
// handle spells its types in an nb::sig.
void bind_channel(nb::module_& module);
void bind_files(nb::module_& module);
void bind_gpu_arrays(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_pack(nb::module_& module);
void bind_packed_array(nb::module_& module);
void bind_suggest(nb::module_& module);
void bind_dense_records(nb::module_& module);
void bind_schema(nb::module_& module);
void bind_record_files(nb::module_& module);
void bind_jobs(nb::module_& module);

// A name of the package's Python half, such as ("_adapt", "readable").
nb::object package_attr(const char* file, const char* name);

// Runs the handlers of signals that have come, and throws what they raise. It needs no GIL.
void check_signals();

// Nested in ReleaseGil, Clang would not let std::optional construct it.
struct WatchedRelease {
  InterruptWatch watch{check_signals};
  nb::gil_scoped_release gil;
};

// Lets other threads run, and Ctrl-C end the work, while `count` values are worked on, if that
// takes long enough to matter.
class ReleaseGil {
 public:
  explicit ReleaseGil(uint64_t count = kLeastCount) {
    if (count >= kLeastCount) release_.emplace();
  }

 private:
  static constexpr uint64_t kLeastCount = 1 << 14;

  std::optional<WatchedRelease> release_;
};

}  // namespace narrowcast::python
