#include "ode/poles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "expr/derivatives.hpp"

namespace saltus::ode {

using expr::Expr;
using expr::Op;

namespace {

// The products that a quotient is a factor of, since its dividend may come later: (1 / b) * a.
struct Products {
  Products(const expr::Graph& graph, std::span<const Expr> rates) : ends(graph.size()) {
    for (const Expr rate : rates) ends[rate.id] = true;
    for (const Expr id : expr::reachable(graph, rates)) {
      const expr::Node& node = graph[id];
      if (node.op == Op::div) quotients.push_back(id);
      if (node.op == Op::mul && node.a != node.b) {
        users.emplace(node.a.id, id);
        users.emplace(node.b.id, id);
      } else {
        ends[node.a.id] = ends[node.b.id] = ends[node.c.id] = true;
      }
    }
  }

  // The summed sizes of the products of `factor`, with `stand_in` in its place.
  Expr size(expr::Graph& graph, Expr factor, Expr stand_in, int depth) const {
    constexpr int most_depth = 4;
    if (ends[factor.id] || depth == most_depth || users.count(factor.id) > 2)
      return graph.apply(Op::abs, stand_in);
    Expr sum;
    for (auto [at, end] = users.equal_range(factor.id); at != end; ++at) {
      const expr::Node node = graph[at->second];
      const Expr product = graph.mul(stand_in, node.a == factor ? node.b : node.a);
      sum = graph.add(sum, size(graph, at->second, product, depth + 1));
    }
    return sum;
  }

  std::vector<Expr> quotients;
  std::vector<bool> ends;  // Used other than as a factor.
  std::unordered_multimap<std::uint32_t, Expr> users;
};

}  // namespace

std::vector<Expr> find_divisors(const Equations& equations, std::span<const Motion> motion) {
  const expr::Graph& graph = equations.graph;
  std::vector<bool> is_seen(graph.size());
  for (const Expr node : expr::reachable(graph, equations[Map::rates])) is_seen[node.id] = true;
  std::vector<Expr> open, divisors;
  for (const Expr node : expr::reachable(graph, equations[Map::outputs])) {
    if (graph[node].op == Op::div && !is_seen[node.id]) open.push_back(graph[node].b);
  }
  is_seen.assign(graph.size(), false);
  while (!open.empty()) {
    const Expr e = open.back();
    open.pop_back();
    if (motion[e.id] == Motion::still || is_seen[e.id]) continue;
    is_seen[e.id] = true;
    const expr::Node& node = graph[e];
    if (node.op == Op::mul || node.op == Op::neg || node.op == Op::abs) {
      open.insert(open.end(), {node.a, node.b});
    } else {
      divisors.push_back(e);
    }
  }
  return divisors;
}

std::vector<Expr> find_quotients(const System& system, Equations& equations) {
  expr::Graph& graph = equations.graph;
  std::vector<Expr> divisors(system.relations.size()), moving = equations.states;
  std::unordered_map<std::uint32_t, Expr> dividends;
  for (std::size_t i = 0; i < divisors.size(); ++i) {
    if (system.relations[i].role != System::Relation::Role::pole) continue;
    divisors[i] = equations[Map::guards][i];
    dividends[divisors[i].id] = {};
  }
  if (dividends.empty()) return {};
  const Products products(graph, equations[Map::rates]);
  for (const Expr id : products.quotients) {
    const expr::Node node = graph[id];
    if (const auto sum = dividends.find(node.b.id); sum != dividends.end())
      sum->second = graph.add(sum->second, products.size(graph, id, node.a, 0));
  }
  moving.push_back(equations.time);
  std::vector<Expr> quotients = expr::rounding_bounds(graph, divisors, moving);
  for (std::size_t i = 0; i < divisors.size(); ++i) {
    const Expr rounding =
        graph.add(graph.mul(graph.constant(4 * epsilon), quotients[i]), graph.constant(1e-300));
    quotients[i] = graph.div(dividends[divisors[i].id],
                             graph.add(graph.apply(Op::abs, divisors[i]), rounding));
  }
  return quotients;
}

Poles::Poles(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      spacing_((setup.stop - setup.start) / 200),
      x_(functions.states),
      before_(functions.equations[Map::divisors].size()),
      after_(before_.size()),
      between_(before_.size()) {}

void Poles::reset(bool wanted) { is_watching_ = wanted && !before_.empty(); }

Point Poles::point_at(double fraction) {
  const double* x = fraction == 0 ? from_->x.values() : method_->end().values();
  if (fraction > 0 && fraction < 1) {
    method_->interpolate(fraction, from_->q.values(), x_.data());
    x = x_.data();
  }
  return {from_->time() + fraction * step_, x, from_->q.values()};
}

// A guard or a dividend that vanishes too keeps a quotient bounded, so the outputs have the say.
std::optional<std::size_t> Poles::unbounded_output(double zero, double side) {
  std::array<Array, 4> values;
  double distance = 1e-3 * side;
  for (Array& outputs : values) {
    outputs.resize(functions_.system.outputs.size());
    functions_.value(Map::outputs, point_at(zero + distance), outputs.data());
    distance /= 100;
  }
  for (std::size_t i = 0; i < values[0].size(); ++i) {
    const auto change = [&](std::size_t k) { return std::abs(values[k + 1][i] - values[k][i]); };
    if (change(0) > 0 && change(1) > 30 * change(0) && change(2) > 30 * change(1) &&
        change(2) > std::abs(values[0][i])) {
      return i;
    }
  }
  return std::nullopt;
}

void Poles::scan(const State& from, double step, Method& method, march::Journal& journal) {
  if (!is_watching_ || !(step > 0)) return;
  from_ = &from;
  method_ = &method;
  step_ = step;
  const int parts = static_cast<int>(std::ceil(step / spacing_));
  functions_.value(Map::divisors, point_at(0), after_.data());
  for (int part = 1; part <= parts; ++part) {
    const double begin = (part - 1.0) / parts, end = static_cast<double>(part) / parts;
    before_.swap(after_);
    functions_.value(Map::divisors, point_at(end), after_.data());
    for (std::size_t k = 0; k < after_.size(); ++k) {
      if (!(before_[k] * after_[k] <= 0) || before_[k] == 0) continue;
      double low = begin, high = end;
      for (int halvings = 0; halvings < 50; ++halvings) {
        const double middle = (low + high) / 2;
        functions_.value(Map::divisors, point_at(middle), between_.data());
        (between_[k] * before_[k] > 0 ? low : high) = middle;
      }
      const auto output = unbounded_output(low, low - begin > end - low ? begin - low : end - low);
      if (!output) continue;
      journal.warnings.push_back(fmt::format(
          "at time {:.6g}, '{}' is unbounded, because a divisor passes through 0; check its "
          "equation, or guard the division",
          from.time() + low * step, functions_.system.signature.outputs[*output].name));
      is_watching_ = false;
      return;
    }
  }
}

}  // namespace saltus::ode
