// Columns to dense records and back, on the GPU.
#include "narrowcast/pack/cuda/records.h"

#include "pack/cuda/gpu.h"
#include "pack/record_samples.h"

namespace narrowcast::test {
namespace {

using GpuRecords = Gpu;

TEST_F(GpuRecords, HaveTheReferencesBitsAtEveryWidthAndAlignment) {
  cuda::Codec codec;
  size_t turn = 0;
  for (const Table& table : sample_tables()) {
    const size_t before = turn++ % 5;
    SCOPED_TRACE(testing::Message()
                 << table.count << " of " << table.format.width << " bits at " << before);
    std::vector<OnGpu<std::byte>> values;
    std::vector<Column> columns = table.columns();
    std::vector<MutableColumn> room;
    for (Column& column : columns) {
      std::byte* const data = values.emplace_back(table.values[room.size()]).data();
      column.values.data = data;
      room.push_back({column.name, {data, column.values.dtype, table.count}});
    }
    std::vector<std::byte> expected(before + table.payload.size() + 3, std::byte{0x5a});
    const OnGpu<std::byte> memory(expected);
    std::ranges::copy(table.payload, &expected[before]);
    const OnGpu<std::byte> scratch(cuda::column_scratch_bytes(table.format, table.count));

    const cuda::RecordsView records =
        cuda::pack_columns(codec, table.format, columns,
                           memory.span().subspan(before, table.payload.size()), scratch.span());
    cuda::unpack_columns(codec, table.format, records, room, scratch.span(), {Overflow::kSaturate});
    codec.check();
    ASSERT_TRUE(same_bytes(memory.read(), expected));
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_TRUE(same_bytes(values[i].read(), table.unpacked[i])) << columns[i].name;
    }
  }
}

}  // namespace
}  // namespace narrowcast::test
