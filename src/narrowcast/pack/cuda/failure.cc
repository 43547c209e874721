#include "narrowcast/pack/cuda/failure.h"

#include <fmt/format.h>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/cpu/varint_stream.h"

namespace narrowcast::cuda {

void throw_error(const Finding& finding) {
  switch (finding.problem) {
    case Problem::kValue:
      throw conversion_error(finding.fault, finding.format, finding.value).at_index(finding.index);
    case Problem::kInexact:
      throw Error(fmt::format("{} becomes {} in {}, an error of {:.6g}, but max_error is {}",
                              to_string(finding.value), finding.result, describe(finding.format),
                              finding.error, finding.max_error))
          .at_index(finding.index);
    case Problem::kShortBuffer:
      throw Error(fmt::format("the varints need {} bytes, but the buffer has {}", finding.expected,
                              finding.found));
    case Problem::kTooFewVarints:
      throw Error(fmt::format("the count is {}, but the varints end after {}", finding.expected,
                              finding.index))
          .at_byte(finding.byte_offset);
    case Problem::kTooManyVarints:
      throw Error(fmt::format("the count is {}, but more varints follow", finding.expected))
          .at_byte(finding.byte_offset);
    case Problem::kBadVarint: break;
  }
  try {
    cpu::throw_varint_fault({finding.bytes, finding.found}, 1, finding.format);
  } catch (Error& error) {
    error.shift(finding.index, finding.byte_offset);
    throw;
  }
}

}  // namespace narrowcast::cuda
