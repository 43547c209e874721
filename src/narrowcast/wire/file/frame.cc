#include "narrowcast/wire/file/frame.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/bare_message.h"
#include "narrowcast/wire/file/xxh3.h"

namespace narrowcast::detail {
namespace {

// Bodies are protobuf messages, so that later versions can add fields.
enum SchemaTag : uint32_t { kDescriptors = bytes_tag(1), kMessage = bytes_tag(2) };
enum SumsTag : uint32_t { kChecksums = bytes_tag(1), kDtype = bytes_tag(2) };
enum ArrayTag : uint32_t {
  kName = bytes_tag(1),
  kFieldPath = number_tag(2),
  kFormat = number_tag(3),
  kShape = number_tag(4),
  kBlock = number_tag(5),
  kEncoding = number_tag(6),
  kPayloadBytes = number_tag(7),
  kType = bytes_tag(8),
};

// The id says what the codes mean. The spelling adds what it leaves out, such as the rounding.
Format resolve_format(uint64_t id, uint64_t block, std::string_view spelling) {
  const auto format = id <= UINT32_MAX ? format_from_id(id, block) : std::nullopt;
  if (!format) {
    throw Error(fmt::format("the format {} is not known; a later Narrowcast may read it", id));
  }
  validate(*format);
  if (block != 0 && !format->is_scaled()) {
    throw Error("the array has a block size, but no scales");
  }
  if (spelling.empty()) return *format;
  Format spelled = parse_format(spelling).scaled(format->scale, format->block, format->has_offset);
  spelled.scale_type = format->scale_type;
  if (format_id(spelled) != id) {
    throw Error(
        fmt::format("the array is called {}, but its format is {}", spelling, describe(*format)));
  }
  return spelled;
}

uint32_t head_checksum(const FrameHead& head, uint64_t offset) {
  return checksum(object_bytes(head).first(offsetof(FrameHead, head_checksum)), offset);
}

}  // namespace

uint64_t checksum(Bytes bytes, uint64_t offset) {
  return fastest_xxh3().hash(bytes.data(), bytes.size(), offset);
}

FrameHead FrameHead::of(FrameKind kind, Bytes body, uint64_t offset) {
  FrameHead head{kind, static_cast<uint32_t>(body.size()),
                 static_cast<uint32_t>(checksum(body, offset + sizeof head))};
  head.head_checksum = detail::head_checksum(head, offset);
  return head;
}

bool FrameHead::is_intact(uint64_t offset) const {
  return head_checksum == detail::head_checksum(*this, offset);
}

bool FrameHead::matches(Bytes body, uint64_t offset) const {
  return body_checksum == static_cast<uint32_t>(checksum(body, offset + sizeof *this));
}

DataPlan::DataPlan(const ArrayHeader& header) {
  const Format& format = header.format;
  const uint64_t count = header.shape.count();
  const uint64_t blocks =
      BlockGrid::of(format, count, header.shape.row_length()).blocks_in(0, count);
  const bool is_dense = header.encoding == Encoding::kDense;
  const uint64_t least = is_dense ? dense_bytes(count, format.width) : count;
  const uint64_t most = is_dense ? least : count * kMaxVarintBytes;
  if (header.payload_bytes < least || header.payload_bytes > most) {
    throw Error(
        fmt::format("{} values of {} need {} bytes{}, not {}", count, to_string(format),
                    is_dense ? fmt::format("{}", least) : fmt::format("{} to {}", least, most),
                    is_dense ? "" : " as varints", header.payload_bytes));
  }
  sizes = {header.payload_bytes, blocks * format.scale_bytes(), blocks * format.offset_bytes()};
  scales_at = format.is_scaled() ? align_data(sizes.payload) : sizes.payload;
  size = scales_at + sizes.scales + sizes.offsets;
}

struct SpanChecksums::State {
  XXH3_state_t hash{};
};

SpanChecksums::SpanChecksums(uint64_t offset)
    : state_(std::make_unique<State>()), offset_(offset) {}

SpanChecksums::~SpanChecksums() = default;

void SpanChecksums::add(Bytes bytes) {
  while (!bytes.empty()) {
    if (filled_ == 0) XXH3_64bits_reset_withSeed(&state_->hash, offset_);
    const size_t size = std::min<uint64_t>(bytes.size(), kChecksumSpan - filled_);
    fastest_xxh3().update(&state_->hash, bytes.data(), size);
    bytes = bytes.subspan(size);
    filled_ += size;
    if (filled_ == kChecksumSpan) end_span();
  }
}

void SpanChecksums::end_span() {
  sums_.push_back(XXH3_64bits_digest(&state_->hash));
  offset_ += std::exchange(filled_, 0);
}

std::vector<uint64_t> SpanChecksums::finish() {
  if (filled_ != 0) end_span();
  return std::move(sums_);
}

std::string encode_body(const FileSchema& schema) {
  std::string body;
  append_field(body, kDescriptors, text_of(schema.descriptors));
  append_field(body, kMessage, schema.message);
  return body;
}

std::string encode_body(const ArrayHeader& header) {
  std::string body;
  append_field(body, kName, header.name);
  for (const uint32_t number : header.field_path) append_field(body, kFieldPath, number);
  append_field(body, kFormat, format_id(header.format));
  for (const uint64_t extent : header.shape.extents()) append_field(body, kShape, extent);
  if (header.format.block != 0) append_field(body, kBlock, header.format.block);
  if (header.encoding == Encoding::kVarint) append_field(body, kEncoding, 1);
  append_field(body, kPayloadBytes, header.payload_bytes);
  append_field(body, kType, to_string(header.format));
  return body;
}

std::string encode_body(const ArraySums& sums) {
  std::string body;
  append_field(body, kChecksums, text_of(sums.checksums));
  if (!sums.dtype.empty()) append_field(body, kDtype, sums.dtype);
  return body;
}

FileSchema decode_schema(Bytes body) {
  FileSchema schema;
  for_each_field(body, [&](const Record& field) {
    if (tag_of(field) == kDescriptors)
      schema.descriptors.assign(field.payload.begin(), field.payload.end());
    if (tag_of(field) == kMessage) schema.message = text_of(field.payload);
  });
  return schema;
}

ArrayHeader decode_array_header(Bytes body) {
  ArrayHeader header;
  std::vector<uint64_t> extents;
  uint64_t id = 0;
  uint64_t block = 0;
  uint64_t encoding = 0;
  std::string_view spelling;
  for_each_field(body, [&](const Record& field) {
    switch (tag_of(field)) {
      case kName: header.name = text_of(field.payload); break;
      case kFieldPath: header.field_path.push_back(field.value); break;
      case kFormat: id = field.value; break;
      case kShape: extents.push_back(field.value); break;
      case kBlock: block = field.value; break;
      case kEncoding: encoding = field.value; break;
      case kPayloadBytes: header.payload_bytes = field.value; break;
      case kType: spelling = text_of(field.payload); break;
      default: break;
    }
  });
  try {
    if (encoding > 1) throw Error(fmt::format("the encoding {} is not known", encoding));
    if (header.field_path.size() > kMaxNesting)
      throw Error(
          fmt::format("the array is nested too deep: messages nest at most {} deep", kMaxNesting));
    header.encoding = encoding == 0 ? Encoding::kDense : Encoding::kVarint;
    header.format = resolve_format(id, block, spelling);
    header.shape = Shape(extents);
    const DataPlan checked(header);
  } catch (Error& error) {
    error.in_field(header.name);
    throw;
  }
  return header;
}

ArraySums decode_sums(Bytes body) {
  ArraySums sums;
  for_each_field(body, [&](const Record& field) {
    if (tag_of(field) == kChecksums) sums.checksums = field.payload;
    if (tag_of(field) == kDtype) sums.dtype = text_of(field.payload);
  });
  return sums;
}

}  // namespace narrowcast::detail
