#include "narrowcast/schema/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace narrowcast {
namespace {

std::string to_lines(const std::vector<Diagnostic>& diagnostics) {
  std::string lines;
  for (const Diagnostic& fault : diagnostics) {
    if (!lines.empty()) lines += '\n';
    const std::string place =
        fault.line != 0 ? fmt::format(":{}:{}", fault.line, fault.column) : "";
    lines += fmt::format("{}{}: {}", fault.file, place, fault.message);
  }
  return lines;
}

}  // namespace

SchemaError::SchemaError(std::vector<Diagnostic> diagnostics)
    : Error(to_lines(diagnostics)), diagnostics_(std::move(diagnostics)) {}

namespace detail {

void TextWalker::step() {
  constexpr int kTabWidth = 8;
  const char passed = text_[offset_++];
  if (passed == '\n') {
    position_ = {position_.line + 1, 0};
  } else {
    position_.column += passed == '\t' ? kTabWidth - position_.column % kTabWidth : 1;
  }
}

size_t TextWalker::offset_of(Position position) {
  while (offset_ < text_.size() && position_ < position) step();
  return offset_;
}

Position TextWalker::position_of(size_t offset) {
  while (offset_ < std::min(offset, text_.size())) step();
  return position_;
}

void Source::replace(size_t begin, size_t end, std::string replacement) {
  const auto place =
      std::ranges::upper_bound(edits_, std::pair(begin, end), {},
                               [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
  edits_.insert(place, {begin, end, std::move(replacement)});
}

std::string Source::plain_text() const {
  std::string plain;
  size_t copied = 0;
  for (const Edit& edit : edits_) {
    plain.append(text_, copied, edit.begin - copied).append(edit.replacement);
    copied = edit.end;
  }
  return plain.append(text_, copied);
}

Diagnostic Source::at(size_t offset, std::string message) const {
  const Position position = TextWalker(text_).position_of(offset);
  return {path_, position.line + 1, position.column + 1, std::move(message)};
}

Diagnostic Source::at_plain(Position position, std::string message) const {
  if (position.line < 0) return {path_, 0, 0, std::move(message)};
  const std::string plain = plain_text();
  size_t offset = TextWalker(plain).offset_of(position);
  for (const Edit& edit : edits_) {
    if (offset < edit.begin) break;
    if (offset < edit.begin + edit.replacement.size()) return at(edit.begin, std::move(message));
    offset = offset - edit.replacement.size() + (edit.end - edit.begin);
  }
  return at(offset, std::move(message));
}

void Diagnostics::keep(Diagnostic diagnostic) {
  // A second fault at one place follows from the first.
  const auto is_same_place = [&](const Diagnostic& other) {
    return other.line != 0 && std::tie(other.file, other.line, other.column) ==
                                  std::tie(diagnostic.file, diagnostic.line, diagnostic.column);
  };
  if (std::ranges::none_of(all_, is_same_place)) all_.push_back(std::move(diagnostic));
}

void Diagnostics::throw_if_any() {
  if (all_.empty()) return;
  std::map<std::string, size_t> file_order;
  for (const Diagnostic& fault : all_) file_order.emplace(fault.file, file_order.size());
  std::ranges::stable_sort(all_, {}, [&](const Diagnostic& fault) {
    return std::tuple(file_order.at(fault.file), fault.line, fault.column);
  });
  if (count_ > kMost) {
    all_.push_back({all_.back().file, 0, 0, fmt::format("and {} more", count_ - kMost)});
  }
  throw SchemaError(std::move(all_));
}

}  // namespace detail
}  // namespace narrowcast
