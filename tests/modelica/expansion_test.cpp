// Arrays, records, functions and algorithms, against closed forms.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "modelica/read.hpp"
#include "modelica/support.hpp"
#include "saltus/march/evaluator.hpp"

namespace saltus::modelica {
namespace {

using testing::model_text;
using testing::repeat;
using Values = std::map<std::string, double>;

march::Problem pose(const std::string& text, double stop = 1) {
  return {.model = load_text(text, {.time = {.rtol = 1e-11, .atol = 1e-13}}),
          .experiments = {{.stop = stop}}};
}

void expect_final(const std::string& text, const Values& expected, double stop = 1) {
  SCOPED_TRACE(text);
  const march::Problem problem = pose(text, stop);
  const march::Evaluation result = march::Evaluator(problem).evaluate({});
  ASSERT_EQ(result.status, march::Status::ok) << result.failure;
  Values found;
  const std::vector<march::Variable>& outputs = problem.model->signature().outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) found[outputs[i].name] = result.runs[0].final[i];
  for (const auto& [name, value] : expected) EXPECT_NEAR(found.at(name), value, 1e-8) << name;
}

void expect_slope(const std::string& text, const std::string& output, const std::string& parameter,
                  double p, double expected) {
  march::Problem problem = pose(text);
  problem.experiments[0].final_terms = {output};
  problem.free = {{.name = parameter, .value = p}};
  march::Evaluator evaluator(problem);
  for (const auto sweep : {march::Derivative::tangent, march::Derivative::adjoint}) {
    const march::Evaluation& result = evaluator.evaluate({&p, 1}, {.derivative = sweep});
    ASSERT_EQ(result.status, march::Status::ok) << result.failure;
    EXPECT_NEAR(result.gradient[0], expected, 1e-7) << output;
  }
  constexpr double step = 1e-5;
  const auto at = [&](double value) { return evaluator.evaluate({&value, 1}).objective; };
  EXPECT_NEAR((at(p + step) - at(p - step)) / (2 * step), expected, 1e-4) << output;
}

void expect_failure(const std::string& text, const char* part) {
  const march::Evaluation result = march::Evaluator(pose(text)).evaluate({});
  EXPECT_NE(result.failure.find(part), std::string::npos) << result.failure;
}

void refused(const std::string& text, int line, const char* part, const char* changed = "") {
  const ChangedParameter parameter{changed, {"case.toml", 9}};
  try {
    read_system(text, "m.mo", {}, {&parameter, 1});
    ADD_FAILURE() << "accepted:\n" << text;
  } catch (const InputError& error) {
    EXPECT_EQ(error.where().line, line) << error.what();
    EXPECT_NE(error.message().find(part), std::string::npos) << error.what() << "\nlacks " << part;
  }
}

TEST(Arrays, Expressions) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"A[2, 3] + A[end, 1] + v[end - 1]", 12},
      {"(A * v)[2]", 32},
      {"({1, -1} * A) * v", -18},
      {"(A * transpose(A))[1, 2]", 32},
      {"sum(A[:, 2:3]) + product(v[{3, 2}])", 22},
      {"sum(v .* v ./ 2 .+ 1) + sum(v .^ 2) + sum(-v / 2)", 21},
      {"([1, 1; 1, 0]^10)[1, 2]", 55},
      {"min(A) + max(v) + size(A, 2) + ndims(A) + size(A) * {10, 100}", 329},
      {"sum(v[i]^2 for i in 1:3) + max(-x for x in v) + product(i for i in 1:0)", 14},
      {"{10 * i + j for i in 1:2, j in 1:3}[3, 1]", 13},
      {"sum({A[i] for i in 1:2}) + sum(A[i] for i in 1:2) * {1, 0, 0}", 26},
      {"cross(v, {1, 0, 0}) * {1, 10, 100} + (skew(v) * {1, 0, 0}) * {1, 10, 100}", -340},
      {"cat(2, A, identity(2))[2, 5] + cat(1, v, ones(1))[4] + ([v, v; 7, 8])[4, 2]", 10},
      {"linspace(1, 2, 5)[2] + fill(v, 2)[2, 3] + diagonal(v)[2, 2] + diagonal(v)[1, 2]", 6.25},
      {"outerProduct(v, {1, 10})[3, 2] + symmetric([1, 2; 3, 4])[2, 1]", 32},
      {"scalar(matrix({4})) + vector([1; 2])[2] + size(0:0.1:0.3, 1) + (9:-2:1)[2]", 17},
      {"sum(sin(v)) + sum(mod(v, 2))", std::sin(1) + std::sin(2) + std::sin(3) + 2},
      {"v[if time > 0.5 then 3 else 1] + A[integer(time + 0.5) + 1, 2]", 8},
  };
  for (const auto& [text, value] : cases) {
    expect_final(model_text("parameter Real A[:, :] = [1, 2, 3; 4, 5, 6], v[3] = 1:3; Real y = " +
                            text + ";"),
                 {{"y", value}});
  }
}

TEST(Arrays, AChainOfLagsAndItsGradient) {
  const std::string text = model_text(
      "parameter Integer n = 4; parameter Real k[n] = fill(2, n);"
      "Real x[n](start = cat(1, {1}, zeros(n - 1)), each fixed = true);",
      "for i in 1:n loop if i == 1 then der(x[i]) = -k[i] * x[i];"
      "else der(x[i]) = 2 * x[i - 1] - k[i] * x[i]; end if; end for;");
  expect_final(text, {{"x[4]", 8 * std::exp(-2) / 6}});
  expect_slope(text, "x[2]", "k[1]", 2, -std::exp(-2));
  refused(text, 9, "because it is structural: 'n' at m.mo:2", "n");
}

TEST(Arrays, EventsAndMatrixEquations) {
  expect_final(model_text("Real x[2](start = {1, 0}), h[2]; Integer n[2];",
                          "der(x) = [0, 1; -1, 0] * x; der(h) = {1, 2};"
                          "when {h[i] > 0.8 for i in 1:2} then n = pre(n) + {1, 10}; end when;"),
               {{"x[1]", std::cos(1)}, {"x[2]", -std::sin(1)}, {"n[2]", 20}});
}

TEST(Arrays, ParametersDecideOnlyWhereTheyMust) {
  const std::string text = model_text(
      "parameter Boolean a = true, b = false; parameter Integer m = 2, n = m - 1;"
      "Real v[1] = {5}, y = if a then 1 else 2, z = if b then v[2] else v[n], w;",
      "if m > 1 then w = 1; end if;");
  expect_final(text, {{"y", 1}, {"z", 5}, {"w", 1}});
  const ode::System system = read_system(text, "m.mo");
  ASSERT_EQ(system.signature.parameters.size(), 1U);
  EXPECT_EQ(system.signature.parameters[0].name, "a");
}

TEST(Types, RecordsEnumerationsAndStrings) {
  const std::string text = R"(
    package P
      constant Real g[2] = {0, 10};
      type Length = Real(unit = "m", start = 3);
      type Pair = Length[2];
      type Mode = enumeration(off, slow "Half speed", fast);
      record Body parameter Integer n = 2; Real m = 1, w[n] = m * ones(n); end Body;
      record Point Pair r; Boolean seen; end Point;
    end P;
    model M
      import P.Mode;
      parameter P.Body b[2](m = {2, 3}), c(n = 3), d = P.Body(m = 7);
      parameter String fluid = "wa" + "ter";
      parameter Mode first = Mode.slow;
      parameter Real gain[Mode] = {0, 1, 5}, spare[Integer(first)] = {1, 2};
      P.Point p(r(start = {1, 2})), q;
      P.Length s;
      Mode mode, idle;
      Real y = sum(b.m) + b[2].w[1] + sum(c.w) + d.w[2] + (if fluid == "water" then 100 else 0);
    equation
      der(p.r) = P.g; p.seen = mode > Mode.slow; q = p;
      mode = if time > 0.5 then Mode.fast else Mode.slow;
      when time > 2 then idle = Mode(2); end when;
      der(s) = gain[mode] + Integer(idle);
    end M;)";
  expect_final(text, {{"y", 118}, {"q.r[2]", 12}, {"q.seen", 1}, {"mode", 3}, {"s", 7}});
  expect_slope(text, "y", "b[2].m", 3, 2);
  refused(text, 9, "is not a number", "fluid");
}

TEST(Types, ASubscriptBelongsToItsField) {
  expect_final(model_text("record R Real a[2]; end R; R r[2]; Real y = sum(r[:].a[1]), "
                          "z = sum(r.a[end]), w = sum((r.a)[1]);",
                          "r[:].a[1] = {2, 3}; r.a[2] = {5, 70};"),
               {{"r[1].a[2]", 5}, {"y", 5}, {"z", 75}, {"w", 7}});
}

TEST(Functions, LoopsBranchesAndSeveralResults) {
  const std::string text = R"(
    function poly input Real c[:]; input Real x = 2; output Real y = 0; output Real d[n];
    protected Integer n = size(c, 1);
    algorithm for i in 1:n loop y := y * x + c[i]; d[i] := y; end for; end poly;
    function root input Real a; output Real x = a;
    algorithm
      if a <= 0 then x := 0; return; end if;
      for i in 1:40 loop
        if abs(x * x - a) < 1e-15 * a then break; end if;
        x := (x + a / x) / 2;
      end for;
    end root;
    function fact input Integer n; output Integer y;
    algorithm y := if n == 0 then 1 else n * fact(n - 1); end fact;
    function bits input Integer n; output Integer y = 0; protected Integer m = n;
    algorithm while m > 0 loop m := div(m, 2); y := y + 1; end while; end bits;
    model M
      parameter Real p = 3; parameter Integer n = 5;
      Real a, d[3], r[2] = root({p + time, -time}), e = poly(c = {1, 0}) + fact(n) + bits(n);
    equation
      (a, d) = poly({1, 2, p}, time);
    end M;)";
  expect_final(text, {{"a", 6}, {"d[2]", 3}, {"r[1]", 2}, {"r[2]", 0}, {"e", 125}});
  expect_slope(text, "r[1]", "p", 3, 0.25);
  EXPECT_TRUE(read_system(text, "m.mo").relations.empty());
}

TEST(Functions, ASearchEndsWithinItsBound) {
  const auto text = [](const char* first) {
    return fmt::format(
               "function find input Real t[:], x; output Real y; protected Integer i = {}; "
               "algorithm "
               "while i <= size(t, 1) and x > t[max(i, 1)] loop i := i + 1; end while; y := i; "
               "end find;",
               first) +
           model_text("Real z, y[3] = find({1, 2, 3}, {0.5, 2.5, 9} * time);", "der(z) = 1;");
  };
  expect_final(text("1"), {{"y[1]", 1}, {"y[2]", 3}, {"y[3]", 4}});
  expect_failure(text("-9"), "takes more than 4 turns");
}

TEST(Functions, ABranchNotTakenLeavesNoNan) {
  const std::string text =
      "function f input Real x; output Real y; algorithm if x > 0 then y := log(x) * sqrt(x); "
      "else y := x; end if; end f;" +
      model_text("parameter Real p = -2; Real z;", "der(z) = f(p);");
  expect_slope(text, "z", "p", -2, 1);
}

TEST(Functions, ArgumentsKeepTheirEventsAndAssertionsCount) {
  const std::string f =
      "function f input Real x; output Real y; algorithm assert(x < 9, \"high\", "
      "AssertionLevel.warning); assert(x >= 0, \"negative\"); y := if x == 0 then 0 else x; end f;";
  expect_slope(
      f + model_text("parameter Real p = 0.3; Real z;", "der(z) = f(if time > p then 2 else 0);"),
      "z", "p", 0.3, -2);
  expect_final(f + model_text("Real y = if time < 0.4 then f(0.5 - time) else 1;"), {{"y", 1}});
  expect_failure(f + model_text("Real z;", "der(z) = f(0.5 - time);"), "negative");
  expect_failure(f + model_text("parameter Real p = f(-1); Real z;", "der(z) = p;"), "negative");
  expect_failure(
      "function g input Real x; output Real y; algorithm if x < 0.5 then y := 1; end "
      "if; end g;" +
          model_text("Real z;", "der(z) = g(time);"),
      "never set");
  expect_failure(model_text("Real v[2] = {1, 2}, z;", "der(z) = v[integer(3 * time) + 1];"),
                 "outside 1:2");
}

TEST(Functions, SharedWorkIsDoneOnce) {
  std::string text =
      "function f0 input Real x; output Real y = x; algorithm assert(x < 9, \"\"); end f0;";
  for (int i = 1; i <= 60; ++i) {
    text += fmt::format(
        "function f{0} input Real x; output Real y = (f{1}(-x) + f{1}(-x)) / 2; end f{0};", i,
        i - 1);
  }
  text += model_text("Real y = f60(time);");
  EXPECT_LT(read_system(text, "m.mo").graph.size(), 1000U);
  expect_final(text, {{"y", 1}});
}

// Random programs over three variables, run here and there.
struct Program {
  std::mt19937 random;

  enum class Exit { none, broke, returned };
  using Run = std::function<Exit(std::array<double, 3>&)>;

  Run block(int depth, bool in_loop, std::string& text) {
    std::vector<Run> steps;
    for (auto n = 1 + random() % 3; n > 0; --n) steps.push_back(statement(depth, in_loop, text));
    return [steps](std::array<double, 3>& v) {
      for (const Run& step : steps) {
        if (const Exit exit = step(v); exit != Exit::none) return exit;
      }
      return Exit::none;
    };
  }

  Run statement(int depth, bool in_loop, std::string& text) {
    const std::size_t a = random() % 3;
    const std::size_t b = random() % 3;
    const auto kind = depth == 0 ? random() % 6 : random() % 12;
    if (kind == 0 && depth < 3) {
      const bool breaks = in_loop && a > 0;
      text += breaks ? "break;" : "return;";
      return [=](auto&) { return breaks ? Exit::broke : Exit::returned; };
    }
    if (kind < 6) {
      text += fmt::format("v[{0}] := v[{1}] - v[{0}] / 2 + {2};", a + 1, b + 1, kind);
      return [=](auto& v) {
        v[a] = v[b] - v[a] / 2 + static_cast<double>(kind);
        return Exit::none;
      };
    }
    if (kind < 8) {
      text += "for i in 1:3 loop ";
      const Run body = block(depth - 1, true, text);
      text += "end for;";
      return [=](auto& v) {
        Exit exit = Exit::none;
        for (int i = 0; i < 3 && exit == Exit::none; ++i) exit = body(v);
        return exit == Exit::returned ? exit : Exit::none;
      };
    }
    text += fmt::format("if v[{}] > v[{}] + 1 then ", a + 1, b + 1);
    const Run first = block(depth - 1, in_loop, text);
    text += fmt::format("elseif v[{}] < 2 then ", b + 1);
    const Run second = block(depth - 1, in_loop, text);
    text += "end if;";
    return [=](auto& v) { return v[a] > v[b] + 1 ? first(v) : v[b] < 2 ? second(v) : Exit::none; };
  }
};

TEST(Functions, RandomProgramsKeepTheirMeaning) {
  Program program{std::mt19937(3)};
  for (int trial = 0; trial < 150; ++trial) {
    std::string body;
    std::array<double, 3> v = {1, trial % 5 - 1.0, 3};
    const std::string model = model_text(fmt::format("Real y[3] = f({{1, {}, 3}} * time);", v[1]));
    program.block(3, false, body)(v);
    expect_final(
        fmt::format("function f input Real u[3]; output Real v[3] = u; algorithm {} end f;{}", body,
                    model),
        {{"y[1]", v[0]}, {"y[2]", v[1]}, {"y[3]", v[2]}});
  }
}

TEST(Algorithms, SectionsBecomeEquations) {
  const std::string text = R"(
    model M
      parameter Real p = 0.25;
      Real x, rate, rest(start = 7), last; Integer n, twice; Boolean late;
    initial algorithm
      x := 1; x := 2 * x;
    algorithm
      rate := 1;
      late := time > p;
      if late then rate := rate + 2; end if;
      if time < 0.1 then rest := 0; end if;
      when late then n := n + 1; last := rate;
      elsewhen time > 0.9 then n := n + 10; end when;
      twice := 2 * n;
    equation
      der(x) = rate;
    end M;)";
  expect_final(text, {{"x", 4.5}, {"rest", 7}, {"n", 11}, {"twice", 22}, {"last", 3}});
  expect_slope(text, "x", "p", 0.25, -2);
}

TEST(BaseModelica, AnIdleParameterMayHaveBeenReplaced) {
  refused("//! base 0.1.0\npackage 'P' model 'P' parameter Real 'idle' = 1; end 'P'; end 'P';", 9,
          "is used nowhere", "idle");
}

TEST(BaseModelica, ArraysOfComponents) {
  expect_final(R"(//! base 0.1.0
    package 'P' model 'P'
      Real 'w[2].p[1].v' = 3, 'w[2].p[2].v' = 4, 'w[1].p[1].v' = 1, 'w[1].p[2].v' = 2 * time;
      Real[2, 2] 'v' = 'w.p.v';
    end 'P'; end 'P';)",
               {{"v[1,2]", 2}, {"v[2,1]", 3}, {"w[2].p[2].v", 4}});
}

TEST(Expansion, Refusals) {
  const auto bad = [](const std::string& declarations, const char* part) {
    refused(model_text(declarations), 2, part);
  };
  bad("Real x[2] = {1, 2, 3};", "'x' is an array of size [2], but its value");
  bad("Real x[2] = {1, 2}, y = x[3];", "the index 3, but the size is 2");
  bad("Real x[2] = {1, 2} + 1;", "write .+");
  bad("Real y = {1, 2} * {1, 2, 3};", "inner sizes");
  bad("Real x[:];", "no value to take it from");
  bad("Integer n = 2; Real x[n];", "must be known before the run");
  bad("parameter Integer n; Real x[n];", "'n' has no value yet");
  bad("parameter Integer n = m, m = n; Real x[n];", "depend on each other");
  bad("Real x[size(x, 1)];", "depends on itself");
  bad("Real x[-1];", "make it 0 or more");
  bad("Real x[100000, 100000];", "more than 2000000 elements");
  bad("Real y = sum(1:10000000000);", "more than 2000000 elements");
  bad("Real y = sum(ones(1000, 1000) * ones(1000, 1000));", "30000000 operations");
  bad("type T = T; T x;", "1500 levels");
  bad("record R R inner_; end R; R r;", "holds itself");
  bad("record R Real a; end R; R r(b = 1);", "has no field 'b'");
  bad("parameter Real u = 1; Real y = u.gain;", "gain");
  bad("type E = enumeration(on); E e = 1;", "Integer where E is needed");
  bad("type E = enumeration(on); E e = E.onn;", "did you mean 'on'?");
  bad(repeat("record R ", 300), "200 levels");
  const auto bad_body = [&](const std::string& body, const char* part) {
    bad("function f input Real x; output Real y; " + body + " end f; Real z = f(time);", part);
  };
  bad_body("algorithm y := x; while y > 1 loop y := y / 2; end while;", "cannot be written out");
  bad_body("algorithm while true loop end while;", "100000 turns");
  bad_body("algorithm y := if x > 1 then f(x / 2) else x;", "200 deep");
  bad_body("algorithm x := 1;", "cannot be assigned");
  bad_body("algorithm y = 1;", "write :=");
  bad_body("algorithm y := der(x);", "cannot stand in a function");
  bad_body("algorithm y := z;", "pass it as an input");
  bad_body("", "never set");
  bad_body("external \"C\" y = fast(x);", "external function fast");
  bad("Real x[2]; equation x = 0;", "the left side is an array");
  bad("Integer n; algorithm when time > 1 then n := 1; end when; n := 2;", "when-statement");
}

TEST(Expansion, DamagedModelsAreReadOrRefusedWithALine) {
  const std::string text =
      "type E = enumeration ( a , b ) ; record R Real v [ 2 ] ; E e ; end R ; function f "
      "input R r ; input Integer n = 2 ; output Real v [ n ] ; output R s ; algorithm s := r ; for "
      "i in 1 : n loop if r.v [ i ] > 0 then s.v [ i ] := 1 ; break ; end if ; end for ; v := s.v "
      "; end f ; model M parameter Integer n = 2 ; parameter R r ( e = E.a , v = { 1 , 2 } ) ; R s "
      "; Real x "
      "[ n ] ( each start = 1 ) , v [ n ] , y ; Integer i ; equation ( v , s ) = f ( r , n ) ; der "
      "( x ) = [ 0 , 1 ; 1 , 0 ] * v ; algorithm y := sum ( x [ i ] for i in 1 : n ) + size ( v , "
      "1 ) ; when y > 2 then i := Integer ( s.e ) ; end when ; end M ;";
  std::vector<std::string> words;
  for (std::size_t at = 0, end = 0; end != text.npos; at = end + 1) {
    end = text.find(' ', at);
    words.push_back(text.substr(at, end - at));
  }
  const std::vector<std::string> names = {"n", "r", "s", "x",   "v",   "y",   "i", "0",
                                          "1", "2", "f", "r.v", "s.v", "E.a", "E", "\"t\""};
  std::mt19937 random(4);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged;
    for (const std::string& word : words) {
      const bool changes = std::ranges::find(names, word) != names.end() && random() % 40 == 0;
      damaged.append(changes ? names[random() % names.size()] : word).append(" ");
    }
    try {
      read_system(damaged, "m.mo");
      ++accepted;
    } catch (const InputError& error) {
      ASSERT_EQ(error.where().line, 1) << damaged;
    }
  }
  EXPECT_GT(accepted, 300);
}

}  // namespace
}  // namespace saltus::modelica
