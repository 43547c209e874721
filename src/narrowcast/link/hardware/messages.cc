#include "narrowcast/link/hardware/messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>

#include "narrowcast/link/fields.h"
#include "narrowcast/link/parts.h"
#include "narrowcast/link/plan.h"
#include "narrowcast/pack/varint.h"
#include "narrowcast/wire/hardware/design.h"
#include "narrowcast/wire/piece.h"
#include "narrowcast/wire/record.h"

namespace narrowcast::link {
namespace {

using Buffer = std::vector<std::byte>;

void append(Bytes bytes, Buffer& out) { out.insert(out.end(), bytes.begin(), bytes.end()); }

void append_head(uint32_t number, uint64_t length, Buffer& out) {
  std::byte head[2 * kMaxVarintBytes];
  append({head, write_varint(length, write_varint(make_tag(number, WireType::kLength), head))},
         out);
}

// How many values a field's FIFO or RAM is sure to hold.
uint64_t capacity_of(const HardwareField& field, int bus_bits) {
  const bool holds_varints = field.is_varint && !field.values.is_ram;
  const int bits =
      holds_varints ? 8 * static_cast<int>(varint_size(low_mask(field.width))) : field.width;
  return uint64_t{field.depth} * bus_bits / bits;
}

// Any array that a job may cut, with a row for each of its own. Dense records are their bits.
PackedView bulk_of(const Message& message, const Field& field) {
  if (field.is_records()) return message.records(field).bits();
  return field.is_array() ? message.array(field).view()
                          : as_packed(ordinary_values(message, field));
}

// Writes an array or dense records in pieces that leave half of each FIFO free.
class PieceCutter {
 public:
  PieceCutter(const HardwareField& planned, const Message& message, int bus_bits,
              bool shares_the_link)
      : array_(bulk_of(message, *planned.field)),
        rest_(array_.as_integers()),
        header_{planned.field->number, array_.format(), array_.shape(), 0, 0, array_.encoding()} {
    if (planned.field->is_records()) {
      header_.shape = message.records(*planned.field).shape();
      header_.record_id = planned.format_id;
      codes_each_ = planned.width;
    }
    length_ = shares_the_link ? capacity_of(planned, bus_bits) / 2 : count();
    if (array_.format().is_scaled()) {
      // All of a piece's scales come before its first value.
      const uint64_t scales =
          std::max<uint64_t>(uint64_t{planned.depth} * bus_bits / 2 / planned.scales[0].width, 1);
      if (scales < array_.grid().blocks_in(0, count()))
        length_ = std::min(length_, array_.grid().start_of(scales));
    }
    const uint64_t lanes = planned.values.lanes;
    if (length_ < count()) length_ = std::max(length_ / lanes, uint64_t{1}) * lanes;
  }

  bool is_whole() const { return length_ >= count(); }

  // These are for one that is not whole.
  bool is_done() const { return header_.first == count(); }
  double progress() const { return static_cast<double>(header_.first) / count(); }

  void write_next(Buffer& out) {
    const BlockGrid& grid = array_.grid();
    uint64_t end = std::min(count(), header_.first + length_);
    if (array_.format().is_scaled() && end != count()) {
      if (const uint64_t start = grid.start_of(grid.block_of(end)); start > header_.first)
        end = start;
    }
    header_.count = end - header_.first;
    const PackedView codes = rest_.slice(0, header_.count * codes_each_);
    const PackedArray payload = codes.is_whole() ? PackedArray(codes, nullptr) : PackedArray(codes);
    rest_ = rest_.slice(codes.count(), rest_.count() - codes.count());

    // As varints, the payload is left alone.
    PackedParts parts = window(array_.parts(), array_.format(), grid,
                               {header_.first, header_.count}, Encoding::kVarint);
    parts.payload = payload.payload();
    header_.sizes = sizes_of(parts);
    const size_t size = piece_size(header_);
    out.resize(out.size() + size);
    copy_parts(parts, frame_piece(header_, MutableBytes(out).last(size)));
    header_.first = end;
  }

 private:
  uint64_t count() const { return header_.shape.count(); }

  PackedView array_;
  PackedView rest_;
  PieceHeader header_;
  uint64_t codes_each_ = 1;
  uint64_t length_ = 0;
};

class HardwareEncoder {
 public:
  HardwareEncoder(const Accelerator& accelerator, const Layout& layout, int bus_bits, int cluster)
      : accelerator_(accelerator),
        design_{.bus_bits = bus_bits, .cluster = cluster},
        fields_(hardware_fields(layout, design_)) {}

  void write_message(const Message& message, Buffer& out) const {
    std::map<uint32_t, PieceCutter> cutters;
    const auto is_cut_here = [&](const HardwareField& field) {
      return field.field->has_pieces() && is_cut(field) && message.has(*field.field) &&
             design_.cluster == 1;
    };
    for (const HardwareField& field : fields_) {
      if (!field.field->has_pieces() || !message.has(*field.field)) continue;
      // A cut array's rest goes behind the fields that follow it.
      const auto competes = [&](const HardwareField& other) {
        return &other > &field || (&other != &field && is_cut_here(other));
      };
      const bool shares =
          is_cut_here(field) && !field.values.is_ram && std::ranges::any_of(fields_, competes);
      const PieceCutter cutter(field, message, design_.bus_bits, shares);
      if (!cutter.is_whole()) cutters.emplace(field.field->number, cutter);
    }
    Message uncut = message;
    for (const auto& entry : cutters) uncut.clear(*message.layout().find(entry.first));
    uncut.unknown_fields.clear();
    const Buffer others = encode(uncut);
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
    if (std::ranges::any_of(cutters, [](const auto& entry) { return !entry.second.is_done(); })) {
      append_head(kEndOfFieldsMark, 0, out);
    }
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
    uint64_t unit = 1;
    for (const HardwareField& planned : fields_) {
      const Field& field = *planned.field;
      if (!is_cut(planned) || !message.has(field)) continue;
      const PackedView array = bulk_of(message, field);
      const Shape& shape = array.shape();
      if (!cut.empty() && rows_of(shape) != rows) {
        throw Error(fmt::format("it has {} rows, but {} has {}; list any array that is not cut in "
                                "Accelerator::uncut",
                                rows_of(shape), cut[0]->name, rows))
            .in_field(field.name);
      }
      cut.push_back(&field);
      rows = rows_of(shape);
      const uint64_t per_row = row_values(shape) / (field.is_records() ? planned.width : 1);
      step =
          std::min(step, capacity_of(planned, design_.bus_bits) / std::max<uint64_t>(per_row, 1));
      const bool is_flat = shape.rank() <= (field.is_records() ? 2 : 1);
      unit = common_step(unit,
                         rows_of_whole_blocks(array.format(), shape, is_flat, accelerator_.output));
    }
    step = unit * std::max<uint64_t>(
                      std::min(step / unit, divide_up(divide_up(rows, unit), design_.cluster)), 1);

    Message others = message;
    if (step < rows) std::ranges::for_each(cut, [&](const Field* field) { others.clear(*field); });
    for (uint64_t first = 0; first == 0 || first < rows; first += step) {
      Message part = others;
      for (const Field* field : step < rows ? cut : std::vector<const Field*>()) {
        const uint64_t count = std::min(step, rows - first);
        store_array(part, field->name, PackedArray(bulk_of(message, *field).rows(first, count)));
      }
      Buffer body;
      write_message(part, body);
      append_head(1, body.size(), out);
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

// The records of the single numbers and strings in one part of an answer.
using Singles = std::map<const Field*, std::string_view>;

// Nothing says whether they are sums, extremes or anything else, so only equal ones can be joined.
void require_same(const Singles& first, const Singles& later) {
  Singles unequal;
  std::ranges::set_symmetric_difference(first, later, std::inserter(unequal, unequal.end()));
  if (unequal.empty()) return;
  throw Error(
      "the parts of the job gave different values, which cannot be joined; make the field "
      "repeated, or use Cut::kNone")
      .in_field(unequal.begin()->first->name);
}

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
  cluster == 1 ? encoder.write_message(message, bytes) : encoder.write_batch(message, bytes);
  return bytes;
}

Message decode_from_hardware(const Layout& output, Bytes bytes, int cluster) {
  if (cluster == 1) return decode(output, bytes);
  // A merge would keep only the last part of a bytes field, where a job joins them.
  Buffer joined;
  std::map<const Field*, std::string> texts;
  std::optional<Singles> first_singles;
  for (Bytes rest = bytes; !rest.empty();) {
    Singles singles;
    for (Bytes body = take_record(rest, bytes.data()).payload; !body.empty();) {
      const Record record = take_record(body, bytes.data());
      const Field* field = output.find(record.number);
      if (field != nullptr && field->type == FieldType::kBytes && !field->is_repeated()) {
        texts[field] += text_of(record.payload);
        continue;
      }
      append(record.whole, joined);
      if (field != nullptr && !field->is_repeated() && !field->has_pieces()) {
        singles[field] = text_of(record.whole);
      }
    }
    if (!first_singles) first_singles = singles;
    require_same(*first_singles, singles);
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
