#include "narrowcast/io/csv_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "narrowcast/io/csv_number.h"
#include "narrowcast/io/csv_sample.h"
#include "narrowcast/wire/codec/text.h"

namespace narrowcast::io {
namespace {

using Content = CsvTable::Content;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

size_t start_of(std::string_view text) {
  return text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
}

Content content_of(std::span<const CsvRow> data, size_t position) {
  size_t numbers = 0;
  size_t bools = 0;
  size_t others = 0;
  bool is_whole = true;
  for (const CsvRow& row : data) {
    if (position >= row.size() || looks_missing(row[position].raw)) continue;
    const std::string_view cell = row[position].raw;
    ++(looks_like_number(cell) ? numbers : parse_bool(cell) ? bools : others);
    is_whole = is_whole && cell.find_first_not_of("+-0123456789 ") == std::string_view::npos;
  }
  if (others > numbers + bools || (numbers + bools == 0 && !data.empty())) return Content::kText;
  if (bools > numbers) return Content::kBools;
  return is_whole ? Content::kWholeNumbers : Content::kNumbers;
}

}  // namespace

bool looks_like_csv(Bytes bytes) {
  const std::string_view text = text_of(bytes).substr(start_of(text_of(bytes)), size_t{1} << 16);
  const auto is_binary = [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\r' && c != '\n';
  };
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] != '{' && text[first] != '[' &&
         text.find_first_of(",;\t\r\n") != std::string_view::npos &&
         std::ranges::none_of(text, is_binary);
}

CsvTable::CsvTable(Mapping file, const CsvOptions& options) : file_(std::move(file)) {
  const std::string_view text = text_of(file_.bytes());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error("the file is UTF-16; save it as UTF-8");
  }
  start_ = start_of(text);
  const CsvSample sample = CsvSample::of(text, start_, options);
  if (options.header_row > 0U && (sample.rows.empty() || sample.numbers[0] != options.header_row)) {
    throw Error(
        fmt::format("row {} is empty, so it is not the header", options.header_row.value_or(0)));
  }
  if (std::ranges::all_of(sample.rows, is_comment) && !options.header_row) {
    throw Error("the file has no rows");
  }
  delimiter_ = sample.delimiter;

  CsvRow header;
  size_t first = 0;
  if (options.header_row == 0U) {
    first = std::ranges::find_if_not(sample.rows, is_comment) - sample.rows.begin();
  } else {
    const size_t index = options.header_row ? 0 : sample.find_header(options);
    header = names_in(sample.rows[index]);
    header_row_ = sample.numbers[index];
    first = index + 1;
    if (!std::ranges::all_of(std::span(sample.rows).first(index), is_comment)) {
      notes_.push_back(fmt::format(
          "row {} is taken for the header, and what is above it is skipped", header_row_));
    }
  }
  data_start_ = sample.starts[first];
  const auto data = std::span(sample.rows).subspan(first);
  name_columns(header, data);
  if (options.decimal_mark) {
    decimal_mark_ = *options.decimal_mark;
  } else {
    choose_decimal_mark(data);
  }
}

void CsvTable::name_columns(const CsvRow& header, std::span<const CsvRow> data) try {
  // A last column with no name and no values comes of a delimiter that ends each row.
  size_t width = used_width(header);
  for (const CsvRow& row : has_header() ? data : data.first(std::min<size_t>(data.size(), 1))) {
    width = std::max(width, std::min(used_width(row), has_header() ? header.size() : row.size()));
  }
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < width; ++i) {
    const bool is_named = has_header() && !header[i].raw.empty();
    const auto has_cell = [&](const CsvRow& row) { return i < row.size() && !row[i].raw.empty(); };
    if (has_header() && !is_named && std::ranges::none_of(data, has_cell)) {
      gaps_.push_back(i);
      continue;
    }
    const std::string name = is_named ? text(header[i]) : fmt::format("column_{}", i + 1);
    if (const auto [other, is_new] = positions.emplace(name, i); !is_new) {
      throw at_cell(fmt::format("column {} is called \"{:.60}\" too", other->second + 1, name),
                    header[i]);
    }
    columns_.push_back({name, i, content_of(data, i)});
  }
  if (columns_.empty()) throw Error("the file has no columns");
  std::erase_if(gaps_, [&](size_t gap) { return gap > columns_.back().position; });
} catch (const Error& error) {
  throw place(error);
}

void CsvTable::choose_decimal_mark(std::span<const CsvRow> data) {
  size_t commas = 0;
  size_t points = 0;
  bool is_proven[2] = {};  // that the point, or the comma, is a decimal mark
  for (const CsvRow& row : data) {
    for (const CsvCell& cell : row) {
      const size_t mark = cell.raw.find_last_of(",.");
      if (mark == std::string_view::npos || !looks_like_number(cell.raw)) continue;
      ++(cell.raw[mark] == ',' ? commas : points);
      is_proven[cell.raw[mark] == ',' ? 1 : 0] |= has_decimal_mark(cell.raw, cell.raw[mark]);
    }
  }
  // Where commas also part the cells, "1,5" in quotes is as likely to be a list.
  if (is_proven[1] && commas > points && delimiter_ != ',') decimal_mark_ = ',';
  // Semicolons come mostly from where 1.500 is a whole number.
  if (delimiter_ == ';' && points != 0 && commas == 0 && !is_proven[0]) {
    notes_.emplace_back(
        "points are read as decimal marks, though they could set thousands apart; --decimal point "
        "confirms it");
  }
}

bool CsvTable::next_row(CsvScanner& scanner, size_t end, CsvRow& row) const {
  do {
    if (scanner.position() >= end || !scanner.next(row)) return false;
  } while (row[0].raw.empty() && is_blank(row));
  const size_t width = columns_.back().position + 1;
  for (const CsvCell& cell : row) {
    if (cell.quotes != CsvCell::Quotes::kBroken) continue;
    throw at_cell("the cell begins with a quote and does not end with one", cell);
  }
  if (row.size() < width || (row.size() > width && used_width(row) > width)) {
    const char* hint =
        row.size() > width && delimiter_ == ','
            ? "; a comma within a cell needs quotes, and a decimal comma --decimal comma"
            : "";
    throw at_cell(
        fmt::format("the row has {} cell{}, and {} has {}{}", row.size(),
                    row.size() == 1 ? "" : "s",
                    has_header() ? fmt::format("the header in row {}", header_row_) : "the first",
                    width, hint),
        row[std::min(width, row.size() - 1)]);
  }
  for (const size_t gap : gaps_) {
    if (!row[gap].raw.empty()) throw at_cell("the column has no name", row[gap]);
  }
  return true;
}

void CsvTable::for_each_row(const std::function<void(const CsvRow&)>& visit) const try {
  constexpr size_t kEvictBytes = size_t{4} << 20;
  CsvScanner rows = scanner(data_start_);
  size_t evicted = data_start_;
  for (CsvRow row; next_row(rows, file_.bytes().size(), row);) {
    visit(row);
    if (rows.position() - evicted < kEvictBytes) continue;
    file_.evict(file_.bytes().subspan(evicted, rows.position() - evicted));
    evicted = rows.position();
  }
} catch (const Error& error) {
  throw place(error);
}

std::string CsvTable::text(const CsvCell& cell) const {
  if (detail::utf8_prefix(cell.raw) != cell.raw.size()) {
    throw at_cell("the text is not UTF-8; save the file as UTF-8", cell);
  }
  return cell.text();
}

size_t CsvTable::offset_of(const CsvCell& cell) const {
  return cell.raw.data() - text_of(file_.bytes()).data();
}

bool CsvTable::could_be_header(const CsvCell& cell) const {
  CsvScanner rows = scanner(data_start_);
  CsvRow row;
  return rows.next(row) && offset_of(cell) < rows.position() &&
         std::ranges::none_of(row, looks_like_number, &CsvCell::raw);
}

Error CsvTable::at_cell(std::string cause, const CsvCell& cell) const {
  return Error(std::move(cause)).at_byte(offset_of(cell));
}

Error CsvTable::place(const Error& error) const {
  const std::optional<uint64_t> byte = error.byte_offset();
  if (!byte || !error.file().empty()) return error;
  CsvScanner rows = scanner(start_);
  CsvRow row;
  uint64_t number = 1;
  while (rows.next(row) && offset_of(row.back()) < *byte) ++number;
  size_t position = 0;
  while (position < row.size() && offset_of(row[position]) < *byte) ++position;
  const auto column = std::ranges::find(columns_, position, &Column::position);
  const bool is_named = has_header() && column != columns_.end();
  return Error(fmt::format("row {}, column {}{}: {}", number, position + 1,
                           is_named ? fmt::format(" ({:.60})", column->name) : "", error.cause()));
}

Error CsvTable::place(const Error& error, const Column* column) const {
  const std::optional<uint64_t> index = error.index();
  if (!index) return error;
  const std::span<const Column> chosen = columns(column);
  CsvScanner rows = scanner(data_start_);
  CsvRow row;
  for (uint64_t i = 0; i <= *index / chosen.size(); ++i) {
    if (!next_row(rows, file_.bytes().size(), row)) return error;
  }
  return place(at_cell(error.cause(), row[chosen[*index % chosen.size()].position]));
}

}  // namespace narrowcast::io
