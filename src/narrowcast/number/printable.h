// Text from files and arguments, made fit to show.
#pragma once

#include <string>
#include <string_view>

namespace narrowcast {

// Puts `mark` for each character that could steer a terminal, or make an editor break or reorder a
// line: controls but for the line feed, Unicode's separators and overrides, and bytes that are
// not UTF-8.
std::string printable(std::string_view text, char mark = '?');
// The same, and for line feeds too.
std::string printable_line(std::string_view text, char mark = '?');

// For the content or a quoted attribute of an element, in HTML or XML.
std::string markup_text(std::string_view text);

}  // namespace narrowcast
