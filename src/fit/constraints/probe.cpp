// The model is wrapped, so that the one time loop still makes the objective and the residuals.
#include "fit/constraints/probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "fit/constraints/scan.hpp"
#include "march/instants.hpp"
#include "march/plan.hpp"
#include "march/tangent_cost.hpp"
#include "saltus/base/error.hpp"

namespace saltus::fit {
namespace {

using march::Record;
using march::StepReport;

/// What is asked of the next evaluation, and what it finds.
struct Errand {
  const Vector* values = nullptr;
  std::span<const Reading> readings;
  Readings* found = nullptr;  ///< If null, the runs are surveyed.
  std::vector<Course> courses;
};

/// The outputs at one instant, with their derivatives.
struct Snapshot {
  Vector values, rates, tangents;
};

class ProbingStepper final : public march::Stepper {
 public:
  ProbingStepper(const march::Model& model, const march::Setup& setup,
                 const Constraints& constraints, std::size_t experiment,
                 std::vector<std::size_t> columns, Errand& errand)
      : inner_(model.stepper(setup)),
        source_(inner_.get()),
        start_(setup.start),
        stop_(setup.stop),
        free_stop_(constraints.stop),
        is_steered_(!constraints.grids.empty()),
        experiment_(experiment),
        columns_(std::move(columns)),
        errand_(errand),
        scan_(model.signature(), constraints.list, *inner_),
        shifts_(columns_.size()) {
    for (const Constraint& constraint : constraints.list) {
      gaps_.push_back(output_index(model.signature(), constraint.gap));
    }
    const std::size_t outputs = model.signature().outputs.size();
    now_ = before_ = {Vector(outputs), Vector(outputs), Vector(outputs * columns_.size())};
    if (!is_steered_ && std::ranges::none_of(constraints.list, &Constraint::path)) return;
    while (auto* outer = dynamic_cast<march::Extension*>(source_)) source_ = &outer->extended();
    instants_ = dynamic_cast<march::Instants*>(source_);
    if (instants_ == nullptr)
      throw InputError(
          "only a Modelica model itself can have path constraints; use 'final', or add a penalty "
          "to the integral under [objective]");
    instants_->before_event = [this] {
      if (looks_back_) take(before_);
    };
  }

  StepReport start(std::span<const double> parameters, march::Sweep sweep,
                   march::Journal& journal) override {
    plan();
    StepReport report = inner_->start(parameters, sweep, journal);
    report.time = start_;
    report.jumped = false;
    if (errand_.found == nullptr) scan_.begin(start_);
    arrive(report, {});
    return report;
  }

  StepReport step(double limit, march::Journal& journal, Record* record) override {
    const std::size_t events = journal.events.size();
    if (!timed_.empty() && timed_.back().first < limit - rounding(limit)) {
      limit = timed_.back().first;
    }
    const StepReport report = inner_->step(limit, journal, record);
    std::optional<std::size_t> event;
    if (journal.events.size() > events) event = events;
    if (errand_.found == nullptr) scan_.add_step(report, event, resolution_);
    if (event && is_steered_ && errand_.found != nullptr) note_timing(report.time);
    arrive(report, event);
    return report;
  }

  void outputs(std::span<double> values) override { inner_->outputs(values); }
  bool on_moving_edge(std::size_t output) override { return inner_->on_moving_edge(output); }
  void output_tangents(std::span<double> tangents) override { inner_->output_tangents(tangents); }

  void save(Record& /*snapshot*/) override { refuse(); }
  void restore(Record& /*snapshot*/) override { refuse(); }
  void reverse_outputs(std::span<const double> /*weights*/) override { refuse(); }
  bool reverse_step(Record& /*record*/) override { refuse(); }
  void reverse_start(std::span<double> /*gradient*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("constraints have no adjoint"); }

  double rounding(double time) const {
    return 16 * std::numeric_limits<double>::epsilon() * std::max(std::abs(time), std::abs(start_));
  }

  void plan() {
    constexpr double least_points = 2000;
    resolution_ = ((free_stop_ ? free_stop_->at(*errand_.values) : stop_) - start_) / least_points;
    timed_.clear();
    others_.clear();
    looks_back_ = false;
    for (std::size_t i = 0; i < errand_.readings.size(); ++i) {
      if (errand_.readings[i].experiment != experiment_) continue;
      const Instant& instant = errand_.readings[i].instant;
      looks_back_ = looks_back_ || instant.before;
      if (instant.time) {
        timed_.emplace_back(instant.time->at(*errand_.values), i);
      } else {
        others_.push_back(i);
      }
    }
    std::ranges::sort(timed_, std::greater());
  }

  void take(Snapshot& snapshot) {
    source_->outputs(snapshot.values);
    instants_->output_rates(snapshot.rates);
    if (!columns_.empty()) source_->output_tangents(snapshot.tangents);
  }

  std::span<double> note(std::size_t i, const Snapshot& snapshot) {
    const std::size_t output = gaps_[errand_.readings[i].constraint];
    errand_.found->gaps[i] = snapshot.values[output];
    const std::span<double> slopes = errand_.found->slopes.column(i);
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      slopes[columns_[j]] = snapshot.tangents[output * columns_.size() + j];
    }
    return slopes;
  }

  void note_timing(double time) {
    constexpr std::size_t most_timings = 200;
    if (errand_.found->events.size() == most_timings) return;
    Timing& timing =
        errand_.found->events.emplace_back(Timing{time, Vector(errand_.values->size())});
    if (!columns_.empty()) instants_->event_shifts(shifts_);
    for (std::size_t j = 0; j < columns_.size(); ++j) timing.slopes[columns_[j]] = shifts_[j];
  }

  void arrive(const StepReport& step, std::optional<std::size_t> event) {
    const bool last = step.finished || step.time >= stop_;
    bool taken = false;
    const auto read = [&](std::size_t i) {
      const Reading& reading = errand_.readings[i];
      const bool early = reading.instant.before && step.jumped;
      if (!early && !std::exchange(taken, true)) take(now_);
      const Snapshot& snapshot = early ? before_ : now_;
      return std::pair(note(i, snapshot), snapshot.rates[gaps_[reading.constraint]]);
    };
    while (!last && !timed_.empty() && timed_.back().first <= step.time + rounding(step.time)) {
      const std::size_t i = timed_.back().second;
      timed_.pop_back();
      const auto [slopes, rate] = read(i);
      for (const auto& [j, weight] : errand_.readings[i].instant.time->terms) {
        slopes[j] += rate * weight;
      }
    }
    if (event && !last) {
      std::erase_if(others_, [&](std::size_t i) {
        if (errand_.readings[i].instant.event != event) return false;
        const auto [slopes, rate] = read(i);
        if (!columns_.empty()) instants_->event_shifts(shifts_);
        for (std::size_t j = 0; j < columns_.size(); ++j) {
          if (shifts_[j] != 0) slopes[columns_[j]] += rate * shifts_[j];
        }
        return true;
      });
    }
    if (last) conclude();
  }

  // After an ending, the tangents already follow its time.
  void conclude() {
    if (errand_.found == nullptr) {
      for (Course& course : scan_.finish()) errand_.courses.push_back(std::move(course));
      return;
    }
    inner_->outputs(now_.values);
    if (!columns_.empty()) inner_->output_tangents(now_.tangents);
    for (const auto& [time, i] : timed_) note(i, now_);
    for (const std::size_t i : others_) note(i, now_);
  }

  const std::unique_ptr<march::Stepper> inner_;
  march::Stepper* source_;  ///< The innermost, whose outputs are never out of date.
  march::Instants* instants_ = nullptr;
  const double start_;
  const double stop_;
  const std::optional<Moment> free_stop_;
  const bool is_steered_;
  const std::size_t experiment_;
  const std::vector<std::size_t> columns_;  ///< Per tangent: its place among the free parameters.
  Errand& errand_;
  Scan scan_;
  std::vector<std::size_t> gaps_;  ///< Per constraint: its output.

  std::vector<std::pair<double, std::size_t>> timed_;  ///< Readings still ahead, the next last.
  std::vector<std::size_t> others_;
  bool looks_back_ = false;
  double resolution_ = 0;
  Snapshot now_, before_;
  Vector shifts_;
};

march::Problem with_model(march::Problem problem, std::shared_ptr<const march::Model> model) {
  problem.model = std::move(model);
  return problem;
}

}  // namespace

/// Serves one Evaluator, which asks for the experiments' steppers in order.
class Probe::Model final : public march::Model, public march::TangentCost {
 public:
  Model(const march::Problem& problem, const Constraints& constraints)
      : inner_(problem.model), constraints_(constraints) {
    std::vector<march::Cell> cells;
    for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
      columns_.push_back(march::make_plan(problem, e, cells).columns);
    }
  }

  const march::Signature& signature() const override { return inner_->signature(); }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    const std::size_t e = made_++;
    return std::make_unique<ProbingStepper>(*inner_, setup, constraints_, e, columns_[e], errand);
  }
  double accuracy() const override { return inner_->accuracy(); }
  std::size_t cheap_tangents() const override { return march::cheap_tangents(*inner_); }
  std::string lack_of_adjoint() const override { return march::lack_of_adjoint(*inner_); }
  const std::string& text(std::size_t constraint) const {
    return constraints_.list[constraint].text;
  }

  mutable Errand errand;

 private:
  std::shared_ptr<const march::Model> inner_;
  const Constraints& constraints_;
  std::vector<std::vector<std::size_t>> columns_;
  mutable std::size_t made_ = 0;
};

Probe::Probe(const march::Problem& problem, const Constraints& constraints, const Control& control)
    : model_(std::make_shared<Model>(problem, constraints)),
      objective_(with_model(problem, model_), control) {}

Probe::~Probe() = default;

std::optional<Readings> Probe::read(const Vector& values, std::span<const Reading> readings) {
  Readings found{.gaps = Vector(readings.size()), .slopes = Matrix(values.size(), readings.size())};
  model_->errand = {&values, readings, &found};
  std::optional<Point> point = objective_.at(values, march::Derivative::tangent);
  if (!point) {
    failure_ = objective_.failure();
    return std::nullopt;
  }
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const auto finite = [](double x) { return std::isfinite(x); };
    if (finite(found.gaps[i]) && std::ranges::all_of(found.slopes.column(i), finite)) continue;
    failure_ = fmt::format("the constraint '{}' or its derivative is not finite",
                           model_->text(readings[i].constraint));
    return std::nullopt;
  }
  found.point = std::move(*point);
  return found;
}

std::optional<std::vector<Course>> Probe::survey(const Vector& values) {
  model_->errand = {&values};
  if (objective_.at(values, march::Derivative::none)) return std::move(model_->errand.courses);
  failure_ = objective_.failure();
  return std::nullopt;
}

std::size_t output_index(const march::Signature& signature, const std::string& name) {
  const auto found = std::ranges::find(signature.outputs, name, &march::Variable::name);
  return static_cast<std::size_t>(found - signature.outputs.begin());
}

}  // namespace saltus::fit
