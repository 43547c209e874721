// How a job ended in hardware. rtl/nc_pkg.sv has the same numbers.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace narrowcast::hardware {

enum class Status : uint8_t {
  kOk,
  kCutOff,
  kVarintTooLong,
  kBadTag,
  kOutsideType,
  kWrongFormat,
  kWrongCount,
  kOutOfOrder,
  kBadOutput,
  kTooLongToHold,
  kOutputFull,
  kReadError,
  kWriteError,
  kStalled,
  kBadJob,
  kAborted,
  kCastFailed,
  kReset = 255,  // the host's own: the unit fell idle without ending the job
};

// The cause, as an Error gives it.
std::string describe(Status status);
std::ostream& operator<<(std::ostream& out, Status status);

// Whether the error offset marks the place in the input that the fault belongs to.
constexpr bool has_place(Status status) {
  return (status >= Status::kCutOff && status <= Status::kOutOfOrder) || status == Status::kStalled;
}

}  // namespace narrowcast::hardware
