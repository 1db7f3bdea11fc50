#include "modelica/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace saltus::modelica {
namespace {

// clang-format off
constexpr auto keywords = std::to_array<std::string_view>({
    "algorithm", "and", "annotation", "block", "break", "class", "connect", "connector", "constant",
    "constrainedby", "der", "discrete", "each", "else", "elseif", "elsewhen", "encapsulated", "end",
    "enumeration", "equation", "expandable", "extends", "external", "false", "final", "flow", "for",
    "function", "if", "import", "impure", "in", "initial", "inner", "input", "loop", "model", "not",
    "operator", "or", "outer", "output", "package", "parameter", "partial", "protected", "public",
    "pure", "record", "redeclare", "replaceable", "return", "stream", "then", "true", "type",
    "when", "while", "within"});
// clang-format on
static_assert(std::is_sorted(keywords.begin(), keywords.end()));

constexpr auto long_symbols =
    std::to_array<std::string_view>({"<=", ">=", "==", "<>", ":=", ".+", ".-", ".*", "./", ".^"});
constexpr std::string_view short_symbols = "()[]{},;:.=<>+-*/^";

// Spaces that come along when a model is pasted from a web page or a word processor.
constexpr auto wide_blanks =
    std::to_array<std::string_view>({"\u00A0", "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF"});

struct Habit {
  std::string_view written;
  std::string_view remedy;
};

// What people bring from other languages and from typeset text.
constexpr auto habits = std::to_array<Habit>({
    {"!=", "write <>"},
    {"~=", "write <>"},
    {"!", "write 'not'"},
    {"&", "write 'and'"},
    {"|", "write 'or'"},
    {"#", "start a comment with //"},
    {"%", "write mod(a, b), or start a comment with //"},
    {"\u2212", "write a plain -"},
    {"\u2013", "write a plain -"},
    {"\u00D7", "write *"},
    {"\u00B7", "write *"},
    {"\u201C", "write a straight \""},
    {"\u201D", "write a straight \""},
});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

Lexer::Lexer(const Tree& tree, std::uint32_t source)
    : tree_(tree), text_(tree.source(source)), place_{source, 1} {}

inline char Lexer::at(std::size_t ahead) const {
  return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
}

inline bool Lexer::looking_at(std::string_view text) const {
  return at() == text.front() && text_.substr(position_).starts_with(text);
}

void Lexer::advance(std::size_t count) {
  const std::string_view passed = text_.substr(position_, count);
  place_.line += static_cast<int>(std::count(passed.begin(), passed.end(), '\n'));
  position_ += passed.size();
}

void Lexer::skip_blanks() {
  while (true) {
    if (is_blank(at())) {
      place_.line += text_[position_++] == '\n' ? 1 : 0;
    } else if (looking_at("//")) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (looking_at("/*")) {
      const std::size_t close = text_.find("*/", position_ + 2);
      if (close == std::string_view::npos) {
        tree_.fail(place_, "this comment never ends; close it with */");
      }
      advance(close + 2 - position_);
    } else {
      const auto* blank = std::find_if(wide_blanks.begin(), wide_blanks.end(),
                                       [&](std::string_view text) { return looking_at(text); });
      if (blank == wide_blanks.end()) return;
      position_ += blank->size();
    }
  }
}

Token Lexer::next() {
  skip_blanks();
  Token token;
  token.place = place_;
  const std::size_t begin = position_;
  token.type = scan();
  token.text = text_.substr(begin, position_ - begin);
  if (token.type == Token::Type::identifier &&
      std::binary_search(keywords.begin(), keywords.end(), token.text)) {
    token.type = Token::Type::keyword;
  }
  return token;
}

Token::Type Lexer::scan() {
  if (position_ == text_.size()) return Token::Type::end;
  const char first = at();
  if (is_letter(first)) {
    while (is_letter(at()) || is_digit(at())) ++position_;
    return Token::Type::identifier;
  }
  if (is_digit(first) || (first == '.' && is_digit(at(1)))) return scan_number();
  if (first == '"' || first == '\'') {
    scan_quoted();
    return first == '"' ? Token::Type::string : Token::Type::identifier;
  }
  if (looking_at("**")) tree_.fail(place_, "'**' is not Modelica; write ^ for a power");
  if (std::any_of(long_symbols.begin(), long_symbols.end(),
                  [&](std::string_view symbol) { return looking_at(symbol); })) {
    position_ += 2;
  } else if (short_symbols.find(first) != std::string_view::npos) {
    ++position_;
  } else {
    refuse_character();
  }
  return Token::Type::symbol;
}

Token::Type Lexer::scan_number() {
  const auto skip_digits = [&] {
    while (is_digit(at())) ++position_;
  };
  Token::Type type = Token::Type::integer;
  skip_digits();
  if (at() == '.') {
    type = Token::Type::real;
    ++position_;
    skip_digits();
  }
  if (at() == 'e' || at() == 'E') {
    const std::size_t digits_at = at(1) == '+' || at(1) == '-' ? 2 : 1;
    if (is_digit(at(digits_at))) {
      type = Token::Type::real;
      position_ += digits_at;
      skip_digits();
    }
  }
  return type;
}

void Lexer::scan_quoted() {
  const char quote = at();
  for (std::size_t length = 1; position_ + length < text_.size(); ++length) {
    const char c = at(length);
    if (c == quote) return advance(length + 1);
    if (c == '\n' && quote == '\'') break;
    if (c == '\\') ++length;
  }
  tree_.fail(place_, quote == '"' ? "this string never ends; close it with \""
                                  : "this quoted name never ends; close it with ', or write "
                                    "der(x) for a derivative");
}

void Lexer::refuse_character() const {
  for (const Habit& habit : habits) {
    if (looking_at(habit.written)) {
      tree_.fail(place_, fmt::format("'{}' is not Modelica; {}", habit.written, habit.remedy));
    }
  }
  const auto byte = static_cast<unsigned char>(at());
  if (byte < ' ' || byte == 0x7F) {
    tree_.fail(place_, fmt::format("stray control character 0x{:02X}; delete it", byte));
  }
  std::size_t length = 1;
  while ((static_cast<unsigned char>(at(length)) & 0xC0) == 0x80) ++length;
  tree_.fail(place_, fmt::format("unexpected character '{}'; names hold only a-z, A-Z, digits and "
                                 "_, unless they stand in single quotes",
                                 text_.substr(position_, length)));
}

std::string unquote(std::string_view token) {
  constexpr std::string_view escapes = "'\"?\\abfnrtv";
  constexpr std::string_view meanings = "'\"?\\\a\b\f\n\r\t\v";
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); ++i) {
    const std::size_t escape = token[i] == '\\' ? escapes.find(token[i + 1]) : escapes.npos;
    if (escape == escapes.npos) {
      text += token[i];
    } else {
      text += meanings[escape];
      ++i;
    }
  }
  return text;
}

}  // namespace saltus::modelica
