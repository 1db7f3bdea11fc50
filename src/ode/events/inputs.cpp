#include "ode/events/inputs.hpp"

#include <algorithm>

#include "ode/state.hpp"

namespace saltus::ode {

Inputs::Inputs(const march::Setup& setup, const Equations& equations)
    : start_(setup.start), first_slot_(equations.first_input) {
  std::vector<bool> is_port(setup.inputs.size(), false);
  for (const std::size_t place : setup.free) {
    if (place < setup.given.size() || (place - setup.given.size()) % 2 != 0) continue;
    is_port[(place - setup.given.size()) / 2] = true;
    port_slots_.push_back(equations.parameter_slots[place]);
  }
  for (const march::Input& input : setup.inputs) {
    if (!is_port[inputs_.size()]) tables_.push_back(inputs_.size());
    Segments& segments = inputs_.emplace_back(1, Segment{0, input.value.front(), 0});
    for (std::size_t k = 0; k < input.time.size(); ++k) {
      Segment next{input.time[k], input.value[k], 0};
      if (k + 1 < input.time.size()) {
        const double length = input.time[k + 1] - input.time[k];
        if (length == 0) continue;
        if (input.hold == march::Hold::linear)
          next.slope = (input.value[k + 1] - next.value) / length;
      }
      const Segment& last = segments.back();
      if (next.slope != 0 || last.slope != 0 || next.value != last.value) segments.push_back(next);
    }
  }
}

Inputs::Segments::const_iterator Inputs::following(const Segments& segments, double time) const {
  return std::upper_bound(segments.begin() + 1, segments.end(), time + time_rounding(time, start_),
                          [](double t, const Segment& segment) { return t < segment.since; });
}

void Inputs::apply(double time, double* q) const {
  const auto write = [&](std::size_t slot, const Segment& segment) {
    q[slot] = segment.value;
    q[slot + 1] = segment.slope;
    q[slot + 2] = segment.since;
  };
  for (const std::size_t i : tables_)
    write(first_slot_ + 3 * i, *(following(inputs_[i], time) - 1));
  for (std::size_t k = 0; tuning_ != nullptr && k < port_slots_.size(); ++k) {
    write(port_slots_[k], {tuning_->since, tuning_->ports[2 * k], tuning_->ports[2 * k + 1]});
  }
}

double Inputs::next_change(double time) const {
  double earliest = infinity;
  for (const std::size_t i : tables_) {
    const auto next = following(inputs_[i], time);
    if (next != inputs_[i].end()) earliest = std::min(earliest, next->since);
  }
  return earliest;
}

}  // namespace saltus::ode
