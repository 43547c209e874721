#include "awkward.nc.cuh"
#include "gen/kernel.h"

namespace narrowcast::test {
namespace {

__global__ void multiply_each(Arrays::samples::View samples, Arrays::weights::View weights,
                              Arrays::products::MutableView products) {
  products.set(threadIdx.x, samples[threadIdx.x] * weights[threadIdx.x]);
}

using Hit = Arrays::hits::Members;

__global__ void boost_whole(Arrays::hits::View in, Arrays::hits::MutableView out) {
  const uint64_t i = threadIdx.x;
  auto hit = out.draft(i, in[i]);
  hit.set<Hit::energy>(2 * hit.get<Hit::energy>());
  hit.set<Hit::place_x>(2 * hit.get<Hit::place_x>());
  hit.set<Hit::time>(hit.get<Hit::time>() + hit.get<Hit::class_>());
  hit.store();
}

// Two blocks write each record at once.
__global__ void boost_members(Arrays::hits::View in, Arrays::hits::MutableView out) {
  const uint64_t i = threadIdx.x;
  if (blockIdx.x == 0) {
    out.set<Hit::energy>(i, 2 * in.get<Hit::energy>(i));
    out.set<Hit::place_y>(i, in.get<Hit::place_y>(i));
    out.set_code<Hit::class_>(i, in.code<Hit::class_>(i));
  } else {
    out.set<Hit::place_x>(i, 2 * in.get<Hit::place_x>(i));
    out.set<Hit::time>(i, in.get<Hit::time>(i) + in.get<Hit::class_>(i));
  }
}

}  // namespace

void boost(Arrays::hits::View in, Arrays::hits::MutableView out, bool by_members) {
  if (by_members) {
    boost_members<<<2, in.count()>>>(in, out);
  } else {
    boost_whole<<<1, in.count()>>>(in, out);
  }
}

void multiply(Arrays::samples::View samples, Arrays::weights::View weights,
              Arrays::products::MutableView products) {
  multiply_each<<<1, products.count()>>>(samples, weights, products);
}

}  // namespace narrowcast::test
