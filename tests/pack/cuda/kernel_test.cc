// Users' kernels read and write packed values with the CPU's bits and errors.
#include "pack/cuda/gpu.h"
#include "pack/cuda/user_kernels.h"

namespace narrowcast::test {
namespace {

std::vector<Access> all_accesses(Random& random) {
  std::vector<Access> accesses = typed_accesses();
  for (const Access& typed : typed_accesses()) {
    for (const Format& format : {typed.format, random_format(random), random_format(random)}) {
      accesses.push_back(plain_access(format));
      accesses.push_back(tile_access(format));
    }
  }
  return accesses;
}

PackedArray sample_array(Random& random, const Format& format, uint64_t row) {
  const Shape shape{8, row};
  if (format.is_scaled()) {
    return pack({random_values<float>(shape.count(), -500, 900, 0.37F), shape}, format);
  }
  return PackedArray::from_codes(telling_codes(random, format, kFloat32, shape.count()), format);
}

TEST_F(Gpu, KernelsReadWhatTheCpuUnpacks) {
  Random random(1);
  for (const Access& access : all_accesses(random)) {
    SCOPED_TRACE(access.name + (" of " + describe(access.format)));
    for (const uint64_t row : {96, 101}) {
      const PackedArray whole = sample_array(random, access.format, row);
      const PackedView slice = whole.slice(row + 35, 6 * row);
      const OnGpu<std::byte> payload({slice.payload().begin(), slice.payload().end()});
      const OnGpu<std::byte> scales({slice.scales().begin(), slice.scales().end()});
      const OnGpu<std::byte> offsets({slice.offsets().begin(), slice.offsets().end()});
      const OnGpu<double> out(slice.count());
      access.read({slice, {payload.span(), scales.span(), offsets.span()}}, out.data());
      EXPECT_TRUE(same_bytes(bytes_of(out.read()), bytes_of(slice.unpack<double>())));
    }
  }
}

void expect_writes(Random& random, const Access& access, DType dtype, Overflow overflow,
                   cuda::Codec& codec) {
  const Format source = format_of(dtype);
  const std::vector<uint64_t> all = telling_codes(random, source, access.format, 301);
  std::vector<uint64_t> fitting = all;
  std::erase_if(fitting, [&](uint64_t code) {
    return encode(access.format, decode(source, code), overflow).fault != Fault::kNone;
  });
  for (const std::vector<uint64_t>& codes : {fitting, all}) {
    const std::vector<std::byte> values = dense_payload(codes, source.width);
    const OnGpu<std::byte> in(values);
    const size_t skew = random() % 2 * (random() % 4);
    std::vector<std::byte> expected((dense_bytes(codes.size(), access.format.width) + 10) / 4 * 4,
                                    std::byte{0xa5});
    const OnGpu<std::byte> room(expected);
    access.write(
        in.data(), dtype,
        {access.format, codes.size(), room.span().subspan(skew), codec.status(), overflow});
    const std::string error = error_of([&] {
      pack_into({values.data(), dtype, codes.size()}, access.format,
                {MutableBytes(expected).subspan(skew)}, {.overflow = overflow});
    });
    ASSERT_EQ(error_of([&] { codec.check(); }), error);
    if (codes.size() == fitting.size()) {
      ASSERT_TRUE(same_bytes(room.read(), expected));
    }
  }
}

TEST_F(Gpu, KernelsWriteWhatTheCpuPacks) {
  Random random(2);
  cuda::Codec codec;
  for (const Access& access : all_accesses(random)) {
    if (access.write == nullptr) continue;
    SCOPED_TRACE(access.name + (" of " + describe(access.format)));
    for (const DType dtype : {DType::kInt32, DType::kFloat32, DType::kFloat64}) {
      for (const Overflow overflow : {Overflow::kError, Overflow::kSaturate, Overflow::kNative}) {
        expect_writes(random, access, dtype, overflow, codec);
      }
    }
  }
}

TEST_F(Gpu, TilesGoFromPackedToPacked) {
  std::vector<float> values = random_values<float>(10'007, 0, 2047);
  const cuda::DeviceArray in = cuda::DeviceArray::upload(pack(values, Format::integer(11, false)));
  for (float& value : values) value = 2 * value + 1;
  cuda::Codec codec;
  for (const char* type : {"ap_fixed<15,13>", "float16", "posit<13,2>"}) {
    cuda::DeviceArray out(parse_format(type), values.size());
    affine_by_tiles(in.view(), out.mutable_view(codec.status()));
    codec.check();
    EXPECT_TRUE(same_array(out.download(), pack(values, out.format())));
  }

  cuda::DeviceArray small(Format::integer(11, false), values.size());
  affine_by_tiles(in.view(), small.mutable_view(codec.status()));
  EXPECT_EQ(error_of([&] { codec.check(); }), error_of([&] { pack(values, small.format()); }));

  cuda::DeviceArray wide(Format::integer(40, false), values.size());
  EXPECT_EQ(error_of([&] { affine_by_tiles(in.view(), wide.mutable_view()); }),
            "tiles of float32 are too narrow for ap_uint<40>; use a 64-bit type");
}

}  // namespace
}  // namespace narrowcast::test
