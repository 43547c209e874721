// A line is a row or a column. Any lines of one length share a vector, even those of different
// arrays, and a long line is folded into a matrix of short ones.
#include "narrowcast/kernels/fft/lines.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "narrowcast/kernels/unroll.h"
#include "narrowcast/pack/cpu/float_mode.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/interrupt.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr size_t kMostLanes = 16;
constexpr size_t kLongestLine = 4096;  // whose tile stays in the second cache
constexpr size_t kPointsOfTask = 1 << 14;

template <class Value>
std::shared_ptr<Value[]> room_for(size_t count) {
  return std::reinterpret_pointer_cast<Value[]>(allocate_bytes(count * sizeof(Value)));
}

// The lines from `line` on that share a vector, in blocks of `length` x `stride` points.
struct Group {
  Group(size_t line, size_t end, size_t lanes, size_t length, size_t stride)
      : count(std::min(lanes, end - line)), is_side_by_side(line % stride + lanes <= stride) {
    size_t start = line / stride * stride * length;
    for (size_t lane = 0, place = line % stride; lane < count; ++lane) {
      starts[lane] = start;
      places[lane] = place;
      if (++place == stride) start += std::exchange(place, 0) * length;
    }
  }

  size_t first(size_t lane) const { return starts[lane] + places[lane]; }

  size_t count;
  bool is_side_by_side;
  size_t starts[kMostLanes];  // of each line's block
  size_t places[kMostLanes];  // within that
};

// Transforms blocks of `length` x `stride` points along their first axis.
template <class Real>
class Axis {
 public:
  using Complex = std::complex<Real>;

  Axis(size_t length, size_t stride, FftLanes<Real> lanes)
      : length_(length), stride_(stride), lanes_(lanes) {
    if (length <= kLongestLine) {
      plan_ = Plan::of(length);
      return;
    }
    auto height = static_cast<size_t>(std::sqrt(length));
    while (length % height != 0) --height;
    if (height < kMostLanes) {
      prepare_convolution();
      return;
    }
    plan_ = Plan::of(height);
    roots_.emplace(length);
    rest_ = std::make_unique<Axis>(length / height, height * stride, lanes);
  }

  // `from` may be `to`.
  void transform(const Complex* from, Complex* to, size_t blocks, int threads) const {
    if (roots_) return fold(from, to, blocks, threads);
    if (rest_) return convolve(from, to, blocks, threads);
    if (length_ == 1 && from == to) return;
    in_lanes(from, blocks, stride_, threads, [&](const Real* tile, const Group& group) {
      if (group.is_side_by_side) return lanes_.scatter(*plan_, tile, to + group.first(0), stride_);
      write(tile, group, [&](size_t lane) {
        return [line = to + group.first(lane), stride = stride_](size_t k, Complex z) {
          line[k * stride] = z;
        };
      });
    });
  }

 private:
  using Plan = FftPlan<Real>;

  // Transforms each line by plan_, and calls take(tile, group) with the results.
  template <class Take>
  void in_lanes(const Complex* from, size_t blocks, size_t stride, int threads,
                const Take& take) const {
    const size_t lines = blocks * stride;
    const size_t share = divide_up(kPointsOfTask, plan_->length * kMostLanes) * kMostLanes;
    parallel_for(divide_up(lines, share), threads, [&](size_t task) {
      const cpu::FloatMode mode;
      const auto tile = room_for<Real>(plan_->room() * 2 * lanes_.count);
      const size_t end = std::min(lines, (task + 1) * share);
      for (size_t line = task * share; line < end; line += lanes_.count) {
        const Group group(line, end, lanes_.count, plan_->length, stride);
        read(from, stride, group, tile.get());
        lanes_.transform(*plan_, tile.get(), tile.get());
        take(tile.get(), group);
      }
    });
  }

  void read(const Complex* from, size_t stride, const Group& group, Real* tile) const {
    const size_t lanes = lanes_.count;
    if (group.is_side_by_side)
      return lanes_.gather(from + group.first(0), stride, plan_->length, tile);
    if (group.count < lanes) std::fill_n(tile, plan_->length * 2 * lanes, 0);
    in_pieces(plan_->length, group.count, [&](size_t lane) {
      return [=, line = from + group.first(lane)](size_t k) {
        tile[2 * k * lanes + lane] = line[k * stride].real();
        tile[(2 * k + 1) * lanes + lane] = line[k * stride].imag();
      };
    });
  }

  // Calls writer(lane)(k, frequency k).
  template <class Writer>
  void write(const Real* tile, const Group& group, const Writer& writer) const {
    const size_t* const order = plan_->order.data();
    const size_t lanes = lanes_.count;
    in_pieces(plan_->length, group.count, [&](size_t lane) {
      return [=, put = writer(lane)](size_t k) {
        const Real* const point = tile + 2 * order[k] * lanes + lane;
        put(k, {point[0], point[lanes]});
      };
    });
  }

  // Calls mover(lane)(k). A few points of each line at a time use whole cache lines, whichever way
  // the lines lie.
  template <class Mover>
  static void in_pieces(size_t length, size_t lanes, const Mover& mover) {
    constexpr size_t kPiece = 8;
    for (size_t first = 0; first < length; first += kPiece) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        const auto move = mover(lane);
        NARROWCAST_UNROLL
        for (size_t i = 0; i < kPiece; ++i) {
          if (first + i < length) move(first + i);
        }
      }
    }
  }

  // With the line as a matrix: transforms its columns, turns it, twiddles, and does so again.
  void fold(const Complex* from, Complex* to, size_t blocks, int threads) const {
    const size_t size = length_ * stride_;
    const size_t together = std::min(blocks, divide_up(kPointsOfTask, size));
    const auto turned = room_for<Complex>(together * size);
    const auto twiddle = [&](const Real* tile, const Group& group) {
      write(tile, group, [&](size_t lane) {
        const size_t column = group.places[lane] / stride_;
        Complex* const line = turned.get() + group.starts[lane] + column * rest_->stride_ +
                              group.places[lane] % stride_;
        return [line, column, stride = stride_, &roots = *roots_](size_t k, Complex z) {
          line[k * stride] = Complex(times<double>(z, roots[k * column]));
        };
      });
    };
    for (size_t block = 0; block < blocks; block += together) {
      check_interrupt();
      const size_t count = std::min(together, blocks - block);
      in_lanes(from + block * size, count, rest_->length_ * stride_, threads, twiddle);
      rest_->transform(turned.get(), to + block * size, count, threads);
    }
  }

  // Bluestein's method, as in FftPlan, but around transforms that are folded.
  void prepare_convolution() {
    const size_t padded = kMostLanes * with_small_factors(divide_up(2 * length_, kMostLanes));
    rest_ = std::make_unique<Axis>(padded, 1, lanes_);
    filter_.resize(padded);
    chirp_.resize(length_);
    const Roots roots(2 * length_);
    for (size_t k = 0, square = 0; k < length_; ++k) {
      chirp_[k] = roots[square];
      filter_[k] = filter_[k == 0 ? 0 : padded - k] =
          std::conj(roots[square]) / static_cast<double>(padded);
      square += 2 * k + 1;
      if (square >= 2 * length_) square -= 2 * length_;
    }
    rest_->transform(filter_.data(), filter_.data(), 1, 1);
  }

  void convolve(const Complex* from, Complex* to, size_t blocks, int threads) const {
    const size_t padded = filter_.size();
    const auto room = room_for<Complex>(padded);
    Complex* const work = room.get();
    for (size_t line = 0; line < blocks * stride_; ++line) {
      const size_t first = line / stride_ * stride_ * length_ + line % stride_;
      for (size_t k = 0; k < length_; ++k) work[k] = times(from[first + k * stride_], chirp_[k]);
      std::fill(work + length_, work + padded, 0);
      rest_->transform(work, work, 1, threads);
      for (size_t k = 0; k < padded; ++k) work[k] = std::conj(times(work[k], filter_[k]));
      rest_->transform(work, work, 1, threads);
      for (size_t k = 0; k < length_; ++k)
        to[first + k * stride_] = times(std::conj(work[k]), chirp_[k]);
    }
  }

  size_t length_;
  size_t stride_;
  FftLanes<Real> lanes_;
  std::shared_ptr<const Plan> plan_;  // of the line, or of its columns if it is folded
  std::unique_ptr<Axis> rest_;        // of its rows then, or of the convolution
  std::optional<Roots> roots_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
};

// The points to transform, which are x's own or else made in `room`.
template <class Real>
const Real* read_points(const FftProblem& problem, uint64_t first, size_t count, Real* room) {
  const size_t parts = problem.parts();
  const Real* values = plain_values<Real>(problem.x);
  if (values != nullptr) {
    values += first * parts;
  } else {
    const std::span end(room + (2 - parts) * count, parts * count);
    problem.x.unpack_range(first * parts, end, {Overflow::kNative, 1});
    values = end.data();
  }
  if (parts == 2 && !problem.is_inverse) return values;
  const auto sign = static_cast<Real>(problem.imaginary_sign());
  for (size_t i = 0; i < count; ++i) {
    room[2 * i] = values[i * parts];
    room[2 * i + 1] = sign * (parts == 2 ? values[2 * i + 1] : 0);
  }
  return room;
}

template <class Real>
void scale_points(const FftProblem& problem, size_t count, Real* values) {
  if (problem.scale == 1 && !problem.is_inverse) return;
  const auto scale = static_cast<Real>(problem.scale);
  const Real signed_scale = scale * static_cast<Real>(problem.imaginary_sign());
  for (size_t i = 0; i < count; ++i) {
    values[2 * i] *= scale;
    values[2 * i + 1] *= signed_scale;
  }
}

}  // namespace

bool suits_strips(const FftProblem& problem) {
  constexpr size_t kLeastArea = 256;  // below which setting up each array costs the most
  const auto [side, length] = std::minmax(problem.rows, problem.columns);
  // The plan and the tile of a very long line pay only if several strips share them.
  const size_t least_side = length > kLongestKeptPlan ? 2 * kMostLanes : 4;
  return side >= least_side && side * length >= kLeastArea;
}

template <class Real>
void transform_lines(const FftProblem& problem, FftLanes<Real> lanes, int threads,
                     Overflow overflow) {
  using Complex = std::complex<Real>;
  const cpu::FloatMode callers_mode;
  const Axis<Real> down(problem.rows, problem.columns, lanes);
  const Axis<Real> along(problem.columns, 1, lanes);
  const Output& y = problem.y;
  Real* const plain = plain_values<Real>(y.as_input());
  const uint64_t area = problem.rows * problem.columns;
  const uint64_t together = divide_up(kPointsOfTask, area * kMostLanes) * kMostLanes;
  const uint64_t step = std::max(problem.rows, problem.columns) <= kLongestLine
                            ? together
                            : divide_up(kPointsOfTask, area);
  share_arrays(divide_up(problem.arrays(), step), threads, [&](size_t task, int own_threads) {
    const cpu::FloatMode mode;
    const uint64_t arrays = std::min(step, problem.arrays() - task * step);
    const uint64_t first = task * step * area;
    const size_t count = arrays * area;
    const auto room = room_for<Real>(plain != nullptr ? 0 : 2 * count);
    Real* const values = plain != nullptr ? plain + 2 * first : room.get();
    const auto* from = reinterpret_cast<const Complex*>(read_points(problem, first, count, values));
    auto* const to = reinterpret_cast<Complex*>(values);
    if (problem.rows > 1) down.transform(std::exchange(from, to), to, arrays, own_threads);
    along.transform(from, to, arrays * problem.rows, own_threads);
    scale_points(problem, count, values);
    if (plain != nullptr) return;
    cpu::WriteBehind writer(y.format(), y.payload().data(), dtype_of<Real>(), overflow);
    for (size_t i = 0; i < 2 * count; i += cpu::kMostTileValues)
      writer.write(y.first() + 2 * first + i, std::min(cpu::kMostTileValues, 2 * count - i),
                   values + i);
    writer.flush();
  });
}

template void transform_lines(const FftProblem&, FftLanes<float>, int, Overflow);
template void transform_lines(const FftProblem&, FftLanes<double>, int, Overflow);

}  // namespace narrowcast::kernels::detail
