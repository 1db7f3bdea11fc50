#include "couple/basis.hpp"

#include <algorithm>
#include <cmath>

#include "base/vector.hpp"

namespace saltus::couple {
namespace {

constexpr Eigen::Index block_rows = 256;

// From the column after them. Eigen's own product goes along the rows, which memory does not
// follow.
SALTUS_VECTORISED void subtract_columns(double* block, Eigen::Index rows, const double* shares,
                                        Eigen::Index count) {
  double* __restrict const target = block + count * rows;
  for (Eigen::Index j = 0; j < count; ++j) {
    const double* __restrict const column = block + j * rows;
    for (Eigen::Index i = 0; i < rows; ++i) target[i] -= shares[j] * column[i];
  }
}

}  // namespace

Basis::Basis(Index rows) : rows_(rows) {
  for (Index first = 0; first < rows; first += block_rows)
    blocks_.emplace_back(std::min(block_rows, rows - first), 0);
}

template <class Visit>
void Basis::pass(const Visit& visit) {
  Index first = 0;
  for (Eigen::MatrixXd& block : blocks_) {
    if (has_newest_) {
      subtract_columns(block.data(), block.rows(), correction_.data(), correction_.size());
      block.col(correction_.size()) *= scale_;
    }
    for (const auto& [column, rotation] : rotations_)
      block.applyOnTheRight(column, column + 1, rotation);
    visit(block, Eigen::seqN(first, block.rows()));
    first += block.rows();
  }
  has_newest_ = false;
  rotations_.clear();
}

void Basis::project(Index count, const Vector& vector, Vector& coordinates) {
  coordinates.setZero(count);
  pass([&](const auto& block, auto rows) {
    coordinates.noalias() += block.leftCols(count).transpose() * vector(rows);
  });
}

void Basis::extend(Index count, const Vector& column, Vector& of_column, const Vector& other,
                   Vector& of_other) {
  of_column.setZero(count + 1);
  of_other.setZero(count + 1);
  pass([&](const auto& block, auto rows) {
    of_column.head(count).noalias() += block.leftCols(count).transpose() * column(rows);
    of_other.head(count).noalias() += block.leftCols(count).transpose() * other(rows);
  });
  correction_.setZero(count);
  double square = 0, along_other = 0;
  pass([&](auto& block, auto rows) {
    if (block.cols() <= count) block.conservativeResize(Eigen::NoChange, count + 4 + count / 2);
    auto newest = block.col(count);
    newest = column(rows);
    subtract_columns(block.data(), block.rows(), of_column.data(), count);
    correction_.noalias() += block.leftCols(count).transpose() * newest;
    square += newest.squaredNorm();
    along_other += newest.dot(other(rows));
  });
  of_column.head(count) += correction_;
  const double rest = std::sqrt(std::max(square - correction_.squaredNorm(), 0.0));
  const bool is_new = count < rows_ && rest > 1e-14 * of_column.norm() && 4 * rest * rest > square;
  scale_ = is_new ? 1 / rest : 0;
  has_newest_ = true;
  of_column[count] = is_new ? rest : 0;
  of_other[count] = scale_ * (along_other - correction_.dot(of_other.head(count)));
}

Basis::Vector Basis::combine(const Vector& coordinates) {
  Vector sum(rows_);
  pass([&](const auto& block, auto rows) {
    sum(rows).noalias() = block.leftCols(coordinates.size()) * coordinates;
  });
  return sum;
}

}  // namespace saltus::couple
