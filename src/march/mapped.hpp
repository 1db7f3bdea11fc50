// A model whose start, step and outputs are functions that bring their own derivatives.
#pragma once

#include <functional>

#include "saltus/march/detail/step_types.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march {

enum class StepMap { start, step, outputs };

/// One thread's access to the functions, for one Setup.
///
/// A point is the time, the step's length, the inputs, all parameters, and the state. A change of
/// it, or an adjoint, has the free parameters and then the state. The start and the step give the
/// next state.
class Maps {
 public:
  using In = std::span<const double>;
  using Out = std::span<double>;

  virtual ~Maps() = default;
  /// The signature's arrays follow the outputs. They have no derivatives.
  virtual void value(StepMap map, In point, Out result) = 0;
  /// Both `changes` and `result` have one row for each free parameter.
  virtual void tangent(StepMap map, In point, In changes, Out result) = 0;
  virtual void adjoint(StepMap map, In point, In weights, Out result) = 0;
  /// May say how the step that gave this state went, and that it ended early.
  virtual void review(In /*state*/, StepReport& /*report*/, Journal& /*journal*/) {}
};

struct MappedOptions {
  StepOptions steps;
  bool drifts = false;  ///< Each step counts from the last one's end, and not from a grid.
  /// States that are not finite fail the run, unless the maps judge that themselves.
  bool requires_finite = true;
  double accuracy = 1e-14;
  std::string method;
  std::function<std::unique_ptr<Maps>(const Setup&)> maps;
};

/// Throws InputError.
std::shared_ptr<const Model> mapped_model(Signature signature, MappedOptions options);

}  // namespace saltus::march
