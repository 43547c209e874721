#include "narrowcast/wire/dense_record.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/number/error.h"
#include "narrowcast/number/format_id.h"

namespace narrowcast {
namespace {

constexpr uint32_t kFamily = 6;
constexpr int kIdHashShift = 13;

// Empty if the field can be a member.
std::string_view unfit(const Field& field) {
  if (field.is_map()) return "is a map; give it a fixed width, or leave encoding out";
  if (field.is_repeated()) return "is repeated; give it a fixed width, or leave encoding out";
  if (field.is_text()) return "has no fixed width; give it one, or leave encoding out";
  if (field.oneof >= 0) return "is in a oneof, but a record has every member; take it out of that";
  if (field.label == Label::kOptional && field.is_number()) {
    return R"(is optional, but a record has every member; drop "optional", or make it "required")";
  }
  return "";
}

// Stops counting once `width` is past the limit, since nesting can double it at each level.
void check_members(const Layout& layout, std::vector<const Layout*>& outer, int& width) {
  if (layout.fields.empty()) throw Error(fmt::format("{} has no fields; give it one", layout.name));
  if (outer.size() == kMaxNesting) {
    throw Error(fmt::format("its messages nest more than {} deep; flatten them", kMaxNesting));
  }
  outer.push_back(&layout);
  for (const Field& field : layout.fields) {
    if (const std::string_view cause = unfit(field); !cause.empty()) {
      throw Error(fmt::format("{}.{} {}", layout.name, field.name, cause));
    }
    if (field.is_number()) {
      width += field.format.width;
    } else if (std::ranges::find(outer, field.message) != outer.end()) {
      throw Error(fmt::format("{} holds itself through {}.{}; leave encoding out",
                              field.message->name, layout.name, field.name));
    } else {
      check_members(*field.message, outer, width);
    }
    if (width > kMaxRecordBits) {
      throw Error(fmt::format("{}.{} takes it past {} bits; narrow its fields, or split it",
                              layout.name, field.name, kMaxRecordBits));
    }
  }
  outer.pop_back();
}

void add_members(const Layout& layout, const std::string& prefix, std::vector<RecordMember>& all) {
  for (const Field& field : layout.fields) {
    std::string path = prefix + std::string(field.name);
    if (field.is_number()) {
      const int offset = all.empty() ? 0 : all.back().offset + all.back().field->format.width;
      all.push_back({std::move(path), &field, offset});
    } else {
      add_members(*field.message, path + ".", all);
    }
  }
}

}  // namespace

void check_record(const Layout& layout) {
  std::vector<const Layout*> outer;
  int width = 0;
  try {
    check_members(layout, outer, width);
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be a dense record: {}", layout.name, error.cause()));
  }
}

int record_width(const Layout& layout) {
  int width = 0;
  for (const Field& field : layout.fields) {
    width += field.is_number() ? field.format.width : record_width(*field.message);
  }
  return width;
}

uint32_t record_format_id(const Layout& layout) {
  uint32_t hash = 2166136261U;  // FNV-1a
  for (const Field& field : layout.fields) {
    const uint32_t id =
        field.is_number() ? format_id(field.format) : record_format_id(*field.message);
    const uint64_t both = field.number | uint64_t{id} << 32;
    for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (both >> shift & 0xff)) * 16777619U;
  }
  return kFamily | (record_width(layout) - 1U) << detail::kIdWidthShift |
         (hash >> kIdHashShift << kIdHashShift);
}

std::vector<RecordMember> record_members(const Layout& layout) {
  std::vector<RecordMember> members;
  add_members(layout, "", members);
  return members;
}

RecordFormat record_format(const Layout& layout) {
  RecordFormat format{std::string(layout.name), record_format_id(layout), record_width(layout)};
  for (auto& [path, field, offset] : record_members(layout)) {
    format.members.push_back({std::move(path), field->format, offset, field->overflow});
  }
  return format;
}

std::string describe_records(const Layout& layout) {
  return fmt::format("dense records of {} ({} bits)", layout.name, record_width(layout));
}

std::string describe_record_id(uint32_t id) {
  if ((id & low_mask(detail::kIdWidthShift)) != kFamily) return "";
  return fmt::format("dense records with other fields ({} bits)",
                     ((id & low_mask(kIdHashShift)) >> detail::kIdWidthShift) + 1);
}

}  // namespace narrowcast
