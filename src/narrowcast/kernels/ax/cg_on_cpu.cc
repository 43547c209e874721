// CG's two passes on the host.
//
// Since p is equal on all copies and zero on the surface, K p = M S(w) and <K p, p> = sum(w p) for
// w = AX p + kMass c p. So the first pass needs no neighbours, and the second needs no p.
#include <cmath>
#include <numeric>
#include <utility>

#include "narrowcast/kernels/ax/cpu.h"
#include "narrowcast/kernels/ax/faces.h"

namespace narrowcast::kernels::detail {
namespace {

// c for one element. It is wrong only on the brick's surface, where all vectors are zero.
template <class Real>
std::vector<Real> shares_of(int n) {
  const auto along = [&](int i) { return i == 0 || i == n - 1 ? 0.5 : 1.0; };
  std::vector<Real> shares(n * n * n);
  for (int at = 0; at < n * n * n; ++at) {
    shares[at] = static_cast<Real>(along(at % n) * along(at / n % n) * along(at / n / n));
  }
  return shares;
}

template <class Real>
class HostPasses final : public CgPasses {
 public:
  HostPasses(const CgProblem& problem, const Options& options, ApplyAx apply, Slab* slab)
      : problem_(problem),
        options_(options),
        apply_(std::move(apply)),
        slab_(slab),
        faces_(problem.n, problem.brick, w_, slab) {
    if (!problem.g) own_g_ = nekbone_geometry(problem.n, batch_elements(problem.n), kDType);
  }

  double survey() override {
    naming(problem_.f, [&] { copy_values(problem_.f, array_of(p_)); });
    each_element([&](uint64_t e) { partial_[e] = mask(e); });
    largest_ = combined([](double a, double b) { return std::max(a, b); });
    return largest_;
  }

  double start(double scale) override {
    each_element([&](uint64_t e) {
      for (size_t i = 0, at = e * volume_; i < volume_; ++i, ++at) {
        p_[at] *= static_cast<Real>(scale);
        w_[at] = shares_[i] * p_[at];
      }
    });
    const double rho = descend(-1);
    const double tolerance = kCopiesTolerance * (largest_ * scale);
    each_element([&](uint64_t e) {
      for (size_t at = e * volume_; at < (e + 1) * volume_; ++at) {
        if (std::abs(r_[at] - std::exchange(p_[at], 0)) > tolerance) refuse_unequal_copies(at);
      }
    });
    return rho;
  }

  double search(double last_alpha, double beta) override {
    const auto turn = [&](uint64_t first, uint64_t end) {
      const size_t at = first * volume_;
      code_.turn((end - first) * volume_, static_cast<Real>(last_alpha), static_cast<Real>(beta),
                 r_ + at, p_ + at, x_ + at);
    };
    const auto add_mass = [&](uint64_t first, uint64_t end, Real* w) {
      for (uint64_t e = first; e < end; ++e, w += volume_) {
        partial_[e] = code_.add_mass(volume_, shares_.data(), p_ + e * volume_, w);
      }
    };
    if (apply_) {
      each_run(turn);
      applied_ += apply_(array_of(p_).as_input(), array_of(w_));
      each_run([&](uint64_t first, uint64_t end) { add_mass(first, end, w_ + first * volume_); });
    } else {
      each_run([&](uint64_t first, uint64_t end) {
        code_.ax({.n = problem_.n,
                  .first = first,
                  .end = end,
                  .d = problem_.d,
                  .g = own_g_ ? own_g_->as_input() : *problem_.g,
                  .repeats_g = own_g_.has_value(),
                  .w = array_of(w_),
                  .u = array_of(p_).as_input(),
                  .produce = turn,
                  .sources = {r_, p_, x_},
                  .amend = add_mass});
      });
    }
    return combined(std::plus());
  }

  double descend(double alpha) override {
    faces_.exchange();
    each_element([&](uint64_t e) { partial_[e] = descend_in(e, static_cast<Real>(alpha)); });
    return combined(std::plus());
  }

  void finish(double last_alpha, double scale, Stats& stats) override {
    each_element([&](uint64_t e) {
      for (size_t at = e * volume_; at < (e + 1) * volume_; ++at) {
        x_[at] = (x_[at] + static_cast<Real>(last_alpha) * p_[at]) * static_cast<Real>(1 / scale);
        if (!std::isfinite(x_[at])) refuse_too_large(at);
      }
    });
    copy_values(array_of(x_).as_input(), problem_.x, options_.overflow);
    if (!apply_) return;
    stats.seconds = applied_.seconds;
    stats.copy_seconds = applied_.copy_seconds;
    stats.report = applied_.report;
  }

 private:
  static constexpr DType kDType = dtype_of<Real>();

  // Zeroes f on the brick's surface. Returns the largest magnitude that is left.
  double mask(uint64_t element) {
    const auto place = faces_.place_of(element);
    Real largest = 0;
    Real* value = p_ + element * volume_;
    for (size_t row = 0; row < plane_; ++row) {
      const bool is_outer =
          faces_.is_outer(place, 2, row / n_) || faces_.is_outer(place, 1, row % n_);
      for (size_t i = 0; i < n_; ++i, ++value) {
        if (!std::isfinite(*value)) refuse_not_finite(value - p_);
        if (is_outer || faces_.is_outer(place, 0, i)) *value = 0;
        largest = std::max(largest, std::abs(*value));
      }
    }
    return largest;
  }

  double descend_in(uint64_t element, Real alpha) {
    constexpr size_t kGroupPoints = kMostPoints * kMostPoints;
    alignas(64) Real q[kGroupPoints];
    const auto place = faces_.place_of(element);
    const size_t at = element * volume_;
    const size_t soon = std::min(at + 2 * volume_ + kGroupPoints, count_ - volume_);
    double sum = 0;
    for (size_t k = 0; k < n_;) {
      const size_t first = k * plane_;
      size_t count = 0;
      for (; k < n_ && count + plane_ <= kGroupPoints; ++k, count += plane_) {
        faces_.prefetch(element, k);
        faces_.sum(place, k, q + count);
      }
      sum += code_.subtract(count, &shares_[first], alpha, q, r_ + at + first, w_ + soon + first);
    }
    return sum;
  }

  // The elements' parts are combined within each layer, and then the layers', since ranks hold
  // whole layers.
  template <class Combine>
  double combined(const Combine& combine) {
    const int64_t layer = problem_.brick[0] * problem_.brick[1];
    std::vector<double> layers;
    for (auto first = partial_.begin(); first != partial_.end(); first += layer) {
      layers.push_back(std::accumulate(first, first + layer, 0.0, combine));
    }
    if (slab_) layers = slab_->of_all_layers(layers);
    return std::accumulate(layers.begin(), layers.end(), 0.0, combine);
  }

  void each_run(const std::function<void(uint64_t, uint64_t)>& work) const {
    for_each_run(problem_.n, problem_.elements, options_.threads, work);
  }

  template <class Work>
  void each_element(const Work& work) const {
    each_run([&](uint64_t first, uint64_t end) {
      for (uint64_t e = first; e < end; ++e) work(e);
    });
  }

  Output array_of(Real* vector) const {
    std::span values(vector, count_);
    return {values, problem_.f.shape()};
  }

  Real* new_vector() {
    return reinterpret_cast<Real*>(
        memory_.emplace_back(format_of(kDType), count_).payload().data());
  }

  CgProblem problem_;
  Options options_;
  ApplyAx apply_;
  Slab* slab_;
  const CpuCode<Real> code_ = cpu_code(Real());
  size_t n_ = problem_.n;
  size_t plane_ = n_ * n_;
  size_t volume_ = plane_ * n_;
  size_t count_ = problem_.f.count();
  std::vector<Array> memory_;
  Real* x_ = new_vector();
  Real* r_ = new_vector();
  Real* p_ = new_vector();  // f until the start
  Real* w_ = new_vector();
  Faces<Real> faces_;
  std::vector<Real> shares_ = shares_of<Real>(problem_.n);
  std::vector<double> partial_ = std::vector<double>(problem_.elements);
  std::optional<Array> own_g_;
  double largest_ = 0;
  Stats applied_;
};

}  // namespace

std::unique_ptr<CgPasses> cg_on_cpu(const CgProblem& problem, const Options& options,
                                    const ApplyAx& apply, Slab* slab) {
  return with_real(*options.compute, [&](auto real) -> std::unique_ptr<CgPasses> {
    return std::make_unique<HostPasses<decltype(real)>>(problem, options, apply, slab);
  });
}

}  // namespace narrowcast::kernels::detail
