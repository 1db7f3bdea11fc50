// The unit gives the derivatives of its rates and outputs by its states and inputs. FMI offers none
// by a fixed parameter, so for each free one two more instances are evaluated at the same point.
#include "fmi/smooth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "fmi/integrator.hpp"
#include "fmi/simulation.hpp"

namespace saltus::fmi {
namespace {

using march::StepMap;
using Vector = std::vector<double>;

constexpr double nudge = 1e-5;

struct Point {
  double time = 0, length = 0;
  Numbers inputs, slopes, parameters, states;
};

// Variables by their references, and where their elements stand in a list.
struct Selection {
  std::vector<std::uint32_t> references;
  std::vector<std::size_t> places;

  void add(const Variable& variable, std::size_t first) {
    references.push_back(variable.reference);
    for (std::size_t k = 0; k < variable.size; ++k) places.push_back(first + k);
  }
};

class SmoothMaps final : public march::Maps {
 public:
  SmoothMaps(const Layout& layout, march::Setup setup)
      : layout_(layout),
        setup_(std::move(setup)),
        n_(layout.description().state_count),
        m_(layout.inputs.size()),
        free_(setup_.free.size()),
        moved_(m_),
        seed_(n_ + m_) {
    for (const std::size_t i : layout.description().states)
      knowns_.add(layout.variable(i), knowns_.places.size());
    for (const std::size_t i : layout.description().rates)
      rates_.add(layout.variable(i), rates_.places.size());
    for (std::size_t k = 0; k < m_; k += layout.variable(layout.inputs[k]).size)
      knowns_.add(layout.variable(layout.inputs[k]), n_ + k);
    for (std::size_t k = 0; k < layout.outputs.size();
         k += layout.variable(layout.outputs[k]).size) {
      const Variable& output = layout.variable(layout.outputs[k]);
      // Some units say that a state does not change with itself.
      if (output.causality == Causality::output && output.is_continuous &&
          std::ranges::count(layout.description().states, layout.outputs[k]) == 0)
        outputs_.add(output, k);
    }
  }

  void value(StepMap map, In numbers, Out result) override {
    at_ = split(numbers);
    if (map == StepMap::start) return begin(result);
    if (map == StepMap::outputs)
      return evaluate(*base_, map, at_.time, at_.states, at_.inputs, result);
    integrate({}, {}, result);
  }

  void tangent(StepMap map, In numbers, In changes, Out result) override {
    at_ = split(numbers);
    changes_ = changes;
    const std::size_t rows = changes.size() / (free_ + n_);
    if (map == StepMap::start) return start_tangents(rows, result);
    Vector tangents(rows * n_), sizes(rows);
    for (std::size_t j = 0; j < rows; ++j) {
      std::ranges::copy(row(j).last(n_), tangents.data() + j * n_);
      sizes[j] = size_of(row(j));
    }
    if (map == StepMap::outputs) return linearise(map, at_.time, at_.states, tangents, result);
    if (n_ == 0) return;
    Vector states(n_);
    integrate(tangents, sizes, states);
    integrator_->get_tangents(result);
  }

  // By the whole Jacobian, which a coupling asks for many times at the same point.
  void adjoint(StepMap map, In numbers, In weights, Out result) override {
    auto& [point, columns] = jacobians_[static_cast<std::size_t>(map)];
    if (!std::ranges::equal(point, numbers)) {
      Vector identity(result.size() * result.size());
      for (std::size_t j = 0; j < result.size(); ++j) identity[j * (result.size() + 1)] = 1;
      columns.resize(result.size() * weights.size());
      tangent(map, numbers, identity, columns);
      point.assign(numbers.begin(), numbers.end());
    }
    for (std::size_t j = 0; j < result.size(); ++j) {
      result[j] = std::inner_product(weights.begin(), weights.end(),
                                     columns.data() + j * weights.size(), 0.0);
    }
  }

  void review(In /*state*/, march::StepReport& /*report*/, march::Journal& journal) override {
    base_->pass_warnings(journal.warnings);
  }

  // Against differences along one direction, at the start.
  bool has_right_derivatives(Numbers numbers) {
    Vector states(n_);
    value(StepMap::start, numbers, states);
    for (std::size_t k = 0; k < seed_.size(); ++k) {
      seed_[k] = std::sin(1 + static_cast<double>(k)) *
                 (k < n_ ? nominals_[k] + std::abs(states[k]) : 1 + std::abs(at_.inputs[k - n_]));
    }
    for (const StepMap map : {StepMap::step, StepMap::outputs}) {
      Vector differenced(width(map)), values(differenced);
      difference(map, at_.time, states, at_.inputs, differenced);
      Vector own = differenced;
      evaluate(*base_, map, at_.time, states, at_.inputs, values);
      ask_unit(map, own);
      for (std::size_t i = 0; i < own.size(); ++i) {
        const double size =
            std::abs(own[i]) + std::abs(differenced[i]) + 1e-3 * std::abs(values[i]);
        if (!(std::abs(own[i] - differenced[i]) <= 1e-3 * size + 1e-9)) return false;
      }
    }
    return true;
  }

 private:
  struct Jacobian {
    Vector point, columns;
  };

  Point split(Numbers all) const {
    return {all[0],
            all[1],
            all.subspan(2, m_),
            all.subspan(2 + m_, m_),
            all.subspan(2 + 2 * m_, layout_.parameters.size()),
            all.last(n_)};
  }
  Numbers row(std::size_t j) const { return changes_.subspan(j * (free_ + n_), free_ + n_); }
  // The rates stand in for the step.
  std::size_t width(StepMap map) const {
    return map == StepMap::outputs ? layout_.outputs.size() : n_;
  }
  bool is_parameter(std::size_t entry) const {
    return setup_.free[entry] < layout_.parameters.size();
  }
  std::size_t input_of(std::size_t entry) const {
    return (setup_.free[entry] - layout_.parameters.size()) / 2;
  }
  bool is_slope(std::size_t entry) const {
    return !is_parameter(entry) && (setup_.free[entry] - layout_.parameters.size()) % 2 == 1;
  }
  double scale_of(std::size_t entry) const {
    return is_parameter(entry) ? scales_[entry] : 1 + std::abs(at_.inputs[input_of(entry)]);
  }

  // How far along a direction its largest entry changes by its own size.
  double size_of(Numbers change) const {
    double most = 0;
    for (std::size_t k = 0; k < change.size(); ++k) {
      most = std::max(
          most,
          std::abs(change[k]) /
              (k < free_ ? scale_of(k) : nominals_[k - free_] + std::abs(at_.states[k - free_])));
    }
    return most > 0 ? 1 / most : 1;
  }

  [[noreturn]] void fail_event(double time) const {
    throw NumericalError(
        fmt::format("at time {:.10g}, {} has an event, which its own derivatives do not cover; set "
                    "derivatives = \"differences\"",
                    time, layout_.package->label()));
  }

  // With one free entry moved.
  std::unique_ptr<Instance> open(std::size_t entry = 0, double shift = 0) const {
    Vector parameters(at_.parameters.begin(), at_.parameters.end()),
        inputs(at_.inputs.begin(), at_.inputs.end());
    if (shift != 0)
      (is_parameter(entry) ? parameters[setup_.free[entry]] : inputs[input_of(entry)]) += shift;
    std::unique_ptr<Instance> instance = layout_.begin(setup_, parameters, inputs);
    if (const News news = settle_event(*instance); news.ends || news.time < HUGE_VAL)
      fail_event(news.ends ? at_.time : news.time);
    return instance;
  }

  // A parameter at 0 has no size to go by, so its scale shrinks until differences stay the same.
  void find_scale(std::size_t entry, Numbers states) {
    const auto slopes = [&](double shift) {
      Vector all;
      const auto up = open(entry, shift), down = open(entry, -shift);
      for (const StepMap map : {StepMap::step, StepMap::outputs}) {
        Vector above(width(map)), below(above);
        evaluate(*up, map, at_.time, states, at_.inputs, above);
        evaluate(*down, map, at_.time, states, at_.inputs, below);
        for (std::size_t i = 0; i < above.size(); ++i)
          all.insert(all.end(),
                     {(above[i] - below[i]) / shift, 1e-13 * std::abs(above[i]) / shift});
      }
      return all;
    };
    for (int tries = 0; tries < 8; ++tries, scales_[entry] /= 10) {
      const Vector wide = slopes(nudge * scales_[entry]),
                   narrow = slopes(0.3 * nudge * scales_[entry]);
      bool agree = true;
      for (std::size_t i = 0; i < wide.size(); i += 2)
        agree =
            agree && std::abs(wide[i] - narrow[i]) <= 1e-7 * std::abs(narrow[i]) + narrow[i + 1];
      if (agree) return;
    }
    scales_[entry] = setup_.scale[entry];
  }

  void begin(Sums states) {
    shadows_.clear();
    base_.reset();
    jacobians_ = {};
    base_ = open();
    start_inputs_.assign(at_.inputs.begin(), at_.inputs.end());
    nominals_.assign(n_, 1);
    if (n_ > 0) base_->get_states(states);
    scales_ = setup_.scale;
    for (std::size_t e = 0; e < free_ && is_parameter(e); ++e) {
      if (at_.parameters[setup_.free[e]] == 0) find_scale(e, states);
    }
    if (n_ == 0) return;
    base_->get_nominals(nominals_);
    for (double& nominal : nominals_) nominal = std::isnormal(nominal) ? std::abs(nominal) : 1;
    integrator_.emplace(Integrator::Equations{
                            .rates =
                                [this](double time, Numbers at, Sums rates) {
                                  evaluate(*base_, StepMap::step, time, at, inputs_at(time), rates);
                                },
                            .tangents =
                                [this](double time, Numbers at, Numbers tangents, Sums rates) {
                                  linearise(StepMap::step, time, at, tangents, rates);
                                }},
                        nominals_, *layout_.options.rtol);
  }

  void start_tangents(std::size_t rows, Sums result) {
    std::ranges::fill(result, 0.0);
    Vector up(n_), down(n_);
    for (std::size_t e = 0; e < free_ && n_ > 0; ++e) {
      if (is_slope(e)) continue;
      const double shift = nudge * scale_of(e);
      open(e, shift)->get_states(up);
      open(e, -shift)->get_states(down);
      for (std::size_t j = 0; j < rows; ++j) {
        for (std::size_t i = 0; i < n_; ++i)
          result[j * n_ + i] += row(j)[e] * (up[i] - down[i]) / (2 * shift);
      }
    }
  }

  Numbers inputs_at(double time) {
    for (std::size_t i = 0; i < m_; ++i)
      moved_[i] = at_.inputs[i] + at_.slopes[i] * (time - at_.time);
    return moved_;
  }

  void evaluate(Instance& instance, StepMap map, double time, Numbers states, Numbers inputs,
                Sums result) const {
    instance.move_to(time, states);
    instance.set(layout_.continuous_inputs, inputs);
    if (map == StepMap::outputs) {
      instance.get(layout_.all_outputs, result);
    } else if (n_ > 0) {
      instance.get_rates(result);
    }
  }

  void integrate(Numbers tangents, Numbers sizes, Sums states) {
    if (n_ == 0) return;
    std::ranges::copy(at_.states, states.begin());
    integrator_->restart(at_.time, at_.length / (setup_.stop - setup_.start), at_.states, tangents,
                         sizes);
    const double end = at_.time + at_.length;
    std::size_t steps = 0;
    for (double time = at_.time; time < end;) {
      if (++steps > most_inner_steps) fail_too_many_steps(time);
      integrator_->step(end, time, states);
      base_->move_to(time, states);
      base_->set(layout_.continuous_inputs, inputs_at(time));
      if (const News news = base_->complete_step(); news.repeats || news.ends) fail_event(time);
    }
  }

  // Along `seed_`, at the instance's point. Writes the entries that the unit offers.
  void ask_unit(StepMap map, Sums result) {
    const Selection& unknowns = map == StepMap::outputs ? outputs_ : rates_;
    found_.assign(unknowns.places.size(), 0);
    if (found_.empty() || seed_.empty()) return;
    if (layout_.interface.directional)
      base_->directional(unknowns.references, knowns_.references, seed_, found_);
    for (std::size_t i = 0; i < found_.size() && !layout_.interface.directional; ++i) {
      Vector weights(found_.size()), slopes(seed_.size());
      weights[i] = 1;
      base_->adjoint(unknowns.references, knowns_.references, weights, slopes);
      found_[i] = std::inner_product(slopes.begin(), slopes.end(), seed_.begin(), 0.0);
    }
    for (std::size_t i = 0; i < found_.size(); ++i) result[unknowns.places[i]] = found_[i];
  }

  // Likewise for all entries, since the unit offers none for its local variables.
  void difference(StepMap map, double time, Numbers states, Numbers inputs, Sums result) {
    Vector point(states.begin(), states.end()), moved(seed_.size()), down(result.size());
    point.insert(point.end(), inputs.begin(), inputs.end());
    double most = 0;
    for (std::size_t k = 0; k < point.size(); ++k)
      most =
          std::max(most, std::abs(seed_[k]) / ((k < n_ ? nominals_[k] : 1) + std::abs(point[k])));
    const double shift = most > 0 ? nudge / most : 1;
    for (const double sign : {1, -1}) {
      for (std::size_t k = 0; k < point.size(); ++k) moved[k] = point[k] + sign * shift * seed_[k];
      evaluate(*base_, map, time, Numbers(moved).first(n_), Numbers(moved).last(m_),
               sign > 0 ? result : down);
    }
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = (result[i] - down[i]) / (2 * shift);
  }

  void add_by_parameters(StepMap map, double time, Numbers states, Sums result) {
    Vector up(width(map)), down(up);
    for (std::size_t e = 0; e < free_ && is_parameter(e); ++e) {
      const double shift = nudge * scale_of(e);
      if (shadows_.size() == e) {
        const Numbers inputs = std::exchange(at_.inputs, start_inputs_);
        shadows_.push_back({open(e, shift), open(e, -shift)});
        at_.inputs = inputs;
      }
      evaluate(*shadows_[e][0], map, time, states, inputs_at(time), up);
      evaluate(*shadows_[e][1], map, time, states, inputs_at(time), down);
      for (std::size_t j = 0; j * up.size() < result.size(); ++j) {
        for (std::size_t i = 0; i < up.size(); ++i)
          result[j * up.size() + i] += row(j)[e] * (up[i] - down[i]) / (2 * shift);
      }
    }
  }

  void linearise(StepMap map, double time, Numbers states, Numbers tangents, Sums result) {
    Vector values(width(map));
    for (std::size_t j = 0; j * values.size() < result.size(); ++j) {
      std::ranges::fill(seed_, 0.0);
      std::ranges::copy(tangents.subspan(j * n_, n_), seed_.begin());
      for (std::size_t e = 0; e < free_; ++e) {
        if (!is_parameter(e))
          seed_[n_ + input_of(e)] += row(j)[e] * (is_slope(e) ? time - at_.time : 1);
      }
      const Sums own = result.subspan(j * values.size(), values.size());
      if (map == StepMap::outputs) difference(map, time, states, inputs_at(time), own);
      if (map == StepMap::outputs || j == 0)
        evaluate(*base_, map, time, states, inputs_at(time), values);
      ask_unit(map, own);
    }
    add_by_parameters(map, time, states, result);
  }

  const Layout& layout_;
  const march::Setup setup_;
  const std::size_t n_, m_, free_;
  Selection knowns_, rates_, outputs_;
  std::unique_ptr<Instance> base_;
  std::vector<std::array<std::unique_ptr<Instance>, 2>> shadows_;
  std::optional<Integrator> integrator_;
  std::array<Jacobian, 3> jacobians_;
  Point at_;
  Numbers changes_;
  Vector moved_, seed_, found_, nominals_, start_inputs_, scales_;
};

}  // namespace

bool is_smooth(const Layout& layout, std::string& warning) {
  const Description& unit = layout.description();
  const auto is_discrete = [](const Variable& variable) {
    return !variable.is_continuous && !variable.is_fixed && variable.causality != Causality::other;
  };
  if (!layout.is_exchange || layout.options.differences ||
      !(layout.interface.directional || layout.interface.adjoint) || unit.indicator_count > 0 ||
      std::ranges::any_of(unit.variables, is_discrete)) {
    return false;
  }
  Vector point{unit.start.value_or(0), 0};
  for (std::size_t k = 0; k < layout.inputs.size(); ++k) {
    const Vector& start = layout.variable(layout.inputs[k]).start;
    point.push_back(start.empty() ? 0 : start[0]);
  }
  point.resize(point.size() + layout.inputs.size());
  for (const march::Parameter& parameter : layout.signature.parameters)
    point.push_back(*parameter.value);
  point.resize(point.size() + unit.state_count);
  try {
    SmoothMaps maps(
        layout,
        {.start = point[0], .stop = unit.stop.value_or(point[0] + 1), .given = layout.has_default});
    if (maps.has_right_derivatives(point)) return true;
    warning = fmt::format(
        "the derivatives that {} offers disagree with its own equations, so they are not used",
        layout.package->label());
    return false;
  } catch (const NumericalError&) {
    return false;  // A time event, or defaults with which it cannot start.
  }
}

std::unique_ptr<march::Maps> make_maps(const Layout& layout, const march::Setup& setup) {
  return std::make_unique<SmoothMaps>(layout, setup);
}

}  // namespace saltus::fmi
