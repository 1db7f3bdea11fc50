#include "modelica/survey.hpp"

#include <algorithm>

#include "modelica/lower.hpp"

namespace saltus::modelica {

Survey::Survey(FlatModel& model, std::span<const NodeId> nodes, const Pilot& pilot) {
  const std::size_t extras = model.extras.size();
  for (const NodeId id : nodes) {
    if (places_.emplace(id, 0).second) model.extras.push_back({"node " + std::to_string(id), id});
  }
  ode::System system = lower(model);
  const std::vector<march::Variable>& outputs = system.signature.outputs;
  for (std::size_t i = 0, next = extras; i < outputs.size() && next < model.extras.size(); ++i) {
    if (outputs[i].name == model.extras[next].name) places_[model.extras[next++].value] = i;
  }
  model.extras.resize(extras);
  outputs_ = system.outputs;
  for (const ode::System::Relation& relation : system.relations) {
    if (relation.in_loop) looped_.emplace_back(std::minmax(relation.left.id, relation.right.id));
  }
  std::ranges::sort(looped_);
  traces_ = pilot(std::move(system));
}

double Survey::at(const march::Trace& trace, std::size_t row, NodeId id) const {
  return id == no_node ? 0 : trace.values[row * outputs_.size() + places_.at(id)];
}

Survey::Range Survey::range(NodeId a, NodeId b) const {
  Range result;
  for (const march::Trace& trace : traces_) {
    for (std::size_t row = 0; row < trace.time.size(); ++row) {
      const double value = at(trace, row, a) - at(trace, row, b);
      result = {std::fmin(result.low, value), std::fmax(result.high, value)};
    }
  }
  return result;
}

int Survey::lean(NodeId relation, NodeId a, NodeId b) const {
  const double near = 1e-9 * range(a, b).length();
  int result = 0;
  double longest = 0;
  for (const march::Trace& trace : traces_) {
    const auto rests = [&](std::size_t row) {
      return std::abs(at(trace, row, a) - at(trace, row, b)) <= near;
    };
    const auto side = [&](std::size_t row) { return at(trace, row, relation) != 0 ? 1 : -1; };
    const std::vector<double>& time = trace.time;
    for (std::size_t row = 0, since = 0; row < time.size(); ++row) {
      if (!rests(row) || side(row) != side(since)) since = row;
      if (!rests(row)) continue;
      if (!rests(since)) since = row;
      if (time[row] == time[0] && longest == 0) result = side(row);
      if (time[row] - time[since] <= std::max(longest, 1e-6 * (time.back() - time[0]))) continue;
      longest = time[row] - time[since];
      result = side(row);
    }
  }
  return result;
}

bool Survey::is_in_loop(NodeId a, NodeId b) const {
  const std::pair<std::uint32_t, std::uint32_t> sides =
      std::minmax(outputs_[places_.at(a)].id, outputs_[places_.at(b)].id);
  return std::ranges::binary_search(looped_, sides);
}

}  // namespace saltus::modelica
