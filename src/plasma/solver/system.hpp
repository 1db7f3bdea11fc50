// One thread's compiled scenario: it evaluates the formulas, their matrices and their derivatives.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "field/jacobian.hpp"
#include "plasma/solver/formulas.hpp"
#include "plasma/solver/frozen.hpp"
#include "saltus/march/model.hpp"

namespace saltus::plasma {

/// The formulas that are evaluated. Those up to `scalars` have derivatives.
// clang-format off
enum class List : std::size_t {
  start, start_scalars, predictor, residual, crash, next_state, scalars,
  start_arrays, start_watched, arrays, watched, trigger, count
};
// clang-format on

enum class Matrix : std::size_t {
  predictor,  ///< The predictor's derivative by the solution.
  frozen,     ///< A, that of the residual.
  newton,     ///< A + B, where B is by the iterate.
  count
};

/// Where formulas are evaluated.
struct Arguments {
  double began = 0;
  double ends = 0;
  double length = 0;
  std::span<const double> state, iterate, solution;
};

/// A change of the inputs, or the derivative by them.
template <class Number>
struct Direction {
  std::span<Number> parameters, state, iterate, solution;
};

class System {
 public:
  /// Parameters that are not free become constants.
  System(const Scenario& scenario, const march::Setup& setup, std::span<const double> parameters);

  /// Builds what a sweep needs, unless that is done, and takes the free parameters' values.
  void prepare(march::Sweep sweep, std::span<const double> free);

  std::size_t size(List list) const { return sizes_[static_cast<std::size_t>(list)]; }
  std::size_t unknowns() const { return size(List::residual); }
  std::size_t state_size() const { return size(List::start); }
  /// The free parameters that the results have no derivative by, whatever the state.
  const std::vector<std::size_t>& idle() const { return idle_; }
  /// Where a state holds integrals over time.
  const std::vector<std::size_t>& integrals() const { return integrals_; }

  void move_to(const Arguments& point);
  void evaluate(List list, std::span<double> values);
  /// False if the matrix is singular or not finite at this point.
  bool factor(Matrix matrix);
  void solve(Matrix matrix, std::span<double> vector, bool transposed = false);
  void multiply_frozen(std::span<const double> vector, std::span<double> product);

  void tangent(List list, const Direction<const double>& change, std::span<double> result);
  /// Adds the derivative of `weights . list` to each part of `sums` that is not empty.
  void add_adjoint(List list, std::span<const double> weights, const Direction<double>& sums);

 private:
  using Lists = std::vector<std::vector<Field>>;
  void add_derivatives(Lists& derivatives, bool backwards);
  void build();

  const Scenario& scenario_;
  field::Graph graph_;
  std::vector<Field> free_;
  Formulas formulas_;
  Lists values_, tangents_, adjoints_;
  std::vector<std::size_t> sizes_, idle_, integrals_;
  std::optional<field::Machine> machine_;
  std::array<std::optional<FrozenSolver>, 2> frozen_;
  std::optional<field::JacobianSolver> newton_;
  std::vector<double> packed_, zeros_;
};

}  // namespace saltus::plasma
