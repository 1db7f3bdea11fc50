#include "certify/ode/deviation.hpp"

#include <Eigen/QR>

namespace saltus::certify {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class A, class B>
Box product(const A& a, const B& b, std::size_t n) {
  Box c(n * n);
  for (std::size_t k = 0; k < c.size(); ++k) {
    for (std::size_t j = 0; j < n; ++j) c[k] += Interval(a[k / n * n + j]) * b[j * n + k % n];
  }
  return c;
}

// At least |matrix| radii + more.
template <class A>
std::vector<double> stretch(const A& matrix, std::span<const double> radii,
                            std::span<const double> more) {
  std::vector<double> found(radii.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    Interval sum = more.empty() ? 0 : more[i];
    for (std::size_t j = 0; j < found.size(); ++j)
      sum += Interval(Interval(matrix[i * found.size() + j]).magnitude()) * radii[j];
    found[i] = sum.is_empty() ? HUGE_VAL : sum.upper();
  }
  return found;
}

// The transpose, widened by how far from orthogonal the axes are.
Box inverse_of(const std::vector<double>& axes, std::size_t n) {
  Box inverse(n * n);
  for (std::size_t k = 0; k < inverse.size(); ++k) inverse[k] = axes[k % n * n + k / n];
  const Box near_one = product(inverse, axes, n);
  Interval defect;
  for (std::size_t k = 0; k < near_one.size(); ++k)
    defect += abs(near_one[k] - (k % (n + 1) == 0 ? 1 : 0));
  // No entry of the axes exceeds 1.5 if the defect is below a half.
  const Interval error =
      defect.upper() < 0.5 ? 3 * defect * bound::detail::unit : Interval::whole();
  for (Interval& entry : inverse) entry += error;
  return inverse;
}

}  // namespace

Deviation::Deviation(std::vector<double> radii)
    : radii_(std::move(radii)), axes_(radii_.size() * radii_.size()), lengths_(radii_) {
  for (std::size_t k = 0; k < axes_.size(); k += radii_.size() + 1) axes_[k] = 1;
}

bool Deviation::advance(const Box& jacobian, std::span<const double> errors) {
  const std::size_t n = radii_.size();
  if (n == 0) return true;
  const Box moved = product(jacobian, axes_, n);
  // Pivoting keeps the direction of the longest edge.
  Matrix edges(n, n);
  for (std::size_t k = 0; k < moved.size(); ++k)
    edges.data()[k] = moved[k].middle() * lengths_[k % n];
  const double size = edges.cwiseAbs().maxCoeff();
  const Matrix turned = (edges / (size > 0 ? size : 1)).colPivHouseholderQr().householderQ();
  axes_.assign(turned.data(), turned.data() + turned.size());
  const Box inverse = inverse_of(axes_, n);
  const std::vector<double> direct = stretch(moved, lengths_, errors),
                            plain = stretch(jacobian, radii_, errors);
  lengths_ = stretch(product(inverse, moved, n), lengths_, stretch(inverse, errors, {}));
  for (std::size_t i = 0; i < n; ++i) radii_[i] = std::min(direct[i], plain[i]);
  const auto is_finite = [](double radius) { return std::isfinite(radius); };
  if (!std::ranges::all_of(lengths_, is_finite)) *this = Deviation(radii_);
  return std::ranges::all_of(radii_, is_finite);
}

}  // namespace saltus::certify
