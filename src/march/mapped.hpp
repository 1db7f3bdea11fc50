// A model whose start, step and outputs are functions that bring their own derivatives.
#pragma once

#include <functional>

#include "saltus/march/detail/step_types.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march {

enum class StepMap { start, step, outputs };

/// One thread's access to the functions, for one Setup.
///
/// A point is the time, the step's length, the inputs, their slopes if the options ask for them,
/// all parameters, and the state. A change of it, or an adjoint, has the entries of Setup::free and
/// then the state; an input among them is taken at the point's time. The start and the step give
/// the next state.
class Maps {
 public:
  using In = std::span<const double>;
  using Out = std::span<double>;

  virtual ~Maps() = default;
  /// The signature's arrays follow the outputs. They have no derivatives.
  virtual void value(StepMap map, In point, Out result) = 0;
  /// Both `changes` and `result` have one row for each direction.
  virtual void tangent(StepMap map, In point, In changes, Out result) = 0;
  virtual void adjoint(StepMap map, In point, In weights, Out result) = 0;
  /// May say how the step that gave this state went, and that it ended early.
  virtual void review(In /*state*/, StepReport& /*report*/, Journal& /*journal*/) {}
};

struct MappedOptions {
  StepOptions steps;  ///< Without a step, each run takes `usual_step`.
  bool reads_slopes = false;
  /// As in Couplable; optional.
  std::function<bool(std::span<const std::size_t>, std::span<const std::size_t>)> feeds_through;
  std::string parameter_refusal;  ///< Why no parameter can be a port, if so.
  bool drifts = false;  ///< Each step counts from the last one's end, and not from a grid.
  /// States that are not finite fail the run, unless the maps judge that themselves.
  bool requires_finite = true;
  double accuracy = 1e-14;
  std::string method;
  std::function<std::unique_ptr<Maps>(const Setup&)> maps;
};

/// For a model that names no step.
inline double usual_step(const Setup& setup) {
  return setup.stop > setup.start ? (setup.stop - setup.start) / 500 : 1;
}

/// Throws InputError.
std::shared_ptr<const Model> mapped_model(Signature signature, MappedOptions options);

}  // namespace saltus::march
