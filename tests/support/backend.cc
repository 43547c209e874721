#include "support/backend.h"

#include <utility>

#include "narrowcast/pack/simd_target.h"

namespace narrowcast::test {
namespace {

class SimdBackend final : public Backend {
 public:
  explicit SimdBackend(std::string target) : target_(std::move(target)) {}

  std::string name() const override { return target_; }

  PackedArray pack(const ArrayRef& values, const Format& format,
                   const PackOptions& options) const override {
    use_simd_target(target_);
    return narrowcast::pack(values, format, options);
  }

  void unpack(const PackedView& packed, const MutableArrayRef& out,
              Overflow overflow) const override {
    use_simd_target(target_);
    packed.unpack(out, {overflow});
  }

 private:
  std::string target_;
};

}  // namespace

const std::vector<std::unique_ptr<Backend>>& backends() {
  static const auto all = [] {
    std::vector<std::unique_ptr<Backend>> found;
    for (const std::string& target : simd_targets()) {
      found.push_back(std::make_unique<SimdBackend>(target));
    }
#ifdef NARROWCAST_TEST_CUDA
    if (auto gpu = make_cuda_backend()) found.push_back(std::move(gpu));
#endif
    return found;
  }();
  return all;
}

}  // namespace narrowcast::test
