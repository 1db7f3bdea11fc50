// Chooses each step's size and method.
//
// The automatic scheme starts explicit. Now and then it estimates the Jacobian's spectral radius by
// a few power iterations. If that, not accuracy, limits the step, it changes to Radau; and it
// changes back once an explicit step of the same size would be well inside its stability region.
//
// The scheme bdf leaves the choice to CVODES. Where that finds no step, or its step is refused,
// Radau takes the next few.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "ode/methods/method.hpp"

namespace saltus::ode {

class Integrator {
 public:
  Integrator(Functions& functions, const march::Setup& setup);

  void begin(const State& state);
  /// Call when the state was changed from outside.
  void restart() { method_->restart(); }
  /// Call when the functions have become those of another program.
  void renew() {
    methods_ = {};
    if (method_ != nullptr) method_ = &method_for(scheme_);
  }
  /// Finds a step that meets the tolerance and ends at `limit` or before. Returns its end time.
  /// The step is the method's last attempt. Throws NumericalError if there is none.
  double find_step(const State& from, double limit, march::Journal& journal);
  /// Takes that step again with another length. False if that fails; the next is then shorter.
  bool retake(const State& from, double step);

  /// Whether an attempt that covered this time failed badly, as they do around a jump in the
  /// rates.
  bool wary_at(double time) const { return time < wary_until_; }
  /// Whether a step is so much shorter than recent ones that a kink inside it does no harm.
  bool is_brief(double step) const { return step <= 1e6 * tangent_floor_; }
  /// Rejects the step that was found. False if it is too short to shorten for the tangents' sake.
  bool refuse(const State& from, double step);
  /// Whether fixed steps stop at this time.
  bool on_grid(double time) const;

  /// The one that reverses the last step.
  Scheme scheme() const { return scheme_ == Scheme::bdf ? Scheme::radau5 : scheme_; }
  Method& method() { return *method_; }
  Method& method_for(Scheme scheme);
  double residual() const { return residual_; }
  /// The schemes used since `begin`.
  std::string description() const;

  void save(march::Record& snapshot);
  void restore(march::Record& snapshot);

 private:
  void use(Scheme scheme);
  double first_step(const State& state);
  double spectral_radius(const State& state);
  void review_stiffness(const State& state);
  bool try_stiff_scheme();
  std::optional<double> find_multistep(const State& from, double limit);
  double find_adaptive_step(const State& from, double limit, march::Journal& journal);
  bool excuse_tangents(const State& from, const Attempt& attempt, march::Journal& journal);
  double grid_after(double time) const;
  double shortest_for_tangents(double time) const;
  void check_pace(const State& state);
  double find_fixed_step(const State& from, double limit, march::Journal& journal);
  void plan_next_step(double step, double error, bool rejected);

  Functions& functions_;
  const march::Setup& setup_;
  Scheme explicit_scheme_;
  Scheme stiff_scheme_;
  bool switches_;
  double largest_step_;

  Lanes lanes_;
  std::array<std::unique_ptr<Method>, 8> methods_;  // By scheme.
  std::array<bool, 8> used_{};
  Method* method_ = nullptr;
  Scheme scheme_ = Scheme::automatic;
  double step_ = 0;
  double tangent_floor_ = 0;  // Tangents alone do not make a step shorter than this.
  double wary_until_ = 0;
  double milestone_ = 0;  // The time at the last look at the run's pace.
  double found_step_ = 0;
  double cap_ = infinity;  // On the next step alone.
  double residual_ = 0;
  std::size_t steps_ = 0;
  std::size_t next_review_ = 0;
  std::size_t review_spacing_ = 0;
  std::size_t next_trial_ = 0;
  bool warned_ = false;
  Array first_;
  Array second_;
  Array third_;
};

}  // namespace saltus::ode
