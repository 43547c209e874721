#include "narrowcast/wire/file/xxh3.h"

// Its functions are then static, so that no build's code stands in for another's.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace narrowcast::detail {
namespace {

uint64_t hash(const void* bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

void update(void* state, const void* bytes, size_t size) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}

}  // namespace

#ifdef NARROWCAST_XXH3_AVX2
const Xxh3 kAvx2Xxh3 = {hash, update};
#else
const Xxh3 kBaselineXxh3 = {hash, update};
#endif

}  // namespace narrowcast::detail
