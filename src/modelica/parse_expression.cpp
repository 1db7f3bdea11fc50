#include <fmt/format.h>

#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "modelica/parser.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace {

struct Operator {
  std::string_view symbol;
  Kind kind;
};

// On scalars, the element-wise operators equal the plain ones.
constexpr auto disjunctions = std::to_array<Operator>({{"or", Kind::logical_or}});
constexpr auto conjunctions = std::to_array<Operator>({{"and", Kind::logical_and}});
constexpr auto comparisons = std::to_array<Operator>({{"<", Kind::less},
                                                      {"<=", Kind::less_equal},
                                                      {">", Kind::greater},
                                                      {">=", Kind::greater_equal},
                                                      {"==", Kind::equal},
                                                      {"<>", Kind::not_equal}});
constexpr auto additions = std::to_array<Operator>(
    {{"+", Kind::add}, {"-", Kind::subtract}, {".+", Kind::add}, {".-", Kind::subtract}});
constexpr auto multiplications = std::to_array<Operator>(
    {{"*", Kind::multiply}, {"/", Kind::divide}, {".*", Kind::multiply}, {"./", Kind::divide}});
constexpr auto powers = std::to_array<Operator>({{"^", Kind::power}, {".^", Kind::power}});

// One method per level of precedence, loosest first.
class ExpressionParser {
 public:
  ExpressionParser(Tree& tree, TokenStream& tokens) : tree_(tree), tokens_(tokens) {}

  NodeId expression() {
    const TokenStream::Level level(tokens_);
    if (tokens_.at("if")) return conditional();
    const Token first = tokens_.peek();
    const NodeId result = chain(first, conjunction(), disjunctions, &ExpressionParser::conjunction);
    if (tokens_.at(":")) tokens_.fail("ranges and arrays are not supported; use scalars");
    return result;
  }

 private:
  using Rule = NodeId (ExpressionParser::*)();

  Node node(Kind kind, const Token& first) const {
    return {.kind = kind, .place = first.place, .text = tokens_.text_since(first)};
  }

  Node node(Kind kind, const Token& first, std::string word) {
    Node result = node(kind, first);
    result.index = tree_.add_word(std::move(word));
    return result;
  }

  std::optional<Kind> accept(std::span<const Operator> operators) {
    for (const Operator& candidate : operators) {
      if (tokens_.accept(candidate.symbol)) return candidate.kind;
    }
    return std::nullopt;
  }

  NodeId chain(const Token& first, NodeId left, std::span<const Operator> operators, Rule operand) {
    while (const auto kind = accept(operators)) {
      const NodeId right = (this->*operand)();
      left = tree_.add(node(*kind, first), {left, right});
    }
    return left;
  }

  NodeId unchained(std::span<const Operator> operators, Rule operand, const char* complaint) {
    const Token first = tokens_.peek();
    const NodeId left = (this->*operand)();
    const auto kind = accept(operators);
    if (!kind) return left;
    const NodeId right = (this->*operand)();
    if (accept(operators)) tree_.fail(first.place, complaint);
    return tree_.add(node(*kind, first), {left, right});
  }

  // "else if" is read as "elseif", which means the same and needs no nesting.
  NodeId conditional() {
    const Token first = tokens_.take();
    std::vector<std::pair<NodeId, NodeId>> branches;
    while (true) {
      const NodeId condition = expression();
      tokens_.expect("then");
      branches.emplace_back(condition, expression());
      if (tokens_.accept("elseif")) continue;
      tokens_.expect("else");
      if (!tokens_.accept("if")) break;
    }
    NodeId result = expression();
    for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
      result = tree_.add(node(Kind::choose, first), {branch->first, branch->second, result});
    }
    return result;
  }

  NodeId conjunction() {
    const Token first = tokens_.peek();
    return chain(first, negation(), conjunctions, &ExpressionParser::negation);
  }

  NodeId negation() {
    const Token first = tokens_.peek();
    const bool negated = tokens_.accept("not");
    const NodeId relation = unchained(comparisons, &ExpressionParser::sum,
                                      "comparisons cannot be chained; write a < b and b < c");
    return negated ? tree_.add(node(Kind::logical_not, first), {relation}) : relation;
  }

  NodeId sum() {
    const Token first = tokens_.peek();
    const auto sign = accept(additions);
    NodeId left = product();
    if (sign == Kind::subtract) left = tree_.add(node(Kind::negate, first), {left});
    return chain(first, left, additions, &ExpressionParser::product);
  }

  NodeId product() {
    const Token first = tokens_.peek();
    return chain(first, power(), multiplications, &ExpressionParser::power);
  }

  NodeId power() {
    return unchained(powers, &ExpressionParser::primary,
                     "a^b^c has no meaning in Modelica; write (a^b)^c or a^(b^c)");
  }

  NodeId primary() {
    const Token first = tokens_.peek();
    if (first.type == Token::Type::integer || first.type == Token::Type::real) return number();
    if (first.type == Token::Type::string) {
      tokens_.take();
      return tree_.add(node(Kind::string, first, unquote(first.text)));
    }
    if (tokens_.accept("true") || tokens_.accept("false")) {
      Node truth = node(Kind::boolean, first);
      truth.number = first.is("true") ? 1 : 0;
      return tree_.add(truth);
    }
    if (tokens_.accept("(")) {
      const NodeId inner = expression();
      if (tokens_.at(",")) {
        tokens_.fail(
            "lists in parentheses are not supported; write one equation per variable, "
            "and decimals with a point");
      }
      tokens_.expect(")");
      return inner;
    }
    if (tokens_.accept("{")) {
      const std::vector<NodeId> elements = arguments("}");
      return tree_.add(node(Kind::list, first), elements);
    }
    if (tokens_.accept("der") || tokens_.accept("initial")) {
      return call(first, std::string(first.text));
    }
    if (first.type == Token::Type::identifier || tokens_.accept(".")) {
      std::string name = tokens_.take_name("a name");
      if (tokens_.at("(")) return call(first, std::move(name));
      return tree_.add(node(Kind::name, first, std::move(name)));
    }
    refuse_primary();
  }

  [[noreturn]] void refuse_primary() const {
    if (tokens_.at("[")) tokens_.fail("arrays are not supported; use scalars");
    if (tokens_.at("-") || tokens_.at("+")) {
      tokens_.fail("a sign cannot follow an operator; add parentheses, as in a * (-b) or a^(-1)");
    }
    if (tokens_.at("if") || tokens_.at("not")) {
      tokens_.fail(fmt::format("'{0}' cannot follow this operator; add parentheses: ({0} ...)",
                               tokens_.peek().text));
    }
    tokens_.fail_expecting("an expression");
  }

  NodeId number() {
    const Token token = tokens_.take();
    Node result = node(token.type == Token::Type::integer ? Kind::integer : Kind::real, token);
    const char* const begin = token.text.data();
    if (std::from_chars(begin, begin + token.text.size(), result.number).ec != std::errc{}) {
      tree_.fail(token.place, fmt::format("the number {} is out of range; keep its size between "
                                          "1e-308 and 1e308",
                                          shorten(token.text)));
    }
    return tree_.add(result);
  }

  NodeId call(const Token& first, std::string name) {
    tokens_.expect("(");
    const std::vector<NodeId> operands = arguments(")");
    return tree_.add(node(Kind::call, first, std::move(name)), operands);
  }

  std::vector<NodeId> arguments(std::string_view close) {
    std::vector<NodeId> result;
    if (tokens_.accept(close)) return result;
    do {
      const Token first = tokens_.peek();
      if (close == ")" && first.type == Token::Type::identifier && tokens_.peek_second().is("=")) {
        tokens_.take();
        tokens_.take();
        const NodeId value = expression();
        result.push_back(tree_.add(node(Kind::named, first, std::string(first.text)), {value}));
      } else {
        result.push_back(expression());
      }
    } while (tokens_.accept(","));
    if (tokens_.at("for")) tokens_.fail("'for' and arrays are not supported; write out each term");
    tokens_.expect(close);
    return result;
  }

  Tree& tree_;
  TokenStream& tokens_;
};

}  // namespace

NodeId parse_expression(Tree& tree, TokenStream& tokens) {
  return ExpressionParser(tree, tokens).expression();
}

NodeId parse_expression(Tree& tree, std::uint32_t source) {
  TokenStream tokens(tree, source);
  const NodeId result = parse_expression(tree, tokens);
  if (tokens.peek().type != Token::Type::end) tokens.fail_expecting("the end of the expression");
  return result;
}

}  // namespace saltus::modelica
