#include "fit/shooting/segments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "march/plan.hpp"

namespace saltus::fit {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

using Series = std::vector<std::pair<double, double>>;

double interpolate(const Series& series, double time) {
  const auto after = std::ranges::lower_bound(series, time, {}, &Series::value_type::first);
  if (after == series.end()) return unknown;
  if (after->first == time) return after->second;
  if (after == series.begin()) return unknown;
  const auto& [since, from] = after[-1];
  return std::lerp(from, after->second, (time - since) / (after->first - since));
}

}  // namespace

Segments::Segments(const Objective& plain, const march::Segmented& model, std::size_t count,
                   const Control& control)
    : plain_(plain),
      problem_(plain.problem()),
      model_(model),
      control_{.cancel = control.cancel},
      first_node_{0} {
  for (std::size_t e = 0; e < problem_.experiments.size(); ++e) place_nodes(e, count);
  for (const march::Cell& cell : plain.cells()) {
    const march::Experiment& experiment = problem_.experiments[cell.experiment];
    node_of_.push_back(
        node_before(cell.experiment, experiment.measurements[cell.measurement].time[cell.row]));
  }
}

// The segments hold about equally many measured times.
void Segments::place_nodes(std::size_t experiment, std::size_t count) {
  std::vector<march::Cell> cells;
  const march::Plan plan = march::make_plan(problem_, experiment, cells);
  const double apart = 1e-9 * (plan.setup.stop - plan.setup.start);
  Vector times{plan.setup.start};
  for (const march::Reading& reading : plan.readings) {
    if (reading.time > times.back() + apart) times.push_back(reading.time);
  }
  const std::size_t intervals = times.size() - 1;
  count = std::min(count, intervals);
  for (std::size_t k = 1; k < count; ++k) {
    nodes_.push_back({experiment, times[k * intervals / count]});
  }
  first_node_.push_back(nodes_.size());
}

std::optional<std::size_t> Segments::node_before(std::size_t experiment, double time) const {
  const Node* first = nodes_.data() + first_node_[experiment];
  const Node* after = std::ranges::upper_bound(first, nodes_.data() + first_node_[experiment + 1],
                                               time + 3e-15 * std::abs(time), {}, &Node::time);
  if (after == first) return std::nullopt;
  return static_cast<std::size_t>(after - nodes_.data()) - 1;
}

Vector Segments::measured_nodes() const {
  Vector values(nodes() * states(), unknown);
  for (std::size_t e = 0; e < problem_.experiments.size(); ++e) {
    for (std::size_t i = 0; i < states(); ++i) {
      Series series;
      for (const march::Measurement& measured : problem_.experiments[e].measurements) {
        for (const auto& [output, sign] : state(i).shown_by) {
          for (std::size_t row = 0; row < measured.time.size() && output == measured.output;
               ++row) {
            if (std::isnan(measured.value[row])) continue;
            series.emplace_back(measured.time[row], sign * measured.value[row]);
          }
        }
      }
      std::ranges::sort(series);
      for (std::size_t k = first_node_[e]; k < first_node_[e + 1]; ++k) {
        values[k * states() + i] = interpolate(series, nodes_[k].time);
      }
    }
  }
  return values;
}

bool Segments::measures_states() const {
  for (const march::Experiment& experiment : problem_.experiments) {
    for (const march::Measurement& measured : experiment.measurements) {
      const auto shows = [&](const march::Segmented::State& state) {
        return std::ranges::any_of(state.shown_by,
                                   [&](const auto& by) { return by.first == measured.output; });
      };
      if (std::ranges::none_of(model_.states, shows)) return false;
    }
  }
  return true;
}

Vector Segments::start_nodes(const Vector& values) {
  march::Problem problem = problem_at(Vector(nodes() * states(), unknown));
  for (march::Experiment& experiment : problem.experiments) {
    const double start = experiment.start.value_or(problem.model->signature().start.value_or(0));
    experiment.stop = start;
    experiment.measurements.clear();
    for (const auto& each : model_.states) {
      experiment.measurements.push_back({each.arrived, {start}, {0}});
    }
  }
  march::Evaluator evaluator(std::move(problem), control_);
  const march::Evaluation& found = evaluator.evaluate(values);
  Vector starts;
  for (std::size_t k = 0; k < nodes() && found.usable(); ++k) {
    const double* first = found.residuals.data() + nodes_[k].experiment * states();
    starts.insert(starts.end(), first, first + states());
  }
  return starts;
}

march::Problem Segments::problem_at(const Vector& nodes) const {
  march::Problem problem = problem_;
  problem.model = model_.model;
  for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
    march::Experiment& experiment = problem.experiments[e];
    const auto add = [&](const std::string& name, const auto& value_at) {
      march::Input input{name, {std::numeric_limits<double>::lowest()}, {0}};
      for (std::size_t k = first_node_[e]; k < first_node_[e + 1]; ++k) {
        input.time.push_back(nodes_[k].time);
        input.value.push_back(value_at(k));
      }
      experiment.inputs.push_back(std::move(input));
    };
    add(model_.counter, [](std::size_t k) { return static_cast<double>(k + 1); });
    for (std::size_t i = 0; i < states(); ++i) {
      if (state(i).discrete()) continue;
      const auto known = [&](std::size_t k) { return !std::isnan(nodes[k * states() + i]); };
      add(state(i).target, [&](std::size_t k) { return known(k) ? nodes[k * states() + i] : 0; });
      add(state(i).takes_target, [&](std::size_t k) { return known(k) ? 1.0 : 0.0; });
    }
  }
  return problem;
}

std::optional<Shot> Segments::shoot(const Vector& values, Vector nodes) {
  const std::size_t n = states(), free = values.size(), width = free + n;
  march::Problem problem = problem_at(nodes);
  Vector all = values;
  for (std::size_t i = 0; i < n; ++i) {
    // A seed's value only gives its tangent a size, for the error control.
    all.push_back(state(i).nominal);
    problem.free.push_back({state(i).seed, all.back()});
    for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
      march::Measurement arrivals{state(i).arrived};
      for (std::size_t k = first_node_[e]; k < first_node_[e + 1]; ++k) {
        arrivals.time.push_back(nodes_[k].time);
      }
      arrivals.value.resize(arrivals.time.size());
      problem.experiments[e].measurements.push_back(std::move(arrivals));
    }
  }
  march::Evaluator evaluator(std::move(problem), control_);
  const march::Evaluation& found = evaluator.evaluate(all, {march::Derivative::tangent});
  if (found.status == march::Status::interrupted) throw Interrupted{};
  ++evaluations_;
  if (!found.usable()) {
    ++failures_;
    failure_ = found.failure;
    return std::nullopt;
  }

  Shot shot{.arrived = Vector(nodes.size()), .arrival_slopes = Vector(nodes.size() * width)};
  Vector residuals, jacobian;
  for (std::size_t c = 0; c < evaluator.cells().size(); ++c) {
    const march::Cell& cell = evaluator.cells()[c];
    const std::size_t own = problem_.experiments[cell.experiment].measurements.size();
    const double* row = found.jacobian.data() + c * width;
    if (cell.measurement < own) {
      residuals.push_back(found.residuals[c]);
      jacobian.insert(jacobian.end(), row, row + free);
      shot.cell_slopes.insert(shot.cell_slopes.end(), row + free, row + width);
      continue;
    }
    const std::size_t i = cell.measurement - own;
    const std::size_t entry = (first_node_[cell.experiment] + cell.row) * n + i;
    shot.arrived[entry] = found.residuals[c];
    if (std::isnan(nodes[entry]) || state(i).discrete()) nodes[entry] = found.residuals[c];
    std::copy_n(row, width, shot.arrival_slopes.data() + entry * width);
  }
  shot.nodes = std::move(nodes);
  shot.point = plain_.point_of(values, std::move(residuals), std::move(jacobian));
  shot.point.warnings = found.warnings;
  shot.point.warnings.insert(shot.point.warnings.end(), found.doubts.begin(), found.doubts.end());
  return shot;
}

std::vector<Link> Segments::links(const Shot& shot, const Weights& weights) const {
  const std::size_t n = states(), free = problem_.free.size(), width = 2 * n + free + 1;
  // Experiment e's links begin at first_node_[e] + e.
  std::vector<std::vector<std::size_t>> cells(nodes() + problem_.experiments.size());
  for (std::size_t c = 0; c < node_of_.size(); ++c) {
    const std::size_t e = plain_.cells()[c].experiment;
    cells[(node_of_[c] ? *node_of_[c] + 1 : first_node_[e]) + e].push_back(c);
  }
  const auto fill = [&](Matrix& rows, std::size_t row, double weight, const double* by_states,
                        const double* by_parameters, double value) {
    for (std::size_t j = 0; j < n; ++j) rows(row, n + j) = weight * by_states[j];
    for (std::size_t j = 0; j < free; ++j) rows(row, 2 * n + j) = weight * by_parameters[j];
    rows(row, width - 1) = weight * value;
  };
  std::vector<Link> links;
  for (std::size_t e = 0; e < problem_.experiments.size(); ++e) {
    for (std::size_t next = first_node_[e]; next <= first_node_[e + 1]; ++next) {
      const std::vector<std::size_t>& own = cells[next + e];
      Link link{Matrix(next < first_node_[e + 1] ? n : 0, width), Matrix(own.size() + n, width)};
      for (std::size_t i = 0; i < link.gaps.rows(); ++i) {
        const std::size_t entry = next * n + i;
        const double* slopes = shot.arrival_slopes.data() + entry * (free + n);
        fill(link.gaps, i, weights.gaps[i], slopes + free, slopes,
             shot.arrived[entry] - shot.nodes[entry]);
        link.gaps(i, i) = -weights.gaps[i];
      }
      for (std::size_t row = 0; row < own.size(); ++row) {
        const std::size_t c = own[row];
        fill(link.residuals, row, weights.cells[c], shot.cell_slopes.data() + c * n,
             shot.point.jacobian.data() + c * free, shot.point.residuals[c]);
      }
      for (std::size_t i = 0; i < n; ++i) link.residuals(own.size() + i, n + i) = weights.steps[i];
      links.push_back(std::move(link));
    }
  }
  return links;
}

Vector Segments::response(const Shot& shot, const Vector& step, const Vector& node_steps) const {
  const std::size_t n = states();
  Vector changes(node_of_.size());
  for (std::size_t c = 0; c < changes.size(); ++c) {
    changes[c] = dot(std::span(shot.point.jacobian).subspan(c * step.size(), step.size()), step);
    if (!node_of_[c]) continue;
    changes[c] += dot(std::span(shot.cell_slopes).subspan(c * n, n),
                      std::span(node_steps).subspan(*node_of_[c] * n, n));
  }
  return changes;
}

}  // namespace saltus::fit
