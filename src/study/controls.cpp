#include "study/controls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/suggest.hpp"
#include "base/words.hpp"

namespace saltus::study {
namespace {

// Each piece is an event that carries every other piece's tangent.
constexpr std::size_t most_pieces = 1000;

bool is_curve(const Node& node) {
  return node.children.empty() || !std::ranges::all_of(node.children, &Node::is_table);
}

/// By name. TOML takes an unquoted a.b for a table b in a table a.
void collect_curves(const Node& table, const std::string& prefix,
                    std::vector<std::pair<std::string, const Node*>>& curves) {
  for (const Node& entry : table.entries()) {
    if (!entry.is_table()) entry.fail_type("a table such as { pieces = 20, min = 0, max = 1 }");
    if (!is_curve(entry)) {
      collect_curves(entry, prefix + entry.key + ".", curves);
      continue;
    }
    const std::string name = prefix + entry.key;
    if (std::ranges::any_of(curves, [&](const auto& other) { return other.first == name; })) {
      entry.fail(quote(name) + " is given twice; remove one");
    }
    curves.emplace_back(name, &entry);
  }
}

std::vector<std::pair<std::string, const Node*>> curve_tables(const Node& root) {
  std::vector<std::pair<std::string, const Node*>> curves;
  if (const Node* table = root.find("controls")) collect_curves(*table, "", curves);
  return curves;
}

void read_bounds(const Node& table, double& min, double& max) {
  const Node* low = table.find("min");
  const Node* high = table.find("max");
  if (low != nullptr) min = low->as_bound();
  if (high != nullptr) max = high->as_bound();
  if (min < max) return;
  blame({low, high, &table})
      .fail(fmt::format("the min of {}, {}, is not below its max, {}; correct them",
                        quote(table.path), min, max));
}

double read_within(const Node& node, double min, double max) {
  if (node.as_number() < min || node.number > max) {
    node.fail(fmt::format("{} is {}, outside its bounds of {} and {}; change one of them",
                          quote(node.path), node.number, min, max));
  }
  return node.number;
}

void read_stop(const Node& table, ode::Schedule& schedule) {
  table.allow({"value", "min", "max"});
  double latest = table.require("max", "10.0").as_number();
  // A run of no length has no derivative by its length.
  const double earliest = schedule.start + 1e-9 * (latest - schedule.start);
  schedule.earliest_stop = schedule.start;
  read_bounds(table, schedule.earliest_stop, latest);
  schedule.earliest_stop = std::max(schedule.earliest_stop, earliest);
  const Node& value = table.require("value", "1.0");
  if (value.as_number() <= schedule.start) value.fail_type("after the start");
  schedule.stop = read_within(value, schedule.earliest_stop, latest);
  schedule.latest_stop = latest;
  schedule.where = table.where;
}

std::vector<double> read_times(const Node& table, const ode::Schedule& schedule) {
  const Node* list = table.find("times");
  if (list != nullptr && list->kind != Node::Kind::list) list->fail_type("a list such as [0.5, 2]");
  const Node* pieces = list != nullptr ? table.find("pieces") : &table.require("pieces", "20");
  const std::size_t count = pieces != nullptr ? pieces->as_count(1) : list->children.size() + 1;
  if (count > most_pieces) {
    blame({pieces, list})
        .fail(fmt::format("a control may have at most {} pieces; give it fewer", most_pieces));
  }
  std::vector<double> times;
  if (list == nullptr) {
    for (std::size_t k = 1; k < count; ++k) {
      times.push_back(schedule.start + (schedule.stop - schedule.start) * static_cast<double>(k) /
                                           static_cast<double>(count));
    }
    return times;
  }
  if (list->children.size() + 1 != count) {
    blame({pieces, list})
        .fail(fmt::format("{} pieces meet at {} times, and 'times' has {}; remove 'pieces'", count,
                          count - 1, list->children.size()));
  }
  for (const Node& time : list->children) {
    if (time.as_number() <= (times.empty() ? schedule.start : times.back()) ||
        time.number >= schedule.stop) {
      time.fail(fmt::format(
          "the time {} is out of order; list where the pieces meet, rising, after the start at {} "
          "and before the stop at {}",
          time.number, schedule.start, schedule.stop));
    }
    times.push_back(time.number);
  }
  return times;
}

std::vector<double> read_values(const Node* node, const ode::Curve& curve) {
  const bool linear = curve.hold == march::Hold::linear;
  const std::size_t count = curve.times.size() + (linear ? 2 : 1);
  std::vector<double> values;
  if (node == nullptr) {
    const bool bounded = std::isfinite(curve.max - curve.min);
    values.assign(count, bounded && (curve.min >= 0 || curve.max <= 0)
                             ? (curve.min + curve.max) / 2
                             : std::clamp(0.0, curve.min, curve.max));
  } else if (node->kind != Node::Kind::list) {
    values.assign(count, read_within(*node, curve.min, curve.max));
  } else if (node->children.size() != count) {
    node->fail(fmt::format("{} has {} numbers; give one, or {}: one for each {}", quote(node->path),
                           node->children.size(), count, linear ? "end of a piece" : "piece"));
  } else {
    for (const Node& value : node->children) {
      values.push_back(read_within(value, curve.min, curve.max));
    }
  }
  return values;
}

void read_curve(const std::string& name, const Node& table, Controls& controls) {
  table.allow({"pieces", "hold", "min", "max", "value", "times", "free"});
  ode::Curve curve{.input = name, .where = table.where, .min = -HUGE_VAL, .max = HUGE_VAL};
  const Node* hold = table.find("hold");
  if (hold != nullptr && hold->as_choice({"step", "linear"}) == 1) curve.hold = march::Hold::linear;
  read_bounds(table, curve.min, curve.max);
  curve.times = read_times(table, controls.schedule);
  curve.values = read_values(table.find("value"), curve);

  const Node* free = table.find("free");
  const std::size_t choice = free != nullptr ? free->as_choice({"values", "times", "both"}) : 0;
  curve.free_times = choice != 0;
  if (choice == 1) table.require("value", "[1.0, -1.0]");
  for (std::size_t k = 0; k < curve.values.size() && choice != 1; ++k) {
    controls.free.push_back(curve.value_name(k));
  }
  for (std::size_t k = 0; k < curve.times.size() && curve.free_times; ++k) {
    controls.free.push_back(curve.time_name(k));
  }
  controls.schedule.curves.push_back(std::move(curve));
}

}  // namespace

std::optional<march::Signature> without_controls(const Node& root, const march::Signature& model) {
  const auto curves = curve_tables(root);
  if (curves.empty()) return std::nullopt;
  march::Signature rest = model;
  for (const auto& [name, table] : curves) {
    const auto is_it = [&](const march::Variable& input) { return input.name == name; };
    if (std::erase_if(rest.inputs, is_it) > 0) continue;
    std::vector<std::string> names;
    names.reserve(model.inputs.size());
    for (const march::Variable& input : model.inputs) names.push_back(input.name);
    table->fail(fmt::format(
        "the model has no input {}; {}", quote(name),
        names.empty() ? "declare it, as in 'input Real u;'" : suggest_name(name, names)));
  }
  if (const Node* inputs = root.find("inputs"); inputs != nullptr && rest.inputs.empty()) {
    inputs->fail("every input of the model is under [controls]; remove one of the two tables");
  }
  return rest;
}

std::optional<Controls> read_controls(const Node& root, const march::Problem& problem) {
  const auto curves = curve_tables(root);
  const Node* time = root.find("time");
  const Node* stop = time != nullptr ? time->find("stop") : nullptr;
  if (stop != nullptr && !stop->is_table()) stop = nullptr;
  if (curves.empty() && stop == nullptr) return std::nullopt;

  const Node& place = curves.empty() ? *stop : *curves[0].second;
  if (dynamic_cast<const ode::Rewritable*>(problem.model.get()) == nullptr ||
      !problem.model->signature().arrays.empty()) {
    place.fail("only a Modelica model can have controls or a free stop; free parameters instead");
  }
  if (stop != nullptr && root.find("data") != nullptr) {
    stop->fail("measurements are at fixed times, so the stop cannot be free; give it a number");
  }
  if (problem.experiments.size() > 1) {
    place.fail("a control belongs to one run, and the case has several experiments; keep one");
  }
  Controls controls;
  controls.schedule.start = *problem.experiments[0].start;
  controls.schedule.stop = *problem.experiments[0].stop;
  if (stop != nullptr) {
    read_stop(*stop, controls.schedule);
    controls.free.emplace_back(ode::Schedule::stop_name);
  }
  for (const auto& [name, table] : curves) read_curve(name, *table, controls);
  return controls;
}

void free_controls(const Controls& controls, march::Problem& problem) {
  std::unordered_set<std::string> wanted(controls.free.begin(), controls.free.end());
  for (const march::FreeParameter& free : problem.free) wanted.erase(free.name);
  for (const auto& [name, value] : problem.experiments[0].parameters) wanted.erase(name);
  for (const march::Parameter& parameter : problem.model->signature().parameters) {
    if (!wanted.contains(parameter.name)) continue;
    problem.free.push_back({parameter.name, *parameter.value, parameter.min, parameter.max});
  }
}

}  // namespace saltus::study
