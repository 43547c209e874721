// What is particular to the GPU. The suite over all back ends covers the conversions themselves.
#include <gmock/gmock.h>

#include <cmath>

#include "pack/cuda/gpu.h"

namespace narrowcast::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr Format kInt5 = Format::integer(5, true);

TEST(CudaRuntime, AFailedAllocationNamesItsSize) {
  EXPECT_THAT(error_of([] { cuda::allocate_device(uint64_t{1} << 50); }),
              StartsWith(cuda::device_count() > 0
                             ? "the GPU is out of memory: 1125899906842624 bytes are needed, and "
                             : "CUDA failed while allocating 1125899906842624 bytes on the GPU: "));
}

TEST(CudaView, RefusesWhatAKernelCannotUse) {
  const std::vector<int> values = {1, -2, 3};
  const PackedArray dense = pack(values, kInt5);
  const PackedArray varints = pack(values, kInt5, {Encoding::kVarint});
  EXPECT_EQ(error_of([&] { cuda::TypedView<Format::integer(6, true)>(cuda::PackedView(dense)); }),
            "the array holds ap_int<5>, not ap_int<6>");
  EXPECT_THAT(error_of([&] { cuda::TypedView<kInt5>(cuda::PackedView(varints)); }),
              HasSubstr("cannot index varints"));
  std::byte room[2];
  EXPECT_THAT(error_of([&] { cuda::MutablePackedView(kInt5, 4, room); }),
              HasSubstr("need 3 bytes"));
  EXPECT_THAT(error_of([&] { cuda::MutablePackedView(kInt5.scaled(Scale::kRow), 1, room); }),
              HasSubstr("scales depend on all of a block"));
  EXPECT_THAT(error_of([&] { cuda::PackedView(dense, room, room); }), HasSubstr("does not lie"));
}

TEST(CudaView, NeverReadsDeviceMemoryOnTheHost) {
  const FencedBuffer fenced(1);
  const cuda::PackedView view(kInt5, 9, {Encoding::kVarint, {fenced.last(0), 2}});
  EXPECT_EQ(view.payload_size(), 2);
}

TEST_F(Gpu, StaysWithinBuffersOfTheExactSize) {
  cuda::Codec codec;
  for (int width = 1; width <= 64; ++width) {
    for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
      const size_t count = width % 3 == 0 ? 1536 : 1531 + width;
      const std::vector<int> values = random_values<int>(count, -(1 << (width - 1) % 31), 0);
      const Format format = Format::integer(width, true);
      SCOPED_TRACE(to_string(format));
      const PackedArray expected = pack(values, format, {encoding});
      for (const size_t skew : {0, 1 + width % 4}) {
        const OnGpu<std::byte> payload(skew + expected.payload().size());
        const OnGpu<int> in(values);
        const OnGpu<int> out(count);
        codec.unpack(codec.pack_into(in, format, {payload.span().subspan(skew)}, {encoding}), out);
        codec.check();
        ASSERT_TRUE(same_bytes(Bytes(payload.read()).subspan(skew), expected.payload()));
        ASSERT_EQ(out.read(), values);
      }
    }
  }
}

TEST_F(Gpu, HardwareConversionsRoundEveryTieAsTheCpuDoes) {
  cuda::Codec codec;
  for (const char* type :
       {"float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "ap_fixed<12,4>",
        "ap_fixed<12,4,AP_RND_CONV>", "ap_ufixed<9,1,AP_TRN_ZERO>", "ap_fixed<8,2,AP_RND>",
        "ap_fixed<30,20,AP_RND>", "float4_e2m1fn", "floatx<5,6>", "floatx<7,10>"}) {
    SCOPED_TRACE(type);
    const Format format = parse_format(type);
    // Every float32 of 12 significant bits, which includes each tie, and its two neighbours.
    std::vector<float> values;
    for (uint64_t bits = 0; bits >> 32 == 0; bits += 1 << 12) {
      for (const int nudge : {-1, 0, 1}) {
        const auto value = bits_as<float>(static_cast<uint32_t>(bits + nudge));
        if (value >= lowest_value(format) && value <= max_value(format)) values.push_back(value);
      }
    }
    EXPECT_TRUE(same_array(codec.pack(OnGpu(values), format).download(), pack(values, format)));
  }
}

TEST_F(Gpu, ScalesBlocksOfEveryLengthAsTheCpuDoes) {
  cuda::Codec codec;
  for (const uint64_t row : {1, 3, 32, 100, 403, 512, 1024, 4096, 5001, 8192, 11008, 70001}) {
    const Shape shape{140002 / row, row};
    const std::vector<float> values = random_values<float>(shape.count(), -900, 1100, 0.013F);
    const OnGpu<float> in(values);
    for (const Format& format :
         {kInt5.scaled(Scale::kArray), kInt5.scaled(Scale::kRow, 0, true),
          kInt5.scaled(Scale::kBlock, 7), kInt5.scaled(Scale::kBlock, 600),
          kInt5.scaled(Scale::kBlock, 768), kInt5.scaled(Scale::kBlock, 100, true),
          kInt5.scaled(Scale::kBlock, 16), kInt5.scaled(Scale::kBlock, 16, true),
          kFloat16.scaled(Scale::kRow), kFloat4E2m1fn.mx(), kFloat8E4m3fn.mx(),
          Format::integer(20, false).scaled(Scale::kBlock, 64, true)}) {
      SCOPED_TRACE(describe(format) + " in rows of " + std::to_string(row));
      const PackedArray expected = pack({values, shape}, format);
      const cuda::DeviceArray packed = codec.pack({in, shape}, format);
      ASSERT_TRUE(same_array(packed.download(), expected));
      const OnGpu<float> out(values.size());
      codec.unpack(packed.view(), out);
      ASSERT_TRUE(same_bytes(bytes_of(out.read()), bytes_of(expected.unpack<float>())));
    }
  }
}

// Many products lie so near a tie that rounding them to float32 first would change the result.
TEST_F(Gpu, RoundsScaledValuesToShortFloatsOnce) {
  cuda::Codec codec;
  for (const float step : {1e-42F, 1e-10F, 0.0013F}) {
    const std::vector<float> values = random_values<float>(32 * 20'001, -999'999, 999'999, step);
    for (const char* type : {"int8", "ap_int<13>", "float8_e4m3fn"}) {
      const PackedArray packed = pack(values, parse_format(type).scaled(Scale::kBlock, 32));
      const cuda::DeviceArray uploaded = cuda::DeviceArray::upload(packed);
      for (const DType dtype : {DType::kFloat16, DType::kBfloat16}) {
        std::vector<uint16_t> expected(values.size());
        packed.unpack({expected.data(), dtype, values.size()});
        const OnGpu<uint16_t> out(values.size());
        codec.unpack(uploaded.view(), {out.data(), dtype, values.size()});
        codec.check();
        ASSERT_TRUE(same_bytes(bytes_of(out.read()), bytes_of(expected))) << type << ", " << step;
      }
    }
  }
}

// Each block has a size of its own, from the least to the greatest that the type has.
TEST_F(Gpu, ChoosesTheCpusScalesForBlocksOfAnySize) {
  cuda::Codec codec;
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
    std::vector<double> wide = random_values<double>(128 * 3001, -999'999, 999'999, 1e-6);
    const int top = dtype == DType::kFloat16 ? 15 : 127;
    for (size_t i = 0; i < wide.size(); ++i) {
      wide[i] = std::ldexp(i / 128 % 5 == 0 ? -std::abs(wide[i]) : wide[i],
                           top - int(i / 128 % (2 * top + 29)));
    }
    const PackedArray values = pack(wide, format_of(dtype));
    const cuda::DeviceArray in = cuda::DeviceArray::upload(values);
    for (const Format& format :
         {kInt5.scaled(Scale::kBlock, 16), kInt5.scaled(Scale::kBlock, 128),
          kInt5.scaled(Scale::kBlock, 64, true),
          parse_format("ap_fixed<9,2,AP_RND_CONV>").scaled(Scale::kBlock, 32),
          kFloat6E2m3fn.scaled(Scale::kBlock, 32), parse_format("mxfp4"),
          parse_format("mxfp8_e5m2"), parse_format("mxint8")}) {
      EXPECT_TRUE(
          same_array(codec.pack({in.view().payload(), dtype, wide.size()}, format).download(),
                     pack({values.payload().data(), dtype, wide.size()}, format)))
          << to_string(dtype) << " to " << describe(format);
    }
  }
}

TEST_F(Gpu, VarintsSpanManySegments) {
  std::vector<int> values(9'000'001);
  for (uint32_t i = 0; i < values.size(); ++i) values[i] = int(i * 2654435761U) >> (i / 7 % 32);
  const Format format = Format::integer(32, true);
  cuda::Codec codec;
  const cuda::DeviceArray packed = codec.pack(OnGpu(values), format, {Encoding::kVarint});
  EXPECT_TRUE(same_array(packed.download(), pack(values, format, {Encoding::kVarint})));
  const OnGpu<int> out(values.size());
  codec.unpack(packed.view(), out);
  codec.check();
  EXPECT_TRUE(same_bytes(bytes_of(out.read()), bytes_of(values)));
}

TEST_F(Gpu, CountsPast32Bits) {
  constexpr uint64_t kCount = (uint64_t{1} << 32) + 1001;
  size_t free = 0;
  size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "asking for memory");
  if (free < 2 * kCount) GTEST_SKIP() << "too little GPU memory";
  const auto values = cuda::allocate_device(kCount);
  cuda::check(cudaMemset(values.get(), 3, kCount), "filling");
  cuda::check(cudaMemset(&values[kCount - 5], 15, 1), "filling");
  cuda::Codec codec;
  const cuda::DeviceArray packed = codec.pack({values.get(), DType::kInt8, kCount}, kInt5);
  codec.unpack(packed.view(), {values.get(), DType::kInt8, kCount});
  EXPECT_THAT(
      error_of([&] { codec.pack({values.get(), DType::kInt8, kCount}, Format::integer(3, true)); }),
      StartsWith("index 4294968292: 15 is outside"));
}

TEST_F(Gpu, RemembersTheFirstBadCallUntilItIsChecked) {
  std::vector<int> values(100'000, 99);
  const OnGpu<int> bad_throughout(values);
  std::fill_n(values.begin(), 70'001, 0);
  const OnGpu<int> bad_later(values);
  const OnGpu<std::byte> payload(dense_bytes(values.size(), 5));
  cuda::Codec codec;
  codec.pack_into(bad_later, kInt5, {payload.span()});
  codec.pack_into(bad_throughout, kInt5, {payload.span()});
  codec.pack_into(bad_throughout, kInt5, {payload.span()}, {.overflow = Overflow::kSaturate});
  EXPECT_EQ(error_of([&] { codec.check(); }), error_of([&] { pack(values, kInt5); }));
  EXPECT_EQ(error_of([&] { codec.check(); }), "no error");
}

TEST_F(Gpu, RefusesShortBuffersAndExcessErrorInTheCpusWords) {
  const std::vector<float> values = random_values<float>(50'000, -700, 700, 0.01F);
  const OnGpu<float> in(values);
  cuda::Codec codec;
  const auto expect_refusal = [&](const Format& format, size_t room, const PackOptions& options) {
    std::vector<std::byte> on_host(room + 8);
    const OnGpu<std::byte> on_gpu(on_host);
    const PackedSizes sizes{room, 4, 4};
    const std::string expected =
        error_of([&] { pack_into(values, format, sizes.within(on_host), options); });
    ASSERT_NE(expected, "no error");
    EXPECT_EQ(error_of([&] {
                codec.pack_into(in, format, sizes.within(on_gpu.span()), options);
                codec.check();
              }),
              expected);
  };
  const Format fixed = Format::fixed(12, 4, true);
  expect_refusal(fixed, 74'999, {});
  expect_refusal(fixed, 60'000, {Encoding::kVarint});
  expect_refusal(fixed.scaled(Scale::kBlock, 100), 75'000, {});
  expect_refusal(fixed, 75'000, {.max_error = 0.001});
  expect_refusal(fixed, 100'000, {.encoding = Encoding::kVarint, .max_error = 0.001});
  expect_refusal(kInt5.scaled(Scale::kArray, 0, true), 75'000, {.max_error = 0.1});
  expect_refusal(Format::fixed(12, 3, true), 75'000, {.max_error = 0.001});
  EXPECT_EQ(error_of([&] { codec.pack(in, fixed, {.max_error = 0.004}); }), "no error");

  const std::vector<int64_t> longs = {1, (int64_t{1} << 60) + 3, 5};
  EXPECT_EQ(error_of([&] { codec.pack(OnGpu(longs), kFloat64, {.max_error = 2}); }),
            error_of([&] { pack(longs, kFloat64, {.max_error = 2}); }));
}

TEST_F(Gpu, CountsVarintsOfAnImpossibleSizeOnTheGpu) {
  const std::vector<std::byte> bytes(25, std::byte{1});
  const OnGpu<std::byte> payload(bytes);
  cuda::Codec codec;
  for (const auto& sizes : {std::pair{0U, 3U}, {25U, 0U}, {25U, 2U}, {3U, 25U}}) {
    const size_t size = sizes.first;
    const size_t count = sizes.second;
    const OnGpu<int> out(count);
    codec.unpack({kInt5, count, {Encoding::kVarint, payload.span().first(size)}}, out);
    EXPECT_EQ(error_of([&] { codec.check(); }), error_of([&] {
                PackedView(kInt5, count, {Encoding::kVarint, Bytes(bytes).first(size)});
              }));
  }
}

// A stream being captured refuses any call that allocates, waits or strays to another stream.
TEST_F(Gpu, OnlyQueuesWorkOnItsStreamAndSoFitsInAGraph) {
  cudaStream_t stream = nullptr;
  cuda::check(cudaStreamCreate(&stream), "creating a stream");
  const std::vector<float> values = random_values<float>(100'000, -99, 99, 0.25F);
  const Format format = Format::integer(9, true).scaled(Scale::kArray);
  const PackedSizes sizes =
      cuda::max_packed_sizes(format, DType::kFloat32, values.size(), Encoding::kVarint);
  const OnGpu<float> in(values);
  const OnGpu<std::byte> room(sizes.total());
  const OnGpu<float> out(values.size());
  const std::vector<float> before = out.read();
  {
    cuda::Codec codec(stream);
    cudaGraph_t graph = nullptr;
    cuda::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capturing");
    codec.pack_into(in, format, sizes.within(room.span()), {Encoding::kVarint});
    codec.unpack(codec.pack_into(in, format, sizes.within(room.span()), {.max_error = 1}), out);
    cuda::check(cudaStreamEndCapture(stream, &graph), "capturing");
    EXPECT_EQ(out.read(), before);

    cudaGraphExec_t runnable = nullptr;
    cuda::check(cudaGraphInstantiate(&runnable, graph), "instantiating");
    cuda::check(cudaGraphLaunch(runnable, stream), "launching");
    codec.check();
    EXPECT_EQ(out.read(), pack(values, format).unpack<float>());
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

TEST_F(Gpu, ArraysKeepTheirShapeThroughPinningAndTransfers) {
  const std::vector<float> values = random_values<float>(6 * 70, -50, 50, 0.5F);
  const Format format = kInt5.scaled(Scale::kBlock, 16, true);
  for (const Encoding encoding : {Encoding::kDense, Encoding::kVarint}) {
    const PackedArray whole = pack({values, {6, 70}}, format, {encoding});
    for (const PackedView& view :
         {whole.view(), whole.rows(1, 3), whole.slice(3, 100), whole.slice(0, 0)}) {
      const PackedArray pinned = cuda::pin(view);
      EXPECT_TRUE(same_array(cuda::DeviceArray::upload(view).download(), pinned));
      const OnGpu<float> out(view.count());
      cuda::Codec().unpack(cuda::PackedView(pinned), out);
      EXPECT_EQ(out.read(), view.unpack<float>());
    }
  }
}

TEST_F(Gpu, ChoosesScalesChunkByChunkAsItDownloads) {
  const std::vector<float> values = random_values<float>(8192 * 1501, -999'999, 999'999, 0.013F);
  const OnGpu<float> in(values);
  cuda::Codec codec;
  for (const Format& format : {kFloat4E2m1fn.mx(), kInt5.scaled(Scale::kBlock, 8192, true)}) {
    const PackedSizes sizes = cuda::max_packed_sizes(format, DType::kFloat32, values.size());
    const OnGpu<std::byte> staging(sizes.total());
    const auto pinned = cuda::allocate_pinned(sizes.total());
    const PackedView found = codec.pack_and_download(in, format, staging.span(),
                                                     sizes.within({pinned.get(), sizes.total()}));
    codec.check();
    EXPECT_TRUE(same_array(found, pack(values, format)));
  }
}

TEST_F(Gpu, TransfersInChunksGiveTheSameArrayAndTheSameError) {
  std::vector<float> values(15'000'003);
  for (uint32_t i = 0; i < values.size(); ++i) values[i] = float(i * 2654435761U >> 29);
  const OnGpu<float> in(values);
  cuda::Codec codec;
  for (const Format& format : {Format::integer(3, false), kFloat6E2m3fn.mx()}) {
    const PackedArray expected = cuda::pin(pack(values, format));
    const OnGpu<std::byte> staging(expected.size_bytes());
    const PackedSizes sizes = cuda::max_packed_sizes(format, DType::kFloat32, values.size());
    const auto pinned = cuda::allocate_pinned(sizes.total());
    const PackedView found = codec.pack_and_download(in, format, staging.span(),
                                                     sizes.within({pinned.get(), sizes.total()}));
    codec.check();
    EXPECT_TRUE(same_array(found, expected));

    const PackedView slice = expected.slice(37, values.size() - 40);
    const OnGpu<float> out(slice.count());
    codec.upload_and_unpack(slice, staging.span(), out);
    codec.check();
    EXPECT_TRUE(same_bytes(bytes_of(out.read()), bytes_of(slice.unpack<float>())));
  }
  values[14'000'000] = -1;
  const PackedArray negative = pack(values, kInt5);
  const OnGpu<std::byte> staging(negative.size_bytes());
  const OnGpu<uint8_t> out(values.size());
  codec.upload_and_unpack(negative, staging.span(), out);
  EXPECT_EQ(error_of([&] { codec.check(); }), error_of([&] { negative.unpack<uint8_t>(); }));
}

}  // namespace
}  // namespace narrowcast::test
