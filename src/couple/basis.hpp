// Orthonormal columns that may be far larger than the caches.
//
// They lie in blocks of rows. Changes to them wait for the next pass over a block, so adding a
// column, rotating any number, and projecting a vector take two passes in all.
#pragma once

#include <Eigen/Core>
#include <Eigen/Jacobi>

#include <vector>

namespace saltus::couple {

class Basis {
 public:
  using Index = Eigen::Index;
  using Vector = Eigen::VectorXd;
  using Rotation = Eigen::JacobiRotation<double>;

  explicit Basis(Index rows);

  /// The coordinates of `vector` in the first `count` columns.
  void project(Index count, const Vector& vector, Vector& coordinates);
  /// Makes column `count` of what the others leave of `column`, or 0 if that is only rounding.
  /// Gives the `count` + 1 coordinates of `column`, and likewise those of `other`.
  void extend(Index count, const Vector& column, Vector& of_column, const Vector& other,
              Vector& of_other);
  /// Of the columns `first` and `first` + 1.
  void rotate(Index first, const Rotation& rotation) { rotations_.emplace_back(first, rotation); }
  Vector combine(const Vector& coordinates);

 private:
  template <class Visit>
  void pass(const Visit& visit);

  const Index rows_;
  std::vector<Eigen::MatrixXd> blocks_;
  // What waits: a second sweep of Gram-Schmidt over the newest column, its scale, and rotations.
  Vector correction_;
  double scale_ = 0;
  bool has_newest_ = false;
  std::vector<std::pair<Index, Rotation>> rotations_;
};

}  // namespace saltus::couple
