#include "narrowcast/kernels/stencil/blocks.h"

#include <unistd.h>

#include <algorithm>

#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels::detail {
namespace {

constexpr int64_t kLeastCellsPerThread = 1 << 14;
constexpr int64_t kLeastWindowBytes = 64 << 10;

int64_t cache_bytes() {
  static const int64_t bytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10);
  return bytes;
}

int64_t parts(int64_t length, int64_t most) { return (length + most - 1) / most; }

Xyz size_of(const Block& box) {
  return {box.end.x - box.first.x, box.end.y - box.first.y, box.end.z - box.first.z};
}

// Evenly along X and Y, and at multiples of `length` along Z.
void cut(const Block& box, int64_t along_x, int64_t along_y, int64_t length,
         std::vector<Block>& out) {
  const Xyz size = size_of(box);
  const Xyz counts = {along_x, along_y, parts(size.z, length)};
  for (Xyz at = {}; at.x < counts.x; at = after(at, counts)) {
    const auto corner = [&](int64_t next) -> Xyz {
      return {box.first.x + size.x * (at.x + next) / counts.x,
              box.first.y + size.y * (at.y + next) / counts.y,
              box.first.z + std::min(length * (at.z + next), size.z)};
    };
    out.push_back({corner(0), corner(1)});
  }
}

}  // namespace

Blocks::Blocks(const Grid& grid, const Needs& needs, int threads)
    : needs_(needs), swept_(grid.swept()) {
  const Xyz extents = grid.extents();
  threads_ = static_cast<int>(std::clamp<int64_t>(cells_in(extents) / kLeastCellsPerThread, 1,
                                                  threads > 0 ? threads : available_threads()));
  length_ = parts(parts(extents.z, parts(extents.z, needs.most_z)), 16) * 16;
  // The rest of the cache is left to what streams through it.
  const auto arrays = static_cast<int64_t>(stored_bytes(grid.fields, grid.outputs) +
                                           stored_bytes(grid.pointwise, {}));
  most_rows_ = std::min(extents.y, rows_within(std::clamp(arrays / 20 / threads_, kLeastWindowBytes,
                                                          cache_bytes() * 5 / 8),
                                               length_ + 16));

  const auto& [first, end] = needs.core;
  if (cells_in(size_of(needs.core)) == 0) {
    add({{}, extents}, most_rows_, length_);
    return;
  }
  // Long rows take more of the cache, or their halo would be read for only a few.
  const int64_t enough =
      std::min(8 * needs.radius.y, rows_within(cache_bytes() * 3 / 4, extents.z));
  add(needs.core, std::max(rows_within(cache_bytes() / 4, extents.z), enough), extents.z);
  add({{}, {first.x, extents.y, extents.z}}, most_rows_, length_);
  add({{end.x, 0, 0}, extents}, most_rows_, length_);
  add({{first.x, 0, 0}, {end.x, first.y, extents.z}}, most_rows_, length_);
  add({{first.x, end.y, 0}, {end.x, extents.y, extents.z}}, most_rows_, length_);
}

int64_t Blocks::rows_within(int64_t bytes, int64_t length) const {
  const Xyz radius = needs_.radius;
  return std::max(bytes / ((2 * radius.x + 1) * length * needs_.cell_bytes) - 2 * radius.y,
                  2 * radius.y + 1);
}

// Each thread gets as many blocks. A cut along X costs a halo of planes, so it comes second.
void Blocks::add(Block box, int64_t rows, int64_t length) {
  box.first.x = std::max(box.first.x, static_cast<int64_t>(swept_.first));
  box.end.x = std::min(box.end.x, static_cast<int64_t>(swept_.end()));
  const Xyz size = size_of(box);
  if (cells_in(size) <= 0) return;
  const int64_t threads = std::clamp<int64_t>(cells_in(size) / kLeastCellsPerThread, 1, threads_);
  const int64_t along_z = parts(size.z, length);
  int64_t along_y = parts(size.y, rows);
  const int64_t even = parts(along_y * along_z, threads) * threads;
  if (even % along_z == 0 && size.y / (even / along_z) >= std::max<int64_t>(rows / 2, 1))
    along_y = even / along_z;
  const int64_t columns = along_y * along_z;
  const int64_t along_x =
      columns % threads == 0 ? 1 : parts(columns < threads ? threads : 4 * threads, columns);
  cut(box, std::min(along_x, size.x), along_y, length, all_);
}

bool Blocks::is_in_core(const Block& block) const {
  const Xyz first = needs_.core.first;
  return is_within({block.first.x - first.x, block.first.y - first.y, 0}, size_of(needs_.core));
}

std::vector<Block> Blocks::for_window(const Block& block) const {
  std::vector<Block> pieces;
  cut(block, 1, parts(size_of(block).y, most_rows_), length_, pieces);
  return pieces;
}

}  // namespace narrowcast::kernels::detail
