#include "narrowcast/number/error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>
#include <vector>

namespace narrowcast {

Error::Error(std::string cause) : cause_(std::move(cause)), message_(cause_) {}

Error& Error::in_file(std::string_view path) {
  file_ = path;
  return compose();
}

Error& Error::in_field(std::string_view name) {
  field_ = field_.empty() ? std::string(name) : fmt::format("{}.{}", name, field_);
  return compose();
}

Error& Error::at_index(uint64_t index) {
  index_ = index;
  return compose();
}

Error& Error::at_byte(uint64_t offset) {
  byte_offset_ = offset;
  return compose();
}

Error& Error::shift(uint64_t values, uint64_t bytes) {
  if (index_) *index_ += values;
  if (byte_offset_) *byte_offset_ += bytes;
  return compose();
}

Error& Error::compose() {
  std::vector<std::string> place;
  if (!field_.empty()) place.push_back("field " + field_);
  if (index_) place.push_back(fmt::format("index {}", *index_));
  if (byte_offset_) place.push_back(fmt::format("byte {}", *byte_offset_));
  message_ = file_.empty() ? "" : file_ + ": ";
  if (!place.empty()) message_ += fmt::format("{}: ", fmt::join(place, ", "));
  message_ += cause_;
  return *this;
}

}  // namespace narrowcast
