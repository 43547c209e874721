#include "narrowcast/kernels/arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "narrowcast/number/error.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/cpu/tile.h"
#include "narrowcast/pack/parts.h"
#include "narrowcast/pack/threads.h"

namespace narrowcast::kernels {
namespace {

Shape without_first_axis(const Shape& shape) { return Shape(shape.extents().subspan(1)); }

// In bits, since the parts of one packed array may meet within a byte.
struct Extent {
  explicit Extent(const Input& array)
      : first(static_cast<__int128>(reinterpret_cast<uintptr_t>(array.payload().data())) * 8 +
              array.first_bit()),
        end(first + array.count() * array.format().width) {}

  bool overlaps(const Extent& other) const {
    return std::max(first, other.first) < std::min(end, other.end);
  }

  __int128 first;
  __int128 end;
};

}  // namespace

Input::Input(const ArrayRef& values) : PackedView(as_packed(values)) {}

Input Input::named(std::string_view name) const {
  Input copy = *this;
  copy.name_ = name;
  return copy;
}

Input Input::part(uint64_t index, std::string_view name) const {
  return Input(rows(index, 1).reshaped(without_first_axis(shape()))).named(name);
}

Output::Output(const Format& format, const Shape& shape, MutableBytes payload)
    : format_(format), shape_(shape), payload_(payload) {
  if (format.is_scaled()) {
    throw Error(fmt::format("a kernel cannot write {}: its scales depend on values yet to come",
                            describe(format)));
  }
  const PackedView checked(format, shape, {.payload = payload});
}

Output Output::named(std::string_view name) const {
  Output copy = *this;
  copy.name_ = name;
  return copy;
}

Output Output::part(uint64_t index, std::string_view name) const {
  Output part = named(name);
  part.shape_ = as_input().part(index, name).shape();
  part.first_ += index * part.count();
  return part;
}

Output Output::moved_to(MutableBytes payload, uint64_t first) const {
  Output moved = *this;
  moved.payload_ = payload;
  moved.first_ = first;
  return moved;
}

Output Output::reshaped(const Shape& shape) const {
  Output reshaped = *this;
  reshaped.shape_ = as_input().reshaped(shape).shape();
  return reshaped;
}

Output Output::rows(uint64_t first, uint64_t count) const {
  Output rows = *this;
  rows.shape_ = as_input().rows(first, count).shape();
  rows.first_ += first * without_first_axis(shape_).count();
  return rows;
}

Input Output::as_input() const {
  const uint64_t end = first_ + count();
  const PackedView whole(format_, end,
                         {.payload = payload_.first(dense_bytes(end, format_.width))});
  return Input(whole.slice(first_, count()).reshaped(shape_)).named(name_);
}

Array::Array(const Format& format, const Shape& shape, std::shared_ptr<std::byte[]> owner)
    : Output(format, shape, {owner.get(), dense_bytes(shape.count(), format.width)}),
      owner_(std::move(owner)) {}

Array::Array(const Format& format, const Shape& shape)
    : Array(format, shape, allocate_bytes(dense_bytes(shape.count(), format.width))) {
  std::ranges::fill(payload(), std::byte{0});
}

Array::Array(const Input& values, const Format& format, Overflow overflow)
    : Array(format, values.shape()) {
  copy_values(values, named(values.name()), overflow);
}

Format result_format(const Format& like) {
  if (!like.is_scaled() && !like.is_linear()) return like;
  return format_of(natural_dtype(like) != DType::kFloat64 && holds_exactly(DType::kFloat32, like)
                       ? DType::kFloat32
                       : DType::kFloat64);
}

Format updated_format(const Format& given) {
  return given.family == Family::kFixed && !given.is_scaled() ? given : result_format(given);
}

void check_shape(const Input& array, const Shape& expected) {
  if (array.shape() == expected) return;
  throw Error(
      fmt::format("the shape is {}, but must be {}", to_string(array.shape()), to_string(expected)))
      .in_field(array.name());
}

void check_arrays(std::span<const Input> inputs, std::span<const Output> outputs) {
  std::vector<Input> others(inputs.begin(), inputs.end());
  for (const Input& input : inputs) {
    if (input.encoding() == Encoding::kDense) continue;
    throw Error("a kernel needs a dense array, not varints").in_field(input.name());
  }
  for (const Output& output : outputs) {
    const Input written = output.as_input();
    for (const Input& other : others) {
      if (!Extent(written).overlaps(Extent(other))) continue;
      throw Error(fmt::format("the output {} overlaps {}", output.name(), other.name()));
    }
    others.push_back(written);
  }
}

void name_array(Error& error, const Input& array) {
  if (!array.name().empty()) error.in_field(array.name());
}

void name_array(Error& error, const Output& array) {
  if (error.index()) error.at_index(*error.index() - array.first());
  name_array(error, array.as_input());
}

void copy_values(const Input& from, const Output& to, Overflow overflow) try {
  constexpr uint64_t kShare = 1 << 18;
  check_shape(to.as_input(), from.shape());
  const DType dtype = natural_dtype(from.format());
  parallel_for(divide_up(from.count(), kShare), 0, [&](size_t share) {
    cpu::ReadAhead reader(from, dtype);
    cpu::WriteBehind writer(to.format(), to.payload().data(), dtype, overflow);
    const uint64_t end = std::min(from.count(), (share + 1) * kShare);
    for (uint64_t first = share * kShare; first < end; first += cpu::kMostTileValues) {
      const size_t count = std::min<uint64_t>(cpu::kMostTileValues, end - first);
      writer.write(to.first() + first, count, reader.values(first, count, end));
    }
    writer.flush();
  });
} catch (Error& error) {
  if (error.field().empty()) name_array(error, to);
  throw;
}

}  // namespace narrowcast::kernels
