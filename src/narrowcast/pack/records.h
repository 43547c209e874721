// Dense records to and from columns. Record i starts at bit i * width of a payload, and a column
// is an ordinary array with one member's value of each record.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/bits.h"
#include "narrowcast/pack/pack.h"

namespace narrowcast {

struct Column {
  std::string_view name;
  ArrayRef values;
};

struct MutableColumn {
  std::string_view name;
  MutableArrayRef values;
};

// A record's type. record_format() makes one of a Layout.
struct RecordFormat {
  struct Member {
    std::string name;
    Format format;
    int offset = 0;
    Overflow overflow = Overflow::kError;
  };

  std::string name;
  uint32_t id = 0;
  int width = 0;
  std::vector<Member> members;  // lowest first, with no gaps

  // Throws an Error that lists the members.
  const Member& member(std::string_view member_name) const;
  // The same, and checks that `column` has room for exactly `count` values.
  const Member& member(const MutableColumn& column, uint64_t count) const;

  // Each member's values, in turn. Throws Error unless each has one column, and all one shape.
  std::vector<ArrayRef> match(std::span<const Column> columns) const;

  // With each member an unsigned integer, so that its column is its codes.
  RecordFormat as_codes() const;
};

struct ColumnOptions {
  std::optional<Overflow> overflow{};  // in place of each member's own
  std::optional<double> max_error{};
  int threads = 0;

  PackOptions of(const RecordFormat::Member& member) const {
    return {Encoding::kDense, overflow.value_or(member.overflow), max_error, threads};
  }
};

// Throws Error unless `count` records of `width` bits take `size` bytes.
void check_record_bytes(uint64_t count, int width, size_t size);

// These convert as arrays do, and an Error names the member and the record's index. `payload` has
// exactly the records' size.
void pack_columns(const RecordFormat& format, std::span<const Column> columns, MutableBytes payload,
                  const ColumnOptions& options = {});
void unpack_columns(const RecordFormat& format, Bytes payload, uint64_t count,
                    std::span<const MutableColumn> columns, const UnpackOptions& options = {});

namespace detail {

// Shares records among threads. Each share begins on a byte.
void share_records(uint64_t count, int threads,
                   const std::function<void(uint64_t first, uint64_t count)>& work);

// As read_bits, but by whole words where the payload has room for that.
inline uint64_t load_bits(Bytes payload, uint64_t position, int width) {
  const std::byte* in = payload.data() + position / 8;
  if (position / 8 + 9 > payload.size()) [[unlikely]] {
    return read_bits(payload.data(), position, width);
  }
  uint64_t bits = 0;
  std::memcpy(&bits, in, sizeof bits);
  bits >>= position % 8;
  if (width > 57) bits |= static_cast<uint64_t>(in[8]) << 1 << (63 - position % 8);
  return bits & low_mask(width);
}

// Calls `work`, and names the member in any Error from it.
template <class Work>
auto in_member(const RecordFormat::Member& member, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.in_field(member.name);
    throw;
  }
}

}  // namespace detail
}  // namespace narrowcast
