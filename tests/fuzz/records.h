// A mutator for any protobuf message. It changes one record at any depth, and mends the lengths
// around it.
#pragma once

#include <random>

#include "fuzz/support.h"
#include "narrowcast/wire/bare_message.h"

namespace narrowcast::fuzz {

inline void mutate_bytes(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 32);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
}

inline void mutate_message(std::string& message, std::minstd_rand& random) {
  std::vector<Record> records;
  const bool is_message = succeeds([&] {
    detail::for_each_field(bytes_of(message), [&](const Record& one) { records.push_back(one); });
  });
  if (!is_message || random() % 16 == 0) return mutate_bytes(message);

  const auto number = [&] {
    return random() % 4 != 0 ? random() % 20 : (uint64_t{2} << random() % 64) - random() % 2;
  };
  std::string fresh;
  if (records.empty() || random() % 16 == 0) {
    const uint32_t field = 1 + random() % 18;
    if (random() % 2 == 0) detail::append_field(fresh, detail::number_tag(field), number());
    if (fresh.empty()) detail::append_field(fresh, detail::bytes_tag(field), std::string_view());
    message += fresh;
    return;
  }
  // Of two, the longer, which has more within it.
  const auto any = [&] { return records[random() % records.size()]; };
  const Record record =
      std::ranges::max(any(), any(), {}, [](const Record& one) { return one.whole.size(); });
  if (random() % 8 == 0) {
    if (random() % 2 == 0) fresh.append(text_of(any().whole)).append(text_of(record.whole));
  } else if (record.type == WireType::kLength) {
    std::string inner(text_of(record.payload));
    mutate_message(inner, random);
    detail::append_field(fresh, detail::bytes_tag(record.number), inner);
  } else {
    const uint64_t near = record.value + random() % 5 - 2;
    detail::append_field(fresh, detail::number_tag(record.number),
                         random() % 2 == 0 ? near : number());
  }
  message.replace(text_of(record.whole).data() - message.data(), record.whole.size(), fresh);
}

}  // namespace narrowcast::fuzz
