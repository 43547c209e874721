// A dense record: a message of fixed-width scalars as one code, its lowest-numbered field lowest.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "narrowcast/pack/records.h"
#include "narrowcast/wire/layout.h"

namespace narrowcast {

inline constexpr int kMaxRecordBits = 1024;

// Throws an Error that says why `layout` cannot be a record. The rest takes only those that can.
void check_record(const Layout& layout);

int record_width(const Layout& layout);

// Covers the width, and each field's number and type.
uint32_t record_format_id(const Layout& layout);

struct RecordMember {
  std::string path;  // "energy", or "place.x" in a nested record
  const Field* field = nullptr;
  int offset = 0;  // of its lowest bit in the record
};

// The scalars, lowest first.
std::vector<RecordMember> record_members(const Layout& layout);

// All of the above, for the layers that know no Layouts.
RecordFormat record_format(const Layout& layout);

// "dense records of survey.Hit (57 bits)"
std::string describe_records(const Layout& layout);
// The same for a format id; empty unless it is of records.
std::string describe_record_id(uint32_t id);

}  // namespace narrowcast
