// What the reader accepts, and the system that it makes of it.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <sstream>

#include "modelica/read.hpp"
#include "modelica/support.hpp"

namespace saltus::modelica {
namespace {

using testing::model_text;
using testing::repeat;

ode::System read(const std::string& text) { return read_system(text, "m.mo"); }

double constant(const ode::System& system, expr::Expr value) {
  EXPECT_EQ(system.graph[value].op, expr::Op::constant);
  return system.graph[value].value;
}

double value_of(const std::string& expression, const std::string& type = "Real") {
  const ode::System system = read(model_text(type + " y = " + expression + ";"));
  return constant(system, type == "Real" ? system.outputs[0] : system.held[0].after_event);
}

std::size_t relation_count(const std::string& expression) {
  return read(model_text("parameter Real p = 1; Real x, y, z = 2 * p; input Real u;",
                         "der(x) = 1; y = " + expression + ";"))
      .relations.size();
}

TEST(Syntax, Precedence) {
  EXPECT_EQ(value_of("-2^2"), -4);
  EXPECT_EQ(value_of("1 - 2 - 3"), -4);
  EXPECT_EQ(value_of("-1 + 2 * 3^2"), 17);
  EXPECT_EQ(value_of("8 / 4 / 2"), 1);
  EXPECT_EQ(value_of("1 / 2"), 0.5);
  EXPECT_EQ(value_of("2^(-1) .* 4 .+ 1"), 3);
  EXPECT_EQ(value_of("if 1 > 2 then 1 elseif 2 > 3 then 2 else if 1 <> 2 then 3 + 1 else 5"), 4);
  EXPECT_EQ(value_of("true or true and false", "Boolean"), 1);
  EXPECT_EQ(value_of("not false and false", "Boolean"), 0);
  EXPECT_EQ(value_of("not 1 + 1 < 2", "Boolean"), 1);
  EXPECT_EQ(value_of("false < true", "Boolean"), 1);
}

TEST(Syntax, Numbers) {
  EXPECT_EQ(value_of("1. + .5 + 2.e1 + 1E+2 + 25e-2 + 007"), 128.75);
  EXPECT_EQ(value_of("0.1"), 0.1);
  EXPECT_EQ(value_of("1.7976931348623157e308"), std::numeric_limits<double>::max());
}

TEST(Syntax, Functions) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"sqrt(0.3)", std::sqrt(0.3)},
      {"exp(0.3)", std::exp(0.3)},
      {"log(0.3)", std::log(0.3)},
      {"log10(0.3)", std::log10(0.3)},
      {"sin(0.3)", std::sin(0.3)},
      {"cos(0.3)", std::cos(0.3)},
      {"tan(0.3)", std::tan(0.3)},
      {"asin(0.3)", std::asin(0.3)},
      {"acos(0.3)", std::acos(0.3)},
      {"atan(0.3)", std::atan(0.3)},
      {"atan2(1, -2)", std::atan2(1, -2)},
      {"sinh(0.3)", std::sinh(0.3)},
      {"cosh(0.3)", std::cosh(0.3)},
      {"tanh(0.3)", std::tanh(0.3)},
      {"Modelica.Math.sin(0.3)", std::sin(0.3)},
      {".Modelica.Math.asinh(-1e9)", std::asinh(-1e9)},
      {"Modelica.Math.acosh(3)", std::acosh(3)},
      {"abs(-2) + sign(-3) + min(1, 2) + max(10, 20)", 22},
      {"floor(-1.5) + 10 * ceil(-1.5) + 100 * integer(2.5)", 188},
      {"div(-7, 2)", -3},
      {"div(7, 2)", 3},
      {"mod(-7, 2)", 1},
      {"mod(7, -2)", -1},
      {"rem(-7, 2)", -1},
      {"semiLinear(-2, 3, 5)", -10},
      {"smooth(1, 3) + noEvent(4)", 7},
      {"homotopy(simplified = 1, actual = 2)", 2},
      {"Modelica.Constants.pi", std::numbers::pi},
  };
  for (const auto& [text, expected] : cases) EXPECT_DOUBLE_EQ(value_of(text), expected) << text;
}

TEST(Syntax, DerivedConstantsMatchCodata2018) {
  EXPECT_NEAR(value_of("Modelica.Constants.R"), 8.314462618, 1e-9);
  EXPECT_NEAR(value_of("Modelica.Constants.F"), 96485.33212, 1e-5);
  EXPECT_NEAR(value_of("Modelica.Constants.sigma"), 5.670374419e-8, 1e-17);
  EXPECT_NEAR(value_of("Modelica.Constants.epsilon_0"), 8.8541878128e-12, 1e-22);
}

TEST(Syntax, DeclarationsReachTheSignature) {
  const ode::System system = read(R"mo(within Plant.Parts;
    block Tank "A \"small\"" + " tank" // comment
      import SI = Modelica.Units.SI;
      import Modelica.Constants.pi;
      /* several
         lines */
      parameter Real area(unit = "m2", min = 0, max = Modelica.Constants.inf) = pi "Base", open;
      parameter Integer n(start = 3);
      final parameter Real half = area / 2;
      constant Real g = 9.81 annotation(Dialog(group = "a)"), experiment(StopTime = 99));
      input Real 'in flow'(final unit = "m3/s") "Feed";
      output SI.Height tank.level(start = 1, nominal = 2 * half, stateSelect = StateSelect.prefer);
    protected
      discrete Real last;
    public
      Boolean full = tank.level > n;
    equation
      der(tank.level) = 'in flow' / area - open "balance";
      when full then last = time; end when annotation(x = 1);
      annotation(Icon(graphics = {Line(points = [0, 1; 2, 3])}),
                 experiment(StartTime = -1, Tolerance = 1e-6, StopTime = 2 * 3));
    end Tank;)mo");
  const march::Signature& signature = system.signature;
  EXPECT_EQ(signature.name, "Tank");
  EXPECT_EQ(signature.description, "A \"small\" tank");
  EXPECT_EQ(signature.start, -1);
  EXPECT_EQ(signature.stop, 6);

  ASSERT_EQ(signature.parameters.size(), 3U);
  EXPECT_EQ(signature.parameters[0].unit, "m2");
  EXPECT_EQ(signature.parameters[0].description, "Base");
  EXPECT_EQ(signature.parameters[0].min, 0);
  EXPECT_TRUE(std::isinf(signature.parameters[0].max));
  EXPECT_FALSE(system.parameters[1].binding);
  EXPECT_FALSE(signature.parameters[2].continuous);
  EXPECT_EQ(constant(system, *system.parameters[2].binding), 3);

  std::vector<std::string> outputs;
  outputs.reserve(signature.outputs.size());
  for (const march::Variable& output : signature.outputs) outputs.push_back(output.name);
  EXPECT_EQ(outputs, (std::vector<std::string>{"'in flow'", "tank.level", "last", "full"}));
  ASSERT_EQ(signature.inputs.size(), 1U);
  EXPECT_EQ(signature.inputs[0].unit, "m3/s");
  ASSERT_EQ(system.states.size(), 1U);
  EXPECT_EQ(system.states[0].nominal, std::numbers::pi);
  EXPECT_EQ(system.states[0].where.line, 18);
  ASSERT_EQ(system.relations.size(), 1U);
  EXPECT_EQ(system.relations[0].text, "tank.level > n");
  EXPECT_EQ(system.relations[0].where.line, 16);
}

TEST(Syntax, OnlyMovingRelationsMakeEvents) {
  EXPECT_EQ(relation_count("if x > 0 then 1 else 0"), 1U);
  EXPECT_EQ(relation_count("if x > 0 and 0 < x then 1 else 0"), 1U);
  EXPECT_EQ(relation_count("if x > 0 and x >= 0 and time > p and u < 1 then 1 else 0"), 4U);
  EXPECT_EQ(relation_count("if p > 0 and z > 0 then floor(p) else sign(z)"), 0U);
  EXPECT_EQ(relation_count("noEvent(if x > 0 then floor(x) else sign(x))"), 0U);
  EXPECT_EQ(relation_count("abs(x) + min(x, 1) + max(x, 2)"), 0U);
  EXPECT_EQ(relation_count("floor(x) + integer(x)"), 2U);
  EXPECT_EQ(relation_count("sign(x)"), 2U);
}

TEST(Syntax, AliasesPointAwayFromWhatIsKnown) {
  const ode::System system =
      read(model_text("Real a, b, c, d, x;", "a = b; c = d; b = der(x); 3 = c; a = d;"));
  for (std::size_t i = 0; i < 4; ++i) EXPECT_EQ(constant(system, system.outputs[i]), 3);
  EXPECT_EQ(constant(system, system.states[0].derivative), 3);
}

TEST(Syntax, LongModelsNeedNoDeepStack) {
  constexpr int count = 30'000;
  EXPECT_EQ(value_of("0" + repeat(" + 1", count)), count);
  EXPECT_EQ(value_of(repeat("if false then 0 else ", count) + "7"), 7);
  EXPECT_EQ(value_of(repeat("(", 199) + "1" + repeat(")", 199)), 1);

  std::string declarations;
  std::string equations;
  for (int i = 0; i < count; ++i) {
    declarations += fmt::format("Real y{0}, x{0}(start = x{1} + 1); Integer n{0};\n", i, i + 1);
    equations += fmt::format("y{0} = y{1} + 1; der(x{0}) = 0; n{0} = n{1} + 1;\n", i, i + 1);
  }
  declarations += fmt::format("Real y{0} = 0, x{0} = 0; Integer n{0} = 0;", count);
  const ode::System system = read(model_text(declarations, equations));
  EXPECT_EQ(constant(system, system.outputs[0]), count);
  EXPECT_EQ(constant(system, system.states[0].start), count);
  EXPECT_EQ(constant(system, system.held[0].after_event), count);
}

// Prints random arithmetic with the fewest parentheses that the grammar allows.
struct Formula {
  std::string text;
  double value = 0;
  int tightness = 0;  // 0 sum, 1 product, 2 power, 3 primary

  std::string at_least(int needed) const { return tightness >= needed ? text : "(" + text + ")"; }
};

Formula random_formula(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto number = 1 + random() % 9;
    return {std::to_string(number), static_cast<double>(number), 3};
  }
  const Formula a = random_formula(random, depth - 1);
  const Formula b = random_formula(random, static_cast<int>(random() % depth));
  switch (random() % 6) {
    case 0:
      return {a.text + " + " + b.at_least(1), a.value + b.value, 0};
    case 1:
      return {a.text + " - " + b.at_least(1), a.value - b.value, 0};
    case 2:
      return {"-" + a.at_least(1), -a.value, 0};
    case 3:
      return {a.at_least(3) + "^2", a.value * a.value, 2};
    case 4:
      if (b.value != 0) return {a.at_least(1) + " / " + b.at_least(2), a.value / b.value, 1};
      [[fallthrough]];
    default:
      return {a.at_least(1) + " * " + b.at_least(2), a.value * b.value, 1};
  }
}

TEST(Syntax, RandomFormulasKeepTheirValue) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const Formula formula = random_formula(random, 5);
    EXPECT_DOUBLE_EQ(value_of(formula.text), formula.value) << formula.text;
  }
}

TEST(Syntax, DamagedModelsAreReadOrRefusedWithALine) {
  const std::vector<std::string> words = [] {
    std::vector<std::string> result;
    std::istringstream text(
        "model M parameter Real p ( min = 0 ) = 1 \"d\" ; Real x ( start = p ) , y , d ; Boolean b "
        "= x > 0 ; Integer n ; initial equation d = y ; equation der ( x ) = - y ; if b then y = "
        "floor ( x ) ; else y = mod ( time , p ) ; end if ; when { sample ( 0 , p ) , edge ( b ) } "
        "then d = pre ( y ) ; n = pre ( n ) + 1 ; reinit ( x , d ) ; assert ( b , \"m\" + String ( "
        "x ) ) ; elsewhen x < d then d = 0 ; n = 0 ; terminate ( \"t\" ) ; end when ; end M ;");
    for (std::string word; text >> word;) result.push_back(word);
    return result;
  }();
  const std::vector<std::string> names = {"p", "x", "y", "d", "b", "n", "time", "0", "\"m\""};
  const auto is_name = [&](const std::string& word) {
    return std::find(names.begin(), names.end(), word) != names.end();
  };
  std::mt19937 random(2);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::string> damaged = words;
    for (int change = 0; change <= trial % 3; ++change) {
      std::string& word = damaged[random() % damaged.size()];
      word = is_name(word) ? names[random() % names.size()]
                           : (random() % 2 == 0 ? words[random() % words.size()] : word);
    }
    const std::string text = fmt::format("{}", fmt::join(damaged, " "));
    try {
      read(text);
      ++accepted;
    } catch (const InputError& error) {
      ASSERT_EQ(error.where().line, 1) << text;
    }
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace saltus::modelica
