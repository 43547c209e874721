// The pool of threads that large arrays are shared among.
#pragma once

#include <cstddef>
#include <functional>

namespace narrowcast {

// The processors that this process may run on.
int available_threads();

// Calls task(0) to task(tasks - 1), starting them in order, on at most `threads` threads (0: all
// available), the caller's among them. After an exception no further task starts, and the one from
// the lowest task is rethrown. Calls may nest or overlap, and the pool survives fork.
void parallel_for(size_t tasks, int threads, const std::function<void(size_t)>& task);

}  // namespace narrowcast
