#include "ode/events/retiming.hpp"

#include <algorithm>
#include <numeric>

namespace saltus::ode {

Retiming::Retiming(Functions& functions)
    : functions_(functions),
      stretch_(functions.equations.timing_slot.value_or(0)),
      delay_(stretch_ + 1),
      origin_(stretch_ + 2),
      approach_(functions.states),
      rates_(functions.states) {}

const Array& Retiming::approach(const State& from, double step, Scheme scheme) {
  constexpr Lanes lanes{1, 1};
  if (!method_) method_ = make_method(scheme, functions_, lanes);
  probe_.reshape(functions_.states, functions_.slots, lanes);
  probe_.set_values(point_of(from));
  probe_.q[origin_] = from.time();
  probe_.q.block(0)[stretch_] = 1 / step;
  method_->restart();
  if (method_->attempt(probe_, step).solved) {
    std::copy_n(method_->end().block(0), functions_.states, approach_.data());
  } else {
    std::fill(approach_.begin(), approach_.end(), std::nan(""));
  }
  return approach_;
}

void Retiming::leave(State& from, double step, Method& method) {
  const std::size_t width = from.lanes.width;
  const auto set_timing = [&](double share) {
    for (std::size_t b = 0; b < from.lanes.blocks; ++b) {
      for (std::size_t lane = 0; lane < width; ++lane) {
        const double lag = share * from.lag.block(b)[lane];
        from.q.block(b)[delay_ * width + lane] = lag;
        from.q.block(b)[stretch_ * width + lane] = -lag / step;
        for (std::size_t i = 0; i < rates_.size(); ++i) {
          from.x.block(b)[i * width + lane] += rates_[i] * lag;
        }
      }
    }
  };
  functions_.value(Map::rates, point_of(from), rates_.data());
  from.q[origin_] = from.time();
  set_timing(1);
  method.restart();
  if (!method.attempt(from, step).solved) {
    throw NumericalError("a fixed step after an event has no solution; take a smaller step");
  }
  set_timing(0);
}

void Retiming::reverse(march::Record& record, State& from, double step, bool lagged, Method& method,
                       Costate& costate) {
  from.q[origin_] = from.time();
  costate.q[stretch_] = costate.q[delay_] = 0;
  method.reverse(record, point_of(from), step, costate);
  costate.lag = 0;
  if (!lagged) return;
  functions_.value(Map::rates, point_of(from), rates_.data());
  costate.lag = std::inner_product(rates_.begin(), rates_.end(), costate.x.begin(),
                                   costate.q[delay_] - costate.q[stretch_] / step);
}

}  // namespace saltus::ode
