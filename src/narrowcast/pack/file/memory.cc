#include "narrowcast/pack/file/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace narrowcast {

double available_bytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;) {
    if (double kib = 0; word == "MemAvailable:" && memory >> kib) bytes = 1024 * kib;
  }
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace narrowcast
