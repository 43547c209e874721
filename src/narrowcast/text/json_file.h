// Reads a JSON file that people write by hand. Each error has the keys that lead to its place, its
// `path`, and its line.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/text/json.h"

namespace narrowcast::detail {

// Gives `read` the one value of `text`. `what` it describes is a noun, such as "board".
void read_json_file(std::string_view text, std::string_view what, size_t most_bytes,
                    const std::function<void(JsonValue)>& read);

[[noreturn]] void fail(std::string_view path, JsonValue place, std::string cause);
[[noreturn]] void refuse(std::string_view path, JsonValue value, std::string_view wanted);

double read_number(std::string_view path, JsonValue value, double least, double most,
                   bool is_whole);
// A short string of one line.
std::string read_name(std::string_view path, JsonValue value);

// An object that has only known keys, each at most once.
class JsonMembers {
 public:
  struct Options {
    bool ignores_case = false;  // the known keys are then in lower case
    std::string_view keys_are;  // for a message, in place of their list
  };

  JsonMembers(JsonValue object, std::string path, const std::vector<std::string_view>& keys,
              const Options& options);

  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue need(std::string_view key) const;

  std::string path_of(std::string_view key) const;
  void rename(std::string path) { path_ = std::move(path); }

 private:
  JsonValue object_;
  std::string path_;
  std::vector<std::pair<std::string_view, JsonValue>> members_;  // keys as the caller spells them
};

}  // namespace narrowcast::detail
