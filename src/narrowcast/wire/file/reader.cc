#include "narrowcast/wire/file/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "narrowcast/wire/file/frame.h"

namespace narrowcast {

using namespace detail;

namespace {

class CutOff : public Error {
 public:
  CutOff(std::string_view where, uint64_t offset)
      : Error(fmt::format("the file is cut off {}", where)) {
    at_byte(offset);
  }
};

struct Frame {
  FrameHead head;
  uint64_t offset = 0;
  Bytes body;

  Error error(std::string cause) const { return Error(std::move(cause)).at_byte(offset); }

  Bytes verified_body(std::string_view what) const {
    if (head.matches(body, offset)) return body;
    throw error(fmt::format("the file is damaged: {} fails its checksum", what));
  }

  template <class Decode>
  auto decode(std::string_view what, const Decode& decode_body) const {
    const Bytes bytes = verified_body(what);
    try {
      return decode_body(bytes);
    } catch (Error& error) {
      error.at_byte(offset + sizeof head + error.byte_offset().value_or(0));
      throw;
    }
  }
};

// Goes through a file from frame to frame, stepping over the arrays' data.
class FrameWalker {
 public:
  explicit FrameWalker(const Mapping& file) : file_(file), bytes_(file.bytes()) {}

  uint64_t offset() const { return offset_; }

  Frame next() {
    for (;;) {
      Frame frame{.offset = offset_};
      if (offset_ == bytes_.size()) throw CutOff("before its end mark", offset_);
      std::memcpy(&frame.head, take(sizeof frame.head, "within a frame").data(), sizeof frame.head);
      if (!frame.head.is_intact(frame.offset)) {
        throw frame.error("the file is damaged: the head of a frame fails its checksum");
      }
      frame.body = take(frame.head.size, "within a frame");
      if (!is_optional(frame.head.kind) || frame.head.kind == kMetadataFrame) return frame;
    }
  }

  // Takes the data and the checksums that follow an array's frame.
  FileArray finish_array(const Frame& frame) {
    const ArrayHeader header = frame.decode("an array's header", decode_array_header);
    try {
      for (const std::byte& byte : take(align_data(offset_) - offset_, "before the array's data")) {
        if (byte == std::byte{0}) continue;
        throw Error("the file is damaged: padding is not zero").at_byte(&byte - bytes_.data());
      }
      const Bytes data = take(DataPlan(header).size, "within the array's data");
      const Frame tail = next();
      if (tail.head.kind != kSumsFrame) throw tail.error("the array has no checksums");
      const ArraySums sums = tail.decode("the list of the array's checksums", decode_sums);
      if (sums.checksums.size() != divide_up(data.size(), kChecksumSpan) * sizeof(uint64_t)) {
        throw tail.error("the array has the wrong number of checksums");
      }
      return {header, std::string(sums.dtype), file_, data, sums.checksums};
    } catch (Error& error) {
      error.in_field(header.name);
      throw;
    }
  }

 private:
  Bytes take(uint64_t size, std::string_view where) {
    if (size > bytes_.size() - offset_) throw CutOff(where, bytes_.size());
    return bytes_.subspan(std::exchange(offset_, offset_ + size), size);
  }

  const Mapping& file_;
  Bytes bytes_;
  uint64_t offset_ = kFileHeaderBytes;
};

void check_header(Bytes bytes) {
  if (!is_ncast(bytes)) throw Error("this is not a .ncast file").at_byte(0);
  if (bytes.size() < kFileHeaderBytes) throw CutOff("within its header", bytes.size());
  uint64_t version = 0;
  std::memcpy(&version, &bytes[kFileMagic.size()], sizeof version);
  if (version != kFileVersion) {
    throw Error(fmt::format("the file has format version {}, and this Narrowcast reads version {}",
                            version, kFileVersion))
        .at_byte(kFileMagic.size());
  }
}

void check_end(const Frame& frame, const Totals& found, Bytes file) {
  const Bytes body = frame.verified_body("the end mark");
  if (!text_of(body).starts_with(text_of(object_bytes(found)))) {
    throw frame.error(fmt::format("the end mark disagrees with the {} records and {} arrays found",
                                  found.records, found.arrays));
  }
  if (body.end() != file.end()) {
    throw Error("more follows the end mark").at_byte(body.data() + body.size() - file.data());
  }
}

Bytes verified_record(const Frame& frame, uint64_t index) {
  if (frame.head.matches(frame.body, frame.offset)) return frame.body;
  return frame.verified_body(fmt::format("record {}", index));
}

void attach(const FileArray& array, const PackedArray& values, Message& root) {
  Message* owner = &root;
  for (const uint32_t& number : array.field_path()) {
    const Field* field = owner->layout().find(number);
    if (field == nullptr) {
      throw Error(fmt::format("{} has no field {}", owner->layout().name, number))
          .in_field(array.name());
    }
    if (&number != &array.field_path().back()) {
      owner = &owner->mutable_message(*field);
    } else if (owner->has(*field)) {
      throw Error("the record has this array twice").in_field(array.name());
    } else {
      owner->set_array(*field, values);
    }
  }
}

}  // namespace

bool is_ncast(Bytes bytes) { return text_of(bytes).starts_with(kFileMagic); }

Message FileRecord::decode(const Layout& layout, bool verify_arrays) const {
  Message decoded(layout);
  decode_into(decoded, verify_arrays);
  return decoded;
}

void FileRecord::decode_into(Message& decoded, bool verify_arrays) const {
  try {
    narrowcast::decode_into(message, decoded, {.owner = file.owner()});
  } catch (Error& error) {
    error.shift(0, message.data() - file.bytes().data());
    throw;
  }
  for (const FileArray& array : arrays) {
    const PackedArray values = verify_arrays ? array.packed() : array.unverified();
    try {
      attach(array, values, decoded);
    } catch (Error& error) {
      error.at_byte(values.payload().data() - file.bytes().data());
      throw;
    }
  }
}

FileReader::FileReader(Mapping file, std::string path)
    : FileReader(std::move(file), std::move(path), false) {}

FileReader FileReader::recover(Mapping file, std::string path) {
  return {std::move(file), std::move(path), true};
}

FileReader::FileReader(Mapping file, std::string path, bool recovers)
    : file_(std::move(file)), path_(std::move(path)) {
  try {
    check_header(file_.bytes());
    scan(recovers);
  } catch (Error& error) {
    error.in_file(path_);
    if (!recovers || content_bytes_ == 0) throw;
    fault_ = error;
    is_cut_off_ = dynamic_cast<const CutOff*>(&error) != nullptr;
  }
}

void FileReader::scan(bool verify_records) {
  FrameWalker walker(file_);
  std::unordered_set<std::string> names;
  uint64_t awaiting_record = 0;  // arrays
  for (;;) {
    if (awaiting_record == 0) content_bytes_ = walker.offset();
    const Frame frame = walker.next();
    const uint32_t kind = frame.head.kind;
    if (kind == kSchemaFrame && frame.offset == kFileHeaderBytes) {
      schema_ = frame.decode("the schema", decode_schema);
    } else if (kind == kMetadataFrame) {
      metadata_ = frame.decode("the metadata", text_of);
    } else if (kind == kRecordFrame && schema_) {
      if (verify_records) verified_record(frame, record_count_);
      ++record_count_;
      array_count_ += std::exchange(awaiting_record, 0);
    } else if (kind == kArrayFrame) {
      FileArray array = walker.finish_array(frame);
      if (!array.field_path().empty()) {
        ++awaiting_record;
        continue;
      }
      if (awaiting_record != 0 || !names.insert(array.name()).second) {
        throw frame.error("the array repeats a name, or splits a record").in_field(array.name());
      }
      arrays_.push_back(std::move(array));
      ++array_count_;
    } else if (kind == kEndFrame && awaiting_record == 0) {
      return check_end(frame, {record_count_, array_count_}, file_.bytes());
    } else {
      throw frame.error(fmt::format("a frame of kind {:#010x} is unknown or out of place", kind));
    }
  }
}

const FileArray& FileReader::array(std::string_view name) const {
  const auto found = std::ranges::find(arrays_, name, &FileArray::name);
  if (found != arrays_.end()) return *found;
  throw Error(fmt::format("no array is called \"{}\"", name)).in_file(path_);
}

void FileReader::for_each_record(const std::function<void(const FileRecord&)>& visit) const {
  FrameWalker walker(file_);
  FileRecord record{.file = file_};
  while (record.index < record_count_) {
    try {
      const Frame frame = walker.next();
      if (frame.head.kind == kArrayFrame) {
        FileArray array = walker.finish_array(frame);
        if (!array.field_path().empty()) record.arrays.push_back(std::move(array));
      }
      if (frame.head.kind != kRecordFrame) continue;
      record.message = verified_record(frame, record.index);
    } catch (Error& error) {
      error.in_file(path_);
      throw;
    }
    visit(record);
    record.arrays.clear();
    ++record.index;
  }
}

}  // namespace narrowcast
