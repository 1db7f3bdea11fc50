// Each refusal names the file, the line and the cause.
#include <gtest/gtest.h>

#include "modelica/read.hpp"
#include "modelica/support.hpp"

namespace saltus::modelica {
namespace {

using testing::model_text;
using testing::repeat;

void refused(const std::string& text, int line, const char* part) {
  try {
    read_system(text, "m.mo");
    ADD_FAILURE() << "accepted:\n" << text;
  } catch (const InputError& error) {
    EXPECT_EQ(to_string(error.where()), "m.mo:" + std::to_string(line)) << error.what();
    EXPECT_NE(error.message().find(part), std::string::npos) << error.what() << "\nlacks " << part;
  }
}

void bad_declaration(const char* declaration, const char* part) {
  refused(model_text(declaration), 2, part);
}

// `equations` start on line 4, in a model that is complete without them.
void bad_equations(const std::string& equations, const char* part, int line = 4) {
  refused(model_text("parameter Real p = 1; input Real u; Real x, a = 2 * x; Boolean b = x > 0;",
                     equations + "\nder(x) = 1;"),
          line, part);
}

void bad_expression(const std::string& expression, const char* part) {
  bad_equations("assert((" + expression + ") > 0, \"\");", part);
}

TEST(Errors, Characters) {
  bad_declaration("/* open", "comment never ends");
  bad_declaration("Real x \"open;", "string never ends");
  bad_equations("x' = 1;", "der(x) for a derivative");
  bad_equations("dx/dt = 1;", "der(x) for a derivative");
  bad_expression("x ** 2", "write ^");
  bad_expression("x != 2", "write <>");
  bad_expression("x \u2212 2", "plain -");
  bad_declaration("Real \u03B1;", "'\u03B1'");
  bad_declaration("\x01", "0x01");
  bad_expression("1e999", "out of range");
}

TEST(Errors, Expressions) {
  bad_expression("2^3^4", "(a^b)^c");
  bad_expression("1 < x < 2", "cannot be chained");
  bad_expression("x * -1", "add parentheses");
  bad_expression("1 + if b then 1 else 0", "(if ...)");
  bad_expression("if b then 1", "expected 'else'");
  bad_expression("if x = 1 then 1 else 0", "write ==");
  bad_expression("2 x", "write * for a product");
  bad_expression("1 +", "expected an expression");
  bad_expression("1, 5", "decimals with a point");
  bad_declaration("parameter Real k = 1,5;", "decimals with a point");
  bad_expression(repeat("(", 100'000), "200 levels");
  bad_equations(repeat("if b then ", 100'000), "200 levels");
}

TEST(Errors, Structure) {
  refused("", 1, "expected 'model NAME'");
  refused("model M\nReal x = 1\nReal y = 2;\nend M;", 2, "';' is missing");
  refused("model M\nReal x = 1;\n", 2, "expected 'end M;'");
  refused("model M\nend N;", 2, "write 'end M;'");
  refused("model M end M;\nmodel N end N;", 2, "one model per file");
  bad_declaration("Real x; der(x) = 1;", "'equation' before");
  bad_declaration("Real flow;", "reserved word");
  bad_declaration("annotation(a(b = 1);", "annotation never ends");
  bad_equations("Real z;", "above 'equation'");
  bad_equations("a := 1;", "write =");
  bad_equations("when b then", "'when' on line 4 is still open", 6);
  bad_equations("when b then else end when;", "elsewhen");
  bad_equations("sin(x);", "not an equation");
}

TEST(Errors, Unsupported) {
  refused("package P end P;", 1, "expected 'model NAME'");
  bad_declaration("extends Base;", "'extends' is not supported");
  bad_declaration("flow Real i;", "'flow' is not supported");
  bad_declaration("import Modelica.Constants.*;", "one import per name");
  bad_declaration("Resistor r(R = 1);", "'r' has the type 'Resistor'");
  bad_declaration("Real x if true;", "under a condition");
  bad_declaration("input Boolean on;", "'on' is a discrete input");
  bad_equations("connect(a, x);", "'connect' is not supported");
  bad_expression("{1, 2}", "compare scalars");
  bad_expression("spatialDistribution(x, x, x, true)", "spatialDistribution() is not supported");
}

TEST(Errors, Declarations) {
  bad_declaration("real x;", "did you mean 'Real'?");
  bad_declaration("Real x, x;", "'x' is already declared on line 2");
  bad_declaration("Real time;", "built in");
  bad_declaration("Real x(strat = 1);", "did you mean 'start'?");
  bad_declaration("Real x(start = 1, start = 2);", "twice");
  bad_declaration("Real x(fixed = 1);", "fixed = true");
  bad_declaration("Real x(unit = m);", "double quotes");
  bad_declaration("Real x(stateSelect = 1);", "StateSelect.prefer");
  bad_declaration("constant Real c;", "'c' has no value");
  bad_declaration("parameter Real p = time;", "the value of 'p' may use only parameters");
  bad_declaration("parameter Real p = 1; constant Real c = p;", "only numbers and constants");
  bad_declaration("parameter Real p(min = 2, max = 1);", "above max");
  bad_declaration("Real y(max = time) = 1;", "an attribute of 'y'");
  bad_declaration("input Real u(start = 1, fixed = true);", "'u' has fixed = true");
  bad_declaration("annotation(experiment(StartTime = 2, StopTime = 1));", "before its StartTime");
  bad_declaration("annotation(experiment(StopTime = 1 / 0));", "not finite");
  refused(model_text("Real x(nominal = 0);", "der(x) = 1;"), 2, "nominal value of 'x'");
  refused(model_text("Modelica.Units.SI.Temperature T;", "der(T) = 1;"), 2, "T(start = ...)");
}

TEST(Errors, Names) {
  refused(model_text("parameter Real rate = 1; Real x;", "der(x) =\n-rte * x;"), 5,
          "'rte' is not declared; did you mean 'rate'?");
  bad_expression("pi", "Modelica.Constants.pi");
  bad_expression("t", "'time'");
  bad_expression("Modelica.Constants.PI", "did you mean 'Modelica.Constants.pi'?");
  bad_expression("sqr(x)", "did you mean 'sqrt'?");
  bad_expression("friction(x)", "not a built-in function");
  bad_expression("p(x)", "a variable, not a function");
  bad_expression("max(1, 2, 3)", "takes 2 arguments");
  bad_expression("sin(angle = 1)", "cannot place");
  bad_expression("pre(2 * x)", "name of a variable");
  bad_expression("der(2 * u)", "needs that input's derivative");
  bad_expression("der(u)", "'u' is an input");
  bad_expression("der(b)", "'b' is discrete");
}

TEST(Errors, Types) {
  bad_expression("b + 1", "'b' is Boolean, but a number");
  bad_expression("if x then 1 else 0", "'x' is Real, but a Boolean");
  bad_expression("if b then 1 else false", "'false' is Boolean");
  bad_expression("if x == 1 then 1 else 0", "tests Real numbers for equality");
  bad_expression("\"a\" * 2", "a string");
  bad_expression("pre(x)", "only inside 'when'");
  bad_expression("pre(p)", "never changes");
  bad_expression("terminate(\"a\")", "has no value");
  bad_expression("AssertionLevel.error", "has no value");
  bad_declaration("Integer n = 1 / 2;", "'n' is Integer, but its value '1 / 2' is Real");
  bad_declaration("Boolean b(start = 0) = true;", "'b' is Boolean");
  bad_declaration("Real y = true;", "'y' is Real");
  bad_declaration("discrete Real d = time;", "'d' is discrete");
  bad_declaration("Boolean b = noEvent(time > 1);", "'b' is discrete");
  bad_declaration("Integer n = 1; Boolean b = edge(n);", "change(n)");
  bad_equations("assert(b, 1);", "not a message");
  bad_equations("assert(b, \"\", 1);", "AssertionLevel.warning");
}

TEST(Errors, Balance) {
  refused("model M\nReal x;\nReal load;\nequation\nder(x) = -x + load;\nend M;", 3,
          "'x' (line 2) and 'load' (line 3) are under-determined, with only 'der(x) = -x + load' "
          "(line 5); add 1 equation");
  bad_declaration("Real y;", "'y' (line 2) has no equation");
  bad_declaration("Integer n;", "'n' has no equation");
  bad_equations("der(x) = 2;",
                "'x' is over-determined by 'der(x) = 2' (line 4) and 'der(x) = 1' (line 5)", 5);
  bad_equations("a = 1;", "'a = 2 * x' (line 2), 'a = 1' (line 4) and 'der(x) = 1' (line 5)", 5);
  bad_equations("x = time;", "'x' is over-determined", 5);
  bad_equations("p = 2;", "'p = 2' (line 4) has no unknown");
  bad_equations("u = 2;", "'u = 2' (line 4) has no unknown");
  bad_equations("b = true;", "'b' has two equations, on lines 2 and 4");
  refused(model_text("Real a,\nb, c;", "a = 1;\n2 * a = time;\nb + c = a;"), 6,
          "'a' is over-determined by 'a = 1' (line 5) and '2 * a = time' (line 6), while 'b' "
          "(line 3) and 'c' (line 3) are under-determined, with only 'b + c = a' (line 7)");
  refused(model_text("Real a, b;", "a + b = time;\n2 * a + 2 * b = 1;"), 4, "no unknown");
  refused(model_text("Real a, b;", "a = b;\nb = a;"), 5, "no unknown");
}

TEST(Errors, Branches) {
  const auto bad = [](const char* equations, int line, const char* part) {
    refused(model_text("parameter Boolean p = true; Boolean b = time > 1; Real y, z;", equations),
            line, part);
  };
  bad("if b then y = 1; end if;", 4, "'y' has no equation when this 'if' is false");
  bad("if b then y = 1; z = 1;\nelse y = 2; end if;", 5, "have 2 and 1 equations");
  bad("when b then y = 1;\nelsewhen not b then y = 2; z = 1; end when;", 4, "no equation for 'z'");
  bad("when b then y = 1;\ny = 2; end when;", 5, "'y' has two equations");
  bad("when b then y = 1; end when;\nwhen not b then y = 2; end when;", 5, "elsewhen");
  bad("if p then when b then y = 1; end when; else y = time; end if;", 4, "in one branch");
}

TEST(Errors, When) {
  bad_equations("when b then when b then end when; end when;", "inside 'when'");
  bad_equations("if b then when b then end when; end if;", "only parameters");
  bad_equations("when noEvent(x > 1) then end when;", "makes no events");
  bad_equations("if noEvent(x > 1) then terminate(\"\"); end if;", "makes no events");
  bad_equations("when x then end when;", "a Boolean is needed");
  bad_equations("when initial() or b then end when;", "{initial(), CONDITION}");
  bad_equations("when sample(0, x) then end when;", "sample() may use only parameters");
  bad_equations("when b then x = 1; end when;", "reinit(x, ...)");
  bad_equations("when b then der(x) = 1; end when;", "cannot be set inside 'when'");
  bad_equations("when b then p = 1; end when;", "'p' is fixed in time");
  bad_equations("when b then reinit(a, 1); end when;", "'a' is not one");
  bad_equations("reinit(x, 1);", "outside 'when'");
}

TEST(Errors, InitialEquations) {
  bad_equations("initial equation der(x) = 0; equation", "'der(x) = 0' (line 4) is off by 1");
  bad_equations("initial equation x = 0; x = 1; equation", "contradict each other");
  bad_equations("initial equation if b then x = 1; end if; equation", "final parameters");
  bad_equations("initial equation b = x; equation", "is Boolean");
  bad_equations("initial equation when b then end when; equation", "must be an equality");
  bad_declaration("parameter Real p(fixed = false);", "'p' (line 2) has no equation");
  refused(model_text("Real x(fixed = true);", "der(x) = 1; initial equation x = 1;"), 4,
          "contradict each other");
  refused(model_text("Real x(start = v), v(start = x);", "der(x) = 1; der(v) = 1;"), 2,
          "'x' and 'v' depend on each other");
}

TEST(Errors, Loops) {
  bad_declaration("parameter Real p = q, q = 2 * p;", "break the circle");
  refused(model_text("Integer n;", "when time > 1 then n = n + 1; end when;"), 4, "write pre(n)");
  bad_declaration("Boolean a = not b, b = a;", "write pre(a)");
  refused(model_text("Real y, d;", "y + d = 1;\nwhen time > 1 then d = y; end when;"), 5,
          "write pre(d)");
  refused(model_text("Real y;", "3 * y + floor(y) = time;"), 4, "floor()");
  refused(model_text("Real x;", "x = sin(time); when der(x) > 0 then reinit(x, 1); end when;"), 4,
          "reinit() needs a state");
}

TEST(Errors, ExtraOutputsAreBlamedWhereTheyWereWritten) {
  const std::vector<std::pair<ExtraOutput, std::string>> cases = {
      {{"cost", "levl^2"}, "did you mean 'level'?"}, {{"cost", "level level"}, "expected the end"},
      {{"cost", ""}, "expected an expression"},      {{"cost", "\"a\""}, "a number is needed"},
      {{"cost", "der(level)"}, "not a state"},       {{"level", "1"}, "is taken"},
  };
  for (auto [output, part] : cases) {
    output.where = {"case.toml", 17};
    try {
      read_system(model_text("Real level = time;"), "m.mo", {&output, 1});
      ADD_FAILURE() << "accepted " << output.expression;
    } catch (const InputError& error) {
      EXPECT_EQ(to_string(error.where()), "case.toml:17");
      EXPECT_NE(error.message().find(part), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace saltus::modelica
