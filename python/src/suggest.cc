#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "arrays.h"
#include "narrowcast/suggest/proposal.h"

namespace narrowcast::python {
namespace {

using namespace nb::literals;
using Limit = std::optional<double>;

// The members of a Suggestion.
nb::object add(Proposal& proposal, const ProposedField& field) {
  proposal.fields.push_back(field);
  const auto& [format, encoding, sizes, errors, trade_offs] = field.suggestion;
  nb::dict members;
  members["type"] = field.type_name();
  members["scale"] = scale_of(format);
  members["offset"] = format.has_offset;
  members["encoding"] = encoding == Encoding::kDense ? "dense" : "varint";
  members["nbytes"] = field.size_bytes();
  members["bits_per_value"] = field.bits_per_value();
  members["exact"] = errors.is_exact;
  members["max_error"] = errors.max_error;
  members["max_relative_error"] = errors.max_relative_error;
  members["snr_db"] = errors.snr_db;
  return members;
}

nb::object add_numbers(Proposal& proposal, const std::string& name, nb::handle values,
                       bool is_exact, bool with_trade_offs, nb::handle threads) {
  const InputArray input(values);
  const SuggestOptions options = {with_trade_offs, threads_from(threads)};
  const bool is_bool = input.type().kind == io::ItemType::Kind::kBool;
  const Bound bound = is_exact || is_bool ? Bound() : proposal.bound;
  ProposedField field;
  {
    const ReleaseGil release;
    field = propose_numbers(name, to_string(input.type()), input.ref(), bound, options);
  }
  return add(proposal, field);
}

}  // namespace

void bind_suggest(nb::module_& module) {
  nb::class_<Proposal>(module, "_Proposal")
      .def(
          "__init__",
          [](Proposal* self, Limit max_error, Limit max_relative_error, Limit min_snr_db) {
            const Bound bound = {max_error, max_relative_error, min_snr_db};
            validate(bound);
            new (self) Proposal{bound};
          },
          "max_error"_a.none(), "max_relative_error"_a.none(), "min_snr_db"_a.none())
      .def("add_numbers", add_numbers, "name"_a, "values"_a, "is_exact"_a, "with_trade_offs"_a,
           "threads"_a.none(),
           nb::sig("def add_numbers(self, name: str, values: object, is_exact: bool, "
                   "with_trade_offs: bool, threads: int | None) -> dict[str, typing.Any]"))
      .def(
          "add_text",
          [](Proposal& self, const std::string& name, nb::handle shape, uint64_t bytes,
             bool is_utf8) {
            return add(self, propose_text(name, shape_from(shape), bytes, is_utf8));
          },
          nb::sig("def add_text(self, name: str, shape: tuple[int, ...], nbytes: int, "
                  "is_utf8: bool, /) -> dict[str, typing.Any]"))
      .def("changed_integers", &Proposal::changed_integers)
      .def("schema",
           [](const Proposal& self, const std::string& name) { return schema_text(self, name); })
      .def("page",
           [](const Proposal& self, const std::string& title) { return report_page(self, title); });
}

}  // namespace narrowcast::python
