#include "ode/events/inputs.hpp"

#include <algorithm>

#include "ode/state.hpp"

namespace saltus::ode {

Inputs::Inputs(const march::Setup& setup, const Equations& equations)
    : start_(setup.start), first_slot_(equations.first_input) {
  for (const march::Input& input : setup.inputs) {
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
  double* slot = q + first_slot_;
  for (const Segments& segments : inputs_) {
    const Segment& segment = *(following(segments, time) - 1);
    *slot++ = segment.value;
    *slot++ = segment.slope;
    *slot++ = segment.since;
  }
}

double Inputs::next_change(double time) const {
  double earliest = infinity;
  for (const Segments& segments : inputs_) {
    const auto next = following(segments, time);
    if (next != segments.end()) earliest = std::min(earliest, next->since);
  }
  return earliest;
}

}  // namespace saltus::ode
