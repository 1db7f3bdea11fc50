// Large loops, and the choice of states.
#include <fmt/format.h>

#include <numbers>
#include <random>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using testing::HasSubstr;

std::string failure_of(const Case& c) {
  const Evaluation result = evaluate(c);
  EXPECT_EQ(result.status, march::Status::failed);
  return result.failure;
}

// A mass at x loses heat through a square grid of massless nodes, along n rows of n + 1 links.
Case grid(const char* law) {
  return {
      "constant Integer n = 12; parameter Real a = 1, b = 2, c = 3, d = 0.5, e = 1.5;"
      "Real x(start = e, fixed = true), T[n, n], along[n, n + 1], across[n + 1, n];",
      fmt::format("c * der(x) = -sum(along[:, 1]);"
                  "for i in 1:n loop across[1, i] = 0; across[n + 1, i] = 0;"
                  "  for j in 1:n + 1 loop"
                  "    (if j == 1 then x else T[i, j - 1]) - (if j > n then 0 else T[i, j]) = {};"
                  "  end for;"
                  "  for j in 1:n loop"
                  "    along[i, j] + across[i, j] = along[i, j + 1] + across[i + 1, j];"
                  "    if i > 1 then across[i, j] = d * (T[i - 1, j] - T[i, j]); end if;"
                  "  end for;"
                  "end for;",
                  law),
      1,
      {{"a", 1}, {"b", 2}, {"c", 3}, {"d", 0.5}, {"e", 1.5}}};
}

TEST(LargeLoops, LinearGridGivesItsClosedForm) {
  const double rate = 12.0 / 13 / (2 * 3), x = 1.5 * std::exp(-rate);
  for (const bool interpret : {false, true}) {
    Case c = grid("a * b * along[i, j]");
    c.options.interpret = interpret;
    expect_exact(c, x, {x * rate, x * rate / 2, x * rate / 3, 0, x / 1.5});
  }
}

// With a flow q in each link, x = 13 (a q + b q^3), and time is an integral over q.
TEST(LargeLoops, NonlinearGridGivesItsClosedForm) {
  Case c = grid("a * along[i, j] + b * along[i, j]^3");
  c.declarations += "Real q0(start = 0.1), q = along[3, 4];";
  c.equations += "13 * (a * q0 + b * q0^3) = e;";
  c.final = "13 * c / 12 * (a * log(q0 / q) + 1.5 * b * (q0^2 - q^2))";
  expect_exact(c, 1, {0, 0, 0, 0, 0}, 1e-7);
}

TEST(LargeLoops, NetworkWithNoGroundIsSingular) {
  EXPECT_THAT(
      failure_of({"constant Integer n = 300; parameter Real g = 0.7; Real v[n], x = v[1];",
                  "for i in 1:n loop"
                  "  g * (1 + i / n) * (v[mod(i, n) + 1] - v[i]) = g * (1 + (mod(i - 2, n) "
                  "+ 1) / n) * (v[i] - v[mod(i - 2, n) + 1]) + sin(6.283185307179586 * i / n);"
                  "end for;"}),
      HasSubstr("is singular"));
}

// Each mass hangs on its own node of a massless line, so each rate depends on every state.
TEST(LargeLoops, StiffSchemesKeepTheLoopInTheirMatrix) {
  constexpr double wave = std::numbers::pi / 121;
  const double stiffness = 3 * (2 - 2 * std::cos(wave)), share = stiffness / (stiffness + 900);
  const double x = std::exp(-900 * share * 50) * std::sin(60 * wave);
  for (const Scheme scheme : {Scheme::radau5, Scheme::trbdf2, Scheme::bdf}) {
    Case c{
        "constant Integer n = 120; parameter Real g = 3, h = 900; Real v[n + 2], x = T[60];"
        "Real T[n](start = {sin(i * 3.141592653589793 / (n + 1)) for i in 1:n});",
        "v[1] = 0; v[n + 2] = 0;"
        "for i in 1:n loop"
        "  der(T[i]) = h * (v[i + 1] - T[i]);"
        "  der(T[i]) = g * (v[i] - 2 * v[i + 1] + v[i + 2]);"
        "end for;",
        50,
        {{"g", 3}}};
    c.options = {.scheme = scheme, .rtol = 1e-8, .atol = 1e-10};
    expect_exact(c, x, {-x * 50 * 900 * share * (1 - share) / 3}, 1e-5);
  }
}

// Torn at one end, each would multiply its rounding by 2.6 per section.
TEST(LargeLoops, LaddersKeepTheirDigitsWhateverTheirCoefficients) {
  for (const char* const one : {"1", "p", "(1 + time)", "cos(time)", "(2 + sin(time)) / 2"}) {
    for (const int sections : {40, 400}) {
      SCOPED_TRACE(fmt::format("{} {}", one, sections));
      expect_exact({fmt::format("constant Integer n = {}; parameter Real p = 1;"
                                "Real v[n + 1], i[n + 1];",
                                sections),
                    fmt::format("v[1] = 1; i[n + 1] = 0; for k in 1:n loop"
                                "  v[k] - v[k + 1] = {0} * i[k]; i[k] - i[k + 1] = {0} * v[k + 1];"
                                "end for;",
                                one),
                    0,
                    {},
                    "log(v[4]) + v[n] + i[n]"},
                   -3 * std::acosh(1.5), {}, 1e-10);
    }
  }
}

TEST(LargeLoops, RandomNetworksGiveTheirPlantedSolutions) {
  std::mt19937 random(11);
  for (int trial = 0; trial < 8; ++trial) {
    const unsigned n = 20 + random() % 200;
    const char* const law = trial % 2 == 0 ? "{0}" : "({0} + {0}^3 / 8)";
    const auto flow = [&](const std::string& drop) { return fmt::format(fmt::runtime(law), drop); };
    Case c{"parameter Real p = 0.5, g = 2;", "", 0, {{"p", 0.5}}, "0"};
    std::vector<std::string> sums(n);
    for (unsigned k = 0; k < 2 * n; ++k) {
      // Node i is at p * i / n, and each branch has a source that carries its flow back.
      const unsigned i = k % n, j = k < n ? (i + 1) % n : random() % n;
      c.declarations += fmt::format("Real f{};", k);
      c.equations +=
          fmt::format("f{} = g * {} - g * {};", k, flow(fmt::format("(v{} - v{})", i, j)),
                      flow(fmt::format("(p * ({} - {}) / {})", i, j, n)));
      sums[i] += fmt::format(" + f{}", k);
      sums[j] += fmt::format(" - f{}", k);
    }
    for (unsigned i = 0; i < n; ++i) {
      c.declarations += fmt::format("Real v{};", i);
      c.equations += fmt::format("0.01 * (v{0} - p * {0} / {1}){2} = 0;", i, n, sums[i]);
      c.final += fmt::format(" + v{}", i);
    }
    expect_exact(c, 0.25 * (n - 1), {0.5 * (n - 1)}, 1e-10);
  }
}

// Without gravity, a straight chain of pendulums turns as one body.
TEST(States, ChainsOfPendulumsGoRound) {
  for (const int links : {3, 14}) {
    const Case c{
        fmt::format("constant Integer n = {}; parameter Real w = 2, L = 0.5;"
                    "Real x[n](start = {{i * L for i in 1:n}}), y[n](each fixed = true), vx[n],"
                    "vy[n](start = {{i * L * w for i in 1:n}}, each fixed = true), f[n],"
                    "dx[n] = x - cat(1, {{0}}, x[1:n - 1]), dy[n] = y - cat(1, {{0}}, y[1:n - 1]);",
                    links),
        "der(x) = vx; der(y) = vy; dx .* dx + dy .* dy = fill(L^2, n);"
        "der(vx) = cat(1, f[2:n] .* dx[2:n], {0}) - f .* dx;"
        "der(vy) = cat(1, f[2:n] .* dy[2:n], {0}) - f .* dy;",
        2,
        {{"w", 2}, {"L", 0.5}},
        "x[n] / n"};
    expect_exact(c, 0.5 * std::cos(4), {-std::sin(4), std::cos(4)}, 1e-7);
    Case loose = c;
    loose.stop = 30;
    loose.options = {.rtol = 1e-4};
    EXPECT_NEAR(evaluate(loose).objective, 0.5 * std::cos(60), 0.03);
  }
}

// The piston has no mass, so the crank turns evenly through its dead points.
TEST(States, CrankDrivesAPistonThroughItsDeadPoints) {
  for (const char* const wish : {"always", "prefer", "default"}) {
    const double angle = 9, reach = std::sqrt(1 - std::pow(0.3 * std::sin(angle), 2));
    expect_exact({fmt::format("parameter Real r = 0.3; Real s(start = 1.3), v, b, f, g,"
                              "a(fixed = true, stateSelect = StateSelect.{0}),"
                              "w(start = 3, fixed = true, stateSelect = StateSelect.{0}), u, z;",
                              wish),
                  "s = r * cos(a) + cos(b); r * sin(a) = sin(b); w = der(a); v = der(s);"
                  "u = der(b); f = der(v); g = der(u); z = der(w); z = 0 * f;",
                  3,
                  {{"r", 0.3}},
                  "s"},
                 0.3 * std::cos(angle) + reach,
                 {std::cos(angle) - 0.3 * std::pow(std::sin(angle), 2) / reach}, 1e-7);
  }
}

// Only a state keeps its start value.
TEST(States, VariablesNotUnderDerCanAskToBeStates) {
  for (const char* const wish : {"prefer", "always"}) {
    expect_exact({fmt::format("parameter Real c = 3, P = 26; Real U,"
                              "x(start = 1, stateSelect = StateSelect.{});",
                              wish),
                  "der(U) = 3 * P; U = c * x^3;",
                  1,
                  {{"c", 3}, {"P", 26}}},
                 3, {-26.0 / 81, 1.0 / 27}, 1e-8);
  }
  // It could not jump with the switch, so the wish is left unmet.
  expect_exact({"Real U(start = 2, fixed = true), x(stateSelect = StateSelect.prefer);",
                "der(U) = 1; U = (if time < 0.5 then 1 else 3) * x;"},
               1, {});
}

TEST(States, AlwaysNeverGivesWay) {
  EXPECT_THAT(failure_of({"Real x(fixed = true, stateSelect = StateSelect.always), y(start = -1),"
                          "vx(start = 2, fixed = true), vy, f;",
                          "der(x) = vx; der(y) = vy; der(vx) = -f * x; der(vy) = -f * y;"
                          "x^2 + y^2 = 1;"}),
              HasSubstr("the choice of 'x' as states turns singular"));
}

TEST(States, TwoPreferredNamesOfOneDifferenceAreOneState) {
  // The gap between two unit masses swings at sqrt(2 k).
  expect_exact(
      {"parameter Real k = 2; Real x(start = 1, fixed = true), y(fixed = true), v(fixed = true),"
       "w(fixed = true), a(stateSelect = StateSelect.prefer), b(stateSelect = StateSelect.prefer);",
       "a = x - y; b = x - y; der(x) = v; der(y) = w; der(v) = -k * a; der(w) = k * b;",
       1,
       {{"k", 2}},
       "a"},
      std::cos(2.0), {-std::sin(2.0) / 2});
}

}  // namespace
}  // namespace saltus::test
