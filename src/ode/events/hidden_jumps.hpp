// Notices when the rates jump without an event, as they can inside noEvent(). No saltation is then
// applied, and the gradient misses the part that comes from moving the switch.
#pragma once

#include "ode/methods/method.hpp"

namespace saltus::ode {

class HiddenJumps {
 public:
  explicit HiddenJumps(Functions& functions);

  void reset() { watching_ = !before_.empty(); }
  bool watching() const { return watching_; }
  /// Whether something in noEvent() switches during the method's last attempt.
  bool switches(const State& from, double step, const Method& method);
  /// Looks at the method's last attempt, and adds a doubt at the first jump.
  void inspect(const State& from, double step, Method& method, march::Journal& journal);

 private:
  Functions& functions_;
  bool watching_ = false;
  Array before_;
  Array after_;
  Array x_;
};

}  // namespace saltus::ode
