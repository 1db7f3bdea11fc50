#include "fit/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Householder>
#include <Eigen/SVD>

#include <algorithm>

namespace saltus::fit {
namespace {

Eigen::Map<Eigen::MatrixXd> view(Matrix& a) {
  return {a.data(), static_cast<Eigen::Index>(a.rows()), static_cast<Eigen::Index>(a.columns())};
}

}  // namespace

Matrix Matrix::select(std::span<const std::size_t> indices) const {
  Matrix part(rows_, indices.size());
  for (std::size_t k = 0; k < indices.size(); ++k) {
    std::ranges::copy(column(indices[k]), part.column(k).begin());
  }
  return part;
}

Vector Matrix::times(std::span<const double> x) const {
  Vector product(rows_);
  for (std::size_t j = 0; j < columns_; ++j) {
    for (std::size_t i = 0; i < rows_; ++i) product[i] += (*this)(i, j) * x[j];
  }
  return product;
}

double norm(std::span<const double> x) {
  double largest = 0;
  for (const double entry : x) largest = std::max(largest, std::abs(entry));
  if (largest == 0 || std::isinf(largest)) return largest;
  double sum = 0;
  for (const double entry : x) sum += square(entry / largest);
  return largest * std::sqrt(sum);
}

double median_size(std::span<const double> x) {
  Vector sizes(x.begin(), x.end());
  for (double& size : sizes) size = std::abs(size);
  std::ranges::sort(sizes);
  return (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
}

Vector normalise_columns(Matrix& a) {
  Vector lengths(a.columns());
  for (std::size_t j = 0; j < a.columns(); ++j) {
    lengths[j] = norm(a.column(j));
    if (lengths[j] == 0) continue;
    for (double& entry : a.column(j)) entry /= lengths[j];
  }
  return lengths;
}

Matrix stack(const Matrix& top, const Matrix& bottom) {
  if (top.rows() == 0) return bottom;
  if (bottom.rows() == 0) return top;
  Matrix both(top.rows() + bottom.rows(), top.columns());
  for (std::size_t j = 0; j < both.columns(); ++j) {
    std::ranges::copy(bottom.column(j),
                      std::ranges::copy(top.column(j), both.column(j).begin()).out);
  }
  return both;
}

Matrix square_factor(Matrix a) {
  // Unit columns keep the reflections clear of overflow and underflow.
  const Vector lengths = normalise_columns(a);
  Eigen::MatrixXd work = view(a);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(work);
  Matrix factor(a.columns(), a.columns());
  for (std::size_t j = 0; j < a.columns(); ++j) {
    for (std::size_t i = 0; i <= j && i < a.rows(); ++i) {
      factor(i, j) = lengths[j] * work(static_cast<Eigen::Index>(i), static_cast<Eigen::Index>(j));
    }
  }
  return factor;
}

struct NormalEquations::Library {
  Vector lengths;
  Eigen::MatrixXd product;  ///< A'A for unit columns.
  Eigen::LLT<Eigen::MatrixXd> cholesky;
};

NormalEquations::NormalEquations(Matrix a) : library_(std::make_unique<Library>()) {
  library_->lengths = normalise_columns(a);
  library_->product.noalias() = view(a).transpose() * view(a);
}

NormalEquations::~NormalEquations() = default;

double NormalEquations::factor(double damping) {
  Eigen::MatrixXd damped = library_->product;
  for (Eigen::Index j = 0; j < damped.cols(); ++j) {
    const double length = library_->lengths[static_cast<std::size_t>(j)];
    if (square(length) == 0) return 0;
    damped(j, j) += damping / square(length);
  }
  library_->cholesky.compute(damped);
  return library_->cholesky.info() == Eigen::Success ? library_->cholesky.rcond() : 0;
}

Vector NormalEquations::solve(Vector right) const {
  const auto n = static_cast<Eigen::Index>(right.size());
  const Eigen::Map<const Eigen::VectorXd> lengths(library_->lengths.data(), n);
  Eigen::Map<Eigen::VectorXd> result(right.data(), n);
  Eigen::VectorXd scaled = result.cwiseQuotient(lengths);
  library_->cholesky.solveInPlace(scaled);
  result = scaled.cwiseQuotient(lengths);
  return right;
}

Spectrum decompose(Matrix a) {
  if (a.columns() == 0) return {};
  if (a.rows() != a.columns()) a = square_factor(std::move(a));
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(view(a),
                                                                         Eigen::ComputeFullV);
  Spectrum spectrum{Vector(a.columns()), Matrix(a.columns(), a.columns())};
  if (svd.info() != Eigen::Success) return spectrum;
  std::copy_n(svd.singularValues().data(), a.columns(), spectrum.values.begin());
  view(spectrum.directions) = svd.matrixV();
  return spectrum;
}

}  // namespace saltus::fit
