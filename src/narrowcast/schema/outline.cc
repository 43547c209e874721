#include "narrowcast/schema/outline.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "narrowcast/schema/protobuf_versions.h"
#include "narrowcast/schema/source.h"

namespace narrowcast::detail {
namespace {

using Tokenizer = pb::io::Tokenizer;

class Scanner {
 public:
  explicit Scanner(std::string_view text)
      : stream_(text.data(), static_cast<int>(text.size())), walker_(text) {
    next();
  }

  Outline scan() && {
    outline_.has_syntax = at("syntax");
    if (at("edition")) outline_.edition = begin_;
    while (!at_end()) {
      if (!take("}")) file_statement();
    }
    return std::move(outline_);
  }

 private:
  const Tokenizer::Token& token() { return tokenizer_.current(); }
  bool at(std::string_view text) { return token().text == text; }
  bool at_name() { return token().type == Tokenizer::TYPE_IDENTIFIER; }
  bool at_end() { return token().type == Tokenizer::TYPE_END || outline_.too_deep; }
  bool at_statement_end() { return at_end() || at(";") || at("{") || at("}"); }

  bool is_second_word() {
    return token().type != Tokenizer::TYPE_SYMBOL &&
           tokenizer_.previous().type != Tokenizer::TYPE_SYMBOL;
  }

  void next() {
    previous_end_ = begin_ + token().text.size();
    tokenizer_.Next();
    begin_ = walker_.offset_of({token().line, token().column});
    outline_.mentions_narrowcast |= at("narrowcast") && tokenizer_.previous().text != "(";
    // Protobuf's parsers recurse on these without a limit of their own.
    if (at("{") || at("<")) ++depth_;
    if ((at("}") || at(">")) && depth_ > 0) --depth_;
    if (at("{")) ++braces_;
    if (at("}") && braces_ > 0) --braces_;
    if (std::max(depth_, braces_) > kMaxNesting && !outline_.too_deep) outline_.too_deep = begin_;
  }

  bool take(std::string_view text) {
    if (!at(text)) return false;
    next();
    return true;
  }

  Phrase start() const { return {begin_, begin_}; }

  void extend(Phrase& phrase) {
    if (is_second_word() && !phrase.text.empty()) phrase.text += ' ';
    phrase.text += token().text;
    next();
    phrase.end = previous_end_;
  }

  // Up to its semicolon, through its block, or up to the brace that closes the enclosing block.
  void skip_statement() {
    while (!at_statement_end()) next();
    if (!at("{")) {
      take(";");
      return;
    }
    for (const int inside = braces_; !at_end() && braces_ >= inside;) next();
    next();
  }

  Phrase dotted_name() {
    Phrase name = start();
    if (at_name()) extend(name);
    while (at(".")) {
      extend(name);
      if (at_name()) extend(name);
    }
    return name;
  }

  // Adds "<...>" to a type, or as much as there is of it.
  void add_parameters(Phrase& type) {
    if (!at("<")) return;
    while (!at_statement_end() && !at("=") && !at(">") && !is_second_word()) extend(type);
    if (at(">")) extend(type);
  }

  Phrase type() {
    Phrase phrase = dotted_name();
    add_parameters(phrase);
    return phrase;
  }

  void file_statement() {
    if (take("package")) {
      outline_.package = dotted_name().text;
    } else if (take("import")) {
      if (!take("public")) take("weak");
      Phrase name = start();
      for (; token().type == Tokenizer::TYPE_STRING; next()) {
        Tokenizer::ParseStringAppend(token().text, &name.text);
      }
      if (begin_ != name.begin) outline_.imports.push_back(name);
    } else if (!at("syntax")) {
      if (!declaration(0)) skip_statement();
      return;
    }
    while (!at_statement_end()) next();
    if (take(";")) outline_.header_end = previous_end_;
  }

  // A message, an enum, or a block of fields that belong to the enclosing scope.
  bool declaration(size_t scope) {
    if (take("message")) {
      message(scope);
    } else if (take("enum")) {
      outline_.scopes[scope].types.insert(token().text);
      skip_statement();
    } else if (take("extend") || take("oneof")) {
      body(scope);
    } else {
      return false;
    }
    return true;
  }

  void message(size_t scope) {
    outline_.scopes[scope].types.insert(token().text);
    outline_.scopes.push_back({scope});
    body(outline_.scopes.size() - 1);
  }

  void body(size_t scope) {
    while (!at_statement_end()) next();
    if (!take("{")) return;
    while (!at_end() && !take("}")) {
      if (declaration(scope)) continue;
      const bool is_field = !at("option") && !at("reserved") && !at("extensions");
      if (!is_field || !field(scope)) skip_statement();
    }
  }

  // Returns whether the statement has been read to its end.
  bool field(size_t scope) {
    FieldOutline found{.scope = scope, .is_repeated = take("repeated")};
    if (!found.is_repeated && !take("optional")) take("required");
    if (take("group")) {
      message(scope);
      return true;
    }
    found.type = dotted_name();
    if (found.type.text == "map" && take("<")) {
      found.map_key = type();
      if (!take(",")) return false;
      found.type = type();
      if (!take(">")) return false;
    } else {
      add_parameters(found.type);
    }
    if (found.type.text.empty()) return false;

    while (!at_statement_end() && !at("[") && token().type != Tokenizer::TYPE_INTEGER) next();
    const bool has_number = token().type == Tokenizer::TYPE_INTEGER;
    if (has_number) next();
    found.options_begin = found.options_end = previous_end_;
    if (has_number && take("[") && options(found.options)) found.options_end = previous_end_;
    if (found.options_end == found.options_begin) found.options.clear();
    outline_.fields.push_back(std::move(found));
    // Without its semicolon, the next field starts here.
    return has_number && at_name();
  }

  // Returns whether the list is well formed.
  bool options(std::vector<OptionOutline>& list) {
    do {
      OptionOutline option{start()};
      while (!at_statement_end() && !at("=") && !at("]") && !at(",")) extend(option.name);
      if (!take("=")) return false;
      option.value = start();
      if (at("{")) {
        skip_statement();
        option.value.end = previous_end_;
      }
      while (!at_statement_end() && !at("]") && !at(",")) extend(option.value);
      list.push_back(std::move(option));
    } while (take(","));
    return take("]");
  }

  pb::io::ArrayInputStream stream_;
  SyntaxErrors ignored_{[](int, int, std::string_view) {}};
  Tokenizer tokenizer_{&stream_, &ignored_};
  TextWalker walker_;
  size_t begin_ = 0;
  size_t previous_end_ = 0;
  int depth_ = 0;
  int braces_ = 0;
  Outline outline_;
};

}  // namespace

Outline outline_of(std::string_view text) { return Scanner(text).scan(); }

}  // namespace narrowcast::detail
