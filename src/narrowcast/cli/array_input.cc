#include "narrowcast/cli/array_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "narrowcast/cli/options.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/io/stored_array.h"
#include "narrowcast/io/structured.h"
#include "narrowcast/wire/codec/text.h"

namespace narrowcast::cli {
namespace {

// "344,403" or "344x403"
std::vector<int64_t> parse_extents(std::string_view text) {
  std::vector<int64_t> extents;
  for (const char *at = text.data(), *end = at + text.size();; ++at) {
    const auto parsed = std::from_chars(at, end, extents.emplace_back());
    at = parsed.ptr;
    if (parsed.ec != std::errc() || extents.back() < -1 || std::ranges::count(extents, -1) > 1)
      break;
    if (at == end) return extents;
    if (*at != ',' && *at != 'x') break;
  }
  throw UsageError(fmt::format("--shape is written as 344,403 or -1,403, not {}", text));
}

UsageError says_own_type(const std::string& path) {
  return UsageError("--dtype is for raw input, and " + path + " says its own type");
}

io::Array open_with_progress(const io::ArrayEntry& entry) {
  Progress progress("reading", entry.size_bytes);
  return entry.open([&](uint64_t bytes) { progress.advance(bytes); });
}

}  // namespace

void CsvArguments::declare(std::vector<Argument>& arguments) {
  arguments.insert(
      arguments.end(),
      {{"--header", &header_row, "CSV: the row that has the columns' names, or 0 for none", "ROW"},
       {"--delimiter", &delimiter, "CSV: the character between cells, or tab or space", "C"},
       {.names = "--decimal",
        .target = &decimal,
        .help = "CSV: the decimal mark",
        .choices = {"point", "comma"}}});
}

io::CsvOptions CsvArguments::value() const {
  io::CsvOptions options{.header_row = header_row};
  if (!decimal.empty()) options.decimal_mark = decimal == "comma" ? ',' : '.';
  if (delimiter.empty()) return options;
  const std::string text = delimiter == "tab" || delimiter == "\\t" ? "\t"
                           : delimiter == "space"                   ? " "
                                                                    : delimiter;
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    throw UsageError("--delimiter takes one character that is no quote, or tab or space");
  }
  options.delimiter = text[0];
  return options;
}

void ArrayInput::declare(std::vector<Argument>& arguments) {
  arguments.insert(
      arguments.end(),
      {{"--dtype", &dtype, "The type of raw, little-endian input, or of a .npy file of ml_dtypes",
        "DTYPE"},
       {"--shape", &shape, "The shape of raw input, such as 344,403; one axis may be -1",
        "SHAPE"}});
  csv.declare(arguments);
}

std::optional<io::RawLayout> ArrayInput::raw_layout() const {
  if (dtype.empty()) {
    if (!shape.empty()) throw UsageError("--shape is for raw input, which needs --dtype");
    return std::nullopt;
  }
  io::RawLayout layout{from_argument([&] { return io::parse_item_type(dtype); })};
  if (!shape.empty()) layout.extents = parse_extents(shape);
  return layout;
}

std::string ArrayInput::stem() const {
  if (path == "-" || path.starts_with("/dev/")) return "values";
  const std::string name = path.substr(path.rfind('/') + 1);
  const std::string stem = name.substr(0, name.rfind('.'));
  return stem.empty() || detail::utf8_prefix(stem) != stem.size() ? "values" : stem;
}

bool ArrayInput::names_csv() const {
  const std::string extension = extension_of(path);
  return extension == "csv" || extension == "tsv" || csv.is_given();
}

std::optional<std::vector<io::ArrayEntry>> ArrayInput::list(const Mapping& file) const {
  const std::optional<io::RawLayout> raw = raw_layout();
  const bool is_array_file = io::is_array_file(file.bytes());
  const std::string extension = extension_of(path);
  if (csv.is_given() && (raw || is_array_file)) {
    throw UsageError("--header, --delimiter and --decimal are for CSV");
  }
  if (raw && (!is_array_file || extension == "raw")) return std::vector{io::raw_array(file, *raw)};
  if (raw && (raw->extents || !raw->type.is_beyond_numpy() || io::is_safetensors(file.bytes()))) {
    throw says_own_type(path);
  }
  if (!is_array_file && !extension.starts_with("np") && extension != "safetensors") return {};
  io::ReadOptions options{.threads = threads};
  if (raw) options.opaque_type = raw->type;
  return io::list_arrays(file, options);
}

void ArrayInput::read(const io::ArrayEntry& entry, bool is_alone, const Visit& visit) const {
  io::Array array = open_with_progress(entry);
  if (!dtype.empty() && !array.widened_from && is_alone && to_string(array.type()) != dtype) {
    throw says_own_type(path);
  }
  if (array.fields.empty() && array.kind == io::ItemType::Kind::kStructured) {
    throw Error("the structured array has no fields").in_field(entry.name);
  }
  if (array.fields.empty()) return visit(entry.name, array);
  array = in_order(array, threads);
  for (const io::ItemField& field : array.fields) {
    visit(entry.name + "." + field.name, io::field_of(array, field));
  }
}

bool covers(const std::string& field, std::string_view name, bool has_schema) {
  return name == field || (has_schema && name.starts_with(field + "."));
}

std::optional<std::string> given_name(const std::vector<std::string>& fields) {
  if (fields.size() > 1) throw UsageError("the input is one array, so it takes one --field");
  return fields.empty() ? std::nullopt : std::optional(fields[0]);
}

std::vector<io::ArrayEntry> choose_arrays(std::vector<io::ArrayEntry> entries,
                                          const std::vector<std::string>& fields, bool has_schema) {
  for (const std::string& field : fields) {
    const auto is_named = [&](const io::ArrayEntry& entry) {
      return covers(field, entry.name, has_schema);
    };
    if (std::ranges::none_of(entries, is_named)) io::find_array(entries, field);  // which throws
  }
  std::erase_if(entries, [&](const io::ArrayEntry& entry) {
    return !fields.empty() && std::ranges::none_of(fields, [&](const std::string& field) {
      return covers(field, entry.name, has_schema);
    });
  });
  return entries;
}

io::Array in_order(const io::Array& array, int threads) {
  if (!array.unordered) return array;
  Progress progress("reading", array.values.count() * size_of(array.values.dtype));
  return io::in_order(array, threads, [&](uint64_t bytes) { progress.advance(bytes); });
}

}  // namespace narrowcast::cli
