// The arithmetic of a forward transform, in each lane of a vector or on one number.
//
// No include guard or namespace: this is included within that of each kind of lanes, after plan.h.

// In memory, a point is its lanes' real parts and then their imaginary parts.
template <class Lanes>
class Butterflies {
 public:
  using Real = typename Lanes::Real;
  using Value = typename Lanes::Value;
  using Plan = kernels::detail::FftPlan<Real>;
  static constexpr size_t kPoint = 2 * Lanes::kCount;

  // Leaves frequency k at point plan.order[k] of `room`, which may be `from`.
  static void transform(const Plan& plan, const Real* from, Real* room) {
    if (!plan.chirp.empty()) return convolve(plan, from, room);
    if (plan.steps.empty()) return store(load(from), room);
    descend(plan, 0, from, room);
  }

 private:
  using Step = typename Plan::Step;
  static constexpr size_t kBytesInFirstCache = 32 << 10;

  struct Point {
    Value re;
    Value im;
  };

  [[gnu::always_inline]] static Point load(const Real* from) {
    return {Lanes::load(from), Lanes::load(from + Lanes::kCount)};
  }
  [[gnu::always_inline]] static void store(const Point& z, Real* to) {
    Lanes::store(z.re, to);
    Lanes::store(z.im, to + Lanes::kCount);
  }
  [[gnu::always_inline]] static Point sum(const Point& a, const Point& b) {
    return {a.re + b.re, a.im + b.im};
  }
  [[gnu::always_inline]] static Point difference(const Point& a, const Point& b) {
    return {a.re - b.re, a.im - b.im};
  }
  [[gnu::always_inline]] static Point product(const Point& z, const std::complex<Real>& w) {
    const Value re = Lanes::all(w.real());
    const Value im = Lanes::all(w.imag());
    return {Lanes::subtract_product(z.im, im, z.re * re), Lanes::add_product(z.re, im, z.im * re)};
  }
  [[gnu::always_inline]] static Point add_multiple(Real factor, const Point& z, const Point& to) {
    const Value weight = Lanes::all(factor);
    return {Lanes::add_product(weight, z.re, to.re), Lanes::add_product(weight, z.im, to.im)};
  }
  // a - ib and a + ib.
  [[gnu::always_inline]] static void cross(Point a, Point b, Point& minus, Point& plus) {
    minus = {a.re + b.im, a.im - b.re};
    plus = {a.re - b.im, a.im + b.re};
  }

  // The transform of kRadix points that lie `stride` apart. roots[kSkip] is its first root.
  template <size_t kRadix, size_t kSkip = 1>
  [[gnu::always_inline]] static void butterfly(const Real* from, size_t stride,
                                               const std::complex<Real>* roots, Point* out) {
    constexpr size_t kHalf = kRadix / 2;
    if constexpr (kRadix == 1) {
      out[0] = load(from);
    } else if constexpr (kRadix % 2 == 1) {
      odd_butterfly<kRadix>(from, stride, roots, out);
    } else {
      butterfly<kHalf, 2 * kSkip>(from, 2 * stride, roots, out);
      butterfly<kHalf, 2 * kSkip>(from + stride, 2 * stride, roots, out + kHalf);
      NARROWCAST_UNROLL
      for (size_t k = 0; k < kHalf; ++k) {
        const Point even = out[k];
        Point odd = out[kHalf + k];
        if (2 * k == kHalf) {
          cross(even, odd, out[k], out[kHalf + k]);
          continue;
        }
        if (k != 0) odd = product(odd, roots[k * kSkip]);
        out[k] = sum(even, odd);
        out[kHalf + k] = difference(even, odd);
      }
    }
  }

  // Points j and kRadix - j share a cosine and a sine, and so do the outputs.
  template <size_t kRadix>
  [[gnu::always_inline]] static void odd_butterfly(const Real* from, size_t stride,
                                                   const std::complex<Real>* roots, Point* out) {
    constexpr size_t kPairs = kRadix / 2;
    const Point first = out[0] = load(from);
    Point sums[kPairs];
    Point differences[kPairs];
    NARROWCAST_UNROLL
    for (size_t j = 1; j <= kPairs; ++j) {
      const Point a = load(from + j * stride);
      const Point b = load(from + (kRadix - j) * stride);
      sums[j - 1] = sum(a, b);
      differences[j - 1] = difference(a, b);
      out[0] = sum(out[0], sums[j - 1]);
    }
    NARROWCAST_UNROLL
    for (size_t k = 1; k <= kPairs; ++k) {
      Point cosines = first;
      Point sines = {Lanes::all(0), Lanes::all(0)};
      NARROWCAST_UNROLL
      for (size_t j = 1; j <= kPairs; ++j) {
        cosines = add_multiple(roots[j * k % kRadix].real(), sums[j - 1], cosines);
        sines = add_multiple(roots[j * k % kRadix].imag(), differences[j - 1], sines);
      }
      cross(cosines, sines, out[kRadix - k], out[k]);
    }
  }

  template <size_t kRadix>
  [[gnu::noinline]] static void split(const Step& step, size_t points, const Real* from, Real* to) {
    const size_t stride = step.length / kRadix * kPoint;
    const std::complex<Real>* const roots = step.roots.data();
    const std::complex<Real>* const table = step.twiddles.data();
    for (size_t block = 0; block < points * kPoint; block += kRadix * stride) {
      const std::complex<Real>* twiddles = table;
      for (size_t at = block; at < block + stride; at += kPoint, twiddles += kRadix - 1) {
        Point out[kRadix];
        butterfly<kRadix>(from + at, stride, roots, out);
        if (kRadix != 16 && at != block) {
          NARROWCAST_UNROLL
          for (size_t k = 1; k < kRadix; ++k) out[k] = product(out[k], twiddles[k - 1]);
        }
        NARROWCAST_UNROLL
        for (size_t k = 0; k < kRadix; ++k) store(out[k], to + at + k * stride);
      }
    }
  }

  static void take_step(const Step& step, size_t points, const Real* from, Real* to) {
    switch (step.radix) {
      case 2: return split<2>(step, points, from, to);
      case 3: return split<3>(step, points, from, to);
      case 4: return split<4>(step, points, from, to);
      case 5: return split<5>(step, points, from, to);
      case 7: return split<7>(step, points, from, to);
      case 8: return split<8>(step, points, from, to);
      case 11: return split<11>(step, points, from, to);
      case 13: return split<13>(step, points, from, to);
      default: return split<16>(step, points, from, to);
    }
  }

  // Depth first, so that a block which fits the first cache takes all its further steps there.
  static void descend(const Plan& plan, size_t depth, const Real* from, Real* to) {
    const Step& step = plan.steps[depth];
    take_step(step, step.length, from, to);
    if (step.length * kPoint * sizeof(Real) <= kBytesInFirstCache) {
      while (++depth < plan.steps.size()) take_step(plan.steps[depth], step.length, to, to);
      return;
    }
    for (size_t k = 0; k < step.radix; ++k) {
      Real* const block = to + k * (step.length / step.radix) * kPoint;
      descend(plan, depth + 1, block, block);
    }
  }

  // A second forward transform stands for the inverse, with its points in the opposite order.
  static void convolve(const Plan& plan, const Real* from, Real* room) {
    const size_t padded = plan.order.size();
    Real* const spare = room + padded * kPoint;
    const Point zero = {Lanes::all(0), Lanes::all(0)};
    for (size_t k = 0; k < padded; ++k) {
      store(k < plan.length ? product(load(from + k * kPoint), plan.chirp[k]) : zero,
            spare + k * kPoint);
    }
    descend(plan, 0, spare, spare);
    for (size_t k = 0; k < padded; ++k) {
      store(product(load(spare + plan.order[k] * kPoint), plan.filter[k]),
            room + (k == 0 ? 0 : padded - k) * kPoint);
    }
    descend(plan, 0, room, room);
    for (size_t k = 0; k < plan.length; ++k) {
      Real* const point = room + plan.order[k] * kPoint;
      store(product(load(point), plan.chirp[k]), point);
    }
  }
};
