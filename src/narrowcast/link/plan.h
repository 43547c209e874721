// Plan: how a job's input is cut into chunks. Each chunk is one call of the kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "narrowcast/link/source.h"

namespace narrowcast::link {

// The least common multiple, or more than any array has rows.
uint64_t common_step(uint64_t a, uint64_t b);

// The fewest rows that end where a scale's block does, in an array and in outputs of its shape.
uint64_t rows_of_whole_blocks(const Format& format, const Shape& shape, bool is_flat,
                              const Layout* output);

// Arrays that are cut at the same rows.
struct Group {
  std::vector<Source*> sources;
  uint64_t rows = 0;
  uint64_t rows_per_chunk = 0;
  uint64_t chunk_count = 1;
  bool is_resident = false;  // it has one chunk, and was sent ahead of it
};

// A chunk has the slice numbered `slice` of each array of its group.
struct ChunkPlan {
  size_t index = 0;
  const Group* group = nullptr;
  uint64_t slice = 0;

  uint64_t first_row() const { return slice * group->rows_per_chunk; }
  uint64_t rows() const { return std::min(group->rows_per_chunk, group->rows - first_row()); }
  bool is_cut() const { return group->chunk_count > 1; }
  bool is_last() const { return slice + 1 == group->chunk_count; }

  // The part of one of the group's arrays that the chunk has.
  Shape shape_of(const Source& source) const {
    return is_cut() ? with_rows(source.shape(), rows()) : source.shape();
  }
};

struct PlanSizes {
  uint64_t chunk_values = 0;
  uint64_t resident_slice_values = 0;  // a multiple of 8
};

// There is always a chunk, even if there is no array.
class Plan {
 public:
  // Throws Error if the arrays cannot be cut as the accelerator asks.
  Plan(Run& run, std::vector<Source> sources, const PlanSizes& sizes);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // Arrays that are whole on the device before the first chunk: the accelerator's uncut ones, and
  // others that are not cut but too long for one slice.
  const std::vector<const Source*>& residents() const { return residents_; }
  const std::vector<ChunkPlan>& chunks() const { return chunks_; }

  // An array that `chunk` can see, and its index in residents() if it is one.
  struct Found {
    const Source* source = nullptr;  // null if the input lacks it
    std::optional<size_t> resident;
  };
  Found find(const ChunkPlan& chunk, std::string_view path) const;

 private:
  void add_group(std::vector<Source*> sources, bool may_cut);
  void make_resident(Source& source);
  uint64_t row_step(const Source& source) const;

  Run& run_;
  PlanSizes sizes_;
  std::vector<Source> sources_;
  std::vector<std::optional<size_t>> resident_index_;  // of each source
  std::vector<const Source*> residents_;
  std::vector<Group> groups_;
  std::vector<ChunkPlan> chunks_;
};

}  // namespace narrowcast::link
