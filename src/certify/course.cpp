#include "certify/course.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/words.hpp"
#include "certify/polynomial.hpp"
#include "ode/bindings.hpp"
#include "ode/rewrites/rewritable.hpp"

namespace saltus::certify {
namespace {

using ode::System;

void require_continuous(const System& system) {
  for (const System::State& state : system.states) {
    if (state.after_event != state.symbol)
      throw InputError(quote(state.name) + " is reset at events");
  }
  if (!system.delays.empty()) throw InputError("it has a delay");
  if (!system.endings.empty()) throw InputError("it can end its run early");
}

class CourseWriter {
 public:
  CourseWriter(System system, const march::Problem& problem, std::size_t experiment)
      : system_(std::move(system)),
        problem_(problem),
        experiment_(experiment),
        run_(problem.experiments[experiment]) {
    // Defaults count as given, or else the graph would round what follows from them.
    std::vector<bool> given(system_.parameters.size());
    for (std::size_t i = 0; i < given.size(); ++i) given[i] = free_index(i) || fixed_value(i);
    bindings_ = ode::resolve_bindings(system_.graph, system_, given);
  }

  Course write(std::vector<std::string> names) const {
    const march::Signature& model = system_.signature;
    Course course{.parameters = problem_.free.size(),
                  .start = run_.start.value_or(model.start.value_or(0))};
    const auto index_of = [&](const std::string& name) -> std::size_t {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
      return std::ranges::find(names, name) - names.begin();
    };
    for (const march::Measurement& measured : run_.measurements) {
      for (std::size_t row = 0; row < measured.time.size(); ++row) {
        if (!std::isnan(measured.value[row]))
          course.readings.push_back(
              {measured.time[row], measured.value[row], measured.sigma, index_of(measured.output)});
      }
    }
    std::ranges::stable_sort(course.readings, {}, &Course::Reading::time);
    course.stop = run_.stop.value_or(course.readings.empty() ? model.stop.value_or(course.start)
                                                             : course.readings.back().time);
    std::ranges::transform(run_.final_terms, std::back_inserter(course.final_terms), index_of);
    for (const march::Variable& input : model.inputs)
      course.inputs.push_back(*std::ranges::find(run_.inputs, input.name, &march::Input::name));
    std::vector<expr::Expr> starts, rates, outputs(names.size());
    for (const System::State& state : system_.states) {
      starts.push_back(state.start);
      rates.push_back(state.derivative);
      course.nominals.push_back(state.nominal);
    }
    for (std::size_t k = 0; k < names.size(); ++k)
      outputs[k] =
          system_.outputs.at(std::ranges::find(model.outputs, names[k], &march::Variable::name) -
                             model.outputs.begin());
    course.starts = tape_of(starts, false);
    course.rates = tape_of(rates, true);
    course.outputs = tape_of(outputs, false);
    return course;
  }

 private:
  std::optional<std::size_t> free_index(std::size_t i) const {
    const std::string& name = system_.signature.parameters[i].name;
    std::optional<std::size_t> found;
    for (std::size_t j = 0; j < problem_.free.size(); ++j) {
      if (problem_.free[j].name != name) continue;
      if (problem_.free[j].experiment == experiment_) return j;
      if (!problem_.free[j].experiment && !run_.parameters.contains(name)) found = j;
    }
    return found;
  }

  std::optional<double> fixed_value(std::size_t i) const {
    if (const auto found = run_.parameters.find(system_.signature.parameters[i].name);
        found != run_.parameters.end())
      return found->second;
    const std::optional<expr::Expr> binding = system_.parameters[i].binding;
    return binding && system_.graph[*binding].op == expr::Op::constant
               ? std::optional(system_.graph[*binding].value)
               : std::nullopt;
  }

  Tape tape_of(const std::vector<expr::Expr>& roots, bool with_slopes) const {
    std::size_t next = problem_.free.size();
    TapeWriter writer(system_.graph, next);
    for (std::size_t i = 0; i < system_.parameters.size(); ++i) {
      const expr::Expr symbol = system_.parameters[i].symbol;
      if (const auto j = free_index(i)) {
        writer.set(symbol, writer.variable(*j));
      } else if (const auto value = fixed_value(i)) {
        writer.set(symbol, writer.constant(*value));
      } else if (const auto binding = bindings_[i]) {
        writer.define(symbol, *binding);
      }
    }
    for (const System::State& state : system_.states)
      writer.set(state.symbol, writer.variable(next++));
    writer.set(system_.time, writer.variable(next++));
    for (std::size_t k = 0; k < system_.inputs.size(); ++k) {
      const auto input =
          std::ranges::find(run_.inputs, system_.signature.inputs[k].name, &march::Input::name);
      writer.set(system_.inputs[k], writer.variable(next++, input->hold == march::Hold::step));
    }
    for (std::size_t k = 0; k < system_.relations.size(); ++k) {
      const System::Relation& own = system_.relations[k];
      if (system_.terminal != k)
        writer.define_relation(own.symbol, own.left, own.right, own.strict);
    }
    std::vector<Place> results(roots.size());
    for (std::size_t k = 0; k < roots.size(); ++k) results[k] = writer.write(roots[k]);
    return writer.finish(std::move(results), with_slopes);
  }

  System system_;
  const march::Problem& problem_;
  const std::size_t experiment_;
  const march::Experiment& run_;
  std::vector<std::optional<expr::Expr>> bindings_;
};

}  // namespace

void refuse(const std::string& cause) {
  throw InputError(
      "this model cannot be enclosed, since " + cause +
      "; 'saltus sweep' and 'saltus fit --starts' sample it instead, without a guarantee");
}

std::vector<Course> make_courses(const march::Problem& problem,
                                 const std::vector<std::string>& names) {
  std::vector<Course> courses;
  try {
    const auto copy = ode::rewrite(*problem.model, [&](System& system) {
      require_continuous(system);
      for (std::size_t e = 0; e < problem.experiments.size(); ++e)
        courses.push_back(CourseWriter(system, problem, e).write(names));
    });
    if (!copy) throw InputError("it is no Modelica model, or its measurements are relative");
    if (problem.free.size() >= Basis::capacity)
      throw InputError(fmt::format("it has over {} free parameters", Basis::capacity - 1));
  } catch (const InputError& error) {
    refuse(error.message());
  }
  return courses;
}

Box box_of(const march::Problem& problem) {
  Box box;
  std::vector<std::string> open;
  for (const march::FreeParameter& parameter : problem.free) {
    if (!std::isfinite(box.emplace_back(parameter.min, parameter.max).width()))
      open.push_back(quote(problem.label(box.size() - 1)));
  }
  if (open.empty()) return box;
  throw InputError(fmt::format(
      "a guarantee needs a finite range for each free parameter; give 'min' and 'max' to {}",
      fmt::join(open, ", ")));
}

std::vector<Box> halves(const Box& box, const Box& whole) {
  std::size_t best = 0;
  double longest = 0;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const double share = box[i].width() / whole[i].width();
    if (share > longest && share > 1e-15 && box[i].width() > 1e-14 * box[i].magnitude())
      std::tie(best, longest) = std::pair(i, share);
  }
  if (longest == 0) return {};
  std::vector<Box> both{box, box};
  both[0][best] = {box[best].lower(), box[best].middle()};
  both[1][best] = {box[best].middle(), box[best].upper()};
  return both;
}

std::vector<double> middle_of(const Box& box) {
  std::vector<double> point(box.size());
  std::ranges::transform(box, point.begin(), &Interval::middle);
  return point;
}

}  // namespace saltus::certify
