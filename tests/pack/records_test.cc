// Columns to dense records and back, on every SIMD target.
#include "narrowcast/pack/simd_target.h"
#include "pack/record_samples.h"

namespace narrowcast::test {
namespace {

void check_table(const Table& table, const FencedBuffer& records, const FencedBuffer& column) {
  const MutableBytes payload(records.last(table.payload.size()), table.payload.size());
  std::ranges::fill(payload, std::byte{0xa5});
  pack_columns(table.format, table.columns(), payload);
  ASSERT_TRUE(same_bytes(payload, table.payload));

  std::vector<std::vector<std::byte>> found = table.values;
  std::vector<MutableColumn> all;
  for (size_t i = found.size(); i-- > 0;) {
    const std::string& name = table.format.members[i].name;
    all.push_back({name, {found[i].data(), table.dtypes[i], table.count}});
    const MutableBytes alone(column.last(found[i].size()), found[i].size());
    const MutableColumn one{name, {alone.data(), table.dtypes[i], table.count}};
    unpack_columns(table.format, payload, table.count, {&one, 1}, {Overflow::kSaturate});
    ASSERT_TRUE(same_bytes(alone, table.unpacked[i])) << name;
  }
  unpack_columns(table.format, payload, table.count, all, {Overflow::kSaturate});
  ASSERT_TRUE(found == table.unpacked);
}

TEST(Records, HaveTheReferencesBitsAtEveryWidth) {
  const std::vector<Table> tables = sample_tables();
  const FencedBuffer records(1 << 20);
  const FencedBuffer column(1 << 20);
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    for (const Table& table : tables) {
      SCOPED_TRACE(testing::Message()
                   << target << ", " << table.count << " of " << table.format.width << " bits");
      check_table(table, records, column);
    }
  }
  use_simd_target(simd_targets().front());
}

TEST(Records, AreTheSameOnThreadsAndNameAValueThatDoesNotFit) {
  const RecordFormat format{
      "Pair", 6, 67, {{"a", Format::integer(62, false), 0}, {"b", Format::integer(5, true), 62}}};
  std::vector<uint32_t> a(300'001);
  std::vector<int16_t> b(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    a[i] = i * 2654435761U;
    b[i] = static_cast<int16_t>(i % 31 - 15);
  }
  const Column columns[] = {{"b", b}, {"a", a}};
  std::vector<std::byte> alone(dense_bytes(a.size(), 67));
  std::vector<std::byte> shared(alone.size());
  pack_columns(format, columns, alone, {.threads = 1});
  pack_columns(format, columns, shared, {.threads = 3});
  EXPECT_TRUE(same_bytes(shared, alone));

  std::vector<int16_t> found(b.size());
  const MutableColumn out{"b", found};
  unpack_columns(format, shared, b.size(), {&out, 1}, {.threads = 3});
  EXPECT_TRUE(found == b);

  b[290'000] = 16;
  EXPECT_EQ(error_of([&] { pack_columns(format, columns, shared, {.threads = 3}); }).substr(0, 36),
            "field b, index 290000: 16 is outside");
}

}  // namespace
}  // namespace narrowcast::test
