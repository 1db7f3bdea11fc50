// Example 1: exact derivatives of C++ functions, with the headers alone.
//
// It differentiates Rosenbrock's function, f = 100 (y - x^2)^2 + (1 - x)^2, and finds its minimum
// by Newton's method. Then it builds the Jacobian of u'' + exp(u) = 0 on 1,000 cells in one pass.
//
//     c++ -std=c++20 -O2 -I include examples/01_derivatives/main.cpp -o derivatives
//     ./derivatives

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include "saltus/ad/ad.hpp"

namespace ad = saltus::ad;

namespace {

void show(const char* what, double value, double expected) {
  std::printf("%-36s %.12g\n", what, value);
  if (std::abs(value - expected) <= 1e-12 * (1 + std::abs(expected))) return;
  std::fprintf(stderr, "that should be %.12g\n", expected);
  std::exit(EXIT_FAILURE);
}

template <class T>
T rosenbrock(const T& x, const T& y) {
  return 100 * ad::square(y - x * x) + ad::square(1 - x);
}

}  // namespace

int main() {
  // 1. Forward mode. Each input gets a lane, and the result has a derivative in each.
  using Dual = ad::Dual<double, 2>;
  const Dual forward = rosenbrock(Dual::input(-1.2, 0), Dual::input(1, 1));
  show("df/dx, forward", forward.tangent(0), -215.6);
  show("df/dy, forward", forward.tangent(1), -88);

  // 2. Reverse mode. One sweep back along the tape serves any number of inputs.
  ad::Tape<> tape;
  const ad::Var<> x = tape.input(-1.2);
  const ad::Var<> y = tape.input(1);
  tape.reverse(rosenbrock(x, y));
  show("df/dx, reverse", tape.adjoint(x), -215.6);
  show("df/dy, reverse", tape.adjoint(y), -88);

  // 3. The drivers choose the number type. Here the Hessian drives Newton's method.
  const auto f = [](auto v) { return rosenbrock(v[0], v[1]); };
  std::vector point{-1.2, 1.0};
  for (int iteration = 0; iteration < 8; ++iteration) {
    const auto [value, g, h] = ad::hessian(f, point);
    const double determinant = h(0, 0) * h(1, 1) - h(0, 1) * h(1, 0);
    point[0] -= (h(1, 1) * g[0] - h(0, 1) * g[1]) / determinant;
    point[1] -= (h(0, 0) * g[1] - h(1, 0) * g[0]) / determinant;
  }
  show("x at the minimum", point[0], 1);
  show("y at the minimum", point[1], 1);

  // 4. A singular point spoils nothing else: the infinite slope by v[0] stays out of that by v[1].
  const auto singular = [](auto v) { return ad::sqrt(v[0]) + 3 * v[1]; };
  const ad::Gradient at_zero = ad::gradient(singular, std::vector{0.0, 1.0});
  show("d(sqrt(x) + 3 y)/dy at x = 0", at_zero.gradient[1], 3);

  // 5. A sparse Jacobian. Columns that share no row share a lane, so three lanes do for 1,000.
  constexpr double spacing = 1.0 / 1001;
  const auto residual = []<class T>(std::span<const T> u) {
    std::vector<T> r(u.size());
    for (std::size_t i = 0; i < u.size(); ++i) {
      const T left = i > 0 ? u[i - 1] : T(0);
      const T right = i + 1 < u.size() ? u[i + 1] : T(0);
      r[i] = left - 2 * u[i] + right + spacing * spacing * ad::exp(u[i]);
    }
    return r;
  };
  const std::vector<double> u(1000, 0.0);
  const ad::Colouring colouring = ad::colour_columns(ad::sparsity(residual, u));
  const ad::SparseMatrix jacobian = ad::sparse_jacobian(residual, u, colouring).jacobian;
  show("colours", static_cast<double>(colouring.colours), 3);
  show("entries", static_cast<double>(jacobian.entries.size()), 2998);
  show("a diagonal entry", jacobian(500, 500), -2 + spacing * spacing);
}
