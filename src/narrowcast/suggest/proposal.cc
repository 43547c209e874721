#include "narrowcast/suggest/proposal.h"

#include <algorithm>

#include "narrowcast/number/text.h"

namespace narrowcast {

ProposedField propose_numbers(std::string name, std::string source_type, const ArrayRef& values,
                              const Bound& bound, const SuggestOptions& options) {
  const bool has_integers = format_of(values.dtype).is_linear();
  return {std::move(name),
          std::move(source_type),
          values.shape,
          values.count() * size_of(values.dtype),
          has_integers ? ProposedField::Kind::kIntegers : ProposedField::Kind::kFloats,
          bound,
          suggest(values, bound, options)};
}

ProposedField propose_text(std::string name, const Shape& shape, uint64_t bytes, bool is_utf8) {
  ProposedField field = {std::move(name), "str", shape, bytes,
                         is_utf8 ? ProposedField::Kind::kStrings : ProposedField::Kind::kBytes};
  field.suggestion.sizes.payload = bytes;
  return field;
}

double ProposedField::bits_per_value() const {
  return shape.count() == 0
             ? 0
             : 8 * static_cast<double>(size_bytes()) / static_cast<double>(shape.count());
}

std::string ProposedField::type_name() const {
  if (!is_text()) return to_string(suggestion.format);
  return kind == Kind::kStrings ? "string" : "bytes";
}

std::string ProposedField::describe_type() const {
  if (is_text()) return type_name();
  return describe(suggestion.format) +
         (suggestion.encoding == Encoding::kVarint ? " as varints" : "");
}

uint64_t Proposal::source_bytes() const {
  uint64_t bytes = 0;
  for (const ProposedField& field : fields) bytes += field.source_bytes;
  return bytes;
}

uint64_t Proposal::size_bytes() const {
  uint64_t bytes = 0;
  for (const ProposedField& field : fields) bytes += field.size_bytes();
  return bytes;
}

std::vector<std::string> Proposal::changed_integers() const {
  std::vector<std::string> names;
  if (std::ranges::count(fields, ProposedField::Kind::kFloats, &ProposedField::kind) == 0)
    return names;
  for (const ProposedField& field : fields) {
    if (field.kind == ProposedField::Kind::kIntegers && !field.suggestion.errors.is_exact)
      names.push_back(field.name);
  }
  return names;
}

}  // namespace narrowcast
