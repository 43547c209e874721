// ncast unpack: a .ncast or .pb file back to users' arrays, a table or JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/cli/columns.h"
#include "narrowcast/cli/packed_output.h"
#include "narrowcast/cli/table_fields.h"
#include "narrowcast/cli/unpack_table.h"
#include "narrowcast/io/array_file.h"
#include "narrowcast/io/safetensors.h"
#include "narrowcast/io/structured.h"
#include "narrowcast/schema/json/json.h"

namespace narrowcast::cli {
namespace {

const std::vector<std::string> kOutputFormats = {"npy", "npz",  "safetensors", "csv",
                                                 "raw", "json", "jsonl",       "pb"};

class UnpackCommand : public Command {
 public:
  std::vector<Argument> arguments() override {
    std::vector<Argument> arguments = {packed_file_argument(input_path_)};
    output_.declare(arguments, kOutputFormats);
    schema_.declare(arguments);
    arguments.insert(
        arguments.end(),
        {{"--field", &fields_, "Unpack only this array or field (repeatable)", "NAME"},
         {"--record", &record_, "Unpack only this record, counted from 0", "N"},
         {"--dtype", &dtype_, "The arrays' type (default: the source's, where that loses nothing)",
          "DTYPE"},
         overflow_.argument(),
         recover_argument(recover_),
         threads_argument(stream_options_.unpack.threads)});
    return arguments;
  }

  void run() override {
    std::string format = output_.format(kOutputFormats);
    if (!dtype_.empty())
      stream_options_.type = from_argument([&] { return io::parse_item_type(dtype_); });
    stream_options_.unpack.overflow = overflow_.value().value_or(Overflow::kError);
    input_.emplace(input_path_, schema_, recover_);
    Progress progress("unpacking", input_->file().bytes().size());
    stream_options_.on_progress = [&](uint64_t bytes) { progress.advance(bytes); };
    reading(input_path_, [&] {
      arrays_ = input_->arrays();
      std::erase_if(arrays_, [&](const InputArray& array) { return !wants(array.name); });
      if (record_ && *record_ >= input_->record_count()) {
        throw Error(fmt::format("there is no record {}: the file has {}", *record_,
                                input_->record_count()));
      }
      if (format.empty()) format = has_records() ? "json" : arrays_.size() == 1 ? "npy" : "npz";
      write(format);
    });
  }

 private:
  bool has_records() const { return input_->message_type().has_value(); }
  uint64_t record_count() const { return record_ ? 1 : input_->record_count(); }

  bool wants(const std::string& name) {
    bool is_wanted = fields_.empty();
    for (const std::string& field : fields_) {
      if (!covers(field, name, has_records())) continue;
      found_.insert(field);
      is_wanted = true;
    }
    if (!is_wanted && passed_.size() < 12) passed_.insert(name);
    return is_wanted;
  }

  void require_fields_found() const {
    for (const std::string& field : fields_) {
      if (found_.contains(field)) continue;
      throw Error(
          fmt::format("no array, and no field that is set, is called \"{}\"; some names are: {}",
                      field, fmt::join(passed_, ", ")));
    }
  }

  void for_each_record(const std::function<void(const FileRecord&)>& visit) const {
    input_->for_each_record([&](const FileRecord& record) {
      if (!record_ || record.index == *record_) visit(record);
    });
  }

  void commit(OutputFile& file) const {
    input_->check_is_unchanged();
    file.commit();
  }

  void write(const std::string& format) {
    if (format == "raw") stream_options_.allows = [](const io::ItemType&) { return true; };
    if (format == "safetensors") {
      stream_options_.allows = io::safetensors_has;
      return write_arrays(io::ArrayFormat::kSafetensors);
    }
    if (format == "npy") return write_arrays(io::ArrayFormat::kNpy);
    if (format == "npz") return write_arrays(io::ArrayFormat::kNpz);
    if (format == "raw") return write_arrays(io::ArrayFormat::kRaw);

    if (!dtype_.empty()) throw UsageError("--dtype is for .npy, .npz, .safetensors and raw output");
    const bool as_records = has_records() && (fields_.empty() || arrays_.empty());
    if (as_records && format == "csv") {
      for (const TableField& field : table_fields(*input_->message_type()->layout))
        wants(field.name());
    } else if (as_records && !fields_.empty()) {
      throw UsageError("--field takes a record's fields to arrays or CSV only");
    }
    require_fields_found();
    if (as_records && !arrays_.empty())
      warn("the named arrays are left out; choose them with --field");
    if (format == "pb") return write_pb(as_records);
    if (format == "csv") return write_csv(as_records);
    OutputFile file(output_.path);
    const TextSink sink = [&](std::string_view text) { file.write(bytes_of(text)); };
    as_records ? write_json_records(format == "jsonl", sink)
               : write_json_arrays(format == "jsonl", sink);
    commit(file);
  }

  void write_arrays(io::ArrayFormat format) {
    std::vector<io::ArrayStream> streams;
    if (has_records()) streams = record_streams(format);
    require_fields_found();
    for (const InputArray& array : arrays_) {
      streams.push_back(unpack_stream(array, input_->file(), stream_options_));
    }
    OutputFile file(output_.path);
    io::write_arrays(streams, format, file, input_->metadata());
    commit(file);
  }

  std::vector<io::ArrayStream> record_streams(io::ArrayFormat format) {
    const bool takes_one = format == io::ArrayFormat::kNpy || format == io::ArrayFormat::kRaw;
    Columns columns(input_->file(), *input_->message_type()->layout, record_count(),
                    stream_options_, [&](const std::string& name) { return wants(name); });
    for_each_record([&](const FileRecord& record) { columns.add(record); });
    std::vector<Columns::Stream> streams = columns.finish();
    std::set<std::string> left_out = columns.left_out();
    std::erase_if(streams, [&](const Columns::Stream& stream) {
      if (format != io::ArrayFormat::kSafetensors || stream.type.kind != io::ItemType::Kind::kText)
        return false;
      left_out.insert(stream.name);
      return true;
    });

    // Where there is room for one array and only one has values, there is no doubt.
    const auto is_filled = [](const Columns::Stream& stream) {
      return stream.is_list && stream.shape.count() != 0;
    };
    if (takes_one && fields_.empty() && std::ranges::any_of(streams, is_filled)) {
      std::set<std::string> filled;
      for (const Columns::Stream& stream : streams) {
        if (is_filled(stream)) filled.insert(stream.whole_name());
      }
      const bool is_clear = filled.size() == 1;
      std::erase_if(streams, [&](const Columns::Stream& stream) {
        if (is_clear && !stream.is_list) left_out.insert(stream.name);
        return !is_filled(stream);
      });
    }
    for (const Columns::Stream& stream : streams) {
      if (!stream.is_ragged) continue;
      warn(
          fmt::format("{}: its length differs between records, and the array does not show where "
                      "each ends; .jsonl does",
                      stream.name));
    }
    if (!left_out.empty()) {
      warn(fmt::format("left out, as {} has no place for them: {}", output_.path,
                       fmt::join(left_out, ", ")));
    }
    if (takes_one && is_one_table(streams)) return {as_structured(streams)};
    return {streams.begin(), streams.end()};
  }

  // Members of the same dense records, unless just one of them was asked for.
  bool is_one_table(const std::vector<Columns::Stream>& streams) const {
    if (streams.empty() || streams[0].dense_path.empty()) return false;
    if (streams.size() == 1) return std::ranges::count(fields_, streams[0].name) == 0;
    return std::ranges::all_of(streams, [&](const Columns::Stream& stream) {
      return stream.dense_path == streams[0].dense_path;
    });
  }

  static io::ArrayStream as_structured(const std::vector<Columns::Stream>& streams) {
    const std::string& path = streams[0].dense_path;
    std::vector<io::ArrayStream> members(streams.begin(), streams.end());
    for (io::ArrayStream& member : members) member.name.erase(0, path.size() + 1);
    return io::interleave(path, std::move(members));
  }

  void write_csv(bool as_records) {
    OutputFile file(output_.path);
    if (as_records) {
      write_table(
          *input_->message_type()->layout,
          [&](const VisitRecord& visit) { for_each_record(visit); },
          [&](const std::string& name) { return wants(name); }, file);
    } else {
      write_table(arrays_, input_->file(), file);
    }
    commit(file);
  }

  void write_pb(bool as_records) {
    if (as_records && record_count() != 1) {
      throw Error(fmt::format(
          "a .pb file is one message, and there are {}; choose one with --record", record_count()));
    }
    const std::unique_ptr<PackedOutput> file = PackedOutput::pb(output_.path, as_records);
    if (as_records) {
      for_each_record([&](const FileRecord& record) {
        file->add_record(record.decode(*input_->message_type()->layout));
      });
    } else {
      for (const InputArray& array : arrays_)
        file->add_array(array.name, array.checked(input_->file()));
    }
    input_->check_is_unchanged();
    file->finish();
  }

  // One record is an object. Any other number is a list, unless each is to have a line.
  void write_json_records(bool as_lines, const TextSink& sink) const {
    const MessageType& type = *input_->message_type();
    const bool as_list = !as_lines && record_count() != 1;
    const JsonStyle style = as_lines || as_list ? JsonStyle::kOneLine : JsonStyle::kIndented;
    bool has_unknown_fields = false;
    if (as_list) sink("[\n");
    Message message(*type.layout);
    for_each_record([&](const FileRecord& record) {
      record.decode_into(message);
      has_unknown_fields |= write_json(type.schema, message, style, sink);
      sink(as_list && record.index + 1 != record_count() ? ",\n" : "\n");
      stream_options_.on_progress(record.message.size());
    });
    if (as_list) sink("]\n");
    if (has_unknown_fields) warn("fields that the schema does not know are left out of the JSON");
  }

  void write_json_arrays(bool as_line, const TextSink& sink) const {
    sink("{");
    for (const InputArray& array : arrays_) {
      sink(fmt::format("{}{}: ", &array == arrays_.data() ? "" : ", ", json_string(array.name)));
      write_json(array.checked(input_->file()),
                 as_line ? JsonStyle::kOneLine : JsonStyle::kIndented, sink);
      stream_options_.on_progress(array.values.size_bytes());
    }
    sink("}\n");
  }

  std::string input_path_;
  OutputOptions output_;
  SchemaOptions schema_;
  std::vector<std::string> fields_;
  std::optional<uint64_t> record_;
  std::string dtype_;
  OverflowOption overflow_;
  bool recover_ = false;

  StreamOptions stream_options_;
  std::optional<PackedInput> input_;
  std::vector<InputArray> arrays_;
  std::set<std::string> found_;   // of fields_
  std::set<std::string> passed_;  // a few names that were not wanted
};

}  // namespace

std::unique_ptr<Command> make_unpack_command() { return std::make_unique<UnpackCommand>(); }

}  // namespace narrowcast::cli
