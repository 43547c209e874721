#include "narrowcast/cli/packed_output.h"

#include <fmt/format.h>

#include "narrowcast/cli/array_input.h"
#include "narrowcast/cli/pack_stream.h"
#include "narrowcast/pack/file/output_file.h"
#include "narrowcast/wire/piece.h"

namespace narrowcast::cli {
namespace {

class NcastOutput : public PackedOutput {
 public:
  NcastOutput(const std::string& path, const std::optional<FileSchema>& schema)
      : file_(path, schema) {}

  void add_array(const std::string& name, const PackedArray& array) override {
    file_.add_array(name, array);
  }

  void add_record(const Message& message) override { file_.add_record(encode(message)); }

  void add_metadata(std::string_view json) override {
    if (!json.empty()) file_.add_metadata(json);
  }

  Loss convert(const io::Array& source, const ArrayHeader& header, const PackOptions& options,
               Progress& progress, std::optional<PackedArray>& /*for_record*/) override {
    return pack_to_file(source, header, options, file_, progress);
  }

  uint64_t finish() override { return file_.finish(); }

 private:
  FileWriter file_;
};

class PbOutput : public PackedOutput {
 public:
  PbOutput(const std::string& path, bool takes_record)
      : file_(path), awaits_record_(takes_record) {}

  void add_array(const std::string& /*name*/, const PackedArray& array) override {
    require_room(array.size_bytes());
    const PieceHeader header{
        ++last_number_,
        array.format(),
        array.shape(),
        0,
        array.count(),
        array.encoding(),
        {array.payload().size(), array.scales().size(), array.offsets().size()}};
    require_room(piece_size(header));
    std::vector<std::byte> front(piece_size(header) - header.sizes.payload);
    const PackedBuffers places = frame_piece(header, front);
    std::ranges::copy(array.scales(), places.scales.begin());
    std::ranges::copy(array.offsets(), places.offsets.begin());
    file_.write(front);
    file_.write(array.payload());
  }

  void add_record(const Message& message) override {
    if (!std::exchange(awaits_record_, false)) {
      throw Error("there are several messages, and a .pb file holds one; write .ncast");
    }
    file_.write(encode(message));
  }

  Loss convert(const io::Array& source, const ArrayHeader& header, const PackOptions& options,
               Progress& progress, std::optional<PackedArray>& for_record) override {
    const uint64_t count = source.values.count();
    require_room(options.encoding == Encoding::kDense ? dense_bytes(count, header.format.width)
                                                      : count);
    const io::Array ordered = cli::in_order(source, options.threads);
    const PackedArray packed = pack(ordered.values, header.format, options);
    if (header.field_path.empty()) {
      add_array(header.name, packed);
    } else {
      for_record = packed;
      reserved_ += packed.size_bytes();
    }
    progress.advance(count * size_of(source.values.dtype));
    return measure_loss(ordered.values, packed, options.threads);
  }

  uint64_t finish() override {
    if (awaits_record_) {
      throw Error("there is no message, and a .pb file holds one").in_file(file_.path());
    }
    if (last_number_ > 1) {
      warn(fmt::format("a .pb file has no names: the arrays are its fields 1 to {}", last_number_));
    }
    file_.commit();
    return file_.size();
  }

 private:
  void require_room(uint64_t bytes) const {
    if (file_.size() + reserved_ + bytes <= kMaxMessageBytes) return;
    throw Error("a .pb file is one message, of at most 2 GiB; write .ncast, which has no limit");
  }

  OutputFile file_;
  uint32_t last_number_ = 0;
  uint64_t reserved_ = 0;
  bool awaits_record_;
};

}  // namespace

std::unique_ptr<PackedOutput> PackedOutput::ncast(const std::string& path,
                                                  const std::optional<MessageType>& type) {
  std::optional<FileSchema> schema;
  if (type) schema = {type->schema.to_bytes(), std::string(type->layout->name)};
  return std::make_unique<NcastOutput>(path, schema);
}

std::unique_ptr<PackedOutput> PackedOutput::pb(const std::string& path, bool takes_record) {
  return std::make_unique<PbOutput>(path, takes_record);
}

}  // namespace narrowcast::cli
