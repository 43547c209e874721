#include "narrowcast/flow/engine/stack.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "narrowcast/number/error.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace narrowcast::flow::engine {
namespace {

// Wide, since a large frame would step over one page.
constexpr size_t kGuardBytes = 1 << 20;

}  // namespace

boost::context::stack_context StackAllocator::allocate() const {
  // Tops at one offset would all fall in the same few sets of the cache and the TLB.
  const size_t stagger = index_ % 61 * (4096 + 64);
  const size_t size = kGuardBytes + bytes_ + stagger;
  void* const base = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (base == MAP_FAILED || mprotect(base, kGuardBytes, PROT_NONE) != 0) {
    if (base != MAP_FAILED) munmap(base, size);
    throw Error(
        fmt::format("no stack of {} bytes can be mapped for stage number {}; lower "
                    "stack_bytes, or raise vm.max_map_count",
                    bytes_, index_));
  }
  madvise(base, size, MADV_NOHUGEPAGE);
  boost::context::stack_context stack;
  stack.size = size;
  stack.sp = static_cast<char*>(base) + stack.size;
  return stack;
}

void StackAllocator::deallocate(boost::context::stack_context& stack) const noexcept {
  char* const base = static_cast<char*>(stack.sp) - stack.size;
#ifdef __SANITIZE_ADDRESS__
  // A stage's first frames never return, and their red zones would outlast the mapping.
  __asan_unpoison_memory_region(base, stack.size);
#endif
  munmap(base, stack.size);
}

}  // namespace narrowcast::flow::engine
