// What stands in for the cuda folder in a build without nvcc.
#include "narrowcast/kernels/ax/devices.h"
#include "narrowcast/kernels/gemm/devices.h"
#include "narrowcast/kernels/heston/job.h"
#include "narrowcast/kernels/staging.h"

namespace narrowcast::kernels {

struct Staging::Copies {};

Staging::Staging(const Options& options) {
  if (options.device == Device::kCuda) refuse_cuda();
}
Staging::~Staging() = default;
Input Staging::read(const Input& array) { return on_host(array); }
Output Staging::write(const Output& array) { return on_host(array); }
Output Staging::update(const Output& array) { return on_host(array); }
void Staging::finish(Stats& /*stats*/) {}

void detail::gemm_on_cuda(const GemmProblem& /*problem*/, const Options& /*options*/) {
  refuse_cuda();
}
void detail::conv_on_cuda(const ConvProblem& /*problem*/, const Options& /*options*/) {
  refuse_cuda();
}
Stats detail::ax_on_cuda(const AxProblem& /*problem*/, const Options& /*options*/) {
  refuse_cuda();
}
std::unique_ptr<detail::CgPasses> detail::cg_on_cuda(const CgProblem& /*problem*/,
                                                     const Options& /*options*/) {
  refuse_cuda();
}

void detail::stream_on_cuda(const PathStream& /*stream*/, const Options& /*options*/) {
  refuse_cuda();
}

}  // namespace narrowcast::kernels
