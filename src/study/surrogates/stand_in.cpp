#include "study/surrogates/stand_in.hpp"

#include <fmt/format.h>

#include <map>

#include "base/words.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "saltus/march/detail/step_clock.hpp"
#include "surrogate/predictor.hpp"

namespace saltus::study {
namespace {

using march::Record;
using surrogate::Action;
using Numbers = std::span<const double>;
using Sums = std::span<double>;

struct Layout : StandIn {
  std::optional<surrogate::Predictor> predictor;
  std::vector<std::size_t> of_parameters, of_inputs;  // The surrogate's input for each.
  // The surrogate's outputs. One entry if timeless.
  std::map<double, std::vector<std::size_t>> by_time;
  bool is_timed = false;
};

// The surrogate, and the real module where the guard asks for it, at one point.
class Blend {
 public:
  explicit Blend(const Layout& layout)
      : layout_(layout),
        n_(layout.surrogate->inputs.size()),
        m_(layout.surrogate->outputs.size()) {}

  void move_to(Numbers inputs, bool with_slopes) {
    if (std::ranges::equal(inputs, known_) && (!with_slopes || !slopes.empty())) return;
    known_.clear();
    results.assign(2 * m_ + 1, 0);
    slopes.assign(with_slopes ? results.size() * n_ : 0, 0);
    if (layout_.predictor) layout_.predictor->evaluate(inputs, 1, results, scratch_);
    if (layout_.predictor && with_slopes)
      layout_.predictor->differentiate(inputs, 1, slopes, scratch_, true);
    if (trust() < 1 && layout_.action == Action::fallback) fall_back(inputs);
    known_.assign(inputs.begin(), inputs.end());
  }
  double trust() const { return results[m_]; }

  std::vector<double> results, slopes;  // As Predictor has them.

 private:
  void fall_back(Numbers inputs) {
    if (!real_) real_.emplace(*layout_.real);
    std::vector<double> values(m_), own(slopes.empty() ? 0 : m_ * n_);
    real_->evaluate(inputs, values, own);
    const double w = trust();
    for (std::size_t j = 0; j < m_; ++j) {
      for (std::size_t i = 0; i < n_ && !own.empty(); ++i) {
        double& slope = slopes[j * n_ + i];
        slope = w == 0 ? own[j * n_ + i]
                       : std::lerp(own[j * n_ + i], slope, w) +
                             (results[j] - values[j]) * slopes[m_ * n_ + i];
        double& of_deviation = slopes[(m_ + 1 + j) * n_ + i];
        of_deviation = w == 0 ? 0 : w * of_deviation + results[m_ + 1 + j] * slopes[m_ * n_ + i];
      }
      results[j] = w == 0 ? values[j] : std::lerp(values[j], results[j], w);
      results[m_ + 1 + j] = w == 0 ? 0 : w * results[m_ + 1 + j];
    }
  }

  const Layout& layout_;
  const std::size_t n_, m_;
  std::optional<Mapper> real_;
  std::vector<double> known_;
  Array scratch_;
};

class Stepper final : public march::Stepper, public march::detail::Retunable {
 public:
  Stepper(const Layout& layout, const march::Setup& setup)
      : Retunable(setup),
        layout_(layout),
        free_(setup.free),
        clock_({.step = setup.stop > setup.start ? 2 * (setup.stop - setup.start)
                                                 : 1 + std::abs(setup.start)},
               setup),
        slack_(1e-9 * (setup.stop - setup.start)),
        blend_(layout),
        x_(layout.surrogate->inputs.size()) {
    for (const std::size_t place : free_) {
      if (place >= layout.of_parameters.size()) continue;
      const surrogate::Input& input = layout.surrogate->inputs[layout.of_parameters[place]];
      if (input.is_constant()) throw InputError(surrogate::lacks_slope(input));
    }
  }

  march::StepReport start(Numbers parameters, march::Sweep /*sweep*/,
                          march::Journal& journal) override {
    for (std::size_t k = 0; k < parameters.size(); ++k)
      x_[layout_.of_parameters[k]] = parameters[k];
    clock_.reset();
    gradient_.assign(free_.size(), 0);
    has_warned_ = false;
    return arrive(journal);
  }

  march::StepReport step(double limit, march::Journal& journal, Record* record) override {
    if (record != nullptr) record->push(clock_.time());
    const auto next = layout_.by_time.upper_bound(clock_.time() + slack_);
    if (layout_.is_timed && next != layout_.by_time.end() && next->first < limit - slack_)
      limit = next->first;
    clock_.move_to(clock_.has_reached(limit) ? limit : clock_.step_end(limit));
    return arrive(journal);
  }

  void outputs(Sums values) override {
    const std::vector<std::size_t>& columns = update(false);
    const std::size_t count = columns.size(), m = layout_.surrogate->outputs.size();
    for (std::size_t k = 0; k < count; ++k) {
      values[k] = blend_.results[columns[k]];
      values[count + 1 + k] = blend_.results[m + 1 + columns[k]];
    }
    values[count] = blend_.trust() < 1 ? 0 : 1;
    std::ranges::copy(x_, values.subspan(2 * count + 1).begin());
  }

  void output_tangents(Sums tangents) override {
    std::ranges::fill(tangents, 0.0);
    for_slopes([&](std::size_t output, std::size_t entry, double slope) {
      for (std::size_t j = 0; j < tuning.count(); ++j)
        tangents[output * tuning.count() + j] += slope * tuning.change(j, entry);
    });
  }

  void save(Record& snapshot) override { snapshot.push(clock_.time()); }
  void restore(Record& snapshot) override { clock_.move_to(snapshot.pop()); }

  void reverse_outputs(Numbers weights) override {
    for_slopes([&](std::size_t output, std::size_t entry, double slope) {
      gradient_[entry] += weights[output] * slope;
    });
  }
  bool reverse_step(Record& record) override {
    restore(record);
    return true;
  }
  void reverse_start(Sums gradient) override { std::ranges::copy(gradient_, gradient.begin()); }

  void retune(march::Journal& /*journal*/, Record* /*record*/) override {}
  void reverse_retune(Record& /*record*/, Sums by_ports) override {
    tuning.collect(gradient_, by_ports);
  }
  void save_adjoint(Record& snapshot) override {
    snapshot.push(gradient_);
    save(snapshot);
  }
  void restore_adjoint(Record& snapshot) override {
    restore(snapshot);
    snapshot.pop(gradient_);
  }

  void confirm(march::Journal& journal) override {
    update(false);
    if (blend_.trust() >= 1 || !layout_.predictor || has_warned_) return;
    constexpr std::array responses{
        "the real module answers there", "its inputs are clamped to the trained ranges",
        "train it there, or choose another 'guard'", "its answer is used all the same"};
    const std::string text = fmt::format(
        "{}the surrogate's guard fires, since {}; {}",
        layout_.of_inputs.empty() ? "" : fmt::format("at time {:.10g}, ", clock_.time()),
        layout_.predictor->objection(x_), responses[static_cast<std::size_t>(layout_.action)]);
    if (layout_.action == Action::stop) throw NumericalError(text);
    journal.warnings.push_back(text);
    has_warned_ = true;
  }

  std::string method() const override { return "surrogate"; }

 private:
  march::StepReport arrive(march::Journal& journal) {
    if (tuning.ports.empty()) confirm(journal);
    return {.time = clock_.time()};
  }

  std::size_t input_of(std::size_t entry) const {
    const std::size_t count = layout_.of_parameters.size();
    return free_[entry] < count ? layout_.of_parameters[free_[entry]]
                                : layout_.of_inputs[(free_[entry] - count) / 2];
  }

  // Returns the surrogate's outputs for now.
  const std::vector<std::size_t>& update(bool with_slopes) {
    for (std::size_t k = 0; k < layout_.of_inputs.size(); ++k)
      x_[layout_.of_inputs[k]] = clock_.inputs()[k];
    for (std::size_t k = 0; k < tuning.ports.size(); k += 2)
      x_[input_of(tuning.first_port() + k)] =
          tuning.ports[k] + tuning.ports[k + 1] * (clock_.time() - tuning.since);
    blend_.move_to(x_, with_slopes);
    if (!layout_.is_timed) return layout_.by_time.begin()->second;
    const auto found = layout_.by_time.lower_bound(clock_.time() - slack_);
    if (found != layout_.by_time.end() && found->first <= clock_.time() + slack_)
      return found->second;
    throw InputError(fmt::format(
        "the surrogate has no outputs at time {:.10g}; train it again, with that among train.times",
        clock_.time()));
  }

  template <class Visit>
  void for_slopes(const Visit& visit) {
    const std::vector<std::size_t>& columns = update(true);
    for (std::size_t e = 0; e < free_.size(); ++e) {
      const bool is_slope = e >= tuning.first_port() && (e - tuning.first_port()) % 2 == 1;
      const double share = is_slope ? clock_.time() - tuning.since : 1;
      const auto slope = [&](std::size_t result) {
        return share * blend_.slopes[result * x_.size() + input_of(e)];
      };
      for (std::size_t k = 0; k < columns.size(); ++k) {
        visit(k, e, slope(columns[k]));
        visit(columns.size() + 1 + k, e, slope(layout_.surrogate->outputs.size() + 1 + columns[k]));
      }
    }
  }

  const Layout& layout_;
  const std::vector<std::size_t> free_;
  march::detail::StepClock clock_;
  const double slack_;
  Blend blend_;
  std::vector<double> x_, gradient_;
  bool has_warned_ = false;
};

class Model final : public march::Model, public march::detail::Couplable {
 public:
  explicit Model(StandIn stand_in) : layout_{std::move(stand_in)} {
    const surrogate::Surrogate& own = *layout_.surrogate;
    if (!own.members.empty())
      layout_.predictor.emplace(layout_.surrogate, layout_.action == Action::clamp);
    const auto place_of = [&](const auto& item) {
      const auto found = std::ranges::find(own.inputs, item.name, &surrogate::Input::name);
      if (found != own.inputs.end()) return static_cast<std::size_t>(found - own.inputs.begin());
      throw InputError(fmt::format(
          "the surrogate does not take the input {}; use one that was trained on this model",
          quote(item.name)));
    };
    march::Signature& signature = layout_.signature;
    std::ranges::transform(signature.parameters, std::back_inserter(layout_.of_parameters),
                           place_of);
    std::ranges::transform(signature.inputs, std::back_inserter(layout_.of_inputs), place_of);
    list_outputs();
    signature.timeless = !layout_.is_timed && signature.inputs.empty();
  }

  const march::Signature& signature() const override { return layout_.signature; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return std::make_unique<Stepper>(layout_, setup);
  }
  double accuracy() const override {
    return layout_.real ? std::max(1e-13, layout_.real->model->accuracy()) : 1e-13;
  }

  Habits habits() const override { return {}; }
  std::string refusal(std::size_t port) const override {
    return port < layout_.of_parameters.size()
               ? "a surrogate is driven by its inputs alone; connect one of those"
               : "";
  }
  bool feeds_through(std::span<const std::size_t> /*ports*/,
                     std::span<const std::size_t> /*outputs*/) const override {
    return true;
  }

 private:
  void list_outputs() {
    const std::vector<surrogate::Output>& own = layout_.surrogate->outputs;
    for (std::size_t j = 0; j < own.size(); ++j)
      layout_.by_time[own[j].time.value_or(0)].push_back(j);
    layout_.is_timed = own[0].time.has_value();
    const std::vector<std::size_t>& first = layout_.by_time.begin()->second;
    for (const auto& [time, columns] : layout_.by_time) {
      if (!std::ranges::equal(columns, first, [&](std::size_t a, std::size_t b) {
            return own[a].name == own[b].name;
          }))
        throw InputError(
            "the surrogate has other outputs at some times than at others; train it again");
    }
    std::vector<march::Variable>& outputs = layout_.signature.outputs;
    const auto is_term = [&](std::size_t j) { return own[j].name.starts_with("objective."); };
    for (const std::size_t j : first) outputs.push_back({own[j].name, own[j].unit, "", is_term(j)});
    outputs.push_back({"guard.ok", "", "0 where the surrogate's guard fires"});
    for (const std::size_t j : first)
      outputs.push_back({own[j].name + ".std", own[j].unit, "The surrogate's standard deviation",
                         is_term(j) || !own[j].error});
    for (std::size_t i = 0; i < layout_.surrogate->inputs.size(); ++i)
      outputs.push_back({.name = seen_name(i), .hidden = true});
  }

  Layout layout_;
};

}  // namespace

std::string seen_name(std::size_t input) { return fmt::format("guard.input[{}]", input + 1); }

std::shared_ptr<const march::Model> make_model(StandIn stand_in) {
  return std::make_shared<const Model>(std::move(stand_in));
}

}  // namespace saltus::study
