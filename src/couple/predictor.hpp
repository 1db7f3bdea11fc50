// Guesses a vector at the next macro step, by the polynomial that would have done best at the last.
#pragma once

#include <array>

#include "couple/sparse_map.hpp"

namespace saltus::couple {

class Predictor {
 public:
  void forget() { known_ = terms_ = 0; }
  /// Errors are compared after multiplying by `scales`.
  void remember(double time, Numbers values, Numbers scales);
  /// With nothing known, leaves `values` as they are. A `cautious` guess is the last value.
  void guess(double time, Sums values, bool cautious = false) const;
  bool extrapolates() const { return terms_ > 1; }

 private:
  static constexpr std::size_t most = 6;
  using Weights = std::array<double, most>;
  Weights weights(double time, std::size_t terms) const;

  std::array<std::vector<double>, most> values_;  // The newest first.
  Weights times_{};
  std::size_t known_ = 0, terms_ = 0;
};

}  // namespace saltus::couple
