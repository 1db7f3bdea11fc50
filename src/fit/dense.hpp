// The little dense linear algebra that fitting needs, with Eigen kept behind it.
#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

namespace saltus::fit {

using Vector = std::vector<double>;

/// Beyond this, the decompositions would take minutes.
inline constexpr std::size_t most_dense_parameters = 500;

class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), entries_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  double& operator()(std::size_t i, std::size_t j) { return entries_[j * rows_ + i]; }
  double operator()(std::size_t i, std::size_t j) const { return entries_[j * rows_ + i]; }
  std::span<double> column(std::size_t j) { return {entries_.data() + j * rows_, rows_}; }
  std::span<const double> column(std::size_t j) const {
    return {entries_.data() + j * rows_, rows_};
  }
  double* data() { return entries_.data(); }
  const double* data() const { return entries_.data(); }

  /// The columns with these indices.
  Matrix select(std::span<const std::size_t> indices) const;
  Vector times(std::span<const double> x) const;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  Vector entries_;
};

inline double square(double x) { return x * x; }

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The Euclidean length, safe from overflow and underflow.
double norm(std::span<const double> x);

/// The median of the absolute values. Needs at least one.
double median_size(std::span<const double> x);

/// Divides each nonzero column by its length, and returns the lengths.
Vector normalise_columns(Matrix& a);

/// The rows of both. A matrix without rows may have any number of columns.
Matrix stack(const Matrix& top, const Matrix& bottom);

/// A square R with R'R = A'A, found without forming that product.
Matrix square_factor(Matrix a);

/// Solves with A'A + damping I by Cholesky: far faster than `decompose`, but with half the digits.
class NormalEquations {
 public:
  explicit NormalEquations(Matrix a);
  ~NormalEquations();

  /// Factors anew. Returns the reciprocal condition number for unit columns, or 0 on a breakdown.
  double factor(double damping);
  Vector solve(Vector right) const;

 private:
  struct Library;
  std::unique_ptr<Library> library_;
};

struct Spectrum {
  Vector values;      ///< Singular values, largest first; one per column.
  Matrix directions;  ///< Column k is the right singular vector of values[k].
};

Spectrum decompose(Matrix a);

}  // namespace saltus::fit
