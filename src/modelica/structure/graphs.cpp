#include "modelica/structure/graphs.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace saltus::modelica::structure {

Lists transposed(const Lists& lists, std::size_t targets) {
  Lists result(targets);
  for (Index source = 0; source < lists.size(); ++source) {
    for (const Index target : lists[source]) result[target].push_back(source);
  }
  return result;
}

Matching::Matching(const Lists& edges, std::size_t targets)
    : of_source(edges.size(), none),
      of_target(targets, none),
      edges_(edges),
      looked_(edges.size()),
      visited_(targets) {}

// Pothen and Fan's phases: each visits an edge once, and few are needed.
void Matching::extend(std::vector<Index> sources) {
  std::erase_if(sources, [&](Index source) { return of_source[source] != none; });
  do {
    ++phase_;
  } while (std::erase_if(sources, [&](Index source) { return augment(source); }) > 0);
}

void Matching::extend_all() {
  std::vector<Index> keys;
  keys.reserve(edges_.size());
  // Those with no choice go first, which spares the others a search.
  for (const std::vector<Index>& targets : edges_) keys.push_back(targets.size() > 1 ? 1 : 0);
  extend_by(keys);
}

void Matching::extend_by(std::span<const Index> keys) {
  std::map<Index, std::vector<Index>> groups;
  for (Index source = 0; source < keys.size(); ++source) {
    if (keys[source] != none) groups[keys[source]].push_back(source);
  }
  for (auto& [key, sources] : groups) extend(std::move(sources));
}

bool Matching::augment(Index root) {
  struct Visit {
    Index source;
    Index tried;
  };
  std::vector<Visit> path = {{root, 0}};
  while (!path.empty()) {
    const Index source = path.back().source;
    const std::vector<Index>& targets = edges_[source];
    for (Index& k = looked_[source]; k < targets.size(); ++k) {
      if (of_target[targets[k]] != none) continue;
      Index free = targets[k];
      visited_[free] = phase_;
      for (auto visit = path.rbegin(); visit != path.rend(); ++visit) {
        of_target[free] = visit->source;
        std::swap(of_source[visit->source], free);
      }
      return true;
    }
    if (path.back().tried == targets.size()) {
      path.pop_back();
      continue;
    }
    const Index k = path.back().tried++;
    const Index target = targets[phase_ % 2 == 1 ? k : targets.size() - 1 - k];
    if (std::exchange(visited_[target], phase_) != phase_) path.push_back({of_target[target], 0});
  }
  return false;
}

Crowd find_crowd(const Lists& edges, std::span<const Index> of_source,
                 std::span<const Index> of_target) {
  Crowd crowd;
  std::vector<bool> reached(of_target.size());
  for (Index source = 0; source < edges.size(); ++source) {
    if (of_source[source] == none) crowd.sources.push_back(source);
  }
  for (std::size_t next = 0; next < crowd.sources.size(); ++next) {
    for (const Index target : edges[crowd.sources[next]]) {
      if (reached[target]) continue;
      reached[target] = true;
      crowd.targets.push_back(target);
      crowd.sources.push_back(of_target[target]);
    }
  }
  std::ranges::sort(crowd.sources);
  std::ranges::sort(crowd.targets);
  return crowd;
}

Lists needs_of(Lists edges, std::span<const Index> giver_of) {
  for (std::vector<Index>& needed : edges) {
    for (Index& index : needed) index = giver_of[index];
    std::erase(needed, none);
  }
  return edges;
}

// Tarjan's algorithm.
Lists strong_components(const Lists& needs) {
  struct Visit {
    Index vertex, number, tried;
  };
  constexpr Index unseen = 0;
  Lists components;
  std::vector<Index> lowest(needs.size(), unseen), open;
  std::vector<Visit> path;
  Index count = 0;
  const auto enter = [&](Index vertex) {
    lowest[vertex] = ++count;
    open.push_back(vertex);
    path.push_back({vertex, count, 0});
  };
  for (Index root = 0; root < needs.size(); ++root) {
    if (lowest[root] == unseen) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.tried < needs[visit.vertex].size()) {
        const Index next = needs[visit.vertex][visit.tried];
        if (lowest[next] == unseen) {
          enter(next);
        } else {
          lowest[visit.vertex] = std::min(lowest[visit.vertex], lowest[next]);
          ++visit.tried;
        }
        continue;
      }
      if (lowest[visit.vertex] == visit.number) {
        const auto first = std::find(open.rbegin(), open.rend(), visit.vertex).base() - 1;
        for (auto member = first; member != open.end(); ++member) lowest[*member] = none;
        std::ranges::sort(components.emplace_back(first, open.end()));
        open.erase(first, open.end());
      }
      path.pop_back();
    }
  }
  return components;
}

}  // namespace saltus::modelica::structure
