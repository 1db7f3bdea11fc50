// A derived output is its formula's value f, a running integral of f, or f less its first value.
// All three are linear in the values of f, so the same sums carry the tangents. A model need not
// have outputs while it is reversed, so each step records the slopes of f.
#include "study/derived_outputs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "march/instants.hpp"
#include "march/tangent_cost.hpp"
#include "ode/rewrites/rewritable.hpp"
#include "study/formulas.hpp"

namespace saltus::study {
namespace {

using march::Record;
using march::StepReport;
using march::Sweep;
using Kind = DerivedOutput::Kind;
using Source = Formulas::Operand::Source;

// Zero times an infinite slope is zero, as for the root of a displacement that starts at 0.
double times(double factor, double slope) { return factor == 0 ? 0 : factor * slope; }

// The formulas' values, or their tangents: `width` numbers for each.
struct Sums {
  std::size_t width = 1;
  std::vector<double> now;
  std::vector<double> sampled;  ///< At the last node of the trapezoidal rule.
  std::vector<double> total;    ///< An integral up to that node, or a change's first value.

  Sums(std::size_t count, std::size_t each)
      : width(each), now(count * each), sampled(now), total(now) {}

  void begin(const std::vector<DerivedOutput>& outputs) {
    sampled = now;
    for (std::size_t i = 0; i < now.size(); ++i) {
      total[i] = outputs[i / width].kind == Kind::change ? now[i] : 0;
    }
  }

  void sample(const std::vector<DerivedOutput>& outputs, double length) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (outputs[i / width].kind == Kind::integral) total[i] += length * (sampled[i] + now[i]) / 2;
    }
    sampled = now;
  }

  /// `lead` is the time from the last node to that of `values`.
  void finish(const std::vector<DerivedOutput>& outputs, double lead,
              std::span<double> values) const {
    for (std::size_t i = 0; i < now.size(); ++i) {
      values[i] = outputs[i / width].kind == Kind::integral
                      ? total[i] + times(lead, (sampled[i] + values[i]) / 2)
                      : values[i] - total[i];
    }
  }

  void write(const std::vector<DerivedOutput>& outputs, double lead,
             std::span<double> values) const {
    std::ranges::copy(now, values.begin());
    finish(outputs, lead, values);
  }
};

class Stepper final : public march::Stepper, public march::Extension {
 public:
  Stepper(const march::Model& model, const std::vector<DerivedOutput>& derived, double spacing,
          const march::Setup& setup)
      : inner_(model.stepper(setup)),
        derived_(derived),
        has_integral_(std::ranges::count(derived, Kind::integral, &DerivedOutput::kind) > 0),
        spacing_(has_integral_ ? spacing : 0),
        start_(setup.start),
        free_(setup.free.size()),
        formulas_(model.signature(), derived),
        operands_(formulas_.operands()),
        outputs_(model.signature().outputs.size()),
        slopes_(derived.size() * operands_.size()),
        values_(derived.size(), 1),
        tangents_(0, 1) {
    for (const auto& [source, index] : operands_) {
      const auto found = std::ranges::find(setup.free, index);
      columns_.push_back(source == Source::parameter ? found - setup.free.begin() : free_);
    }
  }

  StepReport start(std::span<const double> parameters, Sweep sweep,
                   march::Journal& journal) override {
    const StepReport report = inner_->start(parameters, sweep, journal);
    parameters_.assign(parameters.begin(), parameters.end());
    sweep_ = sweep;
    const std::size_t count = derived_.size();
    tangents_ = sweep == Sweep::tangent ? Sums(count, free_) : Sums(0, 1);
    sampled_time_ = start_;
    arrive(start_);
    values_.begin(derived_);
    tangents_.begin(derived_);
    first_slopes_ = slopes_;
    for (auto* weights : {&by_value_, &by_total_, &by_sampled_}) weights->assign(count, 0);
    gradient_.assign(free_, 0);
    return report;
  }

  StepReport step(double limit, march::Journal& journal, Record* record) override {
    const double node = std::min(limit, next_node(limit));
    const StepReport report = inner_->step(node, journal, record);
    arrive(report.time);
    const bool samples = spacing_ == 0 || time_ == node || report.finished;
    const double length = samples ? time_ - std::exchange(sampled_time_, time_) : -1;
    if (samples) {
      values_.sample(derived_, length);
      tangents_.sample(derived_, length);
    }
    if (record != nullptr) {
      record->push(slopes_);
      record->push(length);
    }
    if (report.jumped && has_integral_) {
      journal.warnings.emplace_back("an integral is taken across a jump, so it is less accurate");
      journal.doubts.emplace_back("an integral's derivative leaves out the movement of its jumps");
    }
    return report;
  }

  void outputs(std::span<double> values) override {
    std::ranges::copy(outputs_, values.begin());
    values_.write(derived_, time_ - sampled_time_, values.subspan(outputs_.size()));
  }

  void arrays(std::span<double> values) override { inner_->arrays(values); }

  bool interpolate(double time, std::span<double> values) override {
    if (!inner_->interpolate(time, values.first(outputs_.size()))) return false;
    formulas_.set(values, parameters_, time);
    formulas_.values(values.subspan(outputs_.size()));
    values_.finish(derived_, time - sampled_time_, values.subspan(outputs_.size()));
    return true;
  }

  bool on_moving_edge(std::size_t output) override {
    if (output < outputs_.size()) return inner_->on_moving_edge(output);
    const std::size_t k = output - outputs_.size();
    for (std::size_t i = 0; i < operands_.size() && derived_[k].kind != Kind::integral; ++i) {
      if (operands_[i].source == Source::output && slopes_[k * operands_.size() + i] != 0 &&
          inner_->on_moving_edge(operands_[i].index)) {
        return true;
      }
    }
    return false;
  }

  void output_tangents(std::span<double> tangents) override {
    std::ranges::copy(output_tangents_, tangents.begin());
    tangents_.write(derived_, time_ - sampled_time_, tangents.subspan(output_tangents_.size()));
  }

  void save(Record& snapshot) override {
    inner_->save(snapshot);
    snapshot.push(values_.sampled);
    snapshot.push(values_.total);
    snapshot.push(sampled_time_);
  }

  void restore(Record& snapshot) override {
    sampled_time_ = snapshot.pop();
    snapshot.pop(values_.total);
    snapshot.pop(values_.sampled);
    inner_->restore(snapshot);
  }

  // Weights come at measured times and at the end, which are nodes. They wait for the slopes.
  void reverse_outputs(std::span<const double> weights) override {
    inner_->reverse_outputs(weights.first(outputs_.size()));
    for (std::size_t k = 0; k < derived_.size(); ++k) {
      const double weight = weights[outputs_.size() + k];
      if (derived_[k].kind != Kind::integral) by_value_[k] += weight;
      by_total_[k] += weight;
    }
  }

  bool reverse_step(Record& record) override {
    const double length = record.pop();
    for (std::size_t k = 0; k < derived_.size() && length >= 0; ++k) {
      if (derived_[k].kind != Kind::integral) continue;
      const double half = by_total_[k] * length / 2;
      by_value_[k] += half + std::exchange(by_sampled_[k], half);
    }
    reverse_formulas(record.pop_view(slopes_.size()));
    return inner_->reverse_step(record);
  }

  void reverse_start(std::span<double> gradient) override {
    for (std::size_t k = 0; k < derived_.size(); ++k) {
      by_value_[k] += derived_[k].kind == Kind::change ? -by_total_[k] : by_sampled_[k];
    }
    reverse_formulas(first_slopes_);
    inner_->reverse_start(gradient);
    for (std::size_t j = 0; j < free_; ++j) gradient[j] += gradient_[j];
  }

  std::string method() const override { return inner_->method(); }
  march::Stepper& extended() override { return *inner_; }

 private:
  // A node within rounding of `limit` gives way to it.
  double next_node(double limit) const {
    constexpr double slack = 1e-6;
    if (spacing_ == 0) return limit;
    const double count = std::floor((sampled_time_ - start_) / spacing_ + slack) + 1;
    const double node = start_ + count * spacing_;
    return node < limit - slack * spacing_ ? node : limit;
  }

  void arrive(double time) {
    time_ = time;
    inner_->outputs(outputs_);
    formulas_.set(outputs_, parameters_, time_);
    formulas_.values(values_.now);
    if (sweep_ != Sweep::value) formulas_.slopes(slopes_);
    if (sweep_ == Sweep::tangent) find_tangents();
  }

  void find_tangents() {
    output_tangents_.resize(outputs_.size() * free_);
    inner_->output_tangents(output_tangents_);
    std::ranges::fill(tangents_.now, 0.0);
    for (std::size_t entry = 0; entry < slopes_.size(); ++entry) {
      const double slope = slopes_[entry];
      const std::size_t i = entry % operands_.size();
      double* row = tangents_.now.data() + entry / operands_.size() * free_;
      if (columns_[i] < free_) row[columns_[i]] += slope;
      if (operands_[i].source != Source::output || slope == 0) continue;
      for (std::size_t j = 0; j < free_; ++j) {
        row[j] += times(output_tangents_[operands_[i].index * free_ + j], slope);
      }
    }
  }

  // Passes `by_value_` on, and clears it.
  void reverse_formulas(std::span<const double> slopes) {
    if (std::ranges::all_of(by_value_, [](double weight) { return weight == 0; })) return;
    by_outputs_.assign(outputs_.size(), 0);
    for (std::size_t entry = 0; entry < slopes.size(); ++entry) {
      const std::size_t i = entry % operands_.size();
      const double share = times(by_value_[entry / operands_.size()], slopes[entry]);
      if (columns_[i] < free_) gradient_[columns_[i]] += share;
      if (operands_[i].source == Source::output) by_outputs_[operands_[i].index] += share;
    }
    std::ranges::fill(by_value_, 0.0);
    inner_->reverse_outputs(by_outputs_);
  }

  const std::unique_ptr<march::Stepper> inner_;
  const std::vector<DerivedOutput>& derived_;
  const bool has_integral_;
  const double spacing_;
  const double start_;
  const std::size_t free_;
  Formulas formulas_;
  const std::vector<Formulas::Operand>& operands_;
  std::vector<std::size_t> columns_;  ///< Per operand: its place among the free, else `free_`.

  Sweep sweep_ = Sweep::value;
  double time_ = 0;
  double sampled_time_ = 0;
  std::vector<double> parameters_;
  std::vector<double> outputs_, output_tangents_;  ///< The model's own.
  std::vector<double> slopes_, first_slopes_;
  Sums values_, tangents_;
  std::vector<double> by_value_, by_total_, by_sampled_, by_outputs_, gradient_;
};

class Model final : public march::Model, public march::TangentCost, public ode::Rewritable {
 public:
  Model(std::shared_ptr<const march::Model> inner, std::vector<DerivedOutput> derived,
        double spacing)
      : inner_(std::move(inner)),
        derived_(std::move(derived)),
        spacing_(spacing),
        signature_(inner_->signature()) {
    const Formulas checked(signature_, derived_);
    for (const DerivedOutput& output : derived_) signature_.outputs.push_back(output.variable);
  }

  const march::Signature& signature() const override { return signature_; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return std::make_unique<Stepper>(*inner_, derived_, spacing_, setup);
  }
  double accuracy() const override { return inner_->accuracy(); }
  double compile_seconds() const override { return inner_->compile_seconds(); }
  std::size_t cheap_tangents() const override { return march::cheap_tangents(*inner_); }
  std::string lack_of_adjoint() const override { return march::lack_of_adjoint(*inner_); }
  std::shared_ptr<const march::Model> rewritten(const ode::Rewrite& change) const override {
    const auto inner = ode::rewrite(*inner_, change);
    return inner ? with_derived_outputs(inner, derived_, spacing_) : nullptr;
  }

 private:
  std::shared_ptr<const march::Model> inner_;
  std::vector<DerivedOutput> derived_;
  double spacing_;
  march::Signature signature_;
};

}  // namespace

std::shared_ptr<const march::Model> with_derived_outputs(std::shared_ptr<const march::Model> model,
                                                         std::vector<DerivedOutput> outputs,
                                                         double spacing) {
  if (outputs.empty()) return model;
  return std::make_shared<const Model>(std::move(model), std::move(outputs), spacing);
}

}  // namespace saltus::study
