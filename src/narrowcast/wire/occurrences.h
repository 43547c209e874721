// Occurrences: where the records of one repeated field lie in a message's bytes.
#pragma once

#include <cstddef>
#include <vector>

#include "narrowcast/wire/record.h"

namespace narrowcast::detail {

// A run reaches from the field's first record to its last within one enclosing record, other fields
// and all. Only a message that protobuf merges from several records has more than one.
class Occurrences {
 public:
  class Cursor {
   public:
    Cursor() = default;
    explicit Cursor(const Occurrences& all) : all_(&all), rest_(all.first_) {}

    // The field's next record, if there is one.
    bool next(Record& record);

   private:
    const Occurrences* all_ = nullptr;
    Bytes rest_;
    size_t later_taken_ = 0;
  };

  void add(const Field& field, Bytes record, const std::byte* enclosing_end,
           const std::byte* origin);

  size_t size() const { return size_; }
  // Null until a record is added.
  const Field* field() const { return field_; }
  // The first byte of the outermost message.
  const std::byte* origin() const { return origin_; }

 private:
  const Field* field_ = nullptr;
  const std::byte* origin_ = nullptr;
  const std::byte* enclosing_end_ = nullptr;
  size_t size_ = 0;
  Bytes first_;
  std::vector<Bytes> later_;
};

}  // namespace narrowcast::detail
