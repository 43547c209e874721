#include "narrowcast/pack/varint.h"

#include "narrowcast/pack/simd_target.h"
#include "support/each_backend.h"

namespace narrowcast::test {
namespace {

// Runs of numbers of one length, and runs of mixed lengths.
std::vector<uint64_t> mixed_numbers(Random& random, size_t count, int width) {
  std::vector<uint64_t> numbers;
  while (numbers.size() < count) {
    const int most = static_cast<int>(pick(random, 1, width));
    const int least = random() % 2 == 0 ? most : 1;
    for (size_t run = random() % 300; run > 0 && numbers.size() < count; --run) {
      numbers.push_back(random() & low_mask(static_cast<int>(pick(random, least, most))));
    }
  }
  return numbers;
}

template <class T>
void check_ordinary_fields(bool zigzagged) {
  Random random(20);
  for (size_t trial = 0; trial < 300; ++trial) {
    use_simd_target(simd_targets()[trial % simd_targets().size()]);
    std::vector<T> values;
    std::vector<uint64_t> widened;
    for (const uint64_t number :
         mixed_numbers(random, trial < 100 ? trial / 3 : random() % 3000, 8 * sizeof(T))) {
      values.push_back(static_cast<T>(zigzagged ? unzigzag(number) : number));
      widened.push_back(static_cast<uint64_t>(values.back()));
    }
    const std::vector<std::byte> expected = varint_payload(widened, Format::integer(64, zigzagged));
    ASSERT_EQ(varints_size<T>(values, zigzagged), expected.size());
    std::vector<std::byte> bytes(expected.size());
    ASSERT_EQ(write_varints<T>(values, zigzagged, bytes), expected.size());
    ASSERT_TRUE(same_bytes(bytes, expected));
    ASSERT_EQ(count_varints(bytes), values.size());
    std::vector<T> back(values.size());
    read_varints<T>(bytes, zigzagged, back);
    ASSERT_EQ(back, values);
  }
}

TEST(Varint, OrdinaryFieldsHaveProtobufsBytes) {
  check_ordinary_fields<uint32_t>(false);
  check_ordinary_fields<uint64_t>(false);
  for (const bool zigzagged : {false, true}) {
    check_ordinary_fields<int32_t>(zigzagged);
    check_ordinary_fields<int64_t>(zigzagged);
  }
}

TEST(Varint, OrdinaryFieldsTruncateWideNumbers) {
  Random random(21);
  const std::vector<uint64_t> numbers = mixed_numbers(random, 3000, 64);
  const std::vector<std::byte> bytes = varint_payload(numbers, Format::integer(64, false));
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    std::vector<uint32_t> found(numbers.size());
    read_varints<uint32_t>(bytes, false, found);
    EXPECT_EQ(found, std::vector<uint32_t>(numbers.begin(), numbers.end()));
  }
}

TEST(Varint, AnyMixOfLengthsRoundTrips) {
  Random random(22);
  for (int width = 1; width <= 64; ++width) {
    const Format format = Format::integer(width, false);
    const std::vector<uint64_t> numbers = mixed_numbers(random, 5000, width);
    const std::vector<std::byte> expected = varint_payload(numbers, format);
    on_each_backend([&](const Backend& backend) {
      const PackedArray packed = backend.pack(numbers, format, {Encoding::kVarint});
      ASSERT_TRUE(same_bytes(packed.payload(), expected)) << width;
      ASSERT_EQ(backend.unpacked<uint64_t>(packed), numbers) << width;
    });
  }
}

TEST(Varint, PaddedVarintsAreRead) {
  std::vector<std::byte> bytes;
  for (size_t i = 0; i < 1000; ++i) {
    bytes.push_back(std::byte{0x85});
    bytes.insert(bytes.end(), i / 112, std::byte{0x80});
    bytes.push_back(std::byte{0});
  }
  const PackedView packed(Format::integer(3, false), 1000, {Encoding::kVarint, bytes});
  on_each_backend([&](const Backend& backend) {
    EXPECT_EQ(backend.unpacked<int32_t>(packed), std::vector(1000, 5));
  });
}

// `good` two-byte varints on each side of `middle`; only before it, if that is the `end`.
void expect_refused(size_t good, const std::vector<uint8_t>& middle, bool is_end, int64_t miscount,
                    const std::string& message) {
  const Format format = Format::integer(12, true);
  const std::vector<std::byte> side = varint_payload(std::vector<uint64_t>(good, 100), format);
  std::vector<std::byte> bytes = side;
  for (const uint8_t byte : middle) bytes.push_back(std::byte{byte});
  if (!is_end) bytes.insert(bytes.end(), side.begin(), side.end());
  const auto view = [&] {
    return PackedView(format, (is_end ? good : 2 * good) + miscount, {Encoding::kVarint, bytes});
  };
  on_each_backend([&](const Backend& backend) {
    EXPECT_EQ(error_of([&] { backend.unpacked<int32_t>(view()); }), message);
    EXPECT_EQ(error_of([&] { backend.unpacked<float>(view()); }), message);
  });
  EXPECT_EQ(error_of([&] { view().validate(); }), message);
}

TEST(Varint, ALongOneAmongShortOnesReadsNothingPastTheEnd) {
  const Format format = Format::integer(64, false);
  const FencedBuffer fenced(1024);
  for (size_t count = 160; count < 192; ++count) {
    std::vector<uint64_t> codes(count, 1);
    codes[80] = UINT64_MAX;
    const std::vector<std::byte> bytes = varint_payload(codes, format);
    const MutableBytes payload(fenced.last(bytes.size()), bytes.size());
    std::ranges::copy(bytes, payload.begin());
    const PackedView packed(format, count, {Encoding::kVarint, payload});
    on_each_backend(
        [&](const Backend& backend) { EXPECT_EQ(backend.unpacked<uint64_t>(packed), codes); });
  }
}

TEST(Varint, ACodeThatDoesNotFitIsRefusedInTheNameOfItsType) {
  const std::vector<std::byte> bytes = {std::byte{1}, std::byte{0x80}, std::byte{2}};
  const PackedView view(Format::posit(8, 1), 2, {Encoding::kVarint, bytes});
  const std::string message = "index 1, byte 1: the code 256 does not fit the 8 bits of posit<8,1>";
  std::vector<uint8_t> codes(2);
  EXPECT_EQ(error_of([&] { view.unpack_codes(codes); }), message);
  EXPECT_EQ(error_of([&] { concatenate({&view, 1}, 2, Encoding::kDense); }), message);
}

TEST(Varint, BadBytesAreRefusedWithTheirPlace) {
  for (const size_t good : {1, 27, 28, 1000, 150'000}) {
    const std::string count = std::to_string(good);
    const std::string byte = "byte " + std::to_string(2 * good) + ": ";
    const std::string place = "index " + count + ", " + byte;
    expect_refused(good, {0x80}, true, 1, place + "a varint is cut off");
    for (const size_t length : {10, 200}) {
      std::vector<uint8_t> too_long(length, 0x80);
      too_long.push_back(0);
      expect_refused(good, too_long, false, 1, place + "a varint has more than 10 bytes");
    }
    expect_refused(good, {0x81, 0x20}, false, 1,
                   place + "the code -2049 does not fit the 12 bits of ap_int<12>");
    expect_refused(good, {0x80, 0x80, 0x80, 0x80, 0x10}, false, 1,
                   place + "the code 2147483648 does not fit the 12 bits of ap_int<12>");
    expect_refused(
        good, {}, true, 1,
        byte + "the count is " + std::to_string(good + 1) + ", but the varints end after " + count);
    expect_refused(good, {0x01}, true, 0,
                   byte + "the count is " + count + ", but more varints follow");
    expect_refused(good, {0x81}, true, 0,
                   byte + "the count is " + count + ", but more varints follow");
  }
}

}  // namespace
}  // namespace narrowcast::test
