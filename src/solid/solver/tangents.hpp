// The direct recursion: one solve with the exact Jacobian per node and free parameter.
#pragma once

#include "solid/solver/motion.hpp"

namespace saltus::solid {

/// Call each method just after its namesake in Motion.
class Tangents {
 public:
  Tangents(Motion& motion, const march::detail::Tuning& tuning)
      : motion_(motion), equation_(motion.equation_), tuning_(tuning) {}

  void start();
  void release();
  void advance();
  const Readings& readings(std::size_t direction) const { return directions_[direction].readings; }
  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  struct Direction {
    std::size_t number = 0;
    std::unique_ptr<Mass> mass;  ///< Its change, or null.
    History history;
    Readings readings;
    bool sets_stiffness = false;
  };

  void choose(const Direction& direction);
  double change_of(std::optional<std::size_t> parameter) const;
  void write_force_change(const Direction& direction);
  void write_rest(const Direction& direction, Sums acceleration);
  void solve_node(Direction& direction);

  Motion& motion_;
  Equation& equation_;
  const march::detail::Tuning& tuning_;
  std::vector<Direction> directions_;
  std::vector<double> change_;  ///< Of the parameters.
  Array values_, displacement_, velocity_, acceleration_, force_, rest_, work_;
};

/// Throws the NumericalError of a derivative whose linear solve failed.
[[noreturn]] void fail_derivative(double time);

}  // namespace saltus::solid
