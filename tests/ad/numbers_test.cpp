// Dual, Var and Tape as a user holds them, and the dense drivers.
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <stdexcept>
#include <vector>

#include "saltus/ad/drivers.hpp"

TEST(Plain, UnqualifiedAbsDoesNotTruncate) { EXPECT_EQ(abs(-0.5), 0.5); }

namespace saltus::ad {
namespace {

template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };

static_assert(Adds<Dual<>, int> && Adds<float, Var<>> && Adds<Var<Dual<>>, std::size_t>);
static_assert(!Adds<Dual<>, Var<>> && !Adds<Dual<Dual<>>, Dual<>>, "derivatives must not mix");
static_assert(!std::is_convertible_v<Dual<>, double> && !std::is_convertible_v<Var<>, double>);
static_assert(std::is_trivially_copyable_v<Var<>> && sizeof(Var<>) <= 32);

TEST(Plain, IntegersBecomeDoubles) {
  EXPECT_EQ(ad::min(1, 0.5), 0.5);
  EXPECT_EQ(ad::max(1, 2) / 4, 0.5);
  EXPECT_EQ(ad::clamp(0.25, 0, 1), 0.25);
  EXPECT_EQ(ad::sign(-3), -1.0);
  EXPECT_EQ(norm(std::vector<double>{}), 0);
}

TEST(Dual, ComparesValuesOnly) {
  const auto x = Dual<>::input(2);
  const Dual<> constant = 2;
  EXPECT_TRUE(x == constant && x <= 2 && 2.0 >= x && x != 3 && 1 < x && x > 1.5F);
  EXPECT_TRUE(isfinite(x) && isinf(x / 0) && isnan(sqrt(-x)));
}

TEST(Dual, KeepsItsLanesApart) {
  using Wide = Dual<double, 16>;
  Wide sum = 0;
  for (std::size_t i = 0; i < Wide::lanes; ++i) sum += i * square(Wide::input(3, i));
  for (std::size_t i = 0; i < Wide::lanes; ++i) EXPECT_EQ(sum.tangent(i), 6 * i);
  EXPECT_THROW(Wide::input(0, 16), std::out_of_range);
}

TEST(Dual, WorksInSinglePrecision) {
  const auto x = Dual<float, 4>::input(4, 1);
  const auto y = sqrt(x) * 0.5 + pow(x, 3) + hypot(x, 3) + fmod(9, x) + erf(x - 4);
  EXPECT_FLOAT_EQ(y.tangent(1), 0.125F + 48 + 0.8F - 2 + 1.1283792F);
}

TEST(Dual, NestsToThirdOrder) {
  using Third = Dual<Dual<Dual<>>>;
  const Third x = Third::input(Dual<Dual<>>::input(Dual<>::input(0.3)));
  EXPECT_NEAR((x * exp(2 * x)).tangent().tangent().tangent(), (12 + 8 * 0.3) * std::exp(0.6),
              1e-14);
}

TEST(Tape, SweepsOneRecordingSeveralTimes) {
  Tape<> tape;
  const Var<> a = tape.input(2);
  const Var<> doubled = 2 * a * a;
  const Var<> b = tape.input(3);
  const std::array outputs{doubled * b, a, Var<>(7)};
  tape.reverse(outputs[0]);
  EXPECT_EQ(tape.adjoint(a), 24);
  EXPECT_EQ(tape.adjoint(b), 8);
  tape.reverse(outputs, std::array{0.5, 10.0, 1.0});
  EXPECT_EQ(tape.adjoint(a), 22);
  EXPECT_EQ(tape.adjoint(b), 4);
  tape.reverse(outputs[2]);
  EXPECT_EQ(tape.adjoint(a), 0);
}

TEST(Tape, RecordsOnlyWhereVariablesJoin) {
  Tape<> tape;
  const Var<> a = tape.input(1), b = tape.input(2), constant = 5;
  tape.reverse(sin(2 * a + constant * constant) * (b * b));
  EXPECT_EQ(tape.size(), 3U);
  EXPECT_DOUBLE_EQ(tape.adjoint(a), 8 * std::cos(27.0));
  EXPECT_DOUBLE_EQ(tape.adjoint(b), 4 * std::sin(27.0));
}

TEST(Tape, RefusesMisuse) {
  Tape<> tape, other;
  const Var<> a = tape.input(1), foreign = other.input(2);
  EXPECT_THROW(tape.adjoint(a), std::logic_error);
  EXPECT_THROW(a + foreign, std::logic_error);
  EXPECT_THROW(tape.reverse(foreign), std::logic_error);
  EXPECT_THROW(tape.reverse(std::array{a}, std::array{1.0, 2.0}), std::invalid_argument);
  tape.reverse(a);
  EXPECT_THROW(tape.adjoint(a + 1), std::logic_error);
  EXPECT_THROW(tape.adjoint(Var<>(1)), std::logic_error);
  EXPECT_THROW(tape.adjoint(foreign), std::logic_error);
  tape.clear();
  const Var<> fresh = tape.input(1);
  EXPECT_THROW(fresh * a, std::logic_error);
  EXPECT_THROW(tape.reverse(sin(a)), std::logic_error);
}

const auto rosenbrock = []<class T>(std::span<const T> x) {
  T sum = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    sum += 100 * square(x[i + 1] - x[i] * x[i]) + pow(1 - x[i], 2);
  }
  return sum;
};

TEST(Drivers, GiveRosenbrocksHessian) {
  // Sizes on both sides of the lane count, and one that makes the tape grow.
  for (const std::size_t n : {0, 1, 3, 4, 5, 101}) {
    std::vector<double> x(n), slope(n), curvature(n * n);
    for (std::size_t i = 0; i < n; ++i) x[i] = static_cast<double>(i % 7) / 4 - 1;
    for (std::size_t i = 0; i + 1 < n; ++i) {
      slope[i] += -400 * x[i] * (x[i + 1] - x[i] * x[i]) - 2 * (1 - x[i]);
      slope[i + 1] += 200 * (x[i + 1] - x[i] * x[i]);
      curvature[i * n + i] += 1200 * x[i] * x[i] - 400 * x[i + 1] + 2;
      curvature[i * n + i + 1] = curvature[(i + 1) * n + i] = -400 * x[i];
      curvature[(i + 1) * n + i + 1] += 200;
    }
    // Quarters keep the arithmetic exact.
    const Hessian h = hessian(rosenbrock, x);
    EXPECT_EQ(h.value, rosenbrock(std::span<const double>(x)));
    EXPECT_EQ(h.gradient, slope);
    EXPECT_EQ(h.hessian.entries, curvature);
    EXPECT_EQ(gradient(rosenbrock, x).gradient, slope);
    std::vector<double> product(n);
    for (std::size_t k = 0; k < n * n; ++k) product[k / n] += curvature[k] * x[k % n];
    EXPECT_EQ(hessian_times(rosenbrock, x, x).product, product);
  }
}

TEST(Drivers, RefuseMismatchedSizes) {
  const std::vector<double> x(5);
  EXPECT_THROW(hessian_times(rosenbrock, x, std::vector{1.0}), std::invalid_argument);
  std::size_t calls = 0;
  EXPECT_THROW(jacobian([&](auto v) { return std::vector(++calls, v[0]); }, x),
               std::invalid_argument);
}

/// A program drawn from `seed`, which reuses its intermediate results in no particular order.
template <class T>
T random_program(std::span<const T> x, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> known(x.begin(), x.end());
  known.emplace_back(0.75);
  T sum = 0;
  for (int k = 0; k < 60; ++k) {
    const T a = known[random() % known.size()];
    const T b = known[random() % known.size()];
    const std::array<T, 6> choices{a - b,       sin(a * b),  a / (2 + b * b),
                                   1 - 0.5 * a, tanh(a + b), hypot(a, b, 1) - 1};
    known.push_back(choices[random() % choices.size()]);
    sum += known.back();
  }
  return sum;
}

TEST(Drivers, TangentAdjointAndDifferencesAgreeOnRandomPrograms) {
  Tape<> tape;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const auto f = [&](auto x) { return random_program(x, seed); };
    const std::vector x{0.3, -0.8, 1.1, 0.5, -0.2, 0.9};
    const Gradient adjoint = gradient(f, x, tape);
    const Jacobian tangent = jacobian([&](auto v) { return std::array{f(v)}; }, x);
    EXPECT_NEAR(adjoint.value, tangent.values[0], 1e-13);
    for (std::size_t j = 0; j < x.size(); ++j) {
      std::vector up = x, down = x;
      up[j] += 1e-6;
      down[j] -= 1e-6;
      const double rise = f(std::span<const double>(up)) - f(std::span<const double>(down));
      EXPECT_NEAR(adjoint.gradient[j], tangent.jacobian(0, j), 1e-13) << seed;
      EXPECT_NEAR(adjoint.gradient[j], rise / 2e-6, 1e-7) << seed;
    }
  }
}

}  // namespace
}  // namespace saltus::ad
