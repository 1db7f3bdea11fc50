// One instance of an exported unit. Inputs are ports, which keep their value through a step.
#pragma once

#include "saltus/march/detail/retunable.hpp"
#include "unit/catalogue.hpp"

namespace saltus::unit {

using References = std::span<const std::uint32_t>;

/// Every method may throw InputError or NumericalError.
class Simulator {
 public:
  explicit Simulator(std::shared_ptr<const Catalogue> catalogue);

  void reset();
  void enter_initialisation(double start, std::optional<double> stop, std::optional<double> rtol);
  void exit_initialisation();

  double get(std::uint32_t reference, modelica::Type type);
  void set(std::uint32_t reference, modelica::Type type, double value);
  /// Stops early if the model ends the run.
  void advance(double from, double to);
  double time() const { return time_; }
  bool has_ended() const { return has_ended_; }

  /// Of variables by states and inputs, with the time and all that changes at events held.
  void directional(References unknowns, References knowns, std::span<const double> seed,
                   std::span<double> result);
  void adjoint(References unknowns, References knowns, std::span<const double> seed,
               std::span<double> result);

  std::vector<double> save();
  void restore(std::span<const double> saved);

  std::vector<std::string> take_warnings();

 private:
  enum class Mode { instantiated, initialising, stepping };

  const Entry& entry_of(std::uint32_t reference, modelica::Type type) const;
  std::size_t known_place(std::uint32_t reference) const;
  std::size_t unknown_place(std::uint32_t reference) const;
  march::detail::Retunable& driven() { return dynamic_cast<march::detail::Retunable&>(*stepper_); }
  void start();
  void write_ports();
  void refresh();
  void extend(double time);

  const std::shared_ptr<const Catalogue> catalogue_;
  std::shared_ptr<const march::Model> model_;
  std::unique_ptr<march::Stepper> stepper_;
  march::Journal journal_;

  Mode mode_ = Mode::instantiated;
  double start_ = 0, stop_ = 0, rtol_ = 0, time_ = 0;
  bool has_stop_ = false, has_ended_ = false;
  bool is_stale_ = true;  // Something was set, and the stepper does not know yet.
  bool has_outputs_ = false;
  std::vector<double> parameters_, inputs_, outputs_;
};

}  // namespace saltus::unit
