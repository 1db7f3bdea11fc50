// Most equations of a connected model say that two variables are equal. Removing them first spares
// every later stage, and a variable that turns out to be 0 takes its products with it.
#include <optional>
#include <tuple>
#include <utility>

#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

// Later rounds find little, and what they leave is solved like any other equation.
constexpr int most_rounds = 16;

struct Signed {
  Index unknown = none;
  double sign = 1;
};

// The sum of up to two unknowns and a number.
struct ShortSum {
  std::vector<Signed> terms;
  double number = 0;
};

class Round {
 public:
  Round(Dae& dae, std::vector<Replacement>& replaced)
      : dae_(dae),
        graph_(dae.graph),
        replaced_(replaced),
        first_new_(replaced.size()),
        unknown_of_(graph_.size(), none),
        parents_(dae.unknowns.size()),
        numbers_(dae.unknowns.size()),
        is_gone_(dae.unknowns.size()) {
    for (Index i = 0; i < dae.unknowns.size(); ++i) {
      parents_[i] = {i, 1};
      unknown_of_[dae.unknowns[i].symbol.id] = i;
    }
  }

  bool run() {
    const auto absorbed = [&](const Balance& equation) { return absorb(equation.residual); };
    if (std::erase_if(dae_.equations, absorbed) == 0) return false;
    for (Index i = 0; i < parents_.size(); ++i) replace(i);
    std::vector<Expr> from, to;
    for (std::size_t k = first_new_; k < replaced_.size(); ++k) {
      from.push_back(replaced_[k].symbol);
      to.push_back(replaced_[k].value);
    }
    const std::vector<Expr> residuals = expr::substitute(graph_, dae_.residuals(), from, to);
    for (std::size_t i = 0; i < residuals.size(); ++i) dae_.equations[i].residual = residuals[i];
    compact();
    return true;
  }

  void drop_idle_derivatives() {
    std::vector<bool> is_used(is_gone_.size());
    for (const Expr e : expr::reachable(graph_, dae_.residuals())) {
      if (unknown_of_[e.id] != none) is_used[unknown_of_[e.id]] = true;
    }
    for (Unknown& unknown : dae_.unknowns) {
      const Index i = unknown.derivative;
      if (i == none || is_used[i] || dae_.unknowns[i].is_needed) continue;
      remove(std::exchange(unknown.derivative, none), {});
    }
    compact();
  }

 private:
  std::optional<ShortSum> as_short_sum(Expr residual) const {
    constexpr int most_nodes = 16;
    ShortSum sum;
    std::vector<std::pair<Expr, double>> open = {{residual, 1}};
    for (int count = 0; !open.empty(); ++count) {
      const auto [e, sign] = open.back();
      open.pop_back();
      const expr::Node& node = graph_[e];
      if (count == most_nodes) return std::nullopt;
      if (node.op == Op::constant) {
        sum.number += sign * node.value;
      } else if (unknown_of_[e.id] != none && sum.terms.size() < 2) {
        sum.terms.push_back({unknown_of_[e.id], sign});
      } else if (node.op == Op::add || node.op == Op::sub || node.op == Op::neg) {
        open.emplace_back(node.a, node.op == Op::neg ? -sign : sign);
        open.emplace_back(node.b, node.op == Op::sub ? -sign : sign);
      } else {
        return std::nullopt;
      }
    }
    return sum;
  }

  Signed find(Signed term) {
    while (parents_[term.unknown].unknown != term.unknown) {
      Signed& parent = parents_[term.unknown];
      const Signed above = parents_[parent.unknown];
      parent = {above.unknown, parent.sign * above.sign};
      term = {parent.unknown, term.sign * parent.sign};
    }
    return term;
  }

  const Variable& variable(Index i) const {
    return dae_.model.variables[dae_.unknowns[i].variable];
  }

  auto claim(Index i) const {
    return std::tuple(dae_.rank(i), variable(i).fixed, dae_.unknowns[i].has_guess, none - i);
  }

  bool is_derivative(Signed term) const { return dae_.unknowns[term.unknown].order > 0; }

  // In v = der(s), both stay, but only v can be given attributes.
  void lend(Signed from, Signed to) {
    if (is_derivative(from)) std::swap(from, to);
    if (!is_derivative(from)) inherit(to.unknown, from.unknown, -from.sign * to.sign);
  }

  bool absorb(Expr residual) {
    const std::optional<ShortSum> sum = as_short_sum(residual);
    if (!sum || sum->terms.empty()) return false;
    if (is_derivative(sum->terms.front()) || is_derivative(sum->terms.back())) {
      if (sum->terms.size() == 2 && sum->number == 0) lend(sum->terms[0], sum->terms[1]);
      return false;
    }
    Signed kept = find(sum->terms[0]);
    if (numbers_[kept.unknown]) return false;
    if (sum->terms.size() == 1) {
      numbers_[kept.unknown] = -sum->number * kept.sign;
      return true;
    }
    Signed other = find(sum->terms[1]);
    if (sum->number != 0 || other.unknown == kept.unknown) return false;
    if (numbers_[other.unknown] || claim(other.unknown) > claim(kept.unknown))
      std::swap(kept, other);
    parents_[other.unknown] = {kept.unknown, -kept.sign * other.sign};
    return true;
  }

  Expr scaled(Expr e, double sign) { return graph_.mul(graph_.constant(sign), e); }

  void remove(Index i, Expr value) {
    is_gone_[i] = true;
    replaced_.push_back({dae_.unknowns[i].symbol, value});
  }

  void replace(Index i) {
    const auto [root, sign] = find({i, 1});
    const Index derivative = dae_.unknowns[i].derivative;
    if (numbers_[root]) {
      remove(i, graph_.constant(sign * *numbers_[root]));
      if (derivative != none) remove(derivative, {});
      return;
    }
    if (root == i) return;
    remove(i, scaled(dae_.unknowns[root].symbol, sign));
    inherit(root, i, sign);
    if (derivative == none) return;
    if (dae_.unknowns[root].derivative == none) {
      dae_.unknowns[root].derivative = static_cast<Index>(dae_.unknowns.size());
      dae_.unknowns.push_back({graph_.symbol(), dae_.unknowns[root].variable, 1});
      is_gone_.push_back(false);
    }
    Unknown& rate = dae_.unknowns[dae_.unknowns[root].derivative];
    rate.is_needed = rate.is_needed || dae_.unknowns[derivative].is_needed;
    remove(derivative, scaled(rate.symbol, sign));
  }

  // Libraries write start = 0 where they know nothing better.
  void inherit(Index root, Index member, double sign) {
    Unknown& heir = dae_.unknowns[root];
    const Unknown& gone = dae_.unknowns[member];
    if (heir.nominal == 1) heir.nominal = gone.nominal;
    const bool is_fixed = heir.order == 0 && variable(root).fixed;
    const bool is_better = !is_fixed && (variable(member).fixed || heir.guess == Expr{});
    if (!gone.has_guess || !is_better) return;
    heir.guess = scaled(gone.guess, sign);
    heir.has_guess = true;
  }

  void compact() {
    std::vector<Index> places(is_gone_.size());
    std::vector<Unknown> kept;
    for (Index i = 0; i < places.size(); ++i) {
      places[i] = static_cast<Index>(kept.size());
      if (!is_gone_[i]) kept.push_back(dae_.unknowns[i]);
    }
    for (Unknown& unknown : kept) {
      if (unknown.derivative != none) unknown.derivative = places[unknown.derivative];
    }
    dae_.unknowns = std::move(kept);
  }

  Dae& dae_;
  expr::Graph& graph_;
  std::vector<Replacement>& replaced_;
  std::size_t first_new_;
  std::vector<Index> unknown_of_;  // By node.
  std::vector<Signed> parents_;
  std::vector<std::optional<double>> numbers_;  // Of the roots.
  std::vector<bool> is_gone_;
};

}  // namespace

std::vector<Replacement> remove_aliases(Dae& dae) {
  std::vector<Replacement> replaced;
  for (int round = 0; round < most_rounds && Round(dae, replaced).run(); ++round) {
  }
  Round(dae, replaced).drop_idle_derivatives();
  return replaced;
}

}  // namespace saltus::modelica::structure
