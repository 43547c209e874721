// What the tests of messages share.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "narrowcast/schema/schema.h"
#include "narrowcast/wire/message.h"

namespace narrowcast {

using Buffer = std::vector<std::byte>;

inline Buffer from_hex(std::string_view hex) {
  Buffer bytes;
  for (size_t i = 0; i < hex.size(); i += hex[i] == ' ' ? 1 : 2) {
    if (hex[i] != ' ') bytes.push_back(std::byte(std::stoi(std::string(hex.substr(i, 2)), {}, 16)));
  }
  return bytes;
}

inline Buffer operator+(Buffer a, const Buffer& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// The text of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// From the test schemas' text, where generated code has the same as constants.
inline const Layout& loaded(std::string_view full_name) {
  static const Schema schemas[] = {Schema::load(SCHEMA_DIR "/survey.proto"),
                                   Schema::load(SCHEMA_DIR "/three.proto"),
                                   Schema::load(SCHEMA_DIR "/two.proto")};
  for (const Schema& schema : schemas) {
    if (const Layout* layout = schema.find(full_name)) return *layout;
  }
  throw Error("no such message");
}

}  // namespace narrowcast
