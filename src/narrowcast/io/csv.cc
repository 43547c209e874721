#include "narrowcast/io/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <exception>
#include <mutex>

#include "narrowcast/io/csv_number.h"
#include "narrowcast/io/text_array.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/pack/threads.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/json/json.h"

namespace narrowcast::io {
namespace {

using Content = CsvTable::Content;

constexpr size_t kBlockBytes = size_t{512} << 10;
constexpr size_t kSpoolBytes = size_t{32} << 20;  // in memory, among all columns
constexpr size_t kMostScratchFiles = 256;
constexpr int kDoubleFractionBits = 52;
constexpr int kWidestThroughDouble = kDoubleFractionBits - 2;

template <class T>
bool parse_all(std::string_view text, T& value) {
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc() && end == text.end();
}

// What whole numbers have shown about the type that their column needs.
struct Evidence {
  bool has_negative = false;
  bool has_huge = false;  // past int64
  bool has_other = false;

  bool needs_float() const { return has_other || (has_negative && has_huge); }
};

// Reads the cells of one column in one block, each to eight bytes.
class CellReader {
 public:
  CellReader(const CsvTable& table, const Field* field, Content content)
      : table_(&table), field_(field), content_(content), has_point_(table.decimal_mark() == '.') {
    if (field == nullptr || field->format.is_scaled() || field->format.width > kWidestThroughDouble)
      return;
    rounds_ = true;
    if (field->format.is_linear()) half_steps_ = std::ldexp(1.0, field->format.fraction_bits + 1);
  }

  void add(const CsvCell& cell) {
    switch (content_) {
      case Content::kWholeNumbers: return values.push_back(whole(cell));
      case Content::kNumbers: return values.push_back(std::bit_cast<uint64_t>(real(cell)));
      case Content::kBools: return values.push_back(truth(cell));
      case Content::kText: return values.push_back(enumerator(cell));
    }
  }

  std::vector<uint64_t> values;
  Evidence evidence;

 private:
  std::string_view plain(const CsvCell& cell) {
    return plain_number(cell.raw, table_->decimal_mark(), room_);
  }

  uint64_t whole(const CsvCell& cell) {
    if (ShortNumber number; number.read(cell.raw, '.') && !number.has_mark) {
      evidence.has_other |= number.digits == 0 && number.is_negative;
      evidence.has_negative |= number.is_negative;
      return number.is_negative ? -number.digits : number.digits;
    }
    int64_t value = 0;
    const std::string_view text = plain(cell);
    if (parse_all(text, value)) {
      evidence.has_negative |= value < 0;
      evidence.has_other |= value == 0 && text[0] == '-';
      return value;
    }
    uint64_t huge = 0;
    if (parse_all(text, huge)) {
      evidence.has_huge = true;
    } else {
      real(cell);
      evidence.has_other = true;
    }
    return huge;
  }

  double real(const CsvCell& cell) {
    ShortNumber number;
    if (!number.read(cell.raw, table_->decimal_mark())) return any_real(cell);
    const double value = number.value();
    return rounds_ && may_be_tie(value) ? off_the_tie(plain(cell), value) : value;
  }

  double any_real(const CsvCell& cell) {
    double value = 0;
    std::string_view text = cell.raw;
    if (!has_point_ || !parse_all(text, value)) {
      text = plain(cell);
      if (!parse_all(text, value)) throw refusal(cell, text);
    }
    if (field_ == nullptr && std::abs(value) >= 0x1p53) require_exact(cell, text, value);
    return rounds_ && may_be_tie(value) ? off_the_tie(text, value) : value;
  }

  bool may_be_tie(double value) const {
    if (half_steps_ == 0) {
      return (std::bit_cast<uint64_t>(value) &
              low_mask(kDoubleFractionBits - field_->format.width)) == 0;
    }
    const double count = value * half_steps_;
    if (!(std::abs(count) < 0x1p53)) return false;
    const auto whole = static_cast<int64_t>(count);
    // Where a type rounds down, the first step past its range is a boundary too.
    return static_cast<double>(whole) == count &&
           (whole % 2 != 0 || std::abs(whole) >> field_->format.width != 0);
  }

  // The digits may lie to one side of a tie that their nearest double is on. So does its neighbour.
  double off_the_tie(std::string_view text, double value) const {
    if (value == 0 || !std::isfinite(value)) return value;
    const Exact number =
        parse_decimal(text, field_->format, field_->overflow).value_or(exact(value));
    const Steps steps =
        round_to_steps(number, std::ilogb(value) - kDoubleFractionBits, AP_TRN_ZERO);
    if (!steps.inexact) return value;
    const double below =
        std::ldexp(static_cast<double>(steps.count), std::ilogb(value) - kDoubleFractionBits);
    return std::nextafter(value, below < std::abs(value) ? 0 : 2 * value);
  }

  void require_exact(const CsvCell& cell, std::string_view text, double value) const {
    if (text.find_first_not_of("-0123456789") != std::string_view::npos) return;
    uint64_t magnitude = 0;
    if (!parse_all(text.substr(value < 0 ? 1 : 0), magnitude) ||
        bit_length(magnitude) - std::countr_zero(magnitude) <= kDoubleFractionBits + 1) {
      return;
    }
    throw table_->at_cell(
        fmt::format("{} is no float64, which other cells of the column need", text), cell);
  }

  uint64_t truth(const CsvCell& cell) const {
    if (const std::optional<bool> value = parse_bool(cell.raw)) return *value ? 1 : 0;
    throw unexpected(cell, "true or false");
  }

  uint64_t enumerator(const CsvCell& cell) const {
    const EnumLayout& type = *field_->enumeration;
    if (const EnumValue* named = type.find(cell.raw)) return named->number;
    if (int32_t number = 0; parse_all(cell.raw, number)) {
      if (!type.is_closed || type.find(number) != nullptr) return number;
    }
    const auto is_alike = [name = folded(cell.raw)](const EnumValue& value) {
      return folded(value.name) == name;
    };
    if (std::ranges::count_if(type.values, is_alike) == 1)
      return std::ranges::find_if(type.values, is_alike)->number;
    throw unexpected(cell, fmt::format("a value of {}", type.name));
  }

  Error unexpected(const CsvCell& cell, std::string_view wanted, std::string_view hint = {}) const {
    const std::string found =
        cell.raw.empty() ? "an empty cell" : json_string(cell.raw.substr(0, 60));
    return table_->at_cell(fmt::format("expected {}, not {}{}", wanted, found, hint), cell);
  }

  Error refusal(const CsvCell& cell, std::string_view text) const {
    if (!looks_like_number(cell.raw)) {
      const bool may_be_name = !looks_missing(cell.raw) && table_->could_be_header(cell);
      return unexpected(
          cell, "a number",
          may_be_name ? "; if this row is the header, give its number with --header" : "");
    }
    if (text.find(',') == std::string_view::npos && std::ranges::count(text, '.') < 2) {
      return unexpected(cell, "a number within float64's range");
    }
    return unexpected(
        cell, has_point_ ? "a number with a decimal point" : "a number with a decimal comma",
        has_point_
            ? "; give --decimal comma if that is one, or save the file without thousands separators"
            : "; give all numbers one decimal mark, and no thousands separators");
  }

  const CsvTable* table_;
  const Field* field_;
  Content content_;  // kText is an enum
  bool has_point_;
  bool rounds_ = false;
  double half_steps_ = 0;  // in 1, if the type is linear
  std::string room_;
};

struct Target {
  CsvRequest request;
  Content content;
  Spool spool;
  Evidence evidence;
};

// The rows that begin from `start` on and before `limit`.
struct Block {
  size_t start = 0;
  size_t limit = 0;
  size_t end = 0;
  uint64_t rows = 0;
  std::vector<CellReader> readers;
  std::exception_ptr failure;

  void read(const CsvTable& table, std::span<Target* const> targets) try {
    failure = nullptr;
    for (CellReader& reader : readers) {
      reader.values.clear();
      reader.evidence = {};
    }
    CsvScanner scanner = table.scanner(start);
    rows = 0;
    for (CsvRow row; table.next_row(scanner, limit, row); ++rows) {
      for (size_t i = 0; i < targets.size(); ++i) {
        for (const CsvTable::Column& column : table.columns(targets[i]->request.column)) {
          readers[i].add(row[column.position]);
        }
      }
    }
    end = scanner.position();
  } catch (const Error&) {
    failure = std::current_exception();
  }
};

void append(const CellReader& reader, Target& target) {
  target.evidence.has_negative |= reader.evidence.has_negative;
  target.evidence.has_huge |= reader.evidence.has_huge;
  target.evidence.has_other |= reader.evidence.has_other;
  if (target.content != Content::kBools)
    return target.spool.append(std::as_bytes(std::span(reader.values)));
  const std::vector<uint8_t> truths(reader.values.begin(), reader.values.end());
  target.spool.append(std::as_bytes(std::span(truths)));
}

// Threads start at line breaks. One that lay within quotes shows when the block before ends
// elsewhere, and that block is read again. Returns the number of rows.
uint64_t read_pass(const CsvTable& table, std::span<Target* const> targets, int threads,
                   const ReadProgress& progress) try {
  const std::string_view text = text_of(table.file().bytes());
  const size_t workers = threads != 0 ? threads : available_threads();
  std::vector<Block> blocks(std::min(2 * workers, text.size() / kBlockBytes + 1));
  for (Block& block : blocks) {
    for (const Target* target : targets)
      block.readers.emplace_back(table, target->request.field, target->content);
  }
  uint64_t rows = 0;
  for (size_t at = table.data_start(); at < text.size();) {
    const size_t first = at;
    size_t count = 0;
    for (size_t start = at; count < blocks.size() && start < text.size();
         start = blocks[count++].limit) {
      const size_t line_end = text.find_first_of("\r\n", start + kBlockBytes);
      blocks[count].start = start;
      blocks[count].limit = line_end == std::string_view::npos
                                ? text.size()
                                : line_end + (text.substr(line_end).starts_with("\r\n") ? 2 : 1);
    }
    parallel_for(count, threads, [&](size_t i) { blocks[i].read(table, targets); });
    for (Block& block : std::span(blocks).first(count)) {
      if (std::exchange(block.start, at) != at) block.read(table, targets);
      if (block.failure) std::rethrow_exception(block.failure);
      at = block.end;
      rows += block.rows;
    }
    parallel_for(targets.size(), count > 1 ? threads : 1, [&](size_t i) {
      for (const Block& block : std::span(blocks).first(count))
        append(block.readers[i], *targets[i]);
    });
    table.file().evict(table.file().bytes().subspan(first, at - first));
    progress(at - first);
  }
  return rows;
} catch (const Error& error) {
  throw table.place(error);
}

Content content_for(const CsvTable& table, const CsvRequest& request) {
  if (request.field != nullptr && request.field->enumeration != nullptr) return Content::kText;
  if (request.column != nullptr) {
    return request.column->content == Content::kText ? Content::kNumbers : request.column->content;
  }
  const Content first = table.columns()[0].content;
  const auto is_alike = [&](const CsvTable::Column& column) { return column.content == first; };
  return first != Content::kText && std::ranges::all_of(table.columns(), is_alike)
             ? first
             : Content::kNumbers;
}

ItemType type_of(const Target& target) {
  if (target.content == Content::kBools) return {DType::kUint8, ItemType::Kind::kBool};
  if (target.content == Content::kNumbers) return {DType::kFloat64};
  return {target.evidence.has_huge ? DType::kUint64 : DType::kInt64};
}

// The numeric columns of a file, read together when the first is asked for.
class LazyColumns {
 public:
  LazyColumns(CsvTable source, int threads) : table(std::move(source)), threads(threads) {}

  Array read(const CsvTable::Column& column, const ReadProgress& progress) {
    if (column.content == Content::kText) {
      return text_array([&](const auto& visit) {
        table.for_each_row([&](const CsvRow& row) { visit(table.text(row[column.position])); });
      });
    }
    std::call_once(is_read_, [&] { read_all(progress); });
    const auto found = std::ranges::lower_bound(requests_, &column, {}, &CsvRequest::column);
    if (arrays_.empty()) return read_numbers(table, {found, 1}, threads)[0];
    return arrays_[found - requests_.begin()];
  }

  const CsvTable table;
  const int threads;

 private:
  void read_all(const ReadProgress& progress) try {
    for (const CsvTable::Column& column : table.columns()) {
      if (column.content != Content::kText) requests_.push_back({&column});
    }
    arrays_ = read_numbers(table, requests_, threads, progress);
  } catch (const Error&) {
    arrays_.clear();  // a bad cell is a fault of its own column alone, so each is read by itself
  }

  std::once_flag is_read_;
  std::vector<CsvRequest> requests_;
  std::vector<Array> arrays_;
};

}  // namespace

std::vector<Array> read_numbers(const CsvTable& table, std::span<const CsvRequest> requests,
                                int threads, const ReadProgress& progress) {
  if (requests.empty()) return {};
  const size_t most_memory =
      requests.size() > kMostScratchFiles ? SIZE_MAX : kSpoolBytes / requests.size();
  std::vector<Target> targets;
  targets.reserve(requests.size());
  std::vector<Target*> pending;
  for (const CsvRequest& request : requests) {
    targets.push_back({request, content_for(table, request), Spool(most_memory)});
    pending.push_back(&targets.back());
  }
  const uint64_t rows = read_pass(table, pending, threads, progress);
  std::erase_if(pending, [](const Target* target) { return !target->evidence.needs_float(); });
  for (Target* target : pending) *target = {target->request, Content::kNumbers, Spool(most_memory)};
  if (!pending.empty()) read_pass(table, pending, threads, [](uint64_t) {});

  std::vector<Array> arrays;
  for (Target& target : targets) {
    const Mapping storage = std::move(target.spool).finish();
    const ItemType type = type_of(target);
    const Shape shape =
        target.request.column != nullptr ? Shape(rows) : Shape{rows, table.columns().size()};
    arrays.push_back({{storage.bytes().data(), type.dtype, shape}, type.kind, storage});
  }
  return arrays;
}

bool needs_digits(const Field& field) {
  const Format& format = field.format;
  if (format.is_scaled() || format == kFloat64) return false;
  return format.width > kWidestThroughDouble ||
         (format.is_linear() && mode_in_effect(format, field.overflow) == AP_WRAP &&
          field.overflow != Overflow::kError);
}

std::vector<ArrayEntry> list_csv(CsvTable source, int threads) {
  const auto columns = std::make_shared<LazyColumns>(std::move(source), threads);
  const CsvTable& table = columns->table;
  const Mapping& file = table.file();
  if (!table.has_header()) {
    return {{"", file.bytes().size(), [columns](const ReadProgress& progress) {
               const CsvRequest all;
               return read_numbers(columns->table, {&all, 1}, columns->threads, progress)[0];
             }}};
  }
  std::vector<ArrayEntry> entries;
  for (const CsvTable::Column& column : table.columns()) {
    entries.push_back({column.name, file.bytes().size() / table.columns().size(),
                       [columns, &column](const ReadProgress& progress) {
                         return columns->read(column, progress);
                       }});
  }
  return entries;
}

}  // namespace narrowcast::io
