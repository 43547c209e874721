#include "narrowcast/schema/narrow_field.h"

#include <fmt/format.h>

#include "narrowcast/number/text.h"
#include "narrowcast/schema/built_in.h"
#include "narrowcast/wire/bare_message.h"

namespace narrowcast::detail {
namespace {

// The fields of narrowcast.pb.Field, whose enums count as ours do.
enum OptionField : uint32_t {
  kType = 1,
  kEncoding,
  kOverflow,
  kScale,
  kBlock,
  kOffset,
  kMaxError,
  kRecord,
  kLanes,
  kDepth,
  kShape,
  kMemory,
  kCast
};

[[noreturn]] void throw_too_new() {
  throw Error("its option (narrowcast.pb.field) is for a later Narrowcast; upgrade this one");
}

template <class Enum>
Enum to_enum(uint64_t value, Enum last) {
  if (value > static_cast<uint64_t>(last)) throw_too_new();
  return static_cast<Enum>(value);
}

void merge(Bytes bytes, NarrowOption& option) {
  for_each_field(bytes, [&](const Record& record) {
    switch (record.number) {
      case kType: option.type = text_of(record.payload); break;
      case kEncoding: option.encoding = to_enum(record.value, Encoding::kVarint); break;
      case kOverflow: option.overflow = to_enum(record.value, Overflow::kNative); break;
      case kScale: option.scale = to_enum(record.value, Scale::kBlock); break;
      case kBlock: option.block = record.value; break;
      case kOffset: option.offset = record.value != 0; break;
      case kMaxError: option.max_error = bits_as<double>(record.value); break;
      case kRecord: option.record = text_of(record.payload); break;
      case kLanes: option.port.lanes = record.value; break;
      case kDepth: option.port.depth = record.value; break;
      case kShape: option.port.has_shape = record.value != 0; break;
      case kMemory: option.port.is_ram = to_enum(record.value, true); break;
      case kCast: option.port.cast = to_enum(record.value, Cast::kInt32); break;
      default: throw_too_new();
    }
  });
}

bool holds_pieces(const Field& field) {
  return field.is_repeated() && field.type == FieldType::kMessage &&
         field.message->name == "narrowcast.pb.Array";
}

[[noreturn]] void refuse_ordinary(const NarrowOption& option, const Field& field) {
  if (holds_pieces(field)) {
    throw Error(R"(the array's type is missing; add one, such as {type: "ap_int<5>"})");
  }
  if (field.type == FieldType::kMessage && option.encoding) {
    throw Error(
        "only a repeated message can have an encoding, which is DENSE; in the plain form that is "
        R"(repeated narrowcast.pb.Array with {record: "Name"})");
  }
  const bool has_twin = field.is_number() && field.type != FieldType::kEnum;
  throw Error(fmt::format(
      "encoding, overflow, scale, block, offset and max_error are for narrow types, and {} is "
      "none; {}",
      type_name(field), has_twin ? "use " + to_string(field.format) : "leave them out"));
}

Format with_scaling(const Format& format, const NarrowOption& option) {
  const Scale scale = option.block && option.scale == Scale::kNone ? Scale::kBlock : option.scale;
  if (format.is_mx()) {
    if (scale != Scale::kNone || option.offset) {
      throw Error(
          fmt::format("{} brings its own scales; leave scale, block and offset out, or use {}",
                      to_string(format), to_string(format.element())));
    }
    if (option.encoding == Encoding::kVarint) {
      throw Error(fmt::format("{} is dense only; leave encoding out", to_string(format)));
    }
    return format;
  }
  if (scale == Scale::kNone && option.offset) {
    throw Error("an offset needs a scale; add scale = ARRAY, ROW or BLOCK");
  }
  if (scale == Scale::kBlock && option.block.value_or(0) == 0) {
    throw Error("a block needs a size of at least 1; write block = 32, say");
  }
  if (scale != Scale::kBlock && option.block) {
    throw Error("only scale = BLOCK has a block size; leave one of the two out");
  }
  const Format scaled = format.scaled(scale, option.block.value_or(0), option.offset);
  validate(scaled);
  return scaled;
}

void make_array(const NarrowOption& option, const Format& format, Field& field) {
  if (!holds_pieces(field)) {
    throw Error("a narrow array travels as repeated narrowcast.pb.Array; give the field that type");
  }
  if (option.max_error && !(*option.max_error >= 0)) {
    throw Error("max_error bounds a distance; give it a number of at least 0");
  }
  field.type = FieldType::kArray;
  field.message = nullptr;
  field.format = with_scaling(format, option);
  field.encoding = option.encoding.value_or(Encoding::kDense);
  field.max_error = option.max_error;
}

void make_single(const NarrowOption& option, const Format& format, Field& field) {
  if (format.is_mx()) {
    throw Error(fmt::format("{} is for arrays; make the field repeated, or use {}",
                            to_string(format), to_string(format.element())));
  }
  if (option.encoding || option.has_scaling() || option.max_error) {
    throw Error(
        "encoding, scale, block, offset and max_error are for arrays; make the field repeated, or "
        "leave them out");
  }
  const bool is_signed = format.is_signed_linear();
  const bool fits_32 = format.width <= 32;
  if (field.type != (is_signed ? FieldType::kSint64 : FieldType::kUint64) &&
      (field.type != (is_signed ? FieldType::kSint32 : FieldType::kUint32) || !fits_32)) {
    throw Error(fmt::format("one {} travels as {}int{}; give the field that type",
                            to_string(format), is_signed ? 's' : 'u', fits_32 ? 32 : 64));
  }
  const uint64_t varint = code_to_varint(field.format, field.default_code);
  if (varint > format.code_mask()) {
    throw Error(fmt::format("the default is a code of {}, and must fit its {} bits",
                            to_string(format), format.width));
  }
  field.type = FieldType::kNarrow;
  field.format = format;
  field.default_code = varint_to_code(format, varint);
}

}  // namespace

std::optional<NarrowOption> find_narrow_option(std::string_view field_options) {
  std::optional<NarrowOption> option;
  for_each_field(bytes_of(field_options), [&](const Record& record) {
    if (tag_of(record) == bytes_tag(kFieldOptionNumber)) {
      merge(record.payload, option ? *option : option.emplace());
    }
  });
  return option;
}

void make_narrow(const NarrowOption& option, Field& field) {
  if (option.type.empty()) refuse_ordinary(option, field);
  const Format format = parse_format(option.type);
  field.is_repeated() ? make_array(option, format, field) : make_single(option, format, field);
  field.overflow = option.overflow;
}

void make_records(const NarrowOption& option, const Layout& record, Field& field) {
  if (!holds_pieces(field)) {
    throw Error("dense records travel as repeated narrowcast.pb.Array; give the field that type");
  }
  if (record.is_map_entry) {
    throw Error(
        fmt::format("{} is a map's entry; give the records a message of their own", record.name));
  }
  if (!option.type.empty()) throw Error("it has both a type and a record; leave one out");
  if (option.encoding == Encoding::kVarint)
    throw Error("records are dense only; leave encoding out");
  if (option.has_conversion()) {
    throw Error(fmt::format(
        "dense records take no overflow, scale, block, offset or max_error; leave them out, and "
        "give overflow to the fields of {}",
        record.name));
  }
  field.type = FieldType::kRecords;
  field.message = &record;
}

}  // namespace narrowcast::detail
