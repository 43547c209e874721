// How much memory there is, for arrays and for the cache of files.
#pragma once

namespace narrowcast {

// What the machine has available, or less if a container sets a limit.
double available_bytes();

}  // namespace narrowcast
