// A model as a plain function, from some parameters and inputs to some outputs at given times.
#pragma once

#include "march/plan.hpp"
#include "surrogate/surrogate.hpp"

namespace saltus::study {

/// Immutable, so threads share it.
struct Mapping {
  /// Of the problem's one experiment, with the names that `surrogate` has. Each of its inputs is a
  /// free parameter or an input of the model. Throws InputError.
  Mapping(const march::Problem& problem, const surrogate::Surrogate& surrogate);

  std::shared_ptr<const march::Model> model;
  march::Plan plan;
  std::size_t parameters = 0;  ///< The entries of Setup::free before the ports.
  std::vector<std::size_t>
      directions;  ///< Per free parameter, and then per port: the surrogate's input.
  std::vector<std::pair<double, std::size_t>> readings;  ///< The surrogate's outputs, by time.
  std::vector<std::size_t> outputs;  ///< Per output of the surrogate: the model's.
};

/// One thread's way to evaluate a mapping. Methods throw NumericalError.
class Mapper {
 public:
  explicit Mapper(const Mapping& mapping);

  /// `slopes` is [output][input], or empty.
  void evaluate(std::span<const double> inputs, std::span<double> outputs,
                std::span<double> slopes = {});
  /// Whether the outputs change over the run although the inputs do not.
  bool has_memory(std::span<const double> inputs);

 private:
  void start(std::span<const double> inputs, bool with_slopes);
  void advance(double time);

  const Mapping& mapping_;
  std::unique_ptr<march::Stepper> stepper_;
  march::Journal journal_;
  march::StepReport last_;
  std::vector<double> values_, tangents_;
};

}  // namespace saltus::study
