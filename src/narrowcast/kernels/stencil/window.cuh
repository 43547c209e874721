// The GPU's sliding window: a thread block takes a tile of (y, z) along x, and each thread a run of
// cells along z.
//
// The fields' planes lie in a ring in shared memory, between zeros. Plain ones arrive there as they
// are stored, by asynchronous copies some planes ahead, and are widened as they are read.
//
// on_cuda.cuh includes this after the stencil's arithmetic.
#pragma once

#include "narrowcast/kernels/stencil/cuda_sweep.h"
#include "narrowcast/kernels/stencil/flushed.cuh"
#include "narrowcast/kernels/stencil/shared_memory.cuh"
#include "narrowcast/pack/cuda/run.cuh"

namespace narrowcast::one_lane {

// `Plain` is the type of every field, or void if some array has no cuda::plain_type().
template <class S, class Real_, class Plain>
class SlidingWindow {
 public:
  using Real = Real_;
  static constexpr bool kIsPacked = std::is_void_v<Plain>;
  using Stored = std::conditional_t<kIsPacked, Real, Plain>;

  static constexpr int kRx = S::kRadius.x;
  static constexpr int kRy = S::kRadius.y;
  static constexpr int kRz = S::kRadius.z;
  // Longer runs share more loads, but a wide stencil has no registers for them. At 16 bits the
  // instructions are scarcer than the memory's time, so a light one trades threads for registers.
  static constexpr bool kHasLongRuns =
      sizeof(Stored) == 2 && kRx + kRy + kRz <= 3 && S::kDerived + S::kPointwise == 0;
  static constexpr int kRun = (kHasLongRuns ? 32 : kRx + kRy + kRz > 6 ? 8 : 16) / sizeof(Real);
  static constexpr int kGranule = 16 / sizeof(Stored);
  static constexpr int kPad = divide_up(kRz, kGranule) * kGranule;
  static constexpr int kMostThreads = kHasLongRuns ? 128 : S::kDerived == 0 ? 256 : 512;
  static constexpr int kBlocks = kHasLongRuns ? 3 : 512 / kMostThreads;  // on one multiprocessor
  static constexpr int kAhead = kHasLongRuns ? 2 : 1;  // planes on their way from memory

  using Reader =
      std::conditional_t<kIsPacked, cuda::PackedReader<Real, kRun>, cuda::PlainReader<Real, kRun>>;
  using Writer =
      std::conditional_t<kIsPacked, cuda::PackedWriter<Real, kRun>, cuda::PlainWriter<Real, kRun>>;

  struct Job {
    S stencil;
    kernels::detail::Tiling tiling;
    const double* profiles;
    int* saw_non_finite;
    bool is_alike;  // every array has the fields' type
    Reader inputs[S::kFields + S::kPointwise];
    Writer outputs[S::kOutputs];
  };

  static kernels::detail::WindowNeeds needs() {
    return {.radius_x = kRx,
            .radius_y = kRy,
            .slots = kSlots,
            .pad = kPad,
            .run = kRun,
            .granule = kGranule,
            .field_bytes = S::kFields * sizeof(Stored),
            .derived_bytes = slot_of(S::kDerived) * static_cast<int>(sizeof(Real)),
            .threads = kMostThreads};
  }

  NARROWCAST_DEVICE SlidingWindow(const Job& job, uint32_t shared)
      : job_(job),
        tiling_(job.tiling),
        ring_(shared + kernels::detail::kWindowSlack),
        derived_((plane(kSlots) + 15) / 16 * 16),
        z0_(blockIdx.x % tiling_.tiles_z * tiling_.width),
        y0_(blockIdx.x / tiling_.tiles_z % tiling_.tiles_y * tiling_.rows),
        x0_(tiling_.first_x + blockIdx.x / tiling_.tiles_z / tiling_.tiles_y * tiling_.depth),
        x_end_(min(x0_ + tiling_.depth, tiling_.end_x)),
        first_y_(max(y0_ - kRy, 0)),
        first_z_(max(z0_ - z_halo(), 0)),
        row_pieces_(
            (min(z0_ + tiling_.width + z_halo(), tiling_.z) - first_z_ - 1) / piece_cells() + 1),
        pieces_((min(y0_ + tiling_.rows + kRy, tiling_.y) - first_y_) * row_pieces_.length),
        first_piece_(piece(threadIdx.x)),
        row_runs_(tiling_.width / kRun),
        halo_runs_(row_runs_.length + 2 * side_runs()) {}

  NARROWCAST_DEVICE void sweep() const {
    const auto [row, run] = row_runs_.split(threadIdx.x);
    const int y = y0_ + row;
    const int z = z0_ + run * kRun;
    const bool is_in_tile = row < tiling_.rows;
    const int count = is_in_tile && y < tiling_.y ? min(kRun, tiling_.z - z) : 0;
    const int cell = cell_at(row, run * kRun);
    uint64_t index = index_of(x0_, y, z);

    clear();
#pragma unroll 1
    for (int slot = 0; slot < kSlots - 1; ++slot) load_plane(x0_ - kRx + slot, plane(slot));

    Own own;
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
#pragma unroll
      for (int i = 0; i < S::kProfiles; ++i)
        own.profiles[i][k] = k < count ? job_.profiles[int64_t{i} * tiling_.z + z + k] : 0;
    }

    bool is_finite = true;
    int oldest = 0;  // the slot of plane x - kRx
#pragma unroll 1
    for (int x = x0_; x < x_end_; ++x) {
      if (count > 0) fetch_pointwise(index, count, own);
      __pipeline_wait_prior(kAhead - 1);
      __syncthreads();
      load_plane(x + kRx + kAhead, plane(oldest == 0 ? kSlots - 1 : oldest - 1));

      At at = {.window = *this, .own = own};
#pragma unroll
      for (int i = 0; i < kPlanes; ++i)
        at.planes[i] = plane(oldest + i < kSlots ? oldest + i : oldest + i - kSlots);
      if constexpr (S::kDerived != 0) {
        derive_halo(at);
        if (is_in_tile) derive_run<Part::kTile>(at, cell, own.derived);
        __syncthreads();
      }
      widen_pointwise(own);
      if (count > 0) is_finite &= update_run(at.moved_to(cell), {x, y, z}, index, count);
      oldest = oldest + 1 == kSlots ? 0 : oldest + 1;
      index += int64_t{tiling_.y} * tiling_.z;
    }
    if (!is_finite) *job_.saw_non_finite = 1;
  }

 private:
  using Value = std::conditional_t<S::kFlushesSubnormals && sizeof(Real) == 4, Flushed, Real>;
  using Run = cuda::detail::Vector<Real, kRun>;
  using Derived = Run[S::kDerived + 1];
  enum class Part { kTile, kBesideY, kBesideZ };

  static constexpr int kPlanes = 2 * kRx + 1;
  static constexpr int kSlots = kPlanes + kAhead;
  static constexpr int kHaloRuns = divide_up(kRz, kRun);

  // Only what neighbours read has a slot in shared memory.
  NARROWCAST_HD static constexpr bool is_shared(int derived) {
    return S::reach(derived).y != 0 || S::reach(derived).z != 0;
  }
  NARROWCAST_HD static constexpr int slot_of(int derived) {
    int slot = 0;
    NARROWCAST_UNROLL
    for (int i = 0; i < S::kDerived; ++i) slot += i < derived && is_shared(i);
    return slot;
  }

  // Finds the row and column of a tile's item, of which there are far fewer than 2^16.
  struct Rows {
    NARROWCAST_DEVICE explicit Rows(int length)
        : length(length), reciprocal(0x7fffffffU / length + 1) {}
    NARROWCAST_DEVICE int2 split(int item) const {
      const int row = __umulhi(2 * item, reciprocal);
      return {row, item - row * length};
    }

    int length;
    uint32_t reciprocal;
  };

  // What a thread keeps in registers.
  struct Own {
    Real profiles[S::kProfiles + 1][kRun];
    typename Reader::Fetched fetched[S::kPointwise + 1];
    Run pointwise[S::kPointwise + 1];
    Derived derived;
  };

  // Each read takes a whole run, which the compiler shares among the run's cells.
  struct At {
    using Real = Real_;
    using Value = SlidingWindow::Value;

    // For the origin alone, and after a barrier.
    NARROWCAST_DEVICE At moved_to(int cell) const {
      At moved = *this;
#pragma unroll
      for (uint32_t& plane : moved.planes) plane = fresh_address(plane + cell * sizeof(Stored));
      moved.derived_cell = fresh_address(window.derived_ + cell * sizeof(Real));
      return moved;
    }

    template <class T>
    NARROWCAST_DEVICE Real read(uint32_t first, int array, int y, int z) const {
      constexpr int kBytes = sizeof(T);
      const int k = (lane + z + 8 * kRun) % kRun;
      const int row = opaque((array * window.tiling_.cells + y * window.tiling_.pitch) * kBytes);
      const uint32_t address = first + (array == 0 && y == 0 ? 0 : row) + (lane + z - k) * kBytes;
      return cuda::value_in<T>(load_shared<kRun * kBytes>(address).items, k);
    }
    NARROWCAST_DEVICE Value field(int i, int x, int y, int z) const {
      return read<Stored>(planes[kRx + x], i, y, z);
    }
    NARROWCAST_DEVICE Value derived(int i, int y, int z) const {
      if (y == 0 && lane + z >= 0 && lane + z < kRun) return own.derived[i].items[lane + z];
      return read<Real>(derived_cell, slot_of(i), y, z);
    }
    NARROWCAST_DEVICE Value pointwise(int i) const { return own.pointwise[i].items[lane]; }
    NARROWCAST_DEVICE Value profile(int i) const { return own.profiles[i][lane]; }
    static NARROWCAST_DEVICE Value constant(double number) { return static_cast<Real>(number); }

    const SlidingWindow& window;
    const Own& own;
    int lane;
    uint32_t planes[kPlanes];
    uint32_t derived_cell;
  };

  // What one load brings of a field: `count` cells, which lie `offset` into a plane of the grid.
  struct Piece {
    int64_t offset;
    int cell;
    int count;
  };

  NARROWCAST_DEVICE int piece_cells() const {
    return kIsPacked ? kRun : tiling_.is_aligned ? kGranule : 1;
  }
  NARROWCAST_DEVICE int z_halo() const {
    return kIsPacked ? kHaloRuns * kRun : tiling_.is_aligned ? kPad : kRz;
  }
  // Of the halo at each end of a row, in which there is something to derive.
  NARROWCAST_DEVICE int side_runs() const { return tiling_.tiles_z == 1 ? 0 : kHaloRuns; }

  // Nothing is loaded beyond the grid's sides, so these zeros stay there.
  NARROWCAST_DEVICE void clear() const {
    const uint32_t end = derived_ + slot_of(S::kDerived) * tiling_.cells * sizeof(Real);
    for (uint32_t at = ring_ + 16 * threadIdx.x; at < end; at += 16 * blockDim.x)
      shared_at<uint4>(at) = {};
    __syncthreads();
  }

  NARROWCAST_DEVICE uint32_t plane(int slot) const {
    return ring_ + slot * opaque(S::kFields * tiling_.cells * sizeof(Stored));
  }
  NARROWCAST_DEVICE int cell_at(int row, int column) const {
    return (row + kRy) * tiling_.pitch + kPad + column;
  }
  NARROWCAST_DEVICE int64_t index_of(int x, int y, int z) const {
    return (int64_t{x} * tiling_.y + y) * tiling_.z + z;
  }

  NARROWCAST_DEVICE Piece piece(int item) const {
    const auto [row, column] = row_pieces_.split(item);
    const int y = first_y_ + row;
    const int z = first_z_ + column * piece_cells();
    return {int64_t{y} * tiling_.z + z, cell_at(y - y0_, z - z0_),
            min(piece_cells(), tiling_.z - z)};
  }

  // Calls load(address, index, count) for each of this thread's pieces of a plane.
  template <class Load>
  NARROWCAST_DEVICE void for_each_piece(int x, uint32_t to, const Load& load) const {
    const bool is_within = unsigned(x) < tiling_.x;
    const int64_t first = (is_within ? x : 0) * (int64_t{tiling_.y} * tiling_.z);
    Piece next = first_piece_;
    int item = threadIdx.x;
    if (item >= pieces_) return;
#pragma unroll 1
    while (true) {
      load(to + next.cell * sizeof(Stored), first + next.offset, is_within ? next.count : 0);
      item += blockDim.x;
      if (item >= pieces_) break;
      next = piece(item);
    }
  }

  template <int kCells>
  NARROWCAST_DEVICE void copy_plane(int x, uint32_t to) const {
    constexpr int kBytes = kCells * sizeof(Stored);
    for_each_piece(x, to, [&](uint32_t address, int64_t index, int count) {
      const auto from = [&](int i) {
        return reinterpret_cast<const Stored*>(job_.inputs[i].payload()) + index;
      };
      const auto into = [&](int i) { return address + i * tiling_.cells * int{sizeof(Stored)}; };
      if constexpr (kBytes < 4) {  // too short for an asynchronous copy
        uint16_t codes[S::kFields];
#pragma unroll
        for (int i = 0; i < S::kFields; ++i) codes[i] = __ldg(&from(i)->bits);
#pragma unroll
        for (int i = 0; i < S::kFields; ++i)
          shared_at<uint16_t>(into(i)) = count != 0 ? codes[i] : 0;
      } else {
#pragma unroll
        for (int i = 0; i < S::kFields; ++i) copy_or_clear<kBytes>(into(i), from(i), count == 0);
      }
    });
  }

  NARROWCAST_DEVICE void load_plane(int x, uint32_t to) const {
    if (x >= x_end_ + kRx) return __pipeline_commit();
    if constexpr (kIsPacked) {
      for_each_piece(x, to, [&](uint32_t address, int64_t index, int count) {
#pragma unroll 1
        for (int i = 0; i < S::kFields; ++i) {
          shared_at<Run>(address + i * tiling_.cells * sizeof(Real)) =
              job_.inputs[i].fetch(index, count, false);
        }
      });
    } else if (tiling_.is_aligned) {
      copy_plane<kGranule>(x, to);
    } else {
      copy_plane<1>(x, to);
    }
    __pipeline_commit();
  }

  // Calls use(is_aligned), with the arrays' type as a second argument if they all have Stored.
  template <class Use>
  NARROWCAST_DEVICE void with_type(const Use& use) const {
    if constexpr (!kIsPacked) {
      constexpr cuda::Plain kType = cuda::kPlainOf<Real, Stored>;
      if (job_.is_alike) return tiling_.is_aligned ? use(true, kType) : use(false, kType);
    }
    use(tiling_.is_aligned);
  }

  NARROWCAST_DEVICE void fetch_pointwise(uint64_t index, int count, Own& own) const {
    with_type([&](auto... how) {
#pragma unroll
      for (int i = 0; i < S::kPointwise; ++i)
        own.fetched[i] = job_.inputs[S::kFields + i].fetch(index, count, how...);
    });
  }

  NARROWCAST_DEVICE void widen_pointwise(Own& own) const {
    with_type([&](bool /*is_aligned*/, auto... type) {
#pragma unroll
      for (int i = 0; i < S::kPointwise; ++i) {
#pragma unroll
        for (int k = 0; k < kRun; ++k)
          own.pointwise[i].items[k] = job_.inputs[S::kFields + i].widen(own.fetched[i], k, type...);
      }
    });
  }

  // Beside the tile, only what is read there is stored, and so computed.
  template <Part kPart>
  NARROWCAST_DEVICE void derive_run(const At& origin, int cell, Derived& results) const {
    At at = origin.moved_to(cell);
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      Value values[S::kDerived];
      at.lane = k;
      derive(job_.stencil, at, values);
#pragma unroll
      for (int i = 0; i < S::kDerived; ++i) results[i].items[k] = values[i];
    }
#pragma unroll
    for (int i = 0; i < S::kDerived; ++i) {
      const bool is_read = kPart == Part::kTile      ? is_shared(i)
                           : kPart == Part::kBesideY ? S::reach(i).y != 0
                                                     : S::reach(i).z != 0;
      if (is_read)
        shared_at<Run>(at.derived_cell + slot_of(i) * tiling_.cells * sizeof(Real)) = results[i];
    }
  }

  // The first threads take the rows above and below, and the last ones the ends of the others.
  NARROWCAST_DEVICE void derive_halo(const At& at) const {
    Derived unused;
#pragma unroll 1
    for (int item = threadIdx.x; item < 2 * kRy * halo_runs_.length; item += blockDim.x) {
      const auto [row, run] = halo_runs_.split(item);
      const int cell =
          cell_at(row - kRy + (row < kRy ? 0 : tiling_.rows), (run - side_runs()) * kRun);
      derive_run<Part::kBesideY>(at, cell, unused);
    }
    if constexpr (kHaloRuns != 0) {
#pragma unroll 1
      for (unsigned item = blockDim.x - 1 - threadIdx.x; item < 2 * side_runs() * tiling_.rows;
           item += blockDim.x) {
        const int run = item % (2 * kHaloRuns) - kHaloRuns;
        const int cell =
            cell_at(item / (2 * kHaloRuns), run * kRun + (run < 0 ? 0 : tiling_.width));
        derive_run<Part::kBesideZ>(at, cell, unused);
      }
    }
  }

  // Returns false if the stencil checks its results, and one is not finite.
  NARROWCAST_DEVICE bool update_run(At at, int3 place, uint64_t index, int count) const {
    Run results[S::kOutputs];
    bool is_finite = true;
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      Value values[S::kOutputs];
      at.lane = k;
      update(job_.stencil, at, values);
#pragma unroll
      for (int i = 0; i < S::kOutputs; ++i) {
        const auto [low, high] = S::margins(i);
        const auto is_inside = [](int at, int low, int high, int extent) {
          return (low == 0 || at >= low) & (high == 0 || at < extent - high);
        };
        const bool is_kept = is_inside(place.x, low.x, high.x, tiling_.x) &
                             is_inside(place.y, low.y, high.y, tiling_.y) &
                             (k >= low.z || place.z + k >= low.z) &
                             is_inside(place.z + k, 0, high.z, tiling_.z);
        const Real value = values[i];
        results[i].items[k] = is_kept ? value : 0;
        if constexpr (S::kChecksResults) is_finite &= isfinite(value) | (k >= count);
      }
    }
    with_type([&](bool is_aligned, auto... type) {
#pragma unroll
      for (int i = 0; i < S::kOutputs; ++i)
        job_.outputs[i].store(index, count, is_aligned, results[i], type...);
    });
    return is_finite;
  }

  const Job& job_;
  const kernels::detail::Tiling& tiling_;
  uint32_t ring_, derived_;
  int z0_, y0_, x0_, x_end_;
  int first_y_, first_z_;  // that are loaded
  Rows row_pieces_;
  int pieces_;
  Piece first_piece_;
  Rows row_runs_, halo_runs_;
};

template <class Window>
__global__ void __launch_bounds__(Window::kMostThreads, Window::kBlocks)
    slide(const __grid_constant__ typename Window::Job job) {
  extern __shared__ __align__(128) std::byte window_memory[];
  Window(job, opaque(__cvta_generic_to_shared(window_memory))).sweep();
}

}  // namespace narrowcast::one_lane
