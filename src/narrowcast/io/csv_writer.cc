#include "narrowcast/io/csv_writer.h"

#include <algorithm>

#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/wire/codec/text.h"

namespace narrowcast::io {
namespace {

// Apostrophes that were there already are passed over, so that one more can always be taken off.
bool starts_formula(std::string_view text) {
  constexpr std::string_view kSigns[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of("'\" "), text.size()));
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
}

// A spreadsheet that expects another delimiter does not see our quotes, and starts a cell at each
// of these parts.
template <class Visit>
void for_each_part(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of(";\t\r\n"), text.size() - 1) + 1;
    visit(text.substr(0, length));
    text.remove_prefix(length);
  }
}

// Also where a reader would otherwise trim it, or take it for a comment, a gap or a byte-order
// mark.
bool needs_quotes(std::string_view text, bool is_first) {
  if (text.empty()) return is_first;
  return text.find_first_of(",;\"\t\r\n") != std::string_view::npos || text.ends_with(' ') ||
         text.find_first_of(" #/\xef") == 0;
}

}  // namespace

std::string without_formula_guards(std::string_view text) {
  std::string plain;
  for_each_part(text, [&](std::string_view part) {
    plain += part.substr(part.starts_with('\'') && starts_formula(part) ? 1 : 0);
  });
  return plain;
}

void CsvWriter::begin_cell() {
  if (!row_.empty()) row_ += ',';
}

void CsvWriter::add_text(std::string_view text) {
  const auto is_plain = [](char c) { return (c >= 'A' && c <= 'z') || (c >= '0' && c <= '9'); };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    begin_cell();
    row_ += text;
    return;
  }
  if (detail::utf8_prefix(text) != text.size()) throw Error("the text is not UTF-8");
  const bool is_quoted = needs_quotes(text, row_.empty());
  begin_cell();
  if (is_quoted) row_ += '"';
  for_each_part(text, [&](std::string_view part) {
    if (starts_formula(part)) row_ += '\'';
    for (const char c : part) row_.append(c == '"' ? 2 : 1, c);
  });
  if (is_quoted) row_ += '"';
}

void CsvWriter::add_number(const Exact& value, const Format& format) {
  begin_cell();
  if (value.is_nan()) {
    row_ += "nan";
  } else if (value.is_infinite()) {
    row_ += value.negative ? "-inf" : "inf";
  } else {
    row_ += to_decimal(value, format);
  }
}

void CsvWriter::add_bool(bool value) {
  begin_cell();
  row_ += value ? "true" : "false";
}

void CsvWriter::end_row() {
  row_ += '\n';
  file_.write(bytes_of(row_));
  row_.clear();
}

}  // namespace narrowcast::io
