// Lists of ordinary numbers, which are the same work whatever C++ type holds them.
#include <algorithm>

#include "narrowcast/wire/codec/read.h"
#include "narrowcast/wire/codec/write.h"

namespace narrowcast::detail {
namespace {

// Below this many values, or bytes, a call into pack's SIMD code costs more than it saves.
constexpr size_t kLeastForSimd = 16;

// As a constant, a field's type leaves no branch in a loop.
template <FieldType kType, class T>
struct Kind {
  using Value = T;
  static constexpr Field kField{.type = kType, .format = format_of(kType)};
  static constexpr bool kHasLongVarints = kType < FieldType::kBool;
};

template <class Use>
NARROWCAST_INLINE auto with_kind(const Field& field, const Use& use) {
  using enum FieldType;
  switch (field.type) {
    case kInt32:
    case kEnum: return use(Kind<kInt32, int32_t>());
    case kUint32: return use(Kind<kUint32, uint32_t>());
    case kInt64:
    case kUint64: return use(Kind<kUint64, uint64_t>());
    case kSint32: return use(Kind<kSint32, int32_t>());
    case kSint64: return use(Kind<kSint64, int64_t>());
    case kBool: return use(Kind<kBool, uint8_t>());
    default:
      return fixed_size(field) == 4 ? use(Kind<kFixed32, uint32_t>())
                                    : use(Kind<kFixed64, uint64_t>());
  }
}

template <class K>
uint64_t code_at(NumberList list, size_t index) {
  using T = typename K::Value;
  return to_code(load<T>(static_cast<const T*>(list.data) + index));
}

template <class K>
std::span<const typename K::Value> values_of(NumberList list) {
  return {static_cast<const typename K::Value*>(list.data), list.count};
}

void copy_truths(const void* from, size_t count, void* to) {
  const auto* in = static_cast<const uint8_t*>(from);
  std::transform(in, in + count, static_cast<uint8_t*>(to), [](uint8_t byte) { return byte != 0; });
}

// The standard hides a std::vector<bool>'s bits, and one at a time they take 50 times as long.
// Null where the library does too.
std::byte* bits_of([[maybe_unused]] const std::vector<bool>& list) {
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
  if (list.size() >= 8 * kLeastForSimd) return reinterpret_cast<std::byte*>(list.begin()._M_p);
#endif
  return nullptr;
}

}  // namespace

uint64_t measure_numbers(const Field& field, NumberList list, Plan& plan) {
  const uint64_t size = with_kind(field, [list]<class K>(K) -> uint64_t {
    if constexpr (K::kHasLongVarints) {
      if (list.count >= kLeastForSimd)
        return varints_size(values_of<K>(list), is_zigzag(K::kField));
      uint64_t sum = 0;
      for (size_t i = 0; i < list.count; ++i) sum += number_size(K::kField, code_at<K>(list, i));
      return sum;
    }
    return list.count * sizeof(typename K::Value);
  });
  if (field.is_packed) return delimited_size(field, plan.push(size));
  return size + list.count * tag_size(field);
}

std::byte* emit_numbers(const Field& field, NumberList list, Plan& plan, std::byte* out) {
  return with_kind(field, [&, list, out]<class K>(K) {
    Emitter emitter{plan, out};
    if (!field.is_packed) {
      const uint32_t tag = make_tag(field.number, K::kField.wire_type());
      for (size_t i = 0; i < list.count; ++i) {
        emitter.varint(tag);
        emitter.number(K::kField, code_at<K>(list, i));
      }
      return emitter.out;
    }
    const size_t length = plan.take();
    emitter.head(field, length);
    std::byte* const end = emitter.out + length;
    if constexpr (K::kField.type == FieldType::kBool) {
      copy_truths(list.data, length, emitter.out);
    } else if constexpr (!K::kHasLongVarints) {
      emitter.raw({static_cast<const char*>(list.data), length});
    } else if (list.count >= kLeastForSimd) {
      write_varints(values_of<K>(list), is_zigzag(K::kField), {emitter.out, end});
    } else {
      for (size_t i = 0; i < list.count; ++i) emitter.number(K::kField, code_at<K>(list, i));
    }
    return end;
  });
}

std::byte* emit_numbers(const Field& field, const std::vector<bool>& list, Plan& plan,
                        std::byte* out) {
  Emitter emitter{plan, out};
  if (!field.is_packed) {
    for (const bool value : list) emitter(field, value);
    return emitter.out;
  }
  emitter.head(field, plan.take());
  const std::span truths(reinterpret_cast<uint8_t*>(emitter.out), list.size());
  if (const std::byte* bits = bits_of(list)) {
    PackedView(field.format, list.size(), {.payload = {bits, dense_bytes(list.size(), 1)}})
        .unpack(truths, {.threads = 1});
  } else {
    std::ranges::copy(list, truths.begin());
  }
  return emitter.out + list.size();
}

size_t count_packed(const Field& field, Bytes payload, const std::byte* origin) {
  if (const size_t size = fixed_size(field)) {
    const std::byte* end = payload.data() + payload.size();
    const size_t rest = payload.size() % size;
    if (rest != 0) throw_cut_off(&field, size, end - rest, end, origin);
    return payload.size() / size;
  }
  const bool ends_whole = payload.empty() || payload.back() < std::byte{0x80};
  if (ends_whole && payload.size() >= kLeastForSimd && !is_closed_enum(field)) {
    return count_varints(payload);
  }
  size_t count = 0;
  for (Cursor cursor(payload, origin); cursor.left() != 0;) {
    count += is_unnamed(field, cursor.varint(&field)) ? 0 : 1;
  }
  return count;
}

void read_packed(const Field& field, Bytes payload, const std::byte* origin, void* out,
                 size_t count) {
  with_kind(field, [&, out, count]<class K>(K) {
    using T = typename K::Value;
    T* const values = static_cast<T*>(out);
    if constexpr (K::kHasLongVarints) {
      try {
        if (count >= kLeastForSimd) {
          return read_varints(payload, is_zigzag(K::kField), std::span(values, count));
        }
      } catch (Error& error) {
        error.shift(0, payload.data() - origin).in_field(field.name);
        throw;
      }
    } else if constexpr (K::kField.type != FieldType::kBool) {
      return copy_text(text_of(payload), out);
    } else if (count == payload.size()) {
      return copy_truths(payload.data(), count, out);
    }
    Cursor cursor(payload, origin);
    for (size_t i = 0; i < count; ++i) {
      store(from_code<T>(from_wire(K::kField, cursor.varint(&field))), values + i);
    }
  });
}

void read_packed(const Field& field, Bytes payload, const std::byte* origin,
                 std::vector<bool>& list, size_t first) {
  std::byte* const bits = first == 0 && list.size() == payload.size() ? bits_of(list) : nullptr;
  if (bits != nullptr) {
    pack_into({payload.data(), DType::kUint8, payload.size()}, field.format,
              {.payload = {bits, dense_bytes(list.size(), 1)}},
              {.overflow = Overflow::kSaturate, .threads = 1});
    return;
  }
  Cursor cursor(payload, origin);
  std::generate(list.begin() + static_cast<ptrdiff_t>(first), list.end(),
                [&] { return cursor.varint(&field) != 0; });
}

}  // namespace narrowcast::detail
