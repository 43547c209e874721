// The transform on a GPU is cuFFT's. Plain complex arrays are used in place.
#include <cufft.h>

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "narrowcast/kernels/cuda/gpu.h"
#include "narrowcast/kernels/fft/devices.h"
#include "narrowcast/pack/cuda/codec.h"
#include "narrowcast/pack/shared_library.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr unsigned kThreads = 256;

#define NARROWCAST_CUFFT(name) library().symbol<decltype(name)>(#name)

const SharedLibrary& library() {
  static const SharedLibrary cufft("libcufft.so." + std::to_string(CUFFT_VER_MAJOR),
                                   "fft2 on cuda needs NVIDIA's cuFFT on the library path");
  return cufft;
}

void check(cufftResult result, const std::string& operation) {
  if (result == CUFFT_ALLOC_FAILED) throw Error("the GPU has no memory left for cuFFT's work");
  if (result == CUFFT_SUCCESS) return;
  throw Error("cuFFT failed " + operation + ", with code " + std::to_string(result));
}

class Handle {
 public:
  Handle() { check(NARROWCAST_CUFFT(cufftCreate)(&handle_), "to start"); }
  ~Handle() { NARROWCAST_CUFFT(cufftDestroy)(handle_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  cufftHandle get() const { return handle_; }

 private:
  cufftHandle handle_ = 0;
};

void make_plan(const Handle& plan, const FftProblem& problem, cufftType type) {
  // An axis of one point is left out.
  long long extents[] = {static_cast<long long>(problem.rows),
                         static_cast<long long>(problem.columns)};
  const int rank = problem.rows == 1 || problem.columns == 1 ? 1 : 2;
  if (rank == 1) extents[0] *= extents[1];
  size_t work_bytes = 0;
  check(NARROWCAST_CUFFT(cufftMakePlanMany64)(plan.get(), rank, extents, nullptr, 1, 0, nullptr, 1,
                                              0, type, problem.arrays(), &work_bytes),
        "to plan the transform");
}

// A plan and a codec take a millisecond or two to make, so each thread keeps its latest.
struct Tools {
  std::tuple<int, uint64_t, uint64_t, uint64_t, cufftType> purpose;
  Handle plan;
  cuda::Codec codec;
};

Tools& tools_for(const FftProblem& problem, cufftType type) {
  thread_local std::unique_ptr<Tools> kept;
  const decltype(Tools::purpose) purpose = {current_gpu(), problem.rows, problem.columns,
                                            problem.arrays(), type};
  if (kept && kept->purpose == purpose) return *kept;
  kept.reset();  // its working memory goes first
  auto tools = std::make_unique<Tools>();
  tools->purpose = purpose;
  // cuFFT refuses the transform of one point, which is that point.
  if (problem.rows * problem.columns != 1) make_plan(tools->plan, problem, type);
  kept = std::move(tools);
  return *kept;
}

void execute(const Handle& plan, float* from, float* to, int direction) {
  check(NARROWCAST_CUFFT(cufftExecC2C)(plan.get(), reinterpret_cast<cufftComplex*>(from),
                                       reinterpret_cast<cufftComplex*>(to), direction),
        "to transform");
}

void execute(const Handle& plan, double* from, double* to, int direction) {
  check(NARROWCAST_CUFFT(cufftExecZ2Z)(plan.get(), reinterpret_cast<cufftDoubleComplex*>(from),
                                       reinterpret_cast<cufftDoubleComplex*>(to), direction),
        "to transform");
}

__device__ uint64_t thread_index() { return uint64_t{blockIdx.x} * kThreads + threadIdx.x; }

// In these three, a thread owns one value of the result.
template <class Real>
__global__ void add_imaginary_zeros(const Real* from, Real* to, uint64_t count) {
  if (const uint64_t i = thread_index(); i < count) to[i] = i % 2 == 0 ? from[i / 2] : 0;
}

template <class Real>
__global__ void scale_in_place(Real* values, uint64_t count, Real scale) {
  if (const uint64_t i = thread_index(); i < count) values[i] *= scale;
}

// For a result that shares its first or last byte with other values.
template <class Real>
__global__ void set_each(const Real* from, uint64_t count, cuda::MutablePackedView to,
                         uint64_t first) {
  if (const uint64_t i = thread_index(); i < count) to.set(first + i, from[i]);
}

// cuFFT needs whole points aligned.
template <class Real>
Real* plain_points(const Input& array) {
  Real* const values = plain_values<Real>(array);
  return reinterpret_cast<uintptr_t>(values) % (2 * sizeof(Real)) == 0 ? values : nullptr;
}

template <class Real>
void pack_result(const Real* values, const Output& y, Overflow overflow, cuda::Codec& codec,
                 unsigned blocks) {
  const uint64_t width = y.format().width;
  if (y.first() == 0 && y.count() * width % 8 == 0) {
    codec.pack_into({values, dtype_of<Real>(), y.count()}, y.format(),
                    {.payload = y.payload().first(y.count() * width / 8)}, {.overflow = overflow});
    return;
  }
  const cuda::MutablePackedView whole(y.format(), y.payload().size() * 8 / width, y.payload(),
                                      codec.status(), overflow);
  set_each<<<blocks, kThreads>>>(values, y.count(), whole, y.first());
}

template <class Real>
Stats transform(const FftProblem& problem, Overflow overflow) {
  std::vector<std::shared_ptr<std::byte[]>> memory;
  const auto room = [&](uint64_t count) {
    return reinterpret_cast<Real*>(
        memory.emplace_back(cuda::allocate_device(count * sizeof(Real))).get());
  };
  const uint64_t count = problem.y.count();
  const auto blocks = static_cast<unsigned>(divide_up(count, kThreads));
  const bool is_real = problem.parts() == 1;
  Real* const plain_x = plain_points<Real>(problem.x);
  Real* const plain_y = plain_points<Real>(problem.y.as_input());
  Real* const result = plain_y != nullptr ? plain_y : room(count);
  Real* const given = plain_x != nullptr ? plain_x : is_real ? room(count / 2) : result;
  Tools& tools = tools_for(problem, sizeof(Real) == 4 ? CUFFT_C2C : CUFFT_Z2Z);
  cuda::Codec& codec = tools.codec;

  const double start = wall_seconds();
  if (plain_x == nullptr) {
    codec.unpack(cuda::PackedView(problem.x), {given, dtype_of<Real>(), problem.x.count()},
                 {Overflow::kNative});
  }
  if (is_real) add_imaginary_zeros<<<blocks, kThreads>>>(given, result, count);
  Real* const points = is_real ? result : given;
  if (problem.rows * problem.columns != 1) {
    execute(tools.plan, points, result, problem.is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
  } else if (points != result) {
    cuda::copy_async(result, points, count * sizeof(Real));
  }
  if (problem.scale != 1)
    scale_in_place<<<blocks, kThreads>>>(result, count, static_cast<Real>(problem.scale));
  if (plain_y == nullptr) pack_result(result, problem.y, overflow, codec, blocks);
  cuda::check(cudaGetLastError(), "starting the kernels of fft2");
  codec.check();
  return {.seconds = wall_seconds() - start};
}

}  // namespace

Stats fft_on_cuda(const FftProblem& problem, const Options& options) {
  return with_real(*options.compute,
                   [&](auto real) { return transform<decltype(real)>(problem, options.overflow); });
}

}  // namespace narrowcast::kernels::detail
