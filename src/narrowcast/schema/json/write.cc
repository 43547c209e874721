#include <fmt/format.h>

#include <cstring>

#include "narrowcast/number/text.h"
#include "narrowcast/schema/json/decimal.h"
#include "narrowcast/schema/json/json.h"
#include "narrowcast/schema/json/special.h"
#include "narrowcast/wire/codec/text.h"
#include "narrowcast/wire/file/ranges.h"

namespace narrowcast {

using namespace detail;

namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr uint64_t kRangeValues = uint64_t{1} << 14;
constexpr uint64_t kMostEmptyRows = uint64_t{1} << 24;

void check_empty_rows(const Shape& shape) {
  uint64_t rows = 1;
  for (const uint64_t extent : shape.extents()) {
    if (extent == 0 && rows > kMostEmptyRows) {
      throw Error(fmt::format("the shape {} is too many empty lists", to_string(shape)));
    }
    rows *= extent;
  }
}

// The values of an array in turn, exactly: as codes of format().
class CodeCursor {
 public:
  explicit CodeCursor(const PackedView& array)
      : ranges_(array),
        is_scaled_(array.format().is_scaled()),
        dtype_(is_scaled_ ? printed_dtype(array.format()) : DType::kUint64),
        format_(is_scaled_ ? format_of(dtype_) : array.format()) {}

  const Format& format() const { return format_; }

  uint64_t next() {
    if (taken_ == codes_.size()) refill();
    uint64_t code = 0;
    std::memcpy(&code, &codes_[taken_], size_of(dtype_));
    taken_ += size_of(dtype_);
    return code;
  }

 private:
  void refill() {
    const PackedView range = ranges_.next(kRangeValues);
    codes_.resize(range.count() * size_of(dtype_));
    const MutableArrayRef out(codes_.data(), dtype_, range.count());
    is_scaled_ ? range.unpack(out) : range.unpack_codes(out);
    taken_ = 0;
  }

  RangeCursor ranges_;
  bool is_scaled_;
  DType dtype_;
  Format format_;
  std::vector<std::byte> codes_;
  size_t taken_ = 0;
};

// Lays the text out, and hands it on in pieces.
class Printer {
 public:
  Printer(JsonStyle style, const TextSink& sink) : style_(style), sink_(sink) {}

  void put(std::string_view text) {
    text_ += text;
    if (text_.size() >= kPieceBytes) flush();
  }
  void flush() {
    sink_(text_);
    text_.clear();
  }

  void open(std::string_view bracket) {
    put(bracket);
    ++level_;
    is_first_ = true;
  }
  void item() {
    if (!is_first_) put(style_ == JsonStyle::kIndented ? "," : ", ");
    is_first_ = false;
    new_line();
  }
  void key(std::string_view quoted) {
    item();
    put(quoted);
    put(": ");
  }
  void close(std::string_view bracket) {
    --level_;
    if (!is_first_) new_line();
    is_first_ = false;
    put(bracket);
  }

  // Numbers share a line.
  template <class PutItem>
  void row(uint64_t count, const PutItem& put_item) {
    put("[");
    for (uint64_t i = 0; i < count; ++i) {
      if (i != 0) put(", ");
      put_item(i);
    }
    put("]");
  }

  void number(const Format& format, uint64_t code) {
    const Exact value = decode(format, code);
    if (value.is_nan()) return put("\"NaN\"");
    if (value.is_infinite()) return put(value.negative ? "\"-Infinity\"" : "\"Infinity\"");
    put(to_decimal(value, format));
  }

  // Nested lists, with each leaf on a line of its own.
  template <class PutLeaf>
  void lists(std::span<const uint64_t> extents, const PutLeaf& put_leaf) {
    if (extents.empty()) return put_leaf();
    open("[");
    for (uint64_t i = 0; i < extents[0]; ++i) {
      item();
      lists(extents.subspan(1), put_leaf);
    }
    close("]");
  }

  void array(const PackedView& values) {
    const Shape& shape = values.shape();
    check_empty_rows(shape);
    values.validate();
    CodeCursor cursor(values);
    const auto put_next = [&](uint64_t) { number(cursor.format(), cursor.next()); };
    if (shape.rank() == 0) return put_next(0);
    lists(shape.extents().first(shape.rank() - 1), [&] { row(shape.row_length(), put_next); });
  }

 private:
  void new_line() {
    if (style_ == JsonStyle::kIndented) text_.append("\n").append(2 * level_, ' ');
  }

  JsonStyle style_;
  const TextSink& sink_;
  std::string text_;
  size_t level_ = 0;
  bool is_first_ = true;
};

std::string quoted_text(const Field& field, std::string_view text) {
  if (field.type == FieldType::kBytes) return '"' + to_base64(text) + '"';
  if (utf8_prefix(text) != text.size()) throw Error("the string is not UTF-8, as JSON needs");
  return json_string(text);
}

class MessageWriter {
 public:
  MessageWriter(const Schema& schema, Printer& out) : schema_(schema), out_(out) {}

  bool met_unknown_fields() const { return met_unknown_fields_; }

  void write(const Message& message) {
    if (is_well_known(message.layout())) return out_.put(well_known_to_json(schema_, message));
    // An Any's bytes are decoded afresh, so the decoder's own limit does not add up.
    if (++depth_ > kMaxNesting + 1) throw_too_deep();
    out_.open("{");
    message.layout().name == kAnyType ? write_any(message) : write_fields(message);
    out_.close("}");
    --depth_;
  }

 private:
  void write_fields(const Message& message) {
    met_unknown_fields_ = met_unknown_fields_ || !message.unknown_fields.empty();
    for (const Field& field : message.layout().fields) {
      if (!message.has(field)) continue;
      std::optional<uint64_t> element;
      try {
        out_.key(json_string(key_of_field(message.layout(), field)));
        write_field(message, field, element);
      } catch (Error& error) {
        name_element(error, field, element);
        throw;
      }
    }
  }

  void write_any(const Message& any) {
    const std::string_view url = any.text(any.field("type_url"));
    const std::string_view bytes = any.text(any.field("value"));
    if (url.empty() && bytes.empty()) return;
    const Message inner = decode(layout_of_url(schema_, url), bytes_of(bytes));
    out_.key("\"@type\"");
    out_.put(json_string(url));
    if (!has_special_form(inner.layout())) return write_fields(inner);
    out_.key("\"value\"");
    write(inner);
  }

  // Keeps in `element` the index of the string or message that it is at.
  void write_field(const Message& message, const Field& field, std::optional<uint64_t>& element) {
    if (field.is_array()) return out_.array(message.array(field));
    if (field.is_records()) {
      const RecordArray records = message.records(field);
      const Shape shape = records.shape();
      check_empty_rows(shape);
      uint64_t next = 0;
      return out_.lists(shape.extents(), [&] { write(record_at(records, next++)); });
    }
    if (field.is_map()) return write_map(message, field);
    if (!field.is_repeated()) return write_one(message, field);
    if (field.is_number()) {
      const ArrayRef numbers = message.numbers(field);
      return out_.row(numbers.count(), [&](uint64_t i) {
        uint64_t code = 0;
        std::memcpy(&code, numbers.bytes_at(i), size_of(numbers.dtype));
        write_number(field, code);
      });
    }
    out_.lists(Shape(message.size(field)).extents(), [&] {
      const uint64_t i = element.emplace(element ? *element + 1 : 0);
      field.is_text() ? out_.put(quoted_text(field, message.texts(field)[i]))
                      : write(message.messages(field)[i]);
    });
  }

  void write_one(const Message& message, const Field& field) {
    if (field.is_text()) return out_.put(quoted_text(field, message.text(field)));
    if (field.is_number()) return write_number(field, message.code(field));
    const Message* inner = message.message(field);
    inner != nullptr ? write(*inner) : write(Message(*field.message));
  }

  void write_number(const Field& field, uint64_t code) {
    if (field.type == FieldType::kBool) return out_.put(code != 0 ? "true" : "false");
    if (field.type == FieldType::kEnum) {
      if (field.enumeration->name == kNullValueType) return out_.put("null");
      const EnumValue* named = field.enumeration->find(static_cast<int32_t>(code));
      if (named != nullptr) return out_.put(json_string(named->name));
    }
    if (field.type == FieldType::kNarrow || !field.format.is_linear() || field.format.width < 64) {
      return out_.number(field.format, code);
    }
    out_.put('"' + to_string(decode(field.format, code)) + '"');
  }

  void write_map(const Message& message, const Field& field) {
    const Field& key = field.message->fields[0];
    out_.open("{");
    for (const Message* entry : message.map_entries(field)) {
      if (key.is_text()) {
        out_.key(quoted_text(key, entry->text(key)));
      } else if (key.type == FieldType::kBool) {
        out_.key(entry->code(key) != 0 ? "\"true\"" : "\"false\"");
      } else {
        out_.key('"' + to_string(entry->number(key)) + '"');
      }
      write_one(*entry, field.message->fields[1]);
    }
    out_.close("}");
  }

  const Schema& schema_;
  Printer& out_;
  int depth_ = 0;
  bool met_unknown_fields_ = false;
};

}  // namespace

bool write_json(const Schema& schema, const Message& message, JsonStyle style,
                const TextSink& sink) {
  Printer out(style, sink);
  MessageWriter writer(schema, out);
  writer.write(message);
  out.flush();
  return writer.met_unknown_fields();
}

std::string to_json(const Schema& schema, const Message& message, JsonStyle style) {
  std::string text;
  write_json(schema, message, style, [&](std::string_view piece) { text += piece; });
  return text;
}

void write_json(const PackedView& array, JsonStyle style, const TextSink& sink) {
  Printer out(style, sink);
  out.array(array);
  out.flush();
}

}  // namespace narrowcast
