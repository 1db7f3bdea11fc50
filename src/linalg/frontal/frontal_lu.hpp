// Multifrontal LU factorisation of shift * identity - A, for a sparse real A and a real or complex
// shift. It works on dense blocks, so it is several times quicker than `sparse_lu` where the
// factors fill in, as on a grid. Its pivots stay on the diagonal, and it tests whether they served.
//
// A front [P Q; R S] keeps [inverse(P), -inverse(P) Q] and -R inverse(P), so that each sweep of a
// solve is one product per front, with no triangle in it.
#pragma once

#include <complex>
#include <memory>

#include "base/vector.hpp"
#include "linalg/frontal/product.hpp"
#include "linalg/frontal/substitute.hpp"

namespace saltus::linalg {

class FrontalLu {
 public:
  FrontalLu(std::shared_ptr<const FrontTree> tree, bool is_complex);

  /// `entries` follow the tree's pattern. False if a test solve keeps fewer than six digits, so
  /// the solutions are meant to be refined.
  bool factor(std::complex<double> shift, const double* entries);
  /// As Lu::solve. If it is complex, all the imaginary parts follow all the real ones.
  void solve(double* sides, std::size_t width);
  /// With the conjugate transpose.
  void solve_transposed(double* side);

 private:
  using Front = FrontTree::Front;

  Block block(Array& numbers, std::size_t offset, std::size_t down) const {
    return {numbers.data() + offset, numbers.size() / parts_, down};
  }
  void add_update(const Front& child, const Block& update, const Block& whole) const;
  void eliminate(const Front& front, const Block& whole, const Block& update);
  bool passes_test(std::complex<double> shift, const double* entries);
  template <std::size_t Width>
  void solve_lanes(double* sides, bool transposed);

  std::shared_ptr<const FrontTree> tree_;
  std::size_t parts_;
  FrontFactors factors_;
  // What the next front takes up.
  const FrontTree::Strip* strip_ = nullptr;
  double* lower_ = nullptr;
  double* upper_ = nullptr;
  // Each of these holds its real parts, and then its imaginary ones.
  Array updates_;  // A stack.
  Array whole_;
  Array pivots_;
  Array right_;
  Array left_;
  Array x_;
};

}  // namespace saltus::linalg
