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

#ifndef NARROWCAST_XXH3_NAME
#define NARROWCAST_XXH3_NAME kBaselineXxh3
#endif
const Xxh3 NARROWCAST_XXH3_NAME = {hash, update};

}  // namespace narrowcast::detail
