// A record whose repeated messages stay in the file and are decoded one at a time, since a Message
// for each would take many times the file's size.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "narrowcast/cli/table_fields.h"
#include "narrowcast/wire/file/reader.h"
#include "narrowcast/wire/occurrences.h"

namespace narrowcast::cli {

// The items of one repeated message field.
class ItemList {
 public:
  uint64_t size() const { return stored_.size() + decoded_.size(); }
  // The index may not fall from one call to the next, which ends the life of the item before.
  const Message& at(uint64_t index);

 private:
  friend class SplitRecord;

  const TableField* member_ = nullptr;  // any one
  DecodeOptions options_;
  detail::Occurrences stored_;
  std::span<const Message> decoded_;  // of a list that has to be decoded with its record
  detail::Occurrences::Cursor cursor_;
  uint64_t taken_ = 0;
  std::optional<Message> item_;
};

class SplitRecord {
 public:
  // `members` has one member of each list, in the fields' order.
  SplitRecord(const Layout& layout, std::span<const TableField* const> members);
  SplitRecord(const SplitRecord&) = delete;
  SplitRecord& operator=(const SplitRecord&) = delete;

  // Takes the place of the record before, as in FileRecord::decode_into.
  void read(const FileRecord& stored, bool verify_arrays);

  // All else; the lists may be empty here.
  const Message& rest() const { return rest_; }
  ItemList& list_of(const TableField& member);

 private:
  std::span<ItemList> lists_within(FieldPath path);
  bool replaces_items(FieldPath path);
  bool split(Bytes body, std::vector<const Field*>& path, const Layout& layout,
             const std::byte* origin, std::string& kept);

  std::vector<ItemList> lists_;
  std::string rest_bytes_;  // which rest_'s arrays refer to
  Message rest_;
};

// One element of a message field, with its tag and length.
void append_record(const Field& field, Bytes body, std::string& out);

// One member of each repeated message field.
std::vector<const TableField*> one_member_of_each_list(std::span<const TableField> fields);

}  // namespace narrowcast::cli
