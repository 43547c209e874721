// A .ncast file, opened and recovered. Its mutator changes one frame and mends the checksums.
#include <algorithm>
#include <cstring>
#include <random>

#include "fuzz/records.h"
#include "narrowcast/schema/json/json.h"
#include "narrowcast/wire/file/frame.h"
#include "narrowcast/wire/file/ranges.h"
#include "narrowcast/wire/file/reader.h"

namespace narrowcast::fuzz {
namespace {

using namespace detail;

void read_array(const FileArray& array) {
  const uint64_t count = array.unverified().count();
  const auto part = attempt([&] { return unpacked(array.slice(count / 3, count / 2)); });
  const auto whole = attempt([&] { return unpacked(array.packed(1)); });
  const auto ranges = attempt([&] {
    std::string values;
    for (RangeCursor cursor(array.packed(1)); cursor.position() < count;) {
      values += unpacked(cursor.next(16));
    }
    return values;
  });
  const auto read = attempt([&] {
    const DType dtype = natural_dtype(array.unverified().format());
    std::string values(count * size_of(dtype), '\0');
    array.unpack({values.data(), dtype, count}, {Overflow::kNative, 1});
    return values;
  });
  require(read == whole, "reading an array gives what mapping it does");
  if (!whole) return;
  require(whole == ranges, "an array is its ranges");
  require(part && whole->find(*part) != std::string::npos, "an array has its slice");
}

void read_records(const FileReader& file) {
  // Most inputs share their schema, which is slow to build.
  static std::vector<std::byte> descriptors;
  static std::optional<Schema> schema;
  if (descriptors != file.schema()->descriptors) {
    descriptors = file.schema()->descriptors;
    schema = attempt([&] { return Schema::from_bytes(descriptors); });
  }
  if (!schema) return;
  const Layout& layout = schema->layout(file.schema()->message);
  file.for_each_record([&](const FileRecord& record) {
    succeeds([&] {
      Message message = record.decode(layout);
      unpack_all(message);
      write_json(*schema, message, JsonStyle::kOneLine, [](std::string_view) {});
      encode(message);
    });
  });
}

struct Frame {
  FrameKind kind;
  std::string body;
  std::string data;  // of an array
};

// 0 unless the frame is a sound array's.
uint64_t data_size(const Frame& frame) {
  if (frame.kind != kArrayFrame) return 0;
  return attempt([&] { return DataPlan(decode_array_header(bytes_of(frame.body))).size; })
      .value_or(0);
}

std::vector<Frame> split(std::string_view file) {
  std::vector<Frame> frames;
  size_t at = kFileHeaderBytes;
  const auto take = [&](uint64_t size) {
    const std::string_view part = file.substr(std::min(at, file.size()), size);
    at += part.size();
    return std::string(part);
  };
  for (FrameHead head; at + sizeof head <= file.size();) {
    std::memcpy(&head, take(sizeof head).data(), sizeof head);
    Frame& frame = frames.emplace_back(Frame{static_cast<FrameKind>(head.kind), take(head.size)});
    if (frame.kind == kArrayFrame) at = align_data(at);
    frame.data = take(data_size(frame));
  }
  return frames;
}

std::string join(std::vector<Frame> frames, size_t most) {
  std::string file = std::string(kFileMagic) + std::string(text_of(object_bytes(kFileVersion)));
  std::vector<uint64_t> sums;
  for (Frame& frame : frames) {
    if (frame.kind == kSumsFrame) {
      succeeds([&] {
        frame.body = encode_body(
            ArraySums{std::as_bytes(std::span(sums)), decode_sums(bytes_of(frame.body)).dtype});
      });
    }
    file += text_of(object_bytes(FrameHead::of(frame.kind, bytes_of(frame.body), file.size())));
    file += frame.body;
    if (frame.kind != kArrayFrame) continue;
    file.resize(align_data(file.size()));
    frame.data.resize(std::min(data_size(frame), most));
    sums.assign(frame.data.empty() ? 0 : 1, checksum(bytes_of(frame.data), file.size()));
    file += frame.data;
  }
  return file.substr(0, most);
}

// A header's numbers must agree, which blind changes seldom leave them.
void fit_payload(Frame& frame, uint64_t random) {
  std::string body = frame.body;
  for (uint64_t size = 0; size < 128 && data_size(frame) == 0; ++size) {
    frame.body = body + '\x38' + static_cast<char>((size + random) % 128);
  }
}

}  // namespace

void run(std::string_view input) {
  const Bytes bytes = bytes_of(input);
  const Mapping file(std::vector(bytes.begin(), bytes.end()));
  const auto opened = attempt([&] { return FileReader(file, "input"); });
  const auto recovered = attempt([&] { return FileReader::recover(file, "input"); });
  require(!opened || recovered, "a sound file can be recovered");
  if (!recovered) return;
  require(recovered->fault() || opened, "a file without a fault opens");
  require(recovered->content_bytes() <= input.size(), "the contents lie in the file");
  recovered->for_each_record([](const FileRecord&) {});

  const FileReader& reader = opened ? *opened : *recovered;
  for (const FileArray& array : reader.arrays()) read_array(array);
  if (reader.schema()) succeeds([&] { read_records(reader); });
}

std::vector<std::string> seeds() { return files_below("tests", ".ncast"); }

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<Frame> frames = split({data, size});
  if (frames.empty() || random() % 16 == 0) return LLVMFuzzerMutate(data, size, most);
  const auto any = [&] { return frames.begin() + random() % frames.size(); };
  const auto frame = any();
  switch (random() % 16) {
    case 0: frames.erase(frame, std::min(frame + 1 + random() % 4, frames.end())); break;
    case 1: frames.insert(any(), Frame(*frame)); break;
    case 2: frame->kind = static_cast<FrameKind>(any()->kind | (random() % 2 * 0x20)); break;
    case 3:
    case 4: mutate_bytes(frame->data.empty() ? frame->body : frame->data); break;
    case 5:
      mutate_message(frame->body, random);
      if (frame->kind == kArrayFrame) fit_payload(*frame, random());
      break;
    default: mutate_message(frame->body, random);
  }
  return join(std::move(frames), most).copy(data, most);
}

}  // namespace narrowcast::fuzz
