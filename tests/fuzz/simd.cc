// Every SIMD target against the scalar reference. The first bytes choose the job, and the rest is
// its data.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "fuzz/scalar_codec.h"
#include "fuzz/support.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/pack/simd_target.h"
#include "support/samples.h"

namespace narrowcast::fuzz {
namespace {

// Memory that ends with its data, at any alignment.
class Room {
 public:
  Room(size_t size, size_t skew) : memory_(skew + size, std::byte{0xa5}), skew_(skew) {}
  Room(Bytes bytes, size_t skew) : Room(bytes.size(), skew) {
    std::ranges::copy(bytes, this->bytes().begin());
  }
  MutableBytes bytes() { return MutableBytes(memory_).subspan(skew_); }

 private:
  std::vector<std::byte> memory_;
  size_t skew_;
};

Format choose_format(std::string_view& input) {
  const auto family = choose(input, 8);
  const auto first = static_cast<int>(choose(input, 256));
  const auto second = static_cast<int>(choose(input, 256));
  const auto modes = choose(input, 70);
  const Format elements[] = {
      Format::integer(1 + first % 64, modes % 2 == 0),
      Format::integer(1 + first % 16, modes % 2 == 0),
      Format::fixed(1 + first % 64, (second - 128) * (first < 192 ? 1 : 4), modes % 2 == 0,
                    static_cast<Rounding>(modes % 7), static_cast<OverflowMode>(modes % 5)),
      Format::fixed(1 + first % 32, second % 32 - 4, modes % 2 == 0,
                    static_cast<Rounding>(modes % 7), static_cast<OverflowMode>(modes % 5)),
      Format::floating(2 + first % 10, 1 + second % 52),
      Format::posit(2 + first % 31, second % 6),
      kNamedFormats[first % std::size(kNamedFormats)].format,
      kNamedFormats[std::size(kNamedFormats) - 1 - first % 6].format};
  const Format& format = elements[family];
  const auto scale = static_cast<Scale>(std::max<uint64_t>(choose(input, 8), 4) - 4);
  const uint64_t block = 1 + choose(input, 256);
  const bool has_offset = choose(input, 2) == 1;
  if (scale == Scale::kNone || format.is_mx() || format.family == Family::kExponent) return format;
  const uint64_t length = block > 240 ? 8 << block % 8 : block;
  return format.scaled(scale, scale == Scale::kBlock ? length : 0, has_offset);
}

struct Job {
  explicit Job(std::string_view input) : format(choose_format(input)) {
    dtype = static_cast<DType>(std::min<uint64_t>(choose(input, 14), 10 + choose(input, 2)));
    options = {.encoding = static_cast<Encoding>(choose(input, 2) == 1 && !format.is_mx()),
               .overflow = static_cast<Overflow>(choose(input, 3)),
               .threads = 1,
               .for_dma = choose(input, 4) == 1};
    // Mostly a few steps of 64, sometimes several tiles, and seldom a very long block.
    const uint64_t reach = choose(input, 256);
    const uint64_t row = choose(input, 1 << 16) % (reach == 255  ? 40'000
                                                   : reach > 230 ? 1500
                                                                 : 150);
    shape = {1 + choose(input, 256) % (reach > 230 ? 2 : 4), row};
    first = choose(input, 1 << 16) % (shape.count() + 1);
    length = shape.count() - first - choose(input, 256) % (shape.count() - first + 1);
    in_skew = choose(input, 64);
    out_skew = choose(input, 64);
    source = choose(input, 4);
    seed = choose(input, 256);
    data = input;
  }

  std::string name() const {
    return describe(format) + " and " + std::string(to_string(dtype)) + ", " + to_string(shape);
  }

  // The data, repeated.
  std::vector<std::byte> filled(size_t size) const {
    std::vector<std::byte> bytes(size);
    for (size_t i = 0; i < size && !data.empty(); ++i) bytes[i] = bytes_of(data)[i % data.size()];
    return bytes;
  }

  // Most arbitrary bits are no value of `to`, and one such sends its neighbours to the reference.
  // So three sources of four make codes that fit, and leave the fuzzer a few to spoil.
  std::vector<uint64_t> codes(const Format& from, const Format& to) const {
    std::vector<uint64_t> all =
        dense_codes(filled(dense_bytes(shape.count(), from.width)), shape.count(), from.width);
    if (source == 0) return all;
    test::Random random(seed);
    std::vector<uint64_t> pool = source == 1 ? all : test::telling_codes(random, from, to, 61);
    std::erase_if(pool, [&](uint64_t code) {
      const Exact value = decode(from, code);
      return to.is_scaled() || from.is_scaled() ? value.kind != Exact::Kind::kFinite
                                                : encode(to, value).fault != Fault::kNone;
    });
    for (size_t i = 0; i < all.size(); ++i) {
      if (source == 3 && i % 199 == seed) continue;
      all[i] = pool.empty() ? 0 : pool[random() % pool.size()];
    }
    return all;
  }

  Format format;
  DType dtype;
  PackOptions options;
  Shape shape;
  uint64_t first, length;  // of a slice
  size_t in_skew, out_skew;
  uint64_t source, seed;
  std::string_view data;
};

// The bytes that `call` gives, or its Error.
template <class Call>
std::string outcome(const Call& call) {
  try {
    return call();
  } catch (const Error& error) {
    return std::string("error: ") + error.what();
  }
}

template <class Call>
void on_each_target(const Job& job, const std::string& expected, const Call& call) {
  static const std::vector<std::string> targets = simd_targets();
  for (const std::string& target : targets) {
    use_simd_target(target);
    const std::string found = outcome(call);
    if (found == expected) continue;
    const auto shown = [](const std::string& text) {
      return text.starts_with("error: ") ? text : test::hex(text);
    };
    require_same(shown(found), shown(expected), "the result of " + target + " for " + job.name());
  }
}

std::string joined(Bytes payload, Bytes scales, Bytes offsets) {
  return std::string(text_of(payload)).append(text_of(scales)).append(text_of(offsets));
}

std::vector<std::byte> payload_of(const std::vector<uint64_t>& codes, const Format& format,
                                  Encoding encoding) {
  return encoding == Encoding::kDense ? test::dense_payload(codes, format.width)
                                      : test::varint_payload(codes, format);
}

void check_pack(const Job& job) {
  const Format source = format_of(job.dtype);
  Room room(test::dense_payload(job.codes(source, job.format), source.width), job.in_skew);
  const ArrayRef values(room.bytes().data(), job.dtype, job.shape);
  const std::string expected = outcome([&] {
    const ScalarArray array = scalar_pack(values, job.format, job.options.overflow);
    return joined(payload_of(array.codes, job.format, job.options.encoding), array.scales,
                  array.offsets);
  });
  on_each_target(job, expected, [&] {
    const Packer packer(values, job.format, job.options);
    const PackedSizes sizes = job.seed % 2 == 0 ? packer.sizes() : packer.max_sizes();
    Room payload(sizes.payload, job.out_skew);
    Room scales(sizes.scales, job.out_skew);
    Room offsets(sizes.offsets, job.in_skew);
    const PackedView packed = packer.pack({payload.bytes(), scales.bytes(), offsets.bytes()});
    return joined(packed.payload(), packed.scales(), packed.offsets());
  });
}

void check_unpack(const Job& job) {
  const Format format = stored_format(job.format, job.seed % 2 == 0 ? DType::kFloat32 : job.dtype);
  const Encoding encoding = job.options.encoding;
  const uint64_t blocks = BlockGrid::of(format, job.shape.count(), job.shape.row_length())
                              .blocks_in(0, job.shape.count());
  ScalarArray array{job.codes(format, format_of(job.dtype)),
                    job.filled(blocks * format.scale_bytes()),
                    job.filled(blocks * format.offset_bytes())};
  std::ranges::reverse(array.offsets);
  Room payload(payload_of(array.codes, format, encoding), job.in_skew);
  Room scales(array.scales, job.out_skew);
  Room offsets(array.offsets, job.in_skew);
  const PackedView view(format, job.shape,
                        {encoding, payload.bytes(), scales.bytes(), offsets.bytes()});
  const std::string expected = outcome([&] {
    return scalar_unpack(array, view, job.first, job.length, job.dtype, job.options.overflow);
  });
  on_each_target(job, expected, [&] {
    Room out(job.length * size_of(job.dtype), job.out_skew);
    view.unpack_range(job.first, {out.bytes().data(), job.dtype, job.length},
                      {job.options.overflow, 1});
    return std::string(text_of(out.bytes()));
  });
}

// Any bytes as varints, with the count that they have or one beside it.
void check_varints(const Job& job) {
  const Format format = job.format.element();
  Room payload(job.filled(job.shape.count()), job.in_skew);
  const uint64_t ends =
      std::ranges::count_if(payload.bytes(), [](std::byte b) { return b < std::byte{0x80}; });
  const uint64_t count = ends + (job.seed == 1 ? 1 : 0) - (job.seed == 2 && ends != 0 ? 1 : 0);
  const DType dtype = integer_dtype(std::max<int>(format.width, 8 << job.source), false);
  const std::string expected = outcome([&] {
    const auto codes = varint_codes(payload.bytes(), count, format);
    return std::string(text_of(test::dense_payload(codes, format_of(dtype).width)));
  });
  on_each_target(job, expected, [&] {
    Room out(count * size_of(dtype), job.out_skew);
    const PackedView view(format, count, {Encoding::kVarint, payload.bytes()});
    const bool is_valid = succeeds([&] { view.validate(); });
    require(is_valid != expected.starts_with("error: "), "validating agrees");
    view.unpack_codes({out.bytes().data(), dtype, count}, 1);
    return std::string(text_of(out.bytes()));
  });
}

}  // namespace

void run(std::string_view input) {
  const uint64_t kind = choose(input, 5);
  const Job job(input);
  kind < 2 ? check_pack(job) : kind < 4 ? check_unpack(job) : check_varints(job);
}

std::vector<std::string> seeds() {
  std::vector<std::string> inputs(300, std::string(96, '\0'));
  test::Random random(1);
  for (std::string& input : inputs) std::ranges::generate(input, std::ref(random));
  return inputs;
}

}  // namespace narrowcast::fuzz
