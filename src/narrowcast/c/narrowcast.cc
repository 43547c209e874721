#include "narrowcast/c/narrowcast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/pack/strided.h"

namespace narrowcast {
namespace {

static_assert(NCAST_MAX_RANK == kMaxRank && NCAST_FLOAT64 == kDTypeCount);

// What an ncast_type holds.
struct ParsedType {
  static constexpr uint64_t kMark = 0x6e636173745f7431;

  uint64_t mark = kMark;
  Format format;
};
static_assert(sizeof(ParsedType) <= sizeof(ncast_type));

// An Error that knows its status.
struct Refusal : Error {
  Refusal(ncast_status status, std::string cause) : Error(std::move(cause)), status(status) {}

  ncast_status status;
};

thread_local char last_message[512];
thread_local int64_t last_index = -1;

ncast_status fail(ncast_status status, const char* message, int64_t index = -1) {
  std::snprintf(last_message, sizeof last_message, "%s", message);
  last_index = index;
  return status;
}

// An Error that names no value has the status `otherwise`.
template <class Work>
ncast_status guarded(ncast_status otherwise, const Work& work) try {
  work();
  return NCAST_OK;
} catch (const Refusal& refusal) {
  return fail(refusal.status, refusal.what());
} catch (const Error& error) {
  if (!error.index()) return fail(otherwise, error.what());
  return fail(NCAST_BAD_VALUE, error.what(), static_cast<int64_t>(*error.index()));
} catch (const std::exception& error) {
  return fail(NCAST_NO_RESOURCES, error.what());
}

void require(const void* pointer, const char* name) {
  if (pointer == nullptr) throw Refusal(NCAST_BAD_ARGUMENT, fmt::format("{} is null", name));
}

int within(int value, int least, int most, const char* name) {
  if (value >= least && value <= most) return value;
  throw Refusal(NCAST_BAD_ARGUMENT,
                fmt::format("{} must be from {} to {}, not {}", name, least, most, value));
}

void store(const Format& format, ncast_type* type) {
  validate(format);
  const ParsedType parsed{.format = format};
  std::memcpy(type, &parsed, sizeof parsed);
}

Format format_from(const ncast_type* type) {
  require(type, "type");
  ParsedType parsed;
  std::memcpy(static_cast<void*>(&parsed), type, sizeof parsed);
  if (parsed.mark != ParsedType::kMark) {
    throw Refusal(NCAST_BAD_TYPE, "the type was not made by ncast_parse_type");
  }
  return parsed.format;
}

DType dtype_from(int dtype, const char* name) {
  return static_cast<DType>(within(dtype, NCAST_INT8, NCAST_FLOAT64, name) - NCAST_INT8);
}

Strides strides_from(const ncast_layout* layout) {
  require(layout, "layout");
  const size_t rank = within(layout->rank, 0, NCAST_MAX_RANK, "rank");
  if (rank > 0) require(layout->shape, "shape");
  uint64_t extents[kMaxRank];
  std::copy_n(layout->shape, rank, extents);
  return {dtype_from(layout->dtype, "dtype"), Shape(std::span(extents, rank)),
          layout->stride_bytes};
}

UnpackOptions options_from(const ncast_options* options) {
  if (options == nullptr) return {.threads = 1};
  const int overflow = within(options->overflow, 0, NCAST_OVERFLOW_NATIVE, "overflow");
  const int threads = within(options->threads, NCAST_ALL_THREADS, 1 << 16, "threads");
  return {static_cast<Overflow>(overflow), threads == NCAST_ALL_THREADS ? 0 : std::max(threads, 1)};
}

// The parts of `packed`, which may be longer than they are only if it is to be written.
PackedBuffers parts_of(const void* packed, size_t size, bool may_be_longer, const Format& format,
                       const Shape& shape) {
  const PackedSizes sizes = dense_sizes(format, shape);
  if (size < sizes.total() || (size > sizes.total() && !may_be_longer)) {
    const bool depends_on_source = format.is_scaled() && !format.is_mx() && !may_be_longer;
    throw Refusal(
        NCAST_BAD_SIZE,
        fmt::format("{} values of {} take {} bytes, not {}{}", to_string(shape), describe(format),
                    sizes.total(), size,
                    depends_on_source ? "; if another dtype was packed, set packed_from" : ""));
  }
  if (sizes.total() > 0) require(packed, "packed");
  return sizes.within({static_cast<std::byte*>(const_cast<void*>(packed)), size});
}

}  // namespace
}  // namespace narrowcast

using namespace narrowcast;

ncast_status ncast_parse_type(const char* text, ncast_type* type) {
  return guarded(NCAST_BAD_TYPE, [&] {
    require(type, "type");
    *type = {};
    require(text, "text");
    store(parse_format(text), type);
  });
}

ncast_status ncast_scale_type(ncast_type* type, int per, size_t block, int with_offset) {
  return guarded(NCAST_BAD_TYPE, [&] {
    const Format format = format_from(type);
    const auto scale = static_cast<Scale>(within(per, NCAST_PER_ARRAY, NCAST_PER_BLOCK, "per"));
    if (format.is_mx()) {
      throw Error(fmt::format("{} brings its own scales, and takes no others", to_string(format)));
    }
    if (scale != Scale::kBlock && block != 0) throw Error("a block size needs NCAST_PER_BLOCK");
    store(format.scaled(scale, block, with_offset != 0), type);
  });
}

ncast_status ncast_packed_size(const ncast_type* type, const ncast_layout* layout, size_t* size) {
  return guarded(NCAST_BAD_ARGUMENT, [&] {
    require(size, "size");
    const Strides strides = strides_from(layout);
    *size = dense_sizes(stored_format(format_from(type), strides.dtype()), strides.shape()).total();
  });
}

ncast_status ncast_pack(const ncast_type* type, const void* values, const ncast_layout* layout,
                        void* packed, size_t capacity, const ncast_options* options) {
  return guarded(NCAST_BAD_ARGUMENT, [&] {
    const Strides strides = strides_from(layout);
    if (strides.shape().count() > 0) require(values, "values");
    const Format format = stored_format(format_from(type), strides.dtype());
    const auto [overflow, threads] = options_from(options);
    pack_strided(values, strides, format, parts_of(packed, capacity, true, format, strides.shape()),
                 overflow, threads, Scratch::kStack);
  });
}

ncast_status ncast_unpack(const ncast_type* type, const void* packed, size_t size, void* values,
                          const ncast_layout* layout, const ncast_options* options) {
  return guarded(NCAST_BAD_ARGUMENT, [&] {
    const Strides strides = strides_from(layout);
    if (strides.shape().count() > 0) require(values, "values");
    const DType source = options != nullptr && options->packed_from != 0
                             ? dtype_from(options->packed_from, "packed_from")
                             : strides.dtype();
    const Format format = stored_format(format_from(type), source);
    const auto [payload, scales, offsets] = parts_of(packed, size, false, format, strides.shape());
    unpack_strided({format, strides.shape(), {Encoding::kDense, payload, scales, offsets}}, values,
                   strides, options_from(options), Scratch::kStack);
  });
}

const char* ncast_error_message() { return last_message; }
int64_t ncast_error_index() { return last_index; }
