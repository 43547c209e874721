#include "narrowcast/wire/file/writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <unordered_set>

#include "narrowcast/number/format_id.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/wire/codec/text.h"
#include "narrowcast/wire/file/frame.h"
#include "narrowcast/wire/file/mapping.h"
#include "narrowcast/wire/file/reader.h"

namespace narrowcast {

using namespace detail;

namespace {

Bytes padding_after(uint64_t offset) {
  static constexpr std::array<std::byte, kDataAlignment> kZeros{};
  return Bytes(kZeros).first(align_data(offset) - offset);
}

// The data of the array that is being written. Its scales wait until the payload is done.
class OpenArray {
 public:
  OpenArray(const ArrayHeader& header, OutputFile& file)
      : header_(header),
        plan_(header),
        grid_(BlockGrid::of(header.format, header.shape.count(), header.shape.row_length())),
        file_(file),
        sums_(file.size()) {
    file.expect(plan_.size);
  }

  const std::string& name() const { return header_.name; }

  void add(const PackedView& range) {
    if (range.count() == 0) return;
    const bool is_dense = header_.encoding == Encoding::kDense;
    if (format_id(range.format()) != format_id(header_.format) ||
        range.encoding() != header_.encoding || range.first_bit() != 0 ||
        (is_dense && count_ * header_.format.width % 8 != 0) ||
        range.count() > header_.shape.count() - count_ ||
        range.scales().size() !=
            grid_.blocks_in(count_, range.count()) * header_.format.scale_bytes()) {
      throw Error("the range does not continue the array").in_field(name()).at_index(count_);
    }
    // A block that two ranges share comes with both.
    const size_t shared = count_ > 0 && grid_.block_of(count_ - 1) == grid_.block_of(count_);
    scales_.append(range.scales().subspan(shared * header_.format.scale_bytes()));
    offsets_.append(range.offsets().subspan(shared * header_.format.offset_bytes()));
    write(range.payload());
    count_ += range.count();
  }

  std::vector<uint64_t> finish() {
    if (count_ != header_.shape.count() || size_ != header_.payload_bytes) {
      throw Error(fmt::format("the array has {} values in {} bytes, but its header says {} in {}",
                              count_, size_, header_.shape.count(), header_.payload_bytes))
          .in_field(name());
    }
    if (plan_.scales_at != size_) write(padding_after(size_));
    write(std::move(scales_).finish().bytes());
    write(std::move(offsets_).finish().bytes());
    return sums_.finish();
  }

 private:
  void write(Bytes bytes) {
    // In steps, so that an interrupt need not wait for all the checksums.
    for (size_t done = 0; done < bytes.size(); done += kChecksumSpan) {
      const Bytes step = bytes.subspan(done, std::min<size_t>(kChecksumSpan, bytes.size() - done));
      sums_.add(step);
      file_.write(step);
    }
    size_ += bytes.size();
  }

  ArrayHeader header_;
  DataPlan plan_;
  BlockGrid grid_;
  OutputFile& file_;
  SpanChecksums sums_;
  Spool scales_;
  Spool offsets_;
  uint64_t count_ = 0;
  uint64_t size_ = 0;
};

}  // namespace

class FileWriter::State {
 public:
  template <class... Arguments>
  explicit State(Arguments&&... arguments) : file(std::forward<Arguments>(arguments)...) {}

  void start(const std::optional<FileSchema>& schema) {
    file.write(bytes_of(kFileMagic));
    file.write(object_bytes(kFileVersion));
    if (schema) write_frame(kSchemaFrame, bytes_of(encode_body(*schema)));
  }

  void write_frame(FrameKind kind, Bytes body) {
    if (array) throw Error("the array was begun, but not ended").in_field(array->name());
    if (is_closed) throw Error("the file takes no more").in_file(file.path());
    if (body.size() > kMaxMessageBytes) {
      throw Error(fmt::format("a record has at most 2 GiB, not {} bytes", body.size()));
    }
    // After a failed write, nothing that follows could be read.
    is_closed = true;
    file.write(object_bytes(FrameHead::of(kind, body, file.size())));
    file.write(body);
    if (is_live) file.flush();
    is_closed = false;
  }

  OpenArray& open_array() {
    if (!array) throw Error("no array has been begun");
    return *array;
  }

  void require_schema() const {
    if (!has_schema) throw Error("a file without a schema takes no records");
  }

  OutputFile file;
  bool is_live = false;
  bool has_schema = false;
  bool is_closed = false;
  bool awaits_record = false;
  Totals totals;
  std::unordered_set<std::string> names;
  std::optional<OpenArray> array;
};

FileWriter::FileWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
FileWriter::FileWriter(FileWriter&& other) noexcept = default;
FileWriter& FileWriter::operator=(FileWriter&& other) noexcept = default;
FileWriter::~FileWriter() = default;

FileWriter::FileWriter(const std::string& path, const std::optional<FileSchema>& schema)
    : state_(std::make_unique<State>(path)) {
  state_->has_schema = schema.has_value();
  state_->start(schema);
}

FileWriter FileWriter::live(const std::string& path, const FileSchema& schema) {
  Descriptor file(path == "-"
                      ? dup(STDOUT_FILENO)
                      : open(path.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC, 0666));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) throw system_error("write").in_file(path);
  std::optional<FileReader> old;
  if (path != "-" && S_ISREG(status.st_mode)) {
    if (flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error("another writer is recording to this file").in_file(path);
    }
    if (lseek(file.number(), 0, SEEK_END) > 0) old = FileReader::recover(path);
  }
  if (old) {
    if (old->is_damaged()) throw Error(*old->fault());
    if (old->schema() != schema) throw Error("the file has another schema").in_file(path);
    if (ftruncate(file.number(), static_cast<off_t>(old->content_bytes())) != 0) {
      throw system_error("write").in_file(path);
    }
  }

  auto state = std::make_unique<State>(path, std::move(file), old ? old->content_bytes() : 0);
  state->is_live = state->has_schema = true;
  if (old) {
    state->totals = {old->record_count(), old->array_count()};
    for (const FileArray& array : old->arrays()) state->names.insert(array.name());
  } else {
    state->start(schema);
  }
  return FileWriter(std::move(state));
}

void FileWriter::add_record(Bytes message) {
  state_->require_schema();
  state_->write_frame(kRecordFrame, message);
  state_->awaits_record = false;
  ++state_->totals.records;
}

void FileWriter::add_metadata(std::string_view json) {
  state_->write_frame(kMetadataFrame, bytes_of(json));
}

void FileWriter::add_array(const std::string& name, const PackedView& array,
                           std::string_view dtype) {
  if (!array.is_whole()) return add_array(name, PackedArray(array), dtype);
  begin_array({name, {}, array.format(), array.shape(), array.encoding(), array.payload().size()});
  add_range(array);
  end_array(dtype);
}

void FileWriter::begin_array(const ArrayHeader& header) {
  if (utf8_prefix(header.name) != header.name.size()) {
    throw Error("an array's name must be UTF-8").in_field(header.name);
  }
  const std::string body = encode_body(header);
  decode_array_header(bytes_of(body));  // nothing is written that could not be read
  const bool is_field = !header.field_path.empty();
  if (is_field) {
    state_->require_schema();
  } else if (state_->awaits_record) {
    throw Error("a named array cannot come between a record and its arrays").in_field(header.name);
  } else if (state_->names.contains(header.name)) {
    throw Error("two arrays have this name").in_field(header.name);
  }
  state_->write_frame(kArrayFrame, bytes_of(body));
  state_->file.write(padding_after(state_->file.size()));
  state_->array.emplace(header, state_->file);
  state_->awaits_record = is_field;
  if (!is_field) state_->names.insert(header.name);
}

void FileWriter::add_range(const PackedView& range) { state_->open_array().add(range); }

void FileWriter::end_array(std::string_view dtype) {
  const std::vector<uint64_t> sums = state_->open_array().finish();
  state_->array.reset();
  state_->write_frame(kSumsFrame,
                      bytes_of(encode_body(ArraySums{std::as_bytes(std::span(sums)), dtype})));
  ++state_->totals.arrays;
}

uint64_t FileWriter::finish() {
  if (state_->awaits_record) throw Error("the last arrays are fields of a record that never came");
  state_->write_frame(kEndFrame, object_bytes(state_->totals));
  state_->is_closed = true;
  state_->file.commit();
  return state_->file.size();
}

}  // namespace narrowcast
