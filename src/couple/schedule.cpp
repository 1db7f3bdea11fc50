#include "couple/schedule.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/words.hpp"

namespace saltus::couple {
namespace {

using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

// A component's number is above those of all that it reaches.
std::vector<std::size_t> components_of(const Graph& graph) {
  std::vector<std::size_t> component(boost::num_vertices(graph));
  boost::strong_components(graph, boost::make_iterator_property_map(
                                      component.begin(), boost::get(boost::vertex_index, graph)));
  return component;
}

Schedule order(const Wiring& wiring, const std::vector<bool>& held, bool guesses_all) {
  Graph needs(wiring.parts.size());
  for (std::size_t k = 0; k < held.size(); ++k) {
    if (!held[k]) boost::add_edge(wiring.links[k].target, wiring.links[k].source, needs);
  }
  const std::vector<std::size_t> group = components_of(needs);
  Schedule schedule{std::vector<Group>(std::ranges::max(group) + 1)};
  for (std::size_t p = 0; p < group.size(); ++p) schedule.groups[group[p]].parts.push_back(p);
  for (std::size_t k = 0; k < held.size(); ++k) {
    const Link& link = wiring.links[k];
    const bool guessed = !held[k] && group[link.source] == group[link.target] &&
                         (guesses_all || link.source >= link.target);
    if (guessed) schedule.groups[group[link.target]].guessed.push_back(k);
    schedule.roles.push_back(held[k] ? Role::held : guessed ? Role::guessed : Role::fresh);
  }
  return schedule;
}

// The links on a cycle that passes through no state.
std::vector<bool> find_algebraic(const Wiring& wiring) {
  const std::vector<Link>& links = wiring.links;
  Graph follows(links.size());
  std::vector<bool> algebraic(links.size(), false);
  for (std::size_t i = 0; i < links.size(); ++i) {
    const WiredPart& part = wiring.parts[links[i].target];
    const auto ports = std::span(part.ports).subspan(links[i].first, links[i].size);
    for (std::size_t j = 0; j < links.size() && !links[i].holds; ++j) {
      if (links[j].source != links[i].target || links[j].holds ||
          !part.couplable->feeds_through(ports, links[j].outputs))
        continue;
      boost::add_edge(i, j, follows);
      if (i == j) algebraic[i] = true;
    }
  }
  const std::vector<std::size_t> cycle = components_of(follows);
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (std::ranges::count(cycle, cycle[i]) > 1) algebraic[i] = true;
  }
  return algebraic;
}

std::vector<bool> find_held(const Wiring& wiring, const Options& options) {
  std::vector<bool> held;
  held.reserve(wiring.links.size());
  for (const Link& link : wiring.links) held.push_back(link.holds);
  if (options.iterate) return held;
  const std::vector<bool> algebraic = find_algebraic(wiring);
  const std::vector<Role> roles = order(wiring, held, false).roles;
  for (std::size_t k = 0; k < held.size(); ++k) {
    held[k] = !algebraic[k] && (options.scheme == Scheme::jacobi || roles[k] != Role::fresh);
  }
  return held;
}

void require_rollback(const Wiring& wiring, const Options& options, const Group& group) {
  for (const std::size_t p : group.parts) {
    const WiredPart& part = wiring.parts[p];
    if (part.habits.rolls_back || (group.guessed.empty() && !options.rtol)) continue;
    const std::string start =
        fmt::format("the part {} cannot go back to an earlier state", quote(part.name));
    if (options.rtol)
      throw InputError(
          part.where,
          start + ", which choosing the macro step needs; give time.step in place of time.rtol");
    throw InputError(
        part.where,
        fmt::format("{}, which iterating the {}loop through {} needs; {}give one of the loop's "
                    "connections hold = \"step\", try the part with interface = "
                    "\"model-exchange\", or export the FMU with state saving",
                    start, options.iterate ? "" : "algebraic ", wiring.links[group.guessed[0]].name,
                    options.iterate ? "set model.iterate = false for explicit coupling, " : ""));
  }
}

void require_whole_steps(const WiredPart& part, const Options& options) {
  if (!part.habits.whole_steps || part.habits.step == 0) return;
  const double count = options.step / part.habits.step;
  if (!options.rtol && count > 0.5 && std::abs(count - std::round(count)) < 1e-12 * count) return;
  throw InputError(
      part.where,
      fmt::format("the part {} takes whole steps of {:g}; make time.step a multiple of that",
                  quote(part.name), part.habits.step));
}

}  // namespace

Schedule schedule_start(const Wiring& wiring) {
  return order(wiring, std::vector<bool>(wiring.links.size(), false), false);
}

Schedule schedule_steps(const Wiring& wiring, const Options& options) {
  Schedule schedule = order(wiring, find_held(wiring, options), options.scheme == Scheme::jacobi);
  for (const Group& group : schedule.groups) require_rollback(wiring, options, group);
  for (const WiredPart& part : wiring.parts) require_whole_steps(part, options);
  return schedule;
}

}  // namespace saltus::couple
