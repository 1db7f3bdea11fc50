#include "ode/rewrites/places.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;

void add_loops(std::vector<System::Loop>& loops, std::vector<Expr*>& places) {
  for (System::Loop& loop : loops) {
    places.push_back(&loop.solved);
    for (System::Loop::Residual& residual : loop.residuals) places.push_back(&residual.value);
  }
}

}  // namespace

void replace_in(expr::Graph& graph, const std::vector<Expr*>& places, Expr symbol, Expr value) {
  std::vector<Expr> roots;
  roots.reserve(places.size());
  for (const Expr* place : places) roots.push_back(*place);
  roots = expr::substitute(graph, roots, {&symbol, 1}, {&value, 1});
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = roots[i];
}

std::vector<Expr*> start_expressions(System& system) {
  std::vector<Expr*> places;
  places.reserve(system.states.size());
  for (System::State& state : system.states) places.push_back(&state.start);
  for (System::Held& held : system.held) places.push_back(&held.start);
  for (System::Relation& relation : system.relations) places.push_back(&relation.start);
  for (System::Guess& guess : system.guesses) places.push_back(&guess.start);
  add_loops(system.start_loops, places);
  return places;
}

std::vector<Expr*> event_expressions(System& system) {
  std::vector<Expr*> places;
  places.reserve(system.states.size());
  for (System::State& state : system.states) places.push_back(&state.after_event);
  for (System::Held& held : system.held) places.push_back(&held.after_event);
  for (System::Relation& r : system.relations) places.insert(places.end(), {&r.left, &r.right});
  for (System::Assertion& assertion : system.assertions) places.push_back(&assertion.holds);
  for (System::Ending& ending : system.endings) places.push_back(&ending.fires);
  return places;
}

std::vector<Expr*> running_expressions(System& system) {
  std::vector<Expr*> places = event_expressions(system);
  for (System::State& state : system.states) places.push_back(&state.derivative);
  for (System::Guess& guess : system.guesses) places.push_back(&guess.solution);
  for (System::Loop& loop : system.loops) places.push_back(&loop.is_open);
  for (System::Delay& delay : system.delays)
    places.insert(places.end(), {&delay.value, &delay.lag});
  for (auto* list : {&system.outputs, &system.past, &system.past_scales}) {
    for (Expr& each : *list) places.push_back(&each);
  }
  add_loops(system.loops, places);
  places.push_back(&system.reselects);
  return places;
}

}  // namespace saltus::ode
