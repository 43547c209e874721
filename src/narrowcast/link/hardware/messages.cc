#include "narrowcast/link/hardware/messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/hardware/design.h"
#include "narrowcast/wire/piece.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::link {
namespace {

using Buffer = std::vector<std::byte>;

void append(Bytes bytes, Buffer& out) { out.insert(out.end(), bytes.begin(), bytes.end()); }

// How many values a field's FIFO or RAM is sure to hold.
uint64_t capacity_of(const HardwareField& field, int bus_bits) {
  const bool holds_varints = field.is_varint && !field.values.is_ram;
  const int bits =
      holds_varints ? 8 * static_cast<int>(varint_size(low_mask(field.width))) : field.width;
  return uint64_t{field.depth} * bus_bits / bits;
}

// Writes an array in pieces that leave half of each FIFO free.
class PieceCutter {
 public:
  PieceCutter(const HardwareField& field, const PackedArray& array, int bus_bits,
              bool shares_the_link)
      : number_(field.field->number),
        array_(array),
        rest_(array.as_integers()),
        length_(array.count()) {
    if (shares_the_link) length_ = capacity_of(field, bus_bits) / 2;
    if (array.format().is_scaled()) {
      // All of a piece's scales come before its first value.
      const uint64_t scales =
          std::max<uint64_t>(uint64_t{field.depth} * bus_bits / 2 / field.scales[0].width, 1);
      length_ = std::min(length_, scales >= array.grid().blocks_in(0, array.count())
                                      ? length_
                                      : array.grid().start_of(scales));
    }
    const uint64_t lanes = field.values.lanes;
    if (length_ < array.count()) length_ = std::max(length_ / lanes, uint64_t{1}) * lanes;
  }

  bool is_done() const { return has_begun_ && first_ == array_.count(); }
  bool is_whole() const { return length_ >= array_.count(); }
  // The share that has been written; over 1 at the end.
  double progress() const { return is_done() ? 2 : static_cast<double>(first_) / array_.count(); }

  void write_next(Buffer& out) {
    uint64_t end = std::min(array_.count(), first_ + length_);
    if (const BlockGrid& grid = array_.grid();
        array_.format().is_scaled() && end != array_.count()) {
      if (const uint64_t start = grid.start_of(grid.block_of(end)); start > first_) end = start;
    }
    const Range range{first_, end - first_};
    const PackedView codes = rest_.slice(0, range.count);
    const PackedArray payload = codes.is_whole() ? PackedArray(codes, nullptr) : PackedArray(codes);
    rest_ = rest_.slice(range.count, rest_.count() - range.count);

    // As varints, the payload is left alone.
    PackedParts parts =
        window(array_.parts(), array_.format(), array_.grid(), range, Encoding::kVarint);
    parts.payload = payload.payload();
    const PieceHeader header{number_,     array_.format(),   array_.shape(), range.first,
                             range.count, array_.encoding(), sizes_of(parts)};
    const size_t size = piece_size(header);
    out.resize(out.size() + size);
    copy_parts(parts, frame_piece(header, MutableBytes(out).last(size)));
    first_ = end;
    has_begun_ = true;
  }

 private:
  uint32_t number_;
  PackedArray array_;
  PackedView rest_;
  uint64_t length_;
  uint64_t first_ = 0;
  bool has_begun_ = false;
};

class HardwareEncoder {
 public:
  HardwareEncoder(const Accelerator& accelerator, const Layout& layout, int bus_bits, int cluster)
      : accelerator_(accelerator),
        design_{.bus_bits = bus_bits, .cluster = cluster},
        fields_(hardware_fields(layout, design_)) {}

  void write_message(Message message, Buffer& out) const {
    std::map<uint32_t, PieceCutter> cutters;
    const auto is_cut_here = [&](const HardwareField& field) {
      return field.field->is_array() && is_cut(field) && message.has(*field.field) &&
             design_.cluster == 1;
    };
    for (const HardwareField& field : fields_) {
      if (!field.field->is_array() || !message.has(*field.field)) continue;
      // A cut array's rest goes behind the fields that follow it.
      const auto competes = [&](const HardwareField& other) {
        return &other != &field && message.has(*other.field) &&
               (&other > &field || is_cut_here(other));
      };
      const bool shares =
          is_cut_here(field) && !field.values.is_ram && std::ranges::any_of(fields_, competes);
      const PieceCutter cutter(field, message.array(*field.field), design_.bus_bits, shares);
      if (!cutter.is_whole()) cutters.emplace(field.field->number, cutter);
    }
    for (const auto& entry : cutters) message.clear(*message.layout().find(entry.first));

    message.unknown_fields.clear();
    const Buffer others = encode(message);
    Bytes rest = others;
    for (auto& [number, cutter] : cutters) {
      for (Bytes after = rest; !after.empty() && take_record(after, others.data()).number < number;
           rest = after) {
        append(rest.first(rest.size() - after.size()), out);
      }
      const bool goes_last = is_cut(*std::ranges::find(
          fields_, number, [](const auto& field) { return field.field->number; }));
      do {
        cutter.write_next(out);
      } while (!goes_last && !cutter.is_done());
    }
    append(rest, out);
    while (!cutters.empty()) {
      PieceCutter& behind = std::ranges::min_element(cutters, {}, [](const auto& entry) {
                              return entry.second.progress();
                            })->second;
      if (behind.is_done()) break;
      behind.write_next(out);
    }
  }

  // A message for each few rows, so that each fits an accelerator's own memory.
  void write_batch(const Message& message, Buffer& out) const {
    std::vector<const Field*> cut;
    uint64_t rows = 0;
    uint64_t step = kMaxCount;
    for (const HardwareField& planned : fields_) {
      const Field& field = *planned.field;
      if (!is_cut(planned) || !message.has(field)) continue;
      if (field.is_records())
        throw Error("a cluster takes dense records only if they are uncut").in_field(field.name);
      const Shape shape =
          field.is_array() ? message.array(field).shape() : ordinary_values(message, field).shape;
      if (!cut.empty() && rows_of(shape) != rows) {
        throw Error(fmt::format("it has {} rows, but {} has {}; list any array that is not cut in "
                                "Accelerator::uncut",
                                rows_of(shape), cut[0]->name, rows))
            .in_field(field.name);
      }
      cut.push_back(&field);
      rows = rows_of(shape);
      step = std::min(
          step, capacity_of(planned, design_.bus_bits) / std::max<uint64_t>(row_values(shape), 1));
    }
    step = std::max<uint64_t>(std::min(step, divide_up(rows, design_.cluster)), 1);

    Message others = message;
    if (step < rows) std::ranges::for_each(cut, [&](const Field* field) { others.clear(*field); });
    for (uint64_t first = 0; first == 0 || first < rows; first += step) {
      Message part = others;
      for (const Field* field : step < rows ? cut : std::vector<const Field*>()) {
        const uint64_t count = std::min(step, rows - first);
        const PackedView whole = field->is_array() ? message.array(*field).view()
                                                   : as_packed(ordinary_values(message, *field));
        store_array(part, field->name, PackedArray(whole.rows(first, count)));
      }
      Buffer body;
      write_message(std::move(part), body);
      std::byte head[1 + kMaxVarintBytes] = {std::byte(make_tag(1, WireType::kLength))};
      append({head, write_varint(body.size(), head + 1)}, out);
      append(body, out);
    }
  }

 private:
  bool is_cut(const HardwareField& planned) const {
    const Field& field = *planned.field;
    const bool is_bulk = field.has_pieces() || planned.kind == HardwareField::Kind::kNumbers ||
                         (field.type == FieldType::kBytes && !field.is_repeated());
    return is_bulk && accelerator_.cut == Cut::kRows &&
           std::ranges::count(accelerator_.uncut, field.name) == 0;
  }

  const Accelerator& accelerator_;
  HardwareDesign design_;
  std::vector<HardwareField> fields_;
};

}  // namespace

std::vector<std::byte> encode_for_hardware(const Accelerator& accelerator, const Input& input,
                                           int bus_bits, int cluster) {
  Message message = input.to_message();
  message.for_each_array([](Message& owner, const Field& field, const std::string& path) {
    if (!field.is_array() || !owner.has(field)) return;
    const PackedArray array = owner.array(field);
    if (array.count() > kMaxHardwareCount)
      throw Error("hardware takes under 2^32 values in an array").in_field(path);
    if (array.encoding() == field.encoding && array.is_whole()) return;
    owner.set_array(field, concatenate({&array.view(), 1}, array.shape(), field.encoding));
  });
  const HardwareEncoder encoder(accelerator, input.layout(), bus_bits, cluster);
  Buffer bytes;
  cluster == 1 ? encoder.write_message(std::move(message), bytes)
               : encoder.write_batch(message, bytes);
  return bytes;
}

Message decode_from_hardware(const Layout& output, Bytes bytes, int cluster) {
  if (cluster == 1) return decode(output, bytes);
  // A merge would keep only the last part of a bytes field, where a job joins them.
  Buffer joined;
  std::map<const Field*, std::string> texts;
  for (Bytes rest = bytes; !rest.empty();) {
    for (Bytes body = take_record(rest, bytes.data()).payload; !body.empty();) {
      const Record record = take_record(body, bytes.data());
      const Field* field = output.find(record.number);
      if (field != nullptr && field->type == FieldType::kBytes && !field->is_repeated()) {
        texts[field] += text_of(record.payload);
      } else {
        append(record.whole, joined);
      }
    }
  }
  Message message = decode(output, joined);
  for (auto& [field, text] : texts) message.set_text(*field, std::move(text));
  return message;
}

std::string field_at(const Layout& input, Bytes bytes, uint64_t offset, int cluster) {
  const Layout* layout = cluster == 1 ? &input : nullptr;
  std::string path;
  std::map<uint32_t, uint64_t> earlier;  // records of each number in this message
  const std::byte* const end = bytes.data() + bytes.size();
  for (const std::byte* at = bytes.data(); at < end;) {
    // A record that is cut off still has its tag, and perhaps its length.
    uint64_t tag = 0;
    uint64_t length = 0;
    const std::byte* body = read_varint(at, end, tag);
    if (body == nullptr) break;
    const auto number = static_cast<uint32_t>(tag >> 3);
    try {
      Bytes rest(at, end);
      take_record(rest, bytes.data());
      if (static_cast<uint64_t>(rest.data() - bytes.data()) <= offset) {
        ++earlier[number];
        at = rest.data();
        continue;
      }
    } catch (const Error&) {
      // This is the record at fault.
    }
    const Field* field = layout != nullptr ? layout->find(number) : nullptr;
    if (layout != nullptr) {
      if (field == nullptr) break;
      path += fmt::format("{}{}", path.empty() ? "" : ".", field->name);
      if (field->type != FieldType::kMessage) break;
      if (field->is_repeated()) path += fmt::format("[{}]", earlier[number]);
    }
    at = read_varint(body, end, length);
    if (at == nullptr || static_cast<uint64_t>(at - bytes.data()) > offset) break;
    layout = field != nullptr ? field->message : &input;
    earlier.clear();
  }
  return path;
}

}  // namespace narrowcast::link
