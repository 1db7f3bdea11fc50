// Chooses among the roots of the start. The system is solved with symbols for its guesses, and a
// loop in the graph tries values for them. It only supplies guesses, so it needs no derivatives.
#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "expr/repeat.hpp"
#include "modelica/structure/start.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Carry;
using expr::Expr;
using expr::Graph;
using expr::Op;

Solution solve_from(const Dae& dae, const std::function<Expr(Index)>& guess) {
  return solve(dae, expr::Search::far, guess, "the initial equations are singular");
}

// A solution over symbols for the guesses of its tears.
struct Open {
  explicit Open(const Dae& dae) {
    solution = solve_from(dae, [&](Index i) {
      tears.push_back(i);
      return guesses.emplace_back(dae.graph.symbol());
    });
  }

  std::vector<Index> tears;
  std::vector<Expr> guesses;
  Solution solution;
};

Expr is_number(Graph& graph, Expr x) { return graph.apply(Op::less_equal, graph.sub(x, x), {}); }

Dae blended_at(Dae dae, Expr lambda) {
  Rewriter blended(dae.graph);
  blended.set(dae.lambda, lambda);
  for (Balance& equation : dae.equations) {
    if (equation.blended != Expr{}) equation.residual = blended(equation.blended);
  }
  return dae;
}

struct Path {
  std::vector<Expr> ends;  // Per unknown.
  Expr is_broken;
};

// Follows the root from the simplified equations, at lambda = 0, to the actual ones. A step is
// shortened until the root is near where the last step pointed. At a fold, the shortest one leaps.
Path follow_homotopy(const Dae& dae, std::span<const Expr> hints) {
  constexpr double first = 1.0 / 1024, longest = 1.0 / 16, shortest = 1e-6, reach = 0.05;
  constexpr int most_steps = 2000;
  Graph& graph = dae.graph;
  const Expr one = graph.constant(1), reached = graph.symbol(), step = graph.symbol();
  const Expr lambda = graph.apply(Op::min, graph.add(reached, step), one);
  const Expr stride = graph.sub(lambda, reached);
  const Open open(blended_at(dae, lambda));
  const std::size_t tears = open.tears.size();
  std::vector<Carry> carries(2 * tears);  // The roots, then their slopes.
  std::vector<Expr> predicted, roots;
  for (Carry& carry : carries) carry.symbol = graph.symbol();
  for (std::size_t k = 0; k < tears; ++k) {
    predicted.push_back(graph.add(carries[k].symbol, graph.mul(carries[tears + k].symbol, stride)));
    roots.push_back(open.solution.values[open.tears[k]]);
  }
  roots = expr::substitute(graph, roots, open.guesses, predicted);

  Expr is_found = one, is_near = one;
  for (std::size_t k = 0; k < tears; ++k) {
    const Expr size = graph.add(graph.constant(dae.unknowns[open.tears[k]].nominal),
                                graph.apply(Op::abs, predicted[k]));
    const Expr miss = graph.apply(Op::abs, graph.sub(roots[k], predicted[k]));
    is_found = graph.apply(Op::logical_and, is_found, is_number(graph, roots[k]));
    is_near = graph.apply(Op::logical_and, is_near,
                          graph.apply(Op::less, miss, graph.mul(graph.constant(reach), size)));
  }
  const Expr is_shortest = graph.apply(Op::less, step, graph.constant(shortest));
  const Expr advances = graph.select(is_shortest, is_found, is_near);
  for (std::size_t k = 0; k < tears; ++k) {
    Carry &root = carries[k], &slope = carries[tears + k];
    root.first = hints[open.tears[k]];
    root.next = graph.select(advances, roots[k], root.symbol);
    slope.next = graph.select(is_near, graph.div(graph.sub(roots[k], root.symbol), stride),
                              graph.select(advances, {}, slope.symbol));
  }
  const Expr longer = graph.apply(Op::min, graph.add(step, step), graph.constant(longest));
  const Expr is_broken = graph.symbol();
  carries.push_back({is_broken, {}, graph.apply(Op::logical_or, is_broken, is_shortest)});
  carries.push_back({reached, {}, graph.select(advances, lambda, reached)});
  carries.push_back({step, graph.constant(first),
                     graph.select(advances, longer, graph.mul(graph.constant(0.25), step))});
  carries.push_back({graph.symbol(),
                     {},
                     graph.select(advances, graph.apply(Op::equal, lambda, one), is_shortest)});
  const std::vector<Expr> ends = expr::repeat(graph, carries, most_steps);
  std::vector<Expr> symbols = open.guesses, values = ends;
  values.resize(tears);
  symbols.push_back(lambda);
  values.push_back(one);
  return {expr::substitute(graph, open.solution.values, symbols, values), ends[2 * tears]};
}

// Per unknown, where the search for the actual root begins. If no path leads there, one search from
// the simplified root says best which is meant.
std::vector<Expr> lead_by_homotopy(const Dae& dae, std::vector<Expr> hints) {
  Graph& graph = dae.graph;
  const auto hint = [&](Index i) { return hints[i]; };
  try {
    const Solution simplified = solve_from(blended_at(dae, {}), hint);
    for (Index i = 0; i < hints.size(); ++i) {
      hints[i] = finite_or(graph, simplified.values[i], hints[i]);
    }
    const Path path = follow_homotopy(dae, hints);
    const Solution direct = solve_from(dae, hint);
    for (Index i = 0; i < hints.size(); ++i) {
      const Expr end = finite_or(graph, path.ends[i], hints[i]);
      hints[i] = graph.select(path.is_broken, finite_or(graph, direct.values[i], end), end);
    }
  } catch (const InputError&) {
    return hints;  // The actual equations may be regular all the same.
  }
  return hints;
}

// Per range, whether the solution is outside it or missing, with the room that the run gives.
std::vector<Expr> find_strays(const Dae& dae, std::span<const Range> ranges,
                              const Solution& solution) {
  Graph& graph = dae.graph;
  std::vector<Expr> strays;
  for (const auto& [value, min, max, nominal] : ranges) {
    const Expr size = graph.apply(Op::max, graph.constant(nominal), graph.apply(Op::abs, value));
    const Expr excess = graph.apply(Op::max, graph.sub(min, value), graph.sub(value, max));
    strays.push_back(
        graph.apply(Op::logical_not,
                    graph.apply(Op::less_equal, excess, graph.mul(graph.constant(1e-6), size))));
  }
  return expr::substitute(graph, strays, dae.symbols(), solution.values);
}

Expr any_of(Graph& graph, std::span<const Expr> truths) {
  Expr any;
  for (const Expr truth : truths) any = graph.apply(Op::logical_or, any, truth);
  return any;
}

std::vector<Expr> nonlinear_calls(const Solution& solution) {
  std::vector<Expr> calls;
  for (const Solution::Risk& risk : solution.risks) {
    if (!risk.loop.residuals.empty()) calls.push_back(risk.node);
  }
  return calls;
}

// By node, whether it is a guess of the last nonlinear block on the way to a stray value. Earlier
// blocks keep the roots that their own guesses chose.
std::vector<Expr> find_blame(Graph& graph, const Open& open, std::span<const Expr> strays) {
  const std::vector<bool> is_open = find_users(graph, open.guesses);
  std::vector<bool> is_last(graph.size());
  for (const Expr call : nonlinear_calls(open.solution)) is_last[call.id] = true;
  std::vector<Expr> blame(graph.size());
  const auto pass_on = [&](Expr to, Expr truth) {
    if (is_open[to.id]) blame[to.id] = graph.apply(Op::logical_or, blame[to.id], truth);
  };
  for (const Expr stray : strays) pass_on(stray, stray);
  for (auto id = static_cast<std::uint32_t>(blame.size()); id-- > 0;) {
    const expr::Node node = graph[Expr{id}];
    if (blame[id] == Expr{}) continue;
    if (is_last[id]) {
      for (Expr pack = node.a; pack != Expr{}; pack = graph[pack].a) {
        if (graph[graph[pack].b].op == Op::symbol) pass_on(graph[pack].b, blame[id]);
      }
      continue;
    }
    for (const Expr operand : {node.a, node.op == Op::follow ? Expr{} : node.b, node.c}) {
      pass_on(operand, blame[id]);
    }
  }
  return blame;
}

// The guess of attempt number `count`. Attempts fill a range evenly, or else reach ever farther.
Expr scatter(Graph& graph, Expr count, std::size_t tear, const Range& range) {
  const auto number = [&](double x) { return graph.constant(x); };
  const auto fraction = [&](double stride) {
    const double shift = 0.41421356 * static_cast<double>(tear);
    const Expr x = graph.mul(count, number(stride + stride * shift));
    return graph.sub(x, graph.apply(Op::floor, x));
  };
  const Expr share = fraction(0.75487767);
  const Expr decades =
      graph.mul(graph.sub(fraction(0.56984029), number(0.4)), graph.mul(number(0.25), count));
  const Expr distance = graph.mul(number(range.nominal), graph.apply(Op::pow, number(10), decades));
  const auto is_limit = [&](Expr e) {
    return graph.apply(Op::less, graph.apply(Op::abs, e), number(1e30));
  };
  const Expr within = graph.add(range.min, graph.mul(share, graph.sub(range.max, range.min)));
  const Expr anywhere = graph.mul(graph.apply(Op::sign, graph.sub(share, number(0.5))), distance);
  return graph.select(is_limit(range.min),
                      graph.select(is_limit(range.max), within, graph.add(range.min, distance)),
                      graph.select(is_limit(range.max), graph.sub(range.max, distance), anywhere));
}

// Per unknown, the limits that are known beforehand, its aliases' included.
std::vector<Range> own_ranges(const Dae& dae, std::span<const Range> ranges) {
  Graph& graph = dae.graph;
  const Expr largest = graph.constant(std::numeric_limits<double>::infinity());
  const std::vector<bool> is_open = find_users(graph, dae.symbols());
  std::unordered_map<std::uint32_t, Index> unknown_of;
  std::vector<Range> own;
  for (const Unknown& unknown : dae.unknowns) {
    unknown_of[unknown.symbol.id] = static_cast<Index>(own.size());
    own.push_back({unknown.symbol, graph.apply(Op::neg, largest), largest, unknown.nominal});
  }
  for (Range range : ranges) {
    if (is_open[range.min.id] || is_open[range.max.id]) continue;
    if (graph[range.value].op == Op::neg) {
      range = {graph[range.value].a, graph.apply(Op::neg, range.max),
               graph.apply(Op::neg, range.min)};
    }
    const auto found = unknown_of.find(range.value.id);
    if (found == unknown_of.end()) continue;
    Range& narrowed = own[found->second];
    narrowed.min = graph.apply(Op::max, narrowed.min, range.min);
    narrowed.max = graph.apply(Op::min, narrowed.max, range.max);
  }
  return own;
}

// If the solution is out of range, and other guesses give one that is not, takes that instead.
void respect_ranges(const Dae& dae, std::span<const Range> all, Solution& solution) {
  constexpr int most_attempts = 64;
  Graph& graph = dae.graph;
  const std::vector<Expr> all_strays = find_strays(dae, all, solution);
  const std::vector<bool> is_iterated = find_users(graph, nonlinear_calls(solution));
  std::vector<Range> ranges;
  Expr is_astray;
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (!is_iterated[all_strays[k].id]) continue;
    ranges.push_back(all[k]);
    is_astray = graph.apply(Op::logical_or, is_astray, all_strays[k]);
  }
  if (ranges.empty()) return;

  const Open open(dae);
  const std::vector<Expr> strays = find_strays(dae, ranges, open.solution);
  const std::vector<Expr> blame = find_blame(graph, open, strays);
  const std::vector<Range> own = own_ranges(dae, ranges);
  const Expr one = graph.constant(1), count = graph.symbol();
  std::vector<Carry> carries;
  for (std::size_t k = 0; k < open.tears.size(); ++k) {
    const Index i = open.tears[k];
    const Expr guess = open.guesses[k];
    carries.push_back({guess, finite_or(graph, solution.values[i], dae.unknowns[i].guess),
                       graph.select(blame[guess.id], scatter(graph, count, k, own[i]), guess)});
  }
  carries.push_back({count, one, graph.add(count, one)});
  carries.push_back({graph.symbol(), graph.apply(Op::logical_not, is_astray),
                     graph.apply(Op::logical_not, any_of(graph, strays))});
  std::vector<Expr> ends = expr::repeat(graph, carries, most_attempts);
  const Expr is_mended = graph.apply(Op::logical_and, is_astray, ends.back());
  ends.resize(open.tears.size());
  const std::vector<Expr> others =
      expr::substitute(graph, open.solution.values, open.guesses, ends);
  for (Index i = 0; i < others.size(); ++i) {
    if (!is_iterated[solution.values[i].id]) continue;
    solution.values[i] = graph.select(is_mended, others[i], solution.values[i]);
  }
  for (Solution::Risk& risk : solution.risks) {
    if (!is_iterated[risk.node.id]) continue;
    risk.loop.solved = graph.apply(Op::logical_or, is_mended, risk.loop.solved);
  }
}

}  // namespace

Solution search_start(const Dae& dae, std::span<const Range> ranges) {
  std::vector<Expr> hints;
  hints.reserve(dae.unknowns.size());
  for (const Unknown& unknown : dae.unknowns) hints.push_back(unknown.guess);
  const auto hint = [&](Index i) { return hints[i]; };
  Solution solution = solve_from(dae, hint);
  if (nonlinear_calls(solution).empty()) return solution;
  if (std::ranges::any_of(dae.equations, [](const Balance& e) { return e.blended != Expr{}; })) {
    hints = lead_by_homotopy(dae, hints);
    solution = solve_from(dae, hint);
  }
  respect_ranges(dae, ranges, solution);
  return solution;
}

}  // namespace saltus::modelica::structure
