#include "study/experiments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "study/controls.hpp"
#include "study/parameters.hpp"
#include "study/signals.hpp"
#include "study/table/source.hpp"

namespace saltus::study {
namespace {

// One table per experiment. A case without [data] has one experiment, and no table for it.
std::vector<const Node*> data_tables(const Node& root) {
  const Node* data = root.find("data");
  if (data == nullptr || data->is_table()) return {data};
  if (data->kind != Node::Kind::list || data->children.empty()) {
    data->fail_type("a table [data], or one [[data]] for each experiment");
  }
  std::vector<const Node*> tables;
  tables.reserve(data->children.size());
  for (const Node& table : data->children) tables.push_back(&table);
  return tables;
}

const Node* find_in(const Node* table, std::string_view key) {
  return table != nullptr ? table->find(key) : nullptr;
}

void name_experiments(const std::vector<const Node*>& tables, march::Problem& problem) {
  std::set<std::string> taken;
  for (std::size_t e = 0; e < tables.size(); ++e) {
    const Node* name = find_in(tables[e], "name");
    if (name == nullptr) continue;
    if (!taken.insert(name->as_text()).second) {
      name->fail("two experiments are called " + quote(name->text) + "; rename one");
    }
    problem.experiments[e].name = name->text;
  }
  for (std::size_t e = 0; e < tables.size(); ++e) {
    std::string& name = problem.experiments[e].name;
    if (tables[e] == nullptr || !name.empty()) continue;
    const std::string stem = std::filesystem::path(tables[e]->find("file")->text).stem().string();
    name = stem;
    for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}-{}", stem, copy);
  }
}

// A number for all outputs, or a table by output. The default is 1.
std::vector<double> read_by_output(const Node* node, const std::vector<std::string>& outputs,
                                   double (*read)(const Node&)) {
  const bool by_output = node != nullptr && node->is_table();
  std::vector<double> numbers(outputs.size(), node && !by_output ? read(*node) : 1.0);
  if (!by_output) return numbers;
  const auto stem = [](const std::string& output) { return output.substr(0, output.find('(')); };
  for (const Node& entry : node->entries()) {
    if (std::ranges::find(outputs, entry.key) != outputs.end()) continue;
    if (std::ranges::find(outputs, entry.key, stem) != outputs.end()) continue;
    entry.fail(fmt::format("{} has a {} but is not a measured output; {}", quote(entry.key),
                           node->key, suggest_name(entry.key, outputs)));
  }
  // That of T_e serves T_e(0.5), unless it has its own.
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Node* entry = node->find(outputs[i]);
    if (entry == nullptr) entry = node->find(stem(outputs[i]));
    if (entry != nullptr) numbers[i] = read(*entry);
  }
  return numbers;
}

double read_sigma(const Node& node) { return node.as_positive(); }

double read_scale(const Node& node) {
  if (node.as_number() == 0) node.fail_type("a factor such as 0.001");
  return node.number;
}

class ExperimentReader {
 public:
  ExperimentReader(const Node& root, const Node* data, const march::Signature& model,
                   const Markers& markers, Files& files, std::vector<DerivedOutput>& changes,
                   std::vector<std::string>& warnings)
      : root_(root),
        data_(data),
        model_(model),
        markers_(markers),
        files_(files),
        changes_(changes),
        warnings_(warnings) {}

  march::Experiment read() {
    std::vector<std::pair<const Node*, Table*>> tables;
    if (data_ != nullptr) {
      read_table();
      tables.emplace_back(data_, &measured_.table);
    }
    Signals driving;
    inputs_ = own_or("inputs", &root_);
    if (inputs_ != nullptr) {
      driving = read_inputs(*inputs_, model_, files_, warnings_);
      tables.emplace_back(inputs_, &driving.table);
    } else if (const Node* parts = root_.find("model")->find("parts");
               parts && !model_.inputs.empty()) {
      blame({root_.find("model")->find("connect"), parts})
          .fail(fmt::format("the input {} is not connected; add it to 'connect', give its part a "
                            "line such as inputs = {{ NAME = 0.0 }}, or add a table [inputs]",
                            quote(model_.inputs[0].name)));
    } else if (!model_.inputs.empty()) {
      blame({data_, root_.find("model")})
          .fail(fmt::format("the model's input {} has no values; add a table [inputs] with the "
                            "file that holds them, or list it under [controls]",
                            quote(model_.inputs[0].name)));
    }
    const std::optional<Timeline> timeline = count_from_origin(tables, warnings_);
    if (inputs_ != nullptr) experiment_.inputs = make_inputs(*inputs_, driving, model_);
    if (data_ != nullptr) read_window(timeline);
    read_times();
    if (data_ != nullptr) read_measurements();
    warn_of_uncovered_inputs();
    return std::move(experiment_);
  }

 private:
  const Node* own_or(std::string_view key, const Node* shared) const {
    const Node* own = find_in(data_, key);
    return own != nullptr ? own : find_in(shared, key);
  }

  void read_table() {
    measured_ = read_measured(*data_,
                              {"sigma", "scale", "relative", "from", "to", "radius", "name",
                               "start", "stop", "trim", "parameters", "inputs"},
                              model_, files_, warnings_);
    const auto scales = read_by_output(data_->find("scale"), measured_.names, read_scale);
    for (std::size_t column = 0; column < scales.size(); ++column) {
      for (double& value : measured_.table.columns[column]) value *= scales[column];
    }
    const Node* relative = data_->find("relative");
    is_relative_ = relative != nullptr && relative->as_boolean();
    markers_.require_like_units(*data_, measured_, is_relative_);
    for (std::string& doubt : markers_.doubts(*data_, measured_, is_relative_)) {
      warnings_.push_back(std::move(doubt));
    }
  }

  void read_window(const std::optional<Timeline>& timeline) {
    const auto time_of = [&](const Node& key) {
      return timeline && !key.is_number() ? timeline->time_of(key, *data_) : key.as_bound();
    };
    const Node* from = data_->find("from");
    const Node* to = data_->find("to");
    if (from != nullptr) from_ = time_of(*from);
    if (to != nullptr) to_ = time_of(*to);
    const std::vector<double>& times = measured_.table.time;
    if (std::ranges::lower_bound(times, from_) < std::ranges::upper_bound(times, to_)) return;
    blame({from, to, data_})
        .fail(fmt::format("no row lies between 'from' and 'to', as the times of {} run from {} to "
                          "{}; correct them",
                          measured_.table.file, times.front(), times.back()));
  }

  std::optional<double> default_stop() const {
    if (data_ != nullptr) return *(std::ranges::upper_bound(measured_.table.time, to_) - 1);
    if (model_.stop) return model_.stop;
    std::optional<double> last;
    for (const march::Input& input : experiment_.inputs) {
      last = std::max(last, std::optional(input.time.back()));
    }
    return last;
  }

  void read_times() {
    const Node* time = root_.find("time");
    const Node* start = own_or("start", time);
    const Node* stop = own_or("stop", time);
    // A stop that is free ends the run by itself, before its max.
    if (stop != nullptr && stop->is_table() && stop->path == "time.stop") {
      stop = &stop->require("max", "10.0");
    }
    experiment_.start = start != nullptr ? start->as_number() : model_.start.value_or(0);
    experiment_.stop = stop != nullptr ? stop->as_number() : default_stop();
    if (!experiment_.stop) {
      if (model_.timeless) return;
      blame({time, &root_})
          .fail(model_.arrays.empty()
                    ? "there is no stop time; set 'stop' under [time], pass --set time.stop=10, or "
                      "give "
                      "the model an annotation(experiment(StopTime = 10))"
                    : "there is no stop time; set 'stop' under [time], or pass --set time.stop=1");
    }
    const double length = *experiment_.stop - *experiment_.start;
    if (length < 0 || (length == 0 && !model_.timeless)) {
      blame({stop, start, data_, &root_})
          .fail(fmt::format("the run would stop at {}{}, which is not after its start at {}; "
                            "correct 'start' or 'stop'",
                            *experiment_.stop, !stop && data_ ? ", the last time in the data" : "",
                            *experiment_.start));
    }
    if (start != nullptr || model_.start || model_.timeless || data_ == nullptr) return;
    // Calendar years or clock readings, with the start left at 0.
    const std::vector<double>& times = measured_.table.time;
    constexpr double suspicious_lead = 10;
    if (const double span = times.back() - times.front();
        span > 0 && times.front() > suspicious_lead * span) {
      warnings_.push_back(fmt::format(
          "{}: the run starts at 0, long before the first measurement at {}; set 'start' under "
          "[time] to say what is meant",
          to_string(data_->where), times.front()));
    }
  }

  void read_measurements() {
    const Table& table = measured_.table;
    const std::vector<double> sigmas =
        read_by_output(data_->find("sigma"), measured_.names, read_sigma);
    const Node* trim = data_->find("trim");
    const bool trimmed = trim != nullptr && trim->as_boolean();
    for (std::size_t column = 0; column < sigmas.size(); ++column) {
      if (is_relative_) make_relative(column);
      std::map<double, march::Measurement> by_radius;
      for (std::size_t row = 0; row < table.time.size(); ++row) {
        const double value = table.columns[column][row];
        if (!is_wanted(table.time[row]) || !is_inside(row, !trimmed && !std::isnan(value)))
          continue;
        march::Measurement& series = by_radius[has_radii() ? measured_.radii[row] + 0.0 : 0];
        series.time.push_back(table.time[row]);
        series.value.push_back(value);
      }
      for (auto& [radius, series] : by_radius) {
        if (std::ranges::all_of(series.value, [](double x) { return std::isnan(x); })) continue;
        series.output = measured_.names[column] + (has_radii() ? fmt::format("({})", radius) : "");
        series.sigma = sigmas[column];
        experiment_.measurements.push_back(std::move(series));
      }
    }
    if (experiment_.measurements.empty()) {
      data_->fail(
          fmt::format("no measurement lies between the start at {} and the stop at {}; "
                      "correct 'start' or 'stop'",
                      *experiment_.start, *experiment_.stop));
    }
  }

  // The rows up to the start give the reference of relative data, and are not compared.
  bool is_wanted(double time) const {
    return time >= from_ && time <= to_ && !(is_relative_ && time <= *experiment_.start);
  }

  void make_relative(std::size_t column) {
    const Node& key = *data_->find("relative");
    std::string& name = measured_.names[column];
    const auto output = std::ranges::find(model_.outputs, name, &march::Variable::name);
    if (output == model_.outputs.end()) {
      key.fail(fmt::format("measurements of a profile, such as {}, cannot be relative; remove this",
                           quote(name)));
    }
    const Table& table = measured_.table;
    std::vector<double>& values = measured_.table.columns[column];
    double sum = 0, count = 0;
    for (std::size_t row = 0; row < values.size() && table.time[row] <= *experiment_.start; ++row) {
      if (std::isnan(values[row])) continue;
      sum += values[row];
      ++count;
    }
    if (count == 0) {
      key.fail(fmt::format(
          "{} has no value of {} at or before the start at {}, to which the others could be "
          "relative; set 'start' to a time when nothing has moved yet",
          table.file, quote(name), *experiment_.start));
    }
    const auto place = markers_.places.find(name);
    const bool from_place = markers_.are_reference && place != markers_.places.end();
    for (double& value : values) value = value - sum / count + (from_place ? place->second : 0);
    if (from_place) return;

    if (model_.timeless) {
      key.fail(fmt::format("{} does not change over time, so it cannot be relative; remove this",
                           quote(name)));
    }
    name += ".change";
    const auto is_same = [&](const DerivedOutput& other) { return other.variable.name == name; };
    if (std::ranges::any_of(changes_, is_same)) return;
    const char mark = name.find('"') == std::string::npos ? '"' : '\'';
    DerivedOutput& change = changes_.emplace_back();
    change.variable.name = name;
    change.variable.unit = output->unit;
    change.variable.description = "Change of " + output->name + " since the start";
    change.expression = mark + output->name + mark;
    change.kind = DerivedOutput::Kind::change;
    change.where = key.where;
  }

  bool has_radii() const { return !measured_.radii.empty(); }

  // Whether the row lies within the run and the plasma.
  bool is_inside(std::size_t row, bool must_be) const {
    const Table& table = measured_.table;
    if (table.time[row] < *experiment_.start || table.time[row] > *experiment_.stop) {
      if (must_be) fail_outside(row);
      return false;
    }
    if (!has_radii()) return true;
    const double radius = measured_.radii[row];
    if (radius >= 0 && radius <= 1) return true;
    if (!must_be) return false;
    throw InputError({table.file, table.lines[row]},
                     fmt::format("the radius is {}; give the normalised radius rho from 0 to 1, or "
                                 "set trim = true under [data] to leave out such rows",
                                 std::isnan(radius) ? "missing" : fmt::format("{}", radius)));
  }

  [[noreturn]] void fail_outside(std::size_t row) const {
    const Table& table = measured_.table;
    const bool early = table.time[row] < *experiment_.start;
    const std::string_view key = early ? "start" : "stop";
    blame({own_or(key, root_.find("time")), data_})
        .fail(fmt::format("the measurement at time {} ({}:{}) lies {} the {} at {}; move '{}', or "
                          "set trim = true under [data] to leave out what is outside the run",
                          table.time[row], table.file, table.lines[row], early ? "before" : "after",
                          key, early ? *experiment_.start : *experiment_.stop, key));
  }

  void warn_of_uncovered_inputs() {
    for (const march::Input& input : experiment_.inputs) {
      const double start = *experiment_.start;
      const double stop = *experiment_.stop;
      const double slack = 1e-9 * (stop - start);
      if (input.time.front() <= start + slack && input.time.back() >= stop - slack) continue;
      warnings_.push_back(fmt::format(
          "{}: the input {} covers times {} to {}, but the run goes from {} to {}; outside the "
          "table it keeps its nearest value",
          to_string(inputs_->where), quote(input.name), input.time.front(), input.time.back(),
          start, stop));
    }
  }

  const Node& root_;
  const Node* data_;
  const Node* inputs_ = nullptr;
  const march::Signature& model_;
  const Markers& markers_;
  Files& files_;
  std::vector<DerivedOutput>& changes_;
  std::vector<std::string>& warnings_;
  Signals measured_;
  bool is_relative_ = false;
  double from_ = -HUGE_VAL;
  double to_ = HUGE_VAL;
  march::Experiment experiment_;
};

// A shared key that every experiment replaces is never read, so a slip in it would pass unseen.
void warn_if_unused(const Node* shared, const std::vector<const Node*>& tables,
                    std::vector<std::string>& warnings) {
  if (shared != nullptr &&
      std::ranges::all_of(tables, [&](const Node* table) { return find_in(table, shared->key); })) {
    warnings.push_back(fmt::format("{}: {} has no effect, as every experiment has its own",
                                   to_string(shared->where), quote(shared->path)));
  }
}

// A solid is released at 0 unless told otherwise, however late its run starts.
void warn_of_default_release(const Node& root, const std::vector<const Node*>& tables,
                             const march::Problem& problem, std::vector<std::string>& warnings) {
  const std::string name = "release_time";
  const auto& declared = problem.model->signature().parameters;
  if (std::ranges::find(declared, name, &march::Parameter::name) == declared.end()) return;
  const auto gives_value = [&](const Node* owner) {
    const Node* entry = find_in(find_in(owner, "parameters"), name);
    return entry != nullptr && (!entry->is_table() || entry->find("value") != nullptr);
  };
  for (std::size_t e = 0; e < tables.size(); ++e) {
    const double start = problem.experiments[e].start.value_or(0);
    if (start <= 0 || gives_value(&root) || gives_value(tables[e])) continue;
    const Node& key =
        blame({find_in(tables[e], "start"), find_in(root.find("time"), "start"), &root});
    warnings.push_back(fmt::format(
        "{}: the run starts at {}, but the body has been moving since release_time = 0; give "
        "release_time a value under [parameters]",
        to_string(key.where), start));
  }
}

}  // namespace

std::vector<DerivedOutput> read_experiments(const Node& root, Files& files, const Markers& markers,
                                            march::Problem& problem,
                                            std::vector<std::string>& warnings) {
  const std::vector<const Node*> tables = data_tables(root);
  std::vector<DerivedOutput> changes;
  const std::optional<march::Signature> rest = without_controls(root, problem.model->signature());
  const march::Signature& model = rest ? *rest : problem.model->signature();
  for (const Node* data : tables) {
    problem.experiments.push_back(
        ExperimentReader(root, data, model, markers, files, changes, warnings).read());
  }
  name_experiments(tables, problem);
  const Node* time = root.find("time");
  for (const Node* shared : {root.find("inputs"), find_in(time, "start"), find_in(time, "stop")}) {
    warn_if_unused(shared, tables, warnings);
  }
  return changes;
}

void read_all_parameters(const Node& root, const LoadedModel& loaded, march::Problem& problem,
                         std::vector<std::string>& warnings) {
  const std::vector<const Node*> tables = data_tables(root);
  read_parameters(root, tables, loaded.computed, problem);
  if (loaded.markers.extent > 0) warn_of_default_release(root, tables, problem, warnings);
}

}  // namespace saltus::study
