#include "narrowcast/link/chunk.h"

#include <algorithm>

#include "narrowcast/link/pipeline.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast {

using namespace link;

size_t Chunk::index() const { return plan_.index; }

uint64_t Chunk::first_row() const { return plan_.first_row(); }

std::vector<std::string_view> Chunk::arrays() const {
  std::vector<std::string_view> paths;
  for (const Source* source : plan_.group->sources) paths.emplace_back(source->path());
  return paths;
}

Shape Chunk::shape(std::string_view path) const {
  const Shape held = find_input(path).shape();
  return is_records(path) ? detail::records_shape(held) : held;
}

bool Chunk::is_records(std::string_view path) const {
  const Run::Loan loan(pipeline_.run);
  return find_field(pipeline_.run.input().layout(), path).is_records();
}

RecordFormat Chunk::record_format(std::string_view path) const {
  const Run::Loan loan(pipeline_.run);
  return narrowcast::record_format(find_record_type(pipeline_.run.input().layout(), path));
}

const Message& Chunk::message() const {
  const Run::Loan loan(pipeline_.run);
  return pipeline_.run.input().message();
}

void Chunk::update_output(const std::function<void(Message&)>& change) {
  pipeline_.collector.update(change);
}

PackedView Chunk::find_input(std::string_view path) const {
  const Run::Loan loan(pipeline_.run);
  const Plan::Found found = pipeline_.plan.find(plan_, path);
  if (found.resident) return pipeline_.residents[*found.resident];
  if (found.source == nullptr) {
    return {ArrayType(find_array_field(pipeline_.run.input().layout(), path)).format, Shape(), {}};
  }
  // A group's arrays are in the order of their addresses.
  const std::vector<Source*>& sources = plan_.group->sources;
  return inputs_[std::lower_bound(sources.begin(), sources.end(), found.source) - sources.begin()];
}

uint64_t Chunk::first_input_index(std::string_view path) const {
  const Plan::Found found = pipeline_.plan.find(plan_, path);
  return found.source == nullptr || found.resident ? 0 : found.source->range(plan_.slice).first;
}

uint64_t Chunk::first_input_record(std::string_view path) const {
  return first_input_index(path) / record_format(path).width;
}

}  // namespace narrowcast
