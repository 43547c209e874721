#include "awkward.nc.cuh"
#include "gen/kernel.h"

namespace narrowcast::test {
namespace {

__global__ void multiply_each(Arrays::samples::View samples, Arrays::weights::View weights,
                              Arrays::products::MutableView products) {
  products.set(threadIdx.x, samples[threadIdx.x] * weights[threadIdx.x]);
}

}  // namespace

void multiply(Arrays::samples::View samples, Arrays::weights::View weights,
              Arrays::products::MutableView products) {
  multiply_each<<<1, products.count()>>>(samples, weights, products);
}

}  // namespace narrowcast::test
