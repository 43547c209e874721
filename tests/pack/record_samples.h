// Seeded tables, with the bits that the scalar reference gives them, written one at a time.
#pragma once

#include "narrowcast/pack/records.h"
#include "support/each_backend.h"

namespace narrowcast::test {

struct Table {
  RecordFormat format{.name = "Sample", .id = 6};
  uint64_t count;
  std::vector<DType> dtypes;
  std::vector<std::vector<std::byte>> values;    // of each member
  std::vector<std::vector<std::byte>> unpacked;  // what those become, in the same dtype
  std::vector<std::byte> payload;

  Table(Random& random, int most_bits, uint64_t count, bool only_bits = false) : count(count) {
    while (format.members.empty() || format.width < most_bits) {
      Format type = only_bits ? Format::integer(1, false) : random_format(random);
      const int left = most_bits - format.width;
      if (type.width > left) type = Format::integer(left, true);
      format.members.push_back(
          {"m" + std::to_string(dtypes.size()), type, format.width, Overflow::kSaturate});
      format.width += type.width;
      dtypes.push_back(static_cast<DType>(pick(random, 0, kDTypeCount - 1)));
    }
    payload.resize(dense_bytes(count, format.width));
    for (const auto& member : format.members) add_column(random, member);
  }

  std::vector<Column> columns() const {
    std::vector<Column> all;
    for (size_t i = 0; i < dtypes.size(); ++i) {
      all.push_back({format.members[i].name, {values[i].data(), dtypes[i], count}});
    }
    return all;
  }

 private:
  void add_column(Random& random, const RecordFormat::Member& member) {
    const Format source = format_of(dtypes[values.size()]);
    std::vector<uint64_t> given = telling_codes(random, source, member.format, count);
    std::vector<uint64_t> back(count);
    for (uint64_t i = 0; i < count; ++i) {
      const auto convert = [&] {
        return encode(member.format, decode(source, given[i]), member.overflow);
      };
      if (convert().fault != Fault::kNone) given[i] = encode(source, exact(1)).code;
      const uint64_t code = convert().code;
      back[i] = encode(source, decode(member.format, code), Overflow::kSaturate).code;
      for (int bit = 0; bit < member.format.width; ++bit) {
        const uint64_t at = i * format.width + member.offset + bit;
        payload[at / 8] |= static_cast<std::byte>((code >> bit & 1) << at % 8);
      }
    }
    values.push_back(dense_payload(given, source.width));
    unpacked.push_back(dense_payload(back, source.width));
  }
};

// Around each width and count at which a tile changes its ways.
inline std::vector<Table> sample_tables() {
  Random random(6);
  std::vector<Table> tables;
  for (const int bits : {1, 7, 31, 32, 33, 57, 58, 63, 64, 65, 100, 128, 129, 1023, 1024}) {
    for (const uint64_t count : {0, 1, 9, 67, 1024, 2051}) tables.emplace_back(random, bits, count);
  }
  tables.emplace_back(random, 131, 300, /*only_bits=*/true);
  return tables;
}

}  // namespace narrowcast::test
