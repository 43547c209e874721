// ncast pack: users' arrays, tables and JSON to a .ncast or .pb file.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/cli/costs.h"
#include "narrowcast/cli/pack_table.h"
#include "narrowcast/cli/packed_output.h"
#include "narrowcast/cli/record_builder.h"
#include "narrowcast/io/array_file.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/number/text.h"
#include "narrowcast/schema/json/json.h"
#include "narrowcast/wire/file/reader.h"

namespace narrowcast::cli {
namespace {

const std::vector<std::string> kOutputFormats = {"ncast", "pb"};

bool looks_like_json(const std::string& path, Bytes bytes) {
  const std::string_view text = text_of(bytes);
  const size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return extension_of(path).starts_with("json") ||
         (first != std::string_view::npos && (text[first] == '{' || text[first] == '['));
}

// Other data may parse as protobuf by chance, but hardly with the schema's own fields alone.
bool is_known_message(const Layout& layout, Bytes bytes) try {
  return !bytes.empty() && decode(layout, bytes).unknown_fields.empty();
} catch (const Error&) {
  return false;
}

class PackCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments = {
        {.names = "INPUT",
         .target = &source_.path,
         .help =
             "A .npy, .npz, .safetensors, CSV, JSON, protobuf or raw file, or - for standard input",
         .required = true},
        {"--type", &type_, "The type of every array, such as 'ap_uint<11>'", "TYPE"},
        {.names = "--scale",
         .target = &scale_,
         .help = "With --type: scale the values to fit, per array, row or block",
         .choices = {"array", "row", "block"}},
        {"--block", &block_, "With --type: one scale for each N values of a row", "N"},
        {"--offset", &offset_, "With --type: an offset beside each scale"},
        {"--keep-integers", &keeps_integers_,
         "With --type: arrays of integers or bools keep their own type"},
    };
    schema_.declare(arguments);
    output_.declare(arguments, kOutputFormats);
    arguments.insert(
        arguments.end(),
        {{"--field", &fields_, "Pack only this array (repeatable), or name one that has no name",
          "NAME"},
         {.names = "--encoding",
          .target = &encoding_,
          .help = "Dense (the default), or varint for values that are mostly small",
          .choices = {"dense", "varint"}},
         overflow_.argument(),
         {"--max-error", &max_error_, "Fail if any value would move by more than this", "E"},
         threads_argument(source_.threads),
         json_argument(json_)});
    source_.declare(arguments);
    return arguments;
  }

  void run() override {
    if (type_.empty() == schema_.path.empty()) throw UsageError("give either --type or --schema");
    const bool writes_pb = output_.format(kOutputFormats) == "pb";
    resolve_format();
    resolve_options();
    source_.raw_layout();  // a slip in the arguments goes before a fault in a file
    message_type_ = schema_.load();

    input_ = Mapping::open(source_.path);
    std::FILE* report_to = is_standard_output(output_.path) ? stderr : stdout;
    file_ = writes_pb ? PackedOutput::pb(output_.path, message_type_.has_value())
                      : PackedOutput::ncast(output_.path, message_type_);
    summary_.output = output_.path;
    summary_.input_bytes = input_.bytes().size();
    const bool may_grow = !io::is_array_file(input_.bytes());
    reading(source_.path, [&] { pack_input(); });
    input_.check_is_unchanged(may_grow);
    summary_.output_bytes = file_->finish();
    report(summary_, json_, report_to);
  }

 private:
  void resolve_format() {
    const bool is_scaled = !scale_.empty() || block_ || offset_;
    if (type_.empty()) {
      if (keeps_integers_) throw UsageError("--keep-integers needs --type");
      if (is_scaled)
        throw UsageError("--scale, --block and --offset need --type; a schema has its own");
      return;
    }
    format_ = parse_type(type_);
    if (!is_scaled) return;
    if (format_.is_mx()) throw UsageError(type_ + " brings its own scales, and takes no others");
    if (!scale_.empty() && (scale_ == "block") != block_.has_value()) {
      throw UsageError("--scale block and --block N go together");
    }
    const Scale scale = block_ ? Scale::kBlock : scale_ == "row" ? Scale::kRow : Scale::kArray;
    format_ = format_.scaled(scale, block_.value_or(0), offset_);
    from_argument([&] { validate(format_); });
  }

  void resolve_options() {
    if (max_error_ && !(*max_error_ >= 0)) throw UsageError("--max-error cannot be negative");
    options_ = {.overflow = overflow_.value(), .max_error = max_error_, .threads = source_.threads};
    if (!encoding_.empty())
      options_.encoding = encoding_ == "dense" ? Encoding::kDense : Encoding::kVarint;
    if (format_.is_mx() && options_.encoding == Encoding::kVarint) {
      throw UsageError(type_ + " is always dense");
    }
  }

  void pack_input() {
    const Bytes bytes = input_.bytes();
    const std::string extension = extension_of(source_.path);
    if (const auto entries = source_.list(input_)) {
      if (source_.dtype.empty() && io::is_safetensors(bytes))
        file_->add_metadata(io::safetensors_metadata(input_));
      return pack_arrays(*entries);
    }
    if (is_ncast(bytes)) throw Error("the file is packed already; unpack it first");
    if (source_.names_csv()) return pack_csv();
    if (extension == "pb") return pack_message();
    if (looks_like_json(source_.path, bytes)) {
      return message_type_ ? pack_json_messages() : pack_json_arrays();
    }
    if (!message_type_ || !is_known_message(*message_type_->layout, bytes)) {
      if (io::looks_like_csv(bytes)) return pack_csv();
      throw Error(fmt::format("this is not {}; for raw values, give their type with --dtype",
                              message_type_
                                  ? ".npy, .npz, .safetensors, CSV, JSON or a message of the schema"
                                  : ".npy, .npz, .safetensors, CSV or JSON"));
    }
    pack_message();
  }

  void pack_csv() {
    TableInput table{input_, source_.csv.value(), fields_, {}, options_, keeps_integers_};
    if (source_.csv.header_row == 0U) table.matrix_name = name_for_unnamed();
    summary_.costs = message_type_ ? pack_table(table, *message_type_->layout, *file_)
                                   : pack_table(table, format_, *file_);
  }

  void pack_message() {
    if (!message_type_) throw UsageError("a .pb file takes --schema, not --type");
    if (!fields_.empty() || !encoding_.empty()) {
      throw UsageError("a protobuf message is stored as it is, and takes no --field or --encoding");
    }
    file_->add_record(decode(*message_type_->layout, input_.bytes(), {input_.owner()}));
  }

  std::string name_for_unnamed() const {
    if (const auto name = given_name(fields_)) return *name;
    const std::string stem = source_.stem();
    return message_type_ ? field_for_unnamed(*message_type_->layout, stem) : stem;
  }

  std::vector<io::ArrayEntry> chosen(std::vector<io::ArrayEntry> entries) const {
    if (entries.size() == 1 && entries[0].name.empty()) entries[0].name = name_for_unnamed();
    return choose_arrays(std::move(entries), fields_, message_type_.has_value());
  }

  void pack_arrays(const std::vector<io::ArrayEntry>& all) {
    const std::vector<io::ArrayEntry> entries = chosen(all);
    // An archive's own size would count other arrays, and these as they are compressed.
    summary_.input_bytes = 0;
    for (const io::ArrayEntry& entry : entries) summary_.input_bytes += entry.size_bytes;
    Progress progress("packing", summary_.input_bytes);
    std::optional<RecordBuilder> builder;
    if (message_type_) builder.emplace(*message_type_->layout, options_, *file_);
    const auto add = [&](const std::string& name, const io::Array& array) {
      const std::optional<Cost> cost =
          builder ? builder->add(name, cli::in_order(array, source_.threads), progress)
                  : pack_named(name, array, progress);
      if (cost) summary_.costs.push_back(*cost);
    };
    for (const io::ArrayEntry& entry : entries) source_.read(entry, entries.size() == 1, add);
    // Among weights, integers are mostly indices, which are of no use when they are nearly right.
    if (has_floats_ && !changed_integers_.empty()) {
      warn(changed_integers_ + ": its integers changed; --keep-integers keeps them");
    }
    if (!builder) return;
    for (const Cost& cost : builder->finish(progress)) summary_.costs.push_back(cost);
    file_->add_record(builder->record());
  }

  Cost pack_named(const std::string& name, const io::Array& array, Progress& progress) try {
    if (array.kind == io::ItemType::Kind::kText) {
      throw Error("the array is text; choose the others with --field, or use a schema");
    }
    const Format format =
        keeps_integers_ && array.has_integers() ? format_of(array.values.dtype) : format_;
    std::optional<PackedArray> unused;
    const Loss loss = file_->convert(array, {.name = name, .format = format},
                                     pack_options(Field{}, options_), progress, unused);
    has_floats_ |= !array.has_integers();
    if (array.has_integers() && loss.max_error != 0) changed_integers_ = name;
    return {name, format, loss, array.values.shape};
  } catch (Error& error) {
    if (error.field().empty() && error.file().empty()) error.in_field(name);
    throw;
  }

  void pack_json_arrays() {
    if (keeps_integers_)
      throw UsageError("--keep-integers is not for JSON, whose numbers have no type");
    std::vector<JsonArray> arrays =
        arrays_from_json(text_of(input_.bytes()), format_, options_, [&](std::string_view name) {
          return fields_.empty() || std::ranges::count(fields_, name) != 0;
        });
    if (arrays.size() == 1 && arrays[0].name.empty()) arrays[0].name = name_for_unnamed();
    for (const std::string& name : fields_) {
      if (std::ranges::count(arrays, name, &JsonArray::name) != 0) continue;
      throw Error(fmt::format("no array is called \"{}\"", name));
    }
    for (const auto& [name, values, loss] : arrays) {
      file_->add_array(name, values);
      summary_.costs.push_back({name, format_, loss, values.shape()});
    }
  }

  void pack_json_messages() {
    if (!fields_.empty()) throw UsageError("--field is for arrays; JSON names its own fields");
    const Layout& root = *message_type_->layout;
    std::map<const Field*, size_t> rows;
    const auto add_loss = [&](const Layout& owner, const Field& field, const Loss& loss) {
      const auto [row, is_new] = rows.try_emplace(&field, summary_.costs.size());
      if (is_new) {
        const std::string prefix = &owner == &root ? "" : std::string(owner.name) + ".";
        summary_.costs.push_back(Cost::of(prefix + std::string(field.name), field));
      }
      summary_.costs[row->second].loss.append(loss);
    };
    for_each_json_message(message_type_->schema, root, text_of(input_.bytes()),
                          {options_, add_loss},
                          [&](const Message& message) { file_->add_record(message); });
  }

  ArrayInput source_;
  std::string type_;
  std::string scale_;
  std::optional<uint64_t> block_;
  bool offset_ = false;
  bool keeps_integers_ = false;
  SchemaOptions schema_;
  OutputOptions output_;
  std::vector<std::string> fields_;
  std::string encoding_;
  OverflowOption overflow_;
  std::optional<double> max_error_;
  bool json_ = false;

  Format format_;
  EncodeOptions options_;
  std::optional<MessageType> message_type_;
  Mapping input_;
  std::unique_ptr<PackedOutput> file_;
  PackSummary summary_;
  bool has_floats_ = false;
  std::string changed_integers_;  // an array's name
};

}  // namespace

std::unique_ptr<Command> make_pack_command() { return std::make_unique<PackCommand>(); }

}  // namespace narrowcast::cli
