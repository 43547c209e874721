// nc.channel's Communicator: each call moves a whole array.
#include "narrowcast/channel/channel.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <vector>

#include "arguments.h"
#include "arrays.h"
#include "narrowcast/channel/collectives.h"
#include "narrowcast/channel/threads/threads.h"
#include "ranks.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;
using channel::Collective;
using channel::core::Operation;

// The keyword arguments that every call takes.
struct Wire {
  nb::handle type, scale;
  bool offset;
  nb::handle overflow, run_ahead, port;

  int port_number() const { return count_of(port, "port", 0, channel::kPorts - 1); }

  // `shape` is that of one rank's values.
  channel::ChannelOptions options(const Shape& shape) const {
    channel::ChannelOptions options;
    options.overflow = overflow_from(overflow).value_or(Overflow::kError);
    if (!run_ahead.is_none()) options.run_ahead = count_of(run_ahead, "run_ahead", 1, kMaxCount);
    if (type.is_none()) {
      if (!scale.is_none() || offset) throw Error("a scale or an offset needs a type");
      return options;
    }
    options.type = format_from(type, scale, offset);
    // A message is flat, so its rows are blocks.
    if (options.type->scale == Scale::kRow) {
      options.type =
          options.type->scaled(Scale::kBlock, std::max<uint64_t>(shape.row_length(), 1), offset);
    }
    return options;
  }
};

channel::core::ValueType on_channel(const ValueType& type) {
  return {type.item.dtype, type.narrow};
}

channel::Reduction reduction_from(nb::handle op) {
  const std::string_view name = text_of(op, "op");
  if (name == "sum") return channel::Reduction::kSum;
  if (name == "max") return channel::Reduction::kMax;
  if (name == "min") return channel::Reduction::kMin;
  throw Error(fmt::format("op must be 'sum', 'max' or 'min', not '{}'", name));
}

// Room for values that only another rank has, as the caller describes them.
struct Expected {
  Shape shape;
  OutputArray array;

  static Expected from(nb::handle shape, nb::handle dtype, nb::handle out, const Wire& wire) {
    if (!out.is_none()) {
      OutputArray array(out);
      const Shape values =
          shape.is_none() ? array.shape() : array.type().values_shape(shape_from(shape));
      check_out_shape(array.type().items_shape(array.shape()), array.type().items_shape(values));
      if (!dtype.is_none()) check_dtype(array, ValueType::from(dtype));
      return {values, std::move(array)};
    }
    if (shape.is_none() || (dtype.is_none() && wire.type.is_none())) {
      throw nb::type_error("a rank that only receives needs out, or a shape and a dtype or type");
    }
    const ValueType type = dtype.is_none()
                               ? natural_dtype(format_from(wire.type, wire.scale, wire.offset))
                               : ValueType::from(dtype);
    const Shape values = type.values_shape(shape_from(shape));
    return {values, OutputArray(type, values)};
  }

  static void check_dtype(const OutputArray& out, const ValueType& type) {
    if (out.type() == type) return;
    throw nb::type_error(
        fmt::format("out must be {}, not {}", type.name(), out.type().name()).c_str());
  }
};

class Communicator {
 public:
  Communicator(std::shared_ptr<Seat> seat, int rank, int size)
      : seat_(std::move(seat)), rank_(rank), size_(size) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(nb::handle values, nb::handle to, const Wire& wire) {
    const InputArray input(values);
    const ArrayRef& ref = input.ref();
    const channel::ChannelOptions options = wire.options(ref.shape);
    const int peer = rank_from(to, "to"), port = wire.port_number();
    call([&](channel::Communicator self) {
      channel::AnySender sender(self, on_channel(input.type()), ref.count(), peer, port, options);
      sender.push(ref.data, ref.count());
    });
  }

  nb::object recv(nb::handle source, Expected expected, const Wire& wire) {
    const MutableArrayRef& ref = expected.array.ref();
    const channel::ChannelOptions options = wire.options(expected.shape);
    const int peer = rank_from(source, "source"), port = wire.port_number();
    call([&](channel::Communicator self) {
      channel::AnyReceiver receiver(self, on_channel(expected.array.type()), ref.count, peer, port,
                                    options);
      receiver.pop(ref.data, ref.count);
    });
    return expected.array.finish();
  }

  // A broadcast or a scatter.
  nb::object from_root(Operation operation, nb::handle values, nb::handle root, nb::handle shape,
                       nb::handle dtype, nb::handle out, const Wire& wire) {
    const Collective collective{operation, rank_from(root, "root")};
    if (!values.is_none()) return with_values(collective, values, out, wire);
    if (collective.root == rank_) throw nb::type_error("the root needs values");
    Expected expected = Expected::from(shape, dtype, out, wire);
    run(collective, expected.array.type(), {}, expected.array.ref(), expected.shape, wire);
    return expected.array.finish();
  }

  nb::object with_values(const Collective& collective, nb::handle values, nb::handle out,
                         const Wire& wire) {
    const InputArray input(values);
    const ValueType type = input.type();
    const Operation operation = collective.operation;
    if (type.is_complex() && collective.reduction != channel::Reduction::kSum) {
      throw nb::type_error("complex numbers have no maximum or minimum");
    }
    const Shape piece =
        operation == Operation::kScatter ? piece_of(input.ref().shape, type) : input.ref().shape;
    if ((operation == Operation::kReduce || operation == Operation::kGather) &&
        collective.root != rank_) {
      run(collective, type, input.ref(), {}, piece, wire);
      return nb::none();
    }
    const bool gathers = operation == Operation::kGather || operation == Operation::kAllGather;
    const Shape shape = gathers ? stacked(piece) : piece;
    OutputArray result = out.is_none() ? OutputArray(type, shape) : OutputArray(out, shape);
    Expected::check_dtype(result, type);
    check_overlap(input.ref(), result.ref());
    run(collective, type, input.ref(), result.ref(), piece, wire);
    return result.finish();
  }

  template <class Read>
  auto read(const Read& read) {
    std::invoke_result_t<Read, channel::Communicator> value{};
    call([&](channel::Communicator self) { value = std::invoke(read, self); });
    return value;
  }

  void leave(const std::optional<std::string>& failure) {
    if (!seat_) return;
    if (is_busy_) throw Error("another thread is using this communicator");
    const std::shared_ptr<Seat> seat = std::move(seat_);
    const nb::gil_scoped_release release;
    seat->leave(failure);
  }

  // A rank within a call learns of it from that call.
  void interrupt(unsigned long thread) const {
    if (seat_ && !is_busy_) PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
  }

  int rank_from(nb::handle rank, const char* name) const {
    return count_of(rank, name, 0, size_ - 1);
  }

 private:
  template <class Work>
  void call(const Work& work) {
    if (!seat_) throw Error("the communicator is closed");
    if (is_busy_) throw Error("another thread is using this communicator");
    struct Busy {
      bool& flag;
      ~Busy() { flag = false; }
    } const busy{is_busy_ = true};
    const nb::gil_scoped_release release;
    seat_->call(std::cref(work));
  }

  void run(const Collective& collective, const ValueType& type, const ArrayRef& values,
           const MutableArrayRef& results, const Shape& piece, const Wire& wire) {
    const channel::ChannelOptions options = wire.options(piece);
    const int port = wire.port_number();
    call([&](channel::Communicator self) {
      run_collective(self, on_channel(type), collective, values.data, values.count(), results.data,
                     results.count, port, options);
    });
  }

  Shape piece_of(const Shape& values, const ValueType& type) const {
    const Shape items = type.items_shape(values);
    if (items.rank() == 0 || std::cmp_not_equal(items[0], size_)) {
      throw Error(
          fmt::format("scatter needs a first axis of {}, one for each rank, and the shape is {}",
                      size_, to_string(items)));
    }
    return Shape(values.extents().subspan(1));
  }

  Shape stacked(const Shape& piece) const {
    std::vector<uint64_t> extents = {static_cast<uint64_t>(size_)};
    extents.insert(extents.end(), piece.extents().begin(), piece.extents().end());
    return Shape(extents);
  }

  // The two may be the same, or one may be this rank's piece of the other.
  void check_overlap(const ArrayRef& values, const MutableArrayRef& results) const {
    const Bytes in(values.bytes_at(0), values.bytes_at(values.count()));
    const Bytes out(results.bytes_at(0), results.bytes_at(results.count));
    const auto [part, whole] =
        std::minmax(in, out, [](Bytes a, Bytes b) { return a.size() < b.size(); });
    const size_t start = part.size() == whole.size() ? 0 : rank_ * part.size();
    if (part.data() != whole.data() + start) check_apart(in, out);
  }

  std::shared_ptr<Seat> seat_;  // null once closed
  int rank_;
  int size_;
  bool is_busy_ = false;  // guarded by the GIL
};

channel::Options options_from(std::optional<double> timeout) {
  if (!timeout) return {};
  if (!(*timeout > 0)) throw Error(fmt::format("timeout must be more than 0, not {}", *timeout));
  return {.timeout = std::chrono::duration<double>(*timeout)};
}

Communicator on_mpi(int fortran_handle, std::optional<double> timeout) {
  channel::Options options = options_from(timeout);
  options.check_interrupt = check_signals;
  const nb::gil_scoped_release release;
  int rank = 0, size = 0;
  std::shared_ptr<Seat> seat = seat_on_mpi(fortran_handle, options, rank, size);
  return {std::move(seat), rank, size};
}

void bind_local_ranks(nb::module_& module) {
  using Shared = std::shared_ptr<LocalRanks>;
  nb::class_<Shared>(module, "_LocalRanks")
      .def(
          "__init__",
          [](Shared* self, nb::handle ranks, std::optional<double> timeout) {
            const channel::Options options = options_from(timeout);
            new (self)
                Shared(PyUnicode_Check(ranks.ptr())
                           ? std::make_shared<LocalRanks>(text_of(ranks, "ranks"), options)
                           : std::make_shared<LocalRanks>(
                                 count_of(ranks, "ranks", 1, channel::kMaxThreadRanks), options));
          },
          "ranks"_a, "timeout"_a.none())
      .def_prop_ro("size", [](const Shared& self) { return self->size(); })
      .def("communicator",
           [](const Shared& self, int rank) {
             return Communicator({self, &self->seat(rank)}, rank, self->size());
           })
      .def(
          "host", [](const Shared& self) { self->host(); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("interrupt", [](const Shared& self) { self->interrupt(); });
}

// Binds `method`, whose parameters after the communicator are a Wire and `arguments`, with the
// Wire's as keywords at the end.
template <class... Handles, class... Arguments>
void def_call(nb::class_<Communicator>& type, const char* name,
              nb::object (*method)(Communicator&, const Wire&, Handles...), const char* parameters,
              const char* result, const char* doc, const Arguments&... arguments) {
  const std::string signature = fmt::format(
      "def {}(self, {}, *, type: str | None = None, scale: narrowcast._types.Scale | None = None, "
      "offset: bool = False, overflow: narrowcast._types.Overflow | None = None, "
      "run_ahead: int | None = None, port: int = 0) -> {}",
      name, parameters, result);
  type.def(
      name,
      [method](Communicator& self, Handles... handles, nb::handle format, nb::handle scale,
               bool offset, nb::handle overflow, nb::handle run_ahead, nb::handle port) {
        return method(self, {format, scale, offset, overflow, run_ahead, port}, handles...);
      },
      arguments..., nb::kw_only(), "type"_a = nb::none(), "scale"_a = nb::none(),
      "offset"_a = false, "overflow"_a = nb::none(), "run_ahead"_a = nb::none(), "port"_a = 0,
      nb::sig(signature.c_str()), doc);
}

#define NARROWCAST_VALUES "values: narrowcast._types.ArrayLike"
#define NARROWCAST_OP "op: narrowcast._types.Reduction = 'sum'"
#define NARROWCAST_OUT "out: narrowcast._types.Buffer | None = None"
#define NARROWCAST_EXPECTED \
  "shape: narrowcast._types.Shape | None = None, dtype: object = None, " NARROWCAST_OUT

template <Operation kOperation>
void def_from_root(nb::class_<Communicator>& type, const char* name, const char* doc) {
  using H = nb::handle;
  def_call(
      type, name,
      +[](Communicator& self, const Wire& wire, H values, H root, H shape, H dtype, H out) {
        return self.from_root(kOperation, values, root, shape, dtype, out, wire);
      },
      NARROWCAST_VALUES " | None = None, root: int = 0, " NARROWCAST_EXPECTED,
      "narrowcast._types.Array", doc, "values"_a = nb::none(), "root"_a = 0, "shape"_a = nb::none(),
      "dtype"_a = nb::none(), "out"_a = nb::none());
}

void bind_calls(nb::class_<Communicator>& type) {
  using H = nb::handle;
  const char* array = "narrowcast._types.Array";
  const char* roots_array = "narrowcast._types.Array | None";
  def_call(
      type, "send",
      +[](Communicator& self, const Wire& wire, H values, H to) -> nb::object {
        self.send(values, to, wire);
        return nb::none();
      },
      NARROWCAST_VALUES ", to: int", "None",
      "Waits only while more than `run_ahead` values are unread.", "values"_a, "to"_a);
  def_call(
      type, "recv",
      +[](Communicator& self, const Wire& wire, H source, H shape, H dtype, H out) {
        return self.recv(source, Expected::from(shape, dtype, out, wire), wire);
      },
      "source: int, " NARROWCAST_EXPECTED, array, "The next message from `source` on `port`.",
      "source"_a, "shape"_a = nb::none(), "dtype"_a = nb::none(), "out"_a = nb::none());
  def_from_root<Operation::kBroadcast>(type, "broadcast", "The root's values, rounded for it too.");
  def_from_root<Operation::kScatter>(type, "scatter", "The root's values[rank].");
  def_call(
      type, "reduce",
      +[](Communicator& self, const Wire& wire, H values, H op, H root, H out) {
        return self.with_values(
            Collective::reduce(reduction_from(op), self.rank_from(root, "root")), values, out,
            wire);
      },
      NARROWCAST_VALUES ", " NARROWCAST_OP ", root: int = 0, " NARROWCAST_OUT, roots_array,
      "The ranks' values combined, at the root.", "values"_a, "op"_a = "sum", "root"_a = 0,
      "out"_a = nb::none());
  def_call(
      type, "all_reduce",
      +[](Communicator& self, const Wire& wire, H values, H op, H out) {
        return self.with_values(Collective::all_reduce(reduction_from(op)), values, out, wire);
      },
      NARROWCAST_VALUES ", " NARROWCAST_OP ", " NARROWCAST_OUT, array,
      "The ranks' values combined, with the same bits at each.", "values"_a, "op"_a = "sum",
      "out"_a = nb::none());
  def_call(
      type, "gather",
      +[](Communicator& self, const Wire& wire, H values, H root, H out) {
        return self.with_values(Collective::gather(self.rank_from(root, "root")), values, out,
                                wire);
      },
      NARROWCAST_VALUES ", root: int = 0, " NARROWCAST_OUT, roots_array,
      "The ranks' values along a new first axis, at the root.", "values"_a, "root"_a = 0,
      "out"_a = nb::none());
  def_call(
      type, "all_gather",
      +[](Communicator& self, const Wire& wire, H values, H out) {
        return self.with_values(Collective::all_gather(), values, out, wire);
      },
      NARROWCAST_VALUES ", " NARROWCAST_OUT, array, "The ranks' values along a new first axis.",
      "values"_a, "out"_a = nb::none());
}

}  // namespace

void bind_channel(nb::module_& module) {
  nb::class_<channel::Traffic>(module, "Traffic", "What a rank has sent.")
      .def_ro("values", &channel::Traffic::values)
      .def_ro("payload_bytes", &channel::Traffic::payload_bytes)
      .def_ro("wire_bytes", &channel::Traffic::wire_bytes);
  nb::class_<Communicator> type(module, "Communicator",
                                "A rank's view of the ranks that it runs with.");
  type.def_prop_ro("rank", &Communicator::rank)
      .def_prop_ro("size", &Communicator::size)
      .def("traffic", [](Communicator& self) { return self.read(&channel::Communicator::traffic); })
      .def(
          "now", [](Communicator& self) { return self.read(&channel::Communicator::now); },
          "Seconds from any start; modelled on a fabric.")
      .def("_interrupt", &Communicator::interrupt)
      .def("_leave", &Communicator::leave, "failure"_a.none());
  bind_calls(type);
  bind_local_ranks(module);
  module.def("_on_mpi", on_mpi, "fortran_handle"_a, "timeout"_a.none());
}

}  // namespace narrowcast::python
