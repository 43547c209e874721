// A byte of options, and a CSV file: as arrays, and as numbers for a narrow field.
#include "narrowcast/io/csv.h"

#include <cstring>

#include "fuzz/support.h"
#include "narrowcast/io/csv_number.h"
#include "narrowcast/io/text_array.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/schema.h"

namespace narrowcast::fuzz {
namespace {

using io::CsvTable;

const Layout& row_layout() {
  static const Schema schema = Schema::parse(R"(
    syntax = "proto3";
    enum Kind { NONE = 0; MUON = 1; }
    message Row {
      ap_fixed<12, 4, AP_RND> a = 1; ap_ufixed<8, 8> b = 2; float16 c = 3; posit<8, 1> d = 4;
      float e = 5; Kind f = 6;
    })");
  return schema.layout("Row");
}

// The column's doubles must round into the field as their digits do.
void check_rounding(const CsvTable& table, const CsvTable::Column& column, const Field& field) {
  const io::CsvRequest request{&column, &field};
  const auto arrays = attempt([&] { return read_numbers(table, {&request, 1}, 1); });
  if (!arrays || field.enumeration != nullptr || arrays->at(0).kind != io::ItemType::Kind::kNumber)
    return;
  const ArrayRef& values = arrays->at(0).values;
  uint64_t index = 0;
  table.for_each_row([&](const io::CsvRow& row) {
    require(index < values.count(), "each row has a value");
    const Encoded found = encode(field.format, values.exact_at(index++));
    std::string room;
    const auto digits = io::plain_number(row[column.position].raw, table.decimal_mark(), room);
    const std::optional<Exact> number = parse_decimal(digits, field.format, field.overflow);
    if (!number) return;
    const Encoded expected = encode(field.format, *number);
    require(found.code == expected.code && found.fault == expected.fault,
            std::string(digits) + " is rounded once into " + type_name(field));
  });
  require(index == values.count(), "each value has a row");
}

}  // namespace

void run(std::string_view input) {
  const uint64_t choice = choose(input, 256);
  io::CsvOptions options;
  if (choice % 4 != 0) options.delimiter = " ;\t,"[choice % 4];
  if (choice / 4 % 4 > 1) options.decimal_mark = ".,"[choice / 4 % 2];
  if (choice / 16 % 4 != 0) options.header_row = choice / 16 % 4 - 1;
  if (choice / 64 == 1)
    options.is_expected_name = [](const std::string& name) { return name == "a"; };

  const Bytes bytes = bytes_of(input);
  if (!io::looks_like_csv(bytes)) return;
  const Mapping file(std::vector(bytes.begin(), bytes.end()));
  const auto table = attempt([&] { return CsvTable(file, options); });
  if (!table) return;
  for (const io::ArrayEntry& entry : list_csv(*table)) {
    const auto array = attempt([&] { return entry.read(); });
    if (array && array->kind == io::ItemType::Kind::kText) strings_of(*array);
  }
  const std::span<const Field> fields = row_layout().fields;
  for (const CsvTable::Column& column :
       std::span(table->columns()).first(std::min(fields.size(), table->columns().size()))) {
    check_rounding(*table, column, fields[column.position % fields.size()]);
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> files = {
      "a,b,c,d,e,f\n0.001953125,255.99999999999999999,2049,1.5e-3,nan,MUON\n-1,2,3,4,5,none\n",
      "\xef\xbb\xbfTitle\r\n\r\nx;;name\r\n1,5;;\"a \"\"b\"\"\r\nc\"\r\n-2,25e3;;'=\xc3\xa9\r\n",
      "# x y\n1 18446744073709551615\n-0   9007199254740993\n", "1\t2\n3\t+4.\n",
      "flag|t\rtrue|NA\rFALSE|\r"};
  for (std::string& file : files) file.insert(0, 1, '\0');
  return files;
}

}  // namespace narrowcast::fuzz
