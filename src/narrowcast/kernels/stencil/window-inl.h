// The CPU's sliding window: one thread takes a block through it, a plane at a time and a row at a
// time.
//
// Rows of the fields are unpacked into a ring of planes, aligned and between zeros. Every row has
// the same constant pitch, so a neighbour is at a constant offset from one of a few pointers.
//
// No include guard: on_cpu.h includes this once for each target, after the stencil's arithmetic.

namespace narrowcast::NARROWCAST_LANES {

// at.kept(i) is all ones, but in the margins along Z. `witness` stays zero while all is finite.
template <class S, class At, class V>
HWY_INLINE void update_within_margins(const S& stencil, const At& at, V (&values)[S::kOutputs],
                                      V& witness) {
  update(stencil, at, values);
  NARROWCAST_UNROLL
  for (int i = 0; i < S::kOutputs; ++i) {
    if (S::margins(i).low.z != 0 || S::margins(i).high.z != 0) {
      values[i] = as_reals(as_bits(values[i]) & as_bits(at.kept(i)));
    }
    if (S::kChecksResults) witness = exact_product_plus(values[i], at.constant(0), witness);
  }
}

// All ones, if `level` is at least `low` levels from the bottom and `high` from the top.
template <class Real>
Real level_mask(int64_t level, int64_t levels, int64_t low, int64_t high) {
  using Word = WordFor<Real>;
  return bits_as<Real>(level >= low && level < levels - high ? ~Word{0} : Word{0});
}

template <class S, class Real_>
class SlidingWindow {
 public:
  using Real = Real_;
  using V = Vector<Real>;
  using Block = kernels::detail::Block;

  static constexpr int64_t kMostZ = 2048 / sizeof(Real);

  SlidingWindow(const S& stencil, const kernels::Grid& grid, int64_t most_rows, Overflow overflow)
      : stencil_(stencil),
        grid_(grid),
        extents_(grid.extents()),
        plane_size_((most_rows + 2 * kRy) * kFieldRow) {
    const size_t size = kPlanes * plane_size_ + kDerivedRows * kDerivedRow + kOtherRows * kPitch;
    // Not zeroed as a whole: of a short row's pitch, most is never touched.
    memory_ = allocate_bytes((size + 2 * kGuard) * sizeof(Real));
    planes_ = reinterpret_cast<Real*>(memory_.get()) + kGuard;
    derived_ = planes_ + kPlanes * plane_size_;
    rows_ = derived_ + kDerivedRows * kDerivedRow;
    for (const auto& field : grid.fields) readers_.emplace_back(field);
    for (const auto& input : grid.pointwise) readers_.emplace_back(input);
    const bool is_large = kernels::stored_bytes({}, grid.outputs) >= cpu::kStreamingBytes;
    writers_.reserve(S::kOutputs);
    for (const auto& output : grid.outputs) {
      const bool was_read = std::ranges::any_of(grid.pointwise, [&](const auto& input) {
        return input.payload().data() == output.as_input().payload().data();
      });
      writers_.emplace_back(output.format(), output.payload().data(), overflow,
                            is_large && !was_read);
    }
    for (const auto& reader : readers_) widest_ = std::max(widest_, reader.width());
  }

  // Returns whether every result was finite.
  bool sweep(const Block& block) {
    begin(block);
    for (int64_t x = block.first.x - kRx; x < block.first.x + kRx; ++x) {
      for (int64_t y = block.first.y - kRy; y < block.end.y + kRy; ++y) load_row(x, y);
    }
    for (int64_t x = block.first.x; x < block.end.x; ++x) sweep_plane(x);
    for (int i = 0; i < S::kOutputs; ++i) naming(grid_.outputs[i], [&] { writers_[i].finish(); });
    return is_finite_;
  }

 private:
  using Word = WordFor<Real>;

  static constexpr int64_t kRx = S::kRadius.x;
  static constexpr int64_t kRy = S::kRadius.y;
  static constexpr int64_t kRz = S::kRadius.z;
  static constexpr int64_t kStep = kRealLanes<Real>;
  static constexpr int64_t kPad = kLine / sizeof(Real);
  static_assert(kRz <= kPad);
  // An odd number of cache lines, so that rows spread over the cache's sets.
  static constexpr int64_t kPitch = kMostZ + 3 * kPad;
  static constexpr int64_t kPlanes = 2 * kRx + 1;
  static constexpr int64_t kFieldRow = S::kFields * kPitch;
  static constexpr int64_t kDerivedRows = 2 * kRy + 1;
  static constexpr int64_t kDerivedRow = S::kDerived * kPitch;
  static constexpr int64_t kOtherRows = S::kProfiles + S::kPointwise + 2 * S::kOutputs;
  // At each end of the memory. In the halo, derive() reads a radius further for results not used.
  static constexpr int64_t kGuard = kRy * kFieldRow + 2 * kPad;
  static constexpr int kInputs = S::kFields + S::kPointwise;
  // Rows by which deriving and loading lead the results.
  static constexpr int64_t kDeriveLead = S::kDerived == 0 ? 0 : kRy;
  static constexpr int64_t kLoadLead = kDeriveLead + kRy;
  static constexpr int64_t kPrefetchBytes = 1536;

  struct At {
    using Real = Real_;
    using Value = V;

    HWY_INLINE V field(int i, int x, int y, int dz) const {
      return load_reals(fields[kRx + x] + y * kFieldRow + i * kPitch + z + dz);
    }
    HWY_INLINE V derived(int i, int y, int dz) const {
      return load_reals(derived_rows[kRy + y] + i * kPitch + z + dz);
    }
    HWY_INLINE V pointwise(int i) const { return load_reals(inputs[i] + z); }
    HWY_INLINE V profile(int i) const { return load_reals(profiles + i * kPitch + z); }
    HWY_INLINE V kept(int i) const {
      return profile(S::kProfiles + S::kPointwise + S::kOutputs + i);
    }
    static HWY_INLINE V constant(double number) { return splat_real<Word>(number); }

    const Real* fields[kPlanes];
    const Real* derived_rows[kDerivedRows];
    const Real* inputs[S::kPointwise + 1];
    const Real* profiles;
    int64_t z;
  };

  // As kernels::naming(), which cannot inline a lambda of this target.
  template <class Array, class Work>
  static HWY_INLINE auto naming(const Array& array, const Work& work) {
    try {
      return work();
    } catch (Error& error) {
      name_array(error, array);
      throw;
    }
  }

  Real* field_row(int64_t x, int64_t y) const {
    return planes_ + (x + kRx) % kPlanes * plane_size_ + (y - block_.first.y + kRy) * kFieldRow;
  }
  Real* derived_row(int64_t y) const { return derived_ + (y + kRy) % kDerivedRows * kDerivedRow; }
  Real* pointwise_row(int i) const { return rows_ + (S::kProfiles + i) * kPitch; }
  Real* result_row(int i) const { return pointwise_row(S::kPointwise + i); }
  // All ones, but for the margins along Z.
  Real* mask_row(int i) const { return result_row(S::kOutputs + i); }

  // Of the row's first cell in this block, and of where the rows stop being neighbours.
  uint64_t index(int64_t x, int64_t y) const {
    return index_of(kernels::Xyz{x, y, block_.first.z}, extents_);
  }
  uint64_t run_end(int64_t x, int64_t y, int64_t end_y) const {
    return length_ == extents_.z ? index(x, std::min(end_y, extents_.y)) : index(x, y) + length_;
  }

  static HWY_INLINE void clear(Real* first, int64_t count) {
    for (int64_t i = 0; i < count; i += kStep) store_reals(splat_real<Word>(0), first + i);
  }

  void begin(const Block& block) {
    block_ = block;
    length_ = block.end.z - block.first.z;
    padded_ = (length_ + kStep - 1) / kStep * kStep;
    before_ = block.first.z == 0 ? 0 : kPad;
    after_ = std::min(kPad, extents_.z - block.end.z);
    rows_ahead_ = (kPrefetchBytes * 8 + length_ * widest_ - 1) / (length_ * widest_);
    for (Real* row = planes_; row != rows_; row += kPitch) {
      clear(row - kPad, kPad);
      clear(row + padded_, kPad);
    }
    for (int i = 0; i < S::kProfiles; ++i) {
      clear(rows_ + i * kPitch, padded_);
      std::copy_n(&grid_.profiles[i][block.first.z], length_, rows_ + i * kPitch);
    }
    for (int i = 0; i < S::kOutputs; ++i) {
      for (int64_t z = 0; z < padded_; ++z) {
        mask_row(i)[z] = level_mask<Real>(block.first.z + z, extents_.z, S::margins(i).low.z,
                                          S::margins(i).high.z);
      }
    }
  }

  HWY_NOINLINE void load_row(int64_t x, int64_t y) {
    Real* const row = field_row(x, y) - before_;
    const int64_t count = before_ + length_ + after_;
    if (!is_within({x, y, 0}, extents_)) {
      for (int i = 0; i < S::kFields; ++i) clear(row + i * kPitch, count);
      return;
    }
    const uint64_t first = index(x, y) - before_;
    const uint64_t end = run_end(x, y, block_.end.y + kRy) + after_;
    for (int i = 0; i < S::kFields; ++i) {
      naming(grid_.fields[i], [&]() NARROWCAST_INLINE_LAMBDA {
        readers_[i].load(first, count, end, row + i * kPitch);
      });
    }
  }

  HWY_INLINE At at_row(int64_t y) const {
    At at;
    NARROWCAST_UNROLL
    for (int i = 0; i < kPlanes; ++i) at.fields[i] = plane_rows_[i] + y * kFieldRow;
    return at;
  }

  // In the rows of the halo, only what is read there is stored, and so computed.
  template <bool kIsHalo>
  HWY_NOINLINE void derive_row(int64_t y) {
    const S stencil = stencil_;
    At at = at_row(y);
    Real* const row = derived_row(y);
    const int64_t end = padded_ + after_;
    for (at.z = -before_; at.z < end; at.z += kStep) {
      V results[S::kDerived];
      derive(stencil, at, results);
      NARROWCAST_UNROLL
      for (int i = 0; i < S::kDerived; ++i) {
        if (!kIsHalo || S::reach(i).y != 0) store_reals(results[i], row + i * kPitch + at.z);
      }
    }
  }

  // The cell some rows on from (x, y), in the order of a sweep whose rows have this halo.
  HWY_INLINE uint64_t index_ahead(int64_t x, int64_t y, int64_t halo) const {
    y += rows_ahead_;
    if (y < block_.end.y + halo) return index(x, y);
    return index(x + 1, y - (block_.end.y - block_.first.y) - 2 * halo);
  }

  HWY_NOINLINE void update_row(int64_t x, int64_t y) {
    const S stencil = stencil_;
    At at = at_row(y);
    at.profiles = rows_;
    if constexpr (S::kDerived != 0) {
      NARROWCAST_UNROLL
      for (int i = 0; i < kDerivedRows; ++i) at.derived_rows[i] = derived_row(y - kRy + i);
    }
    const std::byte* ahead[kInputs];
    NARROWCAST_UNROLL
    for (int i = 0; i < kInputs; ++i) {
      ahead[i] = readers_[i].address_of(i < S::kFields ? index_ahead(x + kRx, y + kLoadLead, kRy)
                                                       : index_ahead(x, y, 0));
      if (i < S::kFields) continue;
      at.inputs[i - S::kFields] =
          naming(grid_.pointwise[i - S::kFields], [&]() NARROWCAST_INLINE_LAMBDA {
            return readers_[i].view(index(x, y), length_, run_end(x, y, block_.end.y),
                                    pointwise_row(i - S::kFields));
          });
    }

    Real* const results = result_row(0);
    const int64_t end = length_;
    const int64_t step_bytes = kStep * widest_ / 8;
    int64_t fetched = 0;
    V witness = splat_real<Word>(0);
    for (at.z = 0; at.z < end; at.z += kStep, fetched += step_bytes) {
      // Spread over the arithmetic, so that memory works meanwhile.
      NARROWCAST_UNROLL
      for (int i = 0; i < kInputs; ++i) __builtin_prefetch(ahead[i] + fetched, 0, 2);
      V values[S::kOutputs];
      update_within_margins(stencil, at, values, witness);
      NARROWCAST_UNROLL
      for (int i = 0; i < S::kOutputs; ++i) store_reals(values[i], results + i * kPitch + at.z);
    }
    is_finite_ &= all(equal(witness, splat_real<Word>(0)));
  }

  HWY_NOINLINE void store_row(int64_t x, int64_t y) {
    for (int i = 0; i < S::kOutputs; ++i) {
      const auto [low, high] = S::margins(i);
      Real* const row = result_row(i);
      if (x < low.x || x >= extents_.x - high.x || y < low.y || y >= extents_.y - high.y)
        clear(row, length_);
      naming(grid_.outputs[i], [&]() NARROWCAST_INLINE_LAMBDA {
        writers_[i].store(grid_.outputs[i].first() + index(x, y), length_, row);
      });
    }
  }

  void sweep_plane(int64_t x) {
    for (int i = 0; i < kPlanes; ++i) plane_rows_[i] = field_row(x - kRx + i, 0);
    const int64_t first = block_.first.y;
    const int64_t end = block_.end.y;
    for (int64_t y = first - kRy - kLoadLead; y < end; ++y) {
      if (y + kLoadLead < end + kRy) load_row(x + kRx, y + kLoadLead);
      if constexpr (S::kDerived != 0) {
        const int64_t lead = y + kDeriveLead;
        if (lead >= first && lead < end) {
          derive_row<false>(lead);
        } else if (lead >= first - kRy) {
          derive_row<true>(lead);
        }
      }
      if (y < first) continue;
      update_row(x, y);
      store_row(x, y);
    }
  }

  S stencil_;
  const kernels::Grid& grid_;
  kernels::Xyz extents_;
  int64_t plane_size_;
  std::shared_ptr<std::byte[]> memory_;
  Real* planes_;
  Real* derived_;
  Real* rows_;  // profiles, pointwise inputs, results and masks
  std::vector<TileReader<Real>> readers_;
  std::vector<TileWriter<Real>> writers_;
  int widest_ = 1;
  bool is_finite_ = true;

  Block block_ = {};
  int64_t length_ = 0;  // of its rows
  int64_t padded_ = 0;
  int64_t before_ = 0;  // cells of the neighbouring blocks along Z
  int64_t after_ = 0;
  int64_t rows_ahead_ = 0;
  const Real* plane_rows_[kPlanes] = {};
};

}  // namespace narrowcast::NARROWCAST_LANES
