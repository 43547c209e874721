// What commands print: tables for people, JSON for programs, warnings and progress.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "narrowcast/number/exact.h"
#include "narrowcast/number/printable.h"
#include "narrowcast/pack/shape.h"

namespace narrowcast::cli {

// A JSON value, held as its text: Json::object({{"bytes", 17}, {"fields", Json::array(fields)}}).
class Json {
 public:
  using Members = std::vector<std::pair<std::string_view, Json>>;

  Json() = default;  // null
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(double value);  // null unless finite
  Json(const Exact& value);
  explicit Json(const Shape& shape);
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}

  // `text` is JSON already.
  static Json from_text(std::string text);
  static Json array(const std::vector<Json>& items);
  static Json object(const Members& members);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

void print(const Json& json, std::FILE* out = stdout);

// Columns as wide as their cells. `alignment` has an 'l' or an 'r' for each.
using Row = std::vector<std::string>;
void print_table(const std::vector<Row>& rows, std::string_view alignment, std::FILE* out = stdout);

// "512 B", "1.50 MiB"
std::string byte_size(uint64_t bytes);

// "12.5%"; a share that is not quite none or all is never rounded to that.
std::string percent(double share);

// "1 record", "2 records"
std::string count_of(uint64_t count, std::string_view noun);

void warn(std::string_view message);

// A line on standard error, if that is a terminal and the work has lasted long enough to notice.
class Progress {
 public:
  Progress(std::string_view label, uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(uint64_t amount);

 private:
  std::string label_;
  uint64_t total_;
  uint64_t done_ = 0;
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace narrowcast::cli
