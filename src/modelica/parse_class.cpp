#include <fmt/format.h>

#include <array>
#include <utility>

#include "modelica/parser.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace {

struct Refusal {
  std::string_view keyword;
  std::string_view remedy;
};

constexpr std::string_view flatten = "write one flat model, with every variable and equation in it";
constexpr std::string_view inline_function = "write the function's formula where it is called";

constexpr auto refusals = std::to_array<Refusal>({
    {"algorithm", "write equations instead"},
    {"block", flatten},
    {"class", flatten},
    {"connect", "write the connection's equations out"},
    {"connector", flatten},
    {"encapsulated", flatten},
    {"expandable", flatten},
    {"extends", flatten},
    {"external", inline_function},
    {"flow", "remove the prefix, or rename a variable of that name"},
    {"for", "write each equation out"},
    {"function", inline_function},
    {"impure", inline_function},
    {"inner", flatten},
    {"model", flatten},
    {"operator", flatten},
    {"outer", flatten},
    {"package", "put the model in a file of its own"},
    {"partial", flatten},
    {"pure", inline_function},
    {"record", "declare each field as a variable"},
    {"redeclare", flatten},
    {"replaceable", flatten},
    {"stream", "remove the prefix, or rename a variable of that name"},
    {"type", "use Real, Integer or Boolean directly"},
    {"while", "write equations instead"},
});

class ClassParser {
 public:
  ClassParser(Tree& tree, std::uint32_t source) : tree_(tree), tokens_(tree, source) {}

  Class file() {
    if (tokens_.accept("within")) {
      if (!tokens_.at(";")) tokens_.take_name("a package's name");
      tokens_.expect(";");
    }
    tokens_.accept("final");
    tokens_.accept("encapsulated");
    if (!tokens_.accept("model") && !tokens_.accept("block") && !tokens_.accept("class")) {
      refuse_unsupported();
      tokens_.fail_expecting("'model NAME'");
    }
    class_.name = tokens_.take_name("the model's name");
    class_.description = description();
    composition();
    tokens_.expect("end");
    const Place end = tokens_.peek().place;
    if (tokens_.at("if") || tokens_.at("when") || tokens_.at(";") ||
        tokens_.take_name("the model's name") != class_.name) {
      tree_.fail(
          end, fmt::format("this 'end' does not match 'model {0}'; write 'end {0};'", class_.name));
    }
    tokens_.expect(";");
    if (tokens_.peek().type != Token::Type::end) {
      tokens_.fail(fmt::format("'{}' follows the end of model {}; keep one model per file",
                               shorten(tokens_.peek().text), class_.name));
    }
    return std::move(class_);
  }

 private:
  NodeId expression() { return parse_expression(tree_, tokens_); }

  void refuse_unsupported() const {
    if (tokens_.peek().type != Token::Type::keyword) return;
    for (const Refusal& refusal : refusals) {
      if (tokens_.at(refusal.keyword)) {
        tokens_.fail(
            fmt::format("'{}' is not supported here; {}", refusal.keyword, refusal.remedy));
      }
    }
  }

  void composition() {
    std::vector<Equation>* section = nullptr;
    while (!tokens_.at("end")) {
      if (tokens_.peek().type == Token::Type::end) {
        tokens_.fail_expecting(fmt::format("'end {};'", class_.name));
      }
      if (tokens_.accept("public") || tokens_.accept("protected")) {
        section = nullptr;
      } else if (tokens_.accept("equation")) {
        section = &class_.equations;
      } else if (tokens_.at("initial") && !tokens_.peek_second().is("(")) {
        tokens_.take();
        refuse_unsupported();
        tokens_.expect("equation");
        section = &class_.initial_equations;
      } else if (tokens_.at("annotation")) {
        annotation(true);
        tokens_.expect(";");
      } else if (section != nullptr) {
        section->push_back(equation());
      } else if (tokens_.accept("import")) {
        import_clause();
      } else {
        declarations();
      }
    }
  }

  std::string description() {
    std::string text;
    if (tokens_.peek().type != Token::Type::string) return text;
    do {
      if (tokens_.peek().type != Token::Type::string) tokens_.fail_expecting("a string");
      text += unquote(tokens_.take().text);
    } while (tokens_.accept("+"));
    return text;
  }

  // A description and an annotation, both optional.
  std::string comment() {
    std::string text = description();
    if (tokens_.at("annotation")) annotation(false);
    return text;
  }

  // Passes over all but the model's own experiment(StartTime, StopTime).
  void annotation(bool of_class) {
    const Place place = tokens_.take().place;
    tokens_.expect("(");
    bool in_experiment = false;
    for (int depth = 1; depth > 0;) {
      const Token token = tokens_.take();
      if (token.type == Token::Type::end || token.is("end")) {
        tree_.fail(place, "this annotation never ends; close its brackets");
      }
      if (token.is("(") || token.is("{") || token.is("[")) {
        ++depth;
      } else if (token.is(")") || token.is("}") || token.is("]")) {
        --depth;
      } else if (depth == 1) {
        in_experiment = of_class && token.text == "experiment";
      } else if (depth == 2 && in_experiment && tokens_.accept("=")) {
        if (token.text == "StartTime") class_.start_time = expression();
        if (token.text == "StopTime") class_.stop_time = expression();
      }
    }
  }

  void import_clause() {
    Import result;
    result.name = tokens_.take_name("a name");
    result.alias = result.name.substr(result.name.rfind('.') + 1);
    if (tokens_.accept("=")) result.name = tokens_.take_name("a name");
    if (tokens_.at(".*") || tokens_.at(".")) {
      tokens_.fail("importing several names at once is not supported; write one import per name");
    }
    comment();
    tokens_.expect(";");
    class_.imports.push_back(std::move(result));
  }

  void declarations() {
    Declaration shared;
    shared.final = tokens_.accept("final");
    refuse_unsupported();
    if (tokens_.accept("discrete")) {
      shared.variability = Variability::discrete;
    } else if (tokens_.accept("parameter")) {
      shared.variability = Variability::parameter;
    } else if (tokens_.accept("constant")) {
      shared.variability = Variability::constant;
    }
    shared.input = tokens_.accept("input");
    if (!shared.input) tokens_.accept("output");
    if (tokens_.at("der") || tokens_.at("when") || tokens_.at("if") ||
        tokens_.peek_second().is("=")) {
      tokens_.fail(
          "this is not a declaration; give it a type such as Real, or put the word "
          "'equation' before the equations");
    }
    tokens_.accept(".");
    shared.type = tokens_.take_name("a type such as Real");
    do {
      class_.declarations.push_back(declaration(shared));
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  Declaration declaration(Declaration result) {
    result.place = tokens_.peek().place;
    result.name = tokens_.take_name("a variable's name");
    if (tokens_.accept("(") && !tokens_.accept(")")) {
      do {
        result.modifiers.push_back(modifier());
      } while (tokens_.accept(","));
      tokens_.expect(")");
    }
    if (tokens_.accept("=")) result.binding = expression();
    if (tokens_.at("if")) {
      tokens_.fail(
          fmt::format("'{}' is declared under a condition, which is not supported; "
                      "remove the condition",
                      result.name));
    }
    result.description = comment();
    return result;
  }

  Modifier modifier() {
    refuse_unsupported();
    tokens_.accept("each");
    tokens_.accept("final");
    Modifier result;
    result.name = tokens_.take_name("an attribute such as start");
    tokens_.expect("=");
    result.value = expression();
    description();
    return result;
  }

  Equation equation() {
    refuse_unsupported();
    Equation result;
    result.place = tokens_.peek().place;
    if (tokens_.at("if")) {
      result.form = Equation::Form::if_equation;
      result.branches = branches("if", "elseif");
    } else if (tokens_.at("when")) {
      result.form = Equation::Form::when_equation;
      result.branches = branches("when", "elsewhen");
    } else {
      refuse_late_declaration();
      result.left = expression();
      if (tree_[result.left].kind == Kind::call && !tokens_.at("=") && !tokens_.at(":=")) {
        result.form = Equation::Form::call;
      } else {
        tokens_.expect("=");
        result.right = expression();
      }
    }
    comment();
    tokens_.expect(";");
    return result;
  }

  void refuse_late_declaration() const {
    const Token& first = tokens_.peek();
    const bool is_type = first.text == "Real" || first.text == "Integer" || first.text == "Boolean";
    if (first.is("parameter") || first.is("constant") || first.is("discrete") ||
        (is_type && tokens_.peek_second().type == Token::Type::identifier)) {
      tokens_.fail("a declaration stands among the equations; move it above 'equation'");
    }
  }

  std::vector<Equation::Branch> branches(std::string_view opener, std::string_view continuer) {
    const TokenStream::Level level(tokens_);
    const Place place = tokens_.peek().place;
    std::vector<Equation::Branch> result;
    do {
      Equation::Branch branch;
      branch.place = tokens_.take().place;
      branch.condition = expression();
      tokens_.expect("then");
      branch.body = body();
      result.push_back(std::move(branch));
    } while (tokens_.at(continuer));
    if (opener == "if" && tokens_.at("else")) {
      const Place otherwise = tokens_.take().place;
      result.push_back({no_node, otherwise, body()});
    }
    if (tokens_.at("else") && opener == "when") {
      tokens_.fail("'when' has no 'else'; write 'elsewhen CONDITION then'");
    }
    if (!tokens_.accept("end") || !tokens_.accept(opener)) {
      tokens_.fail(fmt::format("the '{0}' on line {1} is still open; close it with 'end {0};'",
                               opener, place.line));
    }
    return result;
  }

  std::vector<Equation> body() {
    std::vector<Equation> result;
    while (!tokens_.at("end") && !tokens_.at("else") && !tokens_.at("elseif") &&
           !tokens_.at("elsewhen") && tokens_.peek().type != Token::Type::end) {
      result.push_back(equation());
    }
    return result;
  }

  Tree& tree_;
  TokenStream tokens_;
  Class class_;
};

}  // namespace

Class parse_class(Tree& tree, std::uint32_t source) { return ClassParser(tree, source).file(); }

}  // namespace saltus::modelica
