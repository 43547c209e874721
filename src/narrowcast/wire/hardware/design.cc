#include "narrowcast/wire/hardware/design.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "narrowcast/number/format_id.h"
#include "narrowcast/number/named_formats.h"
#include "narrowcast/number/text.h"
#include "narrowcast/wire/dense_record.h"

namespace narrowcast {
namespace {

using Kind = HardwareField::Kind;

// An array's FIFO bounds its pieces when they interleave, and block RAM is this deep anyway.
constexpr uint32_t kArrayDepth = 512;
constexpr uint32_t kOtherDepth = 32;
constexpr int kMaxVarintLanes = 128;
constexpr int kMaxChunkBits = 8 * kMaxRecordBits;

// The fewest items of `bits` each that fill whole bytes, and a bus word or more.
int to_fill_bus(int bus_bits, int bits) {
  const int step = 8 / std::gcd(8, bits);
  return step * static_cast<int>(divide_up(bus_bits, step * bits));
}

Kind kind_of(const Field& field) {
  if (field.has_pieces()) return Kind::kArray;
  if (field.is_text()) return Kind::kText;
  if (!field.is_number()) return Kind::kMessage;
  return field.is_repeated() ? Kind::kNumbers : Kind::kNumber;
}

class Planner {
 public:
  explicit Planner(const HardwareDesign& design) : design_(design) {}

  std::vector<HardwareField> plan(const Layout& layout, const std::string& prefix) {
    if (std::ranges::count(enclosing_, &layout) != 0) {
      throw Error(
          fmt::format("{} contains itself, and hardware needs a stream for each level; "
                      "give it a type of fixed depth",
                      layout.name));
    }
    enclosing_.push_back(&layout);
    std::vector<HardwareField> fields;
    for (const Field& field : layout.fields) {
      if (++count_ > kMaxHardwareFields) {
        throw Error(
            fmt::format("hardware takes at most {} fields, nested ones included; give it a "
                        "message with just those that it needs",
                        kMaxHardwareFields));
      }
      try {
        fields.push_back(plan(field, prefix + std::string(field.name)));
      } catch (Error& error) {
        error.in_field(field.name);
        throw;
      }
    }
    enclosing_.pop_back();
    return fields;
  }

 private:
  HardwareField plan(const Field& field, const std::string& path) {
    HardwareField planned{.field = &field, .kind = kind_of(field), .path = path};
    planned.width = planned.kind == Kind::kText      ? 8
                    : planned.kind == Kind::kMessage ? 1
                    : field.is_records()             ? record_width(*field.message)
                                                     : field.format.width;
    planned.is_varint = field.is_array() ? field.encoding == Encoding::kVarint
                                         : field.wire_type() == WireType::kVarint;
    planned.depth = field.port.depth.value_or(field.has_pieces() ? kArrayDepth : kOtherDepth);
    planned.values = values_of(planned);
    if (field.has_pieces()) plan_pieces(planned);
    if (field.port.cast != Cast::kNone && !design_.is_loopback) {
      planned.is_cast = true;
      planned.values.width = 32;
      planned.values.format =
          format_of(field.port.cast == Cast::kInt32 ? DType::kInt32 : DType::kFloat32);
      planned.values.meaning += " as " + to_string(planned.values.format);
    }
    if (planned.kind == Kind::kMessage) {
      if (design_.cluster > 1) {
        throw Error(
            "a cluster deals out messages that have no nested ones; make these dense "
            "records, or move their fields up");
      }
      planned.fields = plan(*field.message, path + ".");
    }
    return planned;
  }

  HardwareStream values_of(const HardwareField& planned) {
    const Field& field = *planned.field;
    HardwareStream values = stream(planned, "", declared_type(field), planned.width);
    if (planned.kind == Kind::kMessage) return values;
    if (planned.kind != Kind::kText) {
      values.field = &field;
      values.format = field.format.element();
    }
    if (planned.kind == Kind::kNumber) return values;

    const int unit = planned.is_varint ? 8 : planned.width;
    values.lanes = field.port.lanes != 0 ? static_cast<int>(field.port.lanes)
                                         : to_fill_bus(design_.bus_bits, unit);
    if (planned.is_varint && values.lanes > kMaxVarintLanes) {
      throw Error(fmt::format("varints have at most {} lanes", kMaxVarintLanes));
    }
    const int beats = to_fill_bus(design_.bus_bits, values.lanes * unit);
    if (beats * values.lanes * unit > kMaxChunkBits) {
      throw Error(
          fmt::format("{} lanes of {} bits need a shifter of over {} bits; take fewer "
                      "lanes, or a multiple of 8",
                      values.lanes, unit, kMaxChunkBits));
    }
    // A RAM holds as many values whatever their encoding.
    const int word_beats = to_fill_bus(design_.bus_bits, values.lanes * planned.width);
    values.buffer_beats = std::bit_ceil(std::max(planned.depth * word_beats, 2U));
    values.is_ram = field.port.is_ram && !design_.is_loopback;
    return values;
  }

  void plan_pieces(HardwareField& planned) {
    const Field& field = *planned.field;
    Format stored = stored_format(field.format, DType::kFloat32);
    if (field.format.scale_type == ScaleType::kFloat64 ||
        design_.float64_scales.contains(planned.path)) {
      stored.scale_type = ScaleType::kFloat64;
    }
    planned.format_id = field.is_records() ? record_format_id(*field.message) : format_id(stored);
    if (field.port.has_shape || stored.is_scaled() || design_.is_loopback) {
      planned.shape = stream(planned, "_shape", "its extents", 32);
    }
    if (!stored.is_scaled()) return;
    if (stored.block > kMaxHardwareCount) throw Error("hardware's blocks have under 2^32 values");
    const Format type = stored.is_mx()              ? Format::e8m0()
                        : stored.scale_bytes() == 4 ? kFloat32
                                                    : kFloat64;
    for (const std::string_view part : {"scales", "offsets"}) {
      if (part == "offsets" && !stored.has_offset) break;
      HardwareStream& scales = planned.scales.emplace_back(
          stream(planned, fmt::format("_{}", part),
                 fmt::format("its {}, {}", part, to_string(type)), type.width));
      scales.format = type;
      scales.lanes =
          static_cast<int>(stored.block == 0 ? 1 : divide_up(planned.values.lanes, stored.block));
      scales.lanes = std::min(scales.lanes, to_fill_bus(design_.bus_bits, type.width));
      scales.buffer_beats = planned.values.buffer_beats;
    }
  }

  HardwareStream stream(const HardwareField& planned, std::string_view suffix,
                        const std::string& meaning, int width) {
    std::string name = planned.path + std::string(suffix);
    std::ranges::replace(name, '.', '_');
    if (const auto [owner, is_new] = owners_.emplace(name, planned.path); !is_new) {
      throw Error(fmt::format("it and {} would both have a stream called {}; rename one",
                              owner->second, name));
    }
    return {.name = name,
            .meaning = fmt::format("{}: {}", planned.path, meaning),
            .width = width,
            .buffer_beats = kOtherDepth,
            .format = Format::integer(std::min(width, 64), false)};
  }

  const HardwareDesign& design_;
  std::vector<const Layout*> enclosing_;
  std::map<std::string, std::string> owners_;  // of each stream's name
  int count_ = 0;
};

void find_float64_scales(const Message& message, const std::string& prefix,
                         std::set<std::string>& paths) {
  for (const Field& field : message.layout().fields) {
    if (!message.has(field)) continue;
    const std::string path = prefix + std::string(field.name);
    if (field.is_array() && message.array(field).format().scale_type == ScaleType::kFloat64)
      paths.insert(path);
    if (field.type != FieldType::kMessage) continue;
    for (const Message& inner :
         field.is_repeated() ? message.messages(field) : std::span(message.message(field), 1)) {
      find_float64_scales(inner, path + ".", paths);
    }
  }
}

// FNV-1a, over words.
void mix(uint32_t& hash, const std::vector<HardwareField>& fields) {
  for (const HardwareField& planned : fields) {
    const Field& field = *planned.field;
    for (const uint32_t word :
         {field.number, static_cast<uint32_t>(field.type), uint32_t{field.is_repeated()},
          format_id(field.format), planned.format_id, uint32_t{planned.is_varint}, planned.depth,
          field.port.lanes, static_cast<uint32_t>(planned.fields.size())}) {
      hash = std::rotl((hash ^ word) * 16777619U, 13);
    }
    mix(hash, planned.fields);
  }
}

}  // namespace

HardwareDesign loopback_design(const Message& sample) {
  HardwareDesign design{.input = &sample.layout(), .output = &sample.layout(), .is_loopback = true};
  find_float64_scales(sample, "", design.float64_scales);
  return design;
}

uint32_t hardware_id(const Layout& input, const Layout& output) {
  uint32_t hash = 2166136261U;
  for (const Layout* layout : {&input, &output}) {
    mix(hash, hardware_fields(*layout, {}));
    hash = ~hash;
  }
  return hash;
}

std::vector<HardwareField> hardware_fields(const Layout& layout, const HardwareDesign& design) {
  if (design.bus_bits < 32 || design.bus_bits > 1024 ||
      !std::has_single_bit<unsigned>(design.bus_bits)) {
    throw Error(
        fmt::format("a bus has 32, 64, 128, 256, 512 or 1024 bits, not {}", design.bus_bits));
  }
  if (design.cluster < 1 || design.cluster > kMaxCluster) {
    throw Error(fmt::format("a cluster has from 1 to {} accelerators, not {}", kMaxCluster,
                            design.cluster));
  }
  return Planner(design).plan(layout, "");
}

std::vector<HardwareStream> hardware_streams(const std::vector<HardwareField>& fields) {
  std::vector<HardwareStream> streams;
  for (const HardwareField& field : fields) {
    streams.push_back(field.values);
    if (field.shape) streams.push_back(*field.shape);
    streams.insert(streams.end(), field.scales.begin(), field.scales.end());
    std::ranges::move(hardware_streams(field.fields), std::back_inserter(streams));
  }
  return streams;
}

}  // namespace narrowcast
