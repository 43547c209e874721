// ModelCache: Verilator models of generated hardware, each built once for this user.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "narrowcast/wire/hardware/design.h"

namespace narrowcast {

// Models lie in $XDG_CACHE_HOME/narrowcast, named by a hash of their sources and tools. Any number
// of programs may use the folder at once, and it may be deleted whenever none does.
class ModelCache {
 public:
  // Throws an Error that says what to install.
  ModelCache();

  // The model's path.
  std::string get(const HardwareDesign& design, bool with_trace) const;

 private:
  std::filesystem::path folder_;
  std::string tools_;  // their versions
};

}  // namespace narrowcast
