#include "narrowcast/wire/options.h"

#include <fmt/format.h>

#include "narrowcast/number/format_id.h"
#include "narrowcast/wire/codec/arrays.h"

namespace narrowcast {

PackOptions pack_options(const Field& field, const EncodeOptions& options) {
  // MX arrays are dense only, so a choice made for a whole message passes them by.
  return {field.format.is_mx() ? Encoding::kDense : options.encoding.value_or(field.encoding),
          options.overflow.value_or(field.overflow),
          options.max_error ? options.max_error : field.max_error, options.threads};
}

PackedArray pack(const ArrayRef& values, const Field& field, const EncodeOptions& options) {
  return detail::in_field(field, [&] {
    if (!field.is_array()) throw Error("this field is not a narrow array");
    return pack(values, field.format, pack_options(field, options));
  });
}

void detail::check_format(const Field& field, const Format& format) {
  if (accepts_id(field.format, format_id(format))) return;
  throw Error(Error(fmt::format("the array is {}, but the schema says {}", describe(format),
                                describe(field.format)))
                  .in_field(field.name));
}

}  // namespace narrowcast
