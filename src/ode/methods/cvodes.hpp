// SUNDIALS' CVODES, versions 6 and 7, one step at a time and with the caller's linear algebra.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

namespace saltus::ode {

class Cvodes {
 public:
  /// y' = f(t, y). Methods that return false make CVODES try a shorter step.
  class Problem {
   public:
    virtual ~Problem() = default;
    virtual bool rates(double time, const double* y, double* rates) = 0;
    /// The errors times these may have a root mean square of 1.
    virtual void weigh(const double* y, double* weights) = 0;
    /// Prepares `solve` for identity - gamma * Jacobian.
    virtual bool factor(double time, const double* y, double gamma) = 0;
    virtual void solve(const double* side, double* solution) = 0;
  };

  Cvodes(Problem& problem, std::size_t size);
  Cvodes(const Cvodes&) = delete;
  Cvodes& operator=(const Cvodes&) = delete;
  ~Cvodes();

  /// Forgets all earlier steps.
  void restart(double time, const double* y);
  /// The length that the next step will try first; 0 after a restart.
  double planned_step() const;
  /// Returns the time reached, or nothing if CVODES gives up. It must then be restarted.
  std::optional<double> step(double limit, double longest);
  /// Within the last step, or else null. The numbers last until the next call.
  const double* at(double time);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace saltus::ode
