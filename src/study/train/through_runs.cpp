// A new network gives 0. So the free parameters are fitted first, and that run shows the sizes of
// the networks' inputs. Then the weights and those parameters are trained together.
#include "study/train/through_runs.hpp"

#include <fmt/format.h>

#include "study/commands.hpp"
#include "study/stopwatch.hpp"
#include "study/surrogates/networks.hpp"
#include "study/train/account.hpp"
#include "study/train/ledger.hpp"
#include "surrogate/calibrate.hpp"

namespace saltus::study::train {
namespace {

using surrogate::Surrogate;
using Numbers = std::vector<double>;

// Neighbouring measurements err together, so whole stretches of time are held out.
march::Problem part_of(march::Problem problem, double share, bool held_out) {
  constexpr double stretches = 25;
  for (march::Experiment& run : problem.experiments) {
    for (march::Measurement& measured : run.measurements) {
      const auto count = static_cast<double>(measured.time.size());
      for (std::size_t row = 0; row < measured.time.size(); ++row) {
        const double k = std::floor(static_cast<double>(row) * std::min(stretches, count) / count);
        const bool is_held = std::floor((k + 1) * share + 0.45) > std::floor(k * share + 0.45);
        if (is_held != held_out && share > 0) measured.value[row] = NAN;
      }
    }
  }
  return problem;
}

// Its weights are the free parameters' changes over their sizes, and then those of the networks.
class Misfit final : public surrogate::Task {
 public:
  Misfit(const march::Problem& problem, std::size_t physical, const Keys& keys,
         const Control& control)
      : learnt(part_of(problem, keys.recipe.held_out, false), {control.cancel}),
        tested(part_of(problem, keys.recipe.held_out, true), {control.cancel}),
        free_(problem.free),
        physical_(physical),
        decay_(keys.decay) {
    const march::Evaluation& first = learnt.evaluate(problem.start_values());
    if (first.status == march::Status::failed) throw NumericalError(first.failure);
    size_ = first.objective != 0 ? std::abs(first.objective) : 1;
  }

  Numbers first_weights() const {
    Numbers weights(free_.size());
    for (std::size_t j = physical_; j < weights.size(); ++j) weights[j] = free_[j].value;
    return weights;
  }

  Numbers values(Weights weights) const {
    Numbers all(weights.begin(), weights.end());
    for (std::size_t j = 0; j < physical_; ++j)
      all[j] = std::clamp(unclamped(j, weights[j]), free_[j].min, free_[j].max);
    return all;
  }

  double whole(Weights weights, std::span<double> gradient) override {
    const Numbers point = values(weights);
    const march::Evaluation& found = learnt.evaluate(point, {march::Derivative::adjoint});
    if (!found.usable()) return HUGE_VAL;
    double loss = found.objective / size_;
    for (std::size_t j = 0; j < weights.size(); ++j) {
      // A parameter beyond a bound is drawn back to it.
      const double excess =
          j < physical_ ? (unclamped(j, weights[j]) - point[j]) / scale(j) : weights[j];
      const double cost = j < physical_ ? 1 : decay_;
      loss += cost * excess * excess;
      gradient[j] = 2 * cost * excess + (j >= physical_ ? 1
                                         : excess == 0  ? scale(j)
                                                        : 0) *
                                            found.gradient[j] / size_;
    }
    return loss;
  }

  double held_out(Weights weights) override {
    const march::Evaluation& found = tested.evaluate(values(weights));
    const auto count = [](const march::Evaluator& side) {
      return static_cast<double>(std::max<std::size_t>(side.cells().size(), 1));
    };
    return found.usable() ? found.objective / size_ * count(learnt) / count(tested) : HUGE_VAL;
  }

  march::Evaluator learnt, tested;

 private:
  double scale(std::size_t j) const {
    return free_[j].value != 0 ? 0.1 * std::abs(free_[j].value) : 0.1;
  }
  double unclamped(std::size_t j, double weight) const {
    return free_[j].value + scale(j) * weight;
  }

  const std::vector<march::FreeParameter> free_;
  const std::size_t physical_;
  const double decay_;
  double size_ = 1;
};

Surrogate new_network(const NetworkTerm& term, surrogate::Recipe recipe, std::size_t number) {
  recipe.layers = {8};
  read_shape(term.table, recipe);
  Surrogate network{.origin = "the term " + term.table.key};
  for (const std::string& name : term.inputs) network.inputs.push_back({name});
  const Node* scale = term.table.find("scale");
  if (scale != nullptr && scale->kind == Node::Kind::list &&
      scale->children.size() != term.outputs.size())
    scale->fail_type("a number, or a list with one for each output");
  for (const std::string& name : term.outputs) {
    const Node* own = scale != nullptr && scale->kind == Node::Kind::list
                          ? &scale->children[network.outputs.size()]
                          : scale;
    network.outputs.push_back(
        {.name = name, .scale = {0, own != nullptr ? own->as_positive() : 1}});
  }
  network.members = {
      surrogate::random_layers(term.inputs.size(), term.outputs.size(), recipe, number)};
  std::ranges::fill(network.members[0].back().weights, 0.0);
  return network;
}

class Trainer {
 public:
  explicit Trainer(Lesson& lesson) : lesson_(lesson), terms_(describe_networks(lesson.root)) {
    for (const NetworkTerm& term : terms_)
      networks_.push_back(new_network(term, lesson.keys.recipe, networks_.size()));
  }

  report::Training run() {
    const Case plain = build();
    if (std::ranges::any_of(plain.problem.experiments,
                            [](const march::Experiment& run) { return run.measurements.empty(); }))
      lesson_.root.fail("networks are trained on measurements; add them under [data]");
    if (plain.steering)
      lesson_.root.fail("training follows no controls or constraints; remove them");
    std::vector<std::string> names;
    names.reserve(terms_.size());
    for (const NetworkTerm& term : terms_) names.push_back(term.table.key + ".surrogate");
    Ledger ledger(lesson_, names);
    const march::Problem problem = with_weights(fit_physics(plain));
    if (lesson_.control.cancelled()) return {};

    Misfit misfit(problem, plain.problem.free.size(), lesson_.keys, lesson_.control);
    std::vector<surrogate::Course>& courses = ledger.state.courses;
    if (courses.empty()) courses.push_back({misfit.first_weights(), misfit.first_weights()});
    descend(misfit, ledger);

    report::Training result{.has_resumed = ledger.has_resumed};
    add_courses(courses, result);
    conclude(problem, misfit.values(courses[0].best), result);
    for (std::size_t k = 0; k < names.size(); ++k) {
      lesson_.results[names[k]] = surrogate::to_text(networks_[k]);
      result.files.push_back((lesson_.folder / names[k]).string());
    }
    if (lesson_.control.cancelled()) ledger.save();
    return result;
  }

 private:
  Case build() {
    Supplied supplied = lesson_.supplied;
    for (std::size_t k = 0; k < terms_.size(); ++k)
      supplied.networks[terms_[k].table.key] = std::make_shared<const Surrogate>(networks_[k]);
    return lesson_.build(lesson_.root, supplied);
  }

  march::Problem fit_physics(const Case& plain) const {
    march::Problem problem = plain.problem;
    if (problem.free.empty()) return problem;
    fit::Options options = plain.fit;
    options.control = lesson_.control;
    options.profile = false;
    const fit::Summary summary =
        fit::fit(part_of(problem, lesson_.keys.recipe.held_out, false), options);
    if (summary.outcome == fit::Outcome::failed) throw NumericalError(summary.reason);
    for (std::size_t j = 0; j < problem.free.size() && summary.objective; ++j)
      problem.free[j].value = summary.estimates[j].value;
    return problem;
  }

  std::vector<surrogate::Samples> visited(const march::Problem& problem,
                                          const Numbers& values) const {
    march::Evaluator evaluator(problem);
    const march::Evaluation& found = evaluator.evaluate(values, {.trace = true});
    if (!found.usable()) throw NumericalError(found.failure);
    std::vector<surrogate::Samples> all;
    for (const NetworkTerm& term : terms_) {
      Numbers& rows = all.emplace_back(term.inputs.size()).x;
      for (const march::Run& run : found.runs)
        std::ranges::copy(inputs_along(term, problem.model->signature(), run.trace),
                          std::back_inserter(rows));
    }
    return all;
  }

  march::Problem with_weights(march::Problem problem) {
    const std::vector<surrogate::Samples> points = visited(problem, problem.start_values());
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      Surrogate& network = networks_[k];
      for (std::size_t i = 0; i < network.inputs.size(); ++i) {
        network.inputs[i].scale = surrogate::scale_of(points[k].x, i, network.inputs.size());
        network.inputs[i].unit = unit_of(network.inputs[i].name, problem.model->signature());
      }
      for (surrogate::Output& output : network.outputs)
        output.unit = unit_of(output.name, problem.model->signature());
      const Numbers weights = surrogate::flatten(network.members[0]);
      for (std::size_t w = 0; w < weights.size(); ++w)
        problem.free.push_back({terms_[k].weight_name(w), weights[w]});
    }
    problem.model = build().problem.model;
    return problem;
  }

  // A cancelled run looks like a failed one, so the course goes back to before it.
  void descend(Misfit& misfit, Ledger& ledger) const {
    const surrogate::Schedule& schedule = lesson_.keys.recipe.schedule;
    surrogate::Course own = ledger.state.courses[0];
    Stopwatch since_saved;
    surrogate::descend(misfit, schedule, own, [&] {
      if (lesson_.control.cancelled()) return false;
      ledger.state.courses[0] = own;
      if (lesson_.control.progress) {
        lesson_.control.progress(
            {fmt::format("training through the run, held-out loss {:.3g}", own.best_loss),
             static_cast<double>(own.epochs + own.iterations) /
                 static_cast<double>(schedule.epochs + schedule.iterations + 1)});
      }
      if (since_saved.seconds() < 5) return true;
      ledger.save();
      since_saved = {};
      return true;
    });
  }

  void compare_held_out(const march::Problem& problem, const Numbers& values,
                        report::Training& result) const {
    march::Evaluator tested(part_of(problem, lesson_.keys.recipe.held_out, true));
    const march::Evaluation& found = tested.evaluate(values);
    std::map<std::string, std::pair<Numbers, Numbers>> pairs;
    for (std::size_t c = 0; c < tested.cells().size() && found.usable(); ++c) {
      const march::Cell& cell = tested.cells()[c];
      const march::Measurement& measured =
          problem.experiments[cell.experiment].measurements[cell.measurement];
      auto& [truth, predicted] = pairs[measured.output];
      predicted.push_back(truth.emplace_back(measured.value[cell.row]) +
                          found.residuals[c] * measured.sigma);
    }
    for (auto& [name, pair] : pairs)
      result.outputs.push_back(
          compare(name, unit_of(name, problem.model->signature()), pair.first, pair.second));
    result.samples = march::Evaluator(problem).cells().size();
    result.held_out = lesson_.keys.recipe.held_out > 0 ? tested.cells().size() : 0;
    for (const std::string& text : found.warnings) result.warnings.push_back(text);
  }

  void conclude(const march::Problem& problem, const Numbers& values, report::Training& result) {
    const std::vector<surrogate::Samples> points = visited(problem, values);
    std::span<const double> weights = values;
    std::size_t count = 0;
    for (const Surrogate& network : networks_) count += surrogate::weight_count(network.members[0]);
    for (std::size_t j = 0; j + count < values.size(); ++j)
      result.parameters.emplace_back(problem.label(j), values[j]);
    weights = weights.last(count);
    compare_held_out(problem, values, result);
    for (std::size_t k = 0; k < networks_.size(); ++k) {
      Surrogate& network = networks_[k];
      surrogate::unflatten(weights, network.members[0]);
      weights = weights.subspan(surrogate::weight_count(network.members[0]));
      network.parameters.insert(result.parameters.begin(), result.parameters.end());
      for (const auto& output :
           std::span(result.outputs).first(std::min<std::size_t>(result.outputs.size(), 3)))
        network.origin +=
            fmt::format(", with a{} error of {:.3g} in {}", result.held_out > 0 ? " held-out" : "n",
                        output.error, output.name);
      surrogate::cover_all(network, points[k], lesson_.keys.recipe.seed);
      add_network(network, result);
      add_terms(network, points[k], result);
    }
    result.heading.title = "Networks in " + problem.model->signature().name;
  }

  static void add_terms(const Surrogate& network, const surrogate::Samples& points,
                        report::Training& result) {
    const std::size_t n = points.inputs, first = result.terms.size();
    for (const surrogate::Output& output : network.outputs) {
      for (const surrogate::Input& input : network.inputs)
        result.terms.push_back({output.name, output.unit, input.name});
    }
    for (std::size_t p = 0; p < points.size(); p += 1 + points.size() / 900) {
      const Numbers x(&points.x[p * n], &points.x[p * n] + n);
      const Numbers y =
          surrogate::apply_term<double>(network, surrogate::Action::report, x, {}).values;
      for (std::size_t k = 0; k < y.size() * n; ++k) {
        result.terms[first + k].x.push_back(x[k % n]);
        result.terms[first + k].y.push_back(y[k / n]);
      }
    }
  }

  Lesson& lesson_;
  const std::vector<NetworkTerm> terms_;
  std::vector<Surrogate> networks_;
};

}  // namespace

report::Training learn_through_runs(Lesson& lesson) { return Trainer(lesson).run(); }

}  // namespace saltus::study::train
