// The paths of Heston's model and what they pay, for a vector of paths or for one.
//
// No include guard: this is included once for each namespace NARROWCAST_LANES.

#include "narrowcast/kernels/heston/math-inl.h"

namespace narrowcast::NARROWCAST_LANES::heston {

using kernels::detail::AssetStep;
using kernels::detail::kRuleTerms;
using kernels::detail::PathJob;

struct State {
  V growth;  // ln(S / spot)
  V variance;
};

struct Noise {
  V uniform;   // of which the next is the quantile, unless that has been mixed with others
  V variance;  // these two are standard normal, and independent
  V price;
};

NARROWCAST_LANE_OP V at(const kernels::detail::Affine& line, V variance) {
  return fused(variance, real(line.slope), real(line.constant));
}

// Andersen's quadratic-exponential step. It is written in the shock (v' - E[v']) / xi, which has a
// limit as xi vanishes, where the usual form divides by xi.
template <bool kIsMixed>
NARROWCAST_LANE_OP void qe_step(const AssetStep& asset, const Noise& noise, State& state) {
  const V zero = real(0);
  const V tiny = real(1e-150);  // keeps 0 / 0 from a variance that has died out
  const V mean = at(asset.mean, state.variance);
  V next = mean;
  V shock = zero;
  if (asset.xi != 0) {
    const V xi = real(asset.xi);
    const V spread = at(asset.spread, state.variance);
    const V scatter = spread * real(asset.xi * asset.xi);
    const V square = mean * mean;
    const auto is_wide = less(real(1.5) * square, scatter);
    if (!all(is_wide)) {
      // v' = a (b + z)^2, with centre = a b^2 and scale = a / xi^2.
      const V z = noise.variance;
      const V centre = root(greater(fused(scatter, real(-0.5), square), zero));
      const V scale = spread / fused(mean + centre, real(2), tiny);
      shock = fused(root(centre * scale), z + z, xi * scale * fused(z, z, real(-1)));
      next = greater(fused(xi, shock, mean), zero);
    }
    if (any(is_wide)) {
      // Zero, or else exponential with this mean, with the chance mean / size.
      const V size = (scatter + square) / fused(mean, real(2), tiny);
      const V tail = kIsMixed ? upper_tail(noise.variance) : real(1) - noise.uniform;
      const V drawn = size * greater(logarithm(mean / fused(size, tail, tiny)), zero);
      next = select(is_wide, drawn, next);
      shock = select(is_wide, (drawn - mean) * real(asset.inverse_xi), shock);
    }
  }
  const V integral = fused(next, real(asset.end_weight), at(asset.integral, state.variance));
  const V drift =
      fused(shock, real(asset.coupling), fused(integral, real(-0.5), real(asset.drift)));
  state.growth = state.growth + fused(root(integral * real(asset.independent)), noise.price, drift);
  state.variance = next;
}

NARROWCAST_LANE_OP V payoff(V basket, double sign) {
  return greater((basket - real(1)) * real(sign), real(0));
}

// What Longstaff and Schwartz's regression is on.
NARROWCAST_LANE_OP void rule_terms(V paid, V variance, V (&terms)[kRuleTerms]) {
  terms[0] = real(1);
  terms[1] = paid;
  terms[2] = paid * paid;
  terms[3] = terms[2] * paid;
  terms[4] = variance;
  terms[5] = variance * paid;
  terms[6] = variance * terms[2];
  terms[7] = variance * variance;
}

NARROWCAST_LANE_OP Mask<uint64_t> exercises(const double* rule, V paid, V variance) {
  V terms[kRuleTerms];
  rule_terms(paid, variance, terms);
  V held = real(rule[0]);
  NARROWCAST_UNROLL
  for (int i = 1; i < kRuleTerms; ++i) held = fused(terms[i], real(rule[i]), held);
  return less(greater(held, real(0)), paid);
}

// kVectors vectors of paths, from start to end. Each pass loops over them, so that a CPU overlaps
// their long chains of dependent operations.
template <int kAssets, int kVectors>
class Paths {
 public:
  // Path first + i of row r goes to out[r * stride + i].
  NARROWCAST_LANE_OP Paths(const PathJob& job, uint64_t first, double* out, uint64_t stride)
      : job_(job), first_(first), out_(out), stride_(stride) {}

  NARROWCAST_LANE_OP void run() {
    for (int a = 0; a < assets(); ++a) {
      for (State& state : states_[a]) state = {real(0), real(job_.asset[a].v0)};
    }
    for (uint32_t step = 0; step < job_.steps; ++step) {
      for (int a = 0; a < assets(); ++a) draw(a, step);
      for (int a = 0; a < assets(); ++a) {
        for (int i = 0; i < kVectors; ++i)
          qe_step<(kAssets > 1)>(job_.asset[a], mixed(a, i), states_[a][i]);
      }
      if (job_.is_training || job_.rule != nullptr || step + 1 == job_.steps) observe(step);
#ifndef __CUDACC__
      if (step % 1024 == 1023) check_interrupt();
#endif
    }
  }

 private:
  NARROWCAST_LANE_OP int assets() const { return kAssets == 1 ? 1 : job_.assets; }

  // One counter serves two steps.
  NARROWCAST_LANE_OP void draw(int a, uint32_t step) {
    V for_price[kVectors];
    for (int i = 0; i < kVectors; ++i) {
      const Words path = count_from(first_ + i * kWidth);
      Words bits[4] = {path, path >> word(32), word(step / 2),
                       word(2 * a + (job_.is_training ? 1 : 0))};
      if (step % 2 == 0) {
        philox(bits, job_.seed);
        spare_[a][i][0] = bits[2];
        spare_[a][i][1] = bits[3];
      } else {
        bits[0] = spare_[a][i][0];
        bits[1] = spare_[a][i][1];
      }
      noise_[a][i].uniform = uniform(bits[0]);
      for_price[i] = uniform(bits[1]);
    }
    for (int i = 0; i < kVectors; ++i) noise_[a][i].price = inverse_normal(for_price[i]);
    const bool is_used = kAssets > 1 || job_.asset[0].xi != 0;
    for (Noise& noise : noise_[a])
      noise.variance = is_used ? inverse_normal(noise.uniform) : real(0);
  }

  NARROWCAST_LANE_OP Noise mixed(int a, int i) const {
    if (kAssets == 1) return noise_[0][i];
    Noise sum = {real(0), real(0), real(0)};
    for (int b = 0; b <= a; ++b) {
      sum.variance = fused(real(job_.factor[a][b]), noise_[b][i].variance, sum.variance);
      sum.price = fused(real(job_.factor[a][b]), noise_[b][i].price, sum.price);
    }
    return sum;
  }

  NARROWCAST_LANE_OP void observe(uint32_t step) {
    const V discount = exponential(real(job_.log_discount * (step + 1)));
    for (int i = 0; i < kVectors; ++i) {
      V grown[kAssets];
      V variance = real(0);
      for (int a = 0; a < assets(); ++a) {
        grown[a] = exponential(states_[a][i].growth);
        variance = fused(real(job_.asset[a].share), states_[a][i].variance, variance);
      }
      double* const out = out_ + i * kWidth;
      for (int b = 0; b < job_.baskets; ++b) {
        V basket = real(0);
        for (int a = 0; a < assets(); ++a)
          basket = fused(real(job_.holdings[b * assets() + a]), grown[a], basket);
        if (job_.is_training) {
          write(basket, out + 2 * stride_ * step);
          write(variance, out + 2 * stride_ * step + stride_);
        } else {
          settle(step, payoff(basket, job_.sign), variance, discount, out + b * stride_);
        }
      }
    }
  }

  // A path's value is negative until it is exercised.
  NARROWCAST_LANE_OP void settle(uint32_t step, V paid, V variance, V discount,
                                 double* value) const {
    const V before = job_.rule == nullptr || step == 0 ? real(-1) : read(value);
    auto is_now = less(before, real(0));
    if (step + 1 < job_.steps)
      is_now = both(is_now, exercises(job_.rule + size_t{step} * kRuleTerms, paid, variance));
    write(select(is_now, paid * discount, before), value);
  }

  const PathJob& job_;
  uint64_t first_;
  double* out_;
  uint64_t stride_;
  State states_[kAssets][kVectors];
  Noise noise_[kAssets][kVectors];
  Words spare_[kAssets][kVectors][2];
};

}  // namespace narrowcast::NARROWCAST_LANES::heston
