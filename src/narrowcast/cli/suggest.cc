// ncast suggest: the narrowest types for a user's arrays, as a schema.
#include <fmt/format.h>

#include <filesystem>

#include <algorithm>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/cli/options.h"
#include "narrowcast/cli/report.h"
#include "narrowcast/io/csv.h"
#include "narrowcast/io/text_array.h"
#include "narrowcast/number/text.h"
#include "narrowcast/suggest/proposal.h"
#include "narrowcast/wire/codec/text.h"

namespace narrowcast::cli {
namespace {

using Kind = io::ItemType::Kind;

ProposedField text_field(const std::string& name, const io::Array& array) {
  uint64_t bytes = 0;
  bool is_utf8 = true;
  for (const std::string& text : io::strings_of(array)) {
    bytes += text.size();
    is_utf8 &= detail::utf8_prefix(text) == text.size();
  }
  const std::span<const uint64_t> extents = array.values.shape.extents();
  return propose_text(name, Shape(extents.first(extents.size() - 1)), bytes, is_utf8);
}

Json json_of(const ProposedField& field) {
  const auto& [format, encoding, sizes, errors, trade_offs] = field.suggestion;
  const bool has_scales = format.is_scaled() && !format.is_mx();
  const char* scale = format.scale == Scale::kArray ? "array"
                      : format.scale == Scale::kRow ? "row"
                                                    : "block";
  return Json::object({{"name", field.name},
                       {"dtype", field.source_type},
                       {"shape", Json(field.shape)},
                       {"type", field.type_name()},
                       {"scale", has_scales ? Json(scale) : Json()},
                       {"block", has_scales && format.block != 0 ? Json(format.block) : Json()},
                       {"offset", format.has_offset},
                       {"encoding", encoding == Encoding::kDense ? "dense" : "varint"},
                       {"bytes", field.size_bytes()},
                       {"scale_bytes", sizes.scales + sizes.offsets},
                       {"bits_per_value", field.bits_per_value()},
                       {"exact", errors.is_exact},
                       {"max_error", errors.max_error},
                       {"max_relative_error", errors.max_relative_error},
                       {"snr_db", errors.snr_db}});
}

void print_json(const Proposal& proposal, const std::string& schema, std::FILE* out) {
  std::vector<Json> fields;
  for (const ProposedField& field : proposal.fields) fields.push_back(json_of(field));
  print(Json::object({{"input_bytes", proposal.source_bytes()},
                      {"bytes", proposal.size_bytes()},
                      {"fields", Json::array(fields)},
                      {"schema", schema}}),
        out);
}

void print_text(const Proposal& proposal, std::FILE* out) {
  const bool is_relative = proposal.bound.max_relative_error.has_value();
  std::vector<Row> rows = {{"field", "type", "values", "bits/value",
                            is_relative ? "largest relative error" : "largest error",
                            "signal to noise"}};
  for (const ProposedField& field : proposal.fields) {
    const Errors& errors = field.suggestion.errors;
    rows.push_back(
        {field.name, field.describe_type(), to_string(field.shape),
         fmt::format("{:.2f}", field.bits_per_value()),
         fmt::format("{:.3g}", is_relative ? errors.max_relative_error : errors.max_error),
         errors.max_error == 0 ? "exact" : fmt::format("{:.1f} dB", errors.snr_db)});
  }
  print_table(rows, "llrrrr", out);
  fmt::print(out, "{}, from {}: {}\n", byte_size(proposal.size_bytes()),
             byte_size(proposal.source_bytes()), describe(proposal.bound));
}

class SuggestCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    Bound& bound = proposal_.bound;
    std::vector<Argument> arguments = {
        {.names = "INPUT",
         .target = &input_.path,
         .help = "A .npy, .npz, .safetensors, CSV or raw file, or - for standard input",
         .required = true},
        {"--max-error", &bound.max_error, "No value may move by more than this (default: lossless)",
         "E"},
        {"--max-relative-error", &bound.max_relative_error,
         "No value may move by more than this times its own size", "R"},
        {"--min-snr", &bound.min_snr_db, "The least signal to noise of each array", "DB"},
        {"--exact", &exact_, "Keep this array lossless whatever the bound (repeatable)", "NAME"},
        {"--field", &fields_, "Only this array (repeatable), or a name for one that has none",
         "NAME"},
        {"-o,--output", &schema_path_, "Write the schema here, not to standard output", "FILE"},
        {"--message", &message_, "The name of the schema's message (default: Data)", "NAME"},
        {"--report", &page_path_, "Write an HTML page of sizes, and of bits against error", "FILE"},
        threads_argument(input_.threads),
        json_argument(json_)};
    input_.declare(arguments);
    return arguments;
  }

  void run() override {
    from_argument([&] {
      validate(proposal_.bound);
      schema_text({}, message_);
    });
    if (schema_path_.empty() && !json_) schema_path_ = std::string("-");
    options_.threads = input_.threads;
    options_.with_trade_offs = !page_path_.empty();
    const int piped = is_piped(schema_path_) + is_piped(page_path_);
    if (piped > 1)
      throw UsageError("the page and the schema cannot share standard output; give -o");
    if (!page_path_.empty() && !schema_path_.empty() && piped == 0 &&
        std::filesystem::weakly_canonical(std::filesystem::absolute(page_path_)) ==
            std::filesystem::weakly_canonical(std::filesystem::absolute(schema_path_))) {
      throw UsageError("-o and --report name the same file");
    }
    // Before the search, so that a bad path costs no wait.
    std::optional<OutputFile> schema_file = open(schema_path_), page_file = open(page_path_);

    const std::string schema = reading(input_.path, [&] {
      add_fields();
      return schema_text(proposal_, message_);
    });
    const std::string title = input_.path.substr(input_.path.rfind('/') + 1);
    if (page_file) prepare(*page_file, report_page(proposal_, title));
    if (schema_file) prepare(*schema_file, schema);
    if (page_file) page_file->commit();
    if (schema_file) schema_file->commit();
    std::FILE* out = piped != 0 ? stderr : stdout;
    json_ ? print_json(proposal_, schema, out) : print_text(proposal_, out);
    for (const std::string& name : proposal_.changed_integers()) {
      warn(fmt::format("{}: these integers change; if they are ids or indices, use --exact", name));
    }
  }

 private:
  static bool is_piped(const std::string& path) {
    return !path.empty() && is_standard_output(path);
  }

  static std::optional<OutputFile> open(const std::string& path) {
    if (path.empty()) return std::nullopt;
    return std::make_optional<OutputFile>(path);
  }

  static void prepare(OutputFile& file, std::string_view text) {
    file.write(bytes_of(text));
    file.prepare();
  }

  std::vector<io::ArrayEntry> all_entries(const Mapping& file) {
    if (const auto entries = input_.list(file)) return *entries;
    options_.is_from_text = input_.names_csv() || io::looks_like_csv(file.bytes());
    if (options_.is_from_text) {
      io::CsvTable table(file, input_.csv.value());
      for (const std::string& note : table.notes()) warn(note);
      return io::list_csv(std::move(table), input_.threads);
    }
    throw Error(
        "this is not .npy, .npz, .safetensors or CSV; for raw values, give their type with "
        "--dtype");
  }

  std::vector<io::ArrayEntry> chosen_entries(const Mapping& file) {
    std::vector<io::ArrayEntry> entries = all_entries(file);
    if (entries.size() == 1 && entries[0].name.empty()) {
      entries[0].name = given_name(fields_).value_or(input_.stem());
    }
    return choose_arrays(std::move(entries), fields_, /*has_schema=*/false);
  }

  void add_fields() {
    const Mapping file = Mapping::open(input_.path);
    const bool may_grow = !io::is_array_file(file.bytes());
    const std::vector<io::ArrayEntry> entries = chosen_entries(file);
    uint64_t bytes = 0;
    for (const io::ArrayEntry& entry : entries) bytes += entry.size_bytes;
    Progress progress("searching", bytes);
    for (const io::ArrayEntry& entry : entries) {
      input_.read(entry, entries.size() == 1, [&](const std::string& name, const io::Array& array) {
        proposal_.fields.push_back(field_for(name, cli::in_order(array, input_.threads)));
      });
      progress.advance(entry.size_bytes);
    }
    file.check_is_unchanged(may_grow);
    for (const std::string& name : exact_) {
      if (std::ranges::count(proposal_.fields, name, &ProposedField::name) != 0) continue;
      throw Error(fmt::format("no array is called \"{}\", which --exact names", name));
    }
  }

  ProposedField field_for(const std::string& name, const io::Array& array) const {
    if (array.kind == Kind::kText) return text_field(name, array);
    const bool is_exact = array.kind == Kind::kBool || std::ranges::count(exact_, name) != 0;
    ProposedField field = propose_numbers(name, to_string(array.type()), array.values,
                                          is_exact ? Bound() : proposal_.bound, options_);
    if (array.widened_from) {
      field.source_type = to_string(*array.widened_from);
      field.source_bytes = array.values.count();
    }
    return field;
  }

  ArrayInput input_;
  std::vector<std::string> exact_;
  std::vector<std::string> fields_;
  std::string schema_path_;
  std::string message_ = "Data";
  std::string page_path_;
  SuggestOptions options_;
  bool json_ = false;

  Proposal proposal_;
};

}  // namespace

std::unique_ptr<Command> make_suggest_command() { return std::make_unique<SuggestCommand>(); }

}  // namespace narrowcast::cli
