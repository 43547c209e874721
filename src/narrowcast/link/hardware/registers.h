// The unit's registers, as in rtl/unit/nc_registers.sv. docs/fpga.md explains them.
#pragma once

#include <cstdint>

namespace narrowcast::hardware {

// Byte offsets. An address or a count of cycles takes two registers, low half first.
enum class Register : uint32_t {
  kControl = 0x00,
  kInterruptsOn = 0x04,
  kInterruptMask = 0x08,
  kInterruptStatus = 0x0c,
  kType = 0x10,
  kVersion = 0x14,
  kInterruptHandle = 0x18,

  kInputAddress = 0x30,
  kInputBytes = 0x38,
  kOutputAddress = 0x40,
  kOutputCapacity = 0x48,
  kStallLimit = 0x4c,
  kContext = 0x50,
  kAbort = 0x54,

  kStatus = 0x80,
  kErrorOffset = 0x84,
  kOutputBytes = 0x88,
  kCoreId = 0x8c,
  kShape = 0x90,  // the bus's bits in the low half, the cluster's size in the high one
  kJobs = 0x94,   // all that have ended in the low half, those that failed in the high one

  kCycles = 0xa0,
  kInputEnd = 0xa8,
  kOutputStart = 0xb0,
  kInputStarved = 0xb8,
  kInputBlocked = 0xc0,
  kOutputStarved = 0xc8,
  kOutputBlocked = 0xd0,
};

constexpr Register high_half(Register low) { return Register{static_cast<uint32_t>(low) + 4}; }

// The bits of kControl.
inline constexpr uint32_t kStart = 1;
inline constexpr uint32_t kDone = 2;  // a read clears it
inline constexpr uint32_t kIdle = 4;

inline constexpr uint32_t kUnitType = 0x4e43;
inline constexpr uint32_t kUnitVersion = 1;
inline constexpr uint32_t kAnyTypeId = 0;  // of a core that never parses its input

}  // namespace narrowcast::hardware
