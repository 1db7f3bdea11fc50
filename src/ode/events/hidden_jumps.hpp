// Notices when the rates jump without an event, as they can inside noEvent() or in x / abs(x). No
// saltation is then applied, and the gradient misses the part that comes from moving the switch.
#pragma once

#include <optional>

#include "ode/methods/method.hpp"

namespace saltus::ode {

class HiddenJumps {
 public:
  HiddenJumps(Functions& functions, const march::Setup& setup);

  /// Whether something in noEvent() switches during the method's last attempt.
  bool switches(const State& from, double step, const Method& method);
  /// A state whose rate jumps at such a switch.
  std::optional<std::size_t> within(const State& from, double step, Method& method);
  /// A state whose rate jumps within `reach` of where `from` gets by drifting at `rates`.
  std::optional<std::size_t> after(const Point& from, const Array& rates, double drift,
                                   double reach);

 private:
  template <class Path>
  std::optional<std::size_t> compare(const Path& path, double middle, double narrow, double wide);

  Functions& functions_;
  double span_;
  Array before_;
  Array after_;
  Array x_;
  Array rates_;  // [sample][state]
};

}  // namespace saltus::ode
