// The part of Switches that writes delay() in the form of ode/delay/window.hpp.
#include <array>

#include "modelica/switches.hpp"
#include "ode/delay/window.hpp"

namespace saltus::modelica {

using expr::Expr;
using expr::Op;
namespace window = ode::window;

Expr Switches::delay(Delay delay) {
  const auto [entry, added] =
      known_delays_.try_emplace({delay.value.id, delay.lag.id, delay.most.id});
  if (!added) return entry->second;
  delay.first_held = held_.size();
  delay.first_relation = relations_.size();
  std::array<Expr, window::slot_count> slots;
  for (std::size_t k = 0; k < slots.size(); ++k) slots[k] = hold({}, k < window::begin).pre;
  const Expr moment = graph_.sub(time_, delay.lag);
  set_window(delay, moment);
  delays_.push_back(delay);

  // The window follows a lag that jumps only between passes.
  const Expr in_pass = draft_.symbol();
  for (const Frame frame : {Frame::pass, Frame::before}) {
    draft_.define(in_pass, frame, graph_.constant(1));
  }
  const Expr stored = draft_.symbol();
  for (const Frame frame : {Frame::pass, Frame::before}) {
    draft_.define(stored, frame, moment, Frame::flow);
  }
  const Expr offset = graph_.sub(graph_.select(in_pass, stored, moment), slots[window::begin]);
  const Expr fraction = graph_.mul(offset, slots[window::per_length]);
  Expr sum;
  for (std::size_t k = window::nodes; k-- > 0;) {
    const Expr factor = graph_.sub(fraction, graph_.constant(window::fractions[k]));
    sum = graph_.add(slots[k], graph_.mul(factor, sum));
  }
  return entry->second = sum;
}

// At the start the window is the expression's first value, for all earlier time.
void Switches::set_window(const Delay& delay, Expr moment) {
  const auto slot = [&](std::size_t k) { return held_[delay.first_held + k].memory.pre; };
  const Expr one = graph_.constant(1), never = graph_.constant(window::never);
  std::array<Expr, window::slot_count> starts;
  starts[0] = delay.value;
  starts[window::bounds] = starts[window::begin] = graph_.apply(Op::neg, never);
  starts[window::bounds + 1] = starts[window::renewal] = never;
  starts[window::end] = time_;
  // The passes at the start may yet change that value.
  const Expr room =
      graph_.mul(graph_.constant(1e-9), graph_.add(one, graph_.apply(Op::abs, slot(0))));
  const Expr is_stale = graph_.apply(
      Op::logical_and, initial_,
      graph_.apply(Op::less, room, graph_.apply(Op::abs, graph_.sub(delay.value, slot(0)))));
  // Never true. It shows the analysis that what reaches the expression also reaches its window.
  const Expr is_filled = graph_.apply(Op::less, slot(window::stretch), {});
  for (std::size_t k = 0; k < starts.size(); ++k) {
    const Expr takes_value = k == 0 ? is_stale : k < window::begin ? is_filled : Expr{};
    set(held_[delay.first_held + k].memory, starts[k],
        graph_.select(takes_value, delay.value, slot(k)));
  }
  for (const Expr bound : {slot(window::bounds), slot(window::bounds + 1)}) {
    const Expr exists = graph_.apply(Op::less, graph_.apply(Op::abs, bound), never);
    relation(graph_.select(exists, moment, {}),
             graph_.select(exists, bound, graph_.apply(Op::sign, bound)), false, delay.origin);
  }
}

std::vector<Expr> Switches::delays() const {
  std::vector<Expr> symbols;
  symbols.reserve(delays_.size());
  for (const Delay& delay : delays_) symbols.push_back(held_[delay.first_held].memory.pre);
  return symbols;
}

void Switches::finish_delays() {
  const auto read = [&](Expr e) { return draft_.read(Frame::flow, e); };
  for (const Delay& delay : delays_) {
    const auto& [text, where] = delay.origin;
    system_.delays.push_back({text, where, read(delay.value), read(delay.lag), read(delay.longest),
                              delay.first_held, delay.first_relation});
    const Expr room = graph_.mul(graph_.constant(1e-9), graph_.apply(Op::abs, delay.most));
    const auto require = [&](Expr low, Expr high, const std::string& fault) {
      const Expr holds = graph_.apply(Op::less_equal, low, graph_.add(high, room));
      system_.assertions.push_back(
          {fmt::format("the delay time of {}{}", text, fault), where, read(holds)});
    };
    require({}, delay.lag, " is negative; keep it at 0 or above");
    if (delay.lag != delay.most)
      require(delay.lag, delay.most, " exceeds its third argument; raise that");
  }
}

}  // namespace saltus::modelica
