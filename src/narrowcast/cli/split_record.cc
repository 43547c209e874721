#include "narrowcast/cli/split_record.h"

#include <fmt/format.h>

#include <algorithm>

#include "narrowcast/wire/codec/read.h"

namespace narrowcast::cli {
namespace {

bool begins_with(FieldPath path, FieldPath start) {
  return path.size() >= start.size() && std::ranges::equal(path.first(start.size()), start);
}

}  // namespace

const Message& ItemList::at(uint64_t index) {
  if (!decoded_.empty()) return decoded_[index];
  if (taken_ == 0) cursor_ = detail::Occurrences::Cursor(stored_);
  if (item_ && taken_ > index) return *item_;
  Record record;
  for (; taken_ <= index; ++taken_) cursor_.next(record);
  try {
    if (!item_) item_.emplace(*stored_.field()->message);
    decode_into(record.payload, *item_, options_);
    return *item_;
  } catch (Error& error) {
    error.shift(0, record.payload.data() - stored_.origin())
        .in_field(fmt::format("{}[{}]", member_->list_name(), index));
    throw;
  }
}

SplitRecord::SplitRecord(const Layout& layout, std::span<const TableField* const> members)
    : lists_(members.size()), rest_(layout) {
  for (size_t i = 0; i < members.size(); ++i) lists_[i].member_ = members[i];
}

void SplitRecord::read(const FileRecord& stored, bool verify_arrays) {
  if (lists_.empty()) return stored.decode_into(rest_, verify_arrays);
  for (ItemList& list : lists_) {
    list.options_.owner = stored.file.owner();
    list.stored_ = {};
    list.taken_ = 0;
  }
  try {
    std::vector<const Field*> path;
    FileRecord shortened = stored;
    rest_bytes_.clear();
    if (split(stored.message, path, rest_.layout(), stored.file.bytes().data(), rest_bytes_)) {
      shortened.message = bytes_of(rest_bytes_);
    } else {
      for (ItemList& list : lists_) list.stored_ = {};
    }
    shortened.decode_into(rest_, verify_arrays);
  } catch (const Error&) {
    stored.decode(rest_.layout(),
                  verify_arrays);  // which knows the field and the place in the file
    throw;
  }
  for (ItemList& list : lists_) {
    const FieldPath path = list.member_->path_to_list();
    const Message* owner = owner_of(rest_, path);
    list.decoded_ = owner != nullptr ? owner->messages(*path.back()) : std::span<const Message>();
  }
}

ItemList& SplitRecord::list_of(const TableField& member) {
  return lists_within(member.path_to_list()).front();
}

std::span<ItemList> SplitRecord::lists_within(FieldPath path) {
  const auto start_of = [&](const ItemList& list) {
    return FieldPath(list.member_->path).first(std::min(path.size(), list.member_->path.size()));
  };
  const auto is_before = [](FieldPath a, FieldPath b) {
    return std::ranges::lexicographical_compare(a, b);
  };
  return std::ranges::equal_range(lists_, path, is_before, start_of);
}

// Whether the field at `path` shares a oneof with a message whose items have been set aside.
bool SplitRecord::replaces_items(FieldPath path) {
  const Field& field = *path.back();
  if (field.oneof < 0) return false;
  return std::ranges::any_of(lists_within(path.first(path.size() - 1)), [&](const ItemList& list) {
    const Field* other = list.member_->path[path.size() - 1];
    return other != &field && other->oneof == field.oneof && list.stored_.size() != 0;
  });
}

// False if only the decoder of the whole record can tell which items count.
bool SplitRecord::split(Bytes body, std::vector<const Field*>& path, const Layout& layout,
                        const std::byte* origin, std::string& kept) {
  const auto depth = static_cast<int>(path.size());
  for (Bytes left = body; !left.empty();) {
    const Record record = take_record(left, origin, depth);
    const Field* field = layout.find(record.number);
    path.push_back(field);
    if (field != nullptr && replaces_items(path)) return false;
    const std::span<ItemList> lists = lists_within(path);
    if (field == nullptr || lists.empty() || record.type != WireType::kLength ||
        (field->is_map() && detail::has_unnamed_value(*field, record.payload, origin, depth + 1))) {
      kept += text_of(record.whole);
    } else if (field->is_repeated()) {
      lists.front().stored_.add(*field, record.whole, body.data() + body.size(), origin);
    } else {
      std::string inner;
      if (!split(record.payload, path, *field->message, origin, inner)) return false;
      append_record(*field, bytes_of(inner), kept);
    }
    path.pop_back();
  }
  return true;
}

void append_record(const Field& field, Bytes body, std::string& out) {
  std::byte head[2 * kMaxVarintBytes];
  std::byte* const tag_end = write_varint(make_tag(field.number, WireType::kLength), head);
  out.append(text_of({head, write_varint(body.size(), tag_end)})).append(text_of(body));
}

std::vector<const TableField*> one_member_of_each_list(std::span<const TableField> fields) {
  std::vector<const TableField*> members;
  for (const TableField& field : fields) {
    if (!field.is_item_member()) continue;
    if (members.empty() || !begins_with(field.path, members.back()->path_to_list()))
      members.push_back(&field);
  }
  return members;
}

}  // namespace narrowcast::cli
