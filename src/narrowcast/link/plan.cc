#include "narrowcast/link/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace narrowcast::link {
namespace {

// The fewest rows that hold a multiple of `unit`, at `per_row` each.
uint64_t rows_to_fill(uint64_t unit, uint64_t per_row) { return unit / std::gcd(unit, per_row); }

bool has_one_scale(const Format& format, const Shape& shape) {
  return scales_span_rows(format, shape) && grid_of(format, shape).blocks_per_row() == 1;
}

void require_same_rows(const std::vector<Source*>& sources) {
  for (const Source* source : sources) {
    if (rows_of(source->shape()) == rows_of(sources[0]->shape())) continue;
    throw Error(fmt::format("it has {} rows, but {} has {}; arrays that are cut by rows must "
                            "agree, so list any other in Accelerator::uncut",
                            rows_of(source->shape()), sources[0]->path(),
                            rows_of(sources[0]->shape())))
        .in_field(source->path());
  }
}

}  // namespace

uint64_t common_step(uint64_t a, uint64_t b) {
  const uint64_t factor = b / std::gcd(a, b);
  return factor > kMaxCount / a ? kMaxCount : a * factor;
}

uint64_t rows_of_whole_blocks(const Format& format, const Shape& shape, bool is_flat,
                              const Layout* output) {
  uint64_t step = 1;
  if (scales_span_rows(format, shape) && !has_one_scale(format, shape)) {
    step = rows_to_fill(grid_of(format, shape).block, row_values(shape));
  }
  if (!is_flat || output == nullptr) return step;
  for (const Field& field : output->fields) {
    if (field.is_array() && field.format.block != 0) step = common_step(step, field.format.block);
  }
  return step;
}

Plan::Plan(Run& run, std::vector<Source> sources, const PlanSizes& sizes)
    : run_(run), sizes_(sizes), sources_(std::move(sources)), resident_index_(sources_.size()) {
  const Run::Loan loan(run);
  const Accelerator& accelerator = run.accelerator();

  std::vector<Source*> rest;
  for (Source& source : sources_) {
    if (accelerator.cut != Cut::kNone && std::ranges::count(accelerator.uncut, source.path()) > 0) {
      make_resident(source);
    } else {
      rest.push_back(&source);
    }
  }
  if (accelerator.cut == Cut::kEachArray && !rest.empty()) {
    // Whatever is made of such an array is likely to have one scale too.
    for (Source* source : rest)
      add_group({source}, !has_one_scale(source->format(), source->shape()));
  } else {
    if (accelerator.cut == Cut::kRows) require_same_rows(rest);
    add_group(std::move(rest), accelerator.cut == Cut::kRows);
  }

  for (const Group& group : groups_) {
    for (uint64_t slice = 0; slice < group.chunk_count; ++slice) {
      chunks_.push_back({chunks_.size(), &group, slice});
    }
  }
}

// A cut must fall where a byte and a block end.
uint64_t Plan::row_step(const Source& source) const {
  return common_step(rows_to_fill(8, row_values(source.shape()) * source.format().width),
                     rows_of_whole_blocks(source.format(), source.shape(), source.is_flat(),
                                          run_.accelerator().output));
}

void Plan::add_group(std::vector<Source*> sources, bool may_cut) {
  Group& group = groups_.emplace_back();
  group.sources = std::move(sources);
  uint64_t values = 0;
  for (const Source* source : group.sources) values += source->item_count();
  if (!group.sources.empty()) group.rows = rows_of(group.sources[0]->shape());
  group.rows_per_chunk = group.rows;

  const bool is_long = values > sizes_.chunk_values;
  if (may_cut && is_long) {
    uint64_t step = 1;
    for (const Source* source : group.sources) step = common_step(step, row_step(*source));
    // A power of two lets outputs of other widths end on a byte as well.
    const uint64_t steps = sizes_.chunk_values / (values / group.rows) / step;
    group.rows_per_chunk = std::min(group.rows, step * std::bit_floor(steps | 1));
    group.chunk_count = divide_up(group.rows, group.rows_per_chunk);
  }

  group.is_resident = is_long && group.chunk_count == 1;
  for (Source* source : group.sources) {
    if (group.is_resident) {
      make_resident(*source);
    } else {
      const Shape& shape = source->shape();
      source->divide(group.chunk_count == 1 ? shape.count()
                                            : group.rows_per_chunk * row_values(shape));
    }
  }
}

void Plan::make_resident(Source& source) {
  source.divide(source.values_in(sizes_.resident_slice_values));
  resident_index_[&source - sources_.data()] = residents_.size();
  residents_.push_back(&source);
}

Plan::Found Plan::find(const ChunkPlan& chunk, std::string_view path) const {
  const auto source = std::ranges::lower_bound(sources_, path, std::less<>(), &Source::path);
  if (source == sources_.end() || source->path() != path) return {};
  const Accelerator& accelerator = run_.accelerator();
  if (accelerator.cut == Cut::kEachArray && std::ranges::count(accelerator.uncut, path) == 0 &&
      chunk.group->sources[0] != &*source) {
    throw Error(fmt::format("this chunk has only {}, as Cut::kEachArray asks",
                            chunk.group->sources[0]->path()))
        .in_field(path);
  }
  return {&*source, resident_index_[source - sources_.begin()]};
}

}  // namespace narrowcast::link
