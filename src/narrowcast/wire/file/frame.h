// The bytes of a .ncast file, for its writer and its reader. docs/file-format.md specifies them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/wire/file/contents.h"

namespace narrowcast::detail {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::string_view kFileMagic = "\x89NCAST\r\n";
inline constexpr uint64_t kFileVersion = 1;
inline constexpr size_t kFileHeaderBytes = kFileMagic.size() + sizeof kFileVersion;

inline constexpr uint64_t kDataAlignment = 64;
inline constexpr uint64_t kChecksumSpan = uint64_t{1} << 20;

constexpr uint32_t four_letters(std::string_view name) {
  return name[0] | name[1] << 8 | name[2] << 16 | name[3] << 24;
}

enum FrameKind : uint32_t {
  kSchemaFrame = four_letters("SCHM"),
  kRecordFrame = four_letters("RCRD"),
  kArrayFrame = four_letters("ARRY"),
  kSumsFrame = four_letters("SUMS"),
  kEndFrame = four_letters("DONE"),
  kMetadataFrame = four_letters("meta"),
};

// A kind that starts in lower case may be skipped by a reader that does not know it.
constexpr bool is_optional(uint32_t kind) { return (kind & 0x20) != 0; }

struct FrameHead {
  uint32_t kind = 0;
  uint32_t size = 0;  // of the body
  uint32_t body_checksum = 0;
  uint32_t head_checksum = 0;  // of the three above, so that damage is not taken for a cut

  // Each checksum is seeded with its place in the file, so frames cannot move or repeat unseen.
  static FrameHead of(FrameKind kind, Bytes body, uint64_t offset);
  bool is_intact(uint64_t offset) const;
  bool matches(Bytes body, uint64_t offset) const;
};

struct Totals {
  uint64_t records = 0;
  uint64_t arrays = 0;

  bool operator==(const Totals&) const = default;
};

template <class T>
Bytes object_bytes(const T& object) {
  return std::as_bytes(std::span(&object, 1));
}

constexpr uint64_t align_data(uint64_t offset) {
  return divide_up(offset, kDataAlignment) * kDataAlignment;
}

// Where an array's parts lie, counted from the start of its payload.
struct DataPlan {
  explicit DataPlan(const ArrayHeader& header);

  PackedSizes sizes;
  uint64_t scales_at = 0;  // the offsets follow them
  uint64_t size = 0;
};

// XXH3 of `bytes`, which are at `offset` of the file.
uint64_t checksum(Bytes bytes, uint64_t offset);

// The checksums of an array's data, as it goes by.
class SpanChecksums {
 public:
  explicit SpanChecksums(uint64_t offset);
  ~SpanChecksums();

  void add(Bytes bytes);
  std::vector<uint64_t> finish();

 private:
  struct State;

  void end_span();

  std::unique_ptr<State> state_;
  uint64_t offset_;
  uint64_t filled_ = 0;
  std::vector<uint64_t> sums_;
};

// The bodies of frames. Decoding throws Error, with no place.
struct ArraySums {
  Bytes checksums;
  std::string_view dtype;
};

std::string encode_body(const FileSchema& schema);
std::string encode_body(const ArrayHeader& header);
std::string encode_body(const ArraySums& sums);
FileSchema decode_schema(Bytes body);
ArrayHeader decode_array_header(Bytes body);
ArraySums decode_sums(Bytes body);

}  // namespace narrowcast::detail
