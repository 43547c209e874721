#include "narrowcast/link/hardware/status.h"

#include <ostream>

namespace narrowcast::hardware {

std::string describe(Status status) {
  switch (status) {
    case Status::kOk: return "no fault";
    case Status::kCutOff: return "the message ends within a field";
    case Status::kVarintTooLong: return "a varint is too long";
    case Status::kBadTag: return "a tag is not valid";
    case Status::kOutsideType: return "a value does not fit its type";
    case Status::kWrongFormat:
      return "an array's format, block or encoding is not the hardware's; for float32 scales, pack "
             "it from float32 values";
    case Status::kWrongCount: return "an array's count, shape and payload disagree";
    case Status::kOutOfOrder: return "a field comes after its stream has ended";
    case Status::kBadOutput:
      return "the accelerator reported a fault, or its output streams disagree with each other";
    case Status::kTooLongToHold:
      return "a field is too long for its RAM, or for a shell that cannot fill in its length later";
    case Status::kOutputFull: return "the output does not fit its buffer";
    case Status::kReadError: return "the bus failed to read the input";
    case Status::kWriteError: return "the bus failed to write the output";
    case Status::kStalled:
      return "the accelerator stalled: it neither took input nor gave output; if it only needs "
             "longer, raise its stall_cycles";
    case Status::kBadJob:
      return "the job has a misaligned address, a size past 2 GiB, or a packet with holes";
    case Status::kAborted: return "the job was aborted";
    case Status::kCastFailed: return "a value does not fit the type that it is cast to";
    case Status::kReset: return "the unit was reset during the job";
  }
  return "the hardware gave the unknown status " + std::to_string(static_cast<int>(status));
}

std::ostream& operator<<(std::ostream& out, Status status) { return out << describe(status); }

}  // namespace narrowcast::hardware
