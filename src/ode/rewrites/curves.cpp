#include "ode/rewrites/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_set>

#include "ode/rewrites/places.hpp"
#include "ode/system.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Op;

class Scheduler {
 public:
  Scheduler(System& system, const Schedule& schedule)
      : system_(system), graph_(system.graph), schedule_(schedule) {
    for (const march::Parameter& parameter : system.signature.parameters) {
      names_.insert(parameter.name);
    }
  }

  void run() {
    stop_ = graph_.constant(schedule_.stop);
    if (schedule_.latest_stop) free_stop();
    for (const Curve& curve : schedule_.curves) add(curve);
  }

 private:
  Expr parameter(march::Parameter described, double value, const Location& where) {
    if (!names_.insert(described.name).second) {
      throw InputError(where, fmt::format("this needs a parameter '{}', and the model has one of "
                                          "its own by that name; rename it in the model",
                                          described.name));
    }
    system_.signature.parameters.push_back(std::move(described));
    system_.parameters.push_back({graph_.symbol(), graph_.constant(value)});
    return system_.parameters.back().symbol;
  }

  Expr reaches(Expr time, std::string text, const Location& where, bool quiet) {
    System::Relation& relation = system_.relations.emplace_back();
    relation.text = std::move(text);
    relation.where = where;
    relation.symbol = graph_.symbol();
    relation.left = system_.time;
    relation.right = time;
    relation.strict = false;
    relation.quiet = quiet;
    return relation.symbol;
  }

  void free_stop() {
    stop_ = parameter({.name = Schedule::stop_name,
                       .description = "The end of the run",
                       .min = schedule_.earliest_stop,
                       .max = *schedule_.latest_stop},
                      schedule_.stop, schedule_.where);
    system_.endings.push_back(
        {"the end of the run", reaches(stop_, "time >= time.stop", schedule_.where, false)});
  }

  /// From the start to the stop.
  std::vector<Expr> times_of(const Curve& curve) {
    const Expr start = graph_.constant(schedule_.start);
    std::vector<Expr> times{start};
    for (std::size_t k = 0; k < curve.times.size(); ++k) {
      if (curve.free_times) {
        times.push_back(parameter({.name = curve.time_name(k),
                                   .min = schedule_.start,
                                   .max = schedule_.latest_stop.value_or(schedule_.stop)},
                                  curve.times[k], curve.where));
      } else if (schedule_.latest_stop) {
        const Expr share = graph_.constant(schedule_.share(curve.times[k]));
        times.push_back(graph_.add(start, graph_.mul(share, graph_.sub(stop_, start))));
      } else {
        times.push_back(graph_.constant(curve.times[k]));
      }
    }
    times.push_back(stop_);
    return times;
  }

  /// entries[index - first], or the nearest.
  Expr look_up(std::span<const Expr> entries, Expr index, std::size_t first = 0) {
    if (entries.size() == 1) return entries[0];
    const std::size_t half = entries.size() / 2;
    const Expr split = graph_.constant(static_cast<double>(first + half));
    const Expr low = look_up(entries.first(half), index, first);
    const Expr high = look_up(entries.subspan(half), index, first + half);
    return graph_.select(graph_.apply(Op::less, index, split), low, high);
  }

  Expr slope(Expr from, Expr to, Expr since, Expr until) {
    const Expr rate = graph_.div(graph_.sub(to, from), graph_.sub(until, since));
    return graph_.select(graph_.apply(Op::less, since, until), rate, {});
  }

  void add(const Curve& curve) {
    std::vector<march::Variable>& inputs = system_.signature.inputs;
    const auto found = std::ranges::find(inputs, curve.input, &march::Variable::name);
    const auto place = system_.inputs.begin() + (found - inputs.begin());
    const Expr input = *place;
    std::vector<Expr> values;
    values.reserve(curve.values.size());
    for (std::size_t k = 0; k < curve.values.size(); ++k) {
      values.push_back(parameter(
          {.name = curve.value_name(k), .unit = found->unit, .min = curve.min, .max = curve.max},
          curve.values[k], curve.where));
    }
    system_.inputs.erase(place);
    inputs.erase(found);
    replace_in(graph_, start_expressions(system_), input, values[0]);

    const std::vector<Expr> times = times_of(curve);
    const Expr piece = graph_.symbol(), ends = graph_.symbol();
    const Expr due = reaches(ends, "a new piece of " + curve.input, curve.where, true);
    const auto ahead = [&](const std::vector<Expr>& entries, std::size_t by) {
      return look_up(std::span(entries).subspan(std::min(by, entries.size() - 1)), piece);
    };
    const auto hold = [&](Expr symbol, Expr first, Expr next) {
      system_.held.push_back({{}, symbol, first, graph_.select(due, next, symbol)});
    };

    if (curve.hold == march::Hold::step) {
      // What happens at the same instant sees the new value, as it would that of a table.
      const Expr coming = graph_.symbol();
      replace_in(graph_, event_expressions(system_), input, graph_.select(due, coming, input));
      hold(input, values[0], coming);
      hold(coming, values[std::min<std::size_t>(1, values.size() - 1)], ahead(values, 2));
    } else {
      const Expr rate = graph_.symbol(), value = ahead(values, 1);
      hold(rate, slope(values[0], values[1], times[0], times[1]),
           slope(value, ahead(values, 2), ends, ahead(times, 2)));
      system_.states.push_back(
          {curve.input, curve.where, input, values[0], rate, graph_.select(due, value, input)});
    }
    // The last piece does not end.
    std::vector<Expr> endings = times;
    endings.back() =
        graph_.constant(2 * schedule_.latest_stop.value_or(schedule_.stop) - schedule_.start);
    hold(ends, endings[1], ahead(endings, 2));
    system_.held.push_back({{}, piece, {}, graph_.add(piece, due), false});
  }

  System& system_;
  expr::Graph& graph_;
  const Schedule& schedule_;
  std::unordered_set<std::string> names_;
  Expr stop_;
};

}  // namespace

std::string Curve::value_name(std::size_t k) const { return fmt::format("{}[{}]", input, k + 1); }

std::string Curve::time_name(std::size_t k) const {
  return fmt::format("{}.time[{}]", input, k + 1);
}

void add_schedule(System& system, const Schedule& schedule) { Scheduler(system, schedule).run(); }

}  // namespace saltus::ode
