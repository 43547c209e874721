#include "narrowcast/cli/report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "narrowcast/number/text.h"
#include "narrowcast/schema/json/json.h"

namespace narrowcast::cli {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(200);

size_t characters_in(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

Json::Json(double value) {
  if (std::isfinite(value)) text_ = fmt::format("{}", value);
}

Json::Json(const Exact& value) {
  if (value.kind == Exact::Kind::kFinite) text_ = to_string(value);
}

Json::Json(const Shape& shape) : Json(array({shape.extents().begin(), shape.extents().end()})) {}

Json::Json(std::string_view value) : text_(json_string(value)) {}

Json Json::from_text(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::array(const std::vector<Json>& items) {
  Json json;
  json.text_ = "[";
  for (const Json& item : items) json.text_ += (&item == items.data() ? "" : ", ") + item.text_;
  json.text_ += "]";
  return json;
}

Json Json::object(const Members& members) {
  Json json;
  json.text_ = "{";
  for (const auto& [key, value] : members) {
    json.text_ += (json.text_.size() == 1 ? "" : ", ") + Json(key).text_ + ": " + value.text_;
  }
  json.text_ += "}";
  return json;
}

void print(const Json& json, std::FILE* out) { fmt::print(out, "{}\n", json.text()); }

void print_table(const std::vector<Row>& rows, std::string_view alignment, std::FILE* out) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characters_in(row[i]));
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - characters_in(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print(out, "{}\n", printable_line(line));
  }
}

std::string byte_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; size >= 1024; size /= 1024) ++prefix;
  return fmt::format("{:.{}f} {}iB", size, size < 10 ? 2 : 1, *prefix);
}

std::string percent(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return fmt::format("{:.1f}%", 100 * share);
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void warn(std::string_view message) {
  fmt::print(stderr, "ncast: warning: {}\n", printable_line(message));
}

Progress::Progress(std::string_view label, uint64_t total)
    : label_(printable_line(label)),
      total_(std::max<uint64_t>(total, 1)),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_update_(std::chrono::steady_clock::now() + kProgressInterval) {}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::advance(uint64_t amount) {
  done_ += amount;
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now < next_update_) return;
  next_update_ = now + kProgressInterval;
  shown_ = true;
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
  fmt::print(stderr, "\r{} {:3.0f}%\x1b[K", label_, 100 * share);
}

}  // namespace narrowcast::cli
