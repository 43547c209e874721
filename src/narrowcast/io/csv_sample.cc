#include "narrowcast/io/csv_sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "narrowcast/io/csv_number.h"

namespace narrowcast::io {
namespace {

constexpr size_t kMostRows = 1000;
constexpr size_t kLeastRows = 32;  // however long they are
constexpr size_t kMostBytes = size_t{256} << 10;

CsvSample sample_with(char delimiter, std::string_view text, size_t start, uint64_t first_row) {
  CsvSample sample{delimiter};
  CsvScanner scanner(text, delimiter, start);
  CsvRow row;
  for (uint64_t number = 1; scanner.next(row); ++number, start = scanner.position()) {
    if (number < first_row || is_blank(row)) continue;
    if (sample.rows.size() == kMostRows ||
        (sample.rows.size() >= kLeastRows && start - sample.starts[0] > kMostBytes)) {
      break;
    }
    sample.rows.push_back(row);
    sample.numbers.push_back(number);
    sample.starts.push_back(start);
  }
  sample.starts.push_back(start);

  // Titles come first, so the later half decides.
  std::map<size_t, std::pair<size_t, size_t>> counts;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    auto& [late, all] = counts[sample.rows[i].size()];
    late += i >= sample.rows.size() / 2 ? 1 : 0;
    ++all;
  }
  std::pair<size_t, size_t> most;
  for (const auto& [width, count] : counts) {
    if (count < most) continue;
    most = count;
    sample.width = width;
  }
  sample.typical_rows = most.second;
  return sample;
}

bool is_value(const CsvCell& cell) {
  // "inf" may well be a name.
  return parse_bool(cell.raw) || (cell.raw.find_first_of("0123456789") != std::string_view::npos &&
                                  looks_like_number(cell.raw));
}

bool has_values(const CsvRow& row) { return std::ranges::any_of(row, is_value); }

bool has_only_expected_names(const CsvRow& row, const CsvOptions& options) {
  return used_width(row) != 0 && std::ranges::all_of(names_in(row), [&](const CsvCell& cell) {
           return cell.raw.empty() || options.is_expected_name(cell.text());
         });
}

}  // namespace

CsvSample CsvSample::of(std::string_view text, size_t start, const CsvOptions& options) {
  const uint64_t first_row = options.header_row.value_or(0);
  if (options.delimiter) return sample_with(*options.delimiter, text, start, first_row);
  CsvSample best = sample_with(options.decimal_mark == ',' ? ';' : ',', text, start, first_row);
  // Commas are common within cells, so they lose a draw.
  for (const char delimiter : {',', ';', '\t'}) {
    if (delimiter == best.delimiter) continue;
    CsvSample other = sample_with(delimiter, text, start, first_row);
    if (other.width <= 1) continue;
    const bool is_better =
        delimiter == ',' ? best.width == 1 && other.rows[0].size() > 1 && !has_values(other.rows[0])
                         : best.width == 1 || other.typical_rows >= best.typical_rows;
    if (is_better) best = std::move(other);
  }
  return best;
}

size_t CsvSample::find_header(const CsvOptions& options) const {
  size_t used = 0;
  for (const CsvRow& row : rows) {
    if (row.size() == width && !is_comment(row)) used = std::max(used, used_width(row));
  }
  const auto is_full = [&](const CsvRow& row) {
    return used_width(row) >= used && used_width(row) <= width;
  };
  // pandas leaves the first column without a name.
  const auto names_all = [&](const CsvRow& row) {
    return is_full(row) && !is_comment(row) && !has_values(row) &&
           (used < 2 || std::ranges::none_of(std::span(row).subspan(1, used - 1),
                                             &std::string_view::empty, &CsvCell::raw));
  };
  const size_t data = std::ranges::find_if(rows,
                                           [&](const CsvRow& row) {
                                             return row.size() == width &&
                                                    2 * used_width(row) > used &&
                                                    !is_comment(row) && has_values(row) &&
                                                    (is_full(row) || is_value(row[0]));
                                           }) -
                      rows.begin();

  for (size_t i = 0; options.is_expected_name && i < data; ++i) {
    if (is_full(rows[i]) && has_only_expected_names(rows[i], options)) return i;
  }
  for (size_t i = 0; i < data; ++i) {
    const bool is_set_apart =
        i + 1 < data && data < rows.size() && numbers[i + 1] > numbers[i] + 1 &&
        names_all(rows[i + 1]) &&
        std::ranges::none_of(std::span(rows[i + 1]).first(used), looks_missing, &CsvCell::raw);
    if (names_all(rows[i]) && !is_set_apart) return i;
  }
  // Nothing names every column. The nearest row is the likeliest to have been meant to.
  for (size_t i = data; i-- > 0;) {
    if (!has_values(rows[i]) && (!is_comment(rows[i]) || is_full(rows[i]))) return i;
  }
  throw Error(fmt::format(
      "row {}: expected the columns' names before any numbers; give --header {} "
      "if these are the names, or --header 0 if there are none",
      numbers[std::min(data, rows.size() - 1)], numbers[std::min(data, rows.size() - 1)]));
}

bool is_comment(const CsvRow& row) {
  return row[0].quotes == CsvCell::Quotes::kNone &&
         (row[0].raw.starts_with('#') || row[0].raw.starts_with("//"));
}

size_t used_width(const CsvRow& row) {
  size_t width = row.size();
  while (width > 0 && row[width - 1].raw.empty()) --width;
  return width;
}

CsvRow names_in(CsvRow row) {
  const size_t start = row[0].raw.find_first_not_of("#/ ");
  if (is_comment(row) && start != std::string_view::npos) row[0].raw.remove_prefix(start);
  return row;
}

}  // namespace narrowcast::io
