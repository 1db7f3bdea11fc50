#include "study/sweep/runner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace saltus::study::sweep {
namespace {

double code_of(Fate fate) { return static_cast<double>(fate); }

}  // namespace

Runner::Runner(const Plan& plan, const Control& control)
    : plan_(plan),
      layout_(plan.layout),
      problem_(plan.study.problem),
      control_{control.cancel},
      evaluator_(problem_, control_),
      values_(problem_.start_values()) {}

const march::Evaluation& Runner::evaluate(const double* row, const march::Request& request) {
  for (std::size_t j = 0; j < plan_.places.size(); ++j) values_[plan_.places[j]] = row[1 + j];
  return evaluator_.evaluate(values_, request);
}

std::optional<Pilot> Runner::pilot() {
  if (plan_.gradient || problem_.experiments.size() > 1 ||
      dynamic_cast<const march::Batchable*>(problem_.model.get()) == nullptr) {
    return std::nullopt;
  }
  std::vector<march::Cell> cells;
  const march::Setup setup = march::make_plan(problem_, 0, cells).setup;
  const auto& model = dynamic_cast<const march::Batchable&>(*problem_.model);
  if (!model.has_batches(setup)) return std::nullopt;
  const march::Evaluation& found = evaluator_.evaluate(problem_.start_values());
  if (found.runs.empty()) return std::nullopt;
  return Pilot{found.runs[0].method, found.runs[0].steps.count};
}

bool Runner::follow(const Pilot& pilot) {
  std::vector<march::Cell> cells;
  run_ = march::make_plan(problem_, 0, cells);
  std::set<double> stops(layout_.times.begin(), layout_.times.end());
  for (const march::Reading& reading : run_.readings) stops.insert(reading.time);
  const std::vector<double> times(stops.begin(), stops.end());
  const auto place_of = [&](double time) {
    return static_cast<std::size_t>(std::ranges::lower_bound(times, time) - times.begin());
  };
  for (const double time : layout_.times) time_stops_.push_back(place_of(time));
  for (const march::Reading& reading : run_.readings)
    reading_stops_.push_back(place_of(reading.time));
  for (std::size_t j = 0; j < run_.columns.size(); ++j)
    run_.parameters[run_.setup.free[j]] = values_[run_.columns[j]];
  for (const std::size_t place : plan_.places) {
    factor_places_.push_back(run_.setup.free.at(
        static_cast<std::size_t>(std::ranges::find(run_.columns, place) - run_.columns.begin())));
  }
  stops_ = times.size();
  // A member that takes far more steps is likely to be stiff.
  const std::size_t most_steps = 1000 + 20 * pilot.steps + 2 * stops_;
  batch_ = dynamic_cast<const march::Batchable&>(*problem_.model)
               .batch(run_.setup, times, most_steps, pilot.method);
  return batch_ != nullptr;
}

std::size_t Runner::stride() const {
  if (!batch_) return 1;
  const std::size_t each =
      stops_ * problem_.model->signature().outputs.size() + run_.parameters.size();
  return std::clamp<std::size_t>((std::size_t{1} << 17) / each, 16, 1024);
}

std::vector<bool> Runner::run_in_lanes(double* rows, std::size_t count) {
  const std::size_t size = run_.parameters.size(),
                    outputs = problem_.model->signature().outputs.size();
  parameters_.resize(count * size);
  outputs_.resize(count * stops_ * outputs);
  for (std::size_t m = 0; m < count; ++m) {
    std::ranges::copy(run_.parameters, &parameters_[m * size]);
    for (std::size_t j = 0; j < factor_places_.size(); ++j)
      parameters_[m * size + factor_places_[j]] = rows[m * layout_.width + 1 + j];
  }
  std::vector<bool> finished = batch_->run(count, parameters_, outputs_, control_);
  for (std::size_t m = 0; m < count; ++m, rows += layout_.width) {
    if (!finished[m]) continue;
    const auto output = [&](std::size_t stop, std::size_t i) {
      return outputs_[(m * stops_ + stop) * outputs + i];
    };
    double objective = 0;
    for (std::size_t k = 0; k < run_.readings.size(); ++k) {
      const march::Reading& reading = run_.readings[k];
      objective += problem_.loss.value((output(reading_stops_[k], reading.output) - reading.value) /
                                       reading.sigma);
    }
    for (const std::size_t i : run_.final_terms) objective += output(stops_ - 1, i);
    finished[m] = std::isfinite(objective);
    if (!finished[m]) continue;
    rows[0] = code_of(Fate::ok);
    if (plan_.objective) rows[*plan_.objective] = objective;
    for (const Plan::Reading& reading : plan_.readings) {
      for (std::size_t k = 0; k < time_stops_.size(); ++k)
        rows[reading.column + k] = output(time_stops_[k], reading.output);
    }
  }
  return finished;
}

// A trace has rows at the very times unless the model has no values between its steps.
void Runner::read(const march::Run& run, const Plan::Reading& reading, double* row) const {
  const std::vector<double>& time = run.trace.time;
  const std::size_t last = layout_.times.size() - 1;
  const double slack = 1e-12 * std::max(std::abs(layout_.times[0]), std::abs(layout_.times[last]));
  const auto value = [&](std::size_t i) {
    return run.trace.values[i * run.final.size() + reading.output];
  };
  for (std::size_t k = 0, i = 0; k < last; ++k) {
    const double wanted = layout_.times[k];
    while (i + 1 < time.size() && time[i + 1] <= wanted + slack) ++i;
    const bool is_there = i + 1 == time.size() || time[i] >= wanted - slack;
    row[reading.column + k] =
        is_there ? value(i)
                 : std::lerp(value(i), value(i + 1), (wanted - time[i]) / (time[i + 1] - time[i]));
  }
  row[reading.column + last] = run.final[reading.output];
}

std::optional<std::string> Runner::run_alone(double* row) {
  const std::vector<double>& times = layout_.times;
  march::Request request{plan_.gradient ? march::Derivative::cheapest : march::Derivative::none,
                         times.size() > 1};
  if (request.trace)
    request.trace_interval = (times.back() - times[0]) / static_cast<double>(times.size() - 1);
  row[0] = code_of(Fate::failed);
  try {
    const march::Evaluation& found = evaluate(row, request);
    if (found.status == march::Status::interrupted) return std::nullopt;
    if (!found.usable()) return found.failure;
    row[0] = code_of(found.status == march::Status::ok ? Fate::ok : Fate::stalled);
    if (plan_.objective) row[*plan_.objective] = found.objective;
    if (plan_.gradient) std::ranges::copy(found.gradient, row + *plan_.gradient);
    for (const Plan::Reading& reading : plan_.readings)
      read(found.runs[reading.experiment], reading, row);
    if (found.warnings.empty() && found.doubts.empty()) return "";
    std::vector<std::string> texts = found.warnings;
    texts.insert(texts.end(), found.doubts.begin(), found.doubts.end());
    return fmt::format("{}", fmt::join(texts, " | "));
  } catch (const InputError& error) {
    return error.what();
  }
}

void Runner::extend(Members& members, std::size_t count) {
  const std::size_t width = layout_.width, begin = members.count;
  members.rows.resize((begin + count) * width, NAN);
  double* const rows = &members.rows[begin * width];
  plan_.design.fill(members.first + begin, count, rows + 1, width);
  const std::vector<bool> finished = batch_ ? run_in_lanes(rows, count) : std::vector<bool>(count);
  for (std::size_t m = 0; m < count; ++m, ++members.count) {
    if (finished[m]) continue;
    std::optional<std::string> remark = run_alone(rows + m * width);
    if (!remark) break;
    if (!remark->empty())
      members.remarks.push_back({members.first + members.count, std::move(*remark)});
  }
  members.rows.resize(members.count * width);
}

}  // namespace saltus::study::sweep
