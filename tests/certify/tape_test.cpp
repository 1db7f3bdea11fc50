// Seeded random formulas: whatever is concluded of a box must hold at its points.
#include <gmock/gmock.h>

#include <random>

#include "certify/contract.hpp"
#include "certify/course.hpp"
#include "certify/linear.hpp"
#include "certify/polynomial.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::certify {
namespace {

class Formulas : public testing::Test {
 protected:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  std::string formula(int depth) {
    static constexpr std::array forms{"({} + {})",
                                      "({} - {})",
                                      "({} * {})",
                                      "({} / (0.1 + {}^2))",
                                      "max({}, {})",
                                      "min({}, {})",
                                      "sin({})",
                                      "tanh({})",
                                      "exp(sin({}))",
                                      "abs({})",
                                      "({}^3)",
                                      "sqrt(abs({}))",
                                      "atan({})",
                                      "log(1 + {}^2)",
                                      "(if {0} < {1} then {1} - 1 else 2 * {0})"};
    if (depth == 0) return std::array{"x", "y", "x", "y", "0.7"}[random_() % 5];
    const std::string a = formula(depth - 1), b = formula(depth - 1);
    return fmt::format(fmt::runtime(forms[random_() % forms.size()]), a, b);
  }

  // Calls `check` with points of a new box under a new formula, and their values by a plain run.
  void draw(const std::function<void(std::span<const double>, double)>& check) {
    march::Problem problem{modelica::load_text("model M parameter Real x = 0, y = 0; Real f = " +
                                               formula(3) + "; end M;"),
                           {{.final_terms = {"f"}}}};
    for (const char* name : {"x", "y"}) {
      const double low = between(-2, 2);
      problem.free.push_back({name, low, low, low + std::exp(between(-6, 1))});
    }
    box_ = box_of(problem);
    tape_ = make_courses(problem, {})[0].outputs;
    box_.emplace_back(0);  // The time.
    march::Evaluator evaluator(problem);
    for (int k = 0; k < 20; ++k) {
      const std::array unit{between(-1, 1), between(-1, 1), 0.0};
      const std::vector<double> point = point_of(box_, unit);
      check(unit, evaluator.evaluate(std::span(point).first(2)).objective);
    }
  }

  static double at(const Row& row, std::span<const double> unit) {
    return std::inner_product(row.slopes.begin(), row.slopes.end(), unit.begin(), row.constant);
  }
  static double slack(double value) { return 1e-11 * (1 + std::abs(value)); }

  std::mt19937_64 random_{1};
  Tape tape_;
  Box box_;
  Ranges ranges_;
};

TEST_F(Formulas, ContractionKeepsEveryPointThatIsAllowed) {
  int narrowed = 0;
  for (int k = 0; k < 200; ++k) {
    draw([&](std::span<const double> unit, double value) {
      Box left = box_;
      const std::array allowed{Interval(value - slack(value), value + slack(value))};
      ASSERT_TRUE(contract(tape_, allowed, left, ranges_));
      for (std::size_t i = 0; i < 2; ++i) EXPECT_TRUE(left[i].contains(point_of(box_, unit)[i]));
      narrowed += left[0].width() < box_[0].width() ? 1 : 0;
    });
  }
  EXPECT_GT(narrowed, 1000);
}

TEST_F(Formulas, TaylorModelsHoldTheValues) {
  const Basis basis(2, 3);
  for (int k = 0; k < 200; ++k) {
    draw([&](std::span<const double> unit, double value) {
      const std::array<Polynomial, 3> variables{{{basis, 0, box_[0]}, {basis, 1, box_[1]}, 0}};
      std::vector<Polynomial> values;
      enclose<Polynomial>(tape_, variables, box_, ranges_, values);
      const Polynomial& f = values[tape_.results[0]];
      EXPECT_LE(at(row_below(f.flattened(), 2), unit), value + slack(value));
      EXPECT_LE(at(row_below(-f, 2), unit), -value + slack(value));
    });
  }
}

TEST_F(Formulas, RelaxationsStayBelowTheValues) {
  for (int k = 0; k < 200; ++k) {
    draw([&](std::span<const double> unit, double value) {
      const std::vector<double> point =
          point_of(box_, std::array{between(-1, 1), between(-1, 1), 0.0});
      const std::array<bound::McCormick, 3> variables{
          {{box_[0], point[0], 0}, {box_[1], point[1], 1}, 0}};
      std::vector<bound::McCormick> values;
      enclose<bound::McCormick>(tape_, variables, box_, ranges_, values);
      EXPECT_LE(at(row_below(values[tape_.results[0]], point, box_), unit), value + slack(value));
    });
  }
}

TEST_F(Formulas, SteepCutsNeverRaiseABoundAboveAFeasiblePoint) {
  for (int k = 0; k < 500; ++k) {
    const std::array point{between(-1, 1), between(-1, 1), between(-1, 1)};
    const auto through_point = [&] {
      const double scale = std::pow(10, between(-9, 12));
      Row row{{scale * between(-1, 1), scale * between(-1, 1), between(-1, 1)}};
      Interval sum;
      for (std::size_t i = 0; i < 3; ++i) sum += Interval(row.slopes[i]) * point[i];
      row.constant = -sum.upper();
      return row;
    };
    const Program program{{through_point(), through_point()},
                          {through_point(), through_point(), through_point(), through_point()}};
    EXPECT_LE(program.solve().least(), 0);
  }
}

TEST(Program, FindsTheVertexAndProvesInfeasibility) {
  Program program{{{{1, 1}, 0}}, {{{-1, -2}, 1}, {{-2, -1}, 1}}};
  EXPECT_NEAR(program.solve().least(), 2.0 / 3, 1e-12);
  program.limits.push_back({{1, 1}, -0.6});
  EXPECT_EQ(program.solve().least(), HUGE_VAL);
}

}  // namespace
}  // namespace saltus::certify
