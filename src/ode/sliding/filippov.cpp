#include "ode/sliding/filippov.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <numeric>

#include "expr/derivatives.hpp"
#include "expr/roots.hpp"
#include "ode/delay/window.hpp"
#include "ode/seeds.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using Row = std::map<std::size_t, Expr>;  // Sparse.

// All that is evaluated after the start.
std::vector<Expr*> running_parts(System& system) {
  std::vector<Expr*> parts = {&system.reselects};
  const auto add = [&](auto& list, auto... members) {
    for (auto& item : list) parts.insert(parts.end(), {&(item.*members)...});
  };
  add(system.states, &System::State::derivative, &System::State::after_event);
  add(system.held, &System::Held::after_event);
  add(system.relations, &System::Relation::left, &System::Relation::right);
  add(system.assertions, &System::Assertion::holds);
  add(system.endings, &System::Ending::fires);
  add(system.guesses, &System::Guess::solution);
  add(system.loops, &System::Loop::solved);
  for (System::Loop& loop : system.loops) add(loop.residuals, &System::Loop::Residual::value);
  for (std::vector<Expr>* list : {&system.outputs, &system.past, &system.past_scales}) {
    for (Expr& e : *list) parts.push_back(&e);
  }
  return parts;
}

class Slider {
 public:
  Slider(System& system, std::span<const Surface> surfaces)
      : system_(system),
        graph_(system.graph),
        surfaces_(surfaces),
        n_(system.states.size()),
        one_(graph_.constant(1)) {}

  void run() {
    hide_tags();
    gather();
    for (std::size_t k = 0; k < surfaces_.size(); ++k) cross(k);
    linearise();
    shares_ = solve(slopes_);
    average();
    project();
    watch();
  }

 private:
  Expr if_active(std::size_t k, Expr value) { return graph_.select(active_[k], value, {}); }
  Expr gap(std::size_t k) const { return near_[first_gap_ + surfaces_[k].members[0]]; }

  void hide_tags() {
    for (const System::Relation& relation : system_.relations) truths_.push_back(relation.symbol);
    std::vector<Expr> from, to, values;
    for (const Surface& surface : surfaces_) {
      const Expr symbol = system_.relations[surface.members[0]].symbol;
      active_.push_back(graph_.apply(Op::equal, symbol, graph_.constant(surface.tag())));
      from.push_back(symbol);
      to.push_back(truths_[surface.members[0]] = graph_.apply(Op::less, {}, symbol));
    }
    const std::vector<Expr*> parts = running_parts(system_);
    values.reserve(parts.size());
    for (const Expr* part : parts) values.push_back(*part);
    values = expr::substitute(graph_, values, from, to);
    for (std::size_t i = 0; i < parts.size(); ++i) *parts[i] = values[i];
  }

  // The rates come first, then the rest that is averaged, then the gaps.
  void gather() {
    for (System::State& state : system_.states) averaged_.push_back(&state.derivative);
    for (Expr& output : system_.outputs) averaged_.push_back(&output);
    for (std::size_t d = 0; d < system_.delays.size(); ++d) averaged_.push_back(&system_.past[d]);
    first_reset_ = averaged_.size();
    for (System::State& state : system_.states) averaged_.push_back(&state.after_event);
    std::vector<bool> switches(system_.held.size());
    for (const Surface& surface : surfaces_) {
      for (const std::size_t i : surface.formulas) switches[i] = true;
    }
    for (std::size_t i = 0; i < switches.size(); ++i) {
      if (system_.held[i].real && !switches[i]) averaged_.push_back(&system_.held[i].after_event);
    }
    for (const Expr* part : averaged_) near_.push_back(*part);
    first_gap_ = near_.size();
    for (const System::Relation& r : system_.relations)
      near_.push_back(graph_.sub(r.left, r.right));
    far_.resize(near_.size());
  }

  void cross(std::size_t k) {
    const Surface& surface = surfaces_[k];
    std::vector<Expr> from, to;
    for (const auto& [i, value] : surface.relations) {
      from.push_back(system_.relations[i].symbol);
      to.push_back(graph_.constant(value));
    }
    for (const auto& [i, value] : surface.held) {
      from.push_back(system_.held[i].symbol);
      to.push_back(graph_.constant(value));
    }
    for (const std::size_t i : surface.formulas) {
      to.push_back(expr::substitute(graph_, {&system_.held[i].after_event, 1}, from, to)[0]);
      from.push_back(system_.held[i].symbol);
    }
    const std::vector<Expr> far = expr::substitute(graph_, near_, from, to);
    for (std::size_t i = 0; i < far.size(); ++i) {
      if (far[i] != near_[i]) far_[i][k] = far[i];
    }
  }

  void linearise() {
    const std::size_t count = surfaces_.size();
    std::vector<Expr> gaps, states, symbols = system_.inputs;
    for (std::size_t k = 0; k < count; ++k) gaps.push_back(gap(k));
    for (const System::State& state : system_.states) states.push_back(state.symbol);
    std::vector<Expr> rates = system_.input_slopes = new_symbols(graph_, symbols.size());
    symbols.push_back(system_.time);
    rates.push_back(one_);
    slopes_ = drifts_ = expr::tangents(graph_, gaps, symbols, rates);

    normals_.resize(count);
    matrix_.resize(count);
    const expr::Jacobian jacobian = expr::jacobian(graph_, gaps, states);
    for (std::size_t e = 0; e < jacobian.entry.size(); ++e) {
      const std::size_t k = jacobian.row[e], i = jacobian.column[e];
      const Expr normal = normals_[k][i] = jacobian.entry[e];
      slopes_[k] = graph_.add(slopes_[k], graph_.mul(normal, near_[i]));
      for (const auto& [j, far] : far_[i]) {
        matrix_[k][j] = graph_.add(matrix_[k][j], graph_.mul(normal, graph_.sub(far, near_[i])));
      }
    }
  }

  // The sets of surfaces that act on each other.
  std::map<std::size_t, std::vector<std::size_t>> find_blocks() const {
    std::vector<std::size_t> parent(surfaces_.size());
    std::iota(parent.begin(), parent.end(), 0);
    const auto root = [&](std::size_t k) {
      while (parent[k] != k) k = parent[k] = parent[parent[k]];
      return k;
    };
    for (std::size_t k = 0; k < parent.size(); ++k) {
      for (const auto& [j, entry] : matrix_[k]) {
        if (matrix_[k].contains(k) && matrix_[j].contains(j)) parent[root(j)] = root(k);
      }
    }
    std::map<std::size_t, std::vector<std::size_t>> blocks;
    for (std::size_t k = 0; k < parent.size(); ++k) {
      if (matrix_[k].contains(k)) blocks[root(k)].push_back(k);
    }
    return blocks;
  }

  // The shares that cancel `offsets` on the active surfaces; 0 on the others.
  std::vector<Expr> solve(const std::vector<Expr>& offsets) {
    std::vector<Expr> shares(surfaces_.size());
    for (const auto& [root, block] : find_blocks()) {
      if (block.size() == 1) {
        const Expr share = graph_.div(graph_.apply(Op::neg, offsets[root]), matrix_[root][root]);
        shares[root] = if_active(root, share);
        continue;
      }
      std::vector<expr::Sought> sought;
      std::vector<Expr> residuals;
      for (const std::size_t k : block) sought.push_back({shares[k] = graph_.symbol()});
      for (const std::size_t k : block) {
        Expr sum = offsets[k];
        for (const auto& [j, entry] : matrix_[k]) {
          sum = graph_.add(sum, graph_.mul(if_active(j, entry), shares[j]));
        }
        residuals.push_back(graph_.select(active_[k], sum, shares[k]));
      }
      const expr::Roots roots = expr::find_roots(graph_, residuals, sought, expr::Search::linear);
      for (std::size_t e = 0; e < block.size(); ++e) shares[block[e]] = roots.values[e];
    }
    return shares;
  }

  Expr blend(Expr base, std::size_t i, const std::vector<Expr>& shares) {
    for (const auto& [k, far] : far_[i]) {
      base = graph_.add(base, if_active(k, graph_.mul(shares[k], graph_.sub(far, near_[i]))));
    }
    return base;
  }

  // A surface in one state, as that of friction is, then holds it without rounding errors.
  template <class Set>
  void for_lone_states(const Set& set) {
    for (std::size_t k = 0; k < surfaces_.size(); ++k) {
      if (normals_[k].size() == 1) set(k, normals_[k].begin()->first, normals_[k].begin()->second);
    }
  }

  void average() {
    // During an event, a share may have left its range.
    std::vector<Expr> bounded;
    bounded.reserve(shares_.size());
    for (const Expr share : shares_) {
      bounded.push_back(
          graph_.select(graph_.apply(Op::less, {}, share), graph_.apply(Op::min, share, one_), {}));
    }
    for (std::size_t i = 0; i < averaged_.size(); ++i) {
      *averaged_[i] = blend(near_[i], i, i < first_reset_ ? shares_ : bounded);
      if (i < first_reset_ || far_[i].empty()) continue;
      // A held value may be infinite.
      const Expr finite = graph_.apply(Op::equal, graph_.sub(near_[i], near_[i]), {});
      *averaged_[i] = graph_.select(finite, *averaged_[i], near_[i]);
    }
    for_lone_states([&](std::size_t k, std::size_t i, Expr normal) {
      const Expr rate =
          drifts_[k] == Expr{} ? Expr{} : graph_.div(graph_.apply(Op::neg, drifts_[k]), normal);
      *averaged_[i] = graph_.select(active_[k], rate, *averaged_[i]);
    });
  }

  void project() {
    std::vector<Expr> gaps;
    gaps.reserve(surfaces_.size());
    for (std::size_t k = 0; k < surfaces_.size(); ++k) gaps.push_back(gap(k));
    const std::vector<Expr> shares = solve(gaps);
    std::vector<Expr>& onto = system_.projection;
    for (std::size_t i = 0; i < n_; ++i) onto.push_back(blend(system_.states[i].symbol, i, shares));
    for_lone_states([&](std::size_t k, std::size_t i, Expr normal) {
      const Expr place = graph_.sub(system_.states[i].symbol, graph_.div(gaps[k], normal));
      onto[i] = graph_.select(active_[k], place, onto[i]);
    });
  }

  Expr side_of(Expr truth) { return graph_.sub(graph_.add(truth, truth), one_); }

  // A relation whose sides switch with a surface crosses as soon as it does on either side.
  void watch_both_sides(std::size_t r) {
    System::Relation& relation = system_.relations[r];
    const Expr side = side_of(truths_[r]), distance = graph_.mul(side, near_[first_gap_ + r]);
    for (const auto& [k, far] : far_[first_gap_ + r]) {
      const Surface::Values& flipped = surfaces_[k].relations;
      const auto entry = std::ranges::find(flipped, r, &Surface::Values::value_type::first);
      const Expr far_side = entry == flipped.end() ? side : side_of(graph_.constant(entry->second));
      const Expr nearer =
          graph_.apply(Op::min, {}, graph_.sub(graph_.mul(far_side, far), distance));
      relation.left = graph_.add(relation.left, if_active(k, graph_.mul(side, nearer)));
      relation.entangled = true;
    }
  }

  void watch() {
    for (std::size_t r = 0; r < truths_.size(); ++r) {
      if (system_.relations[r].role == System::Relation::Role::event) watch_both_sides(r);
    }
    for (std::size_t k = 0; k < surfaces_.size(); ++k) {
      if (!matrix_[k].contains(k)) continue;
      // It also reaches 0 where the two sides cease to differ.
      const Expr room =
          graph_.mul(matrix_[k][k], graph_.mul(shares_[k], graph_.sub(one_, shares_[k])));
      for (const std::size_t r : surfaces_[k].members) {
        System::Relation& relation = system_.relations[r];
        const Expr left = r == surfaces_[k].members[0] ? room : side_of(truths_[r]);
        relation.left = graph_.select(active_[k], left, relation.left);
        relation.right = graph_.select(active_[k], {}, relation.right);
        relation.entangled = true;
      }
    }
  }

  System& system_;
  Graph& graph_;
  std::span<const Surface> surfaces_;
  std::size_t n_;
  Expr one_;
  std::vector<Expr> truths_;  // By relation, as 0 or 1.
  std::vector<Expr*> averaged_;
  std::size_t first_reset_ = 0;
  std::size_t first_gap_ = 0;
  std::vector<Expr> near_;
  std::vector<Row> far_;  // As `near_`, by the surfaces that change it.

  // By surface.
  std::vector<Expr> active_;
  std::vector<Expr> drifts_;  // The gap's rate if the states stood still.
  std::vector<Expr> slopes_;  // The gap's rate on the near sides.
  std::vector<Row> normals_;  // The gap's derivative by each state.
  std::vector<Row> matrix_;   // The derivative of its rate by each share.
  std::vector<Expr> shares_;
};

}  // namespace

double Surface::tag() const {
  std::uint64_t hash = members.size();
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15;
  };
  for (const std::size_t i : members) mix(i);
  for (const Values* values : {&relations, &held}) {
    for (const auto& [i, value] : *values) {
      mix(i);
      mix(std::bit_cast<std::uint64_t>(value + 0.0));
    }
  }
  for (const std::size_t i : formulas) mix(i);
  mix(0);
  return 2 + static_cast<double>(hash >> 13);
}

System with_sliding(System system, std::span<const Surface> surfaces) {
  Slider(system, surfaces).run();
  return system;
}

std::vector<Surface> likely_surfaces(const System& system, std::span<const std::size_t> relations) {
  std::vector<Surface> surfaces;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> by_sides;
  for (const std::size_t i : relations) {
    const System::Relation& relation = system.relations[i];
    const auto [entry, added] =
        by_sides.try_emplace(std::minmax(relation.left.id, relation.right.id), surfaces.size());
    Surface& surface = added ? surfaces.emplace_back() : surfaces[entry->second];
    surface.members.push_back(i);
    const bool alike = relation.left == system.relations[surface.members[0]].left;
    surface.relations.emplace_back(i, alike ? 0 : 1);
  }
  return surfaces;
}

std::optional<std::string> find_curved(const System& system, const Surface& surface) {
  enum Degree : std::uint8_t { fixed, linear, curved };
  const Graph& graph = system.graph;
  std::vector<Degree> degrees(graph.size());
  for (const auto& [i, value] : surface.relations) degrees[system.relations[i].symbol.id] = linear;
  for (const auto& [i, value] : surface.held) degrees[system.held[i].symbol.id] = linear;
  for (const std::size_t i : surface.formulas) degrees[system.held[i].symbol.id] = linear;
  for (std::uint32_t id = 1; id < graph.size(); ++id) {
    const expr::Node& node = graph[Expr{id}];
    const Degree a = degrees[node.a.id], b = degrees[node.b.id], c = degrees[node.c.id];
    const Op op = node.op;
    if (std::max({a, b, c}) == fixed) continue;
    const bool is_product = op == Op::mul || op == Op::strong_mul;
    const bool is_logic = op == Op::logical_not || (op >= Op::less && op <= Op::logical_or);
    // What a loop makes of a switch is not looked into.
    const bool keeps = op == Op::add || op == Op::sub || op == Op::neg || op >= Op::follow ||
                       (is_product && std::min(a, b) == fixed) || (op == Op::div && b == fixed);
    degrees[id] = is_logic           ? linear
                  : op == Op::select ? std::max({linear, b, c})
                  : keeps            ? std::max({a, b, c})
                                     : curved;
  }
  for (std::size_t i = 0; i < system.outputs.size(); ++i) {
    if (degrees[system.outputs[i].id] == curved) return system.signature.outputs[i].name;
  }
  for (const System::State& state : system.states) {
    if (degrees[state.derivative.id] == curved) return "der(" + state.name + ")";
  }
  return std::nullopt;
}

bool is_formula(const System& system, std::size_t held) {
  const std::vector<Expr> used = expr::reachable(system.graph, {&system.held[held].after_event, 1});
  return std::ranges::find(used, system.held[held].symbol) == used.end();
}

// A loop's solution has first derivatives only, and a delay's slope jumps without an event.
bool is_twice_differentiable(const System& system, std::size_t relation) {
  const System::Relation& r = system.relations[relation];
  const std::array sides = {r.left, r.right};
  return std::ranges::none_of(expr::reachable(system.graph, sides), [&](Expr e) {
    return system.graph[e].op == Op::call ||
           std::ranges::any_of(system.delays, [&](const System::Delay& delay) {
             return e == system.held[delay.first_held + window::per_length].symbol;
           });
  });
}

}  // namespace saltus::ode
