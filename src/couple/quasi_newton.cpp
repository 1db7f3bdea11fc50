// Interface quasi-Newton with an inverse Jacobian from least squares (Degroote, Bathe and
// Vierendeels, 2009).
//
// The columns of V are changes of the residual r from round to round, and those of W the changes of
// H that went with them. The next guess is H + W c, where c minimises |V c + r|. V is kept as Q R
// with the newest column first, so a small diagonal entry marks an old column that newer ones
// explain (Haelterman and others, 2016). Rotations keep each update linear in the size.
#include <algorithm>
#include <utility>
#include <vector>

#include "couple/accelerators.hpp"
#include "couple/basis.hpp"

namespace saltus::couple {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

auto view(Numbers numbers) {
  return Eigen::Map<const VectorXd>(numbers.data(), std::ssize(numbers));
}

class QuasiNewton final : public Accelerator {
 public:
  QuasiNewton(const Options& options, std::size_t size)
      : options_(options),
        size_(static_cast<Index>(size)),
        most_(std::min(size_, std::clamp<Index>(30'000'000 / size_, 20, 200))),
        q_(size_) {}

  void reset() override {
    while (count() > 0) remove(count() - 1);
  }

  void next_step() override {
    has_last_ = false;
    ++step_;
    while (count() > 0 && columns_.back().step + options_.reuse < step_) remove(count() - 1);
  }

  void rescale(Numbers ratios) override {
    if (has_last_) last_residual_.array() *= view(ratios).array();
    std::vector<VectorXd> changes;
    changes.reserve(columns_.size());
    for (Index j = 0; j < count(); ++j) {
      changes.emplace_back(q_.combine(r_.col(j).head(j + 1)));
    }
    std::vector<Column> columns = std::exchange(columns_, {});
    for (std::size_t j = columns.size(); j-- > 0;) {
      change_ = changes[j].cwiseProduct(view(ratios));
      insert(std::move(columns[j]));
    }
  }

  void improve(Sums guess, Numbers result, Numbers residual, double noise) override {
    if (has_last_) change_ = view(residual) - last_residual_;
    last_residual_ = view(residual);
    if (has_last_ && change_.norm() > noise) {
      spare_ = view(result) - last_result_;
      insert({std::move(spare_), step_});
    } else {
      q_.project(count(), last_residual_, shares_);
    }
    has_last_ = true;
    last_result_ = view(result);
    if (count() == 0) return relax(guess, result, first_relaxation(options_));
    for (Index j = count(); j-- > 0;) {
      shares_[j] /= r_(j, j);
      shares_.head(j) -= shares_[j] * r_.col(j).head(j);
    }
    // Four columns at a time spare most of the trips through the guess.
    const auto term = [&](Index j) { return shares_[j] * columns_[j].of_result; };
    Eigen::Map<VectorXd> next(guess.data(), size_);
    next = last_result_;
    Index j = 0;
    for (; j + 4 <= count(); j += 4) next -= term(j) + term(j + 1) + term(j + 2) + term(j + 3);
    for (; j < count(); ++j) next -= term(j);
  }

 private:
  struct Column {
    VectorXd of_result;
    std::size_t step = 0;
  };

  Index count() const { return std::ssize(columns_); }

  // Zeroes r(row + 1, column).
  void rotate(Index row, Index column) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(r_(row, column), r_(row + 1, column));
    r_.middleCols(column, count() - column).applyOnTheLeft(row, row + 1, rotation.adjoint());
    r_(row + 1, column) = 0;
    q_.rotate(row, rotation);
    if (row + 1 < shares_.size()) shares_.applyOnTheLeft(row, row + 1, rotation.adjoint());
  }

  // With `change_` as its column of V. Leaves the coordinates of the last residual in `shares_`.
  void insert(Column column) {
    const Index m = count();
    if (r_.cols() <= m) r_.conservativeResize(2 * m + 4, 2 * m + 4);
    for (Index j = m; j > 0; --j) r_.col(j).head(m) = r_.col(j - 1).head(m);
    r_.row(m).head(m + 1).setZero();
    q_.extend(m, change_, coordinates_, last_residual_, shares_);
    r_.col(0).head(m + 1) = coordinates_;
    columns_.insert(columns_.begin(), std::move(column));
    for (Index row = m; row-- > 0;) rotate(row, 0);

    for (Index j = 1; j < count();) {
      if (j < most_ && std::abs(r_(j, j)) > options_.filter * r_.col(j).head(j + 1).norm()) {
        ++j;
      } else {
        remove(j);
      }
    }
  }

  void remove(Index j) {
    const Index m = count();
    spare_ = std::move(columns_[j].of_result);
    columns_.erase(columns_.begin() + j);
    for (Index k = j; k + 1 < m; ++k) r_.col(k).head(m) = r_.col(k + 1).head(m);
    for (Index k = j; k + 1 < m; ++k) rotate(k, k);
  }

  const Options& options_;
  const Index size_, most_;
  std::vector<Column> columns_;
  Basis q_;
  MatrixXd r_;
  std::size_t step_ = 0;
  bool has_last_ = false;
  VectorXd last_residual_, last_result_, change_, coordinates_, shares_, spare_;
};

}  // namespace

std::unique_ptr<Accelerator> make_quasi_newton(const Options& options, std::size_t size) {
  return std::make_unique<QuasiNewton>(options, size);
}

}  // namespace saltus::couple
