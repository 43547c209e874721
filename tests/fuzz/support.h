// What the fuzzers share. Any exception that leaves run() is a finding, Error too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "narrowcast/wire/message.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

namespace narrowcast::fuzz {

// Each fuzzer defines these two.
void run(std::string_view input);
std::vector<std::string> seeds();

void require(bool holds, std::string_view claim);
void require_same(std::string_view found, std::string_view expected, std::string_view what);

// The result of `call`, or nothing if it refuses its input.
template <class Call>
auto attempt(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error&) {
    return std::nullopt;
  }
}

template <class Call>
bool succeeds(const Call& call) {
  return attempt([&] { return call(), true; }).has_value();
}

// A number below `limit`, from the first bytes of `input`, which it removes.
uint64_t choose(std::string_view& input, uint64_t limit);

// Its values in their natural dtype. Throws Error for bad varints.
std::string unpacked(const PackedView& array);
// Unpacks every array in it.
void unpack_all(Message& message);

// These take paths from the root of the repository.
std::string source_path(std::string_view path);
std::vector<std::string> files_below(std::string_view folder, std::string_view extension);
// The manual's blocks of code in that language.
std::vector<std::string> manual_blocks(std::string_view language);

}  // namespace narrowcast::fuzz
