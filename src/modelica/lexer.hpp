// Splits Modelica text into tokens, on demand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "modelica/syntax.hpp"

namespace saltus::modelica {

struct Token {
  enum class Type { end, identifier, keyword, symbol, integer, real, string };
  Type type = Type::end;
  std::string_view text;  ///< As written, quotes included.
  Place place;

  /// Whether this is the given keyword or symbol.
  bool is(std::string_view word) const {
    return (type == Type::keyword || type == Type::symbol) && text == word;
  }
};

class Lexer {
 public:
  Lexer(const Tree& tree, std::uint32_t source);

  /// Throws InputError. At the end of the text, returns Type::end for ever.
  Token next();

 private:
  char at(std::size_t ahead = 0) const;
  bool looking_at(std::string_view text) const;
  void advance(std::size_t count);
  void skip_blanks();
  Token::Type scan();
  Token::Type scan_number();
  void scan_quoted();
  [[noreturn]] void refuse_character() const;

  const Tree& tree_;
  std::string_view text_;
  std::size_t position_ = 0;
  Place place_;
};

/// What a string token stands for.
std::string unquote(std::string_view token);

}  // namespace saltus::modelica
