// A one-step integration method: a step, its error estimate, its interpolant and its derivatives.
#pragma once

#include <memory>

#include "ode/functions.hpp"
#include "saltus/march/record.hpp"

namespace saltus::ode {

/// Errors are squared and relative to the tolerance. NaN means that a number was not finite.
struct Attempt {
  bool solved = true;  ///< False if Newton's method failed; nothing else is then meaningful.
  double value_error = 0;
  double tangent_error = 0;
  double residual = 0;
};

class Method {
 public:
  struct Traits {
    double error_order = 1;  ///< The estimate goes as this power of the step.
    /// The share of the largest acceptable step to aim for. A high order has a jumpy estimate, and
    /// loses less to shorter steps than to rejected ones.
    double safety = 0.9;
    double most_growth = 5;      ///< Of the step, from one to the next.
    bool keeps_factors = false;  ///< An unchanged step saves a costly factorisation.
  };

  virtual ~Method() = default;

  /// Forgets earlier steps, since the state was changed from outside. Keeps the interpolant.
  virtual void restart() = 0;
  /// Takes a step into `end()`, with tangents if `from` has any.
  virtual Attempt attempt(const State& from, double step) = 0;
  /// Moves the last attempt's result into `state.x`.
  virtual void accept(State& state) = 0;
  /// The last attempt's x at a fraction of its length. `q` is the one it was taken with.
  virtual void interpolate(double fraction, const double* q, double* x) = 0;

  /// Pushes what `reverse` needs of the last attempt.
  virtual void record(march::Record& record) const = 0;
  /// Takes the costate from the end of a recorded step to its start.
  virtual void reverse(march::Record& record, const Point& from, double step, Costate& costate) = 0;

  const Carried& end() const { return end_; }
  const Traits& traits() const { return traits_; }

 protected:
  Carried end_;
  Traits traits_;
};

/// `scheme` is not `automatic`.
std::unique_ptr<Method> make_method(Scheme scheme, Functions& functions, Lanes lanes);

}  // namespace saltus::ode
