// Multifrontal LU factorisation of shift * identity - A, for a sparse real A and a real or complex
// shift. It works on dense blocks, so it is several times quicker than `sparse_lu` where the
// factors fill in, as on a grid. Its pivots stay on the diagonal, and it tests whether they served.
//
// A front [P Q; R S] keeps [inverse(P), -inverse(P) Q] and -R inverse(P), so that each sweep of a
// solve is one product per front.
#pragma once

#include <complex>
#include <memory>

#include "base/vector.hpp"
#include "linalg/frontal/product.hpp"
#include "linalg/frontal/tree.hpp"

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
  void copy(const Block& to, const Block& from, std::size_t rows, std::size_t columns,
            double sign = 1) const;
  void add_update(const Front& child, const Block& update, const Block& whole) const;
  void eliminate(const Front& front, const Block& whole, std::size_t offset, const Block& update);
  bool passes_test(std::complex<double> shift, const double* entries);
  template <std::size_t Width>
  void substitute(double* sides, bool transposed);

  std::shared_ptr<const FrontTree> tree_;
  bool is_complex_;
  std::size_t parts_;
  // Each holds its real parts, and then its imaginary ones.
  Array factors_;
  Array updates_;  // A stack.
  Array whole_;
  Array pivots_;
  Array panel_;
  Array x_;  // A solve's numbers, by place.
  Array gathered_;
};

}  // namespace saltus::linalg
