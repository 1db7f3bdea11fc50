// Gradients, Jacobians and Hessians in one call.
//
// The function takes a std::span<const T> for any number type T. It returns a T, or for `jacobian`
// a std::vector or std::array of T. The driver picks T:
//
//     const auto f = []<class T>(std::span<const T> x) {
//       T sum = 0;   // Not double: that does not compile, as it would drop the derivative.
//       for (const T& entry : x) sum += entry * entry;
//       return sum;
//     };
//     const auto [value, slope] = saltus::ad::gradient(f, std::vector{1.0, 2.0});   // 5 and (2, 4)
//
// The function may be called several times, and must compute the same each time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <vector>

#include "saltus/ad/detail/call.hpp"
#include "saltus/ad/dual.hpp"
#include "saltus/ad/tape.hpp"

namespace saltus::ad {

struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> entries;  ///< [row * columns + column]

  double operator()(std::size_t row, std::size_t column) const {
    return entries[row * columns + column];
  }
};

struct Gradient {
  double value = 0;
  std::vector<double> gradient;
};

struct Jacobian {
  std::vector<double> values;
  Matrix jacobian;  ///< A row per output, a column per input.
};

struct Hessian {
  double value = 0;
  std::vector<double> gradient;
  Matrix hessian;
};

struct HessianProduct {
  double value = 0;
  std::vector<double> gradient;
  std::vector<double> product;
};

namespace detail {

/// Returns f(x), and replaces x by the gradient.
template <class F, class T>
T reverse_pass(F& f, std::vector<T>& x, Tape<T>& tape) {
  tape.clear();
  std::vector<Var<T>> inputs(x.size());
  for (std::size_t j = 0; j < x.size(); ++j) inputs[j] = tape.input(x[j]);
  const Var<T> output = call_scalar(f, inputs);
  tape.reverse(output);
  for (std::size_t j = 0; j < x.size(); ++j) x[j] = tape.adjoint(inputs[j]);
  return output.value();
}

/// x, with the inputs from `first` on seeded in successive lanes.
template <std::size_t Lanes>
std::vector<Dual<double, Lanes>> seeded(std::span<const double> x, std::size_t first) {
  std::vector<Dual<double, Lanes>> result(x.begin(), x.end());
  for (std::size_t j = first; j < std::min(first + Lanes, x.size()); ++j) {
    result[j].tangent(j - first) = 1;
  }
  return result;
}

inline void check_output_count(std::size_t count, std::size_t expected) {
  if (count != expected) {
    throw std::invalid_argument("the function must return the same number of outputs each time");
  }
}

}  // namespace detail

/// One reverse pass. Pass the same tape to repeated calls, and they reuse its memory.
template <class F>
Gradient gradient(F&& f, std::span<const double> x, Tape<>& tape) {
  Gradient result{0, {x.begin(), x.end()}};
  result.value = detail::reverse_pass(f, result.gradient, tape);
  return result;
}

template <class F>
Gradient gradient(F&& f, std::span<const double> x) {
  Tape<> tape;
  return gradient(f, x, tape);
}

/// One forward pass per `Lanes` inputs.
template <std::size_t Lanes = 4, class F>
Jacobian jacobian(F&& f, std::span<const double> x) {
  const std::size_t n = x.size();
  Jacobian result;
  for (std::size_t first = 0; first == 0 || first < n; first += Lanes) {
    const auto inputs = detail::seeded<Lanes>(x, first);
    const auto y = detail::call_vector(f, inputs);
    if (first == 0) {
      for (const auto& output : y) result.values.push_back(output.value());
      result.jacobian = {y.size(), n, std::vector<double>(y.size() * n)};
    }
    detail::check_output_count(y.size(), result.values.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      for (std::size_t j = first; j < std::min(first + Lanes, n); ++j) {
        result.jacobian.entries[i * n + j] = y[i].tangent(j - first);
      }
    }
  }
  return result;
}

/// One reverse pass over Duals per `Lanes` inputs. The result is symmetric to round-off.
template <std::size_t Lanes = 4, class F>
Hessian hessian(F&& f, std::span<const double> x) {
  const std::size_t n = x.size();
  Hessian result{0, std::vector<double>(n), {n, n, std::vector<double>(n * n)}};
  Tape<Dual<double, Lanes>> tape;
  for (std::size_t first = 0; first == 0 || first < n; first += Lanes) {
    auto slopes = detail::seeded<Lanes>(x, first);
    result.value = detail::reverse_pass(f, slopes, tape).value();
    for (std::size_t i = 0; i < n; ++i) {
      result.gradient[i] = slopes[i].value();
      for (std::size_t j = first; j < std::min(first + Lanes, n); ++j) {
        result.hessian.entries[i * n + j] = slopes[i].tangent(j - first);
      }
    }
  }
  return result;
}

/// The Hessian times `direction`, in one pass and without forming the Hessian.
template <class F>
HessianProduct hessian_times(F&& f, std::span<const double> x, std::span<const double> direction) {
  if (direction.size() != x.size()) {
    throw std::invalid_argument("hessian_times needs a direction with one entry per input");
  }
  std::vector<Dual<>> slopes(x.begin(), x.end());
  for (std::size_t j = 0; j < x.size(); ++j) slopes[j].tangent() = direction[j];
  Tape<Dual<>> tape;
  HessianProduct result;
  result.value = detail::reverse_pass(f, slopes, tape).value();
  for (const Dual<>& slope : slopes) {
    result.gradient.push_back(slope.value());
    result.product.push_back(slope.tangent());
  }
  return result;
}

}  // namespace saltus::ad
