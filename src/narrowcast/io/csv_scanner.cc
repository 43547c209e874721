#include "narrowcast/io/csv_scanner.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "narrowcast/io/csv_writer.h"

namespace narrowcast::io {
namespace {

using Quotes = CsvCell::Quotes;

// The lowest bit that is set lies in the first byte of `word` that is `c`.
uint64_t match(uint64_t word, char c) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t differences = word ^ kOnes * static_cast<uint8_t>(c);
  return (differences - kOnes) & ~differences & kOnes << 7;
}

}  // namespace

std::string CsvCell::text() const {
  std::string text;
  for (size_t at = 0; at < raw.size(); ++at) {
    text += raw[at];
    if (raw[at] == '"' && quotes == Quotes::kClosed) ++at;
  }
  return text.find('\'') == std::string::npos ? text : without_formula_guards(text);
}

bool is_blank(const CsvRow& row) {
  if (!std::ranges::all_of(row, &std::string_view::empty, &CsvCell::raw)) return false;
  return row[0].quotes == Quotes::kNone || (row.size() > 1 && row[1].quotes != Quotes::kNone);
}

inline size_t CsvScanner::skip_spaces(size_t at) const {
  while (at < text_.size() && is_space(text_[at])) ++at;
  return at;
}

inline size_t CsvScanner::find_cell_end(size_t at) const {
  for (uint64_t word = 0; at + sizeof word <= text_.size(); at += sizeof word) {
    std::memcpy(&word, &text_[at], sizeof word);
    const uint64_t found = match(word, delimiter_) | match(word, '\n') | match(word, '\r');
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  const char ends[] = {delimiter_, '\n', '\r'};
  return std::min(text_.find_first_of(ends, at, sizeof ends), text_.size());
}

// A title may have stray quotes, so a cell that is broken is only marked, and ends as others do.
size_t CsvScanner::read_quoted(size_t at, CsvCell& cell) const {
  size_t close = text_.find('"', at + 1);
  while (close < text_.size() - 1 && text_[close + 1] == '"') close = text_.find('"', close + 2);
  if (close != std::string_view::npos) {
    const size_t end = skip_spaces(close + 1);
    if (find_cell_end(end) == end) {
      cell = {text_.substr(at + 1, close - at - 1), Quotes::kClosed};
      return end;
    }
  }
  const size_t end = find_cell_end(at);
  cell = {text_.substr(at, end - at), Quotes::kBroken};
  return end;
}

bool CsvScanner::next(CsvRow& row) {
  row.clear();
  const size_t size = text_.size();
  if (at_ >= size) return false;
  size_t end = 0;
  for (size_t at = at_;; at = end + 1) {
    at = skip_spaces(at);
    CsvCell& cell = row.emplace_back();
    if (at < size && text_[at] == '"') {
      end = read_quoted(at, cell);
    } else {
      end = find_cell_end(at);
      size_t last = end;
      while (last > at && is_space(text_[last - 1])) --last;
      cell.raw = {text_.data() + at, last - at};
    }
    if (end == size || text_[end] != delimiter_) break;
  }
  const bool is_crlf = end + 1 < size && text_[end] == '\r' && text_[end + 1] == '\n';
  at_ = std::min(end + (is_crlf ? 2 : 1), size);
  return true;
}

}  // namespace narrowcast::io
