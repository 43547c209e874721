// Indexing, gathering and joining arrays while they stay packed.
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "arguments.h"
#include "copy.h"
#include "narrowcast/pack/bits.h"
#include "packed_array.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;

// The axes `first`, and then those of `shape` from `axis` on.
Shape with_axes(std::span<const uint64_t> first, const Shape& shape, size_t axis) {
  std::vector<uint64_t> extents(first.begin(), first.end());
  extents.insert(extents.end(), shape.extents().begin() + axis, shape.extents().end());
  return Shape(extents);
}

// What a part unpacks to. Complex numbers last only while their axis does.
std::optional<io::ItemType> item_of_part(const Packed& whole, size_t indexed_axes) {
  const std::optional<io::ItemType> item = whole.item();
  if (!item || !item->has_own_axis() || indexed_axes < whole.shape().rank()) return item;
  return io::ItemType{item->dtype};
}

// One value is a Python number.
nb::object to_python(const PackedArray& part, std::optional<io::ItemType> item) {
  if (part.shape().rank() != 0) return nb::cast(Packed(part, item));
  const ValueType type = type_to_unpack(nb::none(), part.format(), item);
  return unpack_into(part, {type, part.shape()}).attr("item")();
}

// Values that lie side by side. They are not copied if they begin and end on a byte and a block.
PackedArray cut(const Packed& packed, uint64_t first, const Shape& shape) {
  const ReleaseGil release(shape.count());
  const PackedArray part = packed.slice(first, shape.count());
  const Format& format = part.format();
  const bool keeps_blocks =
      !format.is_scaled() ||
      (part.origin() == 0 &&
       part.grid() == BlockGrid::of(format, part.count(), shape.row_length()));
  if (part.first_bit() != 0 || !keeps_blocks) {
    return concatenate({&part.view(), 1}, shape, part.encoding());
  }
  return {PackedView(format, shape, part.parts()), part.owner()};
}

// For arrays that have no scale, or one for all values.
PackedArray gather_codes(const PackedView& from, std::span<const int64_t> runs, uint64_t length,
                         const Shape& shape) {
  const int width = from.format().width;
  const PackedSizes sizes = {dense_bytes(shape.count(), width), from.scales().size(),
                             from.offsets().size()};
  const auto memory = allocate_bytes(sizes.total());
  const PackedBuffers out = sizes.within({memory.get(), sizes.total()});
  BitWriter writer(out.payload.data());
  for (const int64_t run : runs) {
    writer.copy(from.payload().data(), run * length * width, length * width);
  }
  writer.finish();
  std::ranges::copy(from.scales(), out.scales.begin());
  std::ranges::copy(from.offsets(), out.offsets.begin());
  return {{from.format(), shape, {Encoding::kDense, out.payload, out.scales, out.offsets}}, memory};
}

PackedArray gather_runs(const Packed& packed, std::span<const int64_t> runs, uint64_t length,
                        const Shape& shape) {
  if (shape.count() == 0) return cut(packed, 0, shape);
  const ReleaseGil release(std::max(shape.count(), packed.shape().count()));
  const PackedArray from = packed.dense_with(runs, length);
  const Format& format = from.format();
  if (!format.is_scaled() || (format.scale == Scale::kArray && format.block == 0)) {
    PackedArray dense = gather_codes(from, runs, length, shape);
    if (packed.encoding() == Encoding::kDense) return dense;
    return concatenate({&dense.view(), 1}, shape, packed.encoding());
  }
  std::vector<PackedView> pieces;
  for (size_t first = 0, end = 1; first < runs.size(); first = end++) {
    while (end < runs.size() && runs[end] == runs[end - 1] + 1) ++end;
    pieces.push_back(from.slice(runs[first] * length, (end - first) * length));
  }
  return concatenate(pieces, shape, packed.encoding());
}

int64_t checked_index(int64_t index, uint64_t extent) {
  const int64_t place = index < 0 ? index + static_cast<int64_t>(extent) : index;
  if (place >= 0 && static_cast<uint64_t>(place) < extent) return place;
  throw nb::index_error(
      fmt::format("index {} is out of range for an axis of {}", index, extent).c_str());
}

// `indices` count through the first `axes` axes, flattened; the others are kept whole.
nb::object gather(const Packed& self, nb::handle indices, size_t axes) {
  const InputArray input(indices);
  if (input.type().dtype != DType::kInt64 || axes > self.shape().rank()) {
    throw nb::type_error("the indices must be int64, and of axes that the array has");
  }
  const uint64_t extent = Shape(self.shape().extents().first(axes)).count();
  std::vector<int64_t> runs(input.ref().count());
  std::copy_n(input.ref().bytes_at(0), runs.size() * sizeof(int64_t),
              reinterpret_cast<std::byte*>(runs.data()));
  for (int64_t& run : runs) run = checked_index(run, extent);
  const Shape shape = with_axes(input.ref().shape.extents(), self.shape(), axes);
  const uint64_t length = with_axes({}, self.shape(), axes).count();
  return to_python(gather_runs(self, runs, length, shape), item_of_part(self, axes));
}

uint64_t length_of(const Packed& self) {
  if (self.shape().rank() == 0) throw nb::type_error("an array of rank 0 has no length");
  return self.shape()[0];
}

nb::object get_item(nb::pointer_and_handle<Packed> bound, nb::handle key) {
  const Packed& self = *bound.p;
  const Shape& shape = self.shape();
  if (shape.rank() != 0 && PyLong_CheckExact(key.ptr())) {
    const Py_ssize_t index = PyNumber_AsSsize_t(key.ptr(), nullptr);
    const Shape row = with_axes({}, shape, 1);
    return to_python(cut(self, checked_index(index, shape[0]) * row.count(), row),
                     item_of_part(self, 1));
  }
  if (shape.rank() != 0 && PySlice_Check(key.ptr())) {
    const auto [start, stop, step, length] = nb::borrow<nb::slice>(key).compute(shape[0]);
    if (step == 1) {
      const uint64_t rows[] = {length};
      return to_python(
          cut(self, start * with_axes({}, shape, 1).count(), with_axes(rows, shape, 1)),
          item_of_part(self, 1));
    }
  }
  return package_attr("_indexing", "select")(bound.h, key);
}

nb::object iterate(const Packed& self) {
  length_of(self);
  // Finding a row of varints or of a bare payload would read those before it, each time.
  const Packed dense = self.bare() || self.encoding() == Encoding::kVarint
                           ? Packed(self.dense_with({}, 0), self.item())
                           : self;
  return nb::steal(PySeqIter_New(nb::cast(dense).ptr()));
}

// Whether the pieces' payloads, scales and offsets, each put side by side, are those of `shape`.
bool join_as_bytes(std::span<const PackedView> pieces, const Shape& shape) {
  const Format& format = pieces[0].format();
  return std::ranges::all_of(pieces, [&](const PackedView& piece) {
    return piece.format() == format && piece.encoding() == Encoding::kDense &&
           piece.count() * format.width % 8 == 0 &&
           (!format.is_scaled() ||
            (format.scale != Scale::kArray && piece.shape().row_length() == shape.row_length()));
  });
}

// A DataLoader's worker passes `allocate`, to get its batch in shared memory. It has only one core.
PackedArray join_bytes(std::span<const PackedView> pieces, const Shape& shape,
                       nb::handle allocate) {
  PackedSizes sizes;
  std::vector<Bytes> parts(3 * pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    sizes.payload += (parts[i] = pieces[i].payload()).size();
    sizes.scales += (parts[pieces.size() + i] = pieces[i].scales()).size();
    sizes.offsets += (parts[2 * pieces.size() + i] = pieces[i].offsets()).size();
  }
  const Memory memory = [&] {
    if (allocate.is_none()) return new_memory(sizes.total());
    const nb::gil_scoped_acquire gil;
    return memory_of(allocate(sizes.total()), true);
  }();
  if (memory.bytes.size() != sizes.total()) throw Error("the buffer has the wrong size");
  copy_in_turn(parts, memory.bytes.data(), allocate.is_none() ? 0 : 1);
  const PackedBuffers out = sizes.within(memory.bytes);
  return {{pieces[0].format(), shape, {Encoding::kDense, out.payload, out.scales, out.offsets}},
          memory.owner};
}

// Along a new first axis, or along the first that they have.
Packed join(nb::handle given, bool adds_axis, nb::handle allocate = nb::none()) {
  const nb::tuple arrays(given);
  if (arrays.empty()) throw Error("there are no arrays to join");
  const size_t kept = adds_axis ? 0 : 1;
  std::vector<const Packed*> parts(arrays.size());
  uint64_t rows[] = {0};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (arrays[i].is_none() || !nb::try_cast(arrays[i], parts[i], false)) {
      throw nb::type_error(fmt::format("item {} is not a PackedArray", i).c_str());
    }
    rows[0] += adds_axis ? 1 : length_of(*parts[i]);
    if (with_axes({}, parts[i]->shape(), kept) != with_axes({}, parts[0]->shape(), kept)) {
      throw Error(fmt::format("item {} has the shape {}, but item 0 has {}", i,
                              nb::repr(tuple_of(parts[i]->shape())).c_str(),
                              nb::repr(tuple_of(parts[0]->shape())).c_str()));
    }
  }
  const Shape shape = with_axes(rows, parts[0]->shape(), kept);
  const ReleaseGil release(shape.count());
  std::optional<io::ItemType> item = item_of_part(*parts[0], kept);
  std::vector<PackedArray> owners;
  for (const Packed* part : parts) {
    owners.push_back(part->array());
    if (part->item() != parts[0]->item()) item.reset();
  }
  const std::vector<PackedView> pieces(owners.begin(), owners.end());
  if (join_as_bytes(pieces, shape)) return Packed(join_bytes(pieces, shape, allocate), item);
  return Packed(concatenate(pieces, shape, parts[0]->encoding()), item);
}

}  // namespace

void bind_rows(nb::module_& module, nb::class_<Packed>& type) {
  type.def("__len__", length_of)
      .def("__getitem__", get_item, "key"_a.none(),
           nb::sig("def __getitem__(self, key: object, /) -> typing.Any"),
           "Indexes as NumPy does. One value is a number, and more are a PackedArray.")
      .def("__iter__", iterate,
           nb::sig("def __iter__(self) -> collections.abc.Iterator[typing.Any]"))
      .def("_gather", gather);
  module.def(
      "stack", [](nb::handle arrays) { return join(arrays, true); }, "arrays"_a,
      nb::sig("def stack(arrays: collections.abc.Iterable[PackedArray]) -> PackedArray"),
      "Joins arrays of one type and shape along a new first axis, with nothing lost.");
  module.def("_stack_into",
             [](nb::handle arrays, nb::handle allocate) { return join(arrays, true, allocate); });
  module.def(
      "concatenate", [](nb::handle arrays) { return join(arrays, false); }, "arrays"_a,
      nb::sig("def concatenate(arrays: collections.abc.Iterable[PackedArray]) -> PackedArray"),
      "Joins arrays of one type along their first axis, with nothing lost.");
}

}  // namespace narrowcast::python
