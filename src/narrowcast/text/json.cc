// The only file that includes nlohmann-json, which is slow to compile.
#include "narrowcast/text/json.h"
#include "narrowcast/number/printable.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

namespace narrowcast {
namespace detail {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// The parser does not tell how far it has read, but its iterator can.
struct TellingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return **position; }
  TellingIterator& operator++() {
    ++*position;
    return *this;
  }
  bool operator==(const TellingIterator& other) const { return *position == *other.position; }

  const char** position;
};

// The parser's message without its own place and its excerpt; or a plainer one for a common slip.
std::string_view cause_of(const std::exception& error, std::string_view text, size_t place) {
  const std::string_view rest = text.substr(place);
  const std::string_view before =
      text.substr(0, text.substr(0, place).find_last_not_of(kSpace) + 1);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return "it is UTF-16; save it as UTF-8";
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return R"(write "NaN", "Infinity" and "-Infinity" in quotes)";
  }
  if (rest.starts_with("//") || rest.starts_with("/*")) return "it may have no comments";
  if (before.ends_with(',') && (rest.starts_with(']') || rest.starts_with('}'))) {
    return "no comma may follow the last item";
  }
  std::string_view cause = error.what();
  const size_t dash = cause.find(" - ");
  cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
  return cause.substr(0, cause.find("; last read"));
}

}  // namespace

// Takes the events of nlohmann's SAX interface.
class JsonDocument::Builder {
 public:
  Builder(JsonDocument& document, size_t start)
      : document_(document),
        text_(document.text_),
        token_end_(start),
        position_(&text_[0] + start) {}

  void build() {
    const char* end = text_.data() + text_.size();
    nlohmann::json::sax_parse(TellingIterator{&position_}, TellingIterator{&end}, this,
                              nlohmann::json::input_format_t::json, /*strict=*/false);
    document_.end_ = std::min(text_.find_first_not_of(kSpace, token_end_), text_.size());
  }

  bool null() { return add(JsonKind::kNull); }
  bool boolean(bool value) { return add(value ? JsonKind::kTrue : JsonKind::kFalse); }
  bool number_integer(int64_t) { return add(JsonKind::kNumber); }
  bool number_unsigned(uint64_t) { return add(JsonKind::kNumber); }
  bool number_float(double, const std::string&) { return add(JsonKind::kNumber); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool key(std::string& text) { return string(text); }
  bool string(std::string& text) {
    add(JsonKind::kString);
    Node& node = document_.nodes_.back();
    node.is_escaped = node.link != text.size() + 2;
    if (!node.is_escaped) return true;
    node.link = document_.strings_.size();
    document_.strings_.push_back(text);
    return true;
  }
  bool start_object(size_t) { return open(JsonKind::kObject); }
  bool start_array(size_t) { return open(JsonKind::kList); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(size_t, const std::string&, const std::exception& error) {
    const size_t place = std::max<size_t>(consumed(), 1) - 1;
    throw Error(fmt::format("this is not JSON: {:.200}", cause_of(error, text_, place)))
        .at_byte(place);
  }

 private:
  size_t consumed() const { return position_ - text_.data(); }

  bool add(JsonKind kind) {
    // Between tokens are only spaces, separators and a byte-order mark, which is negative here.
    const auto is_gap = [](signed char c) { return c <= ' ' || c == ',' || c == ':'; };
    size_t start = token_end_;
    while (is_gap(text_[start])) ++start;
    token_end_ = consumed();
    // To find the end of a number, the parser reads one character more.
    const char last = text_[token_end_ - 1];
    if (kind == JsonKind::kNumber && (last < '0' || last > '9')) --token_end_;
    document_.nodes_.push_back({kind, false, start, token_end_ - start});
    return true;
  }

  bool open(JsonKind kind) {
    constexpr size_t kMostLevels =
        400;  // for messages 100 deep: a map takes two, an array up to 32
    if (open_.size() == kMostLevels) {
      throw Error("the JSON is nested too deep: brackets nest at most " +
                  std::to_string(kMostLevels) + " deep")
          .at_byte(consumed() - 1);
    }
    open_.push_back(document_.nodes_.size());
    return add(kind);
  }

  bool close() {
    document_.nodes_[open_.back()].link = document_.nodes_.size();
    open_.pop_back();
    return add(JsonKind::kEnd);
  }

  JsonDocument& document_;
  std::string_view text_;
  size_t token_end_;
  const char* position_;
  std::vector<size_t> open_;
};

JsonDocument::JsonDocument(std::string_view text, size_t start) : text_(text) {
  if (start == text.size()) throw Error("there is no JSON value").at_byte(start);
  nodes_.reserve(32);  // most small records
  Builder(*this, start).build();
}

std::string_view JsonValue::text() const {
  const uint64_t link = document_->nodes_[node_].link;
  if (document_->nodes_[node_].is_escaped) return document_->strings_[link];
  if (kind() == JsonKind::kString) return document_->text_.substr(offset() + 1, link - 2);
  const bool is_container = kind() == JsonKind::kList || kind() == JsonKind::kObject;
  return document_->text_.substr(
      offset(), is_container ? document_->nodes_[link].offset + 1 - offset() : link);
}

void JsonValue::refuse(std::string_view wanted) const {
  std::string found = fmt::format("{:.40}", text());
  if (kind() == JsonKind::kString) found = json_string(found);
  if (kind() == JsonKind::kList) found = "a list";
  if (kind() == JsonKind::kObject) found = "an object";
  throw Error(fmt::format("expected {}, not {}", wanted, found)).at_byte(offset());
}

Error with_line(const Error& error, std::string_view text) {
  if (!error.byte_offset()) return error;
  const std::string_view before = text.substr(0, *error.byte_offset());
  Error placed(fmt::format("{} (line {}, column {})", error.cause(),
                           std::count(before.begin(), before.end(), '\n') + 1,
                           before.size() - before.rfind('\n')));
  placed.in_field(error.field()).at_byte(*error.byte_offset());
  if (error.index()) placed.at_index(*error.index());
  return placed;
}

}  // namespace detail

std::string json_string(std::string_view text) {
  const auto is_plain = [](uint8_t c) { return c >= ' ' && c < 0x7f && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    std::string quoted(text.size() + 2, '"');
    text.copy(&quoted[1], text.size());
    return quoted;
  }
  const auto dump = [&](bool as_ascii) {
    return nlohmann::json(text).dump(-1, ' ', as_ascii, nlohmann::json::error_handler_t::replace);
  };
  // JSON allows some characters that would steer a terminal.
  std::string quoted = dump(false);
  return printable(quoted) == quoted ? quoted : dump(true);
}

}  // namespace narrowcast
