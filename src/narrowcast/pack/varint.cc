#include "narrowcast/pack/varint.h"

#include <type_traits>

#include "narrowcast/number/error.h"
#include "narrowcast/pack/cpu/varint_stream.h"

namespace narrowcast {
namespace {

// Below this many values, a plain loop is done before the kernels are set up.
constexpr size_t kFewValues = 12;

template <class T>
simd::VarintRule rule_for(bool zigzagged) {
  return {sizeof(T) == 8, zigzagged, std::is_same_v<T, int32_t> && !zigzagged};
}

template <class T>
uint64_t number_of(T value, bool zigzagged) {
  return zigzagged ? zigzag(static_cast<std::make_signed_t<T>>(value))
                   : static_cast<uint64_t>(value);
}

template <class T>
bool read_few(std::span<const std::byte> bytes, bool zigzagged, std::span<T> out) {
  const std::byte* in = bytes.data();
  const std::byte* const end = in + bytes.size();
  for (T& value : out) {
    uint64_t number = 0;
    in = read_varint(in, end, number);
    if (in == nullptr) return false;
    const auto word = static_cast<std::make_unsigned_t<T>>(number);
    value = zigzagged ? static_cast<T>(unzigzag(word)) : static_cast<T>(word);
  }
  return in == end;
}

}  // namespace

void throw_bad_varint(std::span<const std::byte> bytes, size_t offset) {
  const bool is_long = bytes.size() - offset >= kMaxVarintBytes;
  throw Error(is_long ? "a varint has more than 10 bytes" : "a varint is cut off").at_byte(offset);
}

size_t count_varints(std::span<const std::byte> bytes) {
  const size_t lines = bytes.size() / simd::kLine;
  size_t count = lines == 0 ? 0 : simd::count_varint_ends(bytes.data(), lines);
  for (const std::byte byte : bytes.subspan(lines * simd::kLine)) {
    count += byte < std::byte{0x80} ? 1 : 0;
  }
  return count;
}

template <class T>
size_t varints_size(std::span<const T> values, bool zigzag) {
  if (values.size() > 2 * kFewValues) {
    return cpu::measure_varints(std::as_bytes(values).data(), values.size(), rule_for<T>(zigzag));
  }
  size_t size = 0;
  for (const T value : values) size += varint_size(number_of(value, zigzag));
  return size;
}

template <class T>
size_t write_varints(std::span<const T> values, bool zigzag, std::span<std::byte> out) {
  if (values.size() <= kFewValues && varints_size(values, zigzag) <= out.size()) {
    std::byte* end = out.data();
    for (const T value : values) end = write_varint(number_of(value, zigzag), end);
    return end - out.data();
  }
  cpu::VarintWriter writer(values.size(), out);
  writer.write(std::as_bytes(values).data(), values.size(), rule_for<T>(zigzag));
  return writer.finish();
}

template <class T>
void read_varints(std::span<const std::byte> bytes, bool zigzag, std::span<T> out) {
  if (out.size() <= kFewValues) {
    if (read_few(bytes, zigzag, out)) return;
  } else {
    cpu::VarintReader reader(rule_for<T>(zigzag), ~uint64_t{0}, bytes);
    if (reader.read(out.size(), std::as_writable_bytes(out).data()) && reader.at_end()) return;
  }
  cpu::throw_varint_fault(bytes, out.size(), Format::integer(64, false));
}

template size_t varints_size(std::span<const int32_t>, bool);
template size_t varints_size(std::span<const uint32_t>, bool);
template size_t varints_size(std::span<const int64_t>, bool);
template size_t varints_size(std::span<const uint64_t>, bool);
template size_t write_varints(std::span<const int32_t>, bool, std::span<std::byte>);
template size_t write_varints(std::span<const uint32_t>, bool, std::span<std::byte>);
template size_t write_varints(std::span<const int64_t>, bool, std::span<std::byte>);
template size_t write_varints(std::span<const uint64_t>, bool, std::span<std::byte>);
template void read_varints(std::span<const std::byte>, bool, std::span<int32_t>);
template void read_varints(std::span<const std::byte>, bool, std::span<uint32_t>);
template void read_varints(std::span<const std::byte>, bool, std::span<int64_t>);
template void read_varints(std::span<const std::byte>, bool, std::span<uint64_t>);

}  // namespace narrowcast
