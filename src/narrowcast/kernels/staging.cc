#include "narrowcast/kernels/staging.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "narrowcast/number/error.h"

namespace narrowcast::kernels {
namespace {

// Asking CUDA would start it. Linux's cheapest read of our memory is that of a signal mask, which
// it makes before it finds that the request is none.
bool is_readable(const void* address) {
  constexpr int kNoRequest = -1;
  constexpr uintptr_t kMaskBytes = 8;
  const uintptr_t mask = reinterpret_cast<uintptr_t>(address) / kMaskBytes * kMaskBytes;
  return syscall(SYS_rt_sigprocmask, kNoRequest, mask, nullptr, kMaskBytes) == 0 || errno != EFAULT;
}

}  // namespace

Input on_host(const Input& array) {
  for (const Bytes part : {array.payload(), array.scales(), array.offsets()}) {
    if (part.empty() || is_readable(part.data())) continue;
    throw Error("the CPU cannot read the array; if it is on a GPU, choose the cuda device")
        .in_field(array.name());
  }
  return array;
}

Output on_host(const Output& array) {
  on_host(array.as_input());
  return array;
}

}  // namespace narrowcast::kernels
