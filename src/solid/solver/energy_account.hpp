// Sets a body's energy against the work done on it. Steps that hardly damp can feed a large
// rotation until the motion is nonsense, while each of them converges.
#pragma once

#include "solid/solver/equation.hpp"

namespace saltus::solid {

class EnergyAccount {
 public:
  explicit EnergyAccount(Equation& equation) : equation_(equation) {}

  void open(Numbers gravity);
  /// At each node, with the equation there. `residual` holds the clamps' forces, and may be empty.
  void enter(Numbers velocity, Numbers residual);
  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

  /// The most energy that came from nowhere, over the most that the body had.
  double gain() const { return is_open_ && peak_ > 0 ? gain_ / peak_ : 0; }

 private:
  Equation& equation_;
  bool is_open_ = false;
  double supplied_ = 0, peak_ = 0, gain_ = 0;
  Array weight_, work_;
  Array displacement_, push_;  ///< At the last entry.
};

}  // namespace saltus::solid
